// Simulates an autoscaler on logged demand, and recommends settings with which it would have kept up.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "capplan/logs/profile/profile.h"
#include "capplan/sizing/replicas.h"

namespace capplan {

/// Demand at evenly spaced ticks, which are a minute long wherever the log's own steps allow that.
struct DemandTrace {
  Count start = 0;          ///< The time of the first tick, in seconds since the epoch.
  double tick = 60;         ///< The length of a tick in seconds.
  std::vector<double> rps;  ///< The demand at each tick. In a gap of the log, it keeps its last value.
  std::vector<bool> known;  ///< False for the ticks in a gap.

  /// Makes the trace of a log's series, or of its last 576,000 ticks (400 days of minutes). `rates` has a rate for each
  /// step of the series, which is unknown in a gap, and `scale` multiplies them all.
  static DemandTrace from_series(const Series& series, const std::vector<Maybe>& rates, double scale);

  /// Returns the ticks from `first` up to, but not including, `end`.
  [[nodiscard]] DemandTrace slice(size_t first, size_t end) const;
  /// Returns the number of ticks that cover a duration, rounded up.
  [[nodiscard]] size_t ticks_in(double seconds) const { return static_cast<size_t>(round_up(seconds / tick)); }
  /// Returns the time at which a tick starts, in seconds since the epoch.
  [[nodiscard]] Count time_at(size_t index) const { return start + static_cast<Count>(index * tick); }
  /// Returns the hour of the day, in UTC, in which a tick starts.
  [[nodiscard]] size_t hour_at(size_t index) const;
};

/// A ReplicaRate that remembers its answers, because Erlang C is too slow to solve again for every minute of a log.
class CachedReplicaRate {
 public:
  explicit CachedReplicaRate(const ReplicaRate& replica_rate) : replica_rate_(replica_rate) {}

  /// Returns the replicas that have to be up for this demand.
  Count needed(double rps);
  /// Returns the largest demand that this many replicas carry.
  double carries(Count replicas);

 private:
  /// A range of demand that is known to need one number of replicas.
  struct DemandRange {
    double lowest_rps;
    Count replicas;
  };

  ReplicaRate replica_rate_;
  std::map<double, DemandRange> ranges_;  ///< Keyed by the highest demand in each range.
  std::map<Count, double> carried_rps_;
};

/// A number of replicas for each hour of the day, in UTC.
using HourlyReplicas = std::array<Count, 24>;

/// An autoscaler's settings, with what capplan may recommend on top of them.
struct AutoscalingPolicy {
  Autoscaling settings;
  Count least = 1;          ///< The fewest replicas at any time.
  double headroom_rps = 0;  ///< Capacity that is kept ready above the demand that the autoscaler sees.
  HourlyReplicas floors{};  ///< The fewest replicas that are ready in each hour.

  /// Returns whether any hour has a floor.
  [[nodiscard]] bool has_floors() const { return floors != HourlyReplicas{}; }
};

/// The replicas at each tick. A replica is billed from the moment that it is asked for, and is ready a cold start
/// later.
struct FleetTrace {
  std::vector<Count> ready;
  std::vector<Count> billed;
};

/// Returns the fleet that an autoscaler with this policy would have run. It starts with what the first tick asks for.
FleetTrace simulate_autoscaler(const DemandTrace& demand, CachedReplicaRate& rate, const AutoscalingPolicy& policy);

/// What the steepest rises in demand ask of an autoscaler.
struct AutoscalingAdvice {
  double reaction_seconds = 0;   ///< The metric lag and the cold start together, in whole ticks.
  double steepest_rise_rps = 0;  ///< The most that demand rose within that time.
  Count warm_replicas = 0;       ///< The replicas that such a rise needs.
  double safe_watermark = 0;     ///< The highest that is safe without floors. It is 0 if demand rises from nothing.
  AutoscalingPolicy policy;      ///< A policy under which no tick of this demand is over capacity.
};

/// Recommends a policy for the demand. It keeps the delays and the fewest replicas of the `stated` one.
AutoscalingAdvice recommend_autoscaling(const DemandTrace& demand, CachedReplicaRate& rate,
                                        const AutoscalingPolicy& stated);

}  // namespace capplan
