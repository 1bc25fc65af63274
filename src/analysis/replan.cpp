#include "capplan/analysis/replan.h"

#include "capplan/plan/values.h"
#include "capplan/stages/evaluate.h"
#include "capplan/stages/forecast.h"

namespace capplan {
namespace {

constexpr std::array kRateKeys = {"traffic.peak_rps"_key, "traffic.mean_rps"_key, "traffic.requests_per_day"_key,
                                  "traffic.daily_users"_key};

void multiply(Settings& settings, const std::string& key, double factor) {
  if (settings.contains(key)) settings[key].value = clamp_to(*find_field(key), *number_of(settings, key) * factor);
}

/// The settings of `advanced(plan.inputs, days)`.
Settings forecast_settings(const Resolved& plan, Count days, Maybe planned) {
  Settings settings = plan.settings;
  const Inputs later = days > 0 ? advanced(plan.inputs, days) : plan.inputs;
  for (auto& [key, setting] : settings) setting.from.tier = kNoTier;
  for (const char* key : kRateKeys) multiply(settings, key, later.traffic.scale / plan.inputs.traffic.scale);
  multiply(settings, "cost.good_rps"_key, later.traffic.scale / plan.inputs.traffic.scale);
  const bool all_planned = plan.inputs.fleet.in_service == 0 && plan.inputs.fleet.holdings.empty() && planned;
  std::erase_if(settings, [&](const auto& entry) {
    const Strings parts = split(entry.first, '.');
    return parts[0] == "review" || (parts[0] == "events" && !later.events.contains(parts[1])) ||
           (is_under(entry.first, "fleet.holdings"_key) && !later.fleet.holdings.contains(parts[2])) ||
           (is_under(entry.first, "fleet.on_order"_key) && (all_planned || !later.fleet.on_order.contains(parts[2])));
  });
  if (later.as_of) settings["as_of"_key].value = later.as_of->text();
  if (all_planned || later.fleet.in_service > 0)
    settings["fleet.in_service"_key].value =
        all_planned ? *planned : std::min<double>(later.fleet.in_service, kMaxReplicas);
  return settings;
}

/// Observed rates in the plan's terms: before its scale, and with what was refused.
Layer in_plan_terms(Layer layer, double plan_scale) {
  const double served = 1 - number_of(layer.settings, "actual.rejected"_key).value_or(0);
  const Maybe own_scale = number_of(layer.settings, "traffic.scale"_key);
  for (const char* key : kRateKeys) {
    const Setting* rate = find_setting(layer.settings, key);
    if (rate == nullptr) continue;
    const bool sampled = rate->from_evidence() && rate->from.origin != kPrometheusOrigin;
    multiply(layer.settings, key, own_scale.value_or(sampled ? plan_scale : 1) / plan_scale / served);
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
  if (forecast.inputs.fleet.holdings.empty() || !seen.settings.contains("fleet.in_service"_key)) return;
  if (number_of(seen.settings, "fleet.in_service"_key) == FleetTimeline::of(forecast.inputs, {}).in_service(0))
    seen.settings["fleet.in_service"_key].value = static_cast<double>(forecast.inputs.fleet.in_service);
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
  Layer seen = in_plan_terms(actuals.layer, plan.inputs.traffic.scale);
  replan.fleet_is_assumed =
      std::ranges::none_of(seen.settings, [](const auto& entry) { return is_under(entry.first, "fleet"_key); });
  reconcile_fleet(seen, replan.forecast);

  EvidenceDigest digest = plan.digest;
  if (actuals.layer.settings.contains("traffic.peak_rps"_key)) digest.coarse = actuals.coarse;
  digest.mean_output_times_context.reset();
  // A count of good requests that was only forecast says nothing beside an observed mean.
  if (states_the_mean(seen.settings)) settings.erase("cost.good_rps"_key);
  apply_layer(settings, seen, 0);
  // A peak that was not observed takes the forecast, but it cannot be below an observed mean.
  if (const Demand now = demand_of(inputs_of(settings, digest).traffic);
      now.mean_rps > now.peak_rps && !actuals.layer.settings.contains("traffic.peak_rps"_key)) {
    multiply(settings, "traffic.peak_rps"_key, *now.mean_rps / now.peak_rps);
  }
  replan.actual = resolved_from(std::move(settings), digest, plan);
  refuse_if_any(problems_of(replan.actual.settings, replan.actual.inputs, {}));
  return replan;
}

std::vector<KeyChange> edits_for(const Resolved& plan, const Replan& replan) {
  Settings wanted = replan.actual.settings;
  const Measurement& capacity = replan.actual.inputs.capacity;
  const Mix now = demand_of(replan.actual.inputs.traffic).mix;
  // Otherwise the new lengths would pass for those that were measured.
  for (const auto& [figure, name] :
       {std::pair(&Mix::prompt, "mean_prompt_tokens"), std::pair(&Mix::output, "mean_output_tokens"),
        std::pair(&Mix::cache_hit, "prefix_cache_hit")}) {
    if (!(capacity.measured_with.*figure) && capacity.assumed_mix.*figure &&
        capacity.assumed_mix.*figure != now.*figure) {
      wanted[std::string("capacity.measured_with."_key) + name].value = *(capacity.assumed_mix.*figure);
    }
  }
  // Typed into the plan, a coarse series' peak has to include its burst.
  const auto add_burst = [](Settings& settings, const Traffic& traffic) {
    if (traffic.peak_is_coarse) multiply(settings, "traffic.peak_rps"_key, traffic.burst);
  };
  Settings stated = plan.settings;
  if (!same_value(find_setting(stated, "traffic.peak_rps"_key), find_setting(wanted, "traffic.peak_rps"_key))) {
    add_burst(stated, plan.inputs.traffic);
    add_burst(wanted, replan.actual.inputs.traffic);
  }
  Settings all = wanted;
  all.insert(plan.settings.begin(), plan.settings.end());
  std::vector<KeyChange> edits;
  for (const std::string& key : ordered_keys(all)) {
    const Setting* before = find_setting(stated, key);
    const Setting* after = find_setting(wanted, key);
    if (same_value(before, after) || (after == nullptr && !before->is_typed())) continue;
    edits.push_back({key, before == nullptr ? std::nullopt : std::optional(before->value),
                     after == nullptr ? std::nullopt : std::optional(after->value)});
  }
  return edits;
}

}  // namespace capplan
