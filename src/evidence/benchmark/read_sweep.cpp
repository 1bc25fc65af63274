#include <fmt/format.h>

#include "capplan/evidence/benchmark.h"
#include "capplan/evidence/saved_json.h"
#include "capplan/evidence/text_stream.h"
#include "evidence/benchmark/formats.h"

namespace capplan {
namespace benchmark {
namespace {

/// One load generator's JSON.
struct Format {
  std::string_view tools;
  std::string_view telltale;  ///< a key that comes early in its files, by which `init` knows one
  bool (*is_one)(const Json&);
  Runs (*read)(const Json&, const InputFile&);
};

constexpr std::array<Format, 4> kFormats = {{
    {"vLLM, SGLang", "\"request_rate\"", is_bench_serve, read_bench_serve},
    {"GuideLLM", "\"benchmarks\"", is_guidellm, read_guidellm},
    {"inference-perf", "\"load_summary\"", is_inference_perf, read_inference_perf},
    {"AIPerf or GenAI-Perf", "\"request_throughput\"", is_aiperf, read_aiperf},
}};

std::string known_formats_advice() {
  Strings tools;
  for (const Format& format : kFormats) tools.emplace_back(format.tools);
  return fmt::format("give results of {}, or a CSV with columns such as offered_rps and p99_ttft_ms",
                     join(tools, ", "));
}

Runs runs_in(const Json& json, const InputFile& file) {
  for (const Format& format : kFormats) {
    if (format.is_one(json)) return format.read(json, file);
  }
  Runs runs;
  if (!json.is_array() || json.empty() || !is_bench_serve(json[0])) return runs;
  for (const Json& one : json) std::ranges::move(runs_in(one, file), std::back_inserter(runs));
  return runs;
}

/// Files that the tools write beside a result, and that repeat its runs or are no run by themselves.
std::string companion_advice(const InputFile& file, bool is_vllm_sweep) {
  const std::string name = file.name();
  if (name == "profile_export.jsonl")
    return "these are AIPerf's requests without their load; give the folder, with profile_export_aiperf.json";
  if (name.starts_with("summary_lifecycle"))
    return "this summary pools all rates; give the stage_N_lifecycle_metrics.json files";
  if (name.ends_with(kReplacedSuffix)) return "give the measurement that replaced this one";
  const bool repeats = name.starts_with("per_request_") || name == "inputs.json" || name == "profile_export.json" ||
                       ((name == "summary.json" || name == "summary.csv") && file.in_folder && is_vllm_sweep);
  return repeats ? "give the folder that holds this file" : "";
}

bool may_be_json(std::string_view head) {
  head = trim(head);
  return head.starts_with('{') || (head.starts_with('[') && trim(head.substr(1)).starts_with('{'));
}

Runs runs_in(const InputFile& file) {
  const std::string head = read_head(file);
  if (!may_be_json(head))
    return head.size() < kHeadBytes || !read_plain_csv(head.substr(0, head.rfind('\n')), file).empty()
               ? read_plain_csv(read_text(file, kMaxResultBytes, "a benchmark result"), file)
               : Runs();
  Runs runs;
  for (const Json& json : parse_json_values(read_text(file, kMaxResultBytes, "a benchmark result"), file.path)) {
    std::ranges::move(runs_in(json, file), std::back_inserter(runs));
  }
  return runs;
}

void check_run(Run& run, const InputFile& file) {
  const auto sane = [](Maybe value) { return !value || (*value >= 0 && *value < 1e15); };
  bool ok = sane(run.offered_rps) && sane(run.achieved_rps) && sane(run.completed) && sane(run.failed) &&
            sane(run.mean_prompt_tokens) && sane(run.mean_output_tokens) && !(run.concurrency > 1e7);
  for (const Latency& latency : run.latency) {
    ok = ok && sane(latency.mean) &&
         std::ranges::all_of(latency.percentiles, [&](const auto& entry) { return sane(entry.second); });
  }
  if (!ok) refuse(file.path, "a rate, count or latency in it is negative or absurd", "run the benchmark again");
  if (run.closed_because.empty() && !(run.offered_rps > 0.0)) run.closed_because = "no fixed rate";
  // A server that does not stream gives a TTFT or TPOT of 0 throughout, which would meet any limit.
  for (Latency& latency : run.latency) {
    if (latency.mean == 0.0 && run.mean_output_tokens > 1.0) latency = {};
  }
  run.labels["file"] = file.name();
  if (file.in_folder) run.labels["folder"] = std::filesystem::path(file.path).parent_path().filename().string();
}

}  // namespace

Maybe percentile_named(std::string_view name) {
  if (name == "median") return 50;
  if (name == "min") return 0;
  if (name == "max") return 100;
  if (name == "p001") return 0.1;
  if (name == "p999") return 99.9;
  if (name.size() < 2 || name[0] != 'p' || !is_digit(name[1])) return std::nullopt;
  const Maybe percentile = number_at(Json(name.substr(1)), "");
  return percentile <= 100.0 ? percentile : std::nullopt;
}

Latency latency_of(const Json& statistics, double seconds) {
  Latency latency{times(either(number_at(statistics, "mean"), number_at(statistics, "avg")), seconds)};
  for (const Json* object : {&statistics, &at(statistics, "percentiles")}) {
    for (const auto& entry : object->items()) {
      const Maybe percentile = percentile_named(entry.key());
      if (const Maybe value = number_at(entry.value(), ""); percentile && value)
        latency.percentiles[*percentile] = *value * seconds;
    }
  }
  return latency;
}

bool is_fixed_length(const Json& statistics) {
  const Maybe mean = either(number_at(statistics, "mean"), number_at(statistics, "avg"));
  const Maybe middle_half = minus(number_at(statistics, "p75"), number_at(statistics, "p25"));
  const Maybe range = minus(number_at(statistics, "max"), number_at(statistics, "min"));
  const Maybe deviation = either(either(number_at(statistics, "std_dev"), number_at(statistics, "std")),
                                 std::max(middle_half, over(range, 6.0)));
  return deviation && deviation < times(mean, kFixedSpread);
}

void set_concurrency(Run& run, Maybe concurrency) {
  run.closed_because = "a fixed concurrency";
  run.concurrency = concurrency;
}

void check_client_cap(Run& run, Maybe cap, Maybe most_in_flight) {
  if (!cap || !run.closed_because.empty() || (most_in_flight && most_in_flight < cap)) return;
  if (const Maybe sent = plus(run.completed, run.failed.value_or(0)); sent && sent <= cap) return;
  // Little's law gives the mean in flight; Poisson arrivals go three standard deviations past it now and then.
  const Maybe in_flight = times(run.offered_rps, run.mean_seconds());
  if (!in_flight || *in_flight + 3 * std::sqrt(*in_flight) >= *cap)
    run.closed_because = "a client cap on requests in flight";
}

}  // namespace benchmark

Sweep read_sweep(const InputFiles& files, const std::string& name) {
  Sweep sweep{name};
  const bool is_vllm_sweep = std::ranges::count(files, "run=0.json", &InputFile::name) > 0;
  for (const InputFile& file : files) {
    const std::string advice = benchmark::companion_advice(file, is_vllm_sweep);
    const std::string extension = lower(std::filesystem::path(file.path).extension().string());
    if (file.in_folder && is_one_of(extension, {".zip", ".xlsx", ".parquet", ".xz", ".bz2", ".log"})) continue;
    if (!advice.empty() && files.size() > 1) continue;
    if (is_measurement(file)) {
      if (sweep.record) refuse(name, "these are two measurements of capplan measure", "give one of the files");
      sweep.record = std::make_shared<MeasurementRecord>(read_measurement(file));
      sweep.record_file = file.name();
      continue;
    }
    benchmark::Runs runs = benchmark::runs_in(file);
    if (runs.empty() && (!file.in_folder || (extension == ".json" && trim(open_text(file)->peek(100)).empty()))) {
      refuse(file.path, "this holds no benchmark run that capplan knows",
             advice.empty() ? benchmark::known_formats_advice() : advice);
    }
    for (Run& run : runs) {
      benchmark::check_run(run, file);
      sweep.runs.push_back(std::move(run));
    }
  }
  if (sweep.record && !sweep.runs.empty())
    refuse(name, "a measurement of capplan measure cannot be pooled with other benchmark results", "give it alone");
  if (sweep.runs.empty() && !sweep.record)
    refuse(name, "found no benchmark result here", "give the folder that the load generator wrote its results to");
  return sweep;
}

bool is_measurement(const InputFile& file) { return document_kind(read_head(file)) == "measurement"; }

MeasurementRecord read_measurement(const InputFile& file) {
  const Json json = parse_json(read_text(file, 64 * kMiB, "a measurement"), file.path);
  check_document(json, "measurement", file.path);
  return restore_measurement(at(json, "record"), file.path);
}

bool looks_like_benchmark(const InputFile& file) {
  if (is_measurement(file)) return true;
  const std::string head = read_head(file);
  if (!benchmark::may_be_json(head)) return !benchmark::read_plain_csv(head.substr(0, head.rfind('\n')), file).empty();
  return std::ranges::any_of(benchmark::kFormats, [&](const auto& format) { return has(head, format.telltale); });
}

}  // namespace capplan
