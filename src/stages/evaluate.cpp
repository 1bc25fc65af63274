#include "capplan/stages/evaluate.h"

namespace capplan {

DemandAndCapacity demand_and_capacity_of(const Inputs& inputs, WorkEnd end) {
  DemandAndCapacity balance{.demand = demand_of(inputs.traffic)};
  balance.capacity = capacity_of(inputs, balance.demand.mix, end);
  balance.kv = kv_check_of(inputs, balance.demand.mix, balance.capacity);
  const Maybe derated = balance.capacity.derated_rps;
  if (!derated || balance.kv.fits == false) return balance;
  balance.kv_bound = balance.kv.limit_rps && exceeds(*derated, *balance.kv.limit_rps);
  balance.replica_rate.emplace(inputs, balance.kv_bound ? *balance.kv.limit_rps : *derated);
  return balance;
}

std::string Result::obstacle() const {
  if (sizing) return "";
  if (too_large) return "too many replicas";
  return kv.fits == false ? "does not fit" : "no capacity at the SLO";
}

Result evaluate(const Inputs& inputs, WorkEnd end) {
  Result result{demand_and_capacity_of(inputs, end)};
  if (!result.replica_rate) return result;
  const Sizing sizing = sizing_of(inputs, *result.replica_rate, result.demand.peak_rps);
  result.too_large = sizing.replicas > kMaxReplicas;
  if (result.too_large) return result;
  result.sizing = sizing;
  result.cost = cost_of(inputs, result.demand, sizing.gpus);
  result.average_utilization = over(result.demand.mean_rps, sizing.replicas * result.replica_rate->rate());
  result.order = order_of(inputs, *result.replica_rate, result.demand.peak_rps, sizing.replicas);
  return result;
}

double planned_rps_each(const Result& result) {
  return result.replica_rate->carries(result.sizing->base) / result.sizing->base;
}

bool holds(const Inputs& inputs, Count replicas) {
  const DemandAndCapacity balance = demand_and_capacity_of(inputs);
  return balance.replica_rate &&
         balance.replica_rate->needed(balance.demand.peak_rps) <= survivors(inputs.factors, replicas);
}

Inputs with_mix_measured_at(Inputs inputs, const Inputs& base) {
  inputs.capacity.assumed_mix = measured_mix({.assumed_mix = base.capacity.assumed_mix}, demand_of(base.traffic).mix);
  return inputs;
}

}  // namespace capplan
