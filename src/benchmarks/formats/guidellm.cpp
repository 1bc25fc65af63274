#include "benchmarks/formats/formats.h"

namespace capplan::benchmark {
namespace {

const Json& first_present(const Json& json, std::initializer_list<std::string_view> paths) {
  for (const std::string_view path : paths) {
    if (!at(json, path).is_null()) return at(json, path);
  }
  return at(json, *paths.begin());
}

/// The list may be a sample, which proves nothing; it is used only when it is whole. With a warm-up or a cool-down it
/// has more than the totals do.
void read_guidellm_requests(const Json& benchmark, Run& run) {
  const Json& successful = at(benchmark, "requests.successful");
  const Maybe all =
      number_at(first_present(benchmark, {"scheduler_metrics.requests_made", "run_stats.requests_made"}), "successful");
  const bool has_more =
      run.completed < static_cast<double>(successful.size()) && !(all > static_cast<double>(successful.size()));
  const Maybe from = has_more ? number_at(benchmark, "scheduler_metrics.measure_start_time") : std::nullopt;
  const Maybe until = has_more ? number_at(benchmark, "scheduler_metrics.measure_end_time") : std::nullopt;
  double late = 0;
  for (const Json& request : successful) {
    const Maybe start =
        either(number_at(request, "info.timings.request_start"), number_at(request, "scheduler_info.request_start"));
    const Maybe due = either(number_at(request, "info.timings.targeted_start"),
                             number_at(request, "scheduler_info.targeted_start_time"));
    const Maybe latency = number_at(request, "request_latency");
    if (minus(start, until) > 0.0 || minus(from, plus(start, latency)) > 0.0) continue;
    late += minus(start, due) > 1.0 ? 1 : 0;
    const Maybe tpot = number_at(request, "output_tokens") == 1.0 ? 0.0 : number_at(request, "inter_token_latency_ms");
    run.requests.push_back(
        {false, {over(number_at(request, "time_to_first_token_ms"), 1000.0), over(tpot, 1000.0), latency}});
  }
  const Maybe mean_delay = number_at(first_present(benchmark, {"scheduler_metrics.request_targeted_start_delay_avg",
                                                               "run_stats.request_start_time_targeted_delay_avg"}),
                                     "");
  run.fell_behind = run.requests.empty() ? mean_delay > 1.0 : late > 0.05 * run.requests.size();
  if ((run.completed != static_cast<double>(run.requests.size()) && !has_more) ||
      !(run.failed >= 0.0 && run.failed < 1e7)) {
    run.requests.clear();
    if (run.closed_because.empty()) {
      run.caveats.emplace_back(
          "GuideLLM kept only a sample of the requests, and its TPOT summary is weighted by tokens. Keep them all for "
          "an exact answer.");
    }
    return;
  }
  run.requests.resize(run.requests.size() + static_cast<size_t>(*run.failed), {.failed = true});
}

Run read_guidellm_benchmark(const Json& benchmark) {
  Run run{.tool = "GuideLLM"};
  const Json& strategy = first_present(benchmark, {"config.strategy", "args.strategy"});
  const std::string type = run.labels["strategy"] = text_at(strategy, "type_");
  run.labels["model"] = text_at(first_present(benchmark, {"config.backend.model", "worker.backend_model"}), "");
  run.offered_rps = number_at(strategy, "rate");
  if (type != "constant" && type != "poisson")
    run.closed_because = type == "throughput" ? "everything sent at once"
                         : type == "trace"    ? "timed by a trace"
                                              : "a fixed concurrency";
  if (number_at(strategy, "rampup_duration") > 0.0 &&
      !(number_at(benchmark, "warmup_duration") >= number_at(strategy, "rampup_duration")) &&
      run.closed_because.empty())
    run.closed_because = "a ramp and not one rate";
  if (type == "concurrent") run.concurrency = number_at(strategy, "streams");
  if (type == "synchronous") run.concurrency = 1;
  if (type == "constant")
    run.caveats.emplace_back(
        "Arrivals were evenly spaced, so real traffic will queue more. Use GuideLLM's poisson profile.");

  const Json& metrics = at(benchmark, "metrics");
  const Json& totals =
      first_present(benchmark, {"metrics.request_totals", "request_totals", "run_stats.requests_made"});
  run.completed = number_at(totals, "successful");
  run.failed = number_at(totals, "errored");
  run.achieved_rps = number_at(metrics, "requests_per_second.successful.mean");
  run.mean_prompt_tokens = number_at(metrics, "prompt_token_count.successful.mean");
  run.mean_output_tokens = number_at(metrics, "output_token_count.successful.mean");
  run.fixed_prompts = is_fixed_length(at(metrics, "prompt_token_count.successful"));
  run.fixed_outputs = is_fixed_length(at(metrics, "output_token_count.successful"));
  run.latency[kTtft] = latency_of(at(metrics, "time_to_first_token_ms.successful"), 1e-3);
  // Its own "time per output token" includes the wait for the first token.
  run.latency[kTpot] = latency_of(at(metrics, "inter_token_latency_ms.successful"), 1e-3);
  run.latency[kE2e] = latency_of(at(metrics, "request_latency.successful"), 1);

  // A timed run cancels what is in flight at its end. Only what exceeds the normal number was stuck in a queue.
  const double in_flight = times(either(run.offered_rps, run.achieved_rps), run.mean_seconds()).value_or(0);
  const double stuck =
      number_at(totals, "incomplete").value_or(0) - (in_flight + 3 * std::sqrt(std::max(0.0, in_flight)) + 1);
  if (stuck > 0) run.failed = plus(run.failed, std::ceil(stuck));
  read_guidellm_requests(benchmark, run);
  if (run.fell_behind) return run;
  check_client_cap(run, number_at(strategy, "max_concurrency"), number_at(metrics, "request_concurrency.total.max"));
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
