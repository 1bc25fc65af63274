#include "capplan/whatif/sensitivity.h"

#include <fmt/format.h>

#include "capplan/util/show.h"

namespace capplan {
namespace {

struct BuiltInRow {
  std::string id;
  std::string label;
  std::string input;
  double factor;
  bool applies;
  void (*change)(Inputs&, double factor);
};

void scale_peak(Inputs& in, double factor) { *in.traffic.peak_rps *= factor; }
void scale_inflows(Inputs& in, double factor) {
  for (Inflow& inflow : in.inflows) inflow.share *= factor;
}

void scale_traffic(Inputs& in, double factor) {
  in.traffic.scale *= factor;
  scale_inflows(in, factor);
}

void scale_growth(Inputs& in, double factor) {
  in.factors.monthly_growth = std::max(-0.99, in.factors.monthly_growth * factor);
}
void scale_prompt(Inputs& in, double factor) { *in.traffic.mix.prompt *= factor; }
void scale_output(Inputs& in, double factor) { *in.traffic.mix.output *= factor; }
void scale_hits(Inputs& in, double factor) { *in.traffic.mix.cache_hit *= factor; }

void scale_price(Inputs& in, double factor) {
  in.cost.gpu_hour = times(in.cost.gpu_hour, factor);
  in.cost.purchase.per_gpu = times(in.cost.purchase.per_gpu, factor);
}

void scale_capacity(Inputs& in, double factor) {
  for (Maybe* rate : {&in.capacity.rps, &in.capacity.output_tps, &in.capacity.prompt_tps}) *rate = times(*rate, factor);
  for (auto& [name, other] : in.capacity.other_mixes) other.rps = times(other.rps, factor);
  for (auto& [key, contract] : in.fleet.holdings) {
    if (!contract.has_own_kind) continue;
    const auto overlay = std::make_shared<Inputs>(*contract.overlay);
    scale_capacity(*overlay, factor);
    contract.overlay = overlay;
  }
}

std::vector<BuiltInRow> built_in_rows(const Inputs& in) {
  const Mix& mix = in.traffic.mix;
  const double growth = in.factors.monthly_growth;
  const auto growth_label = [&](double factor) {
    return fmt::format("Growth {} a month", show::percent(growth * factor));
  };
  return {{"peak+30", "Peak 30% higher", "the peak", 1.3, true, scale_peak},
          {"peak-30", "Peak 30% lower", "the peak", 0.7, true, scale_peak},
          {"failover+30", "Demand that fails over 30% higher", "the demand that fails over", 1.3, !in.inflows.empty(),
           scale_inflows},
          {"capacity+30", "Capacity 30% higher", "the capacity of a replica", 1.3, true, scale_capacity},
          {"capacity-30", "Capacity 30% lower", "the capacity of a replica", 0.7, true, scale_capacity},
          {"growth+30", growth_label(1.3), "growth", 1.3, growth != 0, scale_growth},
          {"growth-30", growth_label(0.7), "growth", 0.7, growth != 0, scale_growth},
          {"traffic-x1.5", "All traffic × 1.5", "the peak", 1.5, true, scale_traffic},
          {"prompt-x2", "Prompts twice as long", "the prompt length", 2, mix.prompt > 0.0, scale_prompt},
          {"output-x2", "Answers twice as long", "the answer length", 2, mix.output > 0.0, scale_output},
          {"cache-halved", "Cache hits halved", "the cache hit rate", 0.5, mix.cache_hit > 0.0, scale_hits},
          {"price+30", "GPU price 30% higher", "the GPU price", 1.3, in.cost.hourly().has_value(), scale_price},
          {"price-30", "GPU price 30% lower", "the GPU price", 0.7, in.cost.hourly().has_value(), scale_price}};
}

/// What the base plan leaves the pool with, under other inputs.
FleetTimeline fleet_as_planned(const Inputs& inputs, const Result& result, const Result& base) {
  if (!inputs.fleet.holds_any()) return FleetTimeline::constant(inputs, result, base.sizing->replicas);
  // The question is how long the orders would last, so each counts from today.
  std::vector<Order> orders = base.order->orders_to_sign();
  for (Order& order : orders) order.serves.first = kAlways;
  return with_orders(FleetTimeline::of(inputs, result), orders);
}

/// What a plan really buys and pays over the budget's period.
struct Outgoings {
  Maybe spend;
  Maybe gpus_ordered;
};

Outgoings outgoings_of(const Inputs& inputs, const Result& result) {
  if (!result.order) return {};
  OrderSum all;
  for (const Order& order : result.order->orders) all.add(order);
  return {schedule_of(inputs, result, Detail::kOrdersAndSpend).spend.total, all.gpus};
}

/// The plan that the rows are compared with.
struct Baseline {
  const Result& result;
  Outgoings outgoings;
  std::shared_ptr<const Prices> prices;
};

SensitivityRow sensitivity_row(std::string id, std::string label, std::string input, Inputs inputs,
                               const Baseline& planned) {
  const Result& base = planned.result;
  inputs.fleet.held_prices = planned.prices;
  SensitivityRow row{std::move(id), std::move(label), std::move(input), evaluate(inputs),
                     evaluate_size(inputs, WorkEnd::kLow)};
  if (base.sizing) row.runway = runway_of(fleet_as_planned(inputs, row.result, base), row.result);
  const Outgoings outgoings = outgoings_of(inputs, row.result);
  if (inputs.as_of && inputs.fleet.holds_any()) row.spend = outgoings.spend;
  row.spend_change = minus(outgoings.spend, planned.outgoings.spend);
  row.ordered_gpu_change = minus(outgoings.gpus_ordered, planned.outgoings.gpus_ordered);

  row.gpu_change = minus(row.result.gpus(), base.gpus());
  row.cost_change = minus(row.result.cost.loaded.per_month, base.cost.loaded.per_month);
  row.low_cost_change = minus(row.low.cost.loaded.per_month, base.cost.loaded.per_month);
  return row;
}

}  // namespace

Inputs ready_to_vary(const Inputs& inputs) {
  Inputs copy = with_mix_measured_at(inputs, inputs);
  copy.traffic = flattened(inputs.traffic);
  return copy;
}

std::vector<SensitivityRow> sensitivity_of(const ResolvedPool& pool, const Result& result) {
  const Inputs& planned = pool.base.inputs;
  const Baseline base{result, outgoings_of(planned, result), std::make_shared<Prices>(planned.cost)};
  std::vector<SensitivityRow> rows;
  const Inputs start = ready_to_vary(pool.base.inputs);
  for (const BuiltInRow& row : built_in_rows(start)) {
    if (!row.applies) continue;
    Inputs changed = start;
    row.change(changed, row.factor);
    rows.push_back(sensitivity_row(row.id, row.label, row.input, std::move(changed), base));
    rows.back().factor = row.factor;
  }
  for (const Variant& scenario : pool.scenarios) {
    const bool is_taken = std::ranges::count(rows, scenario.name, &SensitivityRow::id) > 0;
    rows.push_back(sensitivity_row((is_taken ? "scenario:" : "") + scenario.name, "Scenario " + scenario.name, "",
                                   scenario.resolved.inputs, base));
  }
  return rows;
}

const SensitivityRow* most_sensitive(const std::vector<SensitivityRow>& rows, const Result& base) {
  const SensitivityRow* most = nullptr;
  double highest = 0;
  for (const SensitivityRow& row : rows) {
    if (row.is_scenario()) continue;
    const Maybe ratio = either(over(row.result.cost.loaded.per_month, base.cost.loaded.per_month),
                               over(row.result.gpus(), base.gpus()));
    const double effect = (ratio.value_or(1) - 1) / std::abs(row.factor - 1);
    if (exceeds(effect, highest)) {
      highest = effect;
      most = &row;
    }
  }
  return most;
}

}  // namespace capplan
