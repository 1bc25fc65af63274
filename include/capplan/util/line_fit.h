// Fits a straight line to points by the Theil–Sen method, which takes the median of the slopes between all pairs.
// Unlike least squares, it is not moved by an odd point, such as the peak of a month with an outage.
#pragma once

#include <span>
#include <vector>

#include "capplan/util/numbers.h"

namespace capplan {

/// One of the points that a line is fitted to.
struct LinePoint {
  double x = 0;
  double y = 0;
};

/// Returns the slope between each pair of points whose x differ.
std::vector<double> list_pairwise_slopes(std::span<const LinePoint> points);

/// Returns the median of the pairwise slopes, or nothing unless there are two points whose x differ.
Maybe fit_median_slope(std::span<const LinePoint> points);

}  // namespace capplan
