#include "capplan/fleet/holdings/promise.h"

#include "capplan/sizing/forecast.h"

namespace capplan {
namespace {

double scale_with_error(const Inputs& inputs, Count day) {
  return (1 + inputs.factors.forecast_error) * forecast_scale(inputs, day);
}

}  // namespace

double Promise::rps(Count day, Trial trial) const {
  const double own = scale_with_error(*inputs_, day);
  if (trial == kFailureCase) return balance_->demand.peak_rps * own;
  return balance_->failovers[trial - 1].rps_at(own, scale_with_error(*inputs_->inflows[trial - 1].from, day));
}

double Promise::highest_rps(Days days, Trial trial) const {
  // Growth alone is highest at one end, and so is a sum of growths. Only an event can put a peak in between.
  double highest = std::max(rps(days.first, trial), rps(days.last, trial));
  const auto try_events_of = [&](const Inputs& pool) {
    for (const auto& [name, event] : pool.events) {
      const Count day = *event.date - *pool.as_of;
      if (day > days.first && day <= days.last) highest = std::max({highest, rps(day - 1, trial), rps(day, trial)});
    }
  };
  try_events_of(*inputs_);
  if (trial != kFailureCase) try_events_of(*inputs_->inflows[trial - 1].from);
  return highest;
}

template <typename Visit>
void Promise::visit_short_days(const FleetTimeline& fleet, Days days, Visit visit) const {
  for (const Days& stretch : fleet.steady_stretches(days)) {
    std::vector<std::pair<Trial, double>> at_risk;  // with what the fleet carries in each
    for (Trial trial = 0; trial < fleet.trials(); ++trial) {
      const double carried = fleet.carries(stretch.first, trial);
      if (exceeds(highest_rps(stretch, trial), carried)) at_risk.emplace_back(trial, carried);
    }
    for (Count day = stretch.first; day <= stretch.last && !at_risk.empty(); ++day) {
      const auto is_short = [&](const auto& one) { return exceeds(rps(day, one.first), one.second); };
      if (std::ranges::any_of(at_risk, is_short) && !visit(day)) return;
    }
  }
}

std::optional<Count> Promise::first_short(const FleetTimeline& fleet, Days days) const {
  std::optional<Count> first;
  visit_short_days(fleet, days, [&](Count day) {
    first = day;
    return false;
  });
  return first;
}

std::vector<Days> Promise::short_stretches(const FleetTimeline& fleet, Days days) const {
  std::vector<Days> stretches;
  visit_short_days(fleet, days, [&](Count day) {
    if (stretches.empty() || stretches.back().last != day - 1) stretches.push_back({day, day});
    stretches.back().last = day;
    return true;
  });
  return stretches;
}

std::vector<Need> Promise::needs(const FleetTimeline& fleet, Days days) const {
  std::vector<Need> all;
  for (const Days& stretch : fleet.steady_stretches(days)) {
    for (Trial trial = 0; trial < fleet.trials(); ++trial)
      all.push_back({stretch.first, trial, highest_rps(stretch, trial)});
  }
  return all;
}

Count fewest_to_add(const FleetTimeline& fleet, std::vector<Need> needs, Count floor) {
  std::erase_if(needs, [&](const Need& need) { return !fleet.deployment(0).rates[need.trial]; });
  Count more = 0;
  for (const Need& need : needs) {
    more = std::max(more, fleet.fewest_more(need.rps, need.day, need.trial));
    if (floor > 0) more = std::max(more, floor - fleet.in_service(need.day));
  }
  std::erase_if(needs, [&](const Need& need) { return !fleet.is_mixed(need.day); });
  // The need that failed last is tried first, since it most likely fails again.
  const auto suffices = [&](Count replicas) {
    const auto unmet = std::ranges::find_if(
        needs, [&](const Need& need) { return !fleet.holds(need.rps, need.day, need.trial, replicas); });
    if (unmet != needs.end()) std::iter_swap(needs.begin(), unmet);
    return unmet == needs.end();
  };
  // One more replica can lower what a mixture carries, as when it tips a fast one into the half that 2N loses. So
  // the counts near the bound are tried in turn, and only those far from it by halving.
  constexpr Count kTriedInTurn = 256;
  for (const Count last = more + kTriedInTurn; more < last; ++more) {
    if (more > kMaxReplicas || suffices(more)) return more;
  }
  return fewest_that(more, kMaxReplicas + 1, suffices);
}

bool holds_today(const FleetTimeline& fleet, const DemandAndCapacity& balance) {
  if (!balance.replica_rate || !fleet.holds(balance.demand.peak_rps, 0)) return false;
  for (Trial trial = 1; trial < fleet.trials(); ++trial) {
    const Failover& failover = balance.failovers[trial - 1];
    if (!failover.service.replica_rate || !fleet.holds(failover.rps_at(1, 1), 0, trial)) return false;
  }
  return true;
}

}  // namespace capplan
