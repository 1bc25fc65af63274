#include "capplan/stages/forecast.h"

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

Count horizon_day(const Inputs& inputs) {
  return round_down(inputs.factors.horizon_months.value_or(0) * kDaysPerMonth);
}

Inputs advanced(const Inputs& inputs, Count day) {
  if (!inputs.as_of) return inputs;
  Inputs later = inputs;
  later.as_of = *inputs.as_of + day;
  later.traffic.scale *= forecast_scale(inputs, day);
  later.cost.good_rps = times(inputs.cost.good_rps, forecast_scale(inputs, day));
  for (const auto& [name, delivery] : inputs.fleet.on_order) {
    if (delivery.arrives <= later.as_of) later.fleet.in_service += delivery.replicas;
  }
  std::erase_if(later.events, [&](const auto& event) { return event.second.date <= later.as_of; });
  std::erase_if(later.fleet.on_order, [&](const auto& order) { return order.second.arrives <= later.as_of; });
  std::erase_if(later.fleet.holdings,
                [&](const auto& held) { return held.second.ends && held.second.ends <= later.as_of; });
  for (Inflow& inflow : later.inflows) inflow.from = std::make_shared<Inputs>(advanced(*inflow.from, day));
  return later;
}

}  // namespace capplan
