#pragma once

#include "capplan/stages/evaluate.h"

namespace capplan {

struct ScheduleDay {
  Date date;
  double demand_rps = 0;  ///< the peak that day, with the forecast error
  Count needed = 0;
  Count in_service = 0;
  Count arriving = 0;  ///< since the row before
  double carries_rps = 0;

  [[nodiscard]] Count short_by() const { return std::max<Count>(0, needed - in_service); }
};

struct PlannedOrder {
  Date place_by;
  Date arrives;
  bool late = false;  ///< it is needed before it can arrive
  Order size;
};

/// A year ahead: the plan's own order, and those that follow it if all goes as forecast.
struct Schedule {
  std::vector<ScheduleDay> months;
  std::vector<ScheduleDay> curve;  ///< the months, and both sides of each event and arrival
  std::vector<PlannedOrder> orders;
};

/// Nothing without a date, or where neither demand nor the fleet changes with time.
std::optional<Schedule> schedule_of(const Inputs& inputs, const Result& result);

}  // namespace capplan
