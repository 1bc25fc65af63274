#include "capplan/analysis/schedule.h"

#include <set>

#include "capplan/stages/forecast.h"

namespace capplan {
namespace {

class Scheduler {
 public:
  Scheduler(const Inputs& inputs, const Result& result)
      : in_(inputs),
        result_(result),
        today_(*inputs.as_of),
        lead_(lead_days(inputs.fleet)),
        owned_(inputs.fleet.in_service + on_order_total(inputs.fleet)) {}

  Schedule schedule() {
    const Count year = today_.months_on(12) - today_;
    Count day = 0;
    if (result_.order->replicas > 0) {
      const Runway& runway = result_.order->runway;
      const Count due = result_.order->for_fleet_in_service && runway.runs_out ? *runway.runs_out - today_ : 0;
      day = order(due, result_.sizing->replicas,
                  result_.order->for_fleet_in_service && (runway.short_now || due < lead_)) +
            1;
    }
    for (; day <= year && needed_on(day) <= kMaxReplicas; ++day) {
      if (needed_on(day) <= in_service_on(day)) continue;
      // Each later order is the plan as it would be written on that day. It lasts a month at least.
      const Count placed = std::max<Count>(0, day - 1 - lead_);
      Count wanted = to_count(evaluate(advanced(in_, placed)).replicas().value_or(0));
      for (Count later = day; later <= placed + lead_ + 31; ++later) wanted = std::max(wanted, needed_on(later));
      // Where an order is on its way but late, this one only bridges the time until it comes.
      if (const Count there = in_service_on(std::max(day, placed + lead_)); there < owned_) {
        Count bridged = there;
        for (Count later = std::max(day, placed + lead_); later <= year + lead_ && in_service_on(later) == there;
             ++later)
          bridged = std::max(bridged, needed_on(later));
        wanted = owned_ + bridged - there;
      }
      if (wanted > owned_ && wanted <= kMaxReplicas) day = std::max(day, order(day - 1, wanted, day - 1 < lead_));
    }
    for (int month = 0; month <= 12; ++month) add_day(schedule_.months, today_.months_on(month));
    add_curve();
    return std::move(schedule_);
  }

 private:
  [[nodiscard]] double demand_on(Count day) const {
    return result_.demand.peak_rps * result_.sizing->margin.forecast * forecast_scale(in_, day);
  }
  [[nodiscard]] Count needed_on(Count day) const {
    return fewest_surviving(in_.factors, result_.serving->needed(demand_on(day)));
  }

  [[nodiscard]] Count in_service_on(Count day) const {
    Count replicas = in_.fleet.in_service + arrived_by(in_, day);
    for (const PlannedOrder& one : schedule_.orders) replicas += one.arrives <= today_ + day ? one.size.replicas : 0;
    return replicas;
  }

  /// Grows the fleet to `wanted` by the day `due`, or as soon after as can be. Returns the day of arrival.
  Count order(Count due, Count wanted, bool late) {
    const Count placed = std::max<Count>(0, due - lead_);
    schedule_.orders.push_back({today_ + placed, today_ + placed + lead_, late, addition(in_, owned_, wanted)});
    owned_ = wanted;
    return placed + lead_;
  }

  void add_curve() {
    std::set<Date> dates;
    for (const ScheduleDay& month : schedule_.months) dates.insert(month.date);
    for (const auto& [name, event] : in_.events) dates.insert({*event.date - 1, *event.date});
    for (const auto& [name, delivery] : in_.fleet.on_order) dates.insert({*delivery.arrives - 1, *delivery.arrives});
    for (const PlannedOrder& one : schedule_.orders) dates.insert({one.arrives - 1, one.arrives});
    for (const Date date : dates) {
      if (date >= today_ && date <= schedule_.months.back().date) add_day(schedule_.curve, date);
    }
  }

  void add_day(std::vector<ScheduleDay>& days, Date date) const {
    const Count day = date - today_;
    const Count have = in_service_on(day);
    const Count before = days.empty() ? in_.fleet.in_service : days.back().in_service;
    days.push_back({date, demand_on(day), needed_on(day), have, have - before,
                    result_.serving->carries(survivors(in_.factors, have))});
  }

  const Inputs& in_;
  const Result& result_;
  Date today_;
  Count lead_;
  Count owned_;
  Schedule schedule_;
};

}  // namespace

std::optional<Schedule> schedule_of(const Inputs& inputs, const Result& result) {
  const bool moves = inputs.factors.monthly_growth > 0 || !inputs.events.empty() || !inputs.fleet.on_order.empty();
  if (!inputs.as_of || !result.sizing || !moves) return std::nullopt;
  return Scheduler(inputs, result).schedule();
}

}  // namespace capplan
