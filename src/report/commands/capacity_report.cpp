// The report of `capplan capacity`, and the parts of it that a plan's report shows too.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <set>

#include "capplan/report/evidence_parts.h"
#include "capplan/report/json_document.h"
#include "capplan/report/phrases.h"
#include "capplan/report/reports.h"
#include "report/commands/curve_json.h"
#include "report/commands/simulation_report.h"

namespace capplan {
namespace {

/// The latency chart is cut at this percentage of the limit, or one overloaded run would flatten all the others.
constexpr double kHighestChartedLatency = 400;

/// Returns the name of the percentile that is judged, such as "p99 TTFT".
std::string name_tail_latency(const Slo& slo, Metric metric) {
  return fmt::format("p{} {}", slo.percentile.value_or(kDefaultPercentile), kMetricNames[metric]);
}

LineChart::Line draw_tail_latency(const Curve& curve, Metric metric) {
  LineChart::Line line{.name = name_tail_latency(curve.slo, metric), .style = LineChart::Style::kDots};
  for (const JudgedRate& rate : curve.rates) {
    // Runs of different windows of the log do not lie on one curve.
    if (curve.capacity && curve.capacity->window != rate.window) continue;
    const Maybe share_of_limit = safe_divide(rate.tail[metric], curve.slo.limits[metric]);
    if (!share_of_limit) continue;
    line.points.emplace_back(rate.offered_rps, std::min(kHighestChartedLatency, *share_of_limit * 100));
  }
  return line;
}

/// Returns an empty chart if no latency has a limit.
LineChart draw_latency_against_slo(const Curve& curve) {
  LineChart chart{"Latency against the SLO", "Requests/s sent", "% of the limit"};
  bool is_cut = false;
  for (const Metric metric : kMetrics) {
    LineChart::Line line = draw_tail_latency(curve, metric);
    for (const auto& [rps, percent] : line.points) is_cut = is_cut || percent == kHighestChartedLatency;
    if (!line.points.empty()) chart.lines.push_back(std::move(line));
  }
  if (chart.lines.empty()) return {};

  if (is_cut) chart.y_axis += fmt::format(", capped at {}", kHighestChartedLatency);
  chart.lines.push_back({"SLO", {{0, 100}, {curve.rates.back().offered_rps, 100}}, LineChart::Style::kDashed});
  if (const Maybe capacity = curve.capacity_rps()) {
    chart.markers.push_back({"Capacity " + show::number(capacity), *capacity});
  }
  return chart;
}

void add_run_throughputs(Document& document, const Curve& curve) {
  Table table{{">Sent/s", ">Completed/s", ">Met the SLO/s, at least", ">Output tokens/s", ">Total tokens/s",
               ">Mean prompt", ">Mean output", ">Failed"}};
  for (const JudgedRate& rate : curve.rates) {
    const std::string goodput = curve.slo.has_limit() ? show::number(rate.goodput_low(), 3) : "";
    const std::string failed = rate.failed > 0.0 ? show::count(rate.failed) : "";
    table.add({show::number(rate.offered_rps), show::number(rate.achieved_rps, 3), goodput,
               show::count(rate.output_tps()), show::count(rate.total_tps()), show::count(rate.mix.prompt),
               show::count(rate.mix.output), failed});
  }
  document.heading("Throughput and request lengths");
  document.table(table);
  document.paragraph(
      say("If latency is ignored, the highest throughput of any run is {} requests/s. The completed rate can be lower "
          "than the rate sent even in a run that passes, because a run's duration includes the time to finish its last "
          "requests.",
          show::number(curve.peak_throughput_rps, 3)));
}

/// Returns the first five cells of a row of the latency table, which say what load its runs had.
std::vector<Text> make_run_load_cells(const JudgedRate& rate) {
  std::string repeats;
  if (rate.repeats > 1) repeats = fmt::format(" (× {})", rate.repeats);
  if (rate.concurrency)
    return {"", show::count(rate.concurrency) + repeats, show::number(rate.achieved_rps, 3), "", ""};

  const char* window = "";
  if (rate.window == WindowRole::kHeaviest) window = "most tokens";
  if (rate.window == WindowRole::kMostContext) window = "most context";
  const std::string replicas = rate.simulated_replicas ? show::count(*rate.simulated_replicas) : "";
  return {show::number(rate.offered_rps) + repeats, "", "", replicas, window};
}

Text describe_judged_rate(const Curve& curve, const JudgedRate& rate) {
  const bool is_capacity = rate.offered_rps == curve.capacity_rps() && rate.window == curve.capacity->window;
  if (is_capacity) return say("**pass: capacity**");

  std::string verdict(name_of(rate.verdict));
  if (!rate.because.empty()) verdict += ": " + rate.because;
  return verdict;
}

/// Returns the latencies that have a limit. Without any limit, those are shown that each request has one value of.
std::vector<Metric> choose_shown_latencies(const Slo& slo) {
  if (!slo.has_limit()) return {kRequestMetrics.begin(), kRequestMetrics.end()};

  std::vector<Metric> metrics;
  for (const Metric metric : kMetrics) {
    if (slo.limits[metric]) metrics.push_back(metric);
  }
  return metrics;
}

Table tabulate_run_latencies(const Curve& curve, const std::vector<JudgedRate>& rates) {
  const std::vector<Metric> metrics = choose_shown_latencies(curve.slo);
  Table table{{">Sent/s", ">Concurrency", ">Completed/s", ">Simulated replicas", "Window"}};
  for (const Metric metric : metrics) {
    table.headers.push_back(fmt::format(">Mean {}", kMetricNames[metric]));
    table.headers.push_back(">" + name_tail_latency(curve.slo, metric));
  }
  table.headers.insert(table.headers.end(), {">Met the SLO", "Verdict"});

  for (const JudgedRate& rate : rates) {
    std::vector<Text> row = make_run_load_cells(rate);
    for (const Metric metric : metrics) {
      row.emplace_back(show::duration(rate.mean[metric]));
      row.emplace_back(show::duration(rate.tail[metric]));
    }
    std::string attainment;
    if (curve.slo.has_limit()) {
      attainment = format_range(show::percent(rate.attainment_low), show::percent(rate.attainment_high));
    }
    row.emplace_back(attainment);
    row.push_back(describe_judged_rate(curve, rate));
    table.add(std::move(row));
  }
  return table;
}

std::string format_tested_hardware(const Curve& curve) {
  if (!curve.gpus) return curve.gpu;
  if (curve.gpu.empty()) return show::plural(curve.gpus, "GPU");
  return show::count(curve.gpus) + " × " + curve.gpu;
}

/// Says what the results tell of the replica, if anything, as in "The replica ran on 8 × H100, with fp8 weights."
Text describe_tested_replica(const Curve& curve) {
  const std::string hardware = format_tested_hardware(curve);
  if (hardware.empty() && !curve.weight_dtype) return {};
  if (hardware.empty()) return say("The weights were {}.", name_of(*curve.weight_dtype));
  if (!curve.weight_dtype) return say("The replica ran on {}.", hardware);
  return say("The replica ran on {}, with {} weights.", hardware, name_of(*curve.weight_dtype));
}

/// Says where the runs come from, and what they were judged against.
Text describe_benchmark_setup(const Curve& curve) {
  Text text;
  if (!curve.record) {
    const std::string on_model = curve.model.empty() ? "" : ", for the model " + curve.model;
    text = say("The results come from {} ({}){}.", show::plural(curve.files.size(), "file"), curve.tool, on_model);
  } else if (!curve.model.empty()) {
    text = say("The model is {}.", curve.model);
  }
  text += describe_tested_replica(curve);

  if (curve.slo.has_limit()) {
    const char* default_target =
        curve.slo.target() ? "" : " at p99 (the default, because no percentile or attainment was given)";
    text += say("The SLO is {}{}.", format_slo(curve.slo), default_target);
    text += spell_out_slo_terms(curve.slo);
  } else {
    text +=
        "TTFT is the time to the first token. TPOT is the time per output token after the first. E2E is the end-to-end "
        "time of a request.";
  }
  return text;
}

Text describe_capacity_at_slo(const Curve& curve) {
  if (curve.estimated_rps) {
    return say(
        "**These runs show no capacity at the SLO (service level objective).** The runs at fixed concurrency give an "
        "estimate of {} requests/s.",
        show::number(curve.estimated_rps, 3));
  }
  if (!curve.capacity) return say("**These runs show no capacity at the SLO (service level objective).**");

  Text text =
      say("**One replica serves {} requests/s at the SLO (service level objective).** The average request had {}.",
          show::number(curve.capacity_rps()), format_mix(curve.mix));
  if (curve.next_rps)
    text += say("The next higher rate that was tried, {} requests/s, did not pass.", show::number(curve.next_rps));
  return text;
}

std::vector<Text> summarize_capacity_runs(const Curve& curve) {
  std::vector<Text> summary = {describe_capacity_at_slo(curve)};
  if (curve.record) {
    summary.push_back(describe_measured_proof(curve));
    summary.back() += describe_assumed_router(*curve.record);
  }
  summary.push_back(describe_benchmark_setup(curve));
  return summary;
}

/// Says what passing the next run would save: in GPUs if a plan has told, and otherwise as a share.
Text describe_next_run_saving(const Curve& curve, Maybe gpus_saved) {
  if (gpus_saved > 0.0) return say("If that run passes, you save {}.", show::plural(gpus_saved, "GPU"));
  if (gpus_saved) return "Even if that run passes, this plan needs the same number of GPUs.";
  if (!curve.capacity) return {};

  const double share = 1 - *curve.capacity_rps() / curve.next_run->rps;
  return say("If that run passes, you save up to {} of the GPUs.", show::percent(share, 2));
}

}  // namespace

Text spell_out_slo_terms(const Slo& slo) {
  constexpr std::array kMeanings = {"the time to the first token", "the time per output token after the first",
                                    "the end-to-end time of a request",
                                    "the inter-token latency, which is each gap between two tokens"};
  Strings definitions;
  for (const Metric metric : kMetrics) {
    if (slo.limits[metric]) definitions.push_back(fmt::format("{} is {}", kMetricNames[metric], kMeanings.at(metric)));
  }
  if (definitions.empty()) return {};
  return join(definitions, ". ") + ".";
}

void add_curve(Document& document, const Curve& curve) {
  document.table(tabulate_run_latencies(curve, curve.rates));
  document.add(draw_latency_against_slo(curve));
  if (curve.record) add_measured_runs(document, curve);

  // Closed loops are shown only where there is nothing better.
  if (!curve.rates.empty()) return;
  document.table(tabulate_run_latencies(curve, curve.closed));
  if (!curve.best_closed) return;
  document.paragraph(
      say("These runs used fixed concurrency (a closed-loop benchmark), but with real traffic the number of requests "
          "in flight varies. The estimate of {} requests/s is the rate at which randomly arriving requests would reach "
          "a concurrency of {} only one time in a thousand. The estimate is not a measurement. If the benchmark used "
          "fixed request lengths, the estimate is not safe for real traffic.",
          show::number(curve.estimated_rps, 3), show::count(curve.best_closed->concurrency)));
}

void add_next_run(Document& document, const Curve& curve, Maybe gpus_saved) {
  if (!curve.next_run) return;
  Text text = say("Next, run the benchmark at {} requests/s: {}.", show::number(curve.next_run->rps, 3),
                  curve.next_run->purpose);
  text += describe_next_run_saving(curve, gpus_saved);

  const std::optional<LoadTest> test = design_next_test(curve);
  if (gpus_saved == 0.0 || !test) return document.paragraph(text);
  text +=
      "If you can, use the same tool and dataset as in the earlier runs. Otherwise use this command, which matches "
      "only their mean request lengths:";
  document.paragraph(text);
  document.add(Code{"sh", format_bench_command(*test, 0, "results")});
}

std::string format_bench_command(const LoadTest& test, size_t run, const std::string& folder) {
  assert(run < test.runs.size());
  const auto& [rps, requests] = test.runs[run];

  std::set<double> percentiles = {50, 90, 95, 99};
  if (test.slo.percentile) percentiles.insert(*test.slo.percentile);
  Strings listed_percentiles;
  for (const double percentile : percentiles) listed_percentiles.push_back(show::exact(percentile));

  // Each run has its own seed, or the server would still have the last run's prompts in its cache.
  const size_t seed = run + 1;
  // For embeddings, vLLM has a backend of its own, which reports no latency but E2E.
  std::string answers =
      fmt::format("--random-output-len {} --ignore-eos --percentile-metrics ttft,tpot,itl,e2el", test.output_tokens);
  if (test.is_for_embeddings)
    answers = "--backend openai-embeddings --endpoint /v1/embeddings --percentile-metrics e2el";
  return fmt::format(
      "vllm bench serve --base-url \"$BASE_URL\" --model \"$MODEL\" --tokenizer \"${{TOKENIZER:-$MODEL}}\" \\\n"
      "  --dataset-name random --random-input-len {} --random-prefix-len {} \\\n"
      "  {} \\\n"
      "  --request-rate {} --burstiness {:.3g} --num-prompts {} --seed {} --metric-percentiles {} \\\n"
      "  --save-result --save-detailed --result-dir {} --result-filename rate-{}.json\n",
      test.input_tokens, test.prefix_tokens, answers, rps, test.burstiness, requests, seed,
      join(listed_percentiles, ","), shell_quote(folder), rps);
}

Report capacity_report(const Curve& curve) {
  Findings findings = curve.findings;
  sort_by_severity(findings);

  Document document{.title = "Capacity of one replica",
                    .summary = summarize_capacity_runs(curve),
                    .alarm = curve.record && !curve.capacity};
  add_findings(document, findings, false);
  if (!curve.rates.empty() || !curve.closed.empty()) document.heading("Latency");
  add_curve(document, curve);
  if (curve.record && curve.record->simulation) add_router_needs(document, *curve.record);
  if (curve.slo.has_limit() && !std::ranges::all_of(curve.rates, &JudgedRate::exact)) {
    document.paragraph(
        "For some runs, capplan can only give a range for the percentage of requests that met every limit. That "
        "happens, for example, when the results have only percentiles, and not the latencies of each request.");
  }
  if (!curve.record) add_run_throughputs(document, curve);
  if (curve.next_run) document.heading("The next run");
  add_next_run(document, curve, std::nullopt);

  std::string capacity = "no capacity";
  if (curve.capacity) capacity = show::number(curve.capacity_rps()) + " requests/s";
  return {.document = std::move(document),
          .json = format_json_document("capacity", curve_json(curve), findings),
          .verdict = fmt::format("{} at the SLO; {}", capacity, describe_finding_counts(findings)),
          .findings = findings};
}

}  // namespace capplan
