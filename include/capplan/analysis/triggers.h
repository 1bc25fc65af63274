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

  [[nodiscard]] bool is_tripped_by(double value) const {
    return (above && exceeds(value, *above)) || (below && exceeds(*below, value));
  }
};

/// For a fleet of `replicas`. The plan's own triggers replace the computed ones.
std::vector<Trigger> triggers_of(const Resolved& resolved, Maybe replicas);
/// What a key of `traffic` comes to, however the plan states it, with `scale` applied.
Maybe traffic_figure(const Resolved& resolved, const std::string& key);

}  // namespace capplan
