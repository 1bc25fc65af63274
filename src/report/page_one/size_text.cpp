// The sentences of page one that give the size of the fleet, and say whether it is an estimate.
#include <fmt/format.h>

#include "capplan/sizing/forecast.h"
#include "report/page_one/page_one.h"
#include "report/plan/sections.h"

namespace capplan::section {
namespace {

/// Returns " to last until 2027-04-01" if these pools are all sized for that day, and otherwise "".
std::string format_horizon(const std::vector<const PoolResult*>& pools) {
  const Inputs& first = pools[0]->inputs();
  const auto has_same_horizon = [&](const PoolResult* pool) {
    return horizon_day(pool->inputs()) == horizon_day(first);
  };
  // Without `horizon_months`, the horizon is only the lead time, which does not say how long the fleet lasts.
  if (!first.as_of || !(first.factors.horizon_months > 0.0) || !std::ranges::all_of(pools, has_same_horizon)) return "";
  return " to last until " + (*first.as_of + horizon_day(first)).text();
}

/// Makes a sentence such as "The plan needs 22 replicas (44 GPUs)." `subject` is "plan" or "pool".
Text state_size(const char* subject, const std::string& fleet, bool is_provisional) {
  return say(is_provisional ? "**Provisional:** the {} needs {}." : "The {} needs {}.", subject, fleet);
}

/// Gives the GPUs at the horizon, where contracts for other kinds of replica make them differ from the planned ones.
Text mention_other_kinds(const PlanResult& plan) {
  bool has_other_kinds = false;
  Count gpus = 0;
  for (const PoolResult& pool : plan.pools) {
    const Count horizon = horizon_day(pool.inputs());
    const FleetTimeline fleet =
        with_orders(FleetTimeline::of(pool.inputs(), pool.result), pool.result.order->orders_to_sign());
    has_other_kinds |= fleet.is_mixed(horizon);
    gpus += fleet.billed_gpus(horizon);
  }
  if (!has_other_kinds || gpus == plan.totals.gpus) return {};
  return say("You will have {} instead, because some are of another type and speed.", show::plural(gpus, "GPU"));
}

/// Returns ", 11 in each of 3 zones (data centres)", or "" for a pool in one zone.
std::string format_zone_spread(const PoolResult& pool) {
  const std::vector<Count> zones = spread_over_zones(pool.inputs().factors, pool.result.sizing->replicas);
  if (zones.size() == 1) return "";

  std::string in_each = show::count(zones.front());
  if (zones.back() != zones.front()) in_each = show::count(zones.back()) + " or " + in_each;
  return fmt::format(", {} in each of {} zones (data centres)", in_each, zones.size());
}

/// Returns ", at $89,936 per month". Returns "" where nobody would pay that: contracts have their own prices, and a
/// cluster's pools share its bill.
std::string format_planned_cost(Maybe per_month, const std::vector<const PoolResult*>& pools) {
  const auto pays_otherwise = [](const PoolResult* pool) {
    return pool->inputs().fleet.has_own_terms() || pool->inputs().is_in_cluster();
  };
  if (!per_month || std::ranges::any_of(pools, pays_otherwise)) return "";
  return fmt::format(", at {} per month", show::money(per_month, pools[0]->inputs().cost.currency));
}

Text state_pool_size(const char* subject, const PoolResult& pool) {
  const Result& result = pool.result;
  if (!result.sizing) {
    const char* cause = "no benchmark run is enough to show that a replica meets the latency target (SLO)";
    if (result.capacity.simulated) cause = "no simulated fleet meets the latency target (SLO)";
    if (result.kv.fits == false) cause = "the model does not fit on its GPUs";
    return say("**No fleet can be sized: {}.**", cause);
  }
  if (result.sizing->replicas == 0) return say("The {} needs no replicas within the horizon.", subject);

  const std::string fleet = qualify_simulated(format_fleet(result.replicas(), result.gpus()), result);
  const std::string cost = format_planned_cost(result.cost.loaded.per_month, {&pool});
  return state_size(subject, fleet + format_zone_spread(pool) + cost, pool.is_provisional);
}

/// Explains why today's bill is above the cost of the planned fleet.
Text describe_replicas_beyond_plan(const PlanResult& plan) {
  constexpr size_t kMostNamed = 2;
  Count surplus = 0;
  Strings pools;
  for (const PoolResult& pool : plan.pools) {
    if (!pool.result.sizing || pool.inputs().fleet.has_own_terms()) continue;
    const Count beyond = pool.result.replicas_in_service - pool.result.sizing->replicas;
    if (beyond <= 0) continue;
    surplus += beyond;
    pools.push_back(shorten_name(pool.resolved.name));
  }
  if (surplus == 0) return {};
  const std::string place = plan.pools.size() > 1 ? " in " + format_short_list(pools, kMostNamed) : "";
  return say("You pay for {} more than it needs{}.", show::plural(surplus, "replica"), place);
}

/// Returns the names of the pools that have no size, or if all have one, of such a cluster.
Strings list_unsized(const PlanResult& plan) {
  Strings unsized;
  for (const PoolResult& pool : plan.pools) {
    if (!pool.result.sizing) unsized.push_back(pool.resolved.name);
  }
  for (const ClusterResult& cluster : plan.clusters) {
    if (unsized.empty() && !cluster.result.sizing) unsized.push_back(cluster.resolved.name);
  }
  return unsized;
}

}  // namespace

Text describe_pool_size(const PoolResult& pool) {
  return state_pool_size("pool", pool) += describe_size_estimate(pool);
}

Text describe_plan_size(const PlanResult& plan) {
  constexpr size_t kMostNamed = 5;
  if (plan.is_one_pool()) {
    Text text = state_pool_size("plan", plan.pools[0]);
    if (!plan.pools[0].result.sizing) return text;
    text += describe_replicas_beyond_plan(plan);
    text += mention_other_kinds(plan);
    return text += "A replica is one running copy of the model.";
  }

  if (const Strings unsized = list_unsized(plan); !unsized.empty()) {
    return say("**There is no total, because {} cannot be sized.**", format_short_list(unsized, kMostNamed));
  }

  // The pools of a cluster may be largest on different days, so their replicas are not added up.
  const Totals& totals = plan.totals;
  const std::string pools = show::plural(plan.pools.size(), "pool");
  if (!plan.clusters.empty()) {
    const std::string fleet =
        fmt::format("{} for {}{}", show::plural(totals.gpus, "GPU"), pools, format_horizon(plan.buyers()));
    return state_size("plan", fleet, plan.is_provisional()) +=
           "A pool serves one model, and a node is a server that pools share.";
  }

  const std::string fleet =
      fmt::format("{} in {}{}{}", format_fleet(totals.replicas, totals.gpus), pools, format_horizon(plan.buyers()),
                  format_planned_cost(totals.cost_per_month, plan.buyers()));
  Text text = state_size("plan", fleet, plan.is_provisional());
  text += describe_replicas_beyond_plan(plan);
  text += mention_other_kinds(plan);
  return text += "A replica is one running copy of a model, and a pool is a group of them.";
}

Text describe_size_estimate(const PoolResult& pool) {
  const Result& result = pool.result;
  if (!result.sizing) return {};
  if (rests_on_closed_loops(pool.resolved.base)) {
    return "The size is an estimate, because the benchmark ran only at fixed concurrency, which hides queueing.";
  }
  if (result.capacity.simulated) return "The size is simulated, and not measured.";

  const bool is_window_estimated = result.window_factor() > kMixSlack && result.window->capacity.is_estimate();
  const bool does_estimate_matter = pool.explanation.replicas_at_measured_rate != result.replicas();
  if (!does_estimate_matter && !is_window_estimated && pool.grade != Grade::kEstimated) return {};

  const std::string fewest = show::count(pool.explanation.fewest_replicas);
  const std::string most = show::count(pool.explanation.most_replicas);
  std::string range;
  if (result.capacity.is_upper_bound()) {
    range = fmt::format(" ({} replicas)", format_or_more(show::count(result.replicas())));
  } else if (fewest != most) {
    range = fmt::format(" ({} replicas)", format_range(fewest, most));
  }
  return say("The size is an estimate{}, because your requests differ in length from the benchmark's.", range);
}

}  // namespace capplan::section
