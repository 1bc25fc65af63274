#include "capplan/stages/cost.h"

namespace capplan {
namespace {

double extra_per_hour(const Extra& extra, double gpus, double gpu_hour) {
  return extra.per_month / kHoursPerMonth + gpus * (extra.per_gpu_hour + extra.share * gpu_hour);
}

UnitCosts unit_costs(Maybe per_hour, const Demand& demand, Maybe good_rps) {
  const auto per_million = [&](Maybe tokens) {
    return times(per_1k_requests(per_hour, times(demand.mean_rps, tokens)), 1e3);
  };
  return {per_hour,
          times(per_hour, 24.0),
          times(per_hour, kHoursPerMonth),
          per_1k_requests(per_hour, good_rps),
          per_million(demand.mix.output),
          per_million(demand.mix.prompt)};
}

}  // namespace

Maybe good_rps_of(const Inputs& inputs, Maybe mean_rps) {
  return times(either(inputs.cost.good_rps, times(mean_rps, inputs.slo.target().value_or(1))), inputs.cost.quality);
}

Maybe per_1k_requests(Maybe per_hour, Maybe rps) { return times(over(per_hour, times(rps, kHour)), 1e3); }

Maybe cost_per_hour(const Prices& prices, double gpus) {
  if (!prices.gpu_hour) return std::nullopt;
  double total = gpus * *prices.gpu_hour;
  for (const auto& [name, extra] : prices.extras) total += extra_per_hour(extra, gpus, *prices.gpu_hour);
  return total;
}

Cost cost_of(const Inputs& inputs, const Demand& demand, Count gpus) {
  const Prices& prices = inputs.cost;
  Cost cost;
  cost.good_rps = good_rps_of(inputs, demand.mean_rps);
  cost.loaded = unit_costs(cost_per_hour(prices, gpus), demand, cost.good_rps);
  cost.gpu_only = unit_costs(times(gpus, prices.gpu_hour), demand, cost.good_rps);
  cost.gpu_hours_per_1k_good_requests = per_1k_requests(gpus, cost.good_rps);
  for (const auto& [name, extra] : prices.extras) {
    if (prices.gpu_hour) cost.extras_per_month[name] = extra_per_hour(extra, gpus, *prices.gpu_hour) * kHoursPerMonth;
  }
  return cost;
}

}  // namespace capplan
