// Turns the windows of a request log into the ratios that sizing uses. The window with the most requests is not always
// the one that needs the most replicas, because the lengths of requests also vary over time.
#pragma once

#include "capplan/benchmarks/curve.h"
#include "capplan/inputs/inputs.h"
#include "capplan/logs/profile/profile.h"

namespace capplan {

/// Returns the windows of the log that may need the most replicas. Returns none if they all have the log's mean
/// lengths, since the peak then says everything.
RelativeWindows relative_windows(const Profile& profile);

/// Returns the window that ends with a step of the log's series. The step must not lie in a gap of the log.
RelativeWindow relative_window_at(const Profile& profile, size_t step);

/// Returns the windows that `capplan measure` replayed to prove the curve's capacity, or none if it replayed no log.
/// `log` is the plan's own log, or null.
RelativeWindows replayed_windows(const Curve& curve, const Profile* log);

}  // namespace capplan
