#include "capplan/fleet/evaluate_plan.h"

namespace capplan {
namespace {

std::vector<SpendMonth> summed_months(const std::vector<PoolEvaluation>& pools) {
  std::vector<SpendMonth> months;
  for (const PoolEvaluation& pool : pools) {
    if (!pool.schedule) return {};
    add_months(months, pool.schedule->spend.months);
  }

  return months;
}

std::vector<ApiSpend> summed_apis(const std::vector<PoolEvaluation>& pools, const Totals& totals, Maybe mean_rps) {
  std::vector<ApiSpend> all;
  for (const ApiSpend& first : pools[0].apis) {
    ApiSpend sum{first.name, 0.0, 0.0, 0.0};
    size_t priced = 0;
    for (const PoolEvaluation& pool : pools) {
      const auto own = std::ranges::find(pool.apis, first.name, &ApiSpend::name);
      if (own == pool.apis.end()) continue;
      sum.cost_per_month = plus(sum.cost_per_month, own->cost_per_month);
      sum.spend = plus(sum.spend, own->spend);
      sum.spend_in_place_of_orders = plus(sum.spend_in_place_of_orders, own->spend_in_place_of_orders);
      ++priced;
    }
    sum.break_even_mean_rps = times(mean_rps, over(totals.cost_per_month, sum.cost_per_month));
    if (priced == pools.size()) all.push_back(pools.size() == 1 ? first : sum);
  }
  return all;
}

}  // namespace

Maybe PoolEvaluation::commitment() const { return result.order ? result.order->to_sign().commitment : std::nullopt; }

PoolEvaluation evaluate_pool(const Inputs& inputs, Detail detail) {
  PoolEvaluation pool{evaluate(inputs)};
  if (inputs.as_of && pool.result.order) pool.schedule = schedule_of(inputs, pool.result, detail);
  if (detail == Detail::kAll && !inputs.cost.apis.empty())
    pool.apis = api_spends_of(FleetTimeline::of(inputs, pool.result), pool.result, pool.result.cost.loaded.per_month);
  return pool;
}

void Totals::add(const Inputs& inputs, const PoolEvaluation& pool) {
  const Result& result = pool.result;
  replicas = plus(replicas, result.replicas());
  gpus = plus(gpus, result.gpus());
  cost_per_hour = plus(cost_per_hour, result.cost.loaded.per_hour);
  cost_per_month = plus(cost_per_month, result.cost.loaded.per_month);
  gpus_to_order = plus(gpus_to_order, result.order ? Maybe(result.order->to_sign().gpus) : std::nullopt);
  commitment = plus(commitment, pool.commitment());
  if (result.replicas_in_service > 0) {
    any_in_service = true;
    bills = plus(bills, result.bill_per_month);
  }
  spend = plus(spend, pool.spend());
  cash = plus(cash, pool.schedule ? pool.schedule->spend.cash : std::nullopt);
  if (!inputs.capacity.writes_answers()) return;
  good_rps = plus(good_rps, result.cost.good_rps);
  good_requests = plus(good_requests, pool.schedule ? pool.schedule->spend.good_requests : std::nullopt);
}

PlanEvaluation evaluate_plan(const std::vector<const Inputs*>& pools) {
  PlanEvaluation plan;
  Maybe mean_rps = 0.0;
  for (const Inputs* inputs : pools) {
    const PoolEvaluation& pool = plan.pools.emplace_back(evaluate_pool(*inputs));
    plan.totals.add(*inputs, pool);
    plan.by_gpu[inputs->replica.gpu].add(*inputs, pool);
    if (inputs->capacity.writes_answers()) mean_rps = plus(mean_rps, pool.result.demand.mean_rps);
  }
  plan.spend_by_month = summed_months(plan.pools);
  if (!pools.empty()) plan.apis = summed_apis(plan.pools, plan.totals, mean_rps);
  return plan;
}

}  // namespace capplan
