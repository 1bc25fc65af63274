// Reads the results of LLMPerf and InferenceMAX, which run only at a fixed concurrency.
#include "benchmarks/formats/formats.h"

namespace capplan::benchmark {
namespace {

/// Reads a latency in seconds from keys that consist of `prefix`, a statistic and `suffix`, such as p99_ttft.
Latency read_flat_latency(const Json& json, std::string_view prefix, std::string_view suffix) {
  const size_t affix_size = prefix.size() + suffix.size();
  Json statistics = Json::object();
  for (const auto& member : json.items()) {
    const std::string& key = member.key();
    if (key.size() <= affix_size || !key.starts_with(prefix) || !key.ends_with(suffix)) continue;

    const std::string statistic = key.substr(prefix.size(), key.size() - affix_size);
    statistics[replace_all(statistic, "quantiles_", "")] = member.value();
  }
  return read_latency(statistics, 1);
}

}  // namespace

bool is_llmperf(const Json& json) { return json.contains("results_num_completed_requests_per_min"); }

Runs read_llmperf(const Json& json, const InputFile& /*file*/) {
  Run run{.tool = "LLMPerf"};
  // Its settings and the keys of --metadata stand beside the results.
  add_labels(json, run);
  std::erase_if(run.labels, [](const auto& label) { return label.first.starts_with("results_"); });

  set_concurrency(run, number_at(json, "num_concurrent_requests"));
  run.achieved_rps = safe_divide(number_at(json, "results_num_completed_requests_per_min"), kMinute);
  run.completed = number_at(json, "results_num_completed_requests");
  run.failed = number_at(json, "results_number_errors");
  // Its own `mean_output_tokens` is what was asked for, and not what came back.
  run.mean_prompt_tokens = number_at(json, "results_number_input_tokens_mean");
  run.mean_output_tokens = number_at(json, "results_number_output_tokens_mean");

  run.latency[kTtft] = read_flat_latency(json, "results_ttft_s_", "");
  run.latency[kTpot] = read_flat_latency(json, "results_inter_token_latency_s_", "");
  run.latency[kE2e] = read_flat_latency(json, "results_end_to_end_latency_s_", "");
  run.caveats.emplace_back(
      "LLMPerf's time per token includes the wait for the first token, so the TPOT shown is too high.");
  return {run};
}

bool is_inferencemax(const Json& json) { return json.contains("conc") && json.contains("tput_per_gpu"); }

Runs read_inferencemax(const Json& json, const InputFile& /*file*/) {
  Run run{.tool = "InferenceMAX"};
  add_labels(json, run);
  set_concurrency(run, number_at(json, "conc"));

  run.latency[kTtft] = read_flat_latency(json, "", "_ttft");
  run.latency[kTpot] = read_flat_latency(json, "", "_tpot");
  run.latency[kE2e] = read_flat_latency(json, "", "_e2el");
  run.latency[kItl] = read_flat_latency(json, "", "_itl");

  // It counts tokens and no requests. In a closed loop, Little's law gives those.
  run.achieved_rps = safe_divide(run.concurrency, run.latency[kE2e].mean);
  run.mean_prompt_tokens = number_at(json, "isl");
  run.mean_output_tokens = number_at(json, "osl");
  run.caveats.emplace_back(
      "InferenceMAX does not report request counts. capplan computes the rate as the concurrency divided by the mean "
      "latency, and assumes that no request failed.");
  return {run};
}

}  // namespace capplan::benchmark
