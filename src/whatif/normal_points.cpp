#include "whatif/normal_points.h"

#include <cmath>

namespace capplan {
namespace {

/// E = e^(x²/2) and S = Σ x^(2n+1) / (2n+1)!!. The density is 1 / (E √(2π)), and the CDF is ½ + S × the density.
std::pair<double, double> normal_series(double x) {
  double exponential = 0;
  double odd = 0;
  for (double n = 0, even_term = 1, odd_term = x; n < 80; ++n) {
    exponential += even_term;
    odd += odd_term;
    even_term *= x * x / 2 / (n + 1);
    odd_term *= x * x / (2 * n + 3);
  }
  return {exponential, odd};
}

/// The inverse CDF at the middle of each of kCount equal shares, by Newton's method from its neighbour.
std::vector<double> normal_quantiles() {
  constexpr double kRootOfTwoPi = 2.5066282746310002;
  constexpr size_t kHalf = NormalPoints::kCount / 2;
  std::vector<double> quantiles(NormalPoints::kCount);
  double x = 0;
  for (size_t i = 0; i < kHalf; ++i) {
    const double above_half = (i + 0.5) / NormalPoints::kCount;
    for (double step = 1; std::abs(step) > 1e-10; x += step) {
      const auto [exponential, odd] = normal_series(x);
      step = above_half * kRootOfTwoPi * exponential - odd;
    }
    quantiles[kHalf + i] = x;
    quantiles[kHalf - 1 - i] = -x;
  }
  return quantiles;
}

bool is_prime(int number) {
  for (int divisor = 2; divisor * divisor <= number; ++divisor) {
    if (number % divisor == 0) return false;
  }
  return true;
}

}  // namespace

// The first dimension takes each quantile once. The others step by the square roots of the primes (Richtmyer).
NormalPoints::NormalPoints(size_t dimensions) : steps_{1.0 / kCount} {
  for (int number = 2; steps_.size() < dimensions; ++number) {
    if (is_prime(number)) steps_.push_back(std::sqrt(number));
  }
}

double NormalPoints::at(size_t point, size_t dimension) const {
  static const std::vector<double> quantiles = normal_quantiles();
  const double position = (point + 0.5) * steps_[dimension];
  return quantiles[static_cast<size_t>((position - std::floor(position)) * kCount)];
}

}  // namespace capplan
