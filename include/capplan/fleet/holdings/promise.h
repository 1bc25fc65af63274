#pragma once

#include "capplan/fleet/holdings/fleet_timeline.h"

namespace capplan {

/// A demand that a fleet has to carry on one day.
struct Need {
  Count day = 0;
  Trial trial = kFailureCase;
  double rps = 0;
};

/// What a pool's fleet has to carry on each day: the forecast peak with its error, in every trial.
class Promise {
 public:
  /// Both have to outlive it.
  Promise(const Inputs& inputs, const DemandAndCapacity& balance) : inputs_(&inputs), balance_(&balance) {}

  [[nodiscard]] double rps(Count day, Trial trial = kFailureCase) const;

  /// The first of these days on which the fleet does not keep it.
  [[nodiscard]] std::optional<Count> first_short(const FleetTimeline& fleet, Days days) const;
  [[nodiscard]] std::vector<Days> short_stretches(const FleetTimeline& fleet, Days days) const;
  /// The highest demand of each trial, for each stretch of these days in which the fleet stays the same.
  [[nodiscard]] std::vector<Need> needs(const FleetTimeline& fleet, Days days) const;

 private:
  /// The highest demand of a trial on any of these days.
  [[nodiscard]] double highest_rps(Days days, Trial trial) const;
  /// Calls `visit(day)` for each day on which the fleet is short, for as long as it returns true.
  template <typename Visit>
  void visit_short_days(const FleetTimeline& fleet, Days days, Visit visit) const;

  const Inputs* inputs_;
  const DemandAndCapacity* balance_;
};

/// The fewest replicas of the pool's own kind with which the fleet meets all needs, and has `floor` on their days.
Count fewest_to_add(const FleetTimeline& fleet, std::vector<Need> needs, Count floor = 0);

/// Whether the fleet carries today's peak in every trial, with no margin.
bool holds_today(const FleetTimeline& fleet, const DemandAndCapacity& balance);

}  // namespace capplan
