#pragma once

#include <limits>

#include "capplan/util/numbers.h"

/// Days of a plan. They count from its `as_of`, which is day 0.
namespace capplan {

constexpr Count kAlways = std::numeric_limits<Count>::min();
constexpr Count kNever = std::numeric_limits<Count>::max();
/// No date is worked out beyond this day.
constexpr Count kTenYears = 3653;

/// The days from `first` through `last`.
struct Days {
  Count first = 0;
  Count last = 0;

  [[nodiscard]] Count count() const { return last - first + 1; }
};

}  // namespace capplan
