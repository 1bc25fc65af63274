#include "whatif/simulation/differences.h"

#include "capplan/findings/grade.h"
#include "capplan/plan/described_reuse.h"
#include "capplan/plan/keys/fields.h"
#include "whatif/simulation/fitted_model.h"

namespace capplan {
namespace {

/// Two logs of the same traffic never have the same means.
bool are_means_apart(Maybe a, Maybe b) {
  constexpr double kLogNoise = 1.02;
  const double ratio = safe_divide(a, b).value_or(1);
  return ratio > kLogNoise || ratio < 1 / kLogNoise;
}

bool is_set_by_flag(const Settings& settings, const Strings& sections) {
  return std::ranges::any_of(settings, [&](const auto& entry) {
    const Provenance& from = entry.second.from;
    const auto contains_key = [&](const std::string& section) { return is_under(entry.first, section); };
    const bool is_from_flag = from.tier == kSetPlanTier || from.tier == kSetPoolTier;
    return is_from_flag && entry.second.is_typed() && std::ranges::any_of(sections, contains_key);
  });
}

/// One way in which a plan may differ from its measurement.
struct Difference {
  bool differs = false;
  Strings sections;  ///< The keys that state it.
  SimulationReason reason = SimulationReason::kMinor;
};

std::vector<Difference> list_differences(const ResolvedConfig& resolved, const Workload& workload,
                                         const SimulationSetting& setting, const MeasurementRecord& record) {
  using enum SimulationReason;
  const Result result = evaluate_size(resolved.inputs);
  const bool is_heavier = result.capacity.is_far_from_measured() || is_window_far_from_measured(result);
  const SimulationReason of_mix = is_heavier ? kUnmeasured : kMinor;

  const simulate::EngineModel& planned = setting.engine;
  const simulate::EngineModel measured = build_measured_setting(record).engine;
  const bool does_offload_differ = planned.offload_tokens != measured.offload_tokens ||
                                   planned.times.per_loaded_token != measured.times.per_loaded_token;
  const bool has_sessions = record.reuse->session_share > 0;

  return {{are_means_apart(workload.mix.prompt, record.mix.prompt),
           {"traffic.mean_prompt_tokens"_key, "traffic.classes"_key},
           of_mix},
          {are_means_apart(workload.mix.output, record.mix.output),
           {"traffic.mean_output_tokens"_key, "traffic.classes"_key},
           of_mix},
          {workload.reuse.typed_hit != record.reuse->typed_hit, {"traffic.prefix_cache_hit"_key}, of_mix},
          {is_heavier, {}, kUnmeasured},
          {workload.reuse.described != record.reuse->described, {}, kUnmeasured},
          {reduce_router(setting.router, has_sessions) != reduce_router(record.router, has_sessions), {}, kUnmeasured},
          {setting.slo != record.slo, {"slo"_key}, resolved.curve->capacity ? kMinor : kUnmeasured},
          {planned.kv_tokens != measured.kv_tokens, {"replica.kv_tokens"_key, "replica.kv_memory"_key}},
          {does_offload_differ, {"replica.kv_offload"_key}}};
}

bool is_kv_pool_key(const std::string& key) { return key == "replica.kv_tokens"_key || key == "replica.kv_memory"_key; }

bool is_key_of_other_replica(const std::string& key) {
  return has_trait(key, kDescribesDeployment) && !is_under(key, "replica.kv_offload"_key);
}

}  // namespace

SimulationReason compare_with_measurement(const ResolvedConfig& resolved, const Workload& workload,
                                          const SimulationSetting& setting, const MeasurementRecord& record) {
  SimulationReason strongest = SimulationReason::kNone;
  for (const Difference& difference : list_differences(resolved, workload, setting, record)) {
    if (!difference.differs) continue;
    if (is_set_by_flag(resolved.settings, difference.sections)) return SimulationReason::kUnmeasured;
    strongest = std::max(strongest, difference.reason);
  }
  return strongest;
}

ResolvedConfig restore_measured_reuse(ResolvedConfig resolved, const SentReuse& sent) {
  Settings& settings = resolved.settings;
  const auto restore = [&](const char* key, Maybe value) {
    settings.erase(key);
    if (value) settings[key] = {.value = *value};
  };
  restore("traffic.shared_prefix_tokens"_key, sent.described.shared_prefix_tokens);
  restore("traffic.session.turns"_key, sent.described.turns);
  restore("traffic.session.think_time"_key, sent.described.think_time);

  // If no hit rate was entered by hand, any setting from an input file makes the workload use the log's hit rate.
  restore("traffic.prefix_cache_hit"_key, sent.typed_hit.value_or(0));
  if (!sent.typed_hit) settings["traffic.prefix_cache_hit"_key].from.origin = "the log";
  refresh_inputs(resolved);
  return resolved;
}

VariantChange compare_with_pool(const ResolvedConfig& base, const ResolvedConfig& variant) {
  const bool has_same_model = variant.digest.shape == base.digest.shape;
  if (find_measurement_in_use(variant) != find_measurement_in_use(base) || !has_same_model) {
    return VariantChange::kOtherReplica;
  }

  VariantChange change = variant.profile == base.profile ? VariantChange::kNothingSimulated : VariantChange::kSimulated;
  for (const auto& [key, unused] : find_changed_settings(base, variant)) {
    if (is_same_value(find_setting(base.settings, key), find_setting(variant.settings, key))) continue;
    if (is_key_of_other_replica(key) || key == "capacity.basis"_key) return VariantChange::kOtherReplica;
    if (is_kv_pool_key(key) && !counts_tokens_like_server(variant.inputs)) return VariantChange::kOtherReplica;
    if (affects_simulation(key)) change = VariantChange::kSimulated;
  }
  return change;
}

}  // namespace capplan
