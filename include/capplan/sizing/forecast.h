#pragma once

#include "capplan/inputs/inputs.h"

/// Demand and deliveries over time. A `day` counts from the plan's `as_of`.
namespace capplan {

double growth_over(const Inputs& inputs, double months);
/// The product of the events from `as_of` through `day`.
double event_scale(const Inputs& inputs, Count day);
/// The highest that growth and events together get within `months`, and at least 1: an event that lowers demand frees
/// nothing before it happens.
double highest_scale(const Inputs& inputs, double months);
/// Growth and events together.
double forecast_scale(const Inputs& inputs, Count day);
Count lead_days(const Fleet& fleet);
/// The months that an order has to last: the stated horizon, and at least until the order arrives.
double horizon_months(const Inputs& inputs);
/// The last whole day within the horizon.
Count horizon_day(const Inputs& inputs);

/// The plan as it would be written on `day` had all gone as forecast.
Inputs advanced(const Inputs& inputs, Count day);

}  // namespace capplan
