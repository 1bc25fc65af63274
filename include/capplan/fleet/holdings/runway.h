#pragma once

#include "capplan/fleet/holdings/promise.h"

/// How long a fleet lasts.
namespace capplan {

/// How long a fleet keeps its promise. All unknown when demand never reaches it.
struct Runway {
  bool short_now = false;
  Maybe months_left;
  MaybeDate runs_out;  ///< unknown without `as_of`, or over ten years away
  MaybeDate order_by;  ///< one lead time before that, even if that day has passed
};

/// Looks at the days from `first_day` on. The months still count from the plan's `as_of`.
Runway runway_of(const FleetTimeline& fleet, const DemandAndCapacity& balance, Count first_day = 0);

}  // namespace capplan
