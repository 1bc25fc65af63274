#include "capplan/analysis/schedule.h"

#include <set>

#include "capplan/stages/fleet_timeline.h"
#include "capplan/stages/forecast.h"

namespace capplan {
namespace {

/// Walks the days of the year ahead, and orders whenever the fleet would be short. A `day` counts from `as_of`.
class Scheduler {
 public:
  Scheduler(const Inputs& inputs, const Result& result)
      : in_(inputs),
        result_(result),
        today_(*inputs.as_of),
        year_(today_.months_on(12) - today_),
        lead_(lead_days(inputs.fleet)),
        fleet_(FleetTimeline::of(inputs, result.replica_rate)) {}

  Schedule schedule() {
    const Count first_day = result_.order->replicas > 0 ? place_own_order() + 1 : 0;
    place_later_orders(first_day);
    for (int month = 0; month <= 12; ++month) add_day(schedule_.months, today_.months_on(month));
    add_curve();
    return std::move(schedule_);
  }

 private:
  [[nodiscard]] double demand_on(Count day) const {
    return result_.demand.peak_rps * result_.sizing->margin.forecast * forecast_scale(in_, day);
  }
  [[nodiscard]] Count needed_on(Count day) const {
    return fewest_surviving(in_.factors, result_.replica_rate->needed(demand_on(day)));
  }

  /// Grows the fleet to `wanted` by the day `due`, or as soon after as can be. Returns the day of arrival.
  Count order(Count due, Count wanted, bool late) {
    const Count placed = std::max<Count>(0, due - lead_);
    const Order size = addition(in_, fleet_.owned(), wanted);
    schedule_.orders.push_back({today_ + placed, today_ + placed + lead_, late, size});
    fleet_.add(Holding{.replicas = size.replicas, .starts = placed + lead_});
    return placed + lead_;
  }

  /// The order that the plan itself asks for. Returns the day of its arrival.
  Count place_own_order() {
    const Runway& runway = result_.order->runway;
    if (!result_.order->for_fleet_in_service) return order(0, result_.sizing->replicas, false);
    const Count due = runway.runs_out ? *runway.runs_out - today_ : 0;
    return order(due, result_.sizing->replicas, runway.short_now || due < lead_);
  }

  void place_later_orders(Count first_day) {
    for (Count day = first_day; day <= year_ && needed_on(day) <= kMaxReplicas; ++day) {
      if (needed_on(day) <= fleet_.in_service(day)) continue;
      const Count placed = std::max<Count>(0, day - 1 - lead_);
      const Count arrives = std::max(day, placed + lead_);
      const bool more_is_coming = fleet_.in_service(arrives) < fleet_.owned();
      const Count wanted = more_is_coming ? size_to_bridge(arrives) : size_as_planned_on(placed, day);
      if (wanted <= fleet_.owned() || wanted > kMaxReplicas) continue;
      day = std::max(day, order(day - 1, wanted, day - 1 < lead_));
    }
  }

  /// The plan as it would be written on the day `placed`, and enough for a month after the order arrives.
  [[nodiscard]] Count size_as_planned_on(Count placed, Count short_from) const {
    Count wanted = to_count(evaluate(advanced(in_, placed)).replicas().value_or(0));
    for (Count day = short_from; day <= placed + lead_ + 31; ++day) wanted = std::max(wanted, needed_on(day));
    return wanted;
  }

  /// Where an order is on its way but late, the next one only bridges the time until it comes.
  [[nodiscard]] Count size_to_bridge(Count from) const {
    const Count there = fleet_.in_service(from);
    Count most_needed = there;
    for (Count day = from; day <= year_ + lead_ && fleet_.in_service(day) == there; ++day)
      most_needed = std::max(most_needed, needed_on(day));
    return fleet_.owned() + most_needed - there;
  }

  void add_curve() {
    std::set<Date> dates;
    for (const ScheduleDay& month : schedule_.months) dates.insert(month.date);
    for (const auto& [name, event] : in_.events) dates.insert({*event.date - 1, *event.date});
    for (const Count day : fleet_.changes()) dates.insert({today_ + day - 1, today_ + day});
    for (const Date date : dates) {
      if (date >= today_ && date <= schedule_.months.back().date) add_day(schedule_.curve, date);
    }
  }

  void add_day(std::vector<ScheduleDay>& days, Date date) const {
    const Count day = date - today_;
    const Count have = fleet_.in_service(day);
    const Count before = days.empty() ? in_.fleet.in_service : days.back().in_service;
    days.push_back({date, demand_on(day), needed_on(day), have, have - before, fleet_.carries(day)});
  }

  const Inputs& in_;
  const Result& result_;
  Date today_;
  Count year_;
  Count lead_;
  FleetTimeline fleet_;  ///< with the orders so far
  Schedule schedule_;
};

}  // namespace

std::optional<Schedule> schedule_of(const Inputs& inputs, const Result& result) {
  const bool moves = inputs.factors.monthly_growth > 0 || !inputs.events.empty() || !inputs.fleet.on_order.empty();
  if (!inputs.as_of || !result.sizing || !moves) return std::nullopt;
  return Scheduler(inputs, result).schedule();
}

}  // namespace capplan
