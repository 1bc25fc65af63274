#include "diff/weakened.h"

#include <limits>

#include "capplan/fleet/evaluate.h"
#include "capplan/plan/failover.h"

namespace capplan {
namespace {

/// Something that a plan guarantees, and the keys that state it.
struct PlanTarget {
  Strings keys;
  /// Returns a number that is larger for a stronger guarantee, or nothing where the target does not apply.
  Maybe (*strength)(const Inputs&);
};

/// A lower limit on a latency is a stronger guarantee, and no limit is the weakest.
template <Metric Limited>
Maybe rate_latency_limit(const Inputs& inputs) {
  return -inputs.slo.limits[Limited].value_or(std::numeric_limits<double>::infinity());
}

/// An attainment counts the requests that meet all limits at once, which is stronger than a percentile of each limit
/// by itself. With a single limit, the two are the same.
Maybe rate_joint_limits(const Inputs& inputs) {
  if (std::ranges::count_if(inputs.slo.limits, &Maybe::has_value) < 2) return std::nullopt;
  return inputs.slo.attainment ? 1 : 0;
}

Maybe rate_burst(const Inputs& inputs) {
  if (!uses_burst(inputs.traffic)) return std::nullopt;
  return inputs.traffic.burst;
}

const std::vector<PlanTarget>& plan_targets() {
  using In = const Inputs&;
  static const std::vector<PlanTarget> targets = {
      {{"slo.ttft"_key}, rate_latency_limit<kTtft>},
      {{"slo.tpot"_key}, rate_latency_limit<kTpot>},
      {{"slo.e2e"_key}, rate_latency_limit<kE2e>},
      {{"slo.itl"_key}, rate_latency_limit<kItl>},
      {{"slo.attainment"_key, "slo.percentile"_key}, [](In plan) -> Maybe { return 1 - plan.slo.allowance(); }},
      {{"capacity.basis"_key}, [](In plan) -> Maybe { return plan.capacity.basis == Basis::kSlo ? 1 : 0; }},
      {{"traffic.window"_key}, [](In plan) -> Maybe { return -plan.traffic.window; }},
      {{"traffic.burst"_key}, rate_burst},
      {{"factors.zones"_key, "factors.zones_lost"_key}, [](In plan) -> Maybe { return plan.factors.lost(); }},
      {{"slo.attainment"_key, "slo.percentile"_key}, rate_joint_limits},
      {{"factors.forecast_error"_key}, [](In plan) -> Maybe { return plan.factors.forecast_error; }},
      {{"factors.monthly_growth"_key}, [](In plan) -> Maybe { return plan.factors.monthly_growth; }},
      {{"factors.horizon_months"_key}, [](In plan) -> Maybe { return plan.factors.horizon_months.value_or(0); }},
      {{"factors.target_utilization"_key},
       [](In plan) -> Maybe { return -plan.factors.target_utilization.value_or(1); }},
      {{"factors.kv_overhead"_key}, [](In plan) -> Maybe { return plan.factors.kv_overhead; }},
      {{"factors.max_wait_probability"_key}, [](In plan) -> Maybe { return -plan.factors.max_wait_probability; }},
      {{"fleet.min_replicas"_key}, [](In plan) -> Maybe { return plan.fleet.min_replicas; }},
  };
  return targets;
}

bool is_weakened(const PlanTarget& target, const Inputs& before, const Inputs& after) {
  constexpr double kRoundingNoise = 1e-12;
  const Maybe old_strength = target.strength(before);
  const Maybe new_strength = target.strength(after);
  return old_strength && new_strength && *new_strength < *old_strength - kRoundingNoise;
}

/// Returns the spare replicas of a redundancy under the load of `inputs`. Those of 2N depend on the load.
Count count_spares(const Redundancy& redundancy, const Inputs& inputs) {
  if (!redundancy.doubled) return redundancy.spares;
  const Result result = evaluate_size(inputs);
  return result.sizing ? result.sizing->base : kMaxReplicas;
}

/// Both sides are counted under the new plan's load, so that less traffic alone weakens nothing.
bool has_fewer_spares(const Inputs& before, const Inputs& after) {
  if (before.factors.redundancy.doubled && after.factors.redundancy.doubled) return false;
  return count_spares(after.factors.redundancy, after) < count_spares(before.factors.redundancy, after);
}

/// Lists the keys that would weaken the plan if they had changed. It may name a key twice.
Strings list_suspect_keys(const ResolvedConfig& before, const ResolvedConfig& after) {
  Strings keys;
  for (const PlanTarget& target : plan_targets()) {
    if (is_weakened(target, before.inputs, after.inputs))
      keys.insert(keys.end(), target.keys.begin(), target.keys.end());
  }
  if (has_fewer_spares(before.inputs, after.inputs)) keys.emplace_back("factors.redundancy"_key);

  // An event that is still to come may have been removed, or made smaller.
  for (const auto& [name, event] : before.inputs.events) {
    const auto kept = after.inputs.events.find(name);
    const double new_scale = kept == after.inputs.events.end() ? 1 : kept->second.scale;
    if (event.date >= after.inputs.as_of && new_scale < event.scale) keys.push_back("events."_key + name + ".scale");
  }

  for (const auto& [key, setting] : after.settings) {
    if (is_under(key, "accept"_key) && !before.settings.contains(key)) keys.push_back(key);
  }
  if (failover_shares(after.settings).empty()) {
    for (const auto& [key, setting] : before.settings) {
      if (is_under(key, "fails_over_to"_key)) keys.push_back(key);
    }
  }
  return keys;
}

}  // namespace

std::vector<KeyChange> find_weakened_targets(const ResolvedConfig& before, const ResolvedConfig& after) {
  std::vector<KeyChange> changes;
  for (const std::string& key : list_suspect_keys(before, after)) {
    const bool is_unchanged = is_same_value(find_setting(before.settings, key), find_setting(after.settings, key));
    const bool is_listed = std::ranges::find(changes, key, &KeyChange::key) != changes.end();
    if (!is_unchanged && !is_listed) changes.push_back(KeyChange::of(key, before.settings, after.settings));
  }
  return changes;
}

}  // namespace capplan
