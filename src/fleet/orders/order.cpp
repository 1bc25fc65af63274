#include "capplan/fleet/orders/order.h"

#include <fmt/format.h>

#include "capplan/sizing/forecast.h"
#include "fleet/orders/order_search.h"

namespace capplan {
namespace {

void add_order(FleetTimeline& fleet, const Order& order) {
  const char* noun = order.is_bridge() ? "bridge" : "order";
  const std::string name = order.place_by ? fmt::format("{} of {}", noun, order.place_by->text()) : noun;
  fleet.order(name, order.replicas, order.serves.first, order.serves.last + 1);
}

/// A bridge is rented for its own days at the pool's price. Any other order is bought, or rented for the term.
Maybe price_commitment(const Order& order, const Prices& prices) {
  const double gpu_hours_a_month = order.gpus * kHoursPerMonth;
  if (order.is_bridge()) return times(gpu_hours_a_month * order.serves.count() / kDaysPerMonth, prices.hourly());
  if (prices.purchase.per_gpu) return order.gpus * *prices.purchase.per_gpu;
  return times(times(gpu_hours_a_month, prices.gpu_hour), prices.term_months);
}

/// A pool's demand against its replicas, for the order algorithm.
class PoolSupply : public Supply {
 public:
  PoolSupply(const FleetTimeline& held, const DemandAndCapacity& balance, const Sizing& sizing)
      : in_(held.inputs()),
        balance_(balance),
        sizing_(sizing),
        promise_(in_, balance),
        fleet_(held.with_nodes_filled()),
        has_fleet_in_service_(held.in_service(0) > 0) {}

  [[nodiscard]] std::optional<Count> first_short_day(Days days) const override {
    const std::optional<Count> overloaded = promise_.first_short(fleet_, days);
    if (in_.fleet.min_replicas == 0) return overloaded;
    for (const Days& steady : fleet_.steady_stretches({days.first, overloaded.value_or(days.last)})) {
      if (fleet_.in_service(steady.first) < in_.fleet.min_replicas) return steady.first;
    }
    return overloaded;
  }

  [[nodiscard]] Count units_lacking(Days days) const override {
    return fewest_to_add(fleet_, promise_.needs(fleet_, days), in_.fleet.min_replicas);
  }

  [[nodiscard]] Count units_to_buy(Days days, Count placed) const override {
    if (placed == 0) return replicas_to_buy(fleet_, promise_, days, balance_, sizing_);
    const Inputs later = advanced(in_, placed);
    const DemandAndCapacity then = demand_and_capacity_of(later);
    return replicas_to_buy(fleet_, promise_, days, then, sizing_of(later, then));
  }

  [[nodiscard]] std::set<Count> deliveries_after(Count day) const override { return fleet_.deliveries_after(day); }

  [[nodiscard]] Count next_end_after(Count day) const override {
    Count next = kNever;
    for (const Holding& holding : fleet_.holdings()) {
      if (!holding.is_order && holding.ends > day) next = std::min(next, holding.ends);
    }
    return next;
  }

  void add(const OrderedUnits& ordered) override {
    Order order{.replicas = ordered.units, .serves = {ordered.arrives, ordered.ends - 1}, .to_sign = ordered.to_sign};
    order.due_now = ordered.arrives == lead_days(in_.fleet);
    order.late = order.due_now && has_fleet_in_service_ && is_late(ordered);
    if (in_.as_of) {
      order.arrives = *in_.as_of + ordered.arrives;
      order.place_by = *order.arrives - lead_days(in_.fleet);
      if (ordered.is_bridge()) order.bridges_until = *in_.as_of + ordered.ends;
    }
    const FleetTimeline before = fleet_;
    add_order(fleet_, order);
    for (const Days& steady : fleet_.steady_stretches(ordered.sized_for))
      order.gpus = std::max(order.gpus, fleet_.billed_gpus(steady.first) - before.billed_gpus(steady.first));
    record(order);
  }

  /// Returns the orders with their prices.
  std::vector<Order> take_orders() {
    for (Order& order : orders_) {
      order.added_per_month = minus(cost_per_month(in_.cost, order.gpus), cost_per_month(in_.cost, 0));
      order.commitment = price_commitment(order, in_.cost);
    }
    std::ranges::stable_sort(orders_, {}, [](const Order& order) { return order.serves.first; });
    return std::move(orders_);
  }

 private:
  /// An order is on time if it arrives on the last day that the fleet can do without it.
  [[nodiscard]] bool is_late(const OrderedUnits& ordered) const {
    return first_short_day({ordered.arrives, ordered.arrives}).has_value();
  }

  /// Two orders for the same days are placed as one.
  void record(const Order& order) {
    const auto twin = std::ranges::find_if(orders_, [&](const Order& other) {
      return other.serves.first == order.serves.first && other.serves.last == order.serves.last &&
             other.to_sign == order.to_sign;
    });
    if (twin == orders_.end()) return orders_.push_back(order);
    twin->replicas += order.replicas;
    twin->gpus += order.gpus;
  }

  const Inputs& in_;
  const DemandAndCapacity& balance_;
  const Sizing& sizing_;
  Promise promise_;
  FleetTimeline fleet_;  ///< with the orders so far
  bool has_fleet_in_service_;
  std::vector<Order> orders_;
};

/// The replicas that the plan wants within its horizon, as far as today's nodes have room for them.
Count count_replicas_on_free_gpus(const FleetTimeline& held, const DemandAndCapacity& balance, const Sizing& sizing) {
  const Count room = held.with_nodes_filled().in_service(0) - held.in_service(0);
  if (room == 0) return 0;
  const Promise promise(held.inputs(), balance);
  return std::min(room, replicas_to_buy(held, promise, {0, horizon_day(held.inputs())}, balance, sizing));
}

}  // namespace

void OrderSum::add(const Order& order) {
  replicas += order.replicas;
  gpus += order.gpus;
  commitment = plus(commitment, order.commitment);
}

std::vector<Order> OrderPlan::orders_to_sign() const {
  std::vector<Order> signed_orders;
  std::ranges::copy_if(orders, std::back_inserter(signed_orders), &Order::to_sign);
  return signed_orders;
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
  const auto next = std::ranges::find(orders, false, &Order::to_sign);
  return next == orders.end() ? nullptr : &*next;
}

int forecast_months(const Inputs& inputs) { return static_cast<int>(std::max<Count>(12, inputs.cost.budget_months)); }

Count last_forecast_day(const Inputs& inputs) {
  const Date today = inputs.as_of.value_or(Date());
  return today.months_on(forecast_months(inputs)) - today;
}

Days days_to_cover(const Inputs& inputs) { return {lead_days(inputs.fleet), horizon_day(inputs)}; }

MaybeDate arrival_if_placed_today(const Inputs& inputs, const OrderSum& order) {
  if (order.replicas == 0 || !inputs.as_of || !inputs.fleet.lead_time) return std::nullopt;
  return *inputs.as_of + lead_days(inputs.fleet);
}

Count replicas_to_buy(const FleetTimeline& fleet, const Promise& promise, Days days, const DemandAndCapacity& balance,
                      const Sizing& sizing) {
  const Inputs& inputs = fleet.inputs();
  std::vector<Need> needs = promise.needs(fleet, days);
  for (Trial trial = 1; trial < fleet.trials(); ++trial)
    needs.push_back({days.last, trial, balance.failovers[trial - 1].rps()});
  Count up_to_the_plan = 0;
  if (inputs.factors.rounding == Rounding::kOnce) {
    // The horizon ends within a day, and the planned fleet is sized for that very moment.
    needs.push_back({days.last, kFailureCase, std::min(sizing.horizon_rps, promise.rps(days.last + 1))});
  } else if (fleet.is_mixed(days.last)) {
    // Replicas of several kinds cannot be counted, so they have to carry as much as the planned fleet would.
    const Count planned_survivors = survivors(inputs.factors, sizing.replicas);
    needs.push_back({days.last, kFailureCase, balance.replica_rate->carries(planned_survivors)});
  } else {
    up_to_the_plan = sizing.replicas - fleet.in_service(days.last);
  }
  return std::max(up_to_the_plan, fewest_to_add(fleet, std::move(needs), inputs.fleet.min_replicas));
}

FleetTimeline with_orders(const FleetTimeline& held, const std::vector<Order>& orders) {
  FleetTimeline fleet = held.with_nodes_filled();
  for (const Order& order : orders) add_order(fleet, order);
  return fleet;
}

OrderPlan plan_orders(const FleetTimeline& held, const DemandAndCapacity& balance, const Sizing& sizing) {
  const Inputs& inputs = held.inputs();
  const Days days = days_to_cover(inputs);
  PoolSupply supply(held, balance, sizing);
  place_orders(supply, {days.first, days.last, last_forecast_day(inputs)});

  OrderPlan plan{supply.take_orders(), held.in_service(0) > 0};
  plan.after = runway_of(with_orders(held, plan.orders_to_sign()), balance, days.first);
  if (plan.for_fleet_in_service) {
    plan.runway = runway_of(held.with_nodes_filled(), balance);
    plan.replicas_on_free_gpus = count_replicas_on_free_gpus(held, balance, sizing);
    if (plan.replicas_on_free_gpus > 0) plan.without_free_gpus = runway_of(held, balance);
  } else if (inputs.fleet.holds_any()) {
    plan.runway = plan.after;
  } else {
    // No node is held yet, so these dates count on the replicas of the order alone.
    plan.runway = runway_of(FleetTimeline::constant(inputs, balance, plan.to_sign().replicas), balance, days.first);
  }
  return plan;
}

}  // namespace capplan
