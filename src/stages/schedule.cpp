#include "capplan/stages/schedule.h"

#include <fmt/format.h>

#include "capplan/stages/forecast.h"

namespace capplan {
namespace {

bool demand_moves(const Inputs& inputs) {
  return inputs.factors.monthly_growth > 0 || !inputs.events.empty() ||
         std::ranges::any_of(inputs.inflows, [](const Inflow& inflow) { return demand_moves(*inflow.from); });
}

/// Walks the days ahead, and orders whenever the fleet would be short. A `day` counts from `as_of`.
class Scheduler {
 public:
  Scheduler(const Inputs& inputs, const Result& result)
      : in_(inputs),
        result_(result),
        today_(*inputs.as_of),
        months_(static_cast<int>(std::max<Count>(12, inputs.cost.budget_months))),
        last_(today_.months_on(months_) - today_),
        lead_(lead_days(inputs.fleet)),
        promise_(inputs, result),
        fleet_(FleetTimeline::of(inputs, result)),
        floor_(is_ordered_by_days(fleet_) ? inputs.fleet.min_replicas : 0) {}

  Schedule schedule(Detail detail) {
    if (result_.order->replicas > 0) place_own_order();
    place_later_orders();
    schedule_.spend = spend_of(fleet_, result_.demand);
    if (detail == Detail::kOrdersAndSpend) return std::move(schedule_);

    schedule_.moves =
        demand_moves(in_) || fleet_.changes().size() > 1 || !schedule_.orders.empty() || !in_.fleet.on_order.empty();
    for (const Days& days : promise_.short_stretches(fleet_, {0, last_}))
      schedule_.shortfalls.push_back({today_ + days.first, today_ + days.last});
    for (int month = 0; month <= months_; ++month) add_day(schedule_.months, today_.months_on(month));
    add_curve();
    return std::move(schedule_);
  }

 private:
  void place(const Order& size, Count arrives, bool late) {
    schedule_.orders.push_back({today_ + arrives - lead_, today_ + arrives, late, size});
    fleet_.order(fmt::format("{} of {}", size.bridges_until ? "bridge" : "order", (today_ + arrives - lead_).text()),
                 size.replicas, arrives, size.bridges_until ? *size.bridges_until - today_ : kNever);
    if (size.gpus == 0) return;
    const Maybe each = either(in_.cost.purchase.depreciation_per_hour(), in_.cost.gpu_hour);
    const Maybe left = minus(size.commitment, times(size.gpus * hours_left_in_budget(in_, arrives), each));
    schedule_.committed_past_period = plus(schedule_.committed_past_period, left ? Maybe(std::max(0.0, *left)) : left);
  }

  void place_own_order() {
    const Order& order = *result_.order;
    const Runway& runway = order.runway;
    const bool late = runway.short_now || (runway.runs_out && *runway.runs_out - today_ < lead_);
    place(order, arrival_day(in_, order), order.for_fleet_in_service && late);
  }

  /// The first day from `first` on that the fleet is short, or below its floor.
  [[nodiscard]] std::optional<Count> next_gap(Count first, Count last) const {
    std::optional<Count> gap = promise_.first_short(fleet_, {first, last});
    if (floor_ == 0) return gap;
    for (const Days& steady : fleet_.steady_stretches({first, gap.value_or(last)})) {
      if (fleet_.in_service(steady.first) < floor_) return steady.first;
    }
    return gap;
  }

  void place_later_orders() {
    Count from = schedule_.orders.empty() ? 0 : schedule_.orders[0].arrives - today_;
    while (const std::optional<Count> gap = next_gap(from, last_)) {
      const Count arrives = std::max(*gap - 1, lead_);
      const Count needed_from = std::max(*gap, arrives);
      from = needed_from + 1;
      if (!next_gap(needed_from, needed_from)) continue;  // it has passed before an order could be there
      const Order size = later_order(arrives, needed_from);
      if (size.replicas > kMaxReplicas - fleet_.owned()) return;
      if (size.replicas > 0) place(size, arrives, *gap - 1 < lead_);
    }
  }

  [[nodiscard]] Order later_order(Count arrives, Count needed_from) const {
    const auto sized = [&](Count replicas) {
      const Count alike = fleet_.of_own_kind(needed_from);
      return addition(in_, alike, alike + replicas);
    };
    const auto enough_for = [&](Days days) { return fewest_to_add(fleet_, promise_.needs(fleet_, days), floor_); };
    // Where a delivery that is enough is on its way but late, the order only bridges the time until it comes.
    for (const Count delivery : fleet_.deliveries_after(needed_from)) {
      if (next_gap(delivery, delivery)) continue;
      Order bridge = sized(enough_for({needed_from, std::min(delivery - 1, last_ + lead_)}));
      make_bridge(bridge, in_, {arrives, delivery - 1});
      return bridge;
    }
    // What the plan would ask for on the day that it is placed, and enough for a month after it arrives.
    const Count placed = arrives - lead_;
    Count replicas = enough_for({needed_from, arrives + 31});
    if (const Result then = evaluate_size(advanced(in_, placed)); then.sizing) {
      const Count horizon = std::max(needed_from, placed + horizon_day(in_));
      replicas = std::max(replicas, replicas_to_order(fleet_, promise_, {needed_from, horizon}, then, *then.sizing));
    }
    return sized(replicas);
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
      const bool long_there = holding.starts < 0 && in_.fleet.holdings.contains(holding.name);
      if (holding.starts > before && holding.starts <= day && !long_there) row.arriving += holding.replicas;
      if (!days.empty() && holding.ends > before && holding.ends <= day) row.leaving += holding.replicas;
    }
    row.carries_rps = fleet_.carries(day);
    days.push_back(row);
  }

  const Inputs& in_;
  const Result& result_;
  Date today_;
  int months_;
  Count last_;
  Count lead_;
  Promise promise_;
  FleetTimeline fleet_;  ///< with the orders so far
  Count floor_;
  Schedule schedule_;
};

}  // namespace

Count Schedule::days_short() const {
  Count days = 0;
  for (const Shortfall& shortfall : shortfalls) days += shortfall.last - shortfall.first + 1;
  return days;
}

std::optional<Schedule> schedule_of(const Inputs& inputs, const Result& result, Detail detail) {
  if (!inputs.as_of || !result.order) return std::nullopt;
  return Scheduler(inputs, result).schedule(detail);
}

}  // namespace capplan
