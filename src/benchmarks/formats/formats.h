// The readers for the results of other load generators, and the helpers that they share. A JSON format has one
// function that recognises its documents and one that reads the runs in them.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "capplan/benchmarks/sweep.h"
#include "capplan/io/files.h"
#include "capplan/io/json.h"

namespace capplan::benchmark {

using Runs = std::vector<Run>;

/// The largest result file that is read.
constexpr size_t kMaxResultBytes = 512 * kMiB;
/// Lengths whose standard deviation is below this share of their mean count as fixed.
constexpr double kFixedSpread = 0.1;
/// A client that starts a request more than this many seconds late has fallen behind its schedule.
constexpr double kMaxStartDelaySeconds = 1;
constexpr double kMillisPerSecond = 1000;

// The reasons why a run is not an open loop, as `Run::closed_because` holds them and reports show them.
constexpr const char* kFixedConcurrency = "a fixed concurrency";
constexpr const char* kSentAtOnce = "everything sent at once";
constexpr const char* kNoFixedRate = "no fixed rate";
constexpr const char* kRampedRate = "a rate that ramps up";
constexpr const char* kTimedByTrace = "requests timed by a trace";
constexpr const char* kClientCap = "a client cap on requests in flight";

/// Returns whether `json` is a result of `vllm bench serve` or of SGLang's bench_serving.
bool is_bench_serve(const Json& json);
/// Reads the one run of such a result. Throws InputError if it has no count of completed requests, or if its
/// per-request arrays differ in length.
Runs read_bench_serve(const Json& json, const InputFile& file);

/// Returns whether `json` is a GuideLLM report.
bool is_guidellm(const Json& json);
/// Reads one run for each benchmark of a GuideLLM report.
Runs read_guidellm(const Json& json, const InputFile& file);
/// Returns the text of a GuideLLM report without the prompts, answers and distributions, which `read_guidellm` does not
/// use. This only saves time and memory, and never fails: text that is not strict JSON comes back as it is.
std::string slim_guidellm_report(std::string report);

/// Returns whether `json` is the report of one stage of inference-perf.
bool is_inference_perf(const Json& json);
/// Reads the one run of such a report.
Runs read_inference_perf(const Json& json, const InputFile& file);

/// Returns whether `json` is an export of AIPerf or GenAI-Perf.
bool is_aiperf(const Json& json);
/// Reads the one run of such an export, and its requests from the JSON Lines file beside `file`, if there is one.
/// Throws InputError if a latency has an unknown unit.
Runs read_aiperf(const Json& json, const InputFile& file);

/// Returns whether `json` is a summary of LLMPerf.
bool is_llmperf(const Json& json);
/// Reads the one run of such a summary, which is always a closed loop.
Runs read_llmperf(const Json& json, const InputFile& file);

/// Returns whether `json` is a result of InferenceMAX.
bool is_inferencemax(const Json& json);
/// Reads the one run of such a result, which is always a closed loop.
Runs read_inferencemax(const Json& json, const InputFile& file);

/// Reads the runs of a result in any of the JSON formats above, or of a list or an object of such results. Returns no
/// runs for any other JSON.
Runs read_json_results(const Json& json, const InputFile& file);
/// Returns the names of the tools whose JSON can be read, separated by commas.
std::string list_json_tools();

/// Returns whether `head`, the start of a file, shows the JSON of a load generator.
bool is_json_result_head(std::string_view head);

/// Reads what vLLM and SGLang print, or MLPerf's summary. Returns no runs if the text has neither.
Runs read_console_text(const std::string& text);

/// Reads a delimited table with one row for each run. `columns` gives column names by role, as --column does. Returns
/// no runs if the text has no header with a load and a latency, and throws InputError for a row that cannot be read.
Runs read_csv_table(const std::string& text, const InputFile& file, const LabelFilter& columns);
/// Does the same as `read_csv_table` for flat JSON objects. The keys of the first one are the header.
Runs read_json_table(const std::vector<const Json*>& rows, const InputFile& file, const LabelFilter& columns);
/// Returns whether the text starts with a table of runs that could not be a time series of traffic.
bool is_run_table_head(std::string_view head);

/// Adds the scalar members of an object to the run's labels. Results and secrets are left out, and URLs lose their
/// credentials.
void add_labels(const Json& object, Run& run);

/// Returns the percentile that a statistic's name stands for: 99 for "p99", 50 for "median" and 100 for "max". Returns
/// nothing for any other name.
Maybe parse_percentile_name(std::string_view name);
/// Stores a figure as the mean or as a percentile, as the name of its `statistic` says. Ignores other statistics.
void set_latency_statistic(Latency& latency, std::string_view statistic, double seconds);
/// Reads an object with a mean and percentiles. `unit_seconds` is the unit of its numbers, such as 0.001.
Latency read_latency(const Json& statistics, double unit_seconds);
/// Returns whether an object with the statistics of a length shows it to be about the same in every request.
bool is_fixed_length(const Json& statistics);

/// Marks a run as a closed loop that kept `concurrency` requests in flight.
void set_concurrency(Run& run, Maybe concurrency);
/// Returns the most requests in flight that Poisson arrivals reach now and then, which is three standard deviations
/// above the mean.
double likely_most_in_flight(double mean_in_flight);
/// Marks a run at a fixed rate as a closed loop if the client's `cap` on requests in flight can have held any back.
/// `most_in_flight` is the highest number that the tool saw, if it says. A `burstiness` below 1 is burstier than
/// Poisson.
void check_client_cap(Run& run, Maybe cap, Maybe most_in_flight = std::nullopt, double burstiness = 1);

// The three below are for vLLM and SGLang, whose JSON and console text have the same figures.

/// Marks a run as a closed loop if its requests waited in the client, for which `wait` has the statistics.
void check_client_queue(Run& run, const Latency& wait);
/// Counts the requests with a TTFT of 0 as failed, as far as the percentiles show them.
void count_empty_answers(Run& run);
/// Goes by the tokens that SGLang counted in the text of the answers, if they are far fewer than it asked for.
void correct_output_length(Run& run, Maybe retokenized_tokens);

}  // namespace capplan::benchmark
