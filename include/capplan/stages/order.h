#pragma once

#include "capplan/stages/promise.h"

namespace capplan {

/// How long a fleet keeps its promise. All unknown when demand never reaches it.
struct Runway {
  bool short_now = false;
  Maybe months_left;
  MaybeDate runs_out;  ///< unknown without `as_of`, or over ten years away
  MaybeDate order_by;
};

Runway runway_of(const FleetTimeline& fleet, const DemandAndCapacity& balance);

/// What to buy, and how long the fleet lasts with and without it.
struct Order {
  Count replicas = 0;
  Count gpus = 0;
  MaybeDate arrives;        ///< if it is placed on `as_of`
  MaybeDate bridges_until;  ///< the day of the late delivery that takes its place
  Maybe added_per_month;
  Maybe commitment;
  bool for_fleet_in_service = false;
  Runway runway;  ///< of the fleet in service with what is coming; where there is none, of the fleet with the order
  Runway after;   ///< once this order has arrived
};

/// What growing from `owned` to `wanted` replicas of the pool's own kind adds and commits.
Order addition(const Inputs& inputs, Count owned, Count wanted);
/// Makes it an order that is rented for these days alone.
void make_bridge(Order& order, const Inputs& inputs, Days days);

/// From the arrival of an order that is placed today to the horizon.
Days days_to_cover(const Inputs& inputs);
/// Whether the order is found day by day, because the fleet is more than a count of the pool's own kind.
bool is_ordered_by_days(const FleetTimeline& fleet);

/// The replicas that a plan with this balance and sizing adds to the fleet.
/// `days` run from their arrival to its horizon.
Count replicas_to_order(const FleetTimeline& fleet, const Promise& promise, Days days, const DemandAndCapacity& balance,
                        const Sizing& sizing);

Order order_of(const FleetTimeline& held, const DemandAndCapacity& balance, const Sizing& sizing);
/// The fleet with the order there from the start.
FleetTimeline with_order(FleetTimeline fleet, const Order& order);
/// When the plan's own order arrives if it is placed on its due date, or on `as_of` once that has passed.
Count arrival_day(const Inputs& inputs, const Order& order);

}  // namespace capplan
