// Tests rounding, arithmetic on unknown figures, random numbers, distributions and the convex hull.
#include "capplan/util/numbers.h"

#include "capplan/util/hull.h"
#include "capplan/util/random.h"
#include "capplan/util/statistics.h"
#include "support.h"

namespace capplan::test {
namespace {

struct HullPoint {
  double x = 0;
  double y = 0;
  int id = 0;
};

std::vector<int> find_hull_ids(const std::vector<HullPoint>& points) {
  std::vector<int> ids;
  for (const HullPoint& corner : find_upper_right_hull(points, &HullPoint::x, &HullPoint::y)) ids.push_back(corner.id);
  return ids;
}

}  // namespace

TEST_CASE("a comparison ignores noise and not infinity") {
  const std::vector<std::tuple<double, double, bool>> cases = {
      {0.1 + 0.2, 0.3, false}, {0.3001, 0.3, true}, {1 + 2e-9, 1, true},  {1e6 + 5e-4, 1e6, false},
      {0, 0, false},           {INFINITY, 1, true}, {1, -INFINITY, true}, {INFINITY, INFINITY, false},
      {1, INFINITY, false}};
  for (const auto& [a, b, expected] : cases) CHECK(exceeds(a, b) == expected);
}

TEST_CASE("rounding forgives floating-point noise and nothing else") {
  CHECK(round_up(50 * 1.1) == 55);
  CHECK(round_up(55.000001) == 56);
  CHECK(round_up(1e-12) == 1);
  CHECK(round_down(0.29 * 100) == 29);
  CHECK(round_down(28.99999) == 28);
  CHECK(round_up(1e300) == 1'000'000'000'000'000);
  CHECK(round_down(-1e300) == -1'000'000'000'000'000);
  CHECK(to_count(NAN) == 1'000'000'000'000'000);
}

TEST_CASE("division of counts and the search for the smallest count agree with brute force") {
  for (Count n = -9; n <= 9; ++n) {
    CHECK(divide_down(n, 4) == std::floor(n / 4.0));
    if (n >= 0) CHECK(divide_up(n, 4) == std::ceil(n / 4.0));
    CHECK(find_smallest_passing(-3, 6, [&](Count count) { return count >= n; }) == std::clamp<Count>(n, -3, 6));
  }
}

TEST_CASE("arithmetic on an unknown figure gives an unknown figure") {
  for (const auto& [operation, expected] : {std::pair(&times, 12.0), {&plus, 8.0}, {&minus, 4.0}}) {
    CHECK(operation(6.0, 2.0) == expected);
    CHECK_FALSE(operation(std::nullopt, 2.0));
    CHECK_FALSE(operation(6.0, std::nullopt));
  }
  CHECK(safe_divide(6.0, 2.0) == 3.0);
  CHECK_FALSE((safe_divide(6.0, 0.0) || safe_divide(std::nullopt, 2.0) || safe_divide(6.0, std::nullopt)));
  CHECK(coalesce(0.0, 2.0) == 0.0);
  CHECK(coalesce(std::nullopt, 2.0) == 2.0);
}

TEST_CASE("random numbers follow the published sequence of SplitMix64") {
  CHECK(splitmix64(0) == 0xE220A8397B1DCDAF);
  CHECK(splitmix64(1234567) == 6457827717110365317);
  CHECK(to_unit_interval(std::uint64_t{1} << 63) == 0.5);
  CHECK(to_unit_interval(~std::uint64_t{0}) == 1 - 0x1p-53);
}

TEST_CASE("the normal quantile and the Poisson tail invert their closed forms") {
  for (const double probability : {0.001, 0.3, 0.5, 0.975}) {
    CHECK(std::erfc(-normal_quantile(probability) / std::sqrt(2.0)) / 2 == Approx(probability));
    const double mean = poisson_mean_for_tail(3, probability);
    CHECK(1 - std::exp(-mean) * (1 + mean + mean * mean / 2) == Approx(probability));
  }
}

TEST_CASE("the hull keeps only corners, and the first of equal points") {
  CHECK(find_hull_ids({}).empty());
  CHECK(find_hull_ids({{0, 4, 1}, {2, 2, 2}, {4, 0, 3}, {4, 0, 4}, {1, 1, 5}}) == std::vector{3, 1});
  CHECK(find_hull_ids({{0, 4, 1}, {3, 3, 2}, {4, 0, 3}}) == std::vector{3, 2, 1});
  CHECK(find_hull_ids({{4, 1, 1}, {4, 2, 2}, {3, 2, 3}}) == std::vector{2});
}

TEST_CASE("every weighted sum of two loads is highest at a corner of their hull") {
  Random random(1);
  for (int round = 0; round < 50; ++round) {
    std::vector<HullPoint> points(30);
    for (HullPoint& point : points) point = {random.real(0, 1), random.real(0, 1)};
    const auto corners = find_upper_right_hull(points, &HullPoint::x, &HullPoint::y);

    const double weight = random.real(0, 1);
    const auto sum = [&](const HullPoint& point) { return weight * point.x + (1 - weight) * point.y; };
    CHECK(sum(std::ranges::max(corners, {}, sum)) == sum(std::ranges::max(points, {}, sum)));
  }
}

}  // namespace capplan::test
