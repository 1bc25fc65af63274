#include "capplan/util/line_fit.h"

#include <utility>

#include "capplan/util/histogram.h"

namespace capplan {

std::vector<double> list_pairwise_slopes(std::span<const LinePoint> points) {
  std::vector<double> slopes;
  for (size_t first = 0; first < points.size(); ++first) {
    for (size_t second = first + 1; second < points.size(); ++second) {
      const double run = points[second].x - points[first].x;
      if (run != 0) slopes.push_back((points[second].y - points[first].y) / run);
    }
  }
  return slopes;
}

Maybe fit_median_slope(std::span<const LinePoint> points) {
  std::vector<double> slopes = list_pairwise_slopes(points);
  if (slopes.empty()) return std::nullopt;
  return compute_quantile(std::move(slopes), 0.5);
}

}  // namespace capplan
