#pragma once

#include "capplan/plan/resolved.h"

namespace capplan {

/// The value of one input past which the plan no longer holds. Both sides are unknown where no value does that.
struct Trigger {
  std::string key;
  Maybe planned;
  Maybe above;
  Maybe below;
  bool own = false;  ///< stated in the plan

  bool in_service = false;  ///< a fleet is, and the next two are its limits
  Maybe above_in_service;
  Maybe below_in_service;

  // What to watch: the limits of the fleet that exists, or else those of the planned one.
  [[nodiscard]] Maybe watched_above() const { return in_service ? above_in_service : above; }
  [[nodiscard]] Maybe watched_below() const { return in_service ? below_in_service : below; }
  [[nodiscard]] bool is_tripped_by(double value) const {
    return (watched_above() && exceeds(value, *watched_above())) ||
           (watched_below() && exceeds(*watched_below(), value));
  }
};

/// For a planned fleet of `replicas`, and for the fleet that `now` has in service on its `as_of`; without `now`, the
/// plan's own. The plan's own triggers replace the computed ones.
std::vector<Trigger> triggers_of(const Resolved& resolved, Maybe replicas, const Inputs* now = nullptr);

/// The highest peak that so many replicas, or else those in service, carry in the failure case and in each failover.
double highest_peak(const Inputs& inputs, std::optional<Count> replicas);

/// What a key of `traffic` comes to, however the plan states it, with `scale` applied.
Maybe traffic_figure(const Resolved& resolved, const std::string& key);

}  // namespace capplan
