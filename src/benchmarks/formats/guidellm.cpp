// Reads GuideLLM's JSON report. Its layout has changed between versions, so most figures are looked for in two places.
// A key of a request that is read here also has to be listed in guidellm_slimmer.cpp.
#include <cmath>
#include <initializer_list>

#include "benchmarks/formats/formats.h"

namespace capplan::benchmark {
namespace {

/// Returns the value at the first of the paths that has one, or else null.
const Json& first_present(const Json& json, std::initializer_list<std::string_view> paths) {
  for (const std::string_view path : paths) {
    if (!at(json, path).is_null()) return at(json, path);
  }
  return at(json, *paths.begin());
}

Maybe first_number(const Json& json, std::initializer_list<std::string_view> paths) {
  return number_at(first_present(json, paths), "");
}

RequestSample read_guidellm_request(const Json& request) {
  RequestSample sample;
  sample.seconds[kTtft] = safe_divide(number_at(request, "time_to_first_token_ms"), kMillisPerSecond);
  sample.seconds[kTpot] = safe_divide(number_at(request, "inter_token_latency_ms"), kMillisPerSecond);
  sample.seconds[kE2e] = number_at(request, "request_latency");
  if (number_at(request, "output_tokens") == 1.0) sample.seconds[kTpot] = 0.0;
  return sample;
}

/// Whether the list has every successful request, including those of a warm-up or a cool-down, which the totals leave
/// out.
bool lists_unmeasured_requests(const Json& benchmark, const Run& run) {
  const double listed_count = at(benchmark, "requests.successful").size();
  const Json& made = first_present(benchmark, {"scheduler_metrics.requests_made", "run_stats.requests_made"});
  const bool is_sample = number_at(made, "successful") > listed_count;
  return run.completed < listed_count && !is_sample;
}

/// Adds the successful requests of the measured period to the run, and returns how many of them started late.
double add_successful_requests(const Json& benchmark, bool has_unmeasured, Run& run) {
  Maybe measured_from;
  Maybe measured_until;
  if (has_unmeasured) {
    measured_from = number_at(benchmark, "scheduler_metrics.measure_start_time");
    measured_until = number_at(benchmark, "scheduler_metrics.measure_end_time");
  }

  double late_count = 0;
  for (const Json& request : at(benchmark, "requests.successful")) {
    const RequestSample sample = read_guidellm_request(request);
    const Maybe start = first_number(request, {"info.timings.request_start", "scheduler_info.request_start"});
    const Maybe end = plus(start, sample.seconds[kE2e]);
    if (minus(start, measured_until) > 0.0 || minus(measured_from, end) > 0.0) continue;

    const Maybe due = first_number(request, {"info.timings.targeted_start", "scheduler_info.targeted_start_time"});
    if (minus(start, due) > kMaxStartDelaySeconds) late_count += 1;
    run.requests.push_back(sample);
  }
  return late_count;
}

/// The report's list of requests may be a sample, which proves nothing. It is kept only if it is whole.
void read_guidellm_requests(const Json& benchmark, Run& run) {
  constexpr double kMostLateShare = 0.05;
  constexpr double kMostFailures = 1e7;  // This bounds the memory that an absurd count can take.

  const bool has_unmeasured = lists_unmeasured_requests(benchmark, run);
  const double late_count = add_successful_requests(benchmark, has_unmeasured, run);
  if (run.requests.empty()) {
    const Maybe mean_delay = first_number(benchmark, {"scheduler_metrics.request_targeted_start_delay_avg",
                                                      "run_stats.request_start_time_targeted_delay_avg"});
    run.fell_behind = mean_delay > kMaxStartDelaySeconds;
  } else {
    run.fell_behind = late_count > kMostLateShare * run.requests.size();
  }

  const bool has_every_success = has_unmeasured || run.completed == static_cast<double>(run.requests.size());
  const bool has_failure_count = run.failed >= 0.0 && run.failed < kMostFailures;
  if (has_every_success && has_failure_count) {
    run.requests.resize(run.requests.size() + static_cast<size_t>(*run.failed), {.failed = true});
    return;
  }

  run.requests.clear();
  if (run.is_open_loop()) {
    run.caveats.emplace_back(
        "GuideLLM kept only a sample of the requests, and its TPOT summary is weighted by tokens. For an exact result, "
        "have GuideLLM keep every request.");
  }
}

/// Only the requests state their cached tokens, and a sample of them is enough for a share. See
/// src/guidellm/schemas/request_stats.py in vllm-project/guidellm at ee7a774.
Maybe read_guidellm_cache_hit(const Json& requests, Maybe mean_prompt_tokens) {
  Maybe cached;
  for (const Json& request : requests) {
    const Maybe tokens = first_number(request, {"cached_tokens", "input_metrics.cached_tokens"});
    if (tokens) cached = cached.value_or(0) + *tokens;
  }
  return safe_divide(cached, times(mean_prompt_tokens, requests.size()));
}

void read_guidellm_strategy(const Json& strategy, Maybe warmup_seconds, Run& run) {
  const std::string type = text_at(strategy, "type_");
  run.labels["strategy"] = type;
  run.offered_rps = number_at(strategy, "rate");

  if (type == "constant" || type == "poisson") {
    // A ramp does no harm if it is over by the end of the warm-up.
    const double ramp_seconds = number_at(strategy, "rampup_duration").value_or(0);
    if (ramp_seconds > 0 && warmup_seconds.value_or(0) < ramp_seconds) run.closed_because = kRampedRate;
  } else if (type == "throughput") {
    run.closed_because = kSentAtOnce;
  } else if (type == "trace") {
    run.closed_because = kTimedByTrace;
  } else {
    run.closed_because = kFixedConcurrency;
  }

  if (type == "concurrent") run.concurrency = number_at(strategy, "streams");
  if (type == "synchronous") run.concurrency = 1;
  if (type == "constant") {
    run.caveats.emplace_back(
        "The benchmark's requests were evenly spaced. Real traffic will queue more, so the measured capacity may be "
        "too high. Use GuideLLM's poisson profile.");
  }
}

void read_guidellm_metrics(const Json& metrics, Run& run) {
  run.achieved_rps = number_at(metrics, "requests_per_second.successful.mean");
  run.mean_prompt_tokens = number_at(metrics, "prompt_token_count.successful.mean");
  run.mean_output_tokens = number_at(metrics, "output_token_count.successful.mean");
  run.fixed_prompts = is_fixed_length(at(metrics, "prompt_token_count.successful"));
  run.fixed_outputs = is_fixed_length(at(metrics, "output_token_count.successful"));

  run.latency[kTtft] = read_latency(at(metrics, "time_to_first_token_ms.successful"), 1e-3);
  // GuideLLM's own "time per output token" includes the wait for the first token, so it is not TPOT.
  run.latency[kTpot] = read_latency(at(metrics, "inter_token_latency_ms.successful"), 1e-3);
  run.latency[kE2e] = read_latency(at(metrics, "request_latency.successful"), 1);
}

void read_guidellm_totals(const Json& totals, Run& run) {
  run.completed = number_at(totals, "successful");
  run.failed = number_at(totals, "errored");

  // A timed run cancels what is in flight at its end. Only what exceeds the normal number was stuck in a queue.
  const double mean_in_flight = times(coalesce(run.offered_rps, run.achieved_rps), run.mean_seconds()).value_or(0);
  const double stuck = number_at(totals, "incomplete").value_or(0) - (likely_most_in_flight(mean_in_flight) + 1);
  if (stuck > 0) run.failed = plus(run.failed, std::ceil(stuck));
}

Run read_guidellm_benchmark(const Json& benchmark) {
  const Json& strategy = first_present(benchmark, {"config.strategy", "args.strategy"});
  const Json& metrics = at(benchmark, "metrics");
  const Json& totals =
      first_present(benchmark, {"metrics.request_totals", "request_totals", "run_stats.requests_made"});

  Run run{.tool = "GuideLLM"};
  run.labels["model"] = text_at(first_present(benchmark, {"config.backend.model", "worker.backend_model"}), "");
  read_guidellm_strategy(strategy, number_at(benchmark, "warmup_duration"), run);
  read_guidellm_metrics(metrics, run);
  read_guidellm_totals(totals, run);
  read_guidellm_requests(benchmark, run);
  run.cache_hit = read_guidellm_cache_hit(at(benchmark, "requests.successful"), run.mean_prompt_tokens);

  // A run that fell behind counts as a failure, even if the cap is what held it back.
  if (!run.fell_behind) {
    check_client_cap(run, number_at(strategy, "max_concurrency"), number_at(metrics, "request_concurrency.total.max"));
  }
  return run;
}

}  // namespace

bool is_guidellm(const Json& json) {
  const Json& benchmarks = at(json, "benchmarks");
  return benchmarks.is_array() && !benchmarks.empty() && at(benchmarks[0], "metrics").is_object();
}

Runs read_guidellm(const Json& json, const InputFile& /*file*/) {
  Runs runs;
  for (const Json& benchmark : at(json, "benchmarks")) runs.push_back(read_guidellm_benchmark(benchmark));
  return runs;
}

}  // namespace capplan::benchmark
