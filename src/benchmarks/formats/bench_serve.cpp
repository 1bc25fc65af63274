// `vllm bench serve`, and SGLang's bench_serving, which began as a copy of it.
#include <fmt/format.h>

#include "benchmarks/formats/formats.h"

namespace capplan::benchmark {
namespace {

/// Keys such as p99_ttft_ms.
void read_summary_latencies(const Json& json, Run& run) {
  static const std::map<std::string, Metric> suffixes = {
      {"ttft_ms", kTtft}, {"tpot_ms", kTpot}, {"e2el_ms", kE2e}, {"e2e_latency_ms", kE2e}, {"itl_ms", kItl}};
  for (const auto& entry : json.items()) {
    const size_t cut = entry.key().find('_');
    const auto metric = suffixes.find(entry.key().substr(cut + 1));
    const Maybe seconds = over(number_at(entry.value(), ""), 1000.0);
    if (metric == suffixes.end() || !seconds) continue;
    const std::string statistic = entry.key().substr(0, cut);
    if (statistic == "mean") run.latency[metric->second].mean = seconds;
    if (const Maybe percentile = percentile_named(statistic))
      run.latency[metric->second].percentiles[*percentile] = *seconds;
  }
}

void read_request_arrays(const Json& json, const InputFile& file, Run& run) {
  const Json& lengths = at(json, "output_lens");
  const Json& ttfts = at(json, "ttfts");
  const Json& gaps = at(json, "itls");
  const Json& errors = at(json, "errors");
  if (!lengths.is_array() || !ttfts.is_array() || !gaps.is_array() || lengths.empty()) return;
  if (ttfts.size() != lengths.size() || gaps.size() != lengths.size()) {
    refuse(file.path, "its per-request arrays differ in length", "run the benchmark again");
  }
  double failed = 0;
  for (size_t i = 0; i < lengths.size(); ++i) {
    const double tokens = number_at(lengths[i], "").value_or(0);
    const bool has_error = errors.is_array() && i < errors.size() && !text_at(errors[i], "").empty();
    Maybe decoding = 0.0;
    for (const Json& gap : gaps[i]) decoding = plus(decoding, number_at(gap, ""));
    if (tokens > 1 && gaps[i].empty()) decoding = std::nullopt;
    const Maybe ttft = number_at(ttfts[i], "");
    run.requests.push_back(
        {tokens == 0 || has_error, {ttft, tokens > 1 ? over(decoding, tokens - 1) : 0.0, plus(ttft, decoding)}});
    failed += run.requests.back().failed ? 1 : 0;
  }
  // Old clients count an answer without a single token as completed.
  run.completed = std::min(*run.completed, lengths.size() - failed);
  run.failed = std::max(run.failed.value_or(0), failed);
  if (run.failed > failed)
    run.requests.resize(run.requests.size() + std::min(*run.failed - failed, 1e6), {.failed = true});
}

/// From each request's length, or else from the settings of the random dataset. Its range ratio means no spread at 0
/// in vLLM and at 1 in SGLang.
bool has_fixed_length(const Json& json, const char* key) {
  double count = 0;
  double sum = 0;
  double squares = 0;
  for (const Json& item : at(json, key)) {
    const double length = number_at(item, "").value_or(0);
    if (length == 0) continue;  // a failed request
    count += 1;
    sum += length;
    squares += length * length;
  }
  if (count > 1) return squares / count < std::pow(sum / count, 2) * (1 + kFixedSpread * kFixedSpread);
  if (!text_at(json, "dataset_name").starts_with("random")) return false;
  const Maybe ratio = number_at(json, "random_range_ratio");
  return json.contains("num_prompts") ? ratio.value_or(0) <= kFixedSpread : ratio >= 1 - 3 * kFixedSpread;
}

void read_labels(const Json& json, Run& run) {
  for (const char* path : {"server_info.server_args", "server_info", "metadata", ""}) add_labels(at(json, path), run);
  run.labels["model"] = json.contains("model_id") ? text_at(json, "model_id") : text_at(json, "server_info.model_path");
}

}  // namespace

bool is_bench_serve(const Json& json) {
  return json.is_object() && json.contains("request_rate") && json.contains("completed") && json.contains("duration");
}

Runs read_bench_serve(const Json& json, const InputFile& file) {
  Run run{.tool = json.contains("num_prompts") ? "vLLM" : "SGLang"};
  read_labels(json, run);
  read_summary_latencies(json, run);
  run.offered_rps = number_at(json, "request_rate");
  run.completed = number_at(json, "completed");
  run.achieved_rps = over(run.completed, number_at(json, "duration"));
  if (!run.completed) refuse(file.path, "\"completed\" is not a number", "run the benchmark again");
  run.failed = either(number_at(json, "failed"), minus(number_at(json, "num_prompts"), run.completed));
  run.mean_prompt_tokens = over(number_at(json, "total_input_tokens"), run.completed);
  run.mean_output_tokens = over(number_at(json, "total_output_tokens"), run.completed);
  read_request_arrays(json, file, run);
  run.fixed_prompts = has_fixed_length(json, "input_lens");
  run.fixed_outputs = has_fixed_length(json, "output_lens");
  if (!run.latency[kTpot].mean) {
    const Maybe first =
        either(run.latency[kTtft].mean, 0.0);  // without it the figure reads high, which is the safe side
    if (run.mean_output_tokens > 1.0)
      run.latency[kTpot].mean = over(minus(run.latency[kE2e].mean, first), *run.mean_output_tokens - 1);
  }

  const Maybe cap = number_at(json, "max_concurrency");
  if (!run.offered_rps) run.closed_because = "everything sent at once";
  if (!run.offered_rps && cap) set_concurrency(run, cap);
  if (!text_at(json, "ramp_up_strategy").empty()) run.closed_because = "a ramp and not one rate";
  if (text_at(json, "request_rate") == "trace" || has(text_at(json, "dataset_name"), "trace") ||
      text_at(json, "dataset_name") == "mooncake")
    run.closed_because = "timed by a trace";
  check_client_cap(run, cap, number_at(json, "max_concurrent_requests"));
  if (!run.failed)
    run.caveats.emplace_back(
        "SGLang's summary does not count failed requests, so none is assumed. Run it with --output-details.");
  if (json.contains("burstiness") && !(number_at(json, "burstiness").value_or(2) <= 1)) {
    run.caveats.emplace_back(
        "Arrivals were smoother than Poisson (burstiness above 1), so real traffic will queue more.");
  }
  return {run};
}

}  // namespace capplan::benchmark
