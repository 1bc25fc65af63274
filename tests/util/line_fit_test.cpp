#include "capplan/util/line_fit.h"

#include "support.h"

namespace capplan::test {

TEST_CASE("a fitted slope is the median of the slopes between points with different x") {
  const std::vector<LinePoint> points = {{0, 1}, {1, 3}, {3, 13}, {3, 4}};
  CHECK(list_pairwise_slopes(points) == std::vector<double>{2, 4, 1, 5, 0.5});
  CHECK(fit_median_slope(points) == 2);
  CHECK_FALSE(fit_median_slope(std::span(points).last(2)));
}

}  // namespace capplan::test
