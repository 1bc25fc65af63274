#pragma once

#include <map>

#include "capplan/logs/profile/profile.h"
#include "capplan/sizing/replicas.h"

namespace capplan {

/// Demand at even ticks, a minute long wherever the series allows.
struct Load {
  Count start = 0;
  double tick = 60;
  std::vector<double> rps;  ///< a gap holds the last value
  std::vector<bool> known;

  /// `rates` has a rate for each step of the series, which is unknown in a gap.
  static Load of(const Series& series, const std::vector<Maybe>& rates, double scale);
  [[nodiscard]] Load part(size_t first, size_t end) const;
  [[nodiscard]] size_t ticks_in(double seconds) const { return static_cast<size_t>(round_up(seconds / tick)); }
  [[nodiscard]] Count time_of(size_t index) const { return start + static_cast<Count>(index * tick); }
  [[nodiscard]] size_t hour_of(size_t index) const { return (divide_down(time_of(index), 3600) % 24 + 24) % 24; }
};

/// `ReplicaRate` for many similar questions: Erlang C is too slow to solve again for every minute.
class Sizer {
 public:
  explicit Sizer(const ReplicaRate& replica_rate) : replica_rate_(replica_rate) {}
  Count needed(double rps);
  double carries(Count replicas);

 private:
  struct Span {
    double least;
    Count replicas;
  };
  ReplicaRate replica_rate_;
  std::map<double, Span> spans_;  ///< by the most demand that is known to need those replicas
  std::map<Count, double> carried_;
};

/// An autoscaler's settings, with what capplan may recommend on top.
struct Policy {
  Autoscaling settings;
  Count least = 1;
  double headroom_rps = 0;         ///< kept warm above what is seen
  std::array<Count, 24> floors{};  ///< ready in each hour of the day, UTC

  [[nodiscard]] bool has_floors() const { return floors != std::array<Count, 24>{}; }
};

/// The replicas at each tick. A replica is billed from the moment that it is asked for.
struct FleetTrace {
  std::vector<Count> ready;
  std::vector<Count> billed;
};

FleetTrace autoscale(const Load& load, Sizer& sizer, const Policy& policy);

/// What the steepest rises of a load ask of an autoscaler.
struct Advice {
  double reaction_seconds = 0;
  double steepest_rise_rps = 0;
  Count warm_replicas = 0;
  double safe_watermark = 0;  ///< with no floors; 0 where demand rises from nothing
  Policy policy;              ///< has no tick over capacity on that load
};

Advice advise(const Load& load, Sizer& sizer, const Policy& stated);

}  // namespace capplan
