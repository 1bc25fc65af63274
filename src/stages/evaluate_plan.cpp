#include "capplan/stages/evaluate_plan.h"

namespace capplan {
namespace {

/// An order of nothing commits nothing, even where the term is unknown.
Maybe commitment_of(const Result& result) {
  if (!result.order) return std::nullopt;
  return result.order->gpus == 0 ? 0.0 : result.order->commitment;
}

}  // namespace

void Totals::add(const Inputs& inputs, const Result& result) {
  replicas = plus(replicas, result.replicas());
  gpus = plus(gpus, result.gpus());
  cost_per_hour = plus(cost_per_hour, result.cost.loaded.per_hour);
  cost_per_month = plus(cost_per_month, result.cost.loaded.per_month);
  gpus_to_order = plus(gpus_to_order, result.order ? Maybe(result.order->gpus) : std::nullopt);
  commitment = plus(commitment, commitment_of(result));
  if (inputs.capacity.writes_answers()) good_rps = plus(good_rps, result.cost.good_rps);
}

PlanEvaluation evaluate_plan(const std::vector<const Inputs*>& pools) {
  PlanEvaluation plan;
  for (const Inputs* inputs : pools) {
    const Result& result = plan.pools.emplace_back(evaluate(*inputs));
    plan.totals.add(*inputs, result);
    plan.by_gpu[inputs->replica.gpu].add(*inputs, result);
  }
  return plan;
}

}  // namespace capplan
