// The convex hull of pairs of loads, which holds every pair that can decide the size of a fleet.
#pragma once

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

namespace capplan {

/// Returns the corners of the upper right of the convex hull, from the highest `x` to the highest `y`. Any sum of the
/// two coordinates with weights of 0 or more is highest at one of them. Of equal points, the first is kept.
template <typename Point>
std::vector<Point> find_upper_right_hull(std::vector<Point> points, double Point::* x, double Point::* y) {
  // This is Andrew's monotone chain, walked from right to left.
  std::ranges::stable_sort(points, std::greater(), [&](const Point& point) { return std::pair(point.*x, point.*y); });

  // Whether `middle` lies on or below the line between the other two.
  const auto is_inside = [&](const Point& first, const Point& middle, const Point& last) {
    return (middle.*x - first.*x) * (last.*y - first.*y) <= (middle.*y - first.*y) * (last.*x - first.*x);
  };

  std::vector<Point> corners;
  for (const Point& point : points) {
    const bool is_dominated = !corners.empty() && point.*y <= corners.back().*y;
    if (is_dominated) continue;

    while (corners.size() > 1 && is_inside(corners[corners.size() - 2], corners.back(), point)) corners.pop_back();
    corners.push_back(point);
  }
  return corners;
}

}  // namespace capplan
