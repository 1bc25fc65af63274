#include "capplan/sizing/replicas.h"

#include <algorithm>
#include <cassert>

#include "capplan/sizing/erlang.h"
#include "capplan/sizing/forecast.h"
#include "capplan/sizing/migrations.h"

namespace capplan {
namespace {

Count replicas_on_one_node(Count gpus_each, Count gpus_per_node) {
  assert(gpus_each > 0);
  return std::max<Count>(1, gpus_per_node / gpus_each);
}

}  // namespace

ReplicaRate::ReplicaRate(const Inputs& inputs, double rate)
    : rate_(rate), effective_rps_(rate * inputs.factors.target_utilization.value_or(1)) {
  // A utilization target is room for queueing too, so the two are never applied together.
  if (inputs.capacity.basis == Basis::kThroughput && !inputs.factors.target_utilization) {
    max_wait_ = inputs.factors.max_wait_probability;
  }
}

Count ReplicaRate::needed(double rps) const {
  if (rps <= 0) return 0;
  if (max_wait_) return std::max<Count>(1, erlang_servers(rps / rate_, *max_wait_));
  return std::max<Count>(1, round_up(rps / effective_rps_));
}

double ReplicaRate::carries(Count replicas) const {
  if (max_wait_) return erlang_load(replicas, *max_wait_) * rate_;
  return replicas * effective_rps_;
}

Count add_redundancy(const Redundancy& redundancy, Count replicas) {
  if (redundancy.doubled) return 2 * replicas;
  return replicas + redundancy.spares;
}

Count survivors(const Factors& factors, Count replicas) {
  assert(factors.zones > 0);
  const Count in_every_zone = replicas / factors.zones;
  const Count zones_with_one_more = replicas % factors.zones;
  const Count lost = factors.lost() * in_every_zone + std::min(factors.lost(), zones_with_one_more);

  const Count left = replicas - lost;
  if (factors.redundancy.doubled) return std::max<Count>(0, left / 2);
  return std::max<Count>(0, left - factors.redundancy.spares);
}

Count fewest_surviving(const Factors& factors, Count needed) {
  if (needed <= 0) return 0;

  // The zones that are left are the emptiest, so each lost zone is as full as the fullest of them.
  const Count left = add_redundancy(factors.redundancy, needed);
  const Count in_each_lost_zone = divide_up(left, factors.zones - factors.lost());
  return left + factors.lost() * in_each_lost_zone;
}

std::vector<Count> spread_over_zones(const Factors& factors, Count replicas) {
  std::vector<Count> zones(factors.zones, replicas / factors.zones);
  for (Count zone = 0; zone < replicas % factors.zones; ++zone) ++zones[zone];
  return zones;
}

Count gpus_for(Count replicas, Count gpus_each, Count gpus_per_node, Count zones) {
  assert(zones > 0);
  constexpr Count kOverflowGuard = 100 * kMaxReplicas;  // far above any pool that can be planned
  replicas = std::min(replicas, kOverflowGuard);
  if (gpus_per_node == 0) return replicas * gpus_each;

  // Either several replicas share a node, or one replica spans several nodes. The other figure is then 1.
  const Count sharing_a_node = replicas_on_one_node(gpus_each, gpus_per_node);
  const Count nodes_spanned = divide_up(gpus_each, gpus_per_node);
  const auto nodes_for = [&](Count in_zone) { return divide_up(in_zone, sharing_a_node) * nodes_spanned; };

  const Count in_every_zone = replicas / zones;
  const Count fuller_zones = replicas % zones;
  const Count nodes = fuller_zones * nodes_for(in_every_zone + 1) + (zones - fuller_zones) * nodes_for(in_every_zone);
  return nodes * gpus_per_node;
}

double gpus_for(const Inputs& inputs, Count replicas) {
  if (inputs.is_in_cluster()) return replicas * inputs.replica.size();
  return gpus_for(replicas, inputs.replica.gpus, inputs.fleet.gpus_per_node, inputs.factors.zones);
}

Count replicas_that_fill(Count replicas, Count gpus_each, Count gpus_per_node, Count zones) {
  const Count per_node = replicas_on_one_node(gpus_each, gpus_per_node);
  const Count nodes_in_emptiest = divide_up(replicas / zones, per_node);
  const Count nodes_in_fullest = divide_up(divide_up(replicas, zones), per_node);

  // The next replica goes to the emptiest zone, which has no room if it is a node behind the others.
  if (nodes_in_emptiest < nodes_in_fullest) return replicas;
  return zones * nodes_in_fullest * per_node;
}

Count replicas_per_node(const Inputs& inputs) {
  const Count on_one_gpu = round_down(1 / inputs.replica.gpu_fraction);
  return on_one_gpu * replicas_on_one_node(inputs.replica.gpus, inputs.fleet.gpus_per_node);
}

Margin compute_margin_for_day(const Inputs& inputs, Count day) {
  const DemandScale scale = compute_demand_scale(inputs, day);
  if (scale.present == 0) return {.migration = 0};
  return {.migration = snap_to_whole(scale.present),
          .forecast = snap_to_whole(scale.with_error / scale.forecast),
          .growth = snap_to_whole(scale.forecast / scale.present)};
}

Margin compute_margin(const Inputs& inputs) {
  if (inputs.migrates()) return compute_margin_for_day(inputs, find_busiest_day(inputs, horizon_day(inputs)));

  const double months = horizon_months(inputs);
  Margin margin;
  margin.forecast = 1 + inputs.factors.forecast_error;
  margin.growth = std::max(1.0, growth_over(inputs, months));
  if (!inputs.events.empty()) margin.events = highest_scale(inputs, months) / margin.growth;
  return margin;
}

Sizing size_fleet(const Inputs& inputs, const ReplicaRate& replica_rate, double peak_rps, const Margin& margin,
                  Count failover_replicas) {
  const Factors& factors = inputs.factors;
  Sizing sizing{.margin = margin, .replicas = failover_replicas};

  if (margin.migration > 0) {
    // The published method, which rounds up after each step.
    sizing.base = replica_rate.needed(peak_rps * margin.migration);
    sizing.with_redundancy = add_redundancy(factors.redundancy, sizing.base);
    sizing.after_failure = divide_up(sizing.with_redundancy * factors.zones, factors.zones - factors.lost());
    sizing.with_margin = round_up(sizing.after_failure * (margin.total() / margin.migration));

    // The exact answer. The steps above can fall short of it where replicas do not divide evenly among the zones.
    sizing.horizon_rps = peak_rps * margin.total();
    sizing.minimum = fewest_surviving(factors, replica_rate.needed(sizing.horizon_rps));

    sizing.replicas = std::max({sizing.minimum, inputs.fleet.min_replicas, failover_replicas});
    if (factors.rounding == Rounding::kEachStep) sizing.replicas = std::max(sizing.replicas, sizing.with_margin);
  }

  sizing.gpus = gpus_for(inputs, sizing.replicas);
  sizing.stranded_gpus = to_count(sizing.gpus - std::min(sizing.replicas, kMaxReplicas) * inputs.replica.size());
  return sizing;
}

}  // namespace capplan
