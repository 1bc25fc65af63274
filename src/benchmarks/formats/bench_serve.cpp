// Reads the results of `vllm bench serve`, and of SGLang's bench_serving, which began as a copy of it. The sources are
// vllm/benchmarks/serve.py in vllm-project/vllm at 009e6d4, and python/sglang/benchmark/serving.py in
// sgl-project/sglang at 00f9ec4.
#include <algorithm>
#include <cmath>
#include <map>

#include "benchmarks/formats/formats.h"
#include "capplan/util/histogram.h"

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
    refuse(file.path, "the per-request arrays in this file differ in length", "run the benchmark again");
  }

  for (size_t i = 0; i < lengths.size(); ++i) {
    const double output_tokens = number_at(lengths[i], "").value_or(0);
    RequestSample request = make_request_sample(output_tokens, number_at(ttfts[i], ""), gaps[i]);
    const bool has_error = errors.is_array() && i < errors.size() && !text_at(errors[i], "").empty();
    const bool is_empty = request.seconds[kTtft] == 0.0 && run.latency[kTtft].mean > 0.0;
    if (has_error || is_empty) request.failed = true;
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

  // SGLang writes 0 where the server does not report its cached tokens.
  const Maybe cached = number_at(json, "cache_report.total_cached_tokens");
  if (cached > 0.0) run.cache_hit = safe_divide(cached, number_at(json, "cache_report.total_prompt_tokens"));
}

/// For embeddings, vLLM reports only E2E. The whole reply comes at once, so that is its TTFT too.
void complete_embedding_latencies(const Json& json, Run& run) {
  const bool has_answers = json.contains("total_output_tokens") || run.latency[kTtft].mean;
  if (has_answers || !has_word(split_words(text_at(json, "backend")), "embeddings rerank pooling")) return;
  run.mean_output_tokens = 0;
  run.latency[kTtft] = run.latency[kE2e];
  run.latency[kTpot] = run.latency[kItl] = {.mean = 0.0, .percentiles = {{100, 0}}};
}

/// Reads keys such as p99_client_queue_time_ms, or else the list with each request's wait.
Latency read_client_waits(const Json& json) {
  constexpr std::string_view kSuffix = "_client_queue_time_ms";
  Latency wait;
  for (const auto& member : json.items()) {
    const std::string_view key = member.key();
    const Maybe seconds = safe_divide(number_at(member.value(), ""), kMillisPerSecond);
    if (seconds && key.ends_with(kSuffix)) set_latency_statistic(wait, key.substr(0, key.find('_')), *seconds);
  }

  std::vector<double> waits;
  for (const Json& seconds : at(json, "queue_times")) waits.push_back(number_at(seconds, "").value_or(0));
  if (!waits.empty()) wait.percentiles[99] = compute_quantile(std::move(waits), 0.99);
  return wait;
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

  const Latency wait = read_client_waits(json);
  check_client_queue(run, wait);
  if (wait.percentiles.contains(99)) return;
  check_client_cap(run, cap, number_at(json, "max_concurrent_requests"), number_at(json, "burstiness").value_or(1));
}

void add_bench_serve_caveats(const Json& json, Run& run) {
  if (!run.failed) {
    run.caveats.emplace_back(
        "SGLang's summary does not count failed requests, so capplan assumes that none failed. To count them, run the "
        "benchmark with --output-details.");
  }

  // An infinite burstiness, which spaces arrivals evenly, is not read as a number.
  const Maybe burstiness = number_at(json, "burstiness");
  if (json.contains("burstiness") && (!burstiness || *burstiness > 1)) {
    run.caveats.emplace_back(
        "The benchmark's requests arrived more evenly than random (Poisson) traffic, because burstiness was above 1. "
        "Real traffic will queue more, so the measured capacity may be too high.");
  }
}

}  // namespace

void check_client_queue(Run& run, const Latency& wait) {
  // TTFT and E2E leave this wait out. A request that passes straight through still shows a little of it.
  constexpr double kNegligibleSeconds = 0.05;
  Maybe longest = wait.mean;
  for (const auto& [percentile, seconds] : wait.percentiles) longest = std::max(longest, Maybe(seconds));
  if (run.is_open_loop() && longest > kNegligibleSeconds) run.closed_because = kClientCap;
}

void count_empty_answers(Run& run) {
  const Latency& ttft = run.latency[kTtft];
  if (!(ttft.mean > 0.0)) return;
  for (const auto& [percentile, seconds] : ttft.percentiles) {
    if (seconds == 0 && percentile > 0) run.failed_share = std::max(run.failed_share, Maybe(percentile / 100));
  }
  if (!run.failed_share) return;
  run.caveats.emplace_back(
      "Some requests have a TTFT of 0, which the benchmark client writes when a stream ends without any text. capplan "
      "counts these requests as failed.");
}

void correct_output_length(Run& run, Maybe retokenized_tokens) {
  // Text that is tokenized again comes out a little shorter anyway.
  constexpr double kFarFewer = 0.8;
  const Maybe length = safe_divide(retokenized_tokens, run.completed);
  const Maybe share = safe_divide(length, run.mean_output_tokens);
  if (!share || *share >= kFarFewer) return;

  // The client divided each answer's time by the tokens that it had asked for.
  const double factor = (*run.mean_output_tokens - 1) / std::max(1.0, *length - 1);
  Latency& tpot = run.latency[kTpot];
  tpot.mean = times(tpot.mean, factor);
  for (auto& [percentile, seconds] : tpot.percentiles) seconds *= factor;
  for (RequestSample& request : run.requests) request.seconds[kTpot] = times(request.seconds[kTpot], factor);

  run.asked_output_tokens = std::exchange(run.mean_output_tokens, length);
  run.caveats.emplace_back(
      "By SGLang's retokenized count, some outputs have far fewer tokens than the benchmark asked for. capplan takes "
      "their length from that count, and scales their TPOT up to match.");
}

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
  complete_embedding_latencies(json, run);
  count_empty_answers(run);
  correct_output_length(run, number_at(json, "total_output_tokens_retokenized"));
  read_bench_serve_load(json, run);
  add_bench_serve_caveats(json, run);
  return {run};
}

}  // namespace capplan::benchmark
