#pragma once

#include "capplan/fleet/holdings/runway.h"

/// A pool's one list of orders. The totals, the schedule, the gates of a diff and page one all read it.
namespace capplan {

/// One order for replicas of the pool's own kind.
struct Order {
  Count replicas = 0;
  Count gpus = 0;
  Days serves{0, kNever - 1};  ///< a bridge ends, and any other order is taken to be renewed
  // These three are unknown without `as_of`.
  MaybeDate place_by;  ///< never before `as_of`
  MaybeDate arrives;
  MaybeDate bridges_until;  ///< the day of the late delivery that takes its place
  bool due_now = false;
  bool late = false;    ///< the fleet in service runs out before it can arrive
  bool to_sign = true;  ///< otherwise it only follows later, if all goes as forecast
  Maybe added_per_month;
  Maybe commitment;

  [[nodiscard]] bool is_bridge() const { return serves.last != kNever - 1; }
};

/// Some orders added up. An order of nothing commits nothing, even where the term is unknown.
struct OrderSum {
  Count replicas = 0;
  Count gpus = 0;
  Maybe commitment = 0.0;

  void add(const Order& order);
};

/// What to buy, and how long the fleet lasts with and without it.
struct OrderPlan {
  std::vector<Order> orders;  ///< by their arrival
  bool for_fleet_in_service = false;
  Runway runway;  ///< of the holdings; where nothing is in service, of the fleet with the orders to sign
  Runway after;   ///< once the orders to sign have arrived
  /// Replicas that the horizon needs, and that can start on free GPUs of the nodes that are held.
  Count replicas_on_free_gpus = 0;
  Runway without_free_gpus;  ///< which says when to start them

  [[nodiscard]] std::vector<Order> orders_to_sign() const;
  [[nodiscard]] OrderSum to_sign() const;
  /// The orders to sign without the bridges.
  [[nodiscard]] OrderSum lasting_to_sign() const;
  /// The first order that is only a forecast, or null.
  [[nodiscard]] const Order* next_forecast() const;
};

/// The months that orders are forecast for: a year, or the budget's period if that is longer.
int forecast_months(const Inputs& inputs);
/// The last day of those.
Count last_forecast_day(const Inputs& inputs);
/// From the arrival of an order that is placed today to the horizon.
Days days_to_cover(const Inputs& inputs);

/// Unknown without `as_of` or a lead time, and for an order of nothing.
MaybeDate arrival_if_placed_today(const Inputs& inputs, const OrderSum& order);

OrderPlan plan_orders(const FleetTimeline& held, const DemandAndCapacity& balance, const Sizing& sizing);

/// The replicas that a plan with this balance and sizing adds to the fleet for `days`, which end at its horizon.
Count replicas_to_buy(const FleetTimeline& fleet, const Promise& promise, Days days, const DemandAndCapacity& balance,
                      const Sizing& sizing);

/// The holdings with their nodes filled, and each of these orders from its arrival.
FleetTimeline with_orders(const FleetTimeline& held, const std::vector<Order>& orders);

}  // namespace capplan
