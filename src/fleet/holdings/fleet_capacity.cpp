// The members of `FleetTimeline` that say what the fleet carries. Replicas of one rate are simply counted, and replicas
// of several rates are placed in their zones by mixed_fleet.h.
#include <algorithm>
#include <cassert>
#include <numeric>

#include "capplan/fleet/holdings/fleet_timeline.h"
#include "fleet/holdings/mixed_fleet.h"

namespace capplan {
namespace {

Count total_replicas(const std::vector<Count>& replicas) { return std::reduce(replicas.begin(), replicas.end()); }

}  // namespace

const std::optional<ReplicaRate>& FleetTimeline::own_rate(FailureScenario scenario) const {
  assert(scenario < scenario_count());
  return deployments_[kOwnDeployment].rates[scenario];
}

bool FleetTimeline::is_mixed(const Counts& replicas) const {
  for (size_t kind = kOwnDeployment + 1; kind < deployments_.size(); ++kind) {
    if (replicas[kind] > 0 && deployments_[kind].rates != deployments_[kOwnDeployment].rates) return true;
  }
  return false;
}

double FleetTimeline::rps_with_nothing_down(const Counts& replicas, FailureScenario scenario) const {
  if (!is_mixed(replicas)) {
    const std::optional<ReplicaRate>& rate = own_rate(scenario);
    return rate ? rate->carries(total_replicas(replicas)) : 0;
  }

  // A plan may not mix kinds under Erlang C, but a what-if can. Each kind then queues by itself, which errs low.
  double rps = 0;
  for (size_t kind = 0; kind < deployments_.size(); ++kind) {
    const std::optional<ReplicaRate>& rate = deployments_[kind].rates[scenario];
    if (rate) rps += rate->carries(replicas[kind]);
  }
  return rps;
}

double FleetTimeline::rps_in_failure_case(const Counts& replicas) const {
  if (!is_mixed(replicas)) {
    const std::optional<ReplicaRate>& rate = own_rate(kFailureCase);
    return rate ? rate->carries(survivors(inputs_->factors, total_replicas(replicas))) : 0;
  }

  std::vector<ReplicasAtRate> kinds;
  kinds.reserve(deployments_.size());
  for (size_t kind = 0; kind < deployments_.size(); ++kind) {
    const std::optional<ReplicaRate>& rate = deployments_[kind].rates[kFailureCase];
    const Count count = replicas[kind];
    if (rate && count > 0) kinds.push_back({.rps = rate->carries(count) / count, .replicas = count});
  }
  return surviving_rps(inputs_->factors, std::move(kinds));
}

double FleetTimeline::carries(Count day, FailureScenario scenario, Count more) const {
  Counts replicas = count_serving(day);
  replicas[kOwnDeployment] += more;
  if (scenario == kFailureCase) return rps_in_failure_case(replicas);
  return rps_with_nothing_down(replicas, scenario);
}

double FleetTimeline::carries_without_failure(Count day) const {
  return rps_with_nothing_down(count_serving(day), kFailureCase);
}

bool FleetTimeline::can_carry(double rps, Count day, FailureScenario scenario, Count more) const {
  const Counts replicas = count_serving(day);
  const std::optional<ReplicaRate>& rate = own_rate(scenario);
  if (!rate || is_mixed(replicas)) return !exceeds(rps, carries(day, scenario, more));

  // Comparing counts agrees exactly with the sizing, and spares Erlang C its search for a load.
  Count replicas_up = total_replicas(replicas) + more;
  if (scenario == kFailureCase) replicas_up = survivors(inputs_->factors, replicas_up);
  return rate->needed(rps) <= replicas_up;
}

Count FleetTimeline::lower_bound_to_add(double rps, Count day, FailureScenario scenario) const {
  const std::optional<ReplicaRate>& rate = own_rate(scenario);
  if (!rate) return 0;
  const Factors& factors = inputs_->factors;
  const Counts replicas = count_serving(day);

  if (!is_mixed(replicas)) {
    Count required = rate->needed(rps);
    if (scenario == kFailureCase) required = fewest_surviving(factors, required);
    return std::max<Count>(0, required - total_replicas(replicas));
  }
  if (rate->uses_erlang()) return 0;

  // A failure takes the fullest zones and the fastest replicas, so it takes at least their even share of the whole.
  double required_rps = rps;
  if (scenario == kFailureCase) {
    const double copies = factors.redundancy.doubled ? 2 : 1;
    required_rps *= copies * factors.zones / (factors.zones - factors.lost());
  }
  const double missing_rps = required_rps - rps_with_nothing_down(replicas, scenario);
  return std::max<Count>(0, round_down(missing_rps / rate->effective_rps()));
}

}  // namespace capplan
