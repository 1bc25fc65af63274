#include "capplan/analysis/bills.h"

#include <fmt/format.h>

#include <algorithm>
#include "capplan/plan/clusters.h"
#include "capplan/sizing/migrations.h"

namespace capplan {
namespace {

Maybe find_monthly_bill(const RecordedResult& recorded, bool is_planned) {
  return is_planned ? recorded.cost_per_month : recorded.payments.bill_per_month;
}

[[noreturn]] void refuse_without_price(const std::string& key) {
  throw InputError({{{},
                     key,
                     "there is no bill to divide, because the plan has no price",
                     "set this key, or set cost.purchase for GPUs that you own"}});
}

/// A pool in a cluster pays for its share of all the cluster's GPUs, idle ones included.
Maybe count_replicas_of_share(const Snapshot& snapshot, const BilledPool& bill) {
  const std::string& name = bill.inputs->cluster;
  const RecordedResult& cluster = snapshot.recorded_clusters.at(name);
  Maybe gpus = cluster.gpus;
  if (!bill.is_planned) gpus = FleetTimeline::of(find_cluster(snapshot.plan, name).base.inputs, {}).billed_gpus(0);
  const Maybe share = safe_divide(bill.bill, find_monthly_bill(cluster, bill.is_planned));
  return safe_divide(times(gpus, share), bill.inputs->replica.size());
}

/// Replicas of another kind count by what they carry.
double count_replicas_paid_for(const Inputs& inputs, const Result& result) {
  if (result.replicas_in_service == 0) return result.sizing->replicas;
  const FleetTimeline fleet = FleetTimeline::of(inputs, result);
  return fleet.is_mixed(0) ? fleet.carries_without_failure(0) / planned_rps_each(result) : result.replicas_in_service;
}

BilledPool find_pool_bill(const Snapshot& snapshot, const ResolvedPool& pool, bool is_planned) {
  const Inputs& inputs = pool.base.inputs;
  const Result result = evaluate(inputs);
  if (!result.sizing) {
    refuse("",
           fmt::format("the pool {} has no size ({}), so capplan cannot tell how much of its capacity a request uses",
                       pool.name, result.obstacle()),
           "run the plan and resolve its errors");
  }

  const RecordedResult& recorded = snapshot.recorded.at(pool.name);
  const RecordedResult& buyer = inputs.is_in_cluster() ? snapshot.recorded_clusters.at(inputs.cluster) : recorded;
  BilledPool bill{.name = pool.name, .is_planned = is_planned, .inputs = &inputs};
  if (is_planned ? compute_share_today(inputs) == 0 : !buyer.has_fleet_in_service) return bill;

  const Maybe amount = find_monthly_bill(recorded, bill.is_planned);
  if (!amount && inputs.is_in_cluster()) refuse_without_price(to_cluster_key(inputs.cluster, "cost.gpu_hour"_key));
  if (!amount) refuse_without_price("cost.gpu_hour"_key);

  bill.bill = *amount;
  bill.replicas =
      inputs.is_in_cluster() ? count_replicas_of_share(snapshot, bill) : count_replicas_paid_for(inputs, result);
  return bill;
}

}  // namespace

std::vector<BilledPool> list_bills(const Snapshot& snapshot) {
  const auto is_in_service = [](const auto& entry) { return entry.second.has_fleet_in_service; };
  const bool is_planned = std::ranges::none_of(snapshot.recorded, is_in_service) &&
                          std::ranges::none_of(snapshot.recorded_clusters, is_in_service);

  std::vector<BilledPool> bills;
  Named<double> paid_by_pools;
  for (const ResolvedPool& pool : snapshot.plan.pools) {
    bills.push_back(find_pool_bill(snapshot, pool, is_planned));
    paid_by_pools[pool.base.inputs.cluster] += bills.back().bill;
  }

  for (const auto& [name, cluster] : snapshot.recorded_clusters) {
    if (!cluster.has_fleet_in_service || paid_by_pools[name] > 0) continue;
    if (!cluster.payments.bill_per_month) refuse_without_price(to_cluster_key(name, "cost.gpu_hour"_key));
    bills.push_back({.name = "clusters."_key + name, .bill = *cluster.payments.bill_per_month});
  }
  return bills;
}

}  // namespace capplan
