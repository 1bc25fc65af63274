#include "capplan/findings/cluster_findings.h"

#include <fmt/format.h>

#include <algorithm>

#include "capplan/plan/clusters.h"
#include "capplan/util/show.h"
#include "findings/rules.h"
#include "findings/shortages.h"

namespace capplan {
namespace {

void review_node_shortages(Findings& findings, const std::string& name, const Inputs& inputs, const OrderPlan& orders,
                           const PoolInputs& pools) {
  const NodeDemand demand(pools, inputs.replica.gpus);
  const FleetTimeline holdings = FleetTimeline::of(inputs, {});
  const auto count_missing = [&](Count day) {
    return std::max<Count>(0, demand.nodes(day) - holdings.in_service(day));
  };

  review_shortages(findings, {.holdings = holdings,
                              .orders = orders,
                              .unit = "node",
                              .orders_key = to_cluster_key(name, "fleet.holdings"_key),
                              .is_short_on = [&](Count day) { return count_missing(day) > 0; },
                              .missing_today = count_missing(0)});
}

/// Returns a note if the pools, which have the same nodes, would need fewer of them in one cluster.
std::optional<Finding> suggest_cluster(const std::vector<const ResolvedPool*>& group) {
  constexpr size_t kMostNamed = 5;
  const PoolInputs pools = list_inputs(group);
  const Inputs cluster{.replica = {.gpus = pools[0]->fleet.gpus_per_node}};

  const NodeDemand demand(pools, cluster.replica.gpus);
  const Maybe together = size_cluster(cluster, demand).result.gpus();
  if (!together) return std::nullopt;

  double apart = 0;
  Strings names;
  for (size_t i = 0; i < group.size(); ++i) {
    apart += demand.result(i).sizing->gpus;
    names.push_back(group[i]->name);
  }
  if (apart <= *together) return std::nullopt;

  return finding(
      FindingCode::kClusterWouldSave, "fleet.gpus_per_node"_key,
      fmt::format(
          "The pools {} each have their own nodes, with {} in total. In one shared cluster they would need {}, which "
          "saves {}. To plan that, describe the cluster under clusters, and set each pool's cluster key to its name.",
          format_short_list(names, kMostNamed), show::plural(apart, "GPU"), show::count(together),
          show::plural(apart - *together, "GPU")));
}

}  // namespace

Findings review_cluster(const std::string& name, const Inputs& inputs, const PoolEvaluation& evaluation,
                        const PoolInputs& pools) {
  const Result& result = evaluation.result;
  Findings findings;
  if (const auto over_budget =
          check_budget(list_monthly_costs(inputs, evaluation), inputs.cost.max_per_month, inputs.cost.currency)) {
    findings.push_back(*over_budget);
  }
  for (const auto& [key, holding] : inputs.fleet.holdings) review_holding_end(findings, inputs, key);
  if (result.order && (inputs.fleet.holds_any() || result.order->for_fleet_in_service))
    review_node_shortages(findings, name, inputs, *result.order, pools);

  for (Finding& item : findings) {
    item.key = item.key == "fleet"_key ? "clusters."_key + name : to_cluster_key(name, item.key);
    item.message = fmt::format("In the cluster {}: {}", name, item.message);
  }
  if (pools.empty()) {
    add_finding(findings, FindingCode::kClusterUnused, "clusters."_key + name,
                "No pool runs on the cluster {0}, so its nodes serve no traffic. Add cluster: {0} at the top level of "
                "the plan, or to each pool that runs on the cluster.",
                name);
  }
  return findings;
}

Findings suggest_clusters(const std::vector<const ResolvedPool*>& pools) {
  std::map<std::pair<std::string, Count>, std::vector<const ResolvedPool*>> groups;
  for (const ResolvedPool* pool : pools) {
    const Inputs& inputs = pool->base.inputs;
    if (inputs.is_in_cluster() || inputs.fleet.gpus_per_node == 0 || inputs.factors.zones > kMaxClusterZones) continue;
    groups[{inputs.replica.gpu, inputs.fleet.gpus_per_node}].push_back(pool);
  }

  Findings findings;
  for (const auto& [nodes, group] : groups) {
    if (group.size() < 2) continue;
    if (const std::optional<Finding> note = suggest_cluster(group)) findings.push_back(*note);
  }
  return findings;
}

}  // namespace capplan
