// The days of a plan. Throughout the fleet's code, a `day` counts from the plan's `as_of`, which is day 0.
#pragma once

#include <limits>

#include "capplan/util/numbers.h"

namespace capplan {

/// The day on which something starts that has been there all along.
constexpr Count kAlways = std::numeric_limits<Count>::min();

/// The day on which something ends that has no end.
constexpr Count kNever = std::numeric_limits<Count>::max();

/// No date is worked out beyond this day.
constexpr Count kTenYears = 3653;

/// The days from `first` through `last`, both included. The range is empty if `last` is the day before `first`.
struct Days {
  Count first = 0;
  Count last = 0;

  [[nodiscard]] Count count() const { return last - first + 1; }
};

}  // namespace capplan
