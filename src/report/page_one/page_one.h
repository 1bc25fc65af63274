// Page one of a plan's report, which is the page that is signed. Its reader answers for the money and may not know the
// field's terms, so each is explained where it first appears. The page has to fit on one sheet, so everything that can
// grow is cut to a length, except the orders to sign.
#pragma once

#include "capplan/report/phrases.h"
#include "capplan/report/reports.h"

namespace capplan::section {

/// Adds the recommendation as the document's summary, and then each section below, in their order here.
void add_page_one(Document& document, const PlanResult& plan);

/// Returns the opening paragraphs: what to order and how large the fleet is, or why nothing may be signed yet.
std::vector<Text> describe_decision(const PlanResult& plan);

/// Adds a row for each order to sign, and one for the first order that is only forecast.
void add_orders_table(Document& document, const PlanResult& plan);
/// Adds today's bill, the cost of the planned fleet and the total for the budget's period.
void add_costs(Document& document, const PlanResult& plan);
/// Adds the other ways to get the capacity that are worth a look, each compared with the plan.
void add_alternatives(Document& document, const PlanResult& plan);
/// Adds where the demand, the capacity and the price come from, and what casts doubt on them.
void add_trust(Document& document, const PlanResult& plan);
/// Adds the steps from the peak to the GPUs: all of them for one pool, or a row for each of several.
void add_steps_summary(Document& document, const PlanResult& plan);
/// Adds the charts of demand against capacity, and of the spend, over the coming months.
void add_charts(Document& document, const PlanResult& plan);
/// Adds the three changes of the inputs that would cost most.
void add_costliest_changes(Document& document, const PlanResult& plan);
/// Adds the date of the next review, and the changes in traffic that call for an earlier one.
void add_when_to_plan_again(Document& document, const PlanResult& plan);

// The functions that return a Text return an empty one where there is nothing to say. A buyer is a cluster, or a pool
// that has GPUs of its own. The workings use these functions for each pool too.

/// One of a buyer's orders.
struct BuyersOrder : Order {
  const PoolResult* buyer = nullptr;
};

/// Returns the orders of these buyers, with the one that is due first at the front. An order that is only forecast is
/// left out unless it has a date.
std::vector<BuyersOrder> list_orders(const std::vector<const PoolResult*>& buyers);

/// Returns what is ordered, such as "18 GPUs (H100)" or "24 GPUs (H200) in 3 nodes".
std::string format_order_contents(const BuyersOrder& order);

/// Says in one sentence what these buyers have to order, by when, and what that commits. Further sentences say what
/// the plan leaves unknown and, for a single pool, how long its fleet lasts.
Text describe_orders(const std::vector<const PoolResult*>& buyers);

/// Says that one of the alternatives ranks above the plan, if one does.
Text point_to_better_offer(const PlanResult& plan);

/// Says that the plan has warnings or accepted risks, if it has any that the opening does not give itself.
Text point_to_doubts(const PlanResult& plan);

/// Says how many replicas a pool needs, or why it has no size.
Text describe_pool_size(const PoolResult& pool);
/// Says the same for a whole plan, and explains what a replica is.
Text describe_plan_size(const PlanResult& plan);

/// Says that a pool's size is an estimate, with its range. An estimate that does not change the size is not mentioned.
Text describe_size_estimate(const PoolResult& pool);

/// Returns a sentence each on where the demand, the capacity and the price come from.
std::vector<Text> describe_sources(const PlanResult& plan);

/// Returns whether the pool's peak was read from a log.
bool is_demand_from_log(const PoolResult& pool);

/// Returns whether page one has room for everything that the workings would say of the plan's triggers.
bool shows_all_triggers(const PlanResult& plan);

/// Returns the pools that page one has room for, which are at most six. Those with an order to sign come first, then
/// those with a finding that withholds the order, and then the largest.
std::vector<const PoolResult*> select_shown_pools(const PlanResult& plan);
/// Returns as many of the buyers. Without clusters, these are the pools above.
std::vector<const PoolResult*> select_shown_buyers(const PlanResult& plan);

/// Shortens the name of a pool or an offer to 25 characters, by leaving out its middle.
std::string shorten_name(const std::string& name);

/// Shortens the name of a GPU, which users may choose freely.
std::string shorten_gpu_name(const std::string& name);

}  // namespace capplan::section
