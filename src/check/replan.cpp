#include "capplan/check/replan.h"

#include "capplan/fleet/evaluate.h"
#include "capplan/plan/keys/values.h"
#include "capplan/sizing/forecast.h"

namespace capplan {
namespace {

/// The settings of `advanced(plan.inputs, days)`.
Settings forecast_settings(const Resolved& plan, Count days, Maybe planned) {
  Settings settings = plan.settings;
  const Inputs later = days > 0 ? advanced(plan.inputs, days) : plan.inputs;
  for (auto& [key, setting] : settings) setting.from.tier = kNoTier;
  for (const char* key : kRateKeys) multiply_setting(settings, key, later.traffic.scale / plan.inputs.traffic.scale);
  multiply_setting(settings, "cost.good_rps"_key, later.traffic.scale / plan.inputs.traffic.scale);
  const bool all_planned = planned && stated_in_service(settings) == 0 && !states_holdings(settings);
  // A delivery that has arrived becomes part of the fleet in service.
  double in_service = stated_in_service(settings);
  Strings gone = {"review"};
  for (const auto& [key, contract] : plan.inputs.fleet.holdings) {
    const bool is_order = is_under(key, "fleet.on_order"_key);
    const bool has_arrived = is_order && days > 0 && contract.starts <= later.as_of;
    if (has_arrived) in_service += contract.replicas;
    if (has_arrived || (is_order && all_planned) || !later.fleet.holdings.contains(key)) gone.push_back(key);
  }
  for (const auto& [name, event] : plan.inputs.events) {
    if (!later.events.contains(name)) gone.push_back("events."_key + name);
  }
  apply_layer(settings, {.removed = gone}, kNoTier);
  if (later.as_of) settings["as_of"_key].value = later.as_of->text();
  if (all_planned || in_service > 0)
    settings["fleet.in_service"_key].value = all_planned ? *planned : std::min<double>(in_service, kMaxReplicas);
  return settings;
}

/// Observed rates in the plan's terms: before its scale, and with what was refused.
Layer in_plan_terms(const PoolActuals& actuals, double plan_scale) {
  Layer layer = actuals.layer;
  const Maybe own_scale = number_of(layer.settings, "traffic.scale"_key);
  for (const char* key : kRateKeys) {
    const Setting* rate = find_setting(layer.settings, key);
    if (rate == nullptr) continue;
    const bool is_logged = rate->from_evidence() && rate->from.origin != kPrometheusOrigin;
    const double scale = own_scale.value_or(is_logged ? plan_scale : 1) / plan_scale;
    multiply_setting(layer.settings, key, scale / share_observed(actuals, is_logged));
  }
  std::erase_if(layer.settings, [](const auto& entry) {
    return is_under(entry.first, "actual") || entry.first == "traffic.scale"_key;
  });
  return layer;
}

/// Beside holdings, `fleet.in_service` counts the other replicas. A count that is the whole forecast fleet can only be
/// meant as that, and must not be added to it. A holding that has ended is not brought back by its count.
void reconcile_fleet(Layer& seen, const Resolved& forecast) {
  std::erase_if(seen.settings, [&](const auto& entry) {
    return is_under(entry.first, "fleet.holdings"_key) && !forecast.settings.contains(entry.first);
  });
  if (!states_holdings(forecast.settings) || !seen.settings.contains("fleet.in_service"_key)) return;
  if (number_of(seen.settings, "fleet.in_service"_key) == FleetTimeline::of(forecast.inputs, {}).in_service(0))
    seen.settings["fleet.in_service"_key].value = stated_in_service(forecast.settings);
}

Resolved resolved_from(Settings settings, const EvidenceDigest& digest, const Resolved& plan) {
  Resolved resolved{std::move(settings), digest};
  resolved.inputs = with_mix_measured_at(inputs_of(resolved.settings, digest), plan.inputs);
  return resolved;
}

}  // namespace

bool states_the_mean(const Settings& settings) {
  return std::ranges::any_of(kMeanKeys, [&](const char* key) { return settings.contains(key); });
}

double stated_in_service(const Settings& settings) { return number_of(settings, "fleet.in_service"_key).value_or(0); }

bool states_holdings(const Settings& settings) { return !map_of(settings, "fleet.holdings"_key).empty(); }

double share_observed(const PoolActuals& actuals, bool is_logged) {
  const double rejected = number_of(actuals.layer.settings, "actual.rejected"_key).value_or(0);
  const double in_the_log = is_logged && actuals.log ? actuals.log->rejected_share : 0;
  return rejected > in_the_log ? (1 - rejected) / (1 - in_the_log) : 1;
}

void add_inflow(Replan& replan, Inflow inflow, const Replan& sender) {
  inflow.from = as_sender(sender.forecast.inputs);
  replan.forecast.inputs.inflows.push_back(inflow);
  inflow.from = as_sender(sender.actual.inputs);
  replan.actual.inputs.inflows.push_back(std::move(inflow));
}

Replan replan_of(const Resolved& plan, Maybe planned, MaybeDate date, const PoolActuals& actuals) {
  const Count days = date && plan.inputs.as_of ? std::max<Count>(0, *date - *plan.inputs.as_of) : 0;
  Replan replan;
  Settings settings = forecast_settings(plan, days, planned);
  if (date && !plan.inputs.as_of) settings["as_of"_key].value = date->text();
  replan.forecast = resolved_from(settings, plan.digest, plan);
  Layer seen = in_plan_terms(actuals, plan.inputs.traffic.scale);
  replan.fleet_is_assumed =
      std::ranges::none_of(seen.settings, [](const auto& entry) { return is_under(entry.first, "fleet"_key); });
  reconcile_fleet(seen, replan.forecast);

  EvidenceDigest digest = plan.digest;
  if (actuals.layer.settings.contains("traffic.peak_rps"_key)) digest.coarse = actuals.coarse;
  if (actuals.log) digest.windows = actuals.log->windows;
  digest.mean_output_times_context.reset();
  // A count of good requests that was only forecast says nothing beside an observed mean.
  if (states_the_mean(seen.settings)) settings.erase("cost.good_rps"_key);
  apply_layer(settings, seen, 0);
  // A peak that was not observed takes the forecast, but it cannot be below an observed mean.
  if (const Demand now = demand_of(inputs_of(settings, digest).traffic);
      now.mean_rps > now.peak_rps && !actuals.layer.settings.contains("traffic.peak_rps"_key)) {
    multiply_setting(settings, "traffic.peak_rps"_key, *now.mean_rps / now.peak_rps);
  }
  replan.actual = resolved_from(std::move(settings), digest, plan);
  refuse_if_any(problems_of(replan.actual.settings, replan.actual.inputs, {}));
  return replan;
}

}  // namespace capplan
