// The second half of stage 2: from a peak and one replica's rate to a number of replicas and GPUs. Each step rounds up.
// The example has a peak of 119 requests/s, 7.5 for each replica, no spares, 3 zones and a margin of 1.35:
//
//     base          = peak / rate                                  119 / 7.5   → 16
//     with spares   = base + spares, or 2 × base                   16 + 0      → 16
//     after failure = with spares × zones / zones that are left    16 × 3 / 2  → 24
//     replicas      = after failure × margin                       24 × 1.35   → 33
//
// With `rounding: once`, the size is instead the fewest replicas whose survivors carry peak × margin. That is 160.65
// requests/s here, which takes 22 survivors, so again 33 replicas.
#pragma once

#include <vector>

#include "capplan/inputs/inputs.h"

namespace capplan {

/// Converts between requests a second and the replicas that have to be up to serve them. It divides by the rate at the
/// utilization target, or uses Erlang C where the rate is raw throughput and the plan sets no such target.
class ReplicaRate {
 public:
  /// `rate` is the requests a second of one replica, after derating and the KV check.
  ReplicaRate(const Inputs& inputs, double rate);

  [[nodiscard]] double rate() const { return rate_; }

  /// Returns the rate multiplied by the utilization target.
  [[nodiscard]] double effective_rps() const { return effective_rps_; }

  /// Returns whether the conversion leaves room for queueing by Erlang C.
  [[nodiscard]] bool uses_erlang() const { return max_wait_.has_value(); }

  /// Returns the replicas that have to be up for this demand. Any demand above 0 needs at least one.
  [[nodiscard]] Count needed(double rps) const;

  /// Returns the largest demand that needs no more than `replicas`.
  [[nodiscard]] double carries(Count replicas) const;

  bool operator==(const ReplicaRate&) const = default;

 private:
  double rate_;
  double effective_rps_;
  Maybe max_wait_;  ///< set only under Erlang C
};

/// Returns so many replicas together with their spares.
Count add_redundancy(const Redundancy& redundancy, Count replicas);

/// Returns how many of `replicas` are left in the failure case. They are spread evenly over the zones, the fullest
/// zones are lost, and then the spares. For example, 10 replicas in 3 zones with N+1 leave 10 − 4 − 1 = 5.
Count survivors(const Factors& factors, Count replicas);

/// Returns the fewest replicas of which `needed` or more are left in the failure case.
Count fewest_surviving(const Factors& factors, Count needed);

/// Returns the replicas in each zone, the fullest zones first.
std::vector<Count> spread_over_zones(const Factors& factors, Count replicas);

/// Returns the GPUs to buy for `replicas` of `gpus_each` GPUs. Each zone buys whole nodes, unless `gpus_per_node` is 0.
/// For example, a node of 8 has room for two replicas of 3 GPUs, so three of them in one zone take 16 GPUs.
Count gpus_for(Count replicas, Count gpus_each, Count gpus_per_node, Count zones);

/// Returns the GPUs to buy for so many replicas of the pool's own kind. In a cluster, which buys the nodes, it returns
/// only the GPUs that the replicas take.
double gpus_for(const Inputs& inputs, Count replicas);

/// Returns the most replicas that can run, evenly spread over the zones, on the nodes that `replicas` take.
Count replicas_that_fill(Count replicas, Count gpus_each, Count gpus_per_node, Count zones);

/// Returns how many replicas share one node. It is 1 where a replica takes a whole node or more.
Count replicas_per_node(const Inputs& inputs);

/// The factors that lead from today's peak to the peak that the fleet is bought for. Each is 1 if it adds nothing.
struct Margin {
  double migration = 1;  ///< the share of the pool's demand that it has on the day that it is sized for
  double forecast = 1;   ///< 1 + the forecast error
  double growth = 1;     ///< up to the horizon
  double events = 1;     ///< what the events within the horizon add to that growth

  [[nodiscard]] double total() const { return migration * forecast * growth * events; }
};

/// Returns the margin that covers the highest demand between today and the horizon.
Margin compute_margin(const Inputs& inputs);

/// Returns the margin that leads to the demand of one day. Its growth includes the events.
Margin compute_margin_for_day(const Inputs& inputs, Count day);

/// Each step from a peak to a fleet. The counts are of replicas, except for the last two.
struct Sizing {
  Count base = 0;             ///< for today's peak, with nothing down
  Count with_redundancy = 0;  ///< `base` and the spares
  Count after_failure = 0;    ///< enough to have `with_redundancy` left when zones are lost
  Margin margin;
  Count with_margin = 0;    ///< `after_failure` × the margin
  double horizon_rps = 0;   ///< today's peak × the margin
  Count minimum = 0;        ///< the fewest whose survivors carry `horizon_rps`
  Count replicas = 0;       ///< the planned fleet
  double gpus = 0;          ///< a whole number, except for a pool in a cluster
  Count stranded_gpus = 0;  ///< bought as part of whole nodes, and used by no replica
};

/// Sizes the fleet for a peak, by the steps above. The result is never below `fleet.min_replicas`, nor below
/// `failover_replicas`, which is what the loss of another pool needs. A pool without demand needs only the latter.
Sizing size_fleet(const Inputs& inputs, const ReplicaRate& replica_rate, double peak_rps, const Margin& margin,
                  Count failover_replicas);

}  // namespace capplan
