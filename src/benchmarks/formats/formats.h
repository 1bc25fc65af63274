#pragma once

#include <nlohmann/json.hpp>

#include "capplan/benchmarks/sweep.h"
#include "capplan/io/files.h"
#include "capplan/io/json.h"
#include "capplan/io/text_stream.h"

/// One pair of functions for each tool: whether a document is its result, and the runs in it.
namespace capplan::benchmark {

constexpr size_t kMaxResultBytes = 512 * kMiB;
/// Lengths whose standard deviation is below this share of their mean count as fixed.
constexpr double kFixedSpread = 0.1;
using Runs = std::vector<Run>;

bool is_bench_serve(const Json& json);  ///< vLLM and SGLang
Runs read_bench_serve(const Json& json, const InputFile& file);
bool is_guidellm(const Json& json);
Runs read_guidellm(const Json& json, const InputFile& file);
bool is_inference_perf(const Json& json);
Runs read_inference_perf(const Json& json, const InputFile& file);
bool is_aiperf(const Json& json);  ///< AIPerf and GenAI-Perf
Runs read_aiperf(const Json& json, const InputFile& file);
bool is_llmperf(const Json& json);
Runs read_llmperf(const Json& json, const InputFile& file);

bool is_inferencemax(const Json& json);
Runs read_inferencemax(const Json& json, const InputFile& file);

/// What vLLM and SGLang print, and MLPerf's summary. No runs where the text has neither.
Runs read_console_text(const std::string& text);

/// No runs where the text has no header with a rate and a latency.
Runs read_plain_csv(const std::string& text, const InputFile& file, const Where& columns);
/// The same for a list of flat objects.
Runs read_json_table(const std::vector<const Json*>& rows, const InputFile& file, const Where& columns);
/// Whether the text starts with a table of runs that could not be a series of traffic.
bool is_plainly_a_table_of_runs(std::string_view head);

Json parse_json_head(std::string_view head);
std::string slim_guidellm_report(std::string report);

/// Adds the scalars of an object to the run's labels, but for secrets.
void add_labels(const Json& object, Run& run);

/// 99 for "p99", 50 for "median", 100 for "max".
Maybe percentile_named(std::string_view name);
/// An object with a mean and percentiles, whose numbers are in units of `seconds`.
Latency latency_of(const Json& statistics, double seconds);
/// Whether an object with the statistics of a length shows it to be about the same in every request.
bool is_fixed_length(const Json& statistics);
/// Marks a run as a closed loop that kept so many requests in flight.
void set_concurrency(Run& run, Maybe concurrency);
/// Marks a run at a fixed rate as closed if a cap on the requests in flight can have held any back.
void check_client_cap(Run& run, Maybe cap, Maybe most_in_flight = std::nullopt);

}  // namespace capplan::benchmark
