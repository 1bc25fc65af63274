#pragma once

#include <vector>

#include "capplan/inputs/inputs.h"

namespace capplan {

/// Converts between requests a second and replicas that are up.
class ReplicaRate {
 public:
  /// `rate` is one replica's, after the mix and the KV check.
  ReplicaRate(const Inputs& inputs, double rate);

  [[nodiscard]] double rate() const { return rate_; }
  /// `rate` at the utilization target.
  [[nodiscard]] double effective_rps() const { return effective_; }
  [[nodiscard]] bool by_erlang() const { return max_wait_.has_value(); }
  /// The replicas that have to be up for this demand.
  [[nodiscard]] Count needed(double rps) const;
  /// The largest demand that needs no more than `replicas`.
  [[nodiscard]] double carries(Count replicas) const;
  bool operator==(const ReplicaRate&) const = default;

 private:
  double rate_;
  double effective_;
  Maybe max_wait_;
};

/// What is left of `replicas`, spread evenly over the zones, after the failure case.
Count survivors(const Factors& factors, Count replicas);
/// The fewest replicas whose survivors are `needed` or more.
Count fewest_surviving(const Factors& factors, Count needed);
std::vector<Count> spread_over_zones(const Factors& factors, Count replicas);
/// The GPUs to buy: in each zone, whole nodes of `node` GPUs, unless that is 0.
Count gpus_for(Count replicas, Count gpus_each, Count node, Count zones);
inline Count gpus_for(const Inputs& inputs, Count replicas) {
  return gpus_for(replicas, inputs.replica.gpus, inputs.fleet.gpus_per_node, inputs.factors.zones);
}
/// The most replicas that run, evenly spread over the zones, on the nodes that `replicas` take.
Count replicas_that_fill(Count replicas, Count gpus_each, Count node, Count zones);
/// How many replicas share one node.
Count replicas_per_node(const Inputs& inputs);

/// From today's peak to the peak that the fleet is bought for.
struct Margin {
  double forecast = 1;
  double growth = 1;
  double events = 1;

  [[nodiscard]] double total() const { return forecast * growth * events; }
};

Margin margin_of(const Inputs& inputs);

/// From a peak to a fleet. Each count is of replicas, but for the last two.
struct Sizing {
  Count base = 0;             ///< for today's peak, with nothing down
  Count with_redundancy = 0;  ///< and the spares
  Count after_failure = 0;    ///< and the lost zones
  Margin margin;
  Count chain = 0;  ///< those times the margin, rounded up
  double horizon_rps = 0;
  Count minimum = 0;  ///< the fewest whose survivors carry `horizon_rps`
  Count replicas = 0;
  Count gpus = 0;
  Count stranded_gpus = 0;  ///< in whole nodes, beside the replicas
};

/// `at_least` is what a failover needs.
Sizing sizing_of(const Inputs& inputs, const ReplicaRate& replica_rate, double peak_rps, Count at_least);

}  // namespace capplan
