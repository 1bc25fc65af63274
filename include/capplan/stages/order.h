#pragma once

#include "capplan/stages/replicas.h"

namespace capplan {

/// How long a fleet keeps its promise. All unknown when demand never reaches it.
struct Runway {
  bool short_now = false;
  Maybe months_left;
  MaybeDate runs_out;  ///< unknown without `as_of`, or over ten years away
  MaybeDate order_by;
};

/// For a fleet that is there from the start and gets no deliveries.
Runway runway_of(const Inputs& inputs, const ReplicaRate& replica_rate, double peak_rps, Count replicas);

/// What to buy so as to have the planned fleet, and how long the fleet lasts with and without it.
struct Order {
  Count replicas = 0;
  Count gpus = 0;
  MaybeDate arrives;  ///< if it is placed on `as_of`
  Maybe added_per_month;
  Maybe commitment;
  bool for_fleet_in_service = false;
  Runway runway;  ///< of the fleet in service with what is on order; where there is none, of the planned fleet
  Runway after;   ///< once this order has arrived
};

/// What growing from `owned` to `wanted` replicas adds and commits.
Order addition(const Inputs& inputs, Count owned, Count wanted);
/// `planned` is the size of the fleet. What is in service and on order counts towards it.
Order order_of(const Inputs& inputs, const ReplicaRate& replica_rate, double peak_rps, Count planned);

}  // namespace capplan
