#include "capplan/sizing/kv_check.h"

namespace capplan {
namespace {

Maybe ttft_of(const Inputs& in) { return either(in.capacity.mean_ttft, in.slo.limits[kTtft]); }
Maybe tpot_of(const Inputs& in) { return either(in.capacity.mean_tpot, in.slo.limits[kTpot]); }

Maybe seconds_in_replica(const Inputs& in, const Mix& mix) {
  if (!in.capacity.writes_answers()) return ttft_of(in);
  const Maybe decoding = mix.output == 0.0 ? 0.0 : times(mix.output, tpot_of(in));
  return either(plus(ttft_of(in), decoding), in.slo.limits[kE2e]);
}

Maybe context_of(const Inputs& in, const Mix& mix) {
  return !in.capacity.writes_answers() ? mix.prompt : plus(mix.prompt, mix.output);
}

/// Seconds × tokens of the pool that one request takes.
Maybe residency(const Inputs& in, const Mix& mix, const KvPool& pool) {
  const Maybe context = context_of(in, mix);
  return context ? times(seconds_in_replica(in, mix), pool.tokens_held(*context)) : std::nullopt;
}

}  // namespace

KvCheck kv_check_of(const Inputs& inputs, const Mix& traffic, const Capacity& capacity) {
  KvCheck check{.pool = kv_pool_of(inputs.model, inputs.replica)};
  const KvPool& pool = check.pool;
  check.context = context_of(inputs, traffic);
  check.fits = fits(inputs.model, pool, either(check.context, traffic.prompt));
  if (!inputs.model.kv_cache) return check;

  const Maybe each = residency(inputs, traffic, pool);
  check.seconds = seconds_in_replica(inputs, traffic);
  check.sequences = times(capacity.derated_rps, check.seconds);
  check.tokens_in_flight = times(capacity.derated_rps, each);
  check.share = over(check.tokens_in_flight, pool.tokens);
  const Mix& stated = inputs.capacity.measured_with;
  if (stated.prompt && stated.output)
    check.held = times(capacity.measured_rps, residency(inputs, stated, pool)).value_or(0);
  if (pool.tokens) check.limit_rps = over(std::max(*pool.tokens, check.held), each);

  if (inputs.capacity.writes_answers()) {
    const Maybe by_request =
        plus(times(ttft_of(inputs), check.context), times(tpot_of(inputs), inputs.traffic.mean_output_times_context));
    check.share_by_request = times(check.share, over(by_request, times(check.seconds, check.context)));
  }
  return check;
}

Strings kv_check_needs(const Inputs& inputs, const KvCheck& check) {
  const Model& model = inputs.model;
  Strings keys;
  const auto need = [&](bool missing, const char* key) {
    if (missing) keys.emplace_back(key);
  };
  if (!check.pool.tokens) {
    need(!inputs.replica.gpu_memory, "replica.gpu"_key);
    need(!model.shape && inputs.replica.data_parallel > 1, "model.from"_key);
    need(!model.weights && !model.parameters, "model.weights"_key);
    need(model.parameters && !model.weight_dtype, "model.weight_dtype"_key);
    need(model.kv_cache && !model.layers, "model.layers"_key);
    need(model.kv_cache && !model.shape && !model.kv_heads, "model.kv_heads"_key);
    need(model.kv_cache && !model.shape && !model.head_dim, "model.head_dim"_key);
  }
  if (!model.kv_cache) return keys;
  const bool prefill = !inputs.capacity.writes_answers();
  need(!check.context && !inputs.traffic.mix.prompt, "traffic.mean_prompt_tokens"_key);
  need(!check.context && !prefill && !inputs.traffic.mix.output, "traffic.mean_output_tokens"_key);
  need(!check.seconds && !ttft_of(inputs), "capacity.mean_ttft"_key);
  need(!check.seconds && !prefill && !tpot_of(inputs), "capacity.mean_tpot"_key);
  return keys;
}

}  // namespace capplan
