#include "capplan/whatif/headroom.h"

#include "capplan/findings/findings.h"
#include "capplan/findings/remeasure.h"
#include "capplan/whatif/triggers.h"

namespace capplan {
namespace {

/// The most replicas of the pool's own kind within the limit.
Count replicas_within(const Inputs& inputs, const HeadroomLimit& limit) {
  if (limit.budget && !inputs.cost.hourly())
    refuse("", "--budget needs the price of a GPU", "add cost.gpu_hour or cost.purchase to the plan");
  const auto is_too_many = [&](Count replicas) {
    const Count gpus = gpus_for(inputs, replicas);
    return limit.gpus ? gpus > *limit.gpus : exceeds(*cost_per_month(inputs.cost, gpus), *limit.budget);
  };
  if (!is_too_many(kMaxReplicas + 1))
    refuse("", "that is more than ten million replicas, the limit of a pool", "check the amount and the plan's price");
  return fewest_that(1, kMaxReplicas + 1, is_too_many) - 1;
}

/// The mean for each request a second at the peak, where the plan says how the two relate.
Maybe mean_over_peak(Traffic traffic) {
  if (!traffic.peak_rps) traffic.mean_rps = 1;
  const Demand demand = demand_of(traffic);
  return over(demand.mean_rps, demand.peak_rps);
}

/// What the plan would warn of with the carried peak as its own. Findings about a size or an order do not apply.
Findings doubts_about(Resolved resolved, const Headroom& headroom) {
  using enum FindingCode;
  constexpr std::array kAboutTheSize = {kOverBudget,     kRaisedToSurvive,     kRoundingSurplus,
                                        kLowUtilization, kFactorWithoutReason, kNodeLossUncovered};

  Traffic& traffic = resolved.inputs.traffic;
  if (!headroom.runway) {
    const double peak = std::max(headroom.carried ? headroom.carried->peak_rps : 0, 1e-6);
    const Maybe mean = times(peak / traffic.scale, mean_over_peak(traffic));
    if (mean) traffic.mean_rps = mean;
    if (!mean) traffic.peak_rps = peak / traffic.scale;
  }
  const Result result = evaluate_size(resolved.inputs);
  Findings findings = findings_of(resolved, result);
  if (!headroom.limit.gpus && !headroom.limit.budget) append(findings, fleet_findings(resolved, result));
  if (const Unmeasured changes = unmeasured_in_layers(resolved, nullptr); changes.any())
    findings.push_back(remeasure_finding(changes, ""));
  std::erase_if(findings, [&](const Finding& one) {
    return std::ranges::any_of(kAboutTheSize, [&](FindingCode code) { return one.is(code); });
  });
  apply_acceptances(findings, resolved.settings);
  sort_by_severity(findings);
  return findings;
}

}  // namespace

Headroom headroom_of(const ResolvedPlan& plan, const ResolvedPool& pool, const HeadroomLimit& limit) {
  const Inputs& inputs = pool.base.inputs;
  Headroom headroom{plan.name, plan.has_pools ? pool.name : "", inputs, limit, demand_and_capacity_of(inputs)};
  const DemandAndCapacity& balance = headroom.balance;
  const bool is_limited = limit.gpus || limit.budget;
  const FleetTimeline fleet = is_limited ? FleetTimeline::constant(inputs, balance, replicas_within(inputs, limit))
                                         : FleetTimeline::of(inputs, balance);
  headroom.replicas = fleet.in_service(0);
  if (!is_limited && headroom.replicas == 0)
    refuse("", "the plan has no fleet in service",
           "give --gpus N or --budget AMOUNT, or state fleet.in_service or fleet.holdings");
  headroom.gpus = fleet.billed_gpus(0);
  headroom.is_mixed = fleet.is_mixed(0);
  if (headroom.replicas > 0) headroom.cost_per_month = times(fleet.bill_per_hour(0), kHoursPerMonth);

  if (balance.replica_rate) {
    const double error = 1 + inputs.factors.forecast_error;
    const double peak = fleet.carries(0) / error;
    headroom.carried = Demand{peak, times(peak, mean_over_peak(inputs.traffic)), balance.demand.mix};
    if (balance.demand.peak_rps > 0) headroom.runway = runway_of(fleet, balance);
    if (!inputs.inflows.empty()) {
      Inputs with_errors = inputs;
      for (Inflow& inflow : with_errors.inflows) inflow.share *= 1 + inflow.from->factors.forecast_error;
      headroom.peak_rps_with_failover =
          highest_peak(with_errors, is_limited ? std::optional(headroom.replicas) : std::nullopt) / error;
    }
  }
  headroom.findings = doubts_about(pool.base, headroom);
  for (Finding& one : headroom.findings) one.pool = pool.name;
  return headroom;
}

}  // namespace capplan
