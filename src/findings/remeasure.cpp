#include "capplan/findings/remeasure.h"

#include <fmt/format.h>

#include <tuple>
#include "capplan/plan/keys/fields.h"
#include "capplan/sizing/capacity.h"
#include "capplan/sizing/demand.h"

namespace capplan {
namespace {

constexpr std::array<std::pair<Maybe Mix::*, const char*>, 3> kMixKeys = {
    {{&Mix::prompt, "traffic.mean_prompt_tokens"_key},
     {&Mix::output, "traffic.mean_output_tokens"_key},
     {&Mix::cache_hit, "traffic.prefix_cache_hit"_key}}};

const Setting* capacity_setting(const Resolved& resolved) {
  for (const auto& [key, setting] : resolved.settings) {
    if (states_the_rate(key)) return &setting;
  }
  return nullptr;
}

/// A sweep is judged again against any SLO, so only a typed figure belongs to one.
bool conditions(const Resolved& resolved, const std::string& key) {
  return has_trait(key, kOfTheDeployment) ||
         (has_trait(key, kOfTheSlo) && !capacity_setting(resolved)->from_evidence());
}

bool section_is_stated(const Settings& settings, const std::string& key) {
  const std::string section = split(key, '.')[0];
  return std::ranges::any_of(
      settings, [&](const auto& entry) { return is_under(entry.first, section) && !entry.second.is_default(); });
}

Strings changed_deployment(const Resolved& before, const Resolved& after, bool may_describe) {
  Strings keys;
  for (const std::string& key : ordered_keys(after.settings)) {
    const Setting* old = find_setting(before.settings, key);
    if (!conditions(after, key) || (old != nullptr && old->value == after.settings.at(key).value)) continue;
    if (old != nullptr || !may_describe || section_is_stated(before.settings, key)) keys.push_back(key);
  }
  const auto& [old_shape, new_shape] = std::tie(before.digest.shape, after.digest.shape);
  if (keys.empty() && old_shape && new_shape && *old_shape != *new_shape) keys.emplace_back("model.from"_key);
  return keys;
}

/// Logs never give the same mean twice, so a small move in one is no change of mix.
bool differs(Maybe a, Maybe b, const Resolved& resolved, const char* key) {
  const double slack = is_from_evidence(resolved.settings, key) ? 0.02 : kTolerance;
  return a && b && std::abs(*a - *b) > slack * std::max({*a, *b, 1.0});
}

}  // namespace

bool same_measurement(const Resolved& a, const Resolved& b) {
  const Setting* first = capacity_setting(a);
  const Setting* second = capacity_setting(b);
  if (first == nullptr || second == nullptr || first->value != second->value) return false;
  const std::string source = text_of(b.settings, "capacity.source"_key);
  return (source.empty() || source == text_of(a.settings, "capacity.source"_key)) &&
         (!second->from_evidence() || a.digest.sweep == b.digest.sweep);
}

bool benchmark_is_inherited(const Resolved& resolved) {
  const int named_in = resolved.settings.at("capacity.from"_key).from.tier;
  return std::ranges::any_of(resolved.settings, [&](const auto& entry) {
    return has_trait(entry.first, kOfTheDeployment) && entry.second.from.since > named_in;
  });
}

Unmeasured unmeasured_in_variant(const Resolved& base, const Resolved& variant) {
  if (!same_measurement(base, variant)) return {};
  Unmeasured changes{changed_deployment(base, variant, false)};
  const Mix before = demand_of(base.inputs.traffic).mix;
  const Mix after = demand_of(variant.inputs.traffic).mix;
  for (const auto& [figure, key] : kMixKeys) {
    if (!(variant.inputs.capacity.measured_with.*figure) && differs(before.*figure, after.*figure, variant, key))
      changes.mix.emplace_back(key);
  }
  return changes;
}

Unmeasured unmeasured_in_edit(const Resolved& old_plan, const Resolved& new_plan) {
  if (!same_measurement(old_plan, new_plan)) return {};
  Unmeasured changes{changed_deployment(old_plan, new_plan, true)};
  const auto measured = [](const Inputs& in) { return measured_mix(in.capacity, demand_of(in.traffic).mix); };
  const Mix before = measured(old_plan.inputs);
  const Mix after = measured(new_plan.inputs);
  for (const auto& [figure, key] : kMixKeys) {
    // Moving measured_with along with the traffic claims a measurement that nobody made.
    const bool claims_more =
        figure == &Mix::cache_hit ? after.*figure < before.*figure : after.*figure > before.*figure;
    if (differs(before.*figure, after.*figure, new_plan, key) &&
        (claims_more || !(new_plan.inputs.capacity.measured_with.*figure)))
      changes.mix.emplace_back(key);
  }
  return changes;
}

Unmeasured unmeasured_in_layers(const Resolved& resolved, const Resolved* sibling) {
  Unmeasured changes;
  const Setting* capacity = capacity_setting(resolved);
  if (capacity == nullptr) return changes;
  const Setting* source = find_setting(resolved.settings, "capacity.source"_key);
  const int measured_in = std::max(capacity->from.tier, source == nullptr ? kNoTier : source->from.tier);
  for (const auto& [key, setting] : resolved.settings) {
    if (conditions(resolved, key) && setting.from.replaces && setting.from.tier > measured_in)
      changes.deployment.push_back(key);
  }
  const Setting* shared = sibling == nullptr ? nullptr : capacity_setting(*sibling);
  if (!changes.any() && shared != nullptr && measured_in == kPlanTier && shared->from.tier == kPlanTier &&
      same_measurement(*sibling, resolved) && !unmeasured_in_layers(*sibling, nullptr).any()) {
    changes.deployment = changed_deployment(*sibling, resolved, false);
  }
  return changes;
}

Finding remeasure_finding(const Unmeasured& changes, const std::string& consequence) {
  Strings keys = changes.deployment;
  keys.insert(keys.end(), changes.mix.begin(), changes.mix.end());
  return finding(FindingCode::kCapacityNotRemeasured, keys[0],
                 fmt::format("{} changed, but the measured capacity did not.{} Benchmark it again; if the result is "
                             "the same, say so in capacity.source.",
                             listed_first(keys, 4), consequence));
}

}  // namespace capplan
