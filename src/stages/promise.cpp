#include "capplan/stages/promise.h"

#include "capplan/stages/forecast.h"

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

template <typename Visit>
void Promise::walk(const FleetTimeline& fleet, Days days, Visit visit) const {
  std::vector<double> carried(fleet.trials());
  for (const Days& stretch : fleet.steady_stretches(days)) {
    for (Trial trial = 0; trial < carried.size(); ++trial) carried[trial] = fleet.carries(stretch.first, trial);
    for (Count day = stretch.first; day <= stretch.last; ++day) {
      bool is_short = false;
      for (Trial trial = 0; trial < carried.size() && !is_short; ++trial)
        is_short = exceeds(rps(day, trial), carried[trial]);
      if (!visit(day, is_short)) return;
    }
  }
}

std::optional<Count> Promise::first_short(const FleetTimeline& fleet, Days days) const {
  std::optional<Count> first;
  walk(fleet, days, [&](Count day, bool is_short) {
    if (is_short) first = day;
    return !is_short;
  });
  return first;
}

bool Promise::is_kept(const FleetTimeline& fleet, Count day) const { return !first_short(fleet, {day, day}); }

std::vector<Days> Promise::short_stretches(const FleetTimeline& fleet, Days days) const {
  std::vector<Days> stretches;
  walk(fleet, days, [&](Count day, bool is_short) {
    if (!is_short) return true;
    if (stretches.empty() || stretches.back().last != day - 1) stretches.push_back({day, day});
    stretches.back().last = day;
    return true;
  });
  return stretches;
}

std::vector<Need> Promise::needs(const FleetTimeline& fleet, Days days) const {
  std::vector<Need> all;
  for (const Days& stretch : fleet.steady_stretches(days)) {
    for (Trial trial = 0; trial < fleet.trials(); ++trial) {
      // Growth alone is highest at one end, and so is a sum of growths. Only events can put a peak in between.
      const bool has_events =
          !inputs_->events.empty() || (trial != kFailureCase && !inputs_->inflows[trial - 1].from->events.empty());
      Need need{stretch.first, trial, std::max(rps(stretch.first, trial), rps(stretch.last, trial))};
      for (Count day = stretch.first + 1; has_events && day < stretch.last; ++day)
        need.rps = std::max(need.rps, rps(day, trial));
      all.push_back(need);
    }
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
