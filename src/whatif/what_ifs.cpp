#include "whatif/what_ifs.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "capplan/util/show.h"

namespace capplan {
namespace {

/// Changes a pool's demand, and that of the pools whose requests move to it.
// NOLINTNEXTLINE(misc-no-recursion): a chain of migrations has no cycle
void change_with_old_pools(Inputs& inputs, const std::function<void(Inputs&)>& change) {
  change(inputs);
  for (Arrival& arrival : inputs.arrivals) {
    const auto old_pool = std::make_shared<Inputs>(*arrival.from);
    change_with_old_pools(*old_pool, change);
    arrival.from = old_pool;
  }
}

/// Returns the pool's own growth, or without any, that of the first pool whose requests bring some.
// NOLINTNEXTLINE(misc-no-recursion): as above
double find_growth(const Inputs& inputs) {
  double growth = inputs.factors.monthly_growth;
  for (const Arrival& arrival : inputs.arrivals) {
    if (growth == 0) growth = find_growth(*arrival.from);
  }
  return growth;
}

// Each of these multiplies one input by a factor. The inputs have been through `prepare_to_vary`.

void scale_peak(Inputs& inputs, double factor) {
  change_with_old_pools(inputs, [&](Inputs& pool) {
    pool.traffic = flatten_traffic(pool.traffic);
    *pool.traffic.peak_rps *= factor;
  });
}

void scale_prompt(Inputs& inputs, double factor) { *inputs.traffic.mix.prompt *= factor; }
void scale_output(Inputs& inputs, double factor) { *inputs.traffic.mix.output *= factor; }
void scale_cache_hits(Inputs& inputs, double factor) { *inputs.traffic.mix.cache_hit *= factor; }

void scale_limits(Inputs& inputs, double factor) {
  for (Maybe& limit : inputs.slo.limits) limit = times(limit, factor);
}

void scale_inflows(Inputs& inputs, double factor) {
  for (Inflow& inflow : inputs.inflows) inflow.share *= factor;
}

void scale_all_traffic(Inputs& inputs, double factor) {
  change_with_old_pools(inputs, [&](Inputs& pool) { pool.traffic.scale *= factor; });
  scale_inflows(inputs, factor);
}

void scale_growth(Inputs& inputs, double factor) {
  constexpr double kSteepestDecline = -0.99;  // demand cannot lose more than all of itself
  change_with_old_pools(inputs, [&](Inputs& pool) {
    pool.factors.monthly_growth = std::max(kSteepestDecline, pool.factors.monthly_growth * factor);
  });
}

/// Scales every measured rate, including those of the holdings that are of another kind.
void scale_capacity(Inputs& inputs, double factor) {
  MeasuredCapacity& capacity = inputs.capacity;
  for (Maybe* rate : {&capacity.rps, &capacity.output_tps, &capacity.prompt_tps}) *rate = times(*rate, factor);
  for (auto& [name, other] : capacity.other_mixes) other.rps = times(other.rps, factor);

  for (auto& [key, holding] : inputs.fleet.holdings) {
    if (!holding.has_own_kind) continue;
    const auto overlay = std::make_shared<Inputs>(*holding.overlay);
    scale_capacity(*overlay, factor);
    holding.overlay = overlay;
  }
}

/// A row that capplan adds by itself.
struct BuiltInChange {
  std::string id;
  std::string label;
  std::string input;
  double factor;
  void (*apply)(Inputs&, double factor);
  bool does_apply = true;  ///< the plan has that input
};

/// Returns the built-in changes in the order of the table.
std::vector<BuiltInChange> list_built_in_changes(const Inputs& inputs, const SimulatedWhatIfs& simulated) {
  const RequestMix& mix = inputs.traffic.mix;
  const double growth = find_growth(inputs);
  const auto label_growth = [&](double factor) {
    return fmt::format("Growth {} per month", show::percent(growth * factor));
  };
  const bool has_limits = simulated.rows.contains(kLooserLimitsRow);
  const bool has_price = inputs.cost.hourly().has_value();

  return {
      {kHigherPeakRow, "Peak 30% higher", "the peak", kRowFactorUp, scale_peak},
      {"peak-30", "Peak 30% lower", "the peak", kRowFactorDown, scale_peak},
      {"failover+30", "Failover traffic 30% higher", "the failover traffic", kRowFactorUp, scale_inflows,
       !inputs.inflows.empty()},
      {"capacity+30", "Capacity per replica 30% higher", "the capacity per replica", kRowFactorUp, scale_capacity},
      {"capacity-30", "Capacity per replica 30% lower", "the capacity per replica", kRowFactorDown, scale_capacity},
      {"growth+30", label_growth(kRowFactorUp), kGrowthInput, kRowFactorUp, scale_growth, growth != 0},
      {"growth-30", label_growth(kRowFactorDown), kGrowthInput, kRowFactorDown, scale_growth, growth != 0},
      {kMoreTrafficRow, "All traffic × 1.5", "the peak", kMoreTrafficFactor, scale_all_traffic},
      {kLongerPromptsRow, "Prompts twice as long", "the prompt length", 2, scale_prompt, mix.prompt > 0.0},
      {kLongerAnswersRow, "Outputs twice as long", "the output length", 2, scale_output, mix.output > 0.0},
      {kFewerHitsRow, "Cache hit rate halved", "the cache hit rate", 0.5, scale_cache_hits, mix.cache_hit > 0.0},
      {kLooserLimitsRow, "Latency limits 30% looser", "the SLO", kRowFactorUp, scale_limits, has_limits},
      {kTighterLimitsRow, "Latency limits 30% tighter", "the SLO", kRowFactorDown, scale_limits, has_limits},
      {"price+30", "GPU price 30% higher", kPriceInput, kRowFactorUp, scale_price, has_price},
      {"price-30", "GPU price 30% lower", kPriceInput, kRowFactorDown, scale_price, has_price},
  };
}

}  // namespace

void scale_price(Inputs& inputs, double factor) {
  inputs.cost.gpu_hour = times(inputs.cost.gpu_hour, factor);
  inputs.cost.purchase.per_gpu = times(inputs.cost.purchase.per_gpu, factor);
}

Inputs with_simulated_rate(Inputs inputs, SimulatedRate rate) {
  rate.mix = compute_demand(inputs.traffic).mix;
  adopt_simulated_rate(inputs, rate);
  return inputs;
}

std::vector<WhatIf> list_what_ifs(const ResolvedPool& pool, const SimulatedWhatIfs& simulated) {
  const Inputs prepared = prepare_to_vary(pool.base.inputs);
  std::vector<WhatIf> what_ifs;

  size_t place = 0;
  for (const BuiltInChange& change : list_built_in_changes(prepared, simulated)) {
    ++place;
    if (!change.does_apply) continue;

    Inputs changed = prepared;
    change.apply(changed, change.factor);
    if (simulated.rows.contains(change.id)) changed = with_simulated_rate(changed, simulated.rows.at(change.id));
    what_ifs.push_back({change.id, change.id, change.label, change.input, change.factor, place, std::move(changed)});
  }

  for (const auto& [name, scenario] : pool.scenarios) {
    const bool is_id_taken = std::ranges::find(what_ifs, name, &WhatIf::id) != what_ifs.end();
    what_ifs.push_back({.name = name,
                        .id = is_id_taken ? "scenario:" + name : name,
                        .label = "Scenario " + name,
                        .place = place + 1,
                        .inputs = scenario.inputs});
  }
  return what_ifs;
}

void name_row(SensitivityRow& row, const WhatIf& what_if) {
  row.id = what_if.id;
  row.label = what_if.label;
  row.input = what_if.input;
  row.factor = what_if.factor;
}

void measure_changes(SensitivityRow& row, const Result& base) {
  row.gpu_change = minus(row.result.gpus(), base.gpus());
  row.cost_change = minus(row.result.cost.loaded.per_month, base.cost.loaded.per_month);
  row.low_cost_change = minus(row.low.cost.loaded.per_month, base.cost.loaded.per_month);
}

FleetTimeline with_orders_from_today(const FleetTimeline& holdings, const OrderPlan& plan) {
  std::vector<Order> orders = plan.orders_to_sign();
  for (Order& order : orders) order.serves.first = kAlways;
  return with_orders(holdings, orders);
}

}  // namespace capplan
