#include "capplan/findings/remeasure.h"

#include <fmt/format.h>

#include <cassert>

#include "capplan/plan/keys/fields.h"
#include "capplan/sizing/capacity.h"
#include "capplan/sizing/demand.h"

namespace capplan {
namespace {

/// Each figure of a mix, with the key that states it for the traffic.
constexpr std::array<std::pair<Maybe RequestMix::*, const char*>, 3> kMixKeys = {{
    {&RequestMix::prompt, "traffic.mean_prompt_tokens"_key},
    {&RequestMix::output, "traffic.mean_output_tokens"_key},
    {&RequestMix::cache_hit, "traffic.prefix_cache_hit"_key},
}};

/// Returns the setting that gives a replica's rate, in any of its units, or null.
const Setting* find_rate_setting(const ResolvedConfig& resolved) {
  for (const auto& [key, setting] : resolved.settings) {
    if (is_measured_rate_key(key)) return &setting;
  }
  return nullptr;
}

/// Returns whether the rate holds only for the present value of `key`. Result files are judged again against any SLO,
/// so the SLO matters only for a rate that was entered by hand.
bool does_rate_depend_on(const ResolvedConfig& resolved, const std::string& key) {
  if (has_trait(key, kDescribesDeployment)) return true;
  return has_trait(key, kDescribesSlo) && !find_rate_setting(resolved)->from_evidence();
}

/// Returns whether the plan states anything in the top-level section of `key`.
bool is_section_stated(const Settings& settings, const std::string& key) {
  const std::string section = split(key, '.')[0];
  return std::ranges::any_of(
      settings, [&](const auto& entry) { return is_under(entry.first, section) && !entry.second.is_default(); });
}

/// How to treat a key in a section of which the earlier settings say nothing.
enum class NewSections { kAreChanges, kOnlyDescribe };

Strings find_deployment_changes(const ResolvedConfig& before, const ResolvedConfig& after, NewSections new_sections) {
  Strings keys;
  for (const std::string& key : ordered_keys(after.settings)) {
    if (!does_rate_depend_on(after, key)) continue;

    if (const Setting* earlier = find_setting(before.settings, key)) {
      if (earlier->value != after.settings.at(key).value) keys.push_back(key);
    } else if (new_sections == NewSections::kAreChanges || is_section_stated(before.settings, key)) {
      keys.push_back(key);
    }
  }

  // The config may have changed under the same file name.
  const auto& old_shape = before.digest.shape;
  const auto& new_shape = after.digest.shape;
  if (keys.empty() && old_shape && new_shape && *old_shape != *new_shape) keys.emplace_back("model.from"_key);
  return keys;
}

/// Returns whether a figure of the mix has changed. Two logs never give the same mean, so a figure from a log may
/// move by 2%.
bool has_mix_figure_changed(Maybe before, Maybe after, const ResolvedConfig& resolved, const char* key) {
  constexpr double kLogNoise = 0.02;
  if (!before || !after) return false;

  const double slack = is_from_evidence(resolved.settings, key) ? kLogNoise : kTolerance;
  return std::abs(*before - *after) > slack * std::max({*before, *after, 1.0});
}

/// Returns the mix that the plan claims its capacity was measured on.
RequestMix find_claimed_mix(const Inputs& inputs) {
  return measured_mix(inputs.capacity, compute_demand(inputs.traffic).mix);
}

/// Returns whether the sibling uses the rate of the plan's top level, on the deployment that the top level states.
bool does_sibling_vouch_for_rate(const ResolvedConfig& sibling, const ResolvedConfig& resolved) {
  const Setting* rate = find_rate_setting(sibling);
  if (rate == nullptr || rate->from.tier != kPlanTier) return false;
  return has_same_measurement(sibling, resolved) && !find_unmeasured_in_layers(sibling, nullptr).any();
}

}  // namespace

bool has_same_measurement(const ResolvedConfig& a, const ResolvedConfig& b) {
  const Setting* first_rate = find_rate_setting(a);
  const Setting* second_rate = find_rate_setting(b);
  if (first_rate == nullptr || second_rate == nullptr || first_rate->value != second_rate->value) return false;

  const std::string source = text_of(b.settings, "capacity.source"_key);
  const bool has_new_source = !source.empty() && source != text_of(a.settings, "capacity.source"_key);
  const bool has_new_results = second_rate->from_evidence() && a.digest.sweep != b.digest.sweep;
  return !has_new_source && !has_new_results;
}

bool is_benchmark_inherited(const ResolvedConfig& resolved) {
  const int benchmark_tier = resolved.settings.at("capacity.from"_key).from.tier;
  return std::ranges::any_of(resolved.settings, [&](const auto& entry) {
    return has_trait(entry.first, kDescribesDeployment) && entry.second.from.since > benchmark_tier;
  });
}

UnmeasuredChanges find_unmeasured_in_variant(const ResolvedConfig& base, const ResolvedConfig& variant) {
  if (!has_same_measurement(base, variant)) return {};

  UnmeasuredChanges changes{.deployment = find_deployment_changes(base, variant, NewSections::kAreChanges)};
  const RequestMix before = compute_demand(base.inputs.traffic).mix;
  const RequestMix after = compute_demand(variant.inputs.traffic).mix;
  for (const auto& [figure, key] : kMixKeys) {
    // If the plan says what was measured, the capacity is lowered for the difference, and nothing is stale.
    const bool is_measured_figure_stated = (variant.inputs.capacity.measured_with.*figure).has_value();
    if (!is_measured_figure_stated && has_mix_figure_changed(before.*figure, after.*figure, variant, key)) {
      changes.mix.emplace_back(key);
    }
  }
  return changes;
}

UnmeasuredChanges find_unmeasured_in_edit(const ResolvedConfig& old_plan, const ResolvedConfig& new_plan) {
  if (!has_same_measurement(old_plan, new_plan)) return {};

  UnmeasuredChanges changes{.deployment = find_deployment_changes(old_plan, new_plan, NewSections::kOnlyDescribe)};
  const RequestMix before = find_claimed_mix(old_plan.inputs);
  const RequestMix after = find_claimed_mix(new_plan.inputs);
  for (const auto& [figure, key] : kMixKeys) {
    if (!has_mix_figure_changed(before.*figure, after.*figure, new_plan, key)) continue;

    // Moving capacity.measured_with to longer requests, or to fewer cache hits, claims a measurement that nobody made.
    bool claims_more = after.*figure > before.*figure;
    if (figure == &RequestMix::cache_hit) claims_more = after.*figure < before.*figure;
    const bool is_measured_figure_stated = (new_plan.inputs.capacity.measured_with.*figure).has_value();
    if (claims_more || !is_measured_figure_stated) changes.mix.emplace_back(key);
  }
  return changes;
}

UnmeasuredChanges find_unmeasured_in_layers(const ResolvedConfig& resolved, const ResolvedConfig* sibling) {
  const Setting* rate = find_rate_setting(resolved);
  if (rate == nullptr) return {};

  // Restating capacity.source in a layer says that the rate holds for that layer's deployment.
  int measured_tier = rate->from.tier;
  if (const Setting* source = find_setting(resolved.settings, "capacity.source"_key)) {
    measured_tier = std::max(measured_tier, source->from.tier);
  }

  UnmeasuredChanges changes;
  for (const auto& [key, setting] : resolved.settings) {
    const bool overrides_later = setting.from.replaces && setting.from.tier > measured_tier;
    if (overrides_later && does_rate_depend_on(resolved, key)) changes.deployment.push_back(key);
  }
  if (changes.any() || sibling == nullptr || measured_tier != kPlanTier) return changes;

  if (does_sibling_vouch_for_rate(*sibling, resolved)) {
    changes.deployment = find_deployment_changes(*sibling, resolved, NewSections::kAreChanges);
  }
  return changes;
}

Finding make_remeasure_finding(const UnmeasuredChanges& changes, const std::string& consequence) {
  assert(changes.any());
  constexpr size_t kMostKeysNamed = 4;
  Strings keys = changes.deployment;
  keys.insert(keys.end(), changes.mix.begin(), changes.mix.end());
  return finding(FindingCode::kCapacityNotRemeasured, keys[0],
                 fmt::format("{} changed, but the measured capacity did not. The old measurement may no longer "
                             "apply.{} Run the benchmark again. If the result is the same, say so in capacity.source.",
                             format_short_list(keys, kMostKeysNamed), consequence));
}

}  // namespace capplan
