#include "capplan/fleet/orders/schedule.h"

#include <fmt/format.h>

#include "capplan/sizing/forecast.h"

#include <cassert>

namespace capplan {
namespace {

bool demand_moves(const Inputs& inputs) {
  return inputs.factors.monthly_growth > 0 || !inputs.events.empty() ||
         std::ranges::any_of(inputs.inflows, [](const Inflow& inflow) { return demand_moves(*inflow.from); });
}

/// Follows the fleet with its orders through the months ahead. A `day` counts from `as_of`.
class Scheduler {
 public:
  Scheduler(const Inputs& inputs, const Result& result)
      : in_(inputs),
        result_(result),
        today_(inputs.as_of.value_or(Date())),
        last_(last_forecast_day(inputs)),
        promise_(inputs, result),
        fleet_(with_orders(FleetTimeline::of(inputs, result), result.order->orders)) {}

  Schedule schedule(Detail detail) {
    schedule_.spend = spend_of(fleet_, result_.demand);
    if (detail == Detail::kOrdersAndSpend) return std::move(schedule_);
    for (const Order& order : result_.order->orders)
      schedule_.committed_past_period = plus(schedule_.committed_past_period, owed_after_the_period(order));
    schedule_.moves = demand_moves(in_) || fleet_.changes().size() > 1 || !result_.order->orders.empty();
    for (const Days& days : promise_.short_stretches(fleet_, {0, last_}))
      schedule_.shortfalls.push_back({today_ + days.first, today_ + days.last});
    for (int month = 0; month <= forecast_months(in_); ++month) add_day(schedule_.months, today_.months_on(month));
    add_curve();
    return std::move(schedule_);
  }

 private:
  [[nodiscard]] Maybe owed_after_the_period(const Order& order) const {
    const Maybe each = either(in_.cost.purchase.depreciation_per_hour(), in_.cost.gpu_hour);
    const Maybe used = times(order.gpus * hours_left_in_budget(in_, order.serves.first), each);
    const Maybe left = minus(order.commitment, used);
    return left ? Maybe(std::max(0.0, *left)) : left;
  }

  void add_curve() {
    std::set<Date> dates;
    for (const ScheduleDay& month : schedule_.months) dates.insert(month.date);
    for (const auto& [name, event] : in_.events) dates.insert({*event.date - 1, *event.date});
    for (const Count day : fleet_.changes()) dates.insert({today_ + day - 1, today_ + day});
    for (const Date date : dates) {
      if (date >= today_ && date <= today_ + last_) add_day(schedule_.curve, date);
    }
  }

  [[nodiscard]] Count needed_on(Count day) const {
    const std::vector<Need> needs = promise_.needs(fleet_, {day, day});
    if (!fleet_.is_mixed(day)) return fewest_to_add(FleetTimeline::constant(in_, result_, 0), needs);
    const Count have = fleet_.in_service(day);
    if (const Count more = fewest_to_add(fleet_, needs); more > 0) return have + more;
    double strain = 0;
    for (const Need& need : needs)
      strain = std::max(strain, over(need.rps, fleet_.carries(day, need.trial)).value_or(0));
    return std::min(have, round_up(have * strain));
  }

  void add_day(std::vector<ScheduleDay>& days, Date date) const {
    const Count day = date - today_;
    ScheduleDay row{date, promise_.rps(day), needed_on(day), fleet_.in_service(day)};
    const Count before = days.empty() ? kAlways : days.back().date - today_;
    for (const Holding& holding : fleet_.holdings()) {
      if (holding.starts >= 0 && holding.starts > before && holding.starts <= day) row.arriving += holding.replicas;
      if (!days.empty() && holding.ends > before && holding.ends <= day) row.leaving += holding.replicas;
    }
    row.carries_rps = fleet_.carries(day);
    days.push_back(row);
  }

  const Inputs& in_;
  const Result& result_;
  Date today_;

  Count last_;

  Promise promise_;
  FleetTimeline fleet_;  ///< with the orders
  Schedule schedule_;
};

}  // namespace

Count Schedule::days_short() const {
  Count days = 0;
  for (const Shortfall& shortfall : shortfalls) days += shortfall.last - shortfall.first + 1;
  return days;
}

Schedule schedule_of(const Inputs& inputs, const Result& result, Detail detail) {
  assert(result.order);
  return Scheduler(inputs, result).schedule(detail);
}

}  // namespace capplan
