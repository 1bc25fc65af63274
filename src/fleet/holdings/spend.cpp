#include "capplan/fleet/holdings/spend.h"

#include "capplan/fleet/holdings/promise.h"
#include "capplan/sizing/forecast.h"

namespace capplan {
namespace {

/// Days of one month on which the fleet stays the same.
struct Stretch {
  size_t month = 0;
  Days days;
  double hours_a_day = 0;
  [[nodiscard]] double hours() const { return hours_a_day * days.count(); }
};

Days month_days(const Inputs& inputs, Count month) {
  const Date as_of = inputs.as_of.value_or(Date());
  return {as_of.months_on(static_cast<int>(month)) - as_of, as_of.months_on(static_cast<int>(month) + 1) - as_of - 1};
}

std::vector<Stretch> budget_stretches(const FleetTimeline& fleet) {
  const Inputs& inputs = fleet.inputs();
  std::vector<Stretch> all;
  for (Count month = 0; month < inputs.cost.budget_months; ++month) {
    const Days days = month_days(inputs, month);
    for (const Days& steady : fleet.steady_stretches(days))
      all.push_back({static_cast<size_t>(month), steady, kHoursPerMonth / days.count()});
  }
  return all;
}

/// The seconds of today's traffic that would be as many requests as the stretch is forecast to have.
double seconds_of_demand(const Inputs& inputs, const Stretch& stretch) {
  double scales = 0;
  for (Count day = stretch.days.first; day <= stretch.days.last; ++day) scales += forecast_scale(inputs, day);
  return scales * stretch.hours_a_day * kHour;
}

Outlay outlay_of(const Holding& holding, double gpus, const Stretch& stretch) {
  if (gpus == 0) return {};
  const Ownership& purchase = holding.price.purchase;
  Outlay outlay{gpus * stretch.hours() / kHoursPerMonth, times(gpus * stretch.hours(), holding.price.loaded)};
  outlay.cash = outlay.cost;
  if (holding.is_order) outlay.on_orders = outlay.cost;
  const bool is_bridge = holding.is_order && holding.ends != kNever;
  if (!purchase.per_gpu || is_bridge) return outlay;
  outlay.cash = minus(outlay.cost, times(gpus * stretch.hours(), purchase.depreciation_per_hour()));
  // What serves on `as_of` without being ordered has been paid for.
  if (holding.starts == stretch.days.first && (holding.is_order || holding.starts > 0))
    outlay.cash = plus(outlay.cash, times(gpus, purchase.per_gpu));
  return outlay;
}

}  // namespace

void Outlay::add(const Outlay& more) {
  gpus += more.gpus;
  cost = plus(cost, more.cost);
  cash = plus(cash, more.cash);
  on_orders = plus(on_orders, more.on_orders);
}

void add_months(std::vector<SpendMonth>& sums, const std::vector<SpendMonth>& months) {
  sums.resize(std::max(sums.size(), months.size()));
  for (size_t i = 0; i < months.size(); ++i) {
    sums[i].starts = months[i].starts;
    sums[i].add(months[i]);
  }
}

Spend spend_of(const FleetTimeline& fleet, const Demand& demand) {
  const Inputs& inputs = fleet.inputs();
  const std::vector<Holding>& holdings = fleet.holdings();
  const Maybe good_rps = good_rps_of(inputs, demand.mean_rps);
  Spend spend{.good_requests = times(good_rps, 0.0)};
  std::vector<std::vector<Outlay>> outlays(inputs.cost.budget_months, std::vector<Outlay>(holdings.size()));
  std::vector<double> fixed_extras(inputs.cost.budget_months);
  bool has_started = false;
  for (const Stretch& stretch : budget_stretches(fleet)) {
    has_started = has_started || fleet.in_service(stretch.days.first) > 0;
    if (has_started) fixed_extras[stretch.month] += fixed_cost_per_hour(inputs.cost) * stretch.hours();
    const std::vector<double> gpus = fleet.billed_by_holding(stretch.days.first);
    for (size_t i = 0; i < holdings.size(); ++i)
      outlays[stretch.month][i].add(outlay_of(holdings[i], gpus[i], stretch));
    if (good_rps && fleet.in_service(stretch.days.first) > 0)
      *spend.good_requests += *good_rps * seconds_of_demand(inputs, stretch);
  }

  for (const std::vector<Outlay>& by_holding : outlays) {
    SpendMonth month{.starts = inputs.as_of.value_or(Date()).months_on(static_cast<int>(spend.months.size()))};
    const double fixed = fixed_extras[spend.months.size()];
    for (size_t i = 0; i < holdings.size(); ++i) {
      if (by_holding[i].gpus == 0) continue;
      month.lines.push_back({by_holding[i], holdings[i].name, fleet.deployment(holdings[i].deployment).gpu});

      spend.has_purchases = spend.has_purchases || holdings[i].price.purchase.per_gpu;
    }
    if (fixed > 0) month.lines.push_back({{0, fixed, fixed}, "fixed extras"});
    for (const SpendLine& line : month.lines) month.add(line);
    spend.total = plus(spend.total, month.cost);
    spend.cash = plus(spend.cash, month.cash);
    spend.on_orders = plus(spend.on_orders, month.on_orders);
    spend.months.push_back(std::move(month));
  }
  return spend;
}

double hours_left_in_budget(const Inputs& inputs, Count day) {
  double hours = 0;
  for (Count month = 0; month < inputs.cost.budget_months; ++month) {
    const Days days = month_days(inputs, month);
    hours += kHoursPerMonth * std::clamp<Count>(days.last + 1 - day, 0, days.count()) / days.count();
  }
  return hours;
}

std::vector<ApiSpend> api_spends_of(const FleetTimeline& held, const DemandAndCapacity& balance,
                                    Maybe planned_per_month) {
  const Inputs& inputs = held.inputs();
  const Demand& demand = balance.demand;
  if (inputs.cost.apis.empty()) return {};
  Maybe seconds;
  Maybe seconds_not_carried;
  Maybe on_holdings;
  if (inputs.as_of) {
    const Promise promise(inputs, balance);
    seconds = seconds_not_carried = 0.0;
    for (const Stretch& stretch : budget_stretches(held)) {
      const double carried = held.carries(stretch.days.first);
      for (Count day = stretch.days.first; day <= stretch.days.last; ++day) {
        const double of_the_day = seconds_of_demand(inputs, {stretch.month, {day, day}, stretch.hours_a_day});
        *seconds += of_the_day;
        *seconds_not_carried += of_the_day * std::max(0.0, 1 - carried / promise.rps(day));
      }
    }
    if (inputs.fleet.holds_any()) on_holdings = spend_of(held, demand).total;
  }

  std::vector<ApiSpend> all;
  for (const auto& [name, price] : inputs.cost.apis) {
    const Maybe each = api_cost_per_request(price, demand.mix, inputs.capacity);
    const Maybe per_second = times(each, demand.mean_rps);
    all.push_back({name, times(per_second, kHoursPerMonth * kHour), times(per_second, seconds),
                   plus(on_holdings, times(per_second, seconds_not_carried)),
                   over(planned_per_month, times(each, kHoursPerMonth * kHour))});
  }
  return all;
}

}  // namespace capplan
