// Reads the exports of AIPerf, and of GenAI-Perf, which it succeeds. Their `input_config` can hold an API key, so only
// named fields are read from it.
#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "benchmarks/formats/formats.h"
#include "capplan/io/text_stream.h"

namespace capplan::benchmark {
namespace {

/// Returns the unit of a metric in seconds, or 0 if the metric is absent.
double read_unit_seconds(const Json& metric, const InputFile& file) {
  static const std::map<std::string, double> units = {{"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"sec", 1}};
  if (metric.is_null()) return 0;

  const auto unit = units.find(text_at(metric, "unit"));
  if (unit == units.end()) {
    refuse(file.path, "a latency in this file has no unit, or a unit that capplan does not know",
           "export the latencies in ns, us, ms or sec");
  }
  return unit->second;
}

RequestSample read_aiperf_request(const Json& record, const InputFile& file) {
  const Json& metrics = at(record, "metrics");
  const auto read_seconds = [&](const char* name) {
    return times(number_at(at(metrics, name), "value"), read_unit_seconds(at(metrics, name), file));
  };

  RequestSample request;
  request.failed = !at(record, "error").is_null() || at(record, "metadata.was_cancelled") == true;
  const bool has_one_token = number_at(metrics, "output_sequence_length.value") == 1.0;
  request.seconds[kTpot] = has_one_token ? 0.0 : read_seconds("inter_token_latency");
  request.seconds[kTtft] = read_seconds("time_to_first_token");
  request.seconds[kE2e] = read_seconds("request_latency");
  return request;
}

/// Beside NAME_aiperf.json, AIPerf writes each request to NAME.jsonl. They are kept only if all of them are there.
void read_aiperf_requests(const InputFile& summary, Run& run) {
  constexpr std::string_view kSummarySuffix = "_aiperf.json";
  if (!summary.name().ends_with(kSummarySuffix)) return;

  std::filesystem::path path(summary.path);
  path.replace_filename(replace_all(summary.name(), kSummarySuffix, ".jsonl"));
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return;

  const InputFile file = InputFile::at(path.string());
  const std::string text = read_text(file, kMaxResultBytes, "a benchmark result");
  visit_json_values(text, file.path, {.large_keys = {"metrics"}}, [&](const Json& record) {
    const bool is_measured = is_one_of(text_at(record, "metadata.benchmark_phase"), {"", "profiling"});
    if (is_measured) run.requests.push_back(read_aiperf_request(record, file));
  });
  if (plus(run.completed, run.failed) != static_cast<double>(run.requests.size())) run.requests.clear();
}

/// Newer versions of AIPerf list phases in place of `loadgen`. Several measured phases are not one rate.
const Json& find_load_settings(const Json& config) {
  const Json& phases = at(config, "phases");
  const auto is_measured = [](const Json& phase) {
    return text_at(phase, "kind") != "warmup" && text_at(phase, "name") != "warmup";
  };
  if (phases.is_array() && std::count_if(phases.begin(), phases.end(), is_measured) == 1) {
    return *std::find_if(phases.begin(), phases.end(), is_measured);
  }

  if (config.contains("loadgen")) return at(config, "loadgen");
  return at(config, "perf_analyzer.stimulus");
}

bool has_constant_arrivals(const Json& load) {
  return text_at(load, "type") == "constant" || text_at(load, "arrival_pattern") == "constant" ||
         text_at(load, "request_rate_mode") == "constant";
}

/// A request waits for one of the slots for prefills before its clock starts, so TTFT leaves that wait out. See
/// src/aiperf/credit/issuer.py in ai-dynamo/aiperf at 01a4d17.
void check_prefill_cap(Run& run, Maybe cap) {
  if (!cap || !run.is_open_loop()) return;
  const Maybe mean_in_prefill = times(run.offered_rps, run.latency[kTtft].mean);
  if (!mean_in_prefill || likely_most_in_flight(*mean_in_prefill) >= *cap) run.closed_because = kClientCap;
}

void read_aiperf_load(const Json& config, Run& run) {
  const Json& load = find_load_settings(config);
  if (is_one_of(text_at(load, "type"), {"poisson", "gamma", "constant"})) {
    run.offered_rps = number_at(load, "rate");
  } else {
    run.offered_rps = coalesce(number_at(load, "request_rate"), number_at(config, "request_rate"));
  }

  const Maybe concurrency = number_at(load, "concurrency");
  if (!run.offered_rps) {
    run.closed_because = kNoFixedRate;
    if (concurrency) set_concurrency(run, concurrency);
  }
  if (at(config, "input.fixed_schedule") == true) run.closed_because = kTimedByTrace;
  const bool is_ramp = !at(load, "rate_ramp").is_null() || number_at(load, "request_rate_ramp_duration") > 0.0;
  if (is_ramp) run.closed_because = kRampedRate;
  check_client_cap(run, concurrency);
  check_prefill_cap(run, number_at(load, "prefill_concurrency"));

  const bool may_be_even = run.tool != "AIPerf" || has_constant_arrivals(load);
  if (may_be_even && run.is_open_loop()) {
    run.caveats.emplace_back(
        "The benchmark's requests may have been evenly spaced. If so, real traffic will queue more, and the measured "
        "capacity may be too high.");
  }
}

void read_aiperf_model(const Json& config, Run& run) {
  for (const char* path : {"endpoint.model_names", "model_names", "model", "models.items"}) {
    const Json& names = at(config, path);
    if (!names.is_array() || names.empty()) continue;
    run.labels["model"] = text_at(names[0], names[0].is_object() ? "name" : "");
  }
}

/// Telemetry covers every GPU of the machines that were watched, which may include the client's. So it tells the type
/// of those that were at work, and not how many served the model.
void read_aiperf_gpu(const Json& json, Run& run) {
  constexpr double kLeastBusyPercent = 1;
  std::set<std::string> names;
  for (const Json& endpoint : at(json, "telemetry_data.endpoints")) {
    for (const Json& gpu : at(endpoint, "gpus")) {
      if (number_at(gpu, "metrics.gpu_utilization.avg") >= kLeastBusyPercent) names.insert(text_at(gpu, "gpu_name"));
    }
  }
  if (names.size() == 1) run.labels["gpu_name"] = *names.begin();
}

void read_aiperf_metrics(const Json& metrics, const InputFile& file, Run& run) {
  const auto read_metric = [&](const char* name) {
    return read_latency(at(metrics, name), read_unit_seconds(at(metrics, name), file));
  };
  run.latency[kTtft] = read_metric("time_to_first_token");
  // Their "inter-token latency" is each request's mean gap, which is TPOT.
  run.latency[kTpot] = read_metric("inter_token_latency");
  run.latency[kE2e] = read_metric("request_latency");
  run.latency[kItl] = read_metric("inter_chunk_latency");

  run.achieved_rps = number_at(metrics, "request_throughput.avg");
  run.completed = number_at(metrics, "request_count.avg");
  run.mean_prompt_tokens = number_at(metrics, "input_sequence_length.avg");
  run.mean_output_tokens = number_at(metrics, "output_sequence_length.avg");
  run.fixed_prompts = is_fixed_length(at(metrics, "input_sequence_length"));
  run.fixed_outputs = is_fixed_length(at(metrics, "output_sequence_length"));

  // See src/aiperf/metrics/types/usage_total_metrics.py at 47d1857. The mean by request leaves out those without a hit.
  const Maybe prompt_tokens =
      coalesce(number_at(metrics, "total_usage_prompt_tokens.avg"), times(run.mean_prompt_tokens, run.completed));
  run.cache_hit =
      coalesce(safe_divide(number_at(metrics, "overall_usage_prompt_cache_read_pct.avg"), 100),
               coalesce(safe_divide(number_at(metrics, "total_usage_prompt_cache_read_tokens.avg"), prompt_tokens),
                        safe_divide(number_at(metrics, "usage_prompt_cache_read_tokens.avg"), run.mean_prompt_tokens)));
}

}  // namespace

bool is_aiperf(const Json& json) {
  const bool has_metrics =
      json.contains("request_latency") || json.contains("error_request_count") || at(json, "records").is_object();
  return has_metrics && at(json, "input_config").is_object();
}

Runs read_aiperf(const Json& json, const InputFile& file) {
  const Json& config = at(json, "input_config");
  const Json& metrics = at(json, "records").is_object() ? at(json, "records") : json;

  Run run;
  read_aiperf_model(config, run);
  read_aiperf_metrics(metrics, file, run);
  if (config.contains("loadgen") || config.contains("phases") || json.contains("aiperf_version")) {
    run.tool = "AIPerf";
    // AIPerf leaves out a count that is 0.
    run.failed = number_at(metrics, "error_request_count.avg").value_or(0);
    run.completed = run.completed.value_or(0);
    read_aiperf_requests(file, run);
  } else {
    run.tool = "GenAI-Perf";
    run.caveats.emplace_back("GenAI-Perf does not count failed requests, so capplan assumes that none failed.");
  }
  read_aiperf_load(config, run);
  read_aiperf_gpu(json, run);
  return {run};
}

}  // namespace capplan::benchmark
