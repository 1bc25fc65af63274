#pragma once

#include <limits>
#include <set>

#include "capplan/stages/replicas.h"

/// A `day` counts from the plan's `as_of` throughout.
namespace capplan {

/// One kind of replica: what it serves, what it takes and what that costs.
struct Deployment {
  Count gpus = 1;
  std::optional<ReplicaRate> replica_rate;  ///< none where only counts and bills are asked for
  Maybe gpu_hour;

  /// The pool's own kind, which is the one that a plan orders.
  static Deployment of(const Inputs& inputs, const std::optional<ReplicaRate>& replica_rate);
};

/// Replicas of one deployment that come and go together.
struct Holding {
  size_t deployment = 0;  ///< 0 is the pool's own
  Count replicas = 0;
  Count starts = std::numeric_limits<Count>::min();  ///< the first day that they serve
  Count ends = std::numeric_limits<Count>::max();    ///< the first that they do not
};

/// What serves, what survives and what is billed on each day. The runway, the schedule, diffs and checks all ask it,
/// so they agree.
class FleetTimeline {
 public:
  /// What is in service and on order.
  static FleetTimeline of(const Inputs& inputs, const std::optional<ReplicaRate>& replica_rate = std::nullopt);
  /// So many of the pool's own kind from the start, and no deliveries.
  static FleetTimeline constant(const Inputs& inputs, Count replicas,
                                const std::optional<ReplicaRate>& replica_rate = std::nullopt);

  /// Returns its number. Kinds cannot be mixed under Erlang C.
  size_t add(const Deployment& deployment);
  void add(const Holding& holding) { holdings_.push_back(holding); }

  /// Day 0, and the later days on which the fleet differs from the day before.
  [[nodiscard]] std::set<Count> changes() const;
  [[nodiscard]] Count in_service(Count day) const;
  /// Once everything has arrived, and what ends has ended.
  [[nodiscard]] Count owned() const { return in_service(std::numeric_limits<Count>::max() - 1); }
  /// The requests a second that what survives the failure case carries.
  [[nodiscard]] double carries(Count day) const;
  [[nodiscard]] bool holds(double rps, Count day) const;
  /// In whole nodes for each zone and kind, where nodes are stated.
  [[nodiscard]] Count billed_gpus(Count day) const;
  /// With the extras.
  [[nodiscard]] Maybe bill_per_hour(Count day) const;

 private:
  explicit FleetTimeline(const Inputs& inputs) : inputs_(&inputs) {}

  [[nodiscard]] Count in_service(Count day, size_t deployment) const;
  [[nodiscard]] Count billed_gpus(Count day, size_t deployment) const;
  [[nodiscard]] bool is_mixed(Count day) const { return in_service(day) != in_service(day, 0); }

  const Inputs* inputs_;  ///< which has to outlive the timeline
  std::vector<Deployment> deployments_;
  std::vector<Holding> holdings_;
};

}  // namespace capplan
