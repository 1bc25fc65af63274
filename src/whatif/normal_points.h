#pragma once

#include <cstddef>
#include <vector>

namespace capplan {

/// A fixed low-discrepancy set of points of the standard normal distribution. It takes no random numbers and no
/// library function whose last digit varies, so that every platform draws the same.
class NormalPoints {
 public:
  static constexpr size_t kCount = 4096;

  explicit NormalPoints(size_t dimensions);
  [[nodiscard]] double at(size_t point, size_t dimension) const;

 private:
  std::vector<double> steps_;
};

}  // namespace capplan
