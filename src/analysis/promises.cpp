#include "capplan/analysis/promises.h"

#include "capplan/plan/failover.h"
#include "capplan/stages/demand.h"

namespace capplan {
namespace {

constexpr double kNoLimit = std::numeric_limits<double>::infinity();

/// Something that a plan promises, and the keys that state it.
struct PromisedBy {
  Strings keys;
  double (*strength)(const Inputs&);  ///< more is a stronger promise
};

template <Metric Limited>
double tightness(const Inputs& in) {
  return -in.slo.limits[Limited].value_or(kNoLimit);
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
      {{"factors.redundancy"_key},
       [](const Inputs& in) -> double {
         return in.factors.redundancy.doubled ? kMaxReplicas : in.factors.redundancy.spares;
       }},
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
    if (!same_value(find_setting(before.settings, key), find_setting(after.settings, key)))
      weakened.push_back(KeyChange::of(key, before.settings, after.settings));
  };
  for (const PromisedBy& promise : promises()) {
    if (promise.strength(after.inputs) < promise.strength(before.inputs) - 1e-12)
      std::ranges::for_each(promise.keys, add_if_changed);
  }
  if (!failover_shares(after.settings).empty()) return weakened;
  for (const auto& [key, setting] : before.settings) {
    if (is_under(key, "fails_over_to"_key)) add_if_changed(key);
  }
  return weakened;
}

}  // namespace capplan
