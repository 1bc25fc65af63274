#include "check/cluster_check.h"

#include <fmt/format.h>

#include <algorithm>

#include "capplan/fleet/cluster/cluster.h"
#include "capplan/plan/clusters.h"
#include "capplan/sizing/migrations.h"
#include "capplan/util/show.h"
#include "check/advice.h"
#include "check/check_rows.h"

namespace capplan {
namespace {

PoolInputs point_at(const std::vector<Inputs>& pools) {
  PoolInputs pointers;
  pointers.reserve(pools.size());
  for (const Inputs& pool : pools) pointers.push_back(&pool);
  return pointers;
}

/// Returns the cluster's settings on `date`, without the holdings that have ended by then.
Settings forecast_cluster(const ResolvedConfig& cluster, MaybeDate date) {
  Settings settings = cluster.settings;
  const MaybeDate today = std::max(date, cluster.inputs.as_of);
  if (today) settings["as_of"_key].value = today->text();

  for (const auto& [key, holding] : cluster.inputs.fleet.holdings) {
    if (holding.ends && holding.ends <= today) apply_layer(settings, {.removed = {key}}, kNoTier);
  }
  return settings;
}

/// Returns the nodes that the pools' peaks take today in every failure scenario, without any margin. Returns nothing if
/// a pool has no capacity.
Maybe count_nodes_for_peaks(const std::vector<Inputs>& pools, Count gpus_per_node) {
  std::vector<ReplicaSet> sets;
  for (const Inputs& pool : pools) {
    const DemandAndCapacity balance = compute_demand_and_capacity(pool);
    if (!balance.replica_rate) return std::nullopt;

    const auto is_enough = [&](Count replicas) {
      return can_carry_today(FleetTimeline::constant(pool, balance, replicas), balance);
    };
    sets.push_back({pool.replica.size(), pool.factors.zones, find_smallest_passing(0, kMaxReplicas + 1, is_enough)});
  }
  return pack_replicas(sets, gpus_per_node).nodes;
}

CheckRow build_nodes_row(Count in_service, Maybe needed) {
  CheckRow row{.key = kNodesRow, .planned = in_service, .actual = needed, .trigger = {.above = in_service}};
  if (!needed || *needed > in_service) row.verdict = Verdict::kTripped;
  return row;
}

/// Lists how the holdings in the plan file differ from `wanted`.
std::vector<KeyChange> list_holding_edits(const ResolvedPool& cluster, const Settings& wanted) {
  std::vector<KeyChange> edits;
  for (const std::string& key : ordered_keys(cluster.base.settings)) {
    if (!is_under(key, "fleet.holdings"_key)) continue;
    KeyChange change = KeyChange::of(key, cluster.base.settings, wanted);
    change.key = to_cluster_key(cluster.name, key);
    if (change.old_value != change.new_value) edits.push_back(std::move(change));
  }
  return edits;
}

/// The order is withheld if that of any pool would be. A pool that was not checked keeps what the plan found.
std::optional<Finding> find_obstacle_to_nodes(const Snapshot& plan, const std::string& cluster,
                                              const CheckResult& check) {
  for (const ResolvedPool* pool : list_cluster_pools(plan.plan, cluster)) {
    const auto checked = std::ranges::find(check.pools, pool->name, &PoolCheck::name);
    std::optional<Finding> obstacle;
    if (checked != check.pools.end()) {
      obstacle = checked->withheld_by;
    } else {
      Findings findings = plan.findings;
      std::erase_if(findings, [&](const Finding& found) { return !found.pool.empty() && found.pool != pool->name; });
      if (const Finding* first = find_withholding(findings)) obstacle = *first;
    }

    if (!obstacle) continue;
    obstacle->message = fmt::format("In {}: {}", pool->name, obstacle->message);
    return obstacle;
  }
  return std::nullopt;
}

/// Notes a cluster that has over a tenth more nodes than it needs on any day within the horizon.
void note_surplus_nodes(const ClusterCheck& cluster, CheckResult& check) {
  const Result& result = cluster.replan;
  if (!result.sizing || result.order->to_sign().replicas > 0) return;
  if (result.replicas_in_service <= kOversizedRatio * result.sizing->replicas) return;

  bool may_reduce = true;
  for (const PoolCheck& pool : check.pools) {
    if (pool.cluster != cluster.name) continue;
    // A peak can be low because the pool was failing.
    if (std::ranges::count(pool.rows, Verdict::kTripped, &CheckRow::verdict) > 0 || !pool.earlier.empty()) return;
    may_reduce = may_reduce && pool.may_reduce;
  }

  check.findings.push_back(
      finding(FindingCode::kFleetOversized, "clusters."_key + cluster.name,
              fmt::format("The cluster {} has {} in service, and {} would be enough until the end of the horizon. {}",
                          cluster.name, show::plural(result.replicas_in_service, "node"), result.sizing->replicas,
                          may_reduce ? "Postpone the next order, or use the extra nodes for other work."
                                     : "Keep the nodes until three months of peaks confirm this. Run each check with "
                                       "--write to record its peaks in the plan.")));
}

}  // namespace

ClusterCheck check_cluster(const Snapshot& plan, const ResolvedPool& cluster, const Observation& period,
                           const ReplannedPools& pools, CheckResult& check) {
  ClusterCheck result{.name = cluster.name, .planned = plan.recorded_clusters.at(cluster.name)};
  Settings settings = forecast_cluster(cluster.base, period.date);
  const Count forecast_nodes = FleetTimeline::of(build_inputs(settings, {}), {}).in_service(0);

  // A holding that has ended is not brought back by its count.
  for (const auto& [key, setting] : period.clusters) {
    const auto held = settings.find(from_cluster_key(key));
    if (find_cluster_name(key) != cluster.name || held == settings.end()) continue;
    held->second.value = setting.value;
    result.fleet_is_assumed = false;
  }
  result.edits = list_holding_edits(cluster, settings);

  // A cluster that held nothing is taken to have got its planned nodes, unless it is still waiting for its requests.
  const auto has_requests = [](const Inputs& pool) { return compute_share_today(pool) > 0; };
  if (cluster.base.inputs.fleet.holdings.empty() && std::ranges::any_of(pools.on_latest_peaks, has_requests))
    settings["fleet.in_service"_key].value = result.planned.replicas.value_or(0);

  const ClusterEvaluation again =
      evaluate_cluster(build_inputs(settings, {}), point_at(pools.on_highest_peaks), ScheduleDetail::kOrdersAndSpend);
  result.inputs = again.inputs;
  result.replan = again.result;

  const Count in_service = result.replan.replicas_in_service;
  if (!result.fleet_is_assumed)
    result.rows.push_back({.key = kNodesInServiceRow, .planned = forecast_nodes, .actual = in_service});
  result.rows.push_back(
      build_nodes_row(in_service, count_nodes_for_peaks(pools.on_latest_peaks, result.inputs.replica.gpus)));
  if (const auto order = build_order_row(result.planned, result.replan, result.inputs.as_of))
    result.rows.push_back(*order);

  result.withheld_by = find_obstacle_to_nodes(plan, cluster.name, check);
  note_surplus_nodes(result, check);
  return result;
}

}  // namespace capplan
