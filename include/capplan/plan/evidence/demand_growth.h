// Moves figures of demand from one date to a later one, as the plan forecasts. Loading a plan with an old log, ageing
// the recent peaks and making the plan again in a check all do that here.
#pragma once

#include "capplan/inputs/inputs.h"
#include "capplan/plan/keys/settings.h"

namespace capplan {

/// The date that a figure of demand holds for. A launch on that very day is counted exactly once: a figure that was
/// observed includes it, while a plan's own figures do not, since its forecast adds the events from `as_of` on.
struct DemandDate {
  Date day;
  Date next_launch;  ///< The first day whose launches the figure does not include.

  /// Returns the date of a plan's own figures on `date`.
  static DemandDate before_launches(Date date) { return {date, date}; }
  /// Returns the date of figures that were observed up to the end of `date`.
  static DemandDate after_launches(Date date) { return {date, date + 1}; }
};

/// Returns the factor by which the plan expects demand to change between the dates: its monthly growth, times the scale
/// of each event in between. It is below 1 for a decline, and it is 1 if `to` is before `from`.
double forecast_growth(const Inputs& plan, DemandDate from, DemandDate to);

/// Multiplies the keys that are proportional to demand: the peak, the mean and `cost.good_rps`. Values that were read
/// from a log have their own factor, because the log has its own date.
void grow_demand(Settings& settings, double entered_factor, double logged_factor);

}  // namespace capplan
