#include "whatif/normal_points.h"

#include <algorithm>
#include <boost/random/sobol.hpp>
#include <cassert>

#include "capplan/util/statistics.h"

namespace capplan {
namespace {

constexpr size_t kMostSobolDimensions = boost::random::default_sobol_table::max_dimension;

std::vector<double> compute_slice_medians() {
  std::vector<double> medians(NormalPoints::kCount);
  for (size_t slice = 0; slice < medians.size(); ++slice)
    medians[slice] = normal_quantile((slice + 0.5) / medians.size());
  return medians;
}

}  // namespace

NormalPoints::NormalPoints(size_t dimensions)
    : dimensions_(std::min(dimensions, kMostSobolDimensions)), coordinates_(kCount * dimensions_) {
  assert(dimensions > 0);
  static const std::vector<double> medians = compute_slice_medians();

  // Each block of `kCount` points visits every slice once. Boost leaves out the first point of the first block, so this
  // takes the second block.
  boost::random::sobol sequence(dimensions_);
  sequence.discard((kCount - 1) * dimensions_);

  const auto slice_width = boost::random::sobol::max() / kCount + 1;
  for (double& coordinate : coordinates_) coordinate = medians[sequence() / slice_width];
}

double NormalPoints::at(size_t point, size_t dimension) const {
  assert(point < kCount);
  return coordinates_[point * dimensions_ + dimension % dimensions_];
}

}  // namespace capplan
