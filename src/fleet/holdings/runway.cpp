#include "capplan/fleet/holdings/runway.h"

#include "capplan/sizing/forecast.h"

namespace capplan {
namespace {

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
Runway search_runway(const FleetTimeline& fleet, double peak_rps, Count first_day) {
  const Inputs& inputs = fleet.inputs();
  std::set<Count> starts = fleet.changes();

  for (const auto& [name, event] : inputs.events) starts.insert(*event.date - *inputs.as_of);
  starts.erase(starts.begin(), starts.insert(first_day).first);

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

}  // namespace

Runway runway_of(const FleetTimeline& fleet, const DemandAndCapacity& balance, Count first_day) {
  if (!balance.replica_rate) return {true, 0.0};
  const Runway own = search_runway(fleet, balance.demand.peak_rps, first_day);
  if (balance.failovers.empty() || own.short_now) return own;
  const Count last = std::min(kTenYears, round_down(own.months_left.value_or(kTenYears) * kDaysPerMonth));
  const std::optional<Count> day = Promise(fleet.inputs(), balance).first_short(fleet, {first_day, last});
  return day ? short_from(fleet.inputs(), *day) : own;
}

}  // namespace capplan
