#include <fmt/format.h>

#include "benchmarks/formats/formats.h"
#include "capplan/benchmarks/measured/measurement_json.h"
#include "capplan/benchmarks/read_sweep.h"
#include "capplan/io/text_stream.h"

namespace capplan {
namespace benchmark {
namespace {

/// One load generator's JSON.
struct Format {
  std::string_view tools;
  bool (*is_one)(const Json&);
  Runs (*read)(const Json&, const InputFile&);
};

constexpr std::array<Format, 6> kFormats = {{
    {"vLLM, SGLang", is_bench_serve, read_bench_serve},
    {"GuideLLM", is_guidellm, read_guidellm},
    {"inference-perf", is_inference_perf, read_inference_perf},
    {"AIPerf, GenAI-Perf", is_aiperf, read_aiperf},
    {"LLMPerf", is_llmperf, read_llmperf},
    {"InferenceMAX", is_inferencemax, read_inferencemax},
}};

bool is_result_or_part(const Json& json) {
  const Json& benchmarks = at(json, "benchmarks");
  return std::ranges::any_of(kFormats, [&](const Format& format) { return format.is_one(json); }) ||
         (benchmarks.is_array() && !benchmarks.empty() && benchmarks[0].contains("type_")) ||
         at(json, "request_throughput.unit").is_string() || at(json, "load_summary").is_object();
}

std::string known_formats_advice() {
  Strings tools;
  for (const Format& format : kFormats) tools.emplace_back(format.tools);
  return fmt::format(
      "give results of {} or MLPerf; or a table with columns such as offered_rps and p99_ttft_ms, which --column "
      "ROLE=NAME can name (capacity.columns in a plan)",
      join(tools, ", "));
}

Runs runs_in(const Json& json, const InputFile& file) {
  for (const Format& format : kFormats) {
    if (format.is_one(json)) return format.read(json, file);
  }
  Runs runs;
  // Results may be listed, or kept under a key such as their concurrency.
  const auto is_a_result = [](const Json& one) {
    return std::ranges::any_of(kFormats, [&](const Format& format) { return format.is_one(one); });
  };
  if (!json.is_structured()) return runs;
  for (const Json& one : json) {
    if (is_a_result(one)) std::ranges::move(runs_in(one, file), std::back_inserter(runs));
  }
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

Runs runs_in_json(const std::string& text, const InputFile& file, const Where& columns) {
  // These are the lists with an item for each request or run. Any other large list is of no use here.
  const JsonOptions options{
      .large_keys = {"input_lens", "output_lens", "ttfts", "itls", "errors", "benchmarks", "successful", "metrics"}};
  const std::vector<Json> values = parse_json_values(text, file.path, options);
  Runs runs;
  std::vector<const Json*> rows;
  for (const Json& json : values) {
    std::ranges::move(runs_in(json, file), std::back_inserter(runs));
    if (json.is_object()) rows.push_back(&json);
    for (size_t i = 0; json.is_array() && i < json.size(); ++i) rows.push_back(&json[i]);
  }
  if (runs.empty()) runs = read_console_text(text);
  // In a folder, another program's JSON has to be asked for.
  return runs.empty() && (!file.in_folder || !columns.empty()) ? read_json_table(rows, file, columns) : runs;
}

Runs runs_in(const InputFile& file, const Where& columns) {
  std::unique_ptr<TextStream> stream = open_text(file);
  const std::string head(stream->peek(kHeadBytes));
  const auto whole = [&] { return read_text(*stream, file.path, kMaxResultBytes, "a benchmark result"); };
  if (may_be_json(head) && has(head, "\"benchmarks\""))
    return runs_in_json(slim_guidellm_report(whole()), file, columns);
  if (may_be_json(head)) return runs_in_json(whole(), file, columns);
  const bool is_table =
      !read_plain_csv(head.substr(0, head.size() < kHeadBytes ? head.size() : head.rfind('\n')), file, columns).empty();
  if (is_table) return read_plain_csv(whole(), file, columns);
  return read_console_text(file.in_folder ? std::string(stream->peek(16 * kMiB)) : whole());
}

/// The longest that the last request can have taken, after it was sent.
double drain_seconds(const Run& run) {
  Maybe slowest = times(run.mean_seconds(), 10.0);
  for (const auto& [percentile, seconds] : run.latency[kE2e].percentiles)
    slowest = std::max(slowest, Maybe(3 * seconds));
  for (const RequestSample& request : run.requests) slowest = std::max(slowest, request.seconds[kE2e]);
  // Without latencies a minute is assumed. Failed requests may have waited for a time-out, which no latency shows.
  return slowest.value_or(kMinute) + (run.failed > 0.0 ? 5 * kMinute : 0);
}

/// Holds what was sent and completed against the rate that was set. A ramp, a trace, a cap in the client and a server
/// that cannot keep up all show here, whatever the tool calls them.
void check_delivery(Run& run) {
  if (!run.closed_because.empty()) return;
  const double offered = *run.offered_rps;
  const Maybe sent = plus(run.completed, run.failed.value_or(0));
  // Random arrivals take longer or less by the root of their number.
  const double slack = 1.03 + (sent ? 3.5 / std::sqrt(std::max(1.0, *sent)) : 0.1);
  if (either(run.sent_rps, run.achieved_rps) > offered * slack * slack && sent >= 30.0) {
    run.closed_because = "more requests than its rate, as with several turns or a trace";
    return;
  }
  const Maybe seconds = over(run.completed, run.achieved_rps);
  const bool took_too_long =
      seconds ? *seconds > *sent / offered * slack + drain_seconds(run)
              : run.achieved_rps && *run.achieved_rps < offered * 2 / 3;  // a short run's drain takes 30%
  run.fell_behind = run.fell_behind || took_too_long || (run.sent_rps && *run.sent_rps * slack < offered);
}

/// Without the user and password of a URL.
std::string without_credentials(const std::string& text) {
  const size_t scheme = text.find("://");
  const size_t at = text.rfind('@');
  if (scheme == std::string::npos) return text;
  const std::string bare =
      at == std::string::npos || at < scheme ? text : text.substr(0, scheme + 3) + text.substr(at + 1);
  return bare.substr(0, bare.find('?'));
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
  check_delivery(run);
  if (run.mean_prompt_tokens == 0.0) run.mean_prompt_tokens.reset();  // not counted
  // A server that does not stream gives a TTFT or TPOT of 0 throughout, which would meet any limit.
  for (Latency& latency : run.latency) {
    if (latency.mean == 0.0 && run.mean_output_tokens > 1.0) latency = {};
  }
  run.labels["file"] = file.name();
  if (file.in_folder) run.labels["folder"] = std::filesystem::path(file.path).parent_path().filename().string();
}

}  // namespace

void add_labels(const Json& object, Run& run) {
  if (!object.is_object()) return;
  for (const auto& entry : object.items()) {
    const std::string& key = entry.key();
    const bool is_secret = has(lower(key), "key") || has(lower(key), "secret") || lower(key).ends_with("token") ||
                           has(lower(key), "password") || has_word(words_of(key), "auth authorization header headers");
    const bool is_figure =
        key.ends_with("_ms") || has(key, "throughput") || (key.starts_with("total_") && key != "total_gpus");
    if (is_secret || is_figure || entry.value().is_structured()) continue;
    const Maybe number = entry.value().is_number() ? number_at(entry.value(), "") : std::nullopt;
    run.labels[key] = number ? fmt::format("{}", *number) : without_credentials(text_at(entry.value(), ""));
  }
}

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

Sweep read_sweep(const InputFiles& files, const std::string& name, const Where& columns) {
  benchmark::Runs printed;
  Sweep sweep{name};
  const bool is_vllm_sweep = std::ranges::count(files, "run=0.json", &InputFile::name) > 0;
  for (const InputFile& file : files) {
    const std::string advice = benchmark::companion_advice(file, is_vllm_sweep);
    const std::string extension = lower(std::filesystem::path(file.path).extension().string());
    if (file.in_folder && is_one_of(extension, {".zip", ".xlsx", ".parquet", ".xz", ".bz2"})) continue;
    if (!advice.empty() && files.size() > 1) continue;
    if (is_measurement(file)) {
      if (sweep.record) refuse(name, "these are two measurements of capplan measure", "give one of the files");
      sweep.record = std::make_shared<MeasurementRecord>(read_measurement(file));
      sweep.record_file = file.name();
      continue;
    }
    benchmark::Runs runs = benchmark::runs_in(file, columns);
    if (runs.empty() && (!file.in_folder || (extension == ".json" && trim(open_text(file)->peek(100)).empty()))) {
      refuse(file.path, "this holds no benchmark run that capplan knows",
             advice.empty() ? benchmark::known_formats_advice() : advice);
    }
    for (Run& run : runs) {
      benchmark::check_run(run, file);
      const bool may_repeat_a_file = file.in_folder && run.is_printed;
      (may_repeat_a_file ? printed : sweep.runs).push_back(std::move(run));
    }
  }
  if (sweep.runs.empty() && !sweep.record) sweep.runs = std::move(printed);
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

bool is_benchmark_head(std::string_view head) {
  if (has(head, "= Serving Benchmark Result =") || has(head.substr(0, 500), "MLPerf Results Summary")) return true;
  if (!benchmark::may_be_json(head)) return benchmark::is_plainly_a_table_of_runs(head);
  for (const Json& value : benchmark::parse_json_head(head)) {
    if (benchmark::is_result_or_part(value) || std::any_of(value.begin(), value.end(), benchmark::is_result_or_part))
      return true;
  }
  return false;
}

bool looks_like_benchmark(const InputFile& file) { return is_measurement(file) || is_benchmark_head(read_head(file)); }

}  // namespace capplan
