// LLMPerf and InferenceMAX, which run only at a fixed concurrency.
#include "benchmarks/formats/formats.h"

namespace capplan::benchmark {
namespace {

/// From flat keys that are `prefix`, a statistic and `suffix`, in seconds.
Latency flat_latency(const Json& json, std::string_view prefix, std::string_view suffix) {
  Json statistics = Json::object();
  for (const auto& entry : json.items()) {
    const std::string& key = entry.key();
    if (key.size() > prefix.size() + suffix.size() && key.starts_with(prefix) && key.ends_with(suffix))
      statistics[replaced(key.substr(prefix.size(), key.size() - prefix.size() - suffix.size()), "quantiles_", "")] =
          entry.value();
  }
  return latency_of(statistics, 1);
}

}  // namespace

bool is_llmperf(const Json& json) {
  return json.is_object() && json.contains("results_num_completed_requests_per_min");
}

Runs read_llmperf(const Json& json, const InputFile& /*file*/) {
  Run run{.tool = "LLMPerf"};
  // Its settings and the keys of --metadata stand beside the results.
  add_labels(json, run);
  std::erase_if(run.labels, [](const auto& label) { return label.first.starts_with("results_"); });
  set_concurrency(run, number_at(json, "num_concurrent_requests"));
  run.achieved_rps = over(number_at(json, "results_num_completed_requests_per_min"), kMinute);
  run.completed = number_at(json, "results_num_completed_requests");
  run.failed = number_at(json, "results_number_errors");
  // Its mean_output_tokens is what was asked for.
  run.mean_prompt_tokens = number_at(json, "results_number_input_tokens_mean");
  run.mean_output_tokens = number_at(json, "results_number_output_tokens_mean");
  run.latency = {flat_latency(json, "results_ttft_s_", ""), flat_latency(json, "results_inter_token_latency_s_", ""),
                 flat_latency(json, "results_end_to_end_latency_s_", "")};
  run.caveats.emplace_back("LLMPerf's time per token includes the wait for the first one, so TPOT reads high.");
  return {run};
}

bool is_inferencemax(const Json& json) {
  return json.is_object() && json.contains("conc") && json.contains("tput_per_gpu");
}

Runs read_inferencemax(const Json& json, const InputFile& /*file*/) {
  Run run{.tool = "InferenceMAX"};
  add_labels(json, run);
  const Maybe concurrency = number_at(json, "conc");
  set_concurrency(run, concurrency);
  run.latency = {flat_latency(json, "", "_ttft"), flat_latency(json, "", "_tpot"), flat_latency(json, "", "_e2el"),
                 flat_latency(json, "", "_itl")};
  // It counts tokens and no requests. In a closed loop, Little's law gives those.
  run.achieved_rps = over(concurrency, run.latency[kE2e].mean);
  run.mean_prompt_tokens = number_at(json, "isl");
  run.mean_output_tokens = number_at(json, "osl");
  run.caveats.emplace_back(
      "InferenceMAX counts no requests: the rate is the concurrency over the mean latency, and no failure is assumed.");
  return {run};
}

}  // namespace capplan::benchmark
