// The rules about a pool that gets its requests from a migration.
#include <algorithm>

#include "capplan/sizing/demand.h"
#include "findings/rules.h"

namespace capplan {
namespace {

/// Returns the keys of a new pool's forecast that no old pool of it has too.
Strings list_own_forecast_keys(const Inputs& pool) {
  Strings keys;
  const auto add_if_own = [&](const std::string& key, double neutral, const auto& value_in) {
    const auto has_it_too = [&](const Arrival& arrival) { return value_in(*arrival.from) == value_in(pool); };
    if (value_in(pool) != neutral && std::ranges::none_of(pool.arrivals, has_it_too)) keys.push_back(key);
  };
  add_if_own("traffic.burst"_key, 1, [](const Inputs& inputs) { return inputs.traffic.burst; });
  add_if_own("traffic.scale"_key, 1, [](const Inputs& inputs) { return inputs.traffic.scale; });
  add_if_own("factors.forecast_error"_key, 0, [](const Inputs& inputs) { return inputs.factors.forecast_error; });
  add_if_own("factors.monthly_growth"_key, 0, [](const Inputs& inputs) { return inputs.factors.monthly_growth; });
  for (const auto& event : pool.events) {
    add_if_own("events."_key + event.first + ".scale", 1, [&](const Inputs& inputs) {
      return inputs.events.contains(event.first) ? inputs.events.at(event.first).scale : 1;
    });
  }
  return keys;
}

}  // namespace

void review_arrivals(Findings& findings, const ResolvedConfig& resolved) {
  const Inputs& inputs = resolved.inputs;
  if (inputs.arrivals.empty()) return;

  const Setting* peak = find_setting(resolved.settings, "traffic.peak_rps"_key);
  if (peak != nullptr && peak->is_typed() && peak->is_for_all_pools()) {
    add_finding(findings, FindingCode::kCountedInEachPool, "traffic.peak_rps"_key,
                "traffic.peak_rps is set at the top level, so this pool gets that peak in addition to the requests "
                "that move from {}. The same traffic may be counted twice. Move traffic.peak_rps into the pools that "
                "have the traffic today.",
                inputs.arrivals[0].pool);
  }
  if (compute_demand(inputs.traffic).peak_rps > 0) return;

  for (const std::string& key : list_own_forecast_keys(inputs)) {
    const Setting* setting = find_setting(resolved.settings, key);
    if (setting == nullptr || setting->is_for_all_pools()) continue;
    Finding& added = add_finding(findings, FindingCode::kFactorUnused, key,
                                 "{} has no effect on this pool, because migrated requests keep the forecast of their "
                                 "old pool. The fleet is sized without it. Move the key to the pool {}, or remove it.",
                                 key, inputs.arrivals[0].pool);
    added.severity = Severity::kWarning;
    added.withholds_order = true;
  }
}

}  // namespace capplan
