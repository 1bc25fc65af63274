// Reads the stage_N_lifecycle_metrics.json files of inference-perf, each of which is one run.
#include "benchmarks/formats/formats.h"

namespace capplan::benchmark {
namespace {

/// Old versions understate TPOT, because they divide by the lines of the stream, blank ones too. The files do not name
/// their version, so the fault is recognised by a TPOT that is well below what the other figures imply.
void correct_understated_tpot(Run& run) {
  constexpr double kLargestHonestFactor = 1.25;
  if (run.mean_output_tokens <= 1.0) return;

  const Maybe decoding_seconds = minus(run.latency[kE2e].mean, run.latency[kTtft].mean);
  const Maybe implied_tpot = safe_divide(decoding_seconds, *run.mean_output_tokens - 1);
  const double factor = safe_divide(implied_tpot, run.latency[kTpot].mean).value_or(1);
  if (factor <= kLargestHonestFactor) return;

  run.latency[kTpot].mean = implied_tpot;
  for (auto& [percentile, seconds] : run.latency[kTpot].percentiles) seconds *= factor;
  run.latency[kItl] = {};
  run.caveats.emplace_back(
      "The TPOT in these files is well below what their E2E, TTFT and output length imply. This is a known fault in "
      "old versions of inference-perf. capplan scales the TPOT up to match, so the TPOT is an estimate. capplan does "
      "not use the ITL in these files.");
}

void read_load_summary(const Json& load, Run& run) {
  run.offered_rps = number_at(load, "requested_rate");
  run.sent_rps = number_at(load, "achieved_rate");
  if (const Maybe concurrency = number_at(load, "concurrency")) set_concurrency(run, concurrency);

  const Json& delay = at(load, "schedule_delay");
  const Maybe tail_delay = coalesce(number_at(delay, "p99"), number_at(delay, "p90"));
  run.fell_behind = coalesce(tail_delay, number_at(delay, "mean")) > kMaxStartDelaySeconds;
}

/// The statistics of the lengths have one of two names, depending on the version.
void read_inference_perf_lengths(const Json& successes, Run& run) {
  run.mean_prompt_tokens =
      coalesce(number_at(successes, "prompt_len.mean"), number_at(successes, "prompt_tokens.mean"));
  run.mean_output_tokens =
      coalesce(number_at(successes, "output_len.mean"), number_at(successes, "output_tokens.mean"));
  run.fixed_prompts = is_fixed_length(at(successes, successes.contains("prompt_len") ? "prompt_len" : "prompt_tokens"));
  run.fixed_outputs = is_fixed_length(at(successes, successes.contains("output_len") ? "output_len" : "output_tokens"));

  // It writes 0 where the server does not report its cached tokens. See inference_perf/reportgen/base.py in
  // kubernetes-sigs/inference-perf at 7de5ef2.
  const Maybe cached = number_at(successes, "prompt_tokens.cached");
  if (cached > 0.0) run.cache_hit = safe_divide(cached, number_at(successes, "prompt_tokens.total"));
}

}  // namespace

bool is_inference_perf(const Json& json) {
  return number_at(json, "load_summary.requested_rate") && at(json, "successes").is_object();
}

Runs read_inference_perf(const Json& json, const InputFile& /*file*/) {
  const Json& successes = at(json, "successes");

  Run run{.tool = "inference-perf"};
  read_load_summary(at(json, "load_summary"), run);
  run.completed = number_at(successes, "count");
  run.failed = number_at(json, "failures.count");
  run.achieved_rps = number_at(successes, "throughput.requests_per_sec");
  read_inference_perf_lengths(successes, run);

  run.latency[kTtft] = read_latency(at(successes, "latency.time_to_first_token"), 1);
  run.latency[kTpot] = read_latency(at(successes, "latency.time_per_output_token"), 1);
  run.latency[kE2e] = read_latency(at(successes, "latency.request_latency"), 1);
  run.latency[kItl] = read_latency(at(successes, "latency.inter_token_latency"), 1);
  correct_understated_tpot(run);
  return {run};
}

}  // namespace capplan::benchmark
