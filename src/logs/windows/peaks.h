// Turns the timeline of a log into the figures of its profile that depend on time: the mean, the peaks and the series.
#pragma once

#include <algorithm>

#include "logs/tally/timeline.h"
#include "logs/windows/highest_windows.h"

namespace capplan::logs {

/// Rounds a window down to whole steps, and to no less than one step. Both are in seconds.
inline Count round_window_to_steps(double window, Count step) {
  return std::max<Count>(1, round_down(window / step)) * step;
}

/// Fills in the first and last second of the log and its span. `profile` must have its `rollup` and `step_seconds`.
void describe_span(Profile& profile, const Timeline& timeline);

/// Fills in the gaps, the mean, the peaks, the series and the growth, and returns where the peaks are. `profile` must
/// have its span, its window and its totals. `unit` is the requests in one unit of a row's weight.
PeakPlaces describe_peaks(Profile& profile, const Timeline& timeline, double unit);

}  // namespace capplan::logs
