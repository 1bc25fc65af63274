#include "capplan/benchmarks/read_sweep.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <utility>

#include "benchmarks/formats/formats.h"
#include "benchmarks/run_checks.h"
#include "capplan/benchmarks/measured/measurement_json.h"
#include "capplan/io/text_stream.h"

namespace capplan {
namespace benchmark {
namespace {

std::string describe_known_formats() {
  return fmt::format(
      "give the results of {} or MLPerf, or a table with columns such as offered_rps and p99_ttft_ms. If the columns "
      "have other names, map them with --column ROLE=NAME (capacity.columns in a plan)",
      list_json_tools());
}

/// The tools write companion files beside a result, which repeat its runs or are no run by themselves. Returns what to
/// give in place of such a file, or "" for any other file.
std::string find_companion_advice(const InputFile& file, bool is_vllm_sweep) {
  const std::string name = file.name();
  if (name == "profile_export.jsonl") {
    return "this file lists AIPerf's requests but not the load settings, so give the folder that also has "
           "profile_export_aiperf.json";
  }
  if (name.starts_with("summary_lifecycle")) {
    return "this summary combines all rates, so give the stage_N_lifecycle_metrics.json files instead";
  }
  if (name.ends_with(kReplacedSuffix)) return "give the measurement that replaced this one";

  const bool lists_requests =
      name.starts_with("per_request_") || is_one_of(name, {"inputs.json", "profile_export.json"});
  const bool summarizes_sweep = is_vllm_sweep && file.in_folder && is_one_of(name, {"summary.json", "summary.csv"});
  if (lists_requests || summarizes_sweep) return "give the folder that contains this file";
  return "";
}

/// Whether the text starts with an object or a list of objects. A console's line may start with "[" too.
bool may_be_json(std::string_view head) {
  head = trim(head);
  if (head.starts_with('[')) head = trim(head.substr(1));
  return head.starts_with('{');
}

bool may_be_guidellm_report(std::string_view head) {
  const Json start = parse_json_head(head);
  const auto has_benchmarks = [](const Json& json) { return json.contains("benchmarks"); };
  return has_benchmarks(start) || std::any_of(start.begin(), start.end(), has_benchmarks);
}

/// Returns the values that would be the rows of a table: each object, and the items of each list.
std::vector<const Json*> list_json_rows(const std::vector<Json>& values) {
  std::vector<const Json*> rows;
  for (const Json& value : values) {
    if (value.is_object()) rows.push_back(&value);
    if (!value.is_array()) continue;
    for (const Json& item : value) rows.push_back(&item);
  }
  return rows;
}

Runs read_json_text(const std::string& text, const InputFile& file, const LabelFilter& columns) {
  // These hold an item for each request, run or metric. Any other large list or object is of no use here.
  const JsonOptions options{.large_keys = {"input_lens", "output_lens", "ttfts", "itls", "errors", "queue_times",
                                           "benchmarks", "successful", "metrics"}};
  const std::vector<Json> values = parse_json_values(text, file.path, options);

  Runs runs;
  for (const Json& value : values) std::ranges::move(read_json_results(value, file), std::back_inserter(runs));
  if (runs.empty()) runs = read_console_text(text);

  // In a folder, another program's JSON is read as a table only if the user names its columns.
  const bool may_be_table = !file.in_folder || !columns.empty();
  if (runs.empty() && may_be_table) runs = read_json_table(list_json_rows(values), file, columns);
  return runs;
}

bool starts_with_table_rows(const std::string& head, const InputFile& file, const LabelFilter& columns) {
  // The last line of a full head may be cut off.
  const size_t whole_lines_size = head.size() < kHeadBytes ? head.size() : head.rfind('\n');
  return !read_csv_table(head.substr(0, whole_lines_size), file, columns).empty();
}

Runs read_result_file(const InputFile& file, const LabelFilter& columns) {
  constexpr size_t kMostSearchedBytes = 16 * kMiB;
  const std::unique_ptr<TextStream> stream = open_text(file);
  const std::string head(stream->peek(kHeadBytes));
  const auto read_whole_text = [&] { return read_text(*stream, file.path, kMaxResultBytes, "a benchmark result"); };

  if (may_be_json(head)) {
    std::string text = read_whole_text();
    if (may_be_guidellm_report(head)) text = slim_guidellm_report(std::move(text));
    return read_json_text(text, file, columns);
  }
  if (starts_with_table_rows(head, file, columns)) return read_csv_table(read_whole_text(), file, columns);

  // A file that was only found in a folder may be a huge log of something else.
  if (file.in_folder) return read_console_text(std::string(stream->peek(kMostSearchedBytes)));
  return read_console_text(read_whole_text());
}

std::string lower_extension(const InputFile& file) {
  return lower(std::filesystem::path(file.path).extension().string());
}

/// A tool that was interrupted leaves such a file, and passing over it would hide a missing run.
bool is_empty_json_file(const InputFile& file) {
  constexpr size_t kPeekedBytes = 100;
  return lower_extension(file) == ".json" && trim(open_text(file)->peek(kPeekedBytes)).empty();
}

/// Gathers the runs, or the one measurement, of a list of files.
class SweepReader {
 public:
  SweepReader(const std::string& name, const LabelFilter& columns) : sweep_{name}, columns_(columns) {}

  Sweep read(const InputFiles& files) {
    const bool is_vllm_sweep = std::ranges::count(files, "run=0.json", &InputFile::name) > 0;
    InputFiles tables;
    for (const InputFile& file : files) {
      if (file.in_folder && is_one_of(lower_extension(file), {".zip", ".xlsx", ".parquet", ".xz", ".bz2"})) continue;
      const std::string companion_advice = find_companion_advice(file, is_vllm_sweep);
      if (!companion_advice.empty() && files.size() > 1) continue;

      if (is_measurement(file)) {
        add_measurement(file);
      } else if (file.in_folder && columns_.empty() && is_one_of(lower_extension(file), {".csv", ".tsv"})) {
        tables.push_back(file);
      } else {
        add_runs(file, companion_advice);
      }
    }
    add_tables(tables);
    return finish();
  }

 private:
  void add_measurement(const InputFile& file) {
    if (sweep_.record)
      refuse(sweep_.name, "these files are two separate measurements from capplan measure",
             "give only one of the files");
    sweep_.record = std::make_shared<MeasurementRecord>(read_measurement(file));
    sweep_.record_file = file.name();
  }

  void add_runs(const InputFile& file, const std::string& companion_advice) {
    Runs runs = read_result_file(file, columns_);
    if (runs.empty() && (!file.in_folder || is_empty_json_file(file))) {
      refuse(file.path, "this file has no benchmark run in a format that capplan knows",
             companion_advice.empty() ? describe_known_formats() : companion_advice);
    }

    for (Run& run : runs) {
      check_run(run, file.path);
      run.labels["file"] = file.name();
      if (file.in_folder) run.labels["folder"] = std::filesystem::path(file.path).parent_path().filename().string();

      if (file.in_folder && run.is_printed) {
        printed_runs_.push_back(std::move(run));
      } else {
        sweep_.runs.push_back(std::move(run));
      }
    }
  }

  /// A table beside a load generator's own results is nearly always a summary of them.
  void add_tables(const InputFiles& tables) {
    const bool has_results = !sweep_.runs.empty();
    for (const InputFile& table : tables) {
      if (!has_results) {
        add_runs(table, "");
      } else if (is_run_table_head(read_head(table))) {
        const std::string caveat = fmt::format(
            "capplan left out {}, because it looks like a summary of the other results in its folder. To include it, "
            "name the file directly.",
            table.name());
        for (Run& run : sweep_.runs) run.caveats.push_back(caveat);
      }
    }
  }

  Sweep finish() {
    if (sweep_.record && !sweep_.runs.empty()) {
      refuse(sweep_.name, "a measurement from capplan measure cannot be combined with other benchmark results",
             "give the measurement by itself");
    }
    if (sweep_.record || !sweep_.runs.empty()) return std::move(sweep_);

    if (printed_runs_.empty()) {
      refuse(sweep_.name, "found no benchmark result here",
             "give the folder that the load generator wrote its results to");
    }
    sweep_.runs = std::move(printed_runs_);
    return std::move(sweep_);
  }

  Sweep sweep_;
  const LabelFilter& columns_;
  /// Console text in a folder often repeats a result file, so these runs count only if there are no others.
  Runs printed_runs_;
};

}  // namespace
}  // namespace benchmark

Sweep read_sweep(const InputFiles& files, const std::string& name, const LabelFilter& columns) {
  return benchmark::SweepReader(name, columns).read(files);
}

bool is_measurement(const InputFile& file) { return read_document_kind(file) == "measurement"; }

MeasurementRecord read_measurement(const InputFile& file) {
  constexpr size_t kMaxMeasurementBytes = 64 * kMiB;
  const Json json = parse_json(read_text(file, kMaxMeasurementBytes, "a measurement"), file.path);
  check_document(json, "measurement", file.path);
  return restore_measurement(at(json, "record"), file.path);
}

bool is_benchmark_head(std::string_view head) {
  constexpr size_t kMlperfTitleBytes = 500;
  if (has(head, "= Serving Benchmark Result =")) return true;
  if (has(head.substr(0, kMlperfTitleBytes), "MLPerf Results Summary")) return true;
  if (benchmark::may_be_json(head)) return benchmark::is_json_result_head(head);
  return benchmark::is_run_table_head(head);
}

bool looks_like_benchmark(const InputFile& file) { return is_measurement(file) || is_benchmark_head(read_head(file)); }

}  // namespace capplan
