// The offers for a cluster's next nodes.
#include <algorithm>

#include "capplan/plan/clusters.h"
#include "capplan/whatif/cluster_what_ifs.h"
#include "whatif/offers.h"
#include "whatif/ranking.h"

namespace capplan {
namespace {

/// Returns the names of the options that change the cluster or any of its pools, each once.
Strings list_cluster_options(const PlannedCluster& cluster) {
  std::vector<const ResolvedPool*> owners = {&cluster.resolved};
  owners.insert(owners.end(), cluster.pools.begin(), cluster.pools.end());

  Strings names;
  for (const ResolvedPool* owner : owners) {
    for (const Variant& option : owner->options) {
      const bool gets_requests = !option.resolved.inputs.arrivals.empty();
      if (!gets_requests && find_changed_settings(owner->base, option.resolved).empty()) continue;
      if (std::ranges::find(names, option.name) == names.end()) names.push_back(option.name);
    }
  }
  return names;
}

PoolInputs list_inputs_with_option(const PlannedCluster& cluster, const std::string& option) {
  PoolInputs inputs;
  for (const ResolvedPool* pool : cluster.pools) inputs.push_back(&pool->with_option(option).inputs);
  return inputs;
}

void evaluate_node_offer(Candidate& candidate, const PlannedCluster& cluster) {
  const ClusterEvaluation evaluation =
      evaluate_cluster(candidate.inputs, list_inputs_with_option(cluster, candidate.name));
  candidate.result = evaluation.result;
  candidate.offer = summarize_offer(evaluation.inputs, evaluation);
}

/// Adds what each pool finds against an option, and returns the first reason that rules it out.
std::string review_option_in_pools(const PlannedCluster& cluster, const std::string& name, Findings& findings) {
  std::string reason;
  for (const ResolvedPool* pool : cluster.pools) {
    const ResolvedConfig& option = pool->with_option(name);
    const Result result = evaluate_size(option.inputs);
    const bool has_option = &option != &pool->base;

    Findings found =
        has_option ? review_option(pool->base, {name, option}, result) : find_blocking_findings(option, result);
    if (const std::string against = find_reason_against(result, found); reason.empty() && !against.empty()) {
      reason = "in " + pool->name + ", " + against;
    }
    for (Finding& item : found) item.pool = pool->name;
    if (has_option) append(findings, found);
  }
  return reason;
}

bool has_other_nodes(const Inputs& offer, const Inputs& planned) {
  return offer.replica.gpu != planned.replica.gpu || offer.replica.gpus != planned.replica.gpus;
}

Candidate make_node_candidate(const PlannedCluster& cluster, const std::string& name, Findings& findings) {
  const ResolvedConfig& base = cluster.resolved.base;
  const bool is_own = name == kAsPlanned;
  Candidate candidate{.name = name, .own = is_own, .inputs = base.inputs};
  if (!is_own) candidate.inputs = build_offer_inputs(base, cluster.resolved.with_option(name));

  if (candidate.inputs.fleet.holds_any() && has_other_nodes(candidate.inputs, base.inputs)) {
    candidate.ruled_out = "its nodes differ from the nodes that you have, so plan them as a separate cluster";
    return candidate;
  }

  evaluate_node_offer(candidate, cluster);
  candidate.ruled_out = review_option_in_pools(cluster, name, findings);
  if (!candidate.ruled_out.empty()) return candidate;

  const Prices& prices = candidate.inputs.cost;
  const MonthlyCosts costs{.planned = candidate.result.cost.loaded.per_month};
  candidate.ruled_out = candidate.result.obstacle();
  if (candidate.result.sizing && !costs.planned) candidate.ruled_out = kNoPrice;
  if (check_budget(costs, prices.max_per_month, prices.currency)) candidate.ruled_out = kOverItsBudget;
  return candidate;
}

}  // namespace

Ranking rank_cluster_options(const PlannedCluster& cluster) {
  Ranking ranking{.as_offers = true};
  Strings names = list_cluster_options(cluster);
  if (names.empty()) return ranking;

  names.emplace_back(kAsPlanned);
  for (const std::string& name : names)
    ranking.candidates.push_back(make_node_candidate(cluster, name, ranking.findings));
  rank_candidates(ranking, [&](Candidate& candidate) { evaluate_node_offer(candidate, cluster); });
  return ranking;
}

}  // namespace capplan
