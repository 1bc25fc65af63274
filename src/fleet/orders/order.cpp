#include "capplan/fleet/orders/order.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <iterator>

#include "capplan/sizing/forecast.h"
#include "fleet/orders/order_search.h"

namespace capplan {
namespace {

void add_order(FleetTimeline& fleet, const Order& order) {
  std::string name = order.is_bridge() ? "bridge" : "order";
  if (order.place_by) name = fmt::format("{} of {}", name, order.place_by->text());
  fleet.order(name, order.replicas, order.serves.first, order.serves.last + 1);
}

/// A bridge is rented for its own days at the pool's price. Any other order is bought, or rented for the term.
Maybe price_commitment(const Order& order, const Prices& prices) {
  const double gpu_hours_a_month = order.gpus * kHoursPerMonth;
  if (order.is_bridge()) return times(gpu_hours_a_month * order.serves.count() / kDaysPerMonth, prices.hourly());
  if (prices.purchase.per_gpu) return order.gpus * *prices.purchase.per_gpu;
  return times(times(gpu_hours_a_month, prices.gpu_hour), prices.term_months);
}

/// Presents a pool's fleet and its required capacity to the order algorithm, and keeps the orders that it places.
class PoolSupply : public Supply {
 public:
  PoolSupply(const FleetTimeline& holdings, const DemandAndCapacity& balance, const Sizing& sizing)
      : inputs_(holdings.inputs()),
        balance_(balance),
        sizing_(sizing),
        required_(inputs_, balance),
        fleet_(holdings.with_nodes_filled()),
        has_fleet_in_service_(holdings.in_service(0) > 0) {}

  /// A day is short if demand is above the fleet's capacity, or if the fleet is below `fleet.min_replicas`.
  [[nodiscard]] std::optional<Count> first_short_day(Days days) const override {
    const std::optional<Count> overloaded_day = required_.find_first_short_day(fleet_, days);
    if (inputs_.fleet.min_replicas == 0) return overloaded_day;

    for (const Days& period : fleet_.steady_periods({days.first, overloaded_day.value_or(days.last)})) {
      if (fleet_.in_service(period.first) < inputs_.fleet.min_replicas) return period.first;
    }
    return overloaded_day;
  }

  [[nodiscard]] Count units_lacking(Days days) const override {
    return fewest_to_add(fleet_, required_.needs(fleet_, days), inputs_.fleet.min_replicas);
  }

  /// An order that is placed later is sized by the plan as it would be written on that day.
  [[nodiscard]] Count units_to_buy(Days days, Count placed) const override {
    if (placed == 0) return replicas_to_buy(fleet_, required_, days, balance_, sizing_);

    const Inputs later = advance_inputs(inputs_, placed);
    const DemandAndCapacity later_balance = compute_demand_and_capacity(later);
    return replicas_to_buy(fleet_, required_, days, later_balance, size_fleet(later, later_balance));
  }

  [[nodiscard]] std::set<Count> deliveries_after(Count day) const override { return fleet_.deliveries_after(day); }

  [[nodiscard]] Count next_end_after(Count day) const override {
    Count next_end = kNever;
    for (const Holding& holding : fleet_.holdings()) {
      if (!holding.is_order && holding.ends > day) next_end = std::min(next_end, holding.ends);
    }
    return next_end;
  }

  void add(const OrderedUnits& ordered) override {
    Order order = describe_order(ordered);
    const FleetTimeline fleet_before = fleet_;
    add_order(fleet_, order);

    // With whole nodes, the GPUs that an order adds depend on what else serves, so it buys the most that any day takes.
    for (const Days& period : fleet_.steady_periods(ordered.sized_for)) {
      const Count added_gpus = fleet_.billed_gpus(period.first) - fleet_before.billed_gpus(period.first);
      order.gpus = std::max(order.gpus, added_gpus);
    }
    record(order);
  }

  /// Returns the orders with their prices, by their arrival.
  std::vector<Order> take_orders() {
    const Maybe fixed_extras = cost_per_month(inputs_.cost, 0);
    for (Order& order : orders_) {
      order.added_per_month = minus(cost_per_month(inputs_.cost, order.gpus), fixed_extras);
      order.commitment = price_commitment(order, inputs_.cost);
    }
    std::ranges::stable_sort(orders_, {}, [](const Order& order) { return order.serves.first; });
    return std::move(orders_);
  }

 private:
  /// Returns the order with its dates, but without its GPUs and prices. It must not be in the fleet yet.
  [[nodiscard]] Order describe_order(const OrderedUnits& ordered) const {
    const Count lead = lead_days(inputs_.fleet);
    Order order{.replicas = ordered.units,
                .serves = {ordered.arrives, ordered.ends - 1},
                .due_now = ordered.arrives == lead,
                .to_sign = ordered.to_sign};

    // An order is on time if it arrives on the last day that the fleet can do without it.
    if (order.due_now && has_fleet_in_service_) {
      order.late = first_short_day({ordered.arrives, ordered.arrives}).has_value();
    }

    if (inputs_.as_of) {
      order.arrives = *inputs_.as_of + ordered.arrives;
      order.place_by = *order.arrives - lead;
      if (ordered.is_bridge()) order.bridges_until = *inputs_.as_of + ordered.ends;
    }
    return order;
  }

  /// Keeps the order. Two orders for the same days become one.
  void record(const Order& order) {
    for (Order& earlier : orders_) {
      const bool has_same_days = earlier.serves.first == order.serves.first && earlier.serves.last == order.serves.last;
      if (has_same_days && earlier.to_sign == order.to_sign) {
        earlier.replicas += order.replicas;
        earlier.gpus += order.gpus;
        return;
      }
    }
    orders_.push_back(order);
  }

  const Inputs& inputs_;
  const DemandAndCapacity& balance_;
  const Sizing& sizing_;
  RequiredCapacity required_;
  FleetTimeline fleet_;  ///< with the orders so far
  bool has_fleet_in_service_;
  std::vector<Order> orders_;
};

/// Returns the replicas that the plan wants within its horizon, as far as today's nodes have room for them.
Count count_replicas_on_free_gpus(const FleetTimeline& holdings, const DemandAndCapacity& balance,
                                  const Sizing& sizing) {
  const Count room = holdings.with_nodes_filled().in_service(0) - holdings.in_service(0);
  if (room == 0) return 0;

  const RequiredCapacity required(holdings.inputs(), balance);
  const Count wanted = replicas_to_buy(holdings, required, {0, horizon_day(holdings.inputs())}, balance, sizing);
  return std::min(room, wanted);
}

}  // namespace

void OrderSum::add(const Order& order) {
  replicas += order.replicas;
  gpus += order.gpus;
  commitment = plus(commitment, order.commitment);
}

std::vector<Order> OrderPlan::orders_to_sign() const {
  std::vector<Order> selected;
  std::ranges::copy_if(orders, std::back_inserter(selected), &Order::to_sign);
  return selected;
}

OrderSum OrderPlan::to_sign() const {
  OrderSum sum;
  for (const Order& order : orders_to_sign()) sum.add(order);
  return sum;
}

OrderSum OrderPlan::lasting_to_sign() const {
  OrderSum sum;
  for (const Order& order : orders_to_sign()) {
    if (!order.is_bridge()) sum.add(order);
  }
  return sum;
}

const Order* OrderPlan::next_forecast() const {
  for (const Order& order : orders) {
    if (!order.to_sign) return &order;
  }
  return nullptr;
}

OrderPlan plan_orders(const FleetTimeline& holdings, const DemandAndCapacity& balance, const Sizing& sizing) {
  assert(balance.replica_rate);
  const Inputs& inputs = holdings.inputs();
  const Days days = days_to_cover(inputs);
  const Count first_arrival = days.first;

  PoolSupply supply(holdings, balance, sizing);
  place_orders(supply, {.lead_days = first_arrival, .horizon = days.last, .last_day = last_forecast_day(inputs)});
  OrderPlan plan{.orders = supply.take_orders(), .for_fleet_in_service = holdings.in_service(0) > 0};
  plan.after = find_runway(with_orders(holdings, plan.orders_to_sign()), balance, first_arrival);

  if (plan.for_fleet_in_service) {
    plan.runway = find_runway(holdings.with_nodes_filled(), balance);
    plan.replicas_on_free_gpus = count_replicas_on_free_gpus(holdings, balance, sizing);
    if (plan.replicas_on_free_gpus > 0) plan.without_free_gpus = find_runway(holdings, balance);
  } else if (inputs.fleet.holds_any()) {
    plan.runway = plan.after;
  } else {
    // No node is held yet, so these dates count on the replicas of the order alone.
    const FleetTimeline ordered = FleetTimeline::constant(inputs, balance, plan.to_sign().replicas);
    plan.runway = find_runway(ordered, balance, first_arrival);
  }
  return plan;
}

Count replicas_to_buy(const FleetTimeline& fleet, const RequiredCapacity& required, Days days,
                      const DemandAndCapacity& balance, const Sizing& sizing) {
  const Inputs& inputs = fleet.inputs();
  const Count horizon = days.last;

  // Beside what each day requires, the fleet at the horizon has to match the planned one: first in each failover.
  std::vector<CapacityNeed> needs = required.needs(fleet, days);
  for (FailureScenario scenario = 1; scenario < fleet.scenario_count(); ++scenario) {
    needs.push_back({horizon, scenario, balance.failovers[scenario - 1].rps()});
  }

  // And then in the failure case.
  Count up_to_the_plan = 0;
  if (inputs.factors.rounding == Rounding::kOnce) {
    // The horizon ends within a day, and the planned fleet is sized for that very moment.
    needs.push_back({horizon, kFailureCase, std::min(sizing.horizon_rps, required.rps(horizon + 1))});
  } else if (fleet.is_mixed(horizon)) {
    // Replicas of several kinds cannot be counted, so they have to carry as much as the planned fleet would.
    const Count planned_survivors = survivors(inputs.factors, sizing.replicas);
    needs.push_back({horizon, kFailureCase, balance.replica_rate->carries(planned_survivors)});
  } else {
    up_to_the_plan = sizing.replicas - fleet.in_service(horizon);
  }
  return std::max(up_to_the_plan, fewest_to_add(fleet, std::move(needs), inputs.fleet.min_replicas));
}

FleetTimeline with_orders(const FleetTimeline& holdings, const std::vector<Order>& orders) {
  FleetTimeline fleet = holdings.with_nodes_filled();
  for (const Order& order : orders) add_order(fleet, order);
  return fleet;
}

int forecast_months(const Inputs& inputs) {
  constexpr Count kMonthsInAYear = 12;
  return static_cast<int>(std::max(kMonthsInAYear, inputs.cost.budget_months));
}

Count last_forecast_day(const Inputs& inputs) {
  const Date today = inputs.as_of.value_or(Date());
  return today.plus_months(forecast_months(inputs)) - today;
}

Days days_to_cover(const Inputs& inputs) { return {lead_days(inputs.fleet), horizon_day(inputs)}; }

MaybeDate arrival_if_placed_today(const Inputs& inputs, const OrderSum& order) {
  if (order.replicas == 0 || !inputs.as_of || !inputs.fleet.lead_time) return std::nullopt;
  return *inputs.as_of + lead_days(inputs.fleet);
}

}  // namespace capplan
