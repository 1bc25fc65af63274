#include "benchmarks/formats/formats.h"

namespace capplan::benchmark {
namespace {

/// Old versions divide by the lines of the stream, blank ones too, and the files do not name their version.
void cross_check_tpot(Run& run) {
  if (!(run.mean_output_tokens > 1.0)) return;
  const Maybe implied = over(minus(run.latency[kE2e].mean, run.latency[kTtft].mean), *run.mean_output_tokens - 1);
  const Maybe factor = over(implied, run.latency[kTpot].mean);
  if (!(factor > 1.25)) return;
  run.latency[kTpot].mean = implied;
  for (auto& [percentile, seconds] : run.latency[kTpot].percentiles) seconds *= *factor;
  run.latency[kItl] = {};
  run.caveats.emplace_back(
      "The TPOT in these files is well below what their E2E, TTFT and output length imply, a known fault of old "
      "inference-perf. It is scaled up to agree, which makes it an estimate, and their ITL is not used.");
}

}  // namespace

bool is_inference_perf(const Json& json) {
  return number_at(json, "load_summary.requested_rate") && at(json, "successes").is_object();
}

Runs read_inference_perf(const Json& json, const InputFile& /*file*/) {
  Run run{.tool = "inference-perf"};
  const Json& load = at(json, "load_summary");
  const Json& successes = at(json, "successes");
  run.offered_rps = number_at(load, "requested_rate");
  if (const Maybe concurrency = number_at(load, "concurrency")) set_concurrency(run, concurrency);
  run.fell_behind = either(number_at(load, "schedule_delay.p99"),
                           either(number_at(load, "schedule_delay.p90"), number_at(load, "schedule_delay.mean"))) > 1.0;
  run.sent_rps = number_at(load, "achieved_rate");
  run.completed = number_at(successes, "count");
  run.failed = number_at(json, "failures.count");
  run.achieved_rps = number_at(successes, "throughput.requests_per_sec");
  run.mean_prompt_tokens = either(number_at(successes, "prompt_len.mean"), number_at(successes, "prompt_tokens.mean"));
  run.mean_output_tokens = either(number_at(successes, "output_len.mean"), number_at(successes, "output_tokens.mean"));
  run.fixed_prompts = is_fixed_length(at(successes, successes.contains("prompt_len") ? "prompt_len" : "prompt_tokens"));
  run.fixed_outputs = is_fixed_length(at(successes, successes.contains("output_len") ? "output_len" : "output_tokens"));
  run.latency = {latency_of(at(successes, "latency.time_to_first_token"), 1),
                 latency_of(at(successes, "latency.time_per_output_token"), 1),
                 latency_of(at(successes, "latency.request_latency"), 1),
                 latency_of(at(successes, "latency.inter_token_latency"), 1)};
  cross_check_tpot(run);
  return {run};
}

}  // namespace capplan::benchmark
