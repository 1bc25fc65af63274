#include "capplan/sizing/replicas.h"

#include "capplan/sizing/erlang.h"
#include "capplan/sizing/forecast.h"

namespace capplan {

ReplicaRate::ReplicaRate(const Inputs& inputs, double rate)
    : rate_(rate), effective_(rate * inputs.factors.target_utilization.value_or(1)) {
  if (inputs.capacity.basis == Basis::kThroughput && !inputs.factors.target_utilization) {
    max_wait_ = inputs.factors.max_wait_probability;
  }
}

Count ReplicaRate::needed(double rps) const {
  if (rps <= 0) return 0;
  return std::max<Count>(1, max_wait_ ? erlang_servers(rps / rate_, *max_wait_) : round_up(rps / effective_));
}

double ReplicaRate::carries(Count replicas) const {
  return max_wait_ ? erlang_load(replicas, *max_wait_) * rate_ : replicas * effective_;
}

Count survivors(const Factors& factors, Count replicas) {
  const Count lost = factors.lost() * (replicas / factors.zones) + std::min(factors.lost(), replicas % factors.zones);
  const Count left = replicas - lost;
  return std::max<Count>(0, factors.redundancy.doubled ? left / 2 : left - factors.redundancy.spares);
}

Count fewest_surviving(const Factors& factors, Count needed) {
  if (needed <= 0) return 0;
  // The zones that are left are the emptiest, so the lost ones are as full as the fullest of those.
  const Count left = factors.redundancy.doubled ? 2 * needed : needed + factors.redundancy.spares;
  return left + factors.lost() * divide_up(left, factors.zones - factors.lost());
}

std::vector<Count> spread_over_zones(const Factors& factors, Count replicas) {
  std::vector<Count> zones(factors.zones, replicas / factors.zones);
  for (Count zone = 0; zone < replicas % factors.zones; ++zone) ++zones[zone];
  return zones;
}

Count replicas_per_node(const Inputs& inputs) {
  return std::max<Count>(1, inputs.fleet.gpus_per_node / inputs.replica.gpus);
}

Count gpus_for(Count replicas, Count gpus_each, Count node, Count zones) {
  replicas = std::min(replicas, 100 * kMaxReplicas);
  if (node == 0) return replicas * gpus_each;
  const auto nodes = [&](Count in_zone) {
    return divide_up(in_zone, std::max<Count>(1, node / gpus_each)) * divide_up(gpus_each, node);
  };
  const Count fuller = replicas % zones;
  return (fuller * nodes(replicas / zones + 1) + (zones - fuller) * nodes(replicas / zones)) * node;
}

Count replicas_that_fill(Count replicas, Count gpus_each, Count node, Count zones) {
  const Count per_node = std::max<Count>(1, node / gpus_each);
  const Count nodes_in_emptiest = divide_up(replicas / zones, per_node);
  const Count nodes_in_fullest = divide_up(divide_up(replicas, zones), per_node);
  // The next replica goes to the emptiest zone, which has no room if it is a node behind the others.
  return nodes_in_emptiest < nodes_in_fullest ? replicas : zones * nodes_in_fullest * per_node;
}

Margin margin_of(const Inputs& inputs) {
  const double months = horizon_months(inputs);
  const double growth = std::max(1.0, growth_over(inputs, months));
  return {1 + inputs.factors.forecast_error, growth,
          inputs.events.empty() ? 1 : highest_scale(inputs, months) / growth};
}

Sizing sizing_of(const Inputs& inputs, const ReplicaRate& replica_rate, double peak_rps, Count at_least) {
  const Factors& factors = inputs.factors;
  Sizing sizing;
  sizing.base = replica_rate.needed(peak_rps);
  sizing.with_redundancy = factors.redundancy.doubled ? 2 * sizing.base : sizing.base + factors.redundancy.spares;
  sizing.after_failure = divide_up(sizing.with_redundancy * factors.zones, factors.zones - factors.lost());
  sizing.margin = margin_of(inputs);
  sizing.chain = round_up(sizing.after_failure * sizing.margin.total());
  sizing.horizon_rps = peak_rps * sizing.margin.total();
  sizing.minimum = fewest_surviving(factors, replica_rate.needed(sizing.horizon_rps));
  const Count rounded = factors.rounding == Rounding::kOnce ? sizing.minimum : std::max(sizing.chain, sizing.minimum);
  sizing.replicas = std::max({rounded, inputs.fleet.min_replicas, at_least});
  sizing.gpus = gpus_for(inputs, sizing.replicas);
  sizing.stranded_gpus = sizing.gpus - std::min(sizing.replicas, kMaxReplicas) * inputs.replica.gpus;
  return sizing;
}

}  // namespace capplan
