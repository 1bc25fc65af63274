#include "capplan/sizing/cost.h"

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
  const Maybe price = prices.hourly();
  if (!price) return std::nullopt;
  double total = gpus * *price;
  for (const auto& [name, extra] : prices.extras) total += extra_per_hour(extra, gpus, *price);
  return total;
}

double fixed_cost_per_hour(const Prices& prices) {
  double total = 0;
  for (const auto& [name, extra] : prices.extras) total += extra_per_hour(extra, 0, 0);
  return total;
}

GpuPrice GpuPrice::of(const Prices& price, const Prices& with_extras) {
  GpuPrice each{.bare = price.hourly(), .loaded = price.hourly(), .purchase = price.purchase};
  if (!each.bare) return each;
  for (auto [name, extra] : with_extras.extras) {
    extra.per_month = 0;
    *each.loaded += extra_per_hour(extra, 1, *each.bare);
  }
  return each;
}

Maybe api_cost_per_request(const ApiPrice& price, const Mix& mix, const Measurement& served) {
  const auto part = [](bool counts, Maybe tokens, Maybe per_million) {
    return !counts || tokens == 0.0 ? 0.0 : over(times(tokens, per_million), 1e6);
  };
  const double hit = mix.cache_hit.value_or(0);
  const Maybe prompt_price = plus(times(1 - hit, price.prompt), times(hit, either(price.cached, price.prompt)));
  return plus(part(served.reads_prompts(), mix.prompt, prompt_price),
              part(served.writes_answers(), mix.output, price.output));
}

Cost cost_of(const Inputs& inputs, const Demand& demand, Count gpus) {
  const Prices& prices = inputs.cost;
  Cost cost;
  cost.good_rps = good_rps_of(inputs, demand.mean_rps);
  cost.loaded = unit_costs(cost_per_hour(prices, gpus), demand, cost.good_rps);
  cost.gpu_only = unit_costs(times(gpus, prices.hourly()), demand, cost.good_rps);
  cost.gpu_hours_per_1k_good_requests = per_1k_requests(gpus, cost.good_rps);
  for (const auto& [name, extra] : prices.extras) {
    if (const Maybe price = prices.hourly())
      cost.extras_per_month[name] = extra_per_hour(extra, gpus, *price) * kHoursPerMonth;
  }
  return cost;
}

}  // namespace capplan
