// The draws of the risk simulation. They are a Sobol sequence and not random numbers, because it covers the space more
// evenly, and because the same plan then always gets the same figures.
#pragma once

#include <cstddef>
#include <vector>

namespace capplan {

/// A fixed set of points whose coordinates are independent and standard normal. The distribution is cut into `kCount`
/// slices of equal probability, and each dimension takes the median of each slice exactly once.
class NormalPoints {
 public:
  static constexpr size_t kCount = 4096;

  /// Computes the points. There has to be at least one dimension.
  explicit NormalPoints(size_t dimensions);

  /// Returns one coordinate of a point, in standard deviations. Boost has tables for 3,667 dimensions, and any further
  /// ones repeat those.
  [[nodiscard]] double at(size_t point, size_t dimension) const;

 private:
  size_t dimensions_;
  std::vector<double> coordinates_;  ///< by point, then by dimension
};

}  // namespace capplan
