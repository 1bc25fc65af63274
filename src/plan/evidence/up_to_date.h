// Puts all of a plan's demand on one date, since its logs may be older or newer than its `as_of`.
#pragma once

#include "capplan/plan/resolved.h"

namespace capplan {

/// Moves `as_of` to the end of the newest log, if that is later, and grows each figure of demand from its own date to
/// `as_of` by the plan's growth and the launches in between. A peak from a log is then raised to the highest of
/// `recent_peaks`. A plan without `as_of` is left as it is.
void bring_up_to_date(ResolvedPlan& plan);

}  // namespace capplan
