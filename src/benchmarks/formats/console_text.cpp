// Reads results that are lines of "label: number": what vLLM and SGLang print, and MLPerf's summary.
#include <initializer_list>
#include <map>
#include <utility>

#include "benchmarks/formats/formats.h"
#include "capplan/io/cell_numbers.h"

namespace capplan::benchmark {
namespace {

/// The text after each label. Labels are folded, so "Mean TTFT (ms)" is "meanttftms".
using PrintedFigures = std::map<std::string, std::string>;

/// Adds the line's figure, unless its label has been seen before.
void add_printed_figure(PrintedFigures& figures, std::string_view line) {
  const size_t colon = line.rfind(':');
  if (colon == std::string_view::npos) return;

  // A log may put its own time, in brackets, before each line.
  std::string_view label = line.substr(0, colon);
  const size_t bracket = label.rfind(']');
  if (bracket != std::string_view::npos) label.remove_prefix(bracket + 1);
  figures.emplace(normalize_name(label), trim(line.substr(colon + 1)));
}

/// Returns the number under the first of the labels that has one.
Maybe find_figure(const PrintedFigures& figures, std::initializer_list<std::string> labels) {
  for (const std::string& label : labels) {
    if (!figures.contains(label)) continue;
    const CellNumber number = read_cell_number(figures.at(label), {});
    if (number.state == CellNumber::State::kNumber) return number.value;
  }
  return std::nullopt;
}

void read_printed_latencies(const PrintedFigures& figures, Run& run) {
  static const std::vector<std::pair<std::string_view, Metric>> suffixes = {
      {"ttftms", kTtft}, {"tpotms", kTpot}, {"itlms", kItl}, {"e2elms", kE2e}, {"e2elatencyms", kE2e}};
  for (const auto& [suffix, metric] : suffixes) {
    for (const auto& [label, text] : figures) {
      if (!label.ends_with(suffix)) continue;
      const std::string statistic = label.substr(0, label.size() - suffix.size());
      const Maybe seconds = safe_divide(find_figure(figures, {label}), kMillisPerSecond);
      if (seconds) set_latency_statistic(run.latency[metric], statistic, *seconds);
    }
  }
}

void read_printed_load(const PrintedFigures& figures, Run& run) {
  constexpr double kRateThatMeansInfinite = 10'000;
  run.offered_rps = find_figure(figures, {"requestrateconfiguredrps", "trafficrequestrate"});
  if (run.offered_rps >= kRateThatMeansInfinite) run.offered_rps.reset();

  const Maybe cap = find_figure(figures, {"maximumrequestconcurrency", "maxrequestconcurrency"});
  if (run.offered_rps) {
    check_client_queue(run,
                       {.mean = safe_divide(find_figure(figures, {"p99clientqueuetimems", "meanclientqueuetimems"}),
                                            kMillisPerSecond)});
    check_client_cap(run, cap, std::nullopt, find_figure(figures, {"burstinessfactor"}).value_or(1));
  } else if (cap) {
    set_concurrency(run, cap);
  } else if (figures.contains("trafficrequestrate")) {
    run.closed_because = kSentAtOnce;
  } else {
    run.closed_because = "no request rate in the printed results";
  }
}

Run make_printed_run(const PrintedFigures& figures) {
  const bool is_sglang = figures.contains("backend") || figures.contains("meane2elatencyms");
  Run run{.tool = is_sglang ? "SGLang" : "vLLM", .is_printed = true};
  if (figures.contains("backend")) run.labels["backend"] = figures.at("backend");

  run.completed = find_figure(figures, {"successfulrequests"});
  run.failed = find_figure(figures, {"failedrequests"});
  const Maybe seconds = find_figure(figures, {"benchmarkdurations"});
  run.achieved_rps = coalesce(safe_divide(run.completed, seconds), find_figure(figures, {"requestthroughputreqs"}));
  run.mean_prompt_tokens = safe_divide(find_figure(figures, {"totalinputtokens"}), run.completed);
  run.mean_output_tokens = safe_divide(find_figure(figures, {"totalgeneratedtokens"}), run.completed);
  const Maybe cached = find_figure(figures, {"totalcachedtokens"});
  if (cached > 0.0) run.cache_hit = safe_divide(cached, find_figure(figures, {"totalinputtokens"}));
  read_printed_latencies(figures, run);
  count_empty_answers(run);
  correct_output_length(run, find_figure(figures, {"totalgeneratedtokensretokenized"}));
  read_printed_load(figures, run);

  if (!run.failed)
    run.caveats.emplace_back("The printed results do not count failed requests, so capplan assumes that none failed.");
  run.caveats.emplace_back(
      "Printed results do not name their server, so capplan assumes that they all come from the same server.");
  return run;
}

/// Reads a run from each block of results. The lines before a block belong to it too, since vLLM prints its settings
/// there.
Runs read_printed_runs(const Strings& lines) {
  Runs runs;
  PrintedFigures figures;
  bool is_in_block = false;
  const auto end_block = [&] {
    if (!is_in_block) return;
    runs.push_back(make_printed_run(figures));
    figures.clear();
    is_in_block = false;
  };

  for (const std::string& line : lines) {
    if (has(line, "Serving Benchmark Result")) {
      end_block();
      is_in_block = true;
    } else if (is_in_block && has(line, "==========")) {
      end_block();
    } else {
      // New settings replace those of a run that printed no results.
      if (!is_in_block && has(line, "Traffic request rate")) figures.clear();
      add_printed_figure(figures, line);
    }
  }
  end_block();
  return runs;
}

/// Reads lines such as "Mean latency (ns)" and "99.00 percentile latency (ns)". `name` is what follows the statistic.
Latency read_mlperf_latency(const PrintedFigures& figures, const std::string& name) {
  constexpr double kNanosPerSecond = 1e9;
  Latency latency{.mean = safe_divide(find_figure(figures, {"mean" + name}), kNanosPerSecond)};
  for (const int hundredths : {5000, 9000, 9500, 9700, 9900, 9990}) {
    const Maybe nanos = find_figure(figures, {std::to_string(hundredths) + "percentile" + name});
    if (nanos) latency.percentiles[hundredths / 100.0] = *nanos / kNanosPerSecond;
  }
  return latency;
}

Run read_mlperf_run(const Strings& lines) {
  PrintedFigures figures;
  for (const std::string& line : lines) add_printed_figure(figures, line);

  Run run{.tool = "MLPerf"};
  run.offered_rps = find_figure(figures, {"targetqps"});
  run.sent_rps = find_figure(figures, {"scheduledsamplespersecond"});
  run.achieved_rps = find_figure(figures, {"completedsamplespersecond", "samplespersecond"});
  run.mean_output_tokens = safe_divide(find_figure(figures, {"completedtokenspersecond"}), run.achieved_rps);
  if (figures["scenario"] != "Server") run.closed_because = "an MLPerf scenario other than Server";

  // Its ttft_latency and tpot_latency are limits, not results.
  run.latency[kTtft] = read_mlperf_latency(figures, "firsttokenlatencyns");
  run.latency[kTpot] = read_mlperf_latency(figures, "timetooutputtokenns");
  run.latency[kE2e] = read_mlperf_latency(figures, "latencyns");

  run.caveats.emplace_back(
      "MLPerf measures a whole system, so count all of the system's GPUs as one replica. MLPerf's summary does not "
      "give prompt lengths.");
  if (figures["resultis"] != "VALID") run.caveats.emplace_back("MLPerf does not mark this result as valid.");
  return run;
}

}  // namespace

Runs read_console_text(const std::string& text) {
  const bool is_mlperf = has(text, "MLPerf Results Summary");
  if (!is_mlperf && !has(text, "Serving Benchmark Result")) return {};

  // The text may be a string in JSON, or a notebook's output, in which line ends are escaped.
  const Strings lines = split(replace_all(text, "\\n", "\n"), '\n');
  if (is_mlperf) return {read_mlperf_run(lines)};
  return read_printed_runs(lines);
}

}  // namespace capplan::benchmark
