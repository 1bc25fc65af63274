#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>

namespace capplan {

/// A figure that may be unknown. Unknown is never 0.
using Maybe = std::optional<double>;
using Count = std::int64_t;

constexpr double kMinute = 60;
constexpr double kHour = 3600;
constexpr double kDay = 86400;
constexpr double kWeek = 7 * kDay;
constexpr double kDaysPerMonth = 30.4375;  ///< for growth
constexpr double kHoursPerMonth = 730;     ///< for money
constexpr double kGiB = 1024.0 * 1024 * 1024;
constexpr Count kMaxReplicas = 10'000'000;
constexpr double kTolerance = 1e-9;

/// The whole number within the tolerance of `x`, or else `x`: 50 × 1.1 is 55.
inline double snapped(double x) {
  const double whole = std::nearbyint(x);
  return std::abs(x - whole) <= kTolerance * std::abs(x) ? whole : x;
}

/// Saturates far above any fleet, so that absurd inputs cannot overflow.
inline Count to_count(double whole) {
  constexpr double kCeiling = 1e15;
  return static_cast<Count>(whole < kCeiling ? std::max(whole, -kCeiling) : kCeiling);
}
inline Count round_up(double x) { return to_count(std::ceil(snapped(x))); }
inline Count round_down(double x) { return to_count(std::floor(snapped(x))); }
inline Count divide_up(Count a, Count b) { return (a + b - 1) / b; }
inline Count divide_down(Count a, Count b) { return (a >= 0 ? a : a - b + 1) / b; }

/// a > b by more than floating-point noise.
inline bool exceeds(double a, double b) {
  return a > b && (std::isinf(a - b) || a - b > kTolerance * std::max(std::abs(a), std::abs(b)));
}

/// The least count from `least` to `most` that passes the test, by halving; `most` if no smaller one does.
template <typename Test>
Count fewest_that(Count least, Count most, Test passes) {
  while (least < most) {
    const Count middle = least + (most - least) / 2;
    if (passes(middle)) {
      most = middle;
    } else {
      least = middle + 1;
    }
  }
  return most;
}

// Arithmetic in which an unknown operand gives an unknown result.
inline Maybe times(Maybe a, Maybe b) { return a && b ? Maybe(*a * *b) : std::nullopt; }
inline Maybe plus(Maybe a, Maybe b) { return a && b ? Maybe(*a + *b) : std::nullopt; }
inline Maybe minus(Maybe a, Maybe b) { return a && b ? Maybe(*a - *b) : std::nullopt; }
inline Maybe over(Maybe a, Maybe b) { return a && b && *b != 0 ? Maybe(*a / *b) : std::nullopt; }
inline Maybe either(Maybe first, Maybe second) { return first ? first : second; }

}  // namespace capplan
