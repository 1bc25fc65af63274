#include "capplan/plan/resolved.h"

#include "capplan/model/gpus.h"
#include "capplan/plan/keys/values.h"

namespace capplan {
namespace {

/// Values of weaker layers that `key` makes untrue, beside its rivals.
void drop_superseded(Settings& settings, const std::string& key, const Setting& setting) {
  const HeldKey held = held_key(key);
  if (held.inner == "replica.gpu"_key && find_gpu(std::get<std::string>(setting.value)) != nullptr)
    settings.erase(held.prefix + "replica.gpu_memory"_key);
  const Field* field = find_field(held.inner);
  if (field == nullptr || field->rules.outdates.empty()) return;
  const std::string outdated = held.prefix + std::string(field->rules.outdates);
  std::erase_if(settings, [&](const auto& old) { return glob_match(outdated, old.first); });
}

/// A layer that brings another deployment with its own capacity has no use for the mixes measured on the old one.
void drop_foreign_mixes(Settings& settings, const Layer& layer, int tier) {
  const auto states = [&](const auto& test) {
    return std::ranges::any_of(layer.settings, [&](const auto& entry) { return test(entry.first); });
  };
  const auto is_capacity = [](const std::string& key) { return states_the_rate(key) || key == "capacity.from"_key; };
  if (!states(is_capacity) || !states(conditions_measurement)) return;
  std::erase_if(settings, [&](const auto& old) {
    return is_under(old.first, "capacity.other_mixes"_key) && old.second.from.tier < tier;
  });
}

/// Gives each holding that has keys of the pool its overlay.
void add_overlays(Inputs& inputs, const Settings& settings, const EvidenceDigest& digest) {
  for (const auto& [name, own] : holding_layers(settings)) {
    Contract& contract = inputs.fleet.holdings[name];
    const auto overlay = std::make_shared<Inputs>(inputs_of(holding_settings(settings, own), digest));
    for (const auto& [key, setting] : own.settings) {
      contract.has_own_price = contract.has_own_price || has_trait(key, kOfThePrice);
      contract.has_own_kind = contract.has_own_kind || is_under(key, "capacity"_key);
    }
    contract.has_own_kind = contract.has_own_kind || !same_kind(inputs, *overlay);
    const auto is_measurement = [](const auto& entry) { return states_the_rate(entry.first); };
    if (std::ranges::none_of(own.settings, is_measurement)) overlay->capacity.windows = inputs.capacity.windows;
    contract.overlay = overlay;
  }
}

}  // namespace

Named<Layer> holding_layers(const Settings& settings) {
  Named<Layer> layers;
  for (auto entry = settings.lower_bound("fleet.holdings."_key);
       entry != settings.end() && is_under(entry->first, "fleet.holdings"_key); ++entry) {
    if (const HeldKey held = held_key(entry->first); !held.prefix.empty())
      layers[held.holding()].settings[held.inner] = entry->second;
  }
  return layers;
}

Settings holding_settings(const Settings& pool, const Layer& own) {
  Settings settings;
  for (const std::string_view section : {"capacity"_key, "cost"_key, "model"_key, "replica"_key}) {
    for (auto entry = pool.lower_bound(std::string(section)); entry != pool.end() && is_under(entry->first, section);
         ++entry)
      settings.emplace_hint(settings.end(), entry->first, Setting{entry->second.value});
  }
  const auto is_kv_pool = [](const auto& entry) { return has_trait(entry.first, kMeasuredKvPool); };
  const bool inherits_kv_pool =
      std::ranges::any_of(settings, is_kv_pool) && std::ranges::none_of(own.settings, is_kv_pool);
  if (own.settings.contains("capacity.from"_key))
    std::erase_if(settings, [](const auto& entry) { return states_the_rate(entry.first); });
  apply_layer(settings, own, std::numeric_limits<int>::max());
  if (inherits_kv_pool) drop_foreign_kv_pool(settings, pool);
  return settings;
}

Settings with_fleet_of(Settings pool, const Settings& option) {
  const auto is_held = [](const auto& entry) {
    return entry.first == "fleet.in_service"_key || is_under(entry.first, "fleet.on_order"_key) ||
           is_under(entry.first, "fleet.holdings"_key);
  };
  std::erase_if(pool, is_held);
  std::ranges::copy_if(option, std::inserter(pool, pool.end()), is_held);
  return pool;
}

void drop_foreign_kv_pool(Settings& settings, Settings measured_on) {
  add_defaults(measured_on);
  const bool is_another = std::ranges::any_of(measured_on, [&](const auto& entry) {
    const Setting* now = find_setting(settings, entry.first);
    return has_trait(entry.first, kSizesTheKvPool) && now != nullptr && !same_value(now, &entry.second);
  });
  if (is_another) std::erase_if(settings, [](const auto& entry) { return has_trait(entry.first, kMeasuredKvPool); });
}

Inputs inputs_of(const Settings& settings, const EvidenceDigest& digest) {
  Inputs inputs;
  for (const auto& [key, setting] : settings) assign(inputs, key, setting.value);
  inputs.traffic.peak_is_coarse = digest.coarse && is_from_evidence(settings, "traffic.peak_rps"_key);
  if (is_from_evidence(settings, "traffic.mean_prompt_tokens"_key) &&
      is_from_evidence(settings, "traffic.mean_output_tokens"_key)) {
    inputs.traffic.mean_output_times_context = digest.mean_output_times_context;
  }
  inputs.traffic.windows = digest.windows;
  if (is_from_evidence(settings, "capacity.rps"_key)) inputs.capacity.windows = digest.replayed_windows;
  inputs.model.shape = digest.shape;
  if (const Gpu* gpu = find_gpu(inputs.replica.gpu)) {
    inputs.replica.gpu = gpu->name;
    if (!inputs.replica.gpu_memory) inputs.replica.gpu_memory = gpu->gib * kGiB;
  }
  add_overlays(inputs, settings, digest);
  return inputs;
}

void refresh_inputs(Resolved& resolved) {
  const Mix assumed = resolved.inputs.capacity.assumed_mix;
  resolved.inputs = inputs_of(resolved.settings, resolved.digest);
  resolved.inputs.capacity.assumed_mix = assumed;
}

void apply_layer(Settings& settings, const Layer& layer, int tier) {
  drop_foreign_mixes(settings, layer, tier);
  for (const std::string& section : layer.removed) {
    std::erase_if(settings, [&](const auto& entry) { return is_under(entry.first, section); });
  }
  for (const auto& [key, setting] : layer.settings) {
    for (const std::string& rival : rivals_of(key, settings)) settings.erase(rival);
    if (const Setting* old = find_setting(settings, key); old == nullptr || old->value != setting.value)
      drop_superseded(settings, key, setting);
  }
  for (const auto& [key, setting] : layer.settings) {
    const Setting* old = find_setting(settings, key);
    Setting fresh = setting;
    fresh.from.tier = tier;
    const bool names_gpu = key.ends_with("replica.gpu"_key) && std::holds_alternative<std::string>(fresh.value);
    if (const Gpu* gpu = names_gpu ? find_gpu(std::get<std::string>(fresh.value)) : nullptr)
      fresh.value = std::string(gpu->name);
    fresh.from.replaces = old != nullptr && old->from.tier < tier && old->value != fresh.value;
    fresh.from.since = old != nullptr && old->value == fresh.value ? old->from.since : tier;
    settings[key] = std::move(fresh);
  }
}

void add_defaults(Settings& settings) {
  static const Settings defaults = [] {
    Settings all;
    for (const Field& field : fields()) {
      if (!field.fallback.empty())
        all[field.key] = {.value = *parse_value(field, field.fallback).value, .from = {kDefaultOrigin}};
    }
    return all;
  }();
  settings.insert(defaults.begin(), defaults.end());
}

}  // namespace capplan
