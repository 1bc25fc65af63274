#include "plan/layer_stack.h"

#include <fmt/format.h>

#include "capplan/inputs/log_windows.h"
#include "capplan/plan/evidence/evidence_layers.h"
#include "capplan/plan/keys/fields.h"

namespace capplan {
namespace {

bool is_from_key(const std::string& key) { return key.ends_with(".from") && !find_field(key)->is_map(); }

/// A new plan names the file that `capplan measure` is going to write.
void refuse_unmeasured(const Sources& sources) {
  if (sources.patterns.size() != 1 || !sources.patterns[0].ends_with(".json") || has(sources.patterns[0], "*")) return;
  const std::string path = (sources.base / sources.patterns[0]).string();
  refuse(sources.place, fmt::format("no file at {}, so the plan has no capacity yet", path),
         fmt::format("measure one with `capplan measure PLAN --url URL -o {}`; or check the path, which starts at the "
                     "plan's folder",
                     shell_word(path)));
}

bool states_a_kv_pool(const Settings& settings, int tier) {
  return std::ranges::any_of(settings, [&](const auto& entry) {
    return entry.second.from.tier == tier && has_trait(entry.first, kMeasuredKvPool);
  });
}

/// The same layer for the holding with this prefix.
Layer within(const std::string& prefix, const Layer& layer) {
  Layer moved;
  for (const auto& [key, setting] : layer.settings) moved.settings[prefix + key] = setting;
  for (const std::string& key : layer.removed) moved.removed.push_back(prefix + key);
  return moved;
}

}  // namespace

void LayerStack::push(const Layer& layer, const std::filesystem::path& folder) {
  apply_layer(typed_, layer, static_cast<int>(layers_.size()));
  layers_.emplace_back(&layer, folder);
}

Sources LayerStack::sources_of(const std::string& key) const {
  const Setting& paths = typed_.at(key);
  return {layers_[paths.from.tier].second, std::get<Strings>(paths.value), paths.from.place, home_};
}

Setting LayerStack::shown_setting(const std::string& key) const {
  Setting from = typed_.at(key);
  from.value = sources_of(key).shown();
  return from;
}

void LayerStack::announce(EvidenceStore& store, const std::string& pool) const {
  if (typed_.contains("traffic.from"_key))
    store.want_profile(sources_of("traffic.from"_key), typed_, pool, inputs_of(typed_, {}).capacity.phase);
}

Layer LayerStack::replica_layer(const Curve& curve, const std::string& from_key) const {
  const auto is_typed = [&](const char* key) { return typed_.contains(held_key(from_key).prefix + key); };
  Layer layer = replica_layer_of(curve, shown_setting(from_key));
  if (is_typed("replica.gpus"_key) || is_typed("replica.from"_key)) layer.settings.erase("replica.gpus"_key);
  if (is_typed("replica.gpu"_key) || is_typed("replica.gpu_memory"_key)) layer.settings.erase("replica.gpu"_key);
  return layer;
}

void LayerStack::read_capacity(EvidenceStore& store, Resolved& resolved, Inserted& inserted) const {
  std::optional<Inputs> stated;
  for (const auto& [key, paths] : typed_) {
    if (!is_from_key(key)) continue;
    const auto [prefix, inner] = held_key(key);
    if (!inner.starts_with("capacity."_key)) continue;
    if (store.purpose() == Purpose::kMeasuring) return;
    const bool is_main = inner == "capacity.from"_key;
    if (const Sources sources = sources_of(key); is_main && !sources.exist()) {
      if (store.purpose() == Purpose::kLoadTest) continue;
      if (prefix.empty()) refuse_unmeasured(sources);
    }
    if (!stated) stated = inputs_of(typed_, {});
    if (!stated->slo.has_limit() && stated->capacity.basis == Basis::kSlo) {
      throw InputError({{paths.from.place, key, "benchmark results show a capacity only against an SLO",
                         "add slo.ttft, slo.tpot or slo.e2e; or set capacity.basis to throughput"}});
    }
    const std::string section = key.substr(0, key.rfind('.'));
    const auto curve = store.curve(sources_of(key), is_main ? map_of(typed_, section + ".where") : Where(),
                                   map_of(typed_, prefix + "capacity.columns"_key), stated->slo);
    if (key == "capacity.from"_key) {
      resolved.curve = curve;
      resolved.digest.sweep = curve->digest;
      resolved.digest.replayed_windows = replayed_windows(*curve, resolved.profile.get());
    } else {
      resolved.other_curves[section] = curve;
    }
    const Inputs& kind = prefix.empty() ? *stated : *stated->fleet.holdings.at(held_key(key).holding()).overlay;
    const Layer layer = is_main ? layer_of(*curve, kind.capacity, shown_setting(key))
                                : layer_of(*curve, kind.capacity, section.substr(prefix.size()), shown_setting(key));
    inserted.emplace(paths.from.tier, within(prefix, layer));
    if (is_main) inserted.emplace(paths.from.tier, within(prefix, replica_layer(*curve, key)));
  }
}

LayerStack::Inserted LayerStack::read_evidence(EvidenceStore& store, Resolved& resolved) const {
  Inserted inserted;
  Diagnostics errors;
  // Each kind is tried, so that one run reports every file that is wrong.
  const auto attempt = [&](const std::string& key, const auto& read) {
    try {
      if (key.empty() || typed_.contains(key)) read(key);
    } catch (const InputError& error) {
      errors.insert(errors.end(), error.diagnostics().begin(), error.diagnostics().end());
    }
  };
  EvidenceDigest& digest = resolved.digest;
  attempt("traffic.from"_key, [&](const std::string& key) {
    const Profile& profile = *(resolved.profile = store.profile(sources_of(key), typed_));
    digest.series = profile.series.digest();
    digest.coarse = profile.coarse();
    digest.windows = relative_windows(profile);
    digest.dispersion = profile.dispersion;
    digest.mean_output_times_context = profile.mean_output_times_context;
    inserted.emplace(typed_.at(key).from.tier, layer_of(profile, shown_setting(key)));
  });
  attempt("", [&](const std::string& /*key*/) { read_capacity(store, resolved, inserted); });
  attempt("model.from"_key, [&](const std::string& key) {
    digest.shape = store.shape(sources_of(key));
    inserted.emplace(typed_.at(key).from.tier, layer_of(*digest.shape, shown_setting(key)));
  });
  attempt("replica.from"_key, [&](const std::string& key) {
    resolved.engine_log = store.engine_log(sources_of(key));
    inserted.emplace(typed_.at(key).from.tier, layer_of(*resolved.engine_log, digest.shape, shown_setting(key)));
  });
  for (const auto& [held, paths] : typed_) {
    if (held == "replica.from"_key || !held.ends_with("replica.from"_key) || !is_from_key(held)) continue;
    attempt(held, [&, tier = paths.from.tier](const std::string& key) {
      const Layer layer = layer_of(store.engine_log(sources_of(key)), digest.shape, shown_setting(key));
      inserted.emplace(tier, within(held_key(key).prefix, layer));
    });
  }
  refuse_if_any(errors);
  return inserted;
}

Resolved LayerStack::resolve(EvidenceStore* store, std::shared_ptr<const ModelShape> known_shape) const {
  Resolved resolved{.digest = {.shape = std::move(known_shape)}};
  const Inserted inserted = store == nullptr ? Inserted() : read_evidence(*store, resolved);
  std::optional<Settings> kv_pool_measured_on;
  for (int tier = 0; tier < std::ssize(layers_); ++tier) {
    const Layer& layer = *layers_[tier].first;
    if (layer.settings.empty() && layer.removed.empty()) continue;
    apply_layer(resolved.settings, {.removed = layer.removed}, tier);
    for (auto [evidence, end] = inserted.equal_range(tier); evidence != end; ++evidence)
      apply_layer(resolved.settings, evidence->second, tier);
    apply_layer(resolved.settings, {.settings = layer.settings}, tier);
    if (states_a_kv_pool(resolved.settings, tier)) kv_pool_measured_on = resolved.settings;
  }
  for (auto& [key, setting] : resolved.settings) {
    if (is_from_key(key)) setting.value = sources_of(key).shown();
  }
  add_defaults(resolved.settings);
  if (kv_pool_measured_on) drop_foreign_kv_pool(resolved.settings, std::move(*kv_pool_measured_on));
  resolved.inputs = inputs_of(resolved.settings, resolved.digest);
  return resolved;
}

}  // namespace capplan
