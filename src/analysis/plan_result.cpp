#include "capplan/analysis/plan_result.h"

#include <fmt/format.h>

#include <atomic>
#include <future>
#include <thread>

#include "capplan/findings/findings.h"
#include "capplan/findings/remeasure.h"
#include "capplan/plan/keys/fields.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

PoolResult analyze_pool(ResolvedPool resolved, PoolEvaluation evaluation) {
  PoolResult pool{std::move(evaluation), std::move(resolved)};
  const Result& result = pool.result;
  const Resolved& base = pool.resolved.base;
  pool.grade = grade_of(base, result);
  pool.explanation = explanation_of(base, result);
  pool.sensitivity = sensitivity_of(pool.resolved, result);
  pool.triggers = triggers_of(base, result.replicas());
  pool.options = rank_options(pool.resolved, pool);
  pool.risk = risk_of(base, result);
  pool.admission = admission_of(base, result);
  if (!result.sizing) return pool;
  pool.watermarks = watermarks_of(stated_autoscaling(base.inputs), result);
  if (base.profile && !base.profile->series.requests.empty()) pool.replay = replay_of(base, result);
  return pool;
}

Findings scenario_findings(const PoolResult& pool) {
  Findings all;
  for (const auto& [name, resolved] : pool.resolved.scenarios) {
    Findings findings = blocking_findings(resolved, evaluate_size(resolved.inputs));
    if (const Unmeasured changes = unmeasured_in_variant(pool.resolved.base, resolved); changes.any())
      findings.push_back(remeasure_finding(changes, ""));
    for (Finding& one : findings) one.variant = name;
    append(all, findings);
  }
  return all;
}

std::optional<Finding> autoscaler_finding(const PoolResult& pool) {
  const bool autoscales = std::ranges::any_of(pool.settings(), [](const auto& entry) {
    return is_under(entry.first, "autoscaling") && !entry.second.is_default();
  });
  if (!pool.replay || pool.replay->fleet("autoscaled").today.minutes_over == 0) return std::nullopt;
  const Advice& advice = pool.replay->advice;
  Finding slow = finding(
      FindingCode::kAutoscalerTooSlow, "autoscaling.scale_out_at"_key,
      fmt::format("An autoscaler with {} settings would have been over capacity for {}: it takes {} to react, and "
                  "demand rose by up to {} requests/s in that time. If you autoscale, use the recommended policy.",
                  autoscales ? "these" : "the default",
                  show::duration(pool.replay->fleet("autoscaled").today.minutes_over * kMinute),
                  show::duration(advice.reaction_seconds), show::number(advice.steepest_rise_rps, 3)));
  if (!autoscales) slow.severity = Severity::kNote;  // a fleet that does not autoscale is not at fault
  return slow;
}

/// Where the fleet would even have failed in its own log, that is the better way to say that the peak is too low.
void tell_low_peak_by_replay(Findings& findings, const PoolResult& pool) {
  const double minutes = pool.replay ? pool.replay->fleet("planned").today.minutes_over : 0;
  if (minutes == 0) return;
  std::erase_if(findings, [](const Finding& one) { return one.is(FindingCode::kPeakBelowLog); });
  findings.push_back(
      finding(FindingCode::kReplayOverCapacity, "traffic.peak_rps"_key,
              fmt::format("The planned fleet would have been over capacity for {} of its own log. Remove "
                          "the stated peak to plan on the log's.",
                          show::duration(minutes * kMinute))));
}

/// The orders count towards the budget too, which `findings_of` cannot see.
void judge_budget(Findings& findings, const PoolResult& pool) {
  const Prices& prices = pool.inputs().cost;
  if (!prices.max_per_month) return;
  std::erase_if(findings, [](const Finding& one) { return one.key == "cost.max_per_month"_key; });
  MonthlyCosts costs{pool.result.cost.loaded.per_month, pool.result.bill_per_month,
                     months_as_signed(pool.inputs(), pool.result)};
  if (pool.schedule) costs.scheduled = pool.schedule->spend.months;
  if (const auto one = budget_finding(costs, prices.max_per_month, prices.currency)) findings.push_back(*one);
}

Findings pool_findings(const PoolResult& pool, const PoolResult& first) {
  const Resolved& base = pool.resolved.base;
  Findings findings = findings_of(base, pool.result);
  judge_budget(findings, pool);
  append(findings, fleet_findings(base, pool.result));
  const Unmeasured changes = unmeasured_in_layers(base, &pool == &first ? nullptr : &first.resolved.base);
  if (changes.any() && !other_gpus_finding(base)) findings.push_back(remeasure_finding(changes, ""));
  tell_low_peak_by_replay(findings, pool);
  if (const auto slow = autoscaler_finding(pool)) findings.push_back(*slow);
  apply_acceptances(findings, base.settings);
  append(findings, scenario_findings(pool));
  append(findings, pool.options.findings);
  for (Finding& one : findings) one.pool = pool.resolved.name;
  return findings;
}

/// An amount at the top level is each pool's own, which is easily mistaken for one that they share. A reason settles
/// that for a cost. It does not for a fleet, where it usually says how the replicas were counted.
Findings repeated_amounts(const std::vector<PoolResult>& pools) {
  std::map<std::string, Count> users;
  for (const PoolResult& pool : pools) {
    for (const auto& [key, setting] : pool.settings()) {
      if (!has_trait(key, kOwnAmount) || !setting.is_for_all_pools() || setting.value == Value(0.0)) continue;
      if (is_under(key, "fleet"_key) || setting.reason.empty()) ++users[key];
    }
  }
  Findings findings;
  for (const auto& [key, count] : users) {
    if (count == 1) continue;
    const bool is_fleet = is_under(key, "fleet"_key);
    findings.push_back(
        finding(FindingCode::kCountedInEachPool, key,
                fmt::format("{} stands at the top level, so it is counted {} times, once in each pool. {}", key, count,
                            is_fleet ? "State in each pool the replicas that it has."
                                     : "Move it into one pool, or give a reason if that is meant.")));
    findings.back().withholds_order = is_fleet;
  }
  return findings;
}

/// Judges all pools together against the budget at the top level. That takes the place of each pool's own finding.
void judge_total_budget(PlanResult& plan) {
  if (!plan.plan.max_per_month) return;
  MonthlyCosts costs{plan.totals.cost_per_month, plan.totals.bill_per_month(), {}, plan.spend_by_month};
  std::set<std::string> sharing;
  for (const PoolResult& pool : plan.pools) {
    add_months(costs.as_signed, months_as_signed(pool.inputs(), pool.result));
    if (pool.inputs().cost.max_per_month == plan.plan.max_per_month) sharing.insert(pool.resolved.name);
  }
  const std::optional<Finding> total = budget_finding(costs, plan.plan.max_per_month, plan.plan.currency);
  if (!total) return;
  std::erase_if(plan.findings, [&](const Finding& one) {
    return one.key == total->key && one.severity >= total->severity && one.variant.empty() &&
           sharing.contains(one.pool);
  });
  plan.findings.push_back(*total);
}

/// Without `as_of`, the orders that would follow have no dates, and are left out.
void add_orders(std::vector<PoolOrder>& orders, const PoolResult& pool) {
  if (!pool.result.order) return;
  const Inputs& inputs = pool.inputs();
  for (const Order& order : pool.result.order->orders) {
    if (order.to_sign || inputs.as_of)
      orders.push_back({order, pool.resolved.name, inputs.replica.gpu, inputs.fleet.lead_time.has_value()});
  }
}

/// Calls `work` once for each number below `count`.
template <typename Work>
void on_all_cores(size_t count, Work work) {
  std::atomic<size_t> next = 0;
  const auto drain = [&] {
    for (size_t i = next++; i < count; i = next++) work(i);
  };
  std::vector<std::future<void>> helpers(
      std::min<size_t>(count / 4, std::max(1U, std::thread::hardware_concurrency()) - 1));
  for (std::future<void>& helper : helpers) helper = std::async(drain);
  drain();
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace

PlanResult analyze(ResolvedPlan plan) {
  std::vector<ResolvedPool> pools = std::exchange(plan.pools, {});
  std::vector<const Inputs*> inputs;
  inputs.reserve(pools.size());
  for (const ResolvedPool& pool : pools) inputs.push_back(&pool.base.inputs);
  PlanEvaluation evaluation = evaluate_plan(inputs);

  PlanResult all{.totals = evaluation.totals,
                 .by_gpu = std::move(evaluation.by_gpu),
                 .spend_by_month = std::move(evaluation.spend_by_month),
                 .apis = std::move(evaluation.apis),
                 .findings = plan.findings};
  all.plan = std::move(plan);
  all.pools.resize(pools.size());
  on_all_cores(pools.size(),
               [&](size_t i) { all.pools[i] = analyze_pool(std::move(pools[i]), std::move(evaluation.pools[i])); });
  if (all.pools.size() > 1) {
    std::vector<PoolOffers> offers;
    offers.reserve(all.pools.size());
    for (const PoolResult& pool : all.pools) offers.push_back({&pool.inputs(), &pool, &pool.options});
    all.offers = plan_offers(offers);
  }
  append(all.findings, repeated_amounts(all.pools));
  for (const PoolResult& pool : all.pools) apply_acceptances(all.findings, pool.settings());
  for (const PoolResult& pool : all.pools) {
    add_orders(all.orders, pool);
    append(all.findings, pool_findings(pool, all.pools[0]));
  }
  judge_total_budget(all);
  std::ranges::stable_sort(all.orders, {}, &PoolOrder::place_by);
  sort_by_severity(all.findings);
  const bool is_provisional = all.is_provisional();
  for (PoolResult& pool : all.pools) pool.is_provisional = is_provisional;

  return all;
}

}  // namespace capplan
