#include "capplan/stages/order.h"

#include "capplan/stages/cost.h"
#include "capplan/stages/fleet_timeline.h"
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

/// Between one event or delivery and the next, only growth moves, so each such stretch has a closed form.
Runway search_runway(const Inputs& inputs, double peak_rps, const FleetTimeline& fleet) {
  std::set<Count> starts = fleet.changes();
  // The plan's delivery days bound a stretch for any fleet, so that all its runways round alike at one.
  starts.merge(FleetTimeline::of(inputs).changes());
  for (const auto& [name, event] : inputs.events) starts.insert(std::max<Count>(0, *event.date - *inputs.as_of));

  const double demand = peak_rps * (1 + inputs.factors.forecast_error);
  for (auto start = starts.begin(); start != starts.end(); ++start) {
    if (!fleet.holds(demand * forecast_scale(inputs, *start), *start)) {
      Runway runway = ending(inputs, std::max<Count>(0, *start - 1) / kDaysPerMonth);
      runway.short_now = *start == 0;
      return runway;
    }
    if (inputs.factors.monthly_growth <= 0) continue;
    const double headroom = fleet.carries(*start) / (demand * event_scale(inputs, *start));
    const double months = std::max(0.0, std::log(headroom) / std::log1p(inputs.factors.monthly_growth));
    const auto next = std::next(start);
    if (next == starts.end() || round_down(months * kDaysPerMonth) + 1 < *next) return ending(inputs, months);
  }
  return {};
}

}  // namespace

Runway runway_of(const Inputs& inputs, const ReplicaRate& replica_rate, double peak_rps, Count replicas) {
  return search_runway(inputs, peak_rps, FleetTimeline::constant(inputs, replicas, replica_rate));
}

Order addition(const Inputs& inputs, Count owned, Count wanted) {
  wanted = std::max(wanted, owned);
  const Count before = gpus_for(inputs, owned);
  Order order{.replicas = wanted - owned, .gpus = gpus_for(inputs, wanted) - before};
  order.added_per_month = minus(cost_per_month(inputs.cost, before + order.gpus), cost_per_month(inputs.cost, before));
  order.commitment = times(times(order.gpus * kHoursPerMonth, inputs.cost.gpu_hour), inputs.cost.term_months);
  return order;
}

Order order_of(const Inputs& inputs, const ReplicaRate& replica_rate, double peak_rps, Count planned) {
  const Fleet& fleet = inputs.fleet;
  const FleetTimeline timeline = FleetTimeline::of(inputs, replica_rate);
  const Count owned = timeline.owned();
  Order order = addition(inputs, owned, planned);
  if (order.replicas > 0 && inputs.as_of && fleet.lead_time) order.arrives = *inputs.as_of + lead_days(fleet);
  order.after = runway_of(inputs, replica_rate, peak_rps, std::max(planned, owned));
  order.for_fleet_in_service = fleet.in_service > 0;
  order.runway = order.for_fleet_in_service ? search_runway(inputs, peak_rps, timeline) : order.after;
  return order;
}

}  // namespace capplan
