#include "capplan/fleet/evaluate_plan.h"

#include <algorithm>

namespace capplan {
namespace {

std::vector<SpendMonth> sum_spend_by_month(const std::vector<PoolEvaluation>& pools) {
  std::vector<SpendMonth> months;
  for (const PoolEvaluation& pool : pools) {
    if (!pool.schedule) return {};
    add_months(months, pool.schedule->spend.months);
  }
  return months;
}

/// Returns what all the pools would spend at one API, or nothing if any of them has no price for it.
std::optional<ApiSpend> sum_api_spend(const std::vector<PoolEvaluation>& pools, const std::string& name) {
  ApiSpend sum{.name = name, .cost_per_month = 0.0, .spend = 0.0, .spend_in_place_of_orders = 0.0};
  for (const PoolEvaluation& pool : pools) {
    const auto api = std::ranges::find(pool.apis, name, &ApiSpend::name);
    if (api == pool.apis.end()) return std::nullopt;

    sum.cost_per_month = plus(sum.cost_per_month, api->cost_per_month);
    sum.spend = plus(sum.spend, api->spend);
    sum.spend_in_place_of_orders = plus(sum.spend_in_place_of_orders, api->spend_in_place_of_orders);
  }
  return sum;
}

std::vector<ApiSpend> sum_api_spends(const std::vector<PoolEvaluation>& pools, const Totals& totals, Maybe mean_rps) {
  if (pools.empty()) return {};
  if (pools.size() == 1) return pools.front().apis;

  std::vector<ApiSpend> sums;
  for (const ApiSpend& api : pools.front().apis) {
    std::optional<ApiSpend> sum = sum_api_spend(pools, api.name);
    if (!sum) continue;
    sum->break_even_mean_rps = times(mean_rps, safe_divide(totals.cost_per_month, sum->cost_per_month));
    sums.push_back(*sum);
  }
  return sums;
}

}  // namespace

Maybe PoolEvaluation::commitment() const {
  if (!result.order) return std::nullopt;
  return result.order->to_sign().commitment;
}

PoolEvaluation evaluate_pool(const Inputs& inputs, ScheduleDetail detail) {
  PoolEvaluation pool{evaluate(inputs)};
  const Result& result = pool.result;
  if (inputs.as_of && result.order) pool.schedule = build_schedule(inputs, result, detail);
  if (detail == ScheduleDetail::kAll && !inputs.cost.apis.empty()) {
    pool.apis = compute_api_spends(FleetTimeline::of(inputs, result), result, result.cost.loaded.per_month);
  }
  return pool;
}

void Totals::add(const Inputs& inputs, const PoolEvaluation& pool) {
  const Result& result = pool.result;
  replicas = plus(replicas, result.replicas());
  gpus = plus(gpus, result.gpus());
  cost_per_hour = plus(cost_per_hour, result.cost.loaded.per_hour);
  cost_per_month = plus(cost_per_month, result.cost.loaded.per_month);

  Maybe ordered_gpus;
  if (result.order) ordered_gpus = result.order->to_sign().gpus;
  gpus_to_order = plus(gpus_to_order, ordered_gpus);
  commitment = plus(commitment, pool.commitment());

  if (result.replicas_in_service > 0) {
    any_in_service = true;
    bills = plus(bills, result.bill_per_month);
  }

  Maybe pool_cash;
  Maybe pool_good_requests;
  if (pool.schedule) {
    pool_cash = pool.schedule->spend.cash;
    pool_good_requests = pool.schedule->spend.good_requests;
  }
  spend = plus(spend, pool.spend());
  cash = plus(cash, pool_cash);

  // A request passes through a prefill pool and a decode pool, and is counted in the second.
  if (inputs.capacity.writes_answers()) {
    good_rps = plus(good_rps, result.cost.good_rps);
    good_requests = plus(good_requests, pool_good_requests);
  }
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

  plan.spend_by_month = sum_spend_by_month(plan.pools);
  plan.apis = sum_api_spends(plan.pools, plan.totals, mean_rps);
  return plan;
}

}  // namespace capplan
