#include "capplan/analysis/plan_result.h"

#include <fmt/format.h>

#include <atomic>
#include <future>
#include <thread>

#include "capplan/analysis/findings.h"
#include "capplan/analysis/remeasure.h"
#include "capplan/core/show.h"
#include "capplan/plan/fields.h"

namespace capplan {
namespace {

PoolResult analyze_pool(ResolvedPool resolved, PoolEvaluation evaluation) {
  PoolResult pool{std::move(evaluation), std::move(resolved)};
  const Result& result = pool.result;
  const Resolved& base = pool.resolved.base;
  pool.grade = grade_of(base, result);
  pool.explanation = explanation_of(base, result);
  pool.sensitivity = sensitivity_of(pool.resolved, pool);
  pool.triggers = triggers_of(base, result.replicas());
  pool.options = rank_options(pool.resolved, pool);
  pool.risk = risk_of(base, result);
  pool.admission = admission_of(base, result);
  if (!result.sizing) return pool;
  pool.watermarks = watermarks_of(stated_autoscaling(base.inputs), result);
  if (base.profile && !base.profile->series.requests.empty())
    pool.replay = replay_of(base.inputs, result, base.profile->series, base.profile->coarse());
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

Findings pool_findings(const PoolResult& pool, const PoolResult& first) {
  Findings findings = findings_of(pool.resolved.base, pool.result);
  append(findings, fleet_findings(pool.resolved.base, pool));
  if (const Unmeasured changes =
          unmeasured_in_layers(pool.resolved.base, &pool == &first ? nullptr : &first.resolved.base);
      changes.any()) {
    findings.push_back(remeasure_finding(changes, ""));
  }
  if (const double minutes = pool.replay ? pool.replay->fleet("planned").today.minutes_over : 0; minutes > 0) {
    findings.push_back(
        finding(FindingCode::kReplayOverCapacity, "traffic.peak_rps"_key,
                fmt::format("The planned fleet would have been over capacity for {} of its own log. Plan "
                            "on the log's peak, unless that cannot recur.",
                            show::duration(minutes * kMinute))));
  }
  if (const auto slow = autoscaler_finding(pool)) findings.push_back(*slow);
  append(findings, scenario_findings(pool));
  append(findings, pool.options.findings);
  for (Finding& one : findings) one.pool = pool.resolved.name;
  return findings;
}

/// An amount at the top level is each pool's own, which is easily mistaken for one that they share.
Findings repeated_amounts(const std::vector<PoolResult>& pools) {
  std::map<std::string, Count> users;
  for (const PoolResult& pool : pools) {
    for (const auto& [key, setting] : pool.settings()) {
      const bool is_amount =
          has_trait(key, kOwnAmount) && (key != "fleet.in_service"_key || setting.value != Value(0.0));
      if (is_amount && setting.from.tier == kPlanTier && setting.reason.empty()) ++users[key];
    }
  }
  Findings findings;
  for (const auto& [key, count] : users) {
    if (count > 1)
      findings.push_back(finding(FindingCode::kCountedInEachPool, key,
                                 fmt::format("{} stands at the top level, so it is counted {} times, once in each "
                                             "pool. Move it into one pool, or give a reason if that is meant.",
                                             key, count)));
  }
  return findings;
}

void add_orders(std::vector<DueOrder>& orders, const PoolResult& pool) {
  if (!pool.result.order) return;
  const Order& own = *pool.result.order;
  const std::string& name = pool.resolved.name;
  const std::string& gpu = pool.inputs().replica.gpu;
  if (!pool.schedule) {
    if (own.replicas > 0)
      orders.push_back({name, gpu, pool.inputs().as_of, own.arrives, own.for_fleet_in_service && own.runway.short_now,
                        false, own, pool.is_provisional()});
    return;
  }
  for (const PlannedOrder& order : pool.schedule->orders) {
    const bool projected = own.replicas == 0 || &order != pool.schedule->orders.data();
    orders.push_back({name, gpu, order.place_by,
                      pool.inputs().fleet.lead_time ? MaybeDate(order.arrives) : std::nullopt, order.late, projected,
                      order.size, pool.is_provisional()});
    orders.back().to_sign = !projected || order.place_by <= pool.inputs().as_of || order.size.bridges_until;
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
  for (const PoolResult& pool : all.pools) {
    add_orders(all.orders, pool);
    append(all.findings, pool_findings(pool, all.pools[0]));
  }
  append(all.findings, repeated_amounts(all.pools));
  std::ranges::stable_sort(all.orders, {}, &DueOrder::place_by);
  sort_by_severity(all.findings);
  return all;
}

}  // namespace capplan
