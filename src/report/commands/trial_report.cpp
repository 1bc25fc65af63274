// The report of `capplan simulate`: how a fleet of some size does on the plan's peak.
#include <fmt/format.h>

#include "capplan/report/evidence_parts.h"
#include "capplan/report/json_document.h"
#include "capplan/report/phrases.h"
#include "capplan/report/reports.h"

namespace capplan {
namespace {

constexpr std::array kTrialPercentiles = {50.0, 90.0, 95.0, 99.0};

const char* label_trial_window(WindowRole role) {
  if (role == WindowRole::kHeaviest) return "Most tokens to compute";
  return role == WindowRole::kMostContext ? "Longest contexts" : "Most requests";
}

std::string state_trial_verdict(const FleetTrial& trial) {
  const char* verb = trial.replicas == 1 ? "meets" : "meet";
  if (!trial.meets_slo()) verb = trial.replicas == 1 ? "misses" : "miss";
  return fmt::format("In {}simulation, {} {} the SLO at a peak of {} requests/s",
                     trial.extrapolation.empty() ? "" : "a rough ", show::plural(trial.replicas, "replica"), verb,
                     show::number(trial.peak_rps));
}

std::vector<Text> summarize_trial(const FleetTrial& trial, const std::string& verdict) {
  const TrialWindow& hardest = trial.windows[trial.hardest];
  Text result =
      say("**{}.** In the hardest window of traffic, {} of the requests meet every latency limit of the SLO (service "
          "level objective).",
          verdict, show::percent(hardest.attainment(), 4));
  if (hardest.cache_hit() > 0.0) {
    result += say("The cache hit rate in that window is {}.", show::percent(hardest.cache_hit(), 2));
  }

  Text method = say("The SLO is {}.", format_slo(trial.slo));
  method += spell_out_slo_terms(trial.slo);
  method +=
      say("The simulation assumes that all the replicas are up, behind a {} router. It uses {}, scaled to the plan's "
          "peak for today.",
          name_of(trial.router), trial.traffic);
  if (trial.simulated_replicas < trial.replicas) {
    method +=
        say("The whole fleet is too large to simulate, so capplan simulated {} with the same traffic per replica.",
            show::plural(trial.simulated_replicas, "replica"));
  }
  return {result, method};
}

void add_trial_windows(Document& document, const FleetTrial& trial) {
  Table table{{"Window with", ">Meet the SLO", ">Cache hits", "Verdict"}};
  for (const TrialWindow& window : trial.windows) {
    table.add({label_trial_window(window.run.window), show::percent(window.attainment(), 4),
               show::percent(window.cache_hit(), 2), window.meets_slo ? "pass" : "fail: " + window.because});
  }
  document.heading("Windows of traffic");
  document.table(table);
}

void add_trial_latencies(Document& document, const FleetTrial& trial) {
  Table table{{"Latency"}};
  for (const double percentile : kTrialPercentiles) table.headers.push_back(fmt::format(">p{}", percentile));
  table.headers.emplace_back(">Limit");
  for (const Metric metric : kRequestMetrics) {
    std::vector<Text> cells = {kMetricNames[metric]};
    for (const double percentile : kTrialPercentiles) {
      cells.emplace_back(show::duration(trial.windows[trial.hardest].percentile(metric, percentile)));
    }
    if (const Maybe limit = trial.slo.limits[metric]) cells.emplace_back(show::duration(limit));
    table.add(std::move(cells));
  }
  document.heading("Latency in the hardest window");
  document.table(table);
  document.paragraph(
      "The rows are the time to the first token (TTFT), the time per output token (TPOT) and the end-to-end time of a "
      "request (E2E).");
}

void add_trial_slices(Document& document, const FleetTrial& trial) {
  Table table{{">From", ">Requests/s", ">Meet the SLO", ">p95 TTFT", ">p95 TPOT", ">Cache hits", ">Requests waiting",
               ">KV cache use, mean", ">Fullest replica"}};
  LineChart chart{
      .title = "The hardest window over time",
      .x_axis = "Seconds into the window",
      .y_axis = "Percent",
      .lines = {{"Meet the SLO"}, {"Cache hits"}, {"KV cache use, mean"}, {"KV cache use, fullest replica"}}};
  chart.lines.back().style = LineChart::Style::kDashed;
  for (const TrialSlice& slice : trial.slices) {
    table.add({show::number(slice.start) + " s", show::number(slice.rps, 3), show::percent(slice.attainment),
               show::duration(slice.tail_ttft), show::duration(slice.tail_tpot), show::percent(slice.cache_hit, 2),
               show::count(slice.waiting), show::percent(slice.mean_kv_share, 2),
               show::percent(slice.highest_kv_share, 2)});
    const std::array<Maybe, 4> shares = {slice.attainment, slice.cache_hit, slice.mean_kv_share,
                                         slice.highest_kv_share};
    for (size_t line = 0; line < shares.size(); ++line) {
      if (shares.at(line)) chart.lines[line].points.emplace_back(slice.start, 100 * *shares.at(line));
    }
  }
  document.heading("Over time");
  document.paragraph(
      "This table shows a single run of the hardest window, while the figures above combine several runs. KV cache use "
      "is the percentage of a replica's KV cache that running requests take up. Only the rest is available for the "
      "prefix cache.");
  document.table(table);
  document.add(std::move(chart));
}

Json trial_window_json(const TrialWindow& window) {
  Json json = {{"window", name_of(window.run.window)},
               {"meets_slo", window.meets_slo},
               {"attainment", rounded_json(window.attainment())},
               {"prefix_cache_hit", rounded_json(window.cache_hit())}};
  for (const Metric metric : kRequestMetrics) {
    for (const double percentile : kTrialPercentiles) {
      json[kMetricKeys[metric]][fmt::format("p{}", percentile)] = rounded_json(window.percentile(metric, percentile));
    }
  }
  return json;
}

Json trial_slice_json(const TrialSlice& slice) {
  return {{"seconds", rounded_json(slice.start)},
          {"rps", rounded_json(slice.rps)},
          {"attainment", rounded_json(slice.attainment)},
          {"p95_ttft", rounded_json(slice.tail_ttft)},
          {"p95_tpot", rounded_json(slice.tail_tpot)},
          {"prefix_cache_hit", rounded_json(slice.cache_hit)},
          {"waiting", rounded_json(slice.waiting)},
          {"kv_use", rounded_json(slice.mean_kv_share)},
          {"highest_kv_use", rounded_json(slice.highest_kv_share)}};
}

Json trial_json(const FleetTrial& trial) {
  Json json = {{"name", trial.plan},
               {"pool", trial.pool.empty() ? kDefaultPool : trial.pool},
               {"replicas", trial.replicas},
               {"simulated_replicas", trial.simulated_replicas},
               {"router", name_of(trial.router)},
               {"peak_rps", rounded_json(trial.peak_rps)},
               {"extrapolation", text_json(trial.extrapolation)}};
  json.update(trial_window_json(trial.windows[trial.hardest]));
  json["windows"] = list_json(trial.windows, trial_window_json);
  json["over_time"] = list_json(trial.slices, trial_slice_json);
  return json;
}

}  // namespace

Report trial_report(const FleetTrial& trial) {
  const std::string verdict = state_trial_verdict(trial);
  Document document{.title = "Simulated fleet: " + trial.plan,
                    .summary = summarize_trial(trial, verdict),
                    .alarm = !trial.meets_slo()};
  if (!trial.pool.empty()) document.title += ", " + trial.pool;
  add_findings(document, trial.findings, false);
  add_trial_windows(document, trial);
  add_trial_latencies(document, trial);
  add_trial_slices(document, trial);
  return {.document = std::move(document),
          .json = format_json_document("simulation", trial_json(trial), trial.findings),
          .verdict = verdict,
          .findings = trial.findings};
}

}  // namespace capplan
