#include "plan/layers.h"

#include <algorithm>

#include "capplan/model/gpus.h"
#include "capplan/plan/keys/values.h"
#include "capplan/plan/resolved.h"

namespace capplan {
namespace {

/// Returns the catalogue's GPU if `key` is the `replica.gpu` of a pool or a holding and names one, and otherwise null.
const Gpu* find_named_gpu(const std::string& key, const Value& value) {
  const auto* name = std::get_if<std::string>(&value);
  if (name == nullptr || !key.ends_with("replica.gpu"_key)) return nullptr;
  return find_gpu(*name);
}

/// Drops the values of weaker layers that a new value of `key` makes untrue, such as the median of an old mean.
void drop_outdated(Settings& settings, const std::string& key, const Value& value) {
  const HoldingKey parts = split_holding_key(key);
  if (parts.inner == "replica.gpu"_key && find_named_gpu(key, value) != nullptr) {
    settings.erase(parts.prefix + "replica.gpu_memory"_key);
  }

  const KeySpec* field = find_key_spec(parts.inner);
  if (field == nullptr || field->rules.outdates.empty()) return;
  const std::string pattern = parts.prefix + std::string(field->rules.outdates);
  std::erase_if(settings, [&](const auto& entry) { return glob_match(pattern, entry.first); });
}

/// A layer that brings another deployment with its own capacity has no use for the mixes measured on the old one.
void drop_foreign_mixes(Settings& settings, const Layer& layer, int tier) {
  bool has_capacity = false;
  bool has_deployment = false;
  for (const auto& [key, setting] : layer.settings) {
    if (gives_capacity(key)) has_capacity = true;
    if (affects_measurement(key)) has_deployment = true;
  }
  if (!has_capacity || !has_deployment) return;

  std::erase_if(settings, [&](const auto& entry) {
    return is_under(entry.first, "capacity.other_mixes"_key) && entry.second.from.tier < tier;
  });
}

/// Stores a setting, and records how it relates to the one that it replaces.
void store_setting(Settings& settings, const std::string& key, Setting setting, int tier) {
  // With the catalogue's spelling, "h100" over "H100" is no change.
  if (const Gpu* gpu = find_named_gpu(key, setting.value)) setting.value = std::string(gpu->name);

  setting.from.tier = tier;
  setting.from.since = tier;
  setting.from.replaces = false;
  if (const Setting* old = find_setting(settings, key)) {
    if (old->value == setting.value) {
      setting.from.since = old->from.since;
    } else {
      setting.from.replaces = old->from.tier < tier;
    }
  }
  settings[key] = std::move(setting);
}

bool is_variant_tier(int tier) { return tier >= kVariantTier && tier <= kSetPoolVariantTier; }

Settings parse_defaults() {
  Settings defaults;
  for (const KeySpec& field : key_table()) {
    if (field.default_text.empty()) continue;
    defaults[field.key] = {.value = *parse_value(field, field.default_text).value, .from = {kDefaultOrigin}};
  }
  return defaults;
}

}  // namespace

void apply_layer(Settings& settings, const Layer& layer, int tier) {
  drop_foreign_mixes(settings, layer, tier);
  for (const std::string& section : layer.removed) {
    std::erase_if(settings, [&](const auto& entry) { return is_under(entry.first, section); });
  }

  // Everything is dropped before anything is stored, so that the layer's keys cannot drop each other.
  for (const auto& [key, setting] : layer.settings) {
    for (const std::string& rival : find_rivals(key, settings)) settings.erase(rival);
    const Setting* old = find_setting(settings, key);
    if (old == nullptr || old->value != setting.value) drop_outdated(settings, key, setting.value);
  }
  for (const auto& [key, setting] : layer.settings) store_setting(settings, key, setting, tier);
}

void add_defaults(Settings& settings) {
  static const Settings defaults = parse_defaults();
  settings.insert(defaults.begin(), defaults.end());
}

void drop_foreign_kv_pool(Settings& settings, Settings measured_on, const Settings* pool) {
  add_defaults(measured_on);
  const auto is_kv_pool = [](const auto& entry) { return has_trait(entry.first, kMeasuredKvPool); };
  const auto kv_pool = std::ranges::find_if(settings, is_kv_pool);
  if (kv_pool == settings.end()) return;
  const bool is_inherited_by_variant = pool != nullptr && !is_variant_tier(kv_pool->second.from.tier);

  const auto changes_the_pool = [&](const auto& entry) {
    const auto& [key, setting] = entry;
    if (!has_trait(key, kSizesKvPool)) return false;
    const Setting* measured = find_setting(measured_on, key);
    if (measured != nullptr) return !is_same_value(measured, &setting);
    return is_inherited_by_variant && !is_same_value(find_setting(*pool, key), &setting);
  };
  if (std::ranges::any_of(settings, changes_the_pool)) std::erase_if(settings, is_kv_pool);
}

}  // namespace capplan
