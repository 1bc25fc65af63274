#include "capplan/whatif/headroom.h"

#include <algorithm>
#include <array>

#include "capplan/findings/findings.h"
#include "capplan/findings/remeasure.h"
#include "capplan/fleet/cluster/cluster.h"
#include "capplan/plan/clusters.h"
#include "capplan/whatif/triggers.h"

namespace capplan {
namespace {

bool is_about_fleet_in_service(const HeadroomLimit& limit) { return !limit.gpus && !limit.budget; }

/// Returns the most replicas of the pool's own kind that stay within the limit.
Count count_replicas_within(const Inputs& inputs, const HeadroomLimit& limit) {
  if (limit.budget && !inputs.cost.hourly()) {
    refuse("", "--budget needs the price of a GPU", "add cost.gpu_hour or cost.purchase to the plan");
  }

  const auto is_too_many = [&](Count replicas) {
    const double gpus = gpus_for(inputs, replicas);
    if (limit.gpus) return exceeds(gpus, *limit.gpus);
    return exceeds(*cost_per_month(inputs.cost, gpus), *limit.budget);
  };
  if (!is_too_many(kMaxReplicas + 1)) {
    refuse("", "the amount is enough for more than ten million replicas, which is the limit for a pool",
           "check the amount and the plan's price");
  }
  return find_smallest_passing(1, kMaxReplicas + 1, is_too_many) - 1;
}

/// Fills in the replicas that the nodes of a pool's cluster have room for, and how long the cluster lasts.
void share_cluster_nodes(Headroom& headroom, const ResolvedPlan& plan, const ResolvedPool& pool) {
  const std::string& name = pool.base.inputs.cluster;
  const Inputs& cluster = find_cluster(plan, name).base.inputs;
  const FleetTimeline holdings = FleetTimeline::of(cluster, {});
  headroom.cluster_nodes = holdings.in_service(0);
  if (headroom.cluster_nodes == 0) {
    refuse("", "the cluster " + name + " has no nodes in service",
           "give --gpus N or --budget AMOUNT, or set " + to_cluster_key(name, "fleet.holdings"_key));
  }

  const std::vector<const ResolvedPool*> pools = list_cluster_pools(plan, name);
  const NodeDemand demand(list_inputs(pools), cluster.replica.gpus);
  for (size_t i = 0; i < pools.size(); ++i) {
    const Result& result = demand.result(i);
    if (pools[i] == &pool || (result.sizing && result.demand.peak_rps > 0)) continue;
    if (pools[i]->base.inputs.migrates() && result.sizing) continue;
    refuse("", "capplan cannot tell how much of the cluster the pool " + pools[i]->name + " needs",
           "give that pool a peak and a capacity, or use --gpus N");
  }
  if (demand.find_unsized() != nullptr) return;

  std::vector<ReplicaSet> sets = demand.replicas(0);
  Count& replicas = sets[std::ranges::find(pools, &pool) - pools.begin()].replicas;
  const auto is_too_many = [&](Count tried) {
    replicas = tried;
    return demand.pack(sets).nodes > headroom.cluster_nodes;
  };
  headroom.replicas = find_smallest_passing(1, kMaxReplicas + 1, is_too_many) - 1;
  if (headroom.balance.demand.peak_rps > 0) headroom.runway = find_runway(demand, holdings);
}

FleetTimeline choose_fleet(const Inputs& inputs, const DemandAndCapacity& balance, const HeadroomLimit& limit) {
  if (!is_about_fleet_in_service(limit)) {
    return FleetTimeline::constant(inputs, balance, count_replicas_within(inputs, limit));
  }

  FleetTimeline fleet = FleetTimeline::of(inputs, balance);
  if (fleet.in_service(0) == 0) {
    refuse("", "the plan has no fleet in service",
           "give --gpus N or --budget AMOUNT, or set fleet.in_service or fleet.holdings");
  }
  return fleet;
}

/// Returns the mean rate divided by the peak, or nothing unless the plan says how the two relate.
Maybe mean_over_peak(Traffic traffic) {
  // The plan may give only the shape of its traffic, and then any mean shows the ratio.
  if (!traffic.peak_rps) traffic.mean_rps = 1;
  const Demand demand = compute_demand(traffic);
  return safe_divide(demand.mean_rps, demand.peak_rps);
}

/// Returns the highest peak of the pool's own that leaves room for each inflow with its forecast error.
double find_peak_with_failover(const Headroom& headroom) {
  Inputs inputs = headroom.inputs;
  for (Inflow& inflow : inputs.inflows) inflow.share *= 1 + inflow.from->factors.forecast_error;

  std::optional<Count> replicas;
  if (!is_about_fleet_in_service(headroom.limit) || inputs.is_in_cluster()) replicas = headroom.replicas;
  return find_highest_peak(inputs, replicas);
}

/// Gives traffic that has no peak the one that the fleet carries, so that the plan can be evaluated.
void assume_carried_peak(Traffic& traffic, const Headroom& headroom) {
  constexpr double kSmallestPeak = 1e-6;
  double peak_rps = kSmallestPeak;
  if (headroom.carried) peak_rps = std::max(headroom.carried->peak_rps, kSmallestPeak);

  const double unscaled_peak_rps = peak_rps / traffic.scale;
  if (const Maybe mean_rps = times(unscaled_peak_rps, mean_over_peak(traffic))) {
    traffic.mean_rps = mean_rps;
  } else {
    traffic.peak_rps = unscaled_peak_rps;
  }
}

bool is_about_planned_size(const Finding& finding) {
  using enum FindingCode;
  constexpr std::array kCodes = {kOverBudget,     kRaisedToSurvive,     kRoundingSurplus,
                                 kLowUtilization, kFactorWithoutReason, kNodeLossUncovered};
  return std::ranges::any_of(kCodes, [&](FindingCode code) { return finding.is(code); });
}

/// Returns the plan's findings that also bear on the headroom. Those about a planned size or an order do not.
Findings collect_headroom_findings(ResolvedConfig resolved, const Headroom& headroom) {
  if (!headroom.runway) assume_carried_peak(resolved.inputs.traffic, headroom);
  const Result result = evaluate_size(resolved.inputs);

  Findings findings = review_pool(resolved, result);
  if (is_about_fleet_in_service(headroom.limit)) append(findings, review_fleet(resolved, result));
  const UnmeasuredChanges changes = find_unmeasured_in_layers(resolved, nullptr);
  if (changes.any()) findings.push_back(make_remeasure_finding(changes, ""));

  std::erase_if(findings, is_about_planned_size);
  apply_acceptances(findings, resolved.settings);
  sort_by_severity(findings);
  return findings;
}

}  // namespace

Headroom compute_headroom(const ResolvedPlan& plan, const ResolvedPool& pool, const HeadroomLimit& limit) {
  const Inputs& inputs = pool.base.inputs;
  Headroom headroom{
      .plan = plan.name, .inputs = inputs, .limit = limit, .balance = compute_demand_and_capacity(inputs)};
  if (plan.has_pools) headroom.pool = pool.name;
  const DemandAndCapacity& balance = headroom.balance;

  const bool shares_nodes = inputs.is_in_cluster() && is_about_fleet_in_service(limit);
  if (shares_nodes) share_cluster_nodes(headroom, plan, pool);
  const FleetTimeline fleet =
      shares_nodes ? FleetTimeline::constant(inputs, balance, headroom.replicas) : choose_fleet(inputs, balance, limit);
  headroom.replicas = fleet.in_service(0);
  headroom.gpus = fleet.billed_gpus(0);
  headroom.is_mixed = fleet.is_mixed(0);
  if (headroom.replicas > 0) headroom.cost_per_month = times(fleet.bill_per_hour(0), kHoursPerMonth);
  if (inputs.is_in_cluster()) {
    headroom.gpus = gpus_for(inputs, headroom.replicas);
    headroom.cost_per_month = shares_nodes ? std::nullopt : cost_per_month(inputs.cost, headroom.gpus);
  }

  if (balance.replica_rate) {
    const double error_factor = 1 + inputs.factors.forecast_error;
    const double peak_rps = fleet.carries(0) / error_factor;
    headroom.carried = Demand{peak_rps, times(peak_rps, mean_over_peak(inputs.traffic)), balance.demand.mix};
    if (balance.demand.peak_rps > 0 && !shares_nodes) headroom.runway = find_runway(fleet, balance);
    if (!inputs.inflows.empty()) headroom.peak_rps_with_failover = find_peak_with_failover(headroom) / error_factor;
  }

  headroom.findings = collect_headroom_findings(pool.base, headroom);
  for (Finding& finding : headroom.findings) finding.pool = pool.name;
  return headroom;
}

}  // namespace capplan
