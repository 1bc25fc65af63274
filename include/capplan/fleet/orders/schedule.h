#pragma once

#include "capplan/fleet/evaluate.h"
#include "capplan/fleet/holdings/spend.h"

namespace capplan {

struct ScheduleDay {
  Date date;
  double demand_rps = 0;  ///< the peak that day, with the forecast error
  Count needed = 0;       ///< of a mixed fleet: at its mean rate, or if it is short, with what has to be added
  Count in_service = 0;
  Count arriving = 0;  ///< since the row before
  Count leaving = 0;
  double carries_rps = 0;
  [[nodiscard]] Count short_by() const { return std::max<Count>(0, needed - in_service); }
};

/// The days from `first` through `last` on which the fleet, with all its orders, is short.
struct Shortfall {
  Date first;
  Date last;
};

/// A year ahead, or the budget's period if that is longer: the fleet with all its orders, and what it costs.
struct Schedule {
  std::vector<ScheduleDay> months;
  std::vector<ScheduleDay> curve;  ///< the months, and both sides of each event, arrival and end

  std::vector<Shortfall> shortfalls;
  Spend spend;
  Maybe committed_past_period = 0.0;  ///< by the orders
  bool moves = false;                 ///< whether demand or the fleet changes at all
  [[nodiscard]] Count days_short() const;
};

/// How much of a schedule to work out.
enum class Detail { kAll, kOrdersAndSpend };

/// `result` has an order. A plan without `as_of` gets the months of some ordinary year, whose sums can be compared
/// and whose dates mean nothing.
Schedule schedule_of(const Inputs& inputs, const Result& result, Detail detail = Detail::kAll);

}  // namespace capplan
