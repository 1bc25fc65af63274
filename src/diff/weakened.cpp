#include "diff/promises.h"

#include "capplan/fleet/evaluate.h"
#include "capplan/plan/failover.h"

namespace capplan {
namespace {

constexpr double kNoLimit = std::numeric_limits<double>::infinity();

/// Something that a plan promises, and the keys that state it.
struct PromisedBy {
  Strings keys;
  double (*strength)(const Inputs&);  ///< more is a stronger promise; NaN where it does not apply
};

template <Metric Limited>
double tightness(const Inputs& in) {
  return -in.slo.limits[Limited].value_or(kNoLimit);
}

/// An attainment is of requests that meet all limits at once, and a percentile is of each limit by itself.
double limits_met_together(const Inputs& in) {
  if (std::ranges::count_if(in.slo.limits, &Maybe::has_value) < 2) return std::nan("");
  return in.slo.attainment ? 1 : 0;
}

/// Both sides are counted for the new plan's load, since the spares of 2N depend on it.
bool has_fewer_spares(const Inputs& before, const Inputs& after) {
  const auto spares = [&](const Redundancy& redundancy) {
    if (!redundancy.doubled) return redundancy.spares;
    const Result result = evaluate_size(after);
    return result.sizing ? result.sizing->base : kMaxReplicas;
  };
  if (before.factors.redundancy.doubled && after.factors.redundancy.doubled) return false;
  return spares(after.factors.redundancy) < spares(before.factors.redundancy);
}

/// Events that are still to come, and for which the plan now provides less.
Strings lessened_events(const Inputs& before, const Inputs& after) {
  Strings keys;
  for (const auto& [name, event] : before.events) {
    const auto now = after.events.find(name);
    if (event.date >= after.as_of && (now == after.events.end() ? 1 : now->second.scale) < event.scale)
      keys.push_back("events."_key + name + ".scale");
  }
  return keys;
}

const std::vector<PromisedBy>& promises() {
  static const std::vector<PromisedBy> all = {
      {{"slo.ttft"_key}, tightness<kTtft>},
      {{"slo.tpot"_key}, tightness<kTpot>},
      {{"slo.e2e"_key}, tightness<kE2e>},
      {{"slo.itl"_key}, tightness<kItl>},
      {{"slo.attainment"_key, "slo.percentile"_key}, [](const Inputs& in) { return 1 - in.slo.allowance(); }},
      {{"capacity.basis"_key}, [](const Inputs& in) { return in.capacity.basis == Basis::kSlo ? 1.0 : 0.0; }},
      {{"traffic.window"_key}, [](const Inputs& in) { return -in.traffic.window; }},
      {{"traffic.burst"_key},
       [](const Inputs& in) { return uses_burst(in.traffic) ? in.traffic.burst : std::nan(""); }},
      {{"factors.zones"_key, "factors.zones_lost"_key}, [](const Inputs& in) -> double { return in.factors.lost(); }},
      {{"slo.attainment"_key, "slo.percentile"_key}, limits_met_together},
      {{"factors.forecast_error"_key}, [](const Inputs& in) { return in.factors.forecast_error; }},
      {{"factors.monthly_growth"_key}, [](const Inputs& in) { return in.factors.monthly_growth; }},
      {{"factors.horizon_months"_key}, [](const Inputs& in) { return in.factors.horizon_months.value_or(0); }},
      {{"factors.target_utilization"_key}, [](const Inputs& in) { return -in.factors.target_utilization.value_or(1); }},
      {{"factors.kv_overhead"_key}, [](const Inputs& in) { return in.factors.kv_overhead; }},
      {{"factors.max_wait_probability"_key}, [](const Inputs& in) { return -in.factors.max_wait_probability; }},
      {{"fleet.min_replicas"_key}, [](const Inputs& in) -> double { return in.fleet.min_replicas; }}};
  return all;
}

}  // namespace

std::vector<KeyChange> weakened_promises(const Resolved& before, const Resolved& after) {
  std::vector<KeyChange> weakened;
  const auto add_if_changed = [&](const std::string& key) {
    if (!same_value(find_setting(before.settings, key), find_setting(after.settings, key)) &&
        std::ranges::count(weakened, key, &KeyChange::key) == 0)
      weakened.push_back(KeyChange::of(key, before.settings, after.settings));
  };
  for (const PromisedBy& promise : promises()) {
    if (promise.strength(after.inputs) < promise.strength(before.inputs) - 1e-12)
      std::ranges::for_each(promise.keys, add_if_changed);
  }
  if (has_fewer_spares(before.inputs, after.inputs)) add_if_changed("factors.redundancy"_key);
  std::ranges::for_each(lessened_events(before.inputs, after.inputs), add_if_changed);
  for (const auto& [key, setting] : after.settings) {
    if (is_under(key, "accept"_key) && !before.settings.contains(key)) add_if_changed(key);
  }
  if (!failover_shares(after.settings).empty()) return weakened;
  for (const auto& [key, setting] : before.settings) {
    if (is_under(key, "fails_over_to"_key)) add_if_changed(key);
  }
  return weakened;
}

}  // namespace capplan
