// Results that are lines of "label: number": what vLLM and SGLang print, and MLPerf's summary.
#include "benchmarks/formats/formats.h"
#include "capplan/io/cell_numbers.h"

namespace capplan::benchmark {
namespace {

/// By folded label. The first of two wins.
using Figures = std::map<std::string, std::string>;

void add_figure(Figures& figures, std::string_view line) {
  const size_t colon = line.rfind(':');
  if (colon == std::string_view::npos) return;
  // A log may put its own time before each line.
  std::string_view label = line.substr(0, colon);
  if (const size_t bracket = label.rfind(']'); bracket != std::string_view::npos) label.remove_prefix(bracket + 1);
  figures.emplace(folded(label), trim(line.substr(colon + 1)));
}

Maybe figure_of(const Figures& figures, std::initializer_list<const char*> labels) {
  for (const char* label : labels) {
    if (!figures.contains(label)) continue;
    const CellNumber number = read_cell_number(figures.at(label), {});
    if (number.state == CellNumber::State::kNumber) return number.value;
  }
  return std::nullopt;
}

void read_printed_latencies(const Figures& figures, Run& run) {
  for (const auto& [suffix, metric] : {std::pair<std::string_view, Metric>("ttftms", kTtft),
                                       {"tpotms", kTpot},
                                       {"itlms", kItl},
                                       {"e2elms", kE2e},
                                       {"e2elatencyms", kE2e}}) {
    for (const auto& [label, text] : figures) {
      const Maybe seconds = label.ends_with(suffix) ? over(figure_of(figures, {label.c_str()}), 1000.0) : std::nullopt;
      if (!seconds) continue;
      const std::string statistic = label.substr(0, label.size() - suffix.size());
      if (statistic == "mean") run.latency[metric].mean = seconds;
      if (const Maybe percentile = percentile_named(statistic)) run.latency[metric].percentiles[*percentile] = *seconds;
    }
  }
}

Run printed_run(const Figures& figures) {
  constexpr double kStandsForInfinite = 10'000;
  Run run{.tool = figures.contains("backend") || figures.contains("meane2elatencyms") ? "SGLang" : "vLLM",
          .is_printed = true};
  run.offered_rps = figure_of(figures, {"requestrateconfiguredrps", "trafficrequestrate"});
  run.completed = figure_of(figures, {"successfulrequests"});
  run.failed = figure_of(figures, {"failedrequests"});
  run.achieved_rps = either(over(run.completed, figure_of(figures, {"benchmarkdurations"})),
                            figure_of(figures, {"requestthroughputreqs"}));
  run.mean_prompt_tokens = over(figure_of(figures, {"totalinputtokens"}), run.completed);
  run.mean_output_tokens = over(figure_of(figures, {"totalgeneratedtokens"}), run.completed);
  read_printed_latencies(figures, run);
  if (figures.contains("backend")) run.labels["backend"] = figures.at("backend");

  const Maybe cap = figure_of(figures, {"maximumrequestconcurrency", "maxrequestconcurrency"});
  if (run.offered_rps >= kStandsForInfinite) run.offered_rps.reset();
  if (!run.offered_rps)
    run.closed_because = figures.contains("trafficrequestrate") ? "everything sent at once" : "no rate in the text";
  if (!run.offered_rps && cap) set_concurrency(run, cap);
  check_client_cap(run, cap);
  if (!run.failed) run.caveats.emplace_back("The text does not count failed requests, so none is assumed.");
  run.caveats.emplace_back("Printed results do not name their server, so they are taken to be of one.");
  return run;
}

/// What comes before a block belongs to it too, since vLLM prints its settings there.
Runs printed_runs(const Strings& lines) {
  Runs runs;
  Figures figures;
  bool inside = false;
  const auto finish = [&] {
    if (std::exchange(inside, false)) runs.push_back(printed_run(std::exchange(figures, {})));
  };
  for (const std::string& line : lines) {
    if (has(line, "Serving Benchmark Result")) {
      finish();
      inside = true;
    } else if (inside && has(line, "==========")) {
      finish();
    } else {
      if (!inside && has(line, "Traffic request rate")) figures.clear();
      add_figure(figures, line);
    }
  }
  finish();
  return runs;
}

Run mlperf_run(const Strings& lines) {
  Figures figures;
  for (const std::string& line : lines) add_figure(figures, line);
  Run run{.tool = "MLPerf"};
  run.offered_rps = figure_of(figures, {"targetqps"});
  run.sent_rps = figure_of(figures, {"scheduledsamplespersecond"});
  run.achieved_rps = figure_of(figures, {"completedsamplespersecond", "samplespersecond"});
  run.mean_output_tokens = over(figure_of(figures, {"completedtokenspersecond"}), run.achieved_rps);
  if (figures["scenario"] != "Server") run.closed_because = "another scenario than Server";
  // Its ttft_latency and tpot_latency are limits, not results.
  for (const auto& [name, metric] : {std::pair<std::string, Metric>("firsttokenlatencyns", kTtft),
                                     {"timetooutputtokenns", kTpot},
                                     {"latencyns", kE2e}}) {
    Latency& latency = run.latency[metric];
    latency.mean = over(figure_of(figures, {("mean" + name).c_str()}), 1e9);
    for (const int hundredths : {5000, 9000, 9500, 9700, 9900, 9990}) {
      const std::string label = std::to_string(hundredths) + "percentile" + name;
      if (const Maybe nanos = figure_of(figures, {label.c_str()}))
        latency.percentiles[hundredths / 100.0] = *nanos / 1e9;
    }
  }
  run.caveats.emplace_back(
      "MLPerf measures a whole system, so take all of its GPUs for one replica. Its summary has no prompt lengths.");
  if (figures["resultis"] != "VALID") run.caveats.emplace_back("MLPerf does not call this result valid.");
  return run;
}

}  // namespace

Runs read_console_text(const std::string& text) {
  const bool is_mlperf = has(text, "MLPerf Results Summary");
  if (!is_mlperf && !has(text, "Serving Benchmark Result")) return {};
  // The text may be a string in JSON, or a notebook's output.
  const Strings lines = split(replaced(text, "\\n", "\n"), '\n');
  return is_mlperf ? Runs{mlperf_run(lines)} : printed_runs(lines);
}

}  // namespace capplan::benchmark
