#pragma once

#include <set>

#include "capplan/stages/inputs.h"

namespace capplan {

/// Replicas that were bought together. A `day` counts from the plan's `as_of`, here and below.
struct Holding {
  Count replicas = 0;
  Count starts = 0;  ///< the first day that they serve
};

/// Which replicas a pool has on each day. The runway, the schedule and a later check all ask it, so they agree.
class FleetTimeline {
 public:
  /// What is in service and on order.
  static FleetTimeline of(const Inputs& inputs);
  /// So many replicas from the start, and no deliveries.
  static FleetTimeline constant(const Inputs& inputs, Count replicas);

  void add(const Holding& holding) { holdings_.push_back(holding); }

  [[nodiscard]] Count in_service(Count day) const;
  /// Of those, what the failure case leaves.
  [[nodiscard]] Count surviving(Count day) const;
  /// Once everything has arrived.
  [[nodiscard]] Count owned() const;
  /// The days on which the fleet differs from the day before, and day 0.
  [[nodiscard]] std::set<Count> changes() const;

 private:
  explicit FleetTimeline(const Factors& factors) : factors_(factors) {}

  Factors factors_;
  std::vector<Holding> holdings_;
};

}  // namespace capplan
