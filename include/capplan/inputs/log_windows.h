#pragma once

#include "capplan/benchmarks/curve.h"
#include "capplan/inputs/inputs.h"
#include "capplan/logs/profile/profile.h"

/// How the lengths of a log's requests vary over time, in the terms that sizing uses.
namespace capplan {

/// The windows of the log that may need the most replicas. There are none where all its windows are alike.
RelativeWindows relative_windows(const Profile& profile);

/// The window that ends with a step of the log's series. The step is not in a gap.
RelativeWindow relative_window_at(const Profile& profile, size_t step);

/// The windows that `capplan measure` replayed to prove the curve's capacity. `log` is the plan's own, or null.
RelativeWindows replayed_windows(const Curve& curve, const Profile* log);

}  // namespace capplan
