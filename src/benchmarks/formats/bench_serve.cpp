// Reads the results of `vllm bench serve`, and of SGLang's bench_serving, which began as a copy of it.
#include <algorithm>
#include <cmath>
#include <map>

#include "benchmarks/formats/formats.h"

namespace capplan::benchmark {
namespace {

/// Only vLLM writes how many requests it was asked to send.
bool is_from_vllm(const Json& json) { return json.contains("num_prompts"); }

/// Reads keys such as p99_ttft_ms, which are a statistic and a metric.
void read_summary_latencies(const Json& json, Run& run) {
  static const std::map<std::string, Metric> suffixes = {
      {"ttft_ms", kTtft}, {"tpot_ms", kTpot}, {"e2el_ms", kE2e}, {"e2e_latency_ms", kE2e}, {"itl_ms", kItl}};
  for (const auto& member : json.items()) {
    const std::string& key = member.key();
    const size_t underscore = key.find('_');
    const auto metric = suffixes.find(key.substr(underscore + 1));
    const Maybe seconds = safe_divide(number_at(member.value(), ""), kMillisPerSecond);
    if (metric == suffixes.end() || !seconds) continue;
    set_latency_statistic(run.latency[metric->second], key.substr(0, underscore), *seconds);
  }
}

/// `gaps` lists the seconds between the chunks of the answer. A chunk may hold several tokens.
RequestSample make_request_sample(double output_tokens, Maybe ttft, const Json& gaps) {
  Maybe decoding_seconds = 0.0;
  for (const Json& gap : gaps) decoding_seconds = plus(decoding_seconds, number_at(gap, ""));
  if (output_tokens > 1 && gaps.empty()) decoding_seconds.reset();

  RequestSample request{.failed = output_tokens == 0};
  request.seconds[kTtft] = ttft;
  request.seconds[kTpot] = output_tokens > 1 ? safe_divide(decoding_seconds, output_tokens - 1) : 0.0;
  request.seconds[kE2e] = plus(ttft, decoding_seconds);
  return request;
}

/// Makes the run's counts agree with its list of requests, by taking whichever has more failures.
void reconcile_failures(Run& run) {
  constexpr double kMostAddedFailures = 1e6;  // This bounds the memory that an absurd count can take.
  const double listed_failures = std::ranges::count_if(run.requests, &RequestSample::failed);

  // Old clients count an answer without a single token as completed.
  run.completed = std::min(*run.completed, run.requests.size() - listed_failures);
  run.failed = std::max(run.failed.value_or(0), listed_failures);

  const double unlisted_failures = std::min(*run.failed - listed_failures, kMostAddedFailures);
  run.requests.resize(run.requests.size() + static_cast<size_t>(unlisted_failures), {.failed = true});
}

/// Reads the arrays that --save-detailed and --output-details add, which have one item for each request.
void read_request_arrays(const Json& json, const InputFile& file, Run& run) {
  const Json& lengths = at(json, "output_lens");
  const Json& ttfts = at(json, "ttfts");
  const Json& gaps = at(json, "itls");
  const Json& errors = at(json, "errors");
  if (!lengths.is_array() || !ttfts.is_array() || !gaps.is_array() || lengths.empty()) return;
  if (ttfts.size() != lengths.size() || gaps.size() != lengths.size()) {
    refuse(file.path, "its per-request arrays differ in length", "run the benchmark again");
  }

  for (size_t i = 0; i < lengths.size(); ++i) {
    const double output_tokens = number_at(lengths[i], "").value_or(0);
    RequestSample request = make_request_sample(output_tokens, number_at(ttfts[i], ""), gaps[i]);
    const bool has_error = errors.is_array() && i < errors.size() && !text_at(errors[i], "").empty();
    if (has_error) request.failed = true;
    run.requests.push_back(request);
  }
  reconcile_failures(run);
}

/// Decides from each request's length under `key`, or else from the settings of the random dataset.
bool has_fixed_length(const Json& json, const char* key) {
  double count = 0;
  double sum = 0;
  double sum_of_squares = 0;
  for (const Json& item : at(json, key)) {
    const double length = number_at(item, "").value_or(0);
    if (length == 0) continue;  // The request failed.
    count += 1;
    sum += length;
    sum_of_squares += length * length;
  }
  if (count > 1) return sum_of_squares / count < std::pow(sum / count, 2) * (1 + kFixedSpread * kFixedSpread);

  if (!text_at(json, "dataset_name").starts_with("random")) return false;
  // The range ratio means no spread at 0 in vLLM, and at 1 in SGLang.
  const Maybe range_ratio = number_at(json, "random_range_ratio");
  if (is_from_vllm(json)) return range_ratio.value_or(0) <= kFixedSpread;
  return range_ratio >= 1 - 3 * kFixedSpread;
}

void read_bench_serve_labels(const Json& json, Run& run) {
  for (const char* path : {"server_info.server_args", "server_info", "metadata", ""}) add_labels(at(json, path), run);
  run.labels["model"] = text_at(json, json.contains("model_id") ? "model_id" : "server_info.model_path");
}

void read_bench_serve_counts(const Json& json, const InputFile& file, Run& run) {
  run.completed = number_at(json, "completed");
  if (!run.completed) refuse(file.path, "\"completed\" is not a number", "run the benchmark again");

  run.failed = coalesce(number_at(json, "failed"), minus(number_at(json, "num_prompts"), run.completed));
  run.achieved_rps = safe_divide(run.completed, number_at(json, "duration"));
  run.mean_prompt_tokens = safe_divide(number_at(json, "total_input_tokens"), run.completed);
  run.mean_output_tokens = safe_divide(number_at(json, "total_output_tokens"), run.completed);
}

/// Derives a missing mean TPOT from the mean E2E. Without a TTFT to subtract it reads high, which is the safe side.
void derive_mean_tpot(Run& run) {
  if (run.latency[kTpot].mean || run.mean_output_tokens <= 1.0) return;
  const Maybe decoding_seconds = minus(run.latency[kE2e].mean, run.latency[kTtft].mean.value_or(0));
  run.latency[kTpot].mean = safe_divide(decoding_seconds, *run.mean_output_tokens - 1);
}

void read_bench_serve_load(const Json& json, Run& run) {
  run.offered_rps = number_at(json, "request_rate");
  const Maybe cap = number_at(json, "max_concurrency");
  if (!run.offered_rps) {
    run.closed_because = kSentAtOnce;
    if (cap) set_concurrency(run, cap);
  }
  if (!text_at(json, "ramp_up_strategy").empty()) run.closed_because = kRampedRate;

  const std::string dataset = text_at(json, "dataset_name");
  const bool is_trace = text_at(json, "request_rate") == "trace" || has(dataset, "trace") || dataset == "mooncake";
  if (is_trace) run.closed_because = kTimedByTrace;
  check_client_cap(run, cap, number_at(json, "max_concurrent_requests"));
}

void add_bench_serve_caveats(const Json& json, Run& run) {
  if (!run.failed) {
    run.caveats.emplace_back(
        "SGLang's summary does not count failed requests, so none is assumed. Run it with --output-details.");
  }

  // An infinite burstiness, which spaces arrivals evenly, is not read as a number.
  const Maybe burstiness = number_at(json, "burstiness");
  if (json.contains("burstiness") && (!burstiness || *burstiness > 1)) {
    run.caveats.emplace_back(
        "Arrivals were smoother than Poisson (burstiness above 1), so real traffic will queue more.");
  }
}

}  // namespace

bool is_bench_serve(const Json& json) {
  return json.contains("request_rate") && json.contains("completed") && json.contains("duration");
}

Runs read_bench_serve(const Json& json, const InputFile& file) {
  Run run{.tool = is_from_vllm(json) ? "vLLM" : "SGLang"};
  read_bench_serve_labels(json, run);
  read_summary_latencies(json, run);
  read_bench_serve_counts(json, file, run);
  read_request_arrays(json, file, run);
  run.fixed_prompts = has_fixed_length(json, "input_lens");
  run.fixed_outputs = has_fixed_length(json, "output_lens");
  derive_mean_tpot(run);
  read_bench_serve_load(json, run);
  add_bench_serve_caveats(json, run);
  return {run};
}

}  // namespace capplan::benchmark
