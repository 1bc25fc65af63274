#include "capplan/stages/evaluate.h"

namespace capplan {

Supply supply_of(const Inputs& inputs, WorkEnd end) {
  Supply supply{.demand = demand_of(inputs.traffic)};
  supply.capacity = capacity_of(inputs, supply.demand.mix, end);
  supply.kv = kv_check_of(inputs, supply.demand.mix, supply.capacity);
  const Maybe derated = supply.capacity.derated_rps;
  if (!derated || supply.kv.fits == false) return supply;
  supply.kv_bound = supply.kv.limit_rps && exceeds(*derated, *supply.kv.limit_rps);
  supply.serving.emplace(inputs, supply.kv_bound ? *supply.kv.limit_rps : *derated);
  return supply;
}

std::string Result::obstacle() const {
  if (sizing) return "";
  return too_large ? "too many replicas" : kv.fits == false ? "does not fit" : "no capacity at the SLO";
}

Result evaluate(const Inputs& inputs, WorkEnd end) {
  Result result{supply_of(inputs, end)};
  if (!result.serving) return result;
  const Sizing sizing = sizing_of(inputs, *result.serving, result.demand.peak_rps);
  result.too_large = sizing.replicas > kMaxReplicas;
  if (result.too_large) return result;
  result.sizing = sizing;
  result.cost = cost_of(inputs, result.demand, sizing.gpus);
  result.average_utilization = over(result.demand.mean_rps, sizing.replicas * result.serving->rate());
  result.order = order_of(inputs, *result.serving, result.demand.peak_rps, sizing.replicas);
  return result;
}

double planned_rps_each(const Result& result) {
  return result.serving->carries(result.sizing->base) / result.sizing->base;
}

bool holds(const Inputs& inputs, Count replicas) {
  const Supply supply = supply_of(inputs);
  return supply.serving && supply.serving->needed(supply.demand.peak_rps) <= survivors(inputs.factors, replicas);
}

Inputs pinned_to(Inputs inputs, const Inputs& base) {
  inputs.capacity.pinned = measured_mix({.pinned = base.capacity.pinned}, demand_of(base.traffic).mix);
  return inputs;
}

}  // namespace capplan
