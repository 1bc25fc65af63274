#include "capplan/sizing/forecast.h"

namespace capplan {

double growth_over(const Inputs& inputs, double months) { return std::pow(1 + inputs.factors.monthly_growth, months); }

double event_scale(const Inputs& inputs, Count day) {
  double scale = 1;
  for (const auto& [name, event] : inputs.events) {
    if (event.date >= inputs.as_of && *event.date - *inputs.as_of <= day) scale *= event.scale;
  }
  return scale;
}

double highest_scale(const Inputs& inputs, double months) {
  const auto grown = [&](double by) { return std::max(1.0, growth_over(inputs, by)); };
  const Count last = round_down(months * kDaysPerMonth);
  double highest = std::max(1.0, grown(months) * event_scale(inputs, last));
  for (const auto& [name, event] : inputs.events) {
    if (const Count day = *event.date - *inputs.as_of; day > 0 && day <= last)
      highest = std::max(highest, grown(day / kDaysPerMonth) * event_scale(inputs, day - 1));
  }
  return highest;
}

double forecast_scale(const Inputs& inputs, Count day) {
  return growth_over(inputs, day / kDaysPerMonth) * event_scale(inputs, day);
}

Count lead_days(const Fleet& fleet) { return round_up(fleet.lead_time.value_or(0) / kDay); }

double horizon_months(const Inputs& inputs) {
  return std::max(inputs.factors.horizon_months.value_or(0), lead_days(inputs.fleet) / kDaysPerMonth);
}

Count horizon_day(const Inputs& inputs) { return round_down(horizon_months(inputs) * kDaysPerMonth); }

Inputs advanced(const Inputs& inputs, Count day) {
  Inputs later = inputs;
  later.traffic.scale *= forecast_scale(inputs, day);
  later.cost.good_rps = times(inputs.cost.good_rps, forecast_scale(inputs, day));
  for (Inflow& inflow : later.inflows) inflow.from = std::make_shared<Inputs>(advanced(*inflow.from, day));
  if (!inputs.as_of) return later;
  later.as_of = *inputs.as_of + day;
  std::erase_if(later.events, [&](const auto& event) { return event.second.date <= later.as_of; });
  std::erase_if(later.fleet.holdings,
                [&](const auto& held) { return held.second.ends && held.second.ends <= later.as_of; });
  return later;
}

}  // namespace capplan
