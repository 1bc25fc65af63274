// How demand changes over time, and how far ahead a fleet is bought. Demand on a later day is
//
//     today's demand × (1 + monthly growth) ^ months × the scales of the events so far
//
// For example, 4% a month for 6 months is 1.265, and a launch of 1.5 within them makes it 1.898. A `day` counts from
// the plan's `as_of`, which is day 0. A plan with events always has an `as_of`.
#pragma once

#include "capplan/inputs/inputs.h"

namespace capplan {

/// Returns what growth alone multiplies demand by in so many months.
double growth_over(const Inputs& inputs, double months);

/// Returns the product of the scales of the events from `as_of` through `day`. Earlier events are already part of
/// today's demand.
double event_scale(const Inputs& inputs, Count day);

/// Returns what growth and events together multiply demand by on `day`.
double forecast_scale(const Inputs& inputs, Count day);

/// Returns the highest that growth and events together get within `months`. It is at least 1, and it ignores negative
/// growth, because a fall in demand frees no replica before it happens.
double highest_scale(const Inputs& inputs, double months);

/// Returns the lead time of an order, rounded up to whole days. It is 0 if the plan states none.
Count lead_days(const Fleet& fleet);

/// Returns the months that an order has to last: the stated horizon, but at least until the order arrives.
double horizon_months(const Inputs& inputs);

/// Returns the last whole day within the horizon.
Count horizon_day(const Inputs& inputs);

/// Returns the plan as it would be written on `day` if all went as forecast. Demand has grown, and the events that have
/// happened and the holdings that have ended are gone.
Inputs advance_inputs(const Inputs& inputs, Count day);

}  // namespace capplan
