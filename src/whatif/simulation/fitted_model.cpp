#include "whatif/simulation/fitted_model.h"

#include <fmt/format.h>

#include "capplan/benchmarks/measured/simulated_rates.h"
#include "capplan/findings/remeasure.h"
#include "capplan/plan/described_reuse.h"
#include "capplan/plan/keys/fields.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

/// A KV pool that is within this factor of the measured one is the same pool, as another start of the engine logs it.
constexpr double kSamePool = 1.02;

Maybe find_stated_kv_tokens(const Inputs& inputs) {
  if (!counts_tokens_like_server(inputs)) return std::nullopt;
  const KvPool pool = compute_kv_pool(inputs.model, inputs.replica);
  return pool.measured ? pool.tokens : std::nullopt;
}

Maybe find_bytes_per_token(const Inputs& inputs, const MeasurementRecord& record) {
  return find_replica_bytes_per_token(inputs.model, inputs.replica, record.simulation->engine.kv_tokens);
}

}  // namespace

const MeasurementRecord* find_measurement_in_use(const ResolvedConfig& resolved) {
  // With no rate at all, the measurement has none at the plan's SLO, and the model may still find one.
  if (!resolved.curve || has_typed_rate(resolved.settings)) return nullptr;
  return resolved.curve->record.get();
}

bool counts_tokens_like_server(const Inputs& inputs) { return !inputs.model.shape || !inputs.model.shape->is_hybrid(); }

void require_kv_pool_in_tokens(const ResolvedConfig& resolved) {
  const Setting* memory = find_setting(resolved.settings, "replica.kv_memory"_key);
  if (memory == nullptr || compute_kv_pool(resolved.inputs.model, resolved.inputs.replica).tokens) return;
  throw InputError({{memory->from.place, "replica.kv_memory"_key,
                     "capplan cannot convert this size from bytes to tokens, so it cannot compare the size with the "
                     "measured KV cache",
                     "add model.from, or set replica.kv_tokens instead"}});
}

std::string explain_unusable_model(const ResolvedConfig& resolved, const MeasurementRecord& record) {
  if (!record.simulation) {
    if (record.searched_because.empty()) return "the measurement has no performance model of the replica";
    return "the measurement has no performance model of the replica, since " + record.searched_because;
  }
  const bool has_fleet = !record.simulation->fleets.empty() && record.simulation->rps > 0.0 && record.reuse;
  if (!has_fleet || !summarize_confirmation(record, record.slo).is_confirmed) {
    return "real runs have not confirmed the performance model of the replica";
  }
  if (resolved.inputs.capacity.basis != Basis::kSlo) return "the plan is sized on raw throughput";

  for (const std::string& key : find_unmeasured_in_layers(resolved, nullptr).deployment) {
    if (!is_under(key, "replica.kv_offload"_key)) return fmt::format("{} differs from what was measured", key);
  }
  return "";
}

Workload build_planned_workload(const ResolvedConfig& resolved, const MeasurementRecord& record) {
  // The plan has taken over the hit rate of the measured fleet, where the workload needs the log's own.
  ResolvedConfig as_logged = resolved;
  const auto hit = as_logged.settings.find("traffic.prefix_cache_hit"_key);
  if (hit != as_logged.settings.end() && hit->second.from_evidence()) {
    const Profile* log = resolved.profile.get();
    if (log != nullptr && log->cache_hit && !log->cache_from_hashes) {
      hit->second.value = std::min(*log->cache_hit, 1 - kTolerance);
    } else {
      as_logged.settings.erase(hit);
    }
    refresh_inputs(as_logged);
  }
  return build_workload(as_logged, record.server.max_context);
}

SimulationSetting build_measured_setting(const MeasurementRecord& record) {
  return {.engine = apply_correction(record.simulation->engine, record.simulation->correction),
          .slo = record.slo,
          .router = record.router,
          .idle_timeout = HUGE_VAL};
}

SimulationSetting build_planned_setting(const ResolvedConfig& resolved, const MeasurementRecord& record) {
  const Inputs& inputs = resolved.inputs;
  SimulationSetting setting = build_measured_setting(record);
  setting.slo = inputs.slo;
  setting.router = read_router(resolved.settings).value_or(Router::kLeastBusy);

  const double pool_ratio = safe_divide(find_stated_kv_tokens(inputs), record.simulation->engine.kv_tokens).value_or(1);
  if (pool_ratio > kSamePool || pool_ratio < 1 / kSamePool) {
    setting.engine.kv_tokens = std::max<Count>(1, round_down(setting.engine.kv_tokens * pool_ratio));
  }

  Maybe offload_tokens = safe_divide(inputs.replica.offload_bytes, find_bytes_per_token(inputs, record));
  if (inputs.replica.offload_bytes == 0.0) offload_tokens = 0;
  offload_tokens = times(offload_tokens, record.simulation->correction.kv_share);
  set_offload(setting.engine, offload_tokens.value_or(setting.engine.offload_tokens), inputs, record);
  return setting;
}

bool set_offload(simulate::EngineModel& engine, double tokens, const Inputs& inputs, const MeasurementRecord& record) {
  // Sixteen lanes of PCIe 4.0 carry about 25 GB a second in large copies.
  constexpr double kUsualBytesPerGpu = 20e9;
  const bool keeps_measured_rate = record.simulation->engine.offload_tokens > 0 && !inputs.replica.offload_rate;
  if (tokens > 0 && !keeps_measured_rate) {
    const double rate = inputs.replica.offload_rate.value_or(kUsualBytesPerGpu * inputs.replica.gpus);
    const Maybe seconds = safe_divide(find_bytes_per_token(inputs, record), rate);
    if (!seconds) return false;
    engine.times.per_loaded_token = *seconds;
  }
  engine.offload_tokens = round_down(tokens);
  return true;
}

std::string explain_extrapolation(const MeasurementRecord& record, const simulate::EngineModel& engine,
                                  const Histogram& lengths) {
  // So few requests cannot decide the SLO.
  const double negligible = record.slo.allowance() / 2;
  const simulate::EngineModel measured = build_measured_setting(record).engine;

  const Maybe refused = lengths.share_above(measured.max_context.value_or(HUGE_VAL));
  if (refused > negligible) {
    return fmt::format(
        "{} of the requests are longer than the server's limit of {} tokens, which would have to be raised",
        show::percent(refused, 2), show::count(measured.max_context));
  }
  const Maybe longest = record.simulation->longest_tested;
  const Maybe untested = lengths.share_above(longest.value_or(0));
  if (untested > negligible) {
    return fmt::format("{} of the requests are longer than the {} tokens that were tested", show::percent(untested, 2),
                       show::count(longest));
  }

  if (engine.kv_tokens > measured.kv_tokens) return "the KV cache is larger than the one that was measured";
  if (engine.offload_tokens > 0 && measured.offload_tokens == 0) return "no cache in CPU memory was measured";
  if (engine.offload_tokens > kSamePool * measured.offload_tokens) {
    return "the cache in CPU memory is larger than the one that was measured";
  }
  return "";
}

}  // namespace capplan
