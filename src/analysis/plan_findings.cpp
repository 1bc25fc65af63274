#include "analysis/plan_findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "capplan/findings/cluster_findings.h"
#include "capplan/findings/findings.h"
#include "capplan/findings/remeasure.h"
#include "capplan/plan/keys/fields.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

Findings gather_scenario_findings(const PoolResult& pool) {
  Findings all_findings;
  for (const auto& [name, scenario] : pool.resolved.scenarios) {
    Findings findings = find_blocking_findings(scenario, evaluate_size(scenario.inputs));
    if (!scenario.digest.simulated_rate) {
      const UnmeasuredChanges changes = find_unmeasured_in_variant(pool.resolved.base, scenario);
      if (changes.any()) findings.push_back(make_remeasure_finding(changes, ""));
      append(findings, find_new_measurement_mismatches(pool.resolved.base, scenario));
    }

    for (Finding& found : findings) found.variant = name;
    append(all_findings, findings);
  }
  return all_findings;
}

/// If the planned fleet would have failed in its own log, that is the better way to say that the peak is too low.
void check_replayed_fleet(Findings& findings, const Replay& replay) {
  const double minutes_over = replay.fleet("planned").today.minutes_over;
  if (minutes_over == 0) return;

  std::erase_if(findings, [](const Finding& found) { return found.is(FindingCode::kPeakBelowLog); });
  findings.push_back(finding(FindingCode::kReplayOverCapacity, "traffic.peak_rps"_key,
                             fmt::format("The planned fleet would have been over capacity for {} of its own log. To "
                                         "plan for the log's peak, remove the peak that is set in the plan.",
                                         show::duration(minutes_over * kMinute))));
}

void check_replayed_autoscaler(Findings& findings, const Replay& replay, const Settings& settings) {
  const double minutes_over = replay.fleet("autoscaled").today.minutes_over;
  if (minutes_over == 0) return;

  const bool states_autoscaling = std::ranges::any_of(
      settings, [](const auto& entry) { return is_under(entry.first, "autoscaling") && !entry.second.is_default(); });
  findings.push_back(finding(
      FindingCode::kAutoscalerTooSlow, "autoscaling.scale_out_at"_key,
      fmt::format("An autoscaler with {} settings would have been over capacity for {}: it takes {} to react, and "
                  "demand rose by up to {} requests/s in that time. If you autoscale, use the recommended policy.",
                  states_autoscaling ? "these" : "the default", show::duration(minutes_over * kMinute),
                  show::duration(replay.advice.reaction_seconds), show::number(replay.advice.steepest_rise_rps, 3))));
  // A fleet that does not autoscale is not at fault.
  if (!states_autoscaling) findings.back().severity = Severity::kNote;
}

/// Judges the pool's budget again with its orders, which count towards it too.
void check_pool_budget(Findings& findings, const PoolResult& pool) {
  const Prices& prices = pool.inputs().cost;
  if (!prices.max_per_month) return;
  std::erase_if(findings, [](const Finding& found) { return found.key == "cost.max_per_month"_key; });

  const MonthlyCosts costs = list_monthly_costs(pool.inputs(), pool);
  if (const auto over_budget = check_budget(costs, prices.max_per_month, prices.currency)) {
    findings.push_back(*over_budget);
  }
}

Findings gather_pool_findings(const PoolResult& pool, const PoolResult& first_pool) {
  const ResolvedConfig& base = pool.resolved.base;
  Findings findings = review_pool(base, pool.result);
  check_pool_budget(findings, pool);
  append(findings, review_fleet(base, pool.result));

  // A later pool may inherit a rate that was measured for the first pool's replica.
  const ResolvedConfig* compared_pool = &pool == &first_pool ? nullptr : &first_pool.resolved.base;
  const UnmeasuredChanges changes = find_unmeasured_in_layers(base, compared_pool);
  if (changes.any() && !check_benchmark_gpus(base)) findings.push_back(make_remeasure_finding(changes, ""));

  if (pool.replay) {
    // A log from before a migration has requests that the planned fleet no longer has to serve.
    if (pool.result.sizing->margin.migration >= 1) check_replayed_fleet(findings, *pool.replay);
    check_replayed_autoscaler(findings, *pool.replay, base.settings);
  }
  apply_acceptances(findings, base.settings);

  append(findings, gather_scenario_findings(pool));
  append(findings, pool.options.findings);
  for (Finding& found : findings) found.pool = pool.resolved.name;
  return findings;
}

/// An amount at the top level is each pool's own, which is easily mistaken for one that they share. A reason settles
/// that for a cost. It does not for a fleet, where it usually says how the replicas were counted.
bool may_be_meant_as_shared(const std::string& key, const Setting& setting) {
  if (!has_trait(key, kCountedPerPool) || !setting.is_for_all_pools() || setting.value == Value(0.0)) return false;
  return is_under(key, "fleet"_key) || setting.reason.empty();
}

void check_repeated_amounts(PlanResult& plan) {
  std::map<std::string, Count> pools_by_key;
  for (const PoolResult& pool : plan.pools) {
    for (const auto& [key, setting] : pool.settings()) {
      if (may_be_meant_as_shared(key, setting)) ++pools_by_key[key];
    }
  }
  // A cluster counts batch work once for all its pools.
  for (const ClusterResult& cluster : plan.clusters) {
    for (auto& [key, pool_count] : pools_by_key) {
      if (is_under(key, "batch"_key) && !cluster.pools.empty()) pool_count -= std::ssize(cluster.pools) - 1;
    }
  }

  for (const auto& [key, pool_count] : pools_by_key) {
    if (pool_count <= 1) continue;

    const bool is_fleet = is_under(key, "fleet"_key);
    const char* fix = "Move it into one pool, or give it a reason if that is what you want.";
    if (is_fleet) fix = "Instead, set the replicas of each pool inside that pool.";
    plan.findings.push_back(
        finding(FindingCode::kCountedInEachPool, key,
                fmt::format("{} is set at the top level, so it is counted {} times, once in each pool. {}", key,
                            pool_count, fix)));
    plan.findings.back().withholds_order = is_fleet;
  }
}

/// Judges all pools together against the budget at the top level. That takes the place of each pool's own finding.
void check_total_budget(PlanResult& plan) {
  const Maybe budget = plan.plan.max_per_month;
  if (!budget) return;

  MonthlyCosts costs{plan.totals.cost_per_month, plan.totals.bill_per_month(), {}, plan.spend_by_month};
  std::set<std::string> pools_with_same_budget;
  for (const PoolResult* buyer : plan.buyers())
    add_months(costs.as_signed, list_monthly_costs(buyer->inputs(), *buyer).as_signed);
  for (const PoolResult& pool : plan.pools) {
    if (pool.inputs().cost.max_per_month == budget) pools_with_same_budget.insert(pool.resolved.name);
  }
  const std::optional<Finding> total = check_budget(costs, budget, plan.plan.currency);
  if (!total) return;

  std::erase_if(plan.findings, [&](const Finding& found) {
    const bool says_no_more = found.key == total->key && found.severity >= total->severity;
    return says_no_more && found.variant.empty() && pools_with_same_budget.contains(found.pool);
  });
  plan.findings.push_back(*total);
}

void check_clusters(PlanResult& plan) {
  for (const ClusterResult& cluster : plan.clusters) {
    PoolInputs pools;
    for (const size_t index : cluster.pools) pools.push_back(&plan.pools[index].inputs());
    append(plan.findings, review_cluster(cluster.resolved.name, cluster.inputs(), cluster, pools));
  }

  std::vector<const ResolvedPool*> pools;
  pools.reserve(plan.pools.size());
  for (const PoolResult& pool : plan.pools) pools.push_back(&pool.resolved);
  append(plan.findings, suggest_clusters(pools));
}

}  // namespace

void gather_plan_findings(PlanResult& plan) {
  check_repeated_amounts(plan);
  check_clusters(plan);
  // So far there are only findings about the whole plan, which any pool may accept.
  for (const PoolResult& pool : plan.pools) apply_acceptances(plan.findings, pool.settings());

  for (const PoolResult& pool : plan.pools) append(plan.findings, gather_pool_findings(pool, plan.pools[0]));
  for (const ClusterResult& cluster : plan.clusters) append(plan.findings, cluster.options.findings);
  check_total_budget(plan);
  sort_by_severity(plan.findings);
}

}  // namespace capplan
