// AIPerf, and GenAI-Perf, which it succeeds. Their input_config can hold an API key, so only named fields are read.
#include <fmt/format.h>

#include <set>

#include "benchmarks/formats/formats.h"
#include "capplan/io/text_stream.h"

namespace capplan::benchmark {
namespace {

double seconds_in_unit(const Json& metric, const InputFile& file) {
  static const std::map<std::string, double> units = {{"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"sec", 1}};
  const auto unit = units.find(text_at(metric, "unit"));
  if (unit == units.end() && !metric.is_null())
    refuse(file.path, "a latency has no unit that capplan knows", "export it in ns, us, ms or sec");
  return unit == units.end() ? 0 : unit->second;
}

void read_aiperf_requests(const InputFile& summary, Run& run) {
  const auto path =
      std::filesystem::path(summary.path).replace_filename(replaced(summary.name(), "_aiperf.json", ".jsonl"));
  std::error_code error;
  if (!summary.name().ends_with("_aiperf.json") || !std::filesystem::is_regular_file(path, error)) return;
  const InputFile file = InputFile::at(path.string());
  const std::string text = read_text(file, kMaxResultBytes, "a benchmark result");
  visit_json_values(text, file.path, {.large_keys = {"metrics"}}, [&](const Json& record) {
    if (!is_one_of(text_at(record, "metadata.benchmark_phase"), {"", "profiling"})) return;
    const Json& metrics = at(record, "metrics");
    const auto seconds = [&](const char* name) {
      return times(number_at(at(metrics, name), "value"), seconds_in_unit(at(metrics, name), file));
    };
    const Maybe tpot = number_at(metrics, "output_sequence_length.value") == 1.0 ? 0.0 : seconds("inter_token_latency");
    run.requests.push_back({!at(record, "error").is_null() || at(record, "metadata.was_cancelled") == true,
                            {seconds("time_to_first_token"), tpot, seconds("request_latency")}});
  });
  if (plus(run.completed, run.failed) != static_cast<double>(run.requests.size())) run.requests.clear();
}

/// Newer versions of AIPerf list phases in place of `loadgen`. Several measured phases are not one rate.
const Json& load_settings(const Json& config) {
  const Json& phases = at(config, "phases");
  const auto measured = [](const Json& phase) {
    return text_at(phase, "kind") != "warmup" && text_at(phase, "name") != "warmup";
  };
  if (phases.is_array() && std::count_if(phases.begin(), phases.end(), measured) == 1)
    return *std::find_if(phases.begin(), phases.end(), measured);
  return at(config, config.contains("loadgen") ? "loadgen" : "perf_analyzer.stimulus");
}

void read_aiperf_load(const Json& config, Run& run) {
  const Json& load = load_settings(config);
  run.offered_rps = either(number_at(load, "request_rate"), number_at(config, "request_rate"));
  if (is_one_of(text_at(load, "type"), {"poisson", "gamma", "constant"})) run.offered_rps = number_at(load, "rate");
  const Maybe concurrency = number_at(load, "concurrency");
  if (!run.offered_rps) run.closed_because = "no fixed rate";
  if (!run.offered_rps && concurrency) set_concurrency(run, concurrency);
  if (at(config, "input.fixed_schedule") == true) run.closed_because = "timed by a trace";
  if (!at(load, "rate_ramp").is_null() || number_at(load, "request_rate_ramp_duration") > 0.0)
    run.closed_because = "a ramp and not one rate";
  check_client_cap(run, concurrency);
  const bool even = run.tool != "AIPerf" || text_at(load, "type") == "constant" ||
                    text_at(load, "arrival_pattern") == "constant" || text_at(load, "request_rate_mode") == "constant";
  if (even && run.closed_because.empty())
    run.caveats.emplace_back("Arrivals may have been evenly spaced, in which case real traffic will queue more.");
}

/// Telemetry covers every GPU of the machines that were watched, which may include the client's. So it tells the type
/// of those that were at work, and not how many served the model.
void read_aiperf_gpu(const Json& json, Run& run) {
  std::set<std::string> names;
  for (const Json& endpoint : at(json, "telemetry_data.endpoints")) {
    for (const Json& gpu : at(endpoint, "gpus")) {
      if (number_at(gpu, "metrics.gpu_utilization.avg") >= 1.0) names.insert(text_at(gpu, "gpu_name"));
    }
  }
  if (names.size() == 1) run.labels["gpu_name"] = *names.begin();
}

}  // namespace

bool is_aiperf(const Json& json) {
  return at(json, "input_config").is_object() &&
         (json.contains("request_latency") || json.contains("error_request_count") || at(json, "records").is_object());
}

Runs read_aiperf(const Json& json, const InputFile& file) {
  const Json& config = at(json, "input_config");
  const Json& metrics = at(json, "records").is_object() ? at(json, "records") : json;
  Run run{.tool = config.contains("loadgen") || config.contains("phases") || json.contains("aiperf_version")
                      ? "AIPerf"
                      : "GenAI-Perf"};
  for (const char* path : {"endpoint.model_names", "model_names", "model", "models.items"}) {
    if (const Json& names = at(config, path); names.is_array() && !names.empty())
      run.labels["model"] = text_at(names[0], names[0].is_object() ? "name" : "");
  }
  const auto latency = [&](const char* name) {
    return latency_of(at(metrics, name), seconds_in_unit(at(metrics, name), file));
  };
  // Their "inter-token latency" is each request's mean gap, which is TPOT.
  run.latency = {latency("time_to_first_token"), latency("inter_token_latency"), latency("request_latency"),
                 latency("inter_chunk_latency")};
  run.achieved_rps = number_at(metrics, "request_throughput.avg");
  run.completed = number_at(metrics, "request_count.avg");
  run.mean_prompt_tokens = number_at(metrics, "input_sequence_length.avg");
  run.mean_output_tokens = number_at(metrics, "output_sequence_length.avg");
  run.fixed_prompts = is_fixed_length(at(metrics, "input_sequence_length"));
  run.fixed_outputs = is_fixed_length(at(metrics, "output_sequence_length"));
  if (run.tool == "AIPerf") {
    run.failed = number_at(metrics, "error_request_count.avg").value_or(0);  // written only when there are errors
    run.completed = run.completed.value_or(0);
    read_aiperf_requests(file, run);
  } else {
    run.caveats.emplace_back("GenAI-Perf does not count failed requests, so none is assumed.");
  }
  read_aiperf_load(config, run);
  read_aiperf_gpu(json, run);
  return {run};
}

}  // namespace capplan::benchmark
