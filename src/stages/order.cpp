#include "capplan/stages/order.h"

#include "capplan/stages/forecast.h"

namespace capplan {
namespace {

constexpr Count kTenYears = 3653;

Runway ending(const Inputs& inputs, double months) {
  Runway runway{.months_left = months};
  const Count day = round_down(months * kDaysPerMonth);
  if (inputs.as_of && day <= kTenYears) runway.runs_out = *inputs.as_of + day;
  if (runway.runs_out && inputs.fleet.lead_time) runway.order_by = *runway.runs_out - lead_days(inputs.fleet);
  return runway;
}

Runway short_from(const Inputs& inputs, Count day) {
  Runway runway = ending(inputs, std::max<Count>(0, day - 1) / kDaysPerMonth);
  runway.short_now = day == 0;
  return runway;
}

/// Between one event or delivery and the next, only growth moves, so each such stretch has a closed form.
Runway search_runway(const FleetTimeline& fleet, double peak_rps) {
  const Inputs& inputs = fleet.inputs();
  std::set<Count> starts = fleet.changes();
  // The plan's delivery days bound a stretch for any fleet, so that all its runways round alike at one.
  for (const auto& [name, delivery] : inputs.fleet.on_order)
    starts.insert(std::max<Count>(0, *delivery.arrives - *inputs.as_of));
  for (const auto& [name, event] : inputs.events) starts.insert(std::max<Count>(0, *event.date - *inputs.as_of));

  const double demand = peak_rps * (1 + inputs.factors.forecast_error);
  for (auto start = starts.begin(); start != starts.end(); ++start) {
    if (!fleet.holds(demand * forecast_scale(inputs, *start), *start)) return short_from(inputs, *start);
    if (inputs.factors.monthly_growth <= 0) continue;
    const double headroom = fleet.carries(*start) / (demand * event_scale(inputs, *start));
    const double months = std::max(0.0, std::log(headroom) / std::log1p(inputs.factors.monthly_growth));
    const auto next = std::next(start);
    if (next == starts.end() || round_down(months * kDaysPerMonth) + 1 < *next) return ending(inputs, months);
  }
  return {};
}

/// The first delivery within `days` from which the fleet needs no order.
std::optional<Count> day_of_relief(const FleetTimeline& held, const Promise& promise, Days days,
                                   const DemandAndCapacity& balance, const Sizing& sizing) {
  for (const Count delivery : held.deliveries_after(days.first)) {
    if (delivery <= days.last && replicas_to_order(held, promise, {delivery, days.last}, balance, sizing) == 0)
      return delivery;
  }
  return std::nullopt;
}

}  // namespace

Runway runway_of(const FleetTimeline& fleet, const DemandAndCapacity& balance) {
  if (!balance.replica_rate) return {true, 0.0};
  const Runway own = search_runway(fleet, balance.demand.peak_rps);
  if (balance.failovers.empty() || own.short_now) return own;
  const Count last = std::min(kTenYears, round_down(own.months_left.value_or(kTenYears) * kDaysPerMonth));
  const std::optional<Count> day = Promise(fleet.inputs(), balance).first_short(fleet, {0, last});
  return day ? short_from(fleet.inputs(), *day) : own;
}

Order addition(const Inputs& inputs, Count owned, Count wanted) {
  const Prices& prices = inputs.cost;
  wanted = std::max(wanted, owned);
  const Count before = gpus_for(inputs, owned);
  Order order{.replicas = wanted - owned, .gpus = gpus_for(inputs, wanted) - before};
  order.added_per_month = minus(cost_per_month(prices, before + order.gpus), cost_per_month(prices, before));
  order.commitment = either(times(order.gpus, prices.purchase.per_gpu),
                            times(times(order.gpus * kHoursPerMonth, prices.gpu_hour), prices.term_months));
  return order;
}

void make_bridge(Order& order, const Inputs& inputs, Days days) {
  order.bridges_until = *inputs.as_of + days.last + 1;
  order.commitment = times(order.gpus * kHoursPerMonth * days.count() / kDaysPerMonth, inputs.cost.hourly());
}

Days days_to_cover(const Inputs& inputs) {
  const Count horizon = horizon_day(inputs);
  return {std::min(lead_days(inputs.fleet), horizon), horizon};
}

bool is_ordered_by_days(const FleetTimeline& fleet) {
  return !fleet.inputs().fleet.holdings.empty() || fleet.is_mixed(kNever - 1);
}

Count replicas_to_order(const FleetTimeline& fleet, const Promise& promise, Days days, const DemandAndCapacity& balance,
                        const Sizing& sizing) {
  if (!is_ordered_by_days(fleet)) return std::max<Count>(0, sizing.replicas - fleet.owned());
  const Inputs& inputs = fleet.inputs();
  std::vector<Need> needs = promise.needs(fleet, days);
  if (inputs.factors.rounding == Rounding::kEachStep) {
    needs.push_back(
        {days.last, kFailureCase, balance.replica_rate->carries(survivors(inputs.factors, sizing.replicas))});
  } else if (inputs.events.empty() && inputs.factors.monthly_growth > 0) {
    // The horizon ends within a day, and the planned fleet is sized for that very moment.
    needs.push_back({days.last, kFailureCase, sizing.horizon_rps});
  }
  for (Trial trial = 1; trial < fleet.trials(); ++trial)
    needs.push_back({days.last, trial, balance.failovers[trial - 1].rps()});
  return fewest_to_add(fleet, std::move(needs), inputs.fleet.min_replicas);
}

Order order_of(const FleetTimeline& held, const DemandAndCapacity& balance, const Sizing& sizing) {
  const Inputs& inputs = held.inputs();
  const Promise promise(inputs, balance);
  const Count lead = lead_days(inputs.fleet);
  const Days days = days_to_cover(inputs);
  const Count replicas = replicas_to_order(held, promise, days, balance, sizing);
  const bool by_days = is_ordered_by_days(held);
  const Count alike = held.of_own_kind(by_days ? days.last : kNever - 1);
  Order order = addition(inputs, alike, alike + replicas);
  if (replicas > 0 && inputs.as_of && inputs.fleet.lead_time) order.arrives = *inputs.as_of + lead;
  order.for_fleet_in_service = inputs.fleet.in_service > 0 || (by_days && held.in_service(0) > 0);
  if (order.for_fleet_in_service) order.runway = runway_of(held, balance);
  if (const auto relief = by_days && replicas > 0 ? day_of_relief(held, promise, days, balance, sizing) : std::nullopt)
    make_bridge(order, inputs, {std::min(*relief, arrival_day(inputs, order)), *relief - 1});
  order.after =
      runway_of(with_order(by_days ? held : FleetTimeline::constant(inputs, balance, held.owned()), order), balance);
  if (!order.for_fleet_in_service) order.runway = order.after;
  return order;
}

FleetTimeline with_order(FleetTimeline fleet, const Order& order) {
  fleet.order("order", order.replicas, kAlways,
              order.bridges_until ? *order.bridges_until - *fleet.inputs().as_of : kNever);
  return fleet;
}

Count arrival_day(const Inputs& inputs, const Order& order) {
  const bool waits = order.for_fleet_in_service && order.runway.runs_out;
  return std::max(lead_days(inputs.fleet), waits ? *order.runway.runs_out - *inputs.as_of : 0);
}

}  // namespace capplan
