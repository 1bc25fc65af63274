#include "plan/layer_stack.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <functional>
#include <optional>

#include "capplan/inputs/log_windows.h"
#include "capplan/plan/batch_jobs.h"
#include "capplan/plan/evidence/evidence_layers.h"
#include "capplan/plan/keys/fields.h"
#include "plan/layers.h"

namespace capplan {
namespace {

/// The layers that were read from evidence, by the tier of the key that names their files.
using LayersByTier = std::multimap<int, Layer>;

/// Returns true for a key that names evidence. `traffic.where.from` does not: it filters on a column of that name.
bool is_from_key(const std::string& key) { return key.ends_with(".from") && !find_key_spec(key)->is_map(); }

/// A new plan names the file that `capplan measure` is going to write, so that one missing file gets its own advice.
void refuse_if_not_yet_measured(const EvidencePaths& paths) {
  if (paths.patterns.size() != 1 || !paths.patterns[0].ends_with(".json") || has(paths.patterns[0], "*")) return;
  const std::string path = (paths.base / paths.patterns[0]).string();
  refuse(paths.place, fmt::format("there is no file at {}, so the plan has no capacity yet", path),
         fmt::format("measure the capacity with `capplan measure PLAN --url URL -o {}`. If you already have the "
                     "file, check the path, which is relative to the plan's folder",
                     shell_quote(path)));
}

bool has_kv_pool_from_tier(const Settings& settings, int tier) {
  return std::ranges::any_of(settings, [&](const auto& entry) {
    return entry.second.from.tier == tier && has_trait(entry.first, kMeasuredKvPool);
  });
}

}  // namespace

/// Reads the evidence of one stack into a `ResolvedConfig`, and collects the layers that the evidence stands for.
class LayerStack::EvidenceReader {
 public:
  EvidenceReader(const LayerStack& stack, EvidenceStore& store, ResolvedConfig& resolved)
      : stack_(stack), entered_(stack.entered_), store_(store), resolved_(resolved) {}

  LayersByTier read() {
    // The order matters: a measurement refers to the log, and an engine's log to the model.
    if (entered_.contains("traffic.from"_key)) collect_errors([&] { read_traffic(); });
    if (store_.reads_capacity()) collect_errors([&] { read_benchmarks(); });
    if (entered_.contains("model.from"_key)) collect_errors([&] { read_model(); });
    if (entered_.contains("replica.from"_key)) collect_errors([&] { read_engine_log("replica.from"_key); });
    if (resolved_.curve) add_measured_kv_pool();
    for (const auto& entry : entered_) {
      const bool is_holdings_log = entry.first.ends_with(".replica.from") && is_from_key(entry.first);
      if (is_holdings_log) collect_errors([&] { read_engine_log(entry.first); });
    }
    refuse_if_any(errors_);
    return std::move(layers_);
  }

 private:
  /// Every kind of evidence is tried, so that one run reports every file that is wrong.
  void collect_errors(const std::function<void()>& step) {
    try {
      step();
    } catch (const InputError& error) {
      errors_.insert(errors_.end(), error.diagnostics().begin(), error.diagnostics().end());
    }
  }

  /// Returns the setting of a `from` key with its paths as reports show them.
  [[nodiscard]] Setting origin_for(const std::string& from_key) const {
    Setting from = entered_.at(from_key);
    from.value = stack_.paths_for(from_key).relative_patterns();
    return from;
  }

  /// Adds a layer at the tier of `from_key`. If that is a holding's key, the layer's keys move into the holding.
  void add_layer(const std::string& from_key, const Layer& layer) {
    const std::string prefix = split_holding_key(from_key).prefix;
    Layer moved;
    for (const auto& [key, setting] : layer.settings) moved.settings[prefix + key] = setting;
    for (const std::string& key : layer.removed) moved.removed.push_back(prefix + key);
    layers_.emplace(entered_.at(from_key).from.tier, std::move(moved));
  }

  void read_traffic() {
    const std::string key = "traffic.from"_key;
    resolved_.profile = store_.load_profile(stack_.paths_for(key), entered_);
    resolved_.log_files = store_.find_log_files(stack_.paths_for(key), entered_);

    const Profile& profile = *resolved_.profile;
    EvidenceDigest& digest = resolved_.digest;
    digest.series = profile.series.digest();
    digest.coarse = profile.coarse();
    digest.windows = relative_windows(profile);
    digest.dispersion = profile.dispersion;
    digest.mean_output_times_context = profile.mean_output_times_context;
    add_layer(key, build_layer(profile, origin_for(key)));
  }

  void read_model() {
    const std::string key = "model.from"_key;
    resolved_.digest.shape = store_.load_shape(stack_.paths_for(key));
    add_layer(key, build_layer(*resolved_.digest.shape, origin_for(key)));
  }

  void read_engine_log(const std::string& key) {
    const EngineLog& log = store_.load_engine_log(stack_.paths_for(key));
    if (key == "replica.from"_key) resolved_.engine_log = log;
    add_layer(key, build_layer(log, resolved_.digest.shape, origin_for(key)));
  }

  /// Reads the main measurement and the other mixes, of the pool and of each holding.
  void read_benchmarks() {
    std::optional<Inputs> stated;  // Building these is costly, and many plans have no benchmark files.
    for (const auto& [key, setting] : entered_) {
      if (!is_from_key(key)) continue;
      const HoldingKey parts = split_holding_key(key);
      if (!parts.inner.starts_with("capacity."_key)) continue;

      if (parts.inner == "capacity.from"_key && !stack_.paths_for(key).exist()) {
        if (store_.purpose() == LoadPurpose::kTrial) continue;
        if (parts.prefix.empty()) refuse_if_not_yet_measured(stack_.paths_for(key));
      }
      if (!stated) stated = build_inputs(entered_, {});
      read_benchmark(key, *stated);
    }
  }

  void read_benchmark(const std::string& key, const Inputs& stated) {
    if (!stated.slo.has_limit() && stated.capacity.basis == Basis::kSlo) {
      throw InputError({{entered_.at(key).from.place, key,
                         "capplan needs an SLO to find the capacity in benchmark results, and the plan has none",
                         "add slo.ttft, slo.tpot or slo.e2e. To use raw throughput instead, set capacity.basis to "
                         "throughput"}});
    }

    const HoldingKey parts = split_holding_key(key);
    const std::string section = key.substr(0, key.rfind('.'));
    const LabelFilter where = map_of(entered_, section + ".where");
    const LabelFilter columns = map_of(entered_, parts.prefix + "capacity.columns"_key);
    const auto curve = store_.load_curve(stack_.paths_for(key), where, columns, stated.slo);
    if (key == "capacity.from"_key) {
      resolved_.curve = curve;
      resolved_.digest.sweep = curve->digest;
      resolved_.digest.replayed_windows = replayed_windows(*curve, resolved_.profile.get());
    } else {
      resolved_.other_curves[section] = curve;
    }

    const Inputs& deployment = parts.prefix.empty() ? stated : *stated.fleet.holdings.at(parts.holding()).overlay;
    if (parts.inner == "capacity.from"_key) {
      add_layer(key, build_layer(*curve, deployment.capacity, origin_for(key)));
      add_benchmarked_gpus(key, *curve);
    } else {
      const std::string mix_key = section.substr(parts.prefix.size());
      add_layer(key, build_other_mix_layer(*curve, deployment.capacity.basis, mix_key, origin_for(key)));
    }
  }

  /// Adds the GPUs that a benchmark states, as far as no layer of the plan states them itself.
  void add_benchmarked_gpus(const std::string& from_key, const Curve& curve) {
    const std::string prefix = split_holding_key(from_key).prefix;
    const auto is_entered = [&](const char* key) { return entered_.contains(prefix + key); };

    Layer layer = build_replica_layer(curve, origin_for(from_key));
    if (is_entered("replica.gpus"_key) || is_entered("replica.from"_key)) layer.settings.erase("replica.gpus"_key);
    if (is_entered("replica.gpu"_key) || is_entered("replica.gpu_memory"_key)) layer.settings.erase("replica.gpu"_key);
    add_layer(from_key, layer);
  }

  /// Adds the KV pool that the measurement found, unless the plan has a figure of its own. For a model with sliding
  /// windows or state, a count of tokens has no clear meaning, so the pool is still worked out from its config.
  void add_measured_kv_pool() {
    const auto is_kv_pool = [](const auto& entry) { return has_trait(entry.first, kMeasuredKvPool); };
    if (entered_.contains("replica.from"_key) || std::ranges::any_of(entered_, is_kv_pool)) return;
    if (const auto& shape = resolved_.digest.shape; shape && shape->is_hybrid()) return;
    add_layer("capacity.from"_key, build_kv_pool_layer(*resolved_.curve, origin_for("capacity.from"_key)));
  }

  const LayerStack& stack_;
  const Settings& entered_;
  EvidenceStore& store_;
  ResolvedConfig& resolved_;
  LayersByTier layers_;
  Diagnostics errors_;
};

void LayerStack::push(const Layer& layer, const std::filesystem::path& folder) {
  apply_layer(entered_, layer, static_cast<int>(layers_.size()));
  layers_.push_back({&layer, folder});
}

EvidencePaths LayerStack::paths_for(const std::string& from_key) const {
  const Setting& setting = entered_.at(from_key);
  assert(setting.from.tier >= 0 && setting.from.tier < std::ssize(layers_));
  return {layers_[setting.from.tier].folder, std::get<Strings>(setting.value), setting.from.place, plan_folder_};
}

void LayerStack::request_profile(EvidenceStore& store, const std::string& pool) const {
  if (!entered_.contains("traffic.from"_key)) return;
  bool is_simulated = !store.reads_capacity();
  if (!is_simulated && store.purpose() != LoadPurpose::kHeadroom && entered_.contains("capacity.from"_key)) {
    is_simulated = store.has_fitted_model(paths_for("capacity.from"_key), map_of(entered_, "capacity.columns"_key));
  }
  const Phase phase = build_inputs(entered_, {}).capacity.phase;
  store.request_profile(paths_for("traffic.from"_key), entered_, pool, phase, is_simulated);
}

ResolvedConfig LayerStack::resolve(EvidenceStore* store, std::shared_ptr<const ModelShape> known_shape,
                                   const Settings* pool) const {
  ResolvedConfig resolved{.digest = {.shape = std::move(known_shape)}};
  LayersByTier evidence;
  if (store != nullptr) evidence = EvidenceReader(*this, *store, resolved).read();

  Settings& settings = resolved.settings;
  std::optional<Settings> kv_pool_measured_on;
  for (int tier = 0; tier < std::ssize(layers_); ++tier) {
    const Layer& layer = *layers_[tier].layer;
    if (layer.settings.empty() && layer.removed.empty()) continue;

    apply_layer(settings, {.removed = layer.removed}, tier);
    for (auto [entry, end] = evidence.equal_range(tier); entry != end; ++entry) {
      apply_layer(settings, entry->second, tier);
    }
    apply_layer(settings, {.settings = layer.settings}, tier);
    add_batch_names(resolved.batch_names, layer);
    if (has_kv_pool_from_tier(settings, tier)) kv_pool_measured_on = settings;
  }

  for (auto& [key, setting] : settings) {
    if (is_from_key(key)) setting.value = paths_for(key).relative_patterns();
  }
  if (resolved.curve) adopt_measured_cache_hit(settings, *resolved.curve, resolved.profile.get());
  add_defaults(settings);
  if (kv_pool_measured_on) drop_foreign_kv_pool(settings, std::move(*kv_pool_measured_on), pool);
  resolved.inputs = build_inputs(settings, resolved.digest);
  return resolved;
}

}  // namespace capplan
