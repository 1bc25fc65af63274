#include "capplan/analysis/plan_result.h"

#include <algorithm>
#include <utility>

#include "analysis/plan_findings.h"
#include "capplan/plan/clusters.h"
#include "capplan/util/parallel.h"
#include "capplan/whatif/cluster_what_ifs.h"

namespace capplan {
namespace {

PoolResult analyze_pool(ResolvedPool resolved, PoolEvaluation evaluation, const SimulatedWhatIfs& simulated) {
  PoolResult pool{std::move(evaluation), std::move(resolved)};
  const Result& result = pool.result;
  const ResolvedConfig& base = pool.resolved.base;

  pool.grade = grade_capacity(base, result);
  pool.explanation = explain_result(base, result);
  pool.sensitivity = compute_sensitivity(pool.resolved, result, simulated);
  pool.alternatives = size_alternatives(base.inputs, result, simulated);
  pool.why_not_simulated = simulated.why_not;
  pool.triggers = find_triggers(base, result.replicas());
  if (!base.inputs.is_in_cluster()) {
    pool.options = rank_options(pool.resolved, pool);
    pool.risk = simulate_risk(base, result);
    pool.batch = plan_batch_work({&pool.resolved, &result}, {{&pool.resolved, &result}});
  }
  pool.admission = compute_admission_limits(base, result);
  if (!(result.replicas() > 0.0)) return pool;

  pool.watermarks = compute_watermarks(effective_autoscaling(base.inputs), result);
  if (base.profile && !base.profile->series.requests.empty()) pool.replay = replay_pool_log(base, result);
  return pool;
}

ClusterResult analyze_cluster(ResolvedPool resolved, ClusterEvaluation evaluation, const std::vector<PoolResult>& pools,
                              const std::vector<SimulatedWhatIfs>& simulated) {
  ClusterResult cluster;
  PlannedCluster planned{resolved, {}, evaluation};
  std::vector<const SimulatedWhatIfs*> pools_simulated;
  for (size_t i = 0; i < pools.size(); ++i) {
    if (pools[i].inputs().cluster != resolved.name) continue;
    cluster.pools.push_back(i);
    planned.pools.push_back(&pools[i].resolved);
    pools_simulated.push_back(&simulated[i]);
  }

  cluster.sensitivity = compute_cluster_sensitivity(planned, pools_simulated);
  cluster.options = rank_cluster_options(planned);
  cluster.risk = simulate_cluster_risk(planned);

  cluster.is_cluster = true;
  cluster.resolved = std::move(resolved);
  cluster.resolved.base.inputs = std::move(evaluation.inputs);
  cluster.detail = std::move(evaluation.detail);
  static_cast<PoolEvaluation&>(cluster) = static_cast<PoolEvaluation&&>(evaluation);
  return cluster;
}

void add_cluster_batch_work(ClusterResult& cluster, std::vector<PoolResult>& pools) {
  std::vector<SizedPool> sharing;
  sharing.reserve(cluster.pools.size());
  for (const size_t index : cluster.pools) sharing.push_back({&pools[index].resolved, &pools[index].result});
  cluster.batch = plan_batch_work({&cluster.resolved, &cluster.result}, sharing);
  if (!cluster.batch) return;

  for (const size_t index : cluster.pools) {
    PoolResult& pool = pools[index];
    pool.batch = cluster.batch;
    std::erase_if(pool.batch->jobs,
                  [&](const BatchFit& fit) { return !fit.job.pool.empty() && fit.job.pool != pool.resolved.name; });
  }
}

std::vector<PlanOffer> compare_offers_across_buyers(const std::vector<const PoolResult*>& buyers) {
  if (buyers.size() < 2) return {};

  std::vector<PoolOffers> offers;
  offers.reserve(buyers.size());
  for (const PoolResult* buyer : buyers)
    offers.push_back({&buyer->inputs(), buyer, &buyer->options, buyer->is_cluster});
  return rank_plan_offers(offers);
}

/// Evaluates the plan again with every pool rounded once, unless that cannot make an order smaller.
std::optional<Totals> total_with_one_rounding(const PoolInputs& pools, const Named<const Inputs*>& clusters,
                                              const PlanEvaluation& evaluation) {
  const auto has_surplus = [](const PoolEvaluation& pool) {
    return pool.result.sizing && pool.result.sizing->replicas > pool.result.sizing->minimum;
  };
  if (!(evaluation.totals.gpus_to_order > 0.0) || std::ranges::none_of(evaluation.pools, has_surplus)) return {};

  std::vector<Inputs> rounded_once;
  rounded_once.reserve(pools.size());
  PoolInputs changed;
  for (const Inputs* pool : pools) {
    rounded_once.emplace_back(*pool).factors.rounding = Rounding::kOnce;
    changed.push_back(&rounded_once.back());
  }
  return evaluate_plan(changed, clusters).totals;
}

std::vector<PoolOrder> list_all_orders(const std::vector<const PoolResult*>& buyers) {
  std::vector<PoolOrder> orders;
  for (const PoolResult* buyer : buyers) {
    if (!buyer->result.order) continue;
    const Inputs& inputs = buyer->inputs();
    for (const Order& order : buyer->result.order->orders) {
      // Without `as_of`, the orders that would follow later have no dates, and are left out.
      if (!order.to_sign && !inputs.as_of) continue;
      orders.push_back(
          {order, buyer->resolved.name, buyer->is_cluster, inputs.replica.gpu, inputs.fleet.lead_time.has_value()});
    }
  }
  std::ranges::stable_sort(orders, {}, &PoolOrder::place_by);
  return orders;
}

}  // namespace

std::vector<const PoolResult*> PlanResult::buyers() const {
  std::vector<const PoolResult*> all;
  all.reserve(clusters.size() + pools.size());
  for (const ClusterResult& cluster : clusters) all.push_back(&cluster);
  for (const PoolResult& pool : pools) {
    if (!pool.inputs().is_in_cluster()) all.push_back(&pool);
  }
  return all;
}

PlanResult analyze(ResolvedPlan plan, const SimulationProgress& progress) {
  const std::vector<SimulatedWhatIfs> simulated = simulate_what_ifs(plan, progress);
  std::vector<ResolvedPool> pools = std::exchange(plan.pools, {});
  std::vector<const Inputs*> inputs;
  inputs.reserve(pools.size());
  for (const ResolvedPool& pool : pools) inputs.push_back(&pool.base.inputs);
  PlanEvaluation evaluation = evaluate_plan(inputs, list_cluster_inputs(plan));
  const std::optional<Totals> rounded_once = total_with_one_rounding(inputs, list_cluster_inputs(plan), evaluation);
  std::vector<ResolvedPool> clusters = std::exchange(plan.clusters, {});

  PlanResult result{.totals = evaluation.totals,
                    .totals_rounded_once = rounded_once,
                    .by_gpu = std::move(evaluation.by_gpu),
                    .spend_by_month = std::move(evaluation.spend_by_month),
                    .apis = std::move(evaluation.apis),
                    .findings = plan.findings};
  result.plan = std::move(plan);

  result.pools.resize(pools.size());
  for_each_in_parallel(pools.size(), [&](size_t index) {
    result.pools[index] = analyze_pool(std::move(pools[index]), std::move(evaluation.pools[index]), simulated[index]);
  });

  result.clusters.resize(clusters.size());
  for_each_in_parallel(clusters.size(), [&](size_t index) {
    ClusterEvaluation& evaluated = evaluation.clusters.at(clusters[index].name);
    result.clusters[index] = analyze_cluster(std::move(clusters[index]), std::move(evaluated), result.pools, simulated);
  });

  for (ClusterResult& cluster : result.clusters) add_cluster_batch_work(cluster, result.pools);
  result.offers = compare_offers_across_buyers(result.buyers());
  result.orders = list_all_orders(result.buyers());
  gather_plan_findings(result);

  const bool is_provisional = result.is_provisional();
  for (PoolResult& pool : result.pools) pool.is_provisional = is_provisional;
  for (ClusterResult& cluster : result.clusters) cluster.is_provisional = is_provisional;
  return result;
}

}  // namespace capplan
