#pragma once

#include "logs/tally/timeline.h"
#include "logs/windows/stretches.h"

namespace capplan::logs {

/// The whole steps that fit in the window, and at least one.
inline Count usable_window(double window, Count step) { return std::max<Count>(1, round_down(window / step)) * step; }

/// Fills in the first and last moment and the span. `profile` has its form and step.
void describe_span(Profile& profile, const Timeline& timeline);
/// Fills in the gaps, mean, peaks, series and growth. `profile` has its span, window and totals;
/// `unit` is the requests in one of a row's weight.
PeakPlaces describe_time(Profile& profile, const Timeline& timeline, double unit);

}  // namespace capplan::logs
