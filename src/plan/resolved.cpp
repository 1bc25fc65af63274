#include "capplan/plan/resolved.h"

#include "capplan/plan/values.h"
#include "capplan/stages/gpus.h"

namespace capplan {
namespace {

/// Values of weaker layers that `key` makes untrue, beside its rivals.
void drop_superseded(Settings& settings, const std::string& key, const Setting& setting) {
  if (key == "replica.gpu"_key && find_gpu(std::get<std::string>(setting.value)) != nullptr)
    settings.erase("replica.gpu_memory"_key);
  const Field* field = find_field(key);
  if (field == nullptr || field->rules.outdates.empty()) return;
  std::erase_if(settings, [&](const auto& old) { return glob_match(field->rules.outdates, old.first); });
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

}  // namespace

Inputs inputs_of(const Settings& settings, const EvidenceDigest& digest) {
  Inputs inputs;
  for (const auto& [key, setting] : settings) assign(inputs, key, setting.value);
  inputs.traffic.peak_is_coarse = digest.coarse && is_from_evidence(settings, "traffic.peak_rps"_key);
  if (is_from_evidence(settings, "traffic.mean_prompt_tokens"_key) &&
      is_from_evidence(settings, "traffic.mean_output_tokens"_key)) {
    inputs.traffic.mean_output_times_context = digest.mean_output_times_context;
  }
  inputs.model.shape = digest.shape;
  if (const Gpu* gpu = find_gpu(inputs.replica.gpu)) {
    inputs.replica.gpu = gpu->name;
    if (!inputs.replica.gpu_memory) inputs.replica.gpu_memory = gpu->gib * kGiB;
  }
  return inputs;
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
    if (const Gpu* gpu = key == "replica.gpu"_key ? find_gpu(std::get<std::string>(fresh.value)) : nullptr)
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
