// The sections of a plan's report that follow page one. Each `add_` function appends a heading and its contents to
// the document, or nothing at all where it has nothing to say. plan_report.cpp puts them in order.
#pragma once

#include "capplan/report/phrases.h"
#include "capplan/report/reports.h"

namespace capplan::section {

/// Adds how the size comes about, and what is left after each failure. Page one may already have the steps.
void add_size_section(Document& document, const PoolResult& pool, bool with_steps);
/// Adds the demand that arrives when another pool is lost.
void add_failover_section(Document& document, const PoolResult& pool);
/// Adds the contracts and deliveries that the pool holds.
void add_holdings_section(Document& document, const PoolResult& pool);
/// Adds the sensitivity table, with the pool's scenarios.
void add_what_if_section(Document& document, const PoolResult& pool);
/// Adds the simulated size behind each router, and with more or less memory for the cache.
void add_alternatives_section(Document& document, const PoolResult& pool);
/// Adds the chance that the fleet holds, given the ranges of the inputs.
void add_risk_section(Document& document, const PoolResult& pool);
/// Adds the orders of the coming year, and the fleet month by month.
void add_schedule_section(Document& document, const PoolResult& pool);
/// Adds the pool's options in the order of their rank.
void add_options_section(Document& document, const PoolResult& pool);
/// Adds what is paid month by month, what a hosted API would cost, and the planned fleet's cost by unit of work.
void add_cost_section(Document& document, const PoolResult& pool);
/// Adds the values of the traffic past which the plan no longer holds.
void add_triggers_section(Document& document, const PoolResult& pool);
/// Adds the peak, the lengths and the shape of the traffic.
void add_demand_section(Document& document, const PoolResult& pool);
/// Adds the rate of one replica, the benchmark behind it, and the check of its KV cache.
void add_capacity_section(Document& document, const PoolResult& pool);
/// Adds every key with its value and its reason.
void add_inputs_section(Document& document, const PoolResult& pool);

/// Adds the Erlang C table, with a row for each of the plan's pools.
void add_pooling_section(Document& document, const PlanResult& plan);
/// Adds the autoscaler's target for the pools without a log, and the longest request to admit for every pool.
void add_limits_section(Document& document, const PlanResult& plan);

// In these three, `heading_suffix` names the pool, as in " of chat".

/// Adds how each fleet would have done on the log, and the advice for an autoscaler.
void add_replay_section(Document& document, const PoolResult& pool, const std::string& heading_suffix);
/// Adds how much of the batch work fits in the idle time of a cluster, or of a pool with GPUs of its own.
void add_batch_section(Document& document, const PoolResult& buyer, const std::string& heading_suffix);
/// Adds the limits that a gateway should put on each tenant.
void add_tenant_limits_section(Document& document, const PoolResult& pool, const std::string& heading_suffix);

// These are for a cluster, which also has those of the sections above that are about holdings, orders and money.

/// Adds how the pools' replicas fill the nodes.
void add_nodes_section(Document& document, const PlanResult& plan, const ClusterResult& cluster);

/// Adds the GPUs that each pool needs in each month, and those that are stranded.
void add_use_by_month_section(Document& document, const PlanResult& plan, const ClusterResult& cluster);

/// Adds what each pool bears of the cluster's costs.
void add_cost_shares_section(Document& document, const PlanResult& plan, const ClusterResult& cluster);

// These are for a plan with several pools.

/// Adds a row for each migration.
void add_migrations_section(Document& document, const PlanResult& plan);

/// Adds a row for each pool, and the totals.
void add_all_pools_section(Document& document, const PlanResult& plan);
/// Adds the orders of all pools, by the day that they are due.
void add_all_orders_section(Document& document, const PlanResult& plan);
/// Adds the offers, each taken in every pool that has it.
void add_all_offers_section(Document& document, const PlanResult& plan);
/// Adds what all pools together pay month by month.
void add_all_spend_section(Document& document, const PlanResult& plan);

/// Lists how each of these labelled results goes beyond what was tested, if any does.
void add_extrapolations(Document& document, const std::vector<std::pair<std::string, const Result*>>& results);

// Page one uses these too.

/// Returns "roughly 24" for a figure of a simulation that goes beyond what was tested, and otherwise the figure.
std::string qualify_simulated(const std::string& figure, const Result& result);
/// Returns whether a row is shown with a range of sizes, which takes a capacity that is estimated for its lengths. Any
/// other row is one figure, as the plan is, even if the log's heaviest window leaves room for a smaller fleet.
inline bool has_size_range(const SensitivityRow& row) {
  return row.result.capacity.is_estimate() && row.low.gpus() < row.result.gpus();
}
/// Returns the steps from the peak to the planned replicas, with each reason cut to `longest_reason` bytes.
Table make_steps_table(const PoolResult& pool, size_t longest_reason);
/// Returns whether a pool or cluster that has GPUs is too small on some days, in spite of its orders.
bool is_ever_short(const PoolResult& buyer);
/// What to do about those days.
inline constexpr const char* kShortfallAdvice = "For those days, rent GPUs on demand or limit the traffic.";
/// Names the days on which the fleet is too small in spite of its orders. It is empty if there are none.
Text describe_shortfalls(const PoolResult& pool);
/// Returns the header of a column that counts replicas, which for a cluster is "Nodes".
inline std::string name_unit_column(const PoolResult& pool) { return pool.is_cluster ? ">Nodes" : ">Replicas"; }

/// Returns "now", "now (late)", the date by which to place the order, or "later".
std::string format_order_due(const Order& order);
/// Returns "the 12 months from 2026-10-01".
std::string format_budget_period(MaybeDate as_of, size_t months);
/// Returns "above 165 or below 60" in the trigger's own unit, or "" if no value trips it.
std::string format_trigger_limits(const Trigger& trigger);
/// Returns a pool's options in the form that the offers across pools have, with the plan's own last.
std::vector<PlanOffer> list_pool_offers(const Ranking& ranking);

}  // namespace capplan::section
