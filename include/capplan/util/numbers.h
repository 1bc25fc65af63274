// The number types that all of capplan uses, rounding that ignores floating-point noise, and arithmetic on figures that
// may be unknown.
#pragma once

#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>

namespace capplan {

/// A figure that may be unknown. An unknown figure is never treated as 0.
using Maybe = std::optional<double>;

/// A whole number of things, such as replicas, requests or days.
using Count = std::int64_t;

// Durations are in seconds, and sizes are in bytes.
constexpr double kMinute = 60;
constexpr double kHour = 3600;
constexpr double kDay = 86400;
constexpr double kWeek = 7 * kDay;
constexpr double kDaysPerMonth = 30.4375;  ///< a twelfth of 365.25 days, which growth uses
constexpr double kHoursPerMonth = 730;     ///< a twelfth of 365 days, which prices use
constexpr double kGiB = 1024.0 * 1024 * 1024;

/// The largest fleet that capplan sizes.
constexpr Count kMaxReplicas = 10'000'000;

/// The relative difference below which two figures differ only by floating-point noise.
constexpr double kTolerance = 1e-9;

/// Returns the nearest whole number if `x` is within the tolerance of it, and otherwise `x`. For example, 50 × 1.1 is
/// 55.00000000000001 in floating point, and becomes 55.
inline double snap_to_whole(double x) {
  const double whole = std::nearbyint(x);
  const bool is_noise = std::abs(x - whole) <= kTolerance * std::abs(x);
  return is_noise ? whole : x;
}

/// Converts a whole number to a Count. It saturates at ±10^15, far above any fleet, so that absurd inputs cannot
/// overflow. NaN gives the upper limit.
inline Count to_count(double whole) {
  constexpr double kCeiling = 1e15;
  if (whole < kCeiling) return static_cast<Count>(std::max(whole, -kCeiling));
  return static_cast<Count>(kCeiling);
}

/// Rounds up, unless `x` is above a whole number only by floating-point noise.
inline Count round_up(double x) { return to_count(std::ceil(snap_to_whole(x))); }

/// Rounds down, unless `x` is below a whole number only by floating-point noise.
inline Count round_down(double x) { return to_count(std::floor(snap_to_whole(x))); }

/// Divides a count of 0 or more by a positive one, and rounds up.
inline Count divide_up(Count dividend, Count divisor) {
  assert(divisor > 0);
  return (dividend + divisor - 1) / divisor;
}

/// Divides by a positive count, and rounds towards minus infinity, so that -1 / 60 is -1.
inline Count divide_down(Count dividend, Count divisor) {
  assert(divisor > 0);
  if (dividend >= 0) return dividend / divisor;
  return (dividend - divisor + 1) / divisor;
}

/// Returns whether `a` is greater than `b` by more than floating-point noise.
inline bool exceeds(double a, double b) {
  const double excess = a - b;
  return a > b && (std::isinf(excess) || excess > kTolerance * std::max(std::abs(a), std::abs(b)));
}

/// Returns the smallest count from `least` to `most` that passes the test, by binary search. If a count passes, every
/// larger one has to pass too. `most` itself is never tested, and is the answer if no smaller count passes.
template <typename Test>
Count find_smallest_passing(Count least, Count most, Test passes) {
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

/// Returns a × b, or nothing if one of them is unknown.
inline Maybe times(Maybe a, Maybe b) {
  if (!a || !b) return std::nullopt;
  return *a * *b;
}

/// Returns a + b, or nothing if one of them is unknown.
inline Maybe plus(Maybe a, Maybe b) {
  if (!a || !b) return std::nullopt;
  return *a + *b;
}

/// Returns a − b, or nothing if one of them is unknown.
inline Maybe minus(Maybe a, Maybe b) {
  if (!a || !b) return std::nullopt;
  return *a - *b;
}

/// Returns a / b, or nothing if one of them is unknown or `b` is 0.
inline Maybe safe_divide(Maybe a, Maybe b) {
  if (!a || !b || *b == 0) return std::nullopt;
  return *a / *b;
}

/// Returns `first` if it is known, and otherwise `second`.
inline Maybe coalesce(Maybe first, Maybe second) { return first ? first : second; }

}  // namespace capplan
