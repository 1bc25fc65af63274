#include "capplan/sizing/kv_check.h"

#include <algorithm>

namespace capplan {
namespace {

// Where the benchmark gives no mean latency, the SLO's limit stands in. That errs towards a fuller pool.
Maybe expected_ttft(const Inputs& inputs) { return coalesce(inputs.capacity.mean_ttft, inputs.slo.limits[kTtft]); }
Maybe expected_tpot(const Inputs& inputs) { return coalesce(inputs.capacity.mean_tpot, inputs.slo.limits[kTpot]); }

/// Returns how long a request stays: TTFT + answer tokens × TPOT, or else the SLO's limit on the whole request. A
/// prefill pool hands a request on with its first token.
Maybe seconds_in_replica(const Inputs& inputs, const RequestMix& mix) {
  if (!inputs.capacity.writes_answers()) return expected_ttft(inputs);

  Maybe decoding = 0.0;
  if (mix.output != 0.0) decoding = times(mix.output, expected_tpot(inputs));
  return coalesce(plus(expected_ttft(inputs), decoding), inputs.slo.limits[kE2e]);
}

/// Returns the tokens of a request that this pool holds. A prefill pool never holds the answer.
Maybe context_tokens(const Inputs& inputs, const RequestMix& mix) {
  if (!inputs.capacity.writes_answers()) return mix.prompt;
  return plus(mix.prompt, mix.output);
}

/// Returns the seconds × tokens of the KV pool that one request takes.
Maybe token_seconds(const Inputs& inputs, const RequestMix& mix, const KvPool& pool) {
  const Maybe context = context_tokens(inputs, mix);
  if (!context) return std::nullopt;
  return times(seconds_in_replica(inputs, mix), pool.tokens_held(*context));
}

/// Returns the tokens that were in flight during the benchmark, or 0 unless the plan states the benchmark's lengths.
double tokens_in_benchmark(const Inputs& inputs, const Capacity& capacity, const KvPool& pool) {
  const RequestMix& stated = inputs.capacity.measured_with;
  if (!stated.prompt || !stated.output) return 0;
  return times(capacity.measured_rps, token_seconds(inputs, stated, pool)).value_or(0);
}

/// Appends the keys that are missing for the size of the KV pool.
void add_missing_pool_keys(const Inputs& inputs, Strings& keys) {
  const Model& model = inputs.model;
  if (!inputs.replica.gpu_memory) keys.emplace_back("replica.gpu"_key);
  if (!model.shape && inputs.replica.data_parallel > 1) keys.emplace_back("model.from"_key);
  if (!model.weights && !model.parameters) keys.emplace_back("model.weights"_key);
  if (model.parameters && !model.weight_dtype) keys.emplace_back("model.weight_dtype"_key);
  if (!model.kv_cache) return;

  if (!model.layers) keys.emplace_back("model.layers"_key);
  if (model.shape) return;
  if (!model.kv_heads) keys.emplace_back("model.kv_heads"_key);
  if (!model.head_dim) keys.emplace_back("model.head_dim"_key);
}

/// Appends the keys that are missing for the tokens in flight.
void add_missing_request_keys(const Inputs& inputs, const KvCheck& check, Strings& keys) {
  const bool writes_answers = inputs.capacity.writes_answers();
  if (!check.context) {
    if (!inputs.traffic.mix.prompt) keys.emplace_back("traffic.mean_prompt_tokens"_key);
    if (writes_answers && !inputs.traffic.mix.output) keys.emplace_back("traffic.mean_output_tokens"_key);
  }
  if (!check.seconds) {
    if (!expected_ttft(inputs)) keys.emplace_back("capacity.mean_ttft"_key);
    if (writes_answers && !expected_tpot(inputs)) keys.emplace_back("capacity.mean_tpot"_key);
  }
}

}  // namespace

KvCheck check_kv_cache(const Inputs& inputs, const RequestMix& traffic, const Capacity& capacity) {
  KvCheck check{.pool = compute_kv_pool(inputs.model, inputs.replica)};
  const KvPool& pool = check.pool;
  check.context = context_tokens(inputs, traffic);
  check.fits = fits(inputs.model, pool, coalesce(check.context, traffic.prompt));
  if (!inputs.model.kv_cache) return check;

  const Maybe per_request = token_seconds(inputs, traffic, pool);
  check.seconds = seconds_in_replica(inputs, traffic);
  check.sequences = times(capacity.derated_rps, check.seconds);
  check.tokens_in_flight = times(capacity.derated_rps, per_request);
  check.share = safe_divide(check.tokens_in_flight, pool.tokens);

  // A benchmark that passed with more tokens in flight than the pool seems to have room for outranks the estimate.
  check.held = tokens_in_benchmark(inputs, capacity, pool);
  if (pool.tokens) check.limit_rps = safe_divide(std::max(*pool.tokens, check.held), per_request);

  if (inputs.capacity.writes_answers()) {
    // The mean of (TTFT + output × TPOT) × context over single requests, against the product of the means.
    const Maybe until_first_token = times(expected_ttft(inputs), check.context);
    const Maybe while_decoding = times(expected_tpot(inputs), inputs.traffic.mean_output_times_context);
    const Maybe correction = safe_divide(plus(until_first_token, while_decoding), times(check.seconds, check.context));
    check.share_by_request = times(check.share, correction);
  }
  return check;
}

Strings find_missing_kv_keys(const Inputs& inputs, const KvCheck& check) {
  Strings keys;
  if (!check.pool.tokens) add_missing_pool_keys(inputs, keys);
  if (inputs.model.kv_cache) add_missing_request_keys(inputs, check, keys);
  return keys;
}

}  // namespace capplan
