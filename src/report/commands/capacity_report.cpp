#include <fmt/format.h>

#include "capplan/report/evidence_parts.h"
#include "capplan/report/phrases.h"
#include "capplan/report/reports.h"
#include "report/commands/curve_json.h"

namespace capplan {
namespace {

std::string tail_name(const Slo& slo, Metric metric) {
  return fmt::format("p{} {}", slo.percentile.value_or(kDefaultPercentile), kMetricNames[metric]);
}

LineChart latency_chart(const Curve& curve) {
  LineChart chart{"Latency against the SLO", "Offered requests/s", "% of the limit"};
  for (const Metric metric : kMetrics) {
    LineChart::Line line{tail_name(curve.slo, metric), {}, LineChart::Style::kDots};
    for (const JudgedRate& rate : curve.rates) {
      if (curve.capacity && curve.capacity->window != rate.window) continue;  // one line has one window
      if (const Maybe share = over(rate.tail[metric], curve.slo.limits[metric]))
        line.points.emplace_back(rate.offered_rps, std::min(400.0, *share * 100));
    }
    if (!line.points.empty()) chart.lines.push_back(std::move(line));
  }
  if (chart.lines.empty()) return {};
  if (std::ranges::any_of(chart.lines, [](const auto& line) {
        return std::ranges::any_of(line.points, [](const auto& point) { return point.second == 400; });
      }))
    chart.y_axis += ", cut at 400";
  chart.lines.push_back({"SLO", {{0, 100}, {curve.rates.back().offered_rps, 100}}, LineChart::Style::kDashed});
  if (curve.capacity)
    chart.markers.push_back({"Capacity " + show::number(curve.capacity_rps()), *curve.capacity_rps()});
  return chart;
}

void add_throughput(Document& document, const Curve& curve) {
  Table table{{">Offered/s", ">Achieved/s", ">Good/s, at least", ">Output tokens/s", ">Total tokens/s", ">Prompt",
               ">Output", ">Failed"}};
  for (const JudgedRate& rate : curve.rates) {
    table.add({show::number(rate.offered_rps), show::number(rate.achieved_rps, 3),
               curve.slo.has_limit() ? show::number(rate.goodput_low(), 3) : "", show::count(rate.output_tps()),
               show::count(rate.total_tps()), show::count(rate.mix.prompt), show::count(rate.mix.output),
               rate.failed > 0.0 ? show::count(rate.failed) : ""});
  }
  document.heading("Throughput and mix");
  document.table(table);
  document.paragraph(
      say("The highest throughput of any run is {} requests/s, with no regard to latency. An achieved rate includes "
          "the time to finish the last requests.",
          show::number(curve.peak_throughput_rps, 3)));
}

Json rate_json(const JudgedRate& rate) {
  Json json = {{"offered_rps", rate.concurrency ? Json() : rounded_json(rate.offered_rps)},
               {"achieved_rps", rounded_json(rate.achieved_rps)},
               {"repeats", rate.repeats},
               {"requests", rounded_json(rate.sent)},
               {"failed", rounded_json(rate.failed)},
               {"output_tps", rounded_json(rate.output_tps())},
               {"total_tps", rounded_json(rate.total_tps())},
               {"mean_prompt_tokens", rounded_json(rate.mix.prompt)},
               {"mean_output_tokens", rounded_json(rate.mix.output)}};
  for (const Metric metric : kMetrics) {
    json[fmt::format("mean_{}", kMetricKeys[metric])] = rounded_json(rate.mean[metric]);
    json[fmt::format("tail_{}", kMetricKeys[metric])] = rounded_json(rate.tail[metric]);
  }
  json.update({{"attainment_low", rounded_json(rate.attainment_low)},
               {"attainment_high", rounded_json(rate.attainment_high)},
               {"goodput_rps_low", rounded_json(rate.goodput_low())},
               {"verdict", name_of(rate.verdict)},
               {"because", text_json(rate.because)}});
  if (rate.concurrency) json["concurrency"] = rounded_json(rate.concurrency);
  if (rate.window) json["window"] = rate.window == WindowRole::kHeaviest ? "heaviest" : "busiest";
  return json;
}

/// The cells that say which runs a row is of.
std::vector<Text> load_cells(const JudgedRate& rate) {
  const std::string repeats = rate.repeats > 1 ? fmt::format(" (× {})", rate.repeats) : "";
  if (rate.concurrency) return {"", show::count(rate.concurrency) + repeats, show::number(rate.achieved_rps, 3), ""};
  return {show::number(rate.offered_rps) + repeats, "", "", rate.window == WindowRole::kHeaviest ? "most tokens" : ""};
}

Table latency_table(const Curve& curve, const std::vector<JudgedRate>& rates) {
  Table table{{">Offered/s", ">In flight", ">Achieved/s", "Window"}};
  std::vector<Metric> shown;
  for (const Metric metric : kMetrics) {
    if (curve.slo.has_limit() ? !curve.slo.limits[metric] : metric == kItl) continue;
    shown.push_back(metric);
    table.headers.insert(table.headers.end(),
                         {fmt::format(">Mean {}", kMetricNames[metric]), ">" + tail_name(curve.slo, metric)});
  }
  table.headers.insert(table.headers.end(), {">Meet the SLO", "Verdict"});
  for (const JudgedRate& rate : rates) {
    std::vector<Text> row = load_cells(rate);
    for (const Metric metric : shown)
      row.insert(row.end(), {show::duration(rate.mean[metric]), show::duration(rate.tail[metric])});
    row.emplace_back(curve.slo.has_limit()
                         ? range_text(show::percent(rate.attainment_low), show::percent(rate.attainment_high))
                         : "");
    const bool is_capacity = rate.offered_rps == curve.capacity_rps() && rate.window == curve.capacity->window;
    row.push_back(is_capacity
                      ? say("**pass: capacity**")
                      : Text(std::string(name_of(rate.verdict)) + (rate.because.empty() ? "" : ": " + rate.because)));
    table.add(std::move(row));
  }
  return table;
}

/// Says what the results tell of the replica, as in "The replica ran on 8 × H100, with fp8 weights." They have
/// to tell something.
Text describe_tested_replica(const Curve& curve) {
  std::string hardware = curve.gpus ? show::plural(curve.gpus, "GPU") : "";
  if (!curve.gpu.empty()) hardware = curve.gpus ? show::count(curve.gpus) + " × " + curve.gpu : curve.gpu;
  if (hardware.empty()) return say("The weights were {}.", name_of(*curve.weight_dtype));
  return say("The replica ran on {}{}.", hardware,
             curve.weight_dtype ? ", with " + name_of(*curve.weight_dtype) + " weights" : "");
}

Text capacity_headline(const Curve& curve) {
  if (curve.estimated_rps) {
    return say("**These runs show no capacity at the SLO.** Their closed loops give an estimate of {} requests/s.",
               show::number(curve.estimated_rps, 3));
  }
  if (!curve.capacity) return say("**These runs show no capacity at the SLO.**");
  Text text = say("**One replica serves {} requests/s at the SLO.** That is with {}.",
                  show::number(curve.capacity_rps()), mix_text(curve.mix));
  if (curve.next_rps) text += say("The next rate tried, {}, does not pass.", show::number(curve.next_rps));
  return text;
}

}  // namespace

Text glossary_text(const Slo& slo) {
  constexpr std::array kMeanings = {"the time to the first token", "the time per output token after that",
                                    "the time for the whole request", "each single gap between tokens"};
  Strings parts;
  for (const Metric metric : kMetrics) {
    if (slo.limits[metric]) parts.push_back(fmt::format("{} is {}", kMetricNames[metric], kMeanings.at(metric)));
  }
  return parts.empty() ? Text() : Text(join(parts, "; ") + ".");
}

void add_curve(Document& document, const Curve& curve) {
  document.table(latency_table(curve, curve.rates));
  document.add(latency_chart(curve));
  if (curve.record) add_measured_runs(document, curve);
  if (!curve.rates.empty()) return;
  document.table(latency_table(curve, curve.closed));
  if (!curve.best_closed) return;
  document.paragraph(
      say("A closed loop holds the requests in flight steady, and real arrivals do not. The estimate, {} requests/s, "
          "is the rate at which they would reach {} in flight one time in a thousand. It is no measurement: with fixed "
          "lengths it is not safe for real traffic.",
          show::number(curve.estimated_rps, 3), show::count(curve.best_closed->concurrency)));
}

void add_next_run(Document& document, const Curve& curve, Maybe gpus_saved) {
  if (!curve.next_run) return;
  Text text = say("Next, run {} requests/s: {}.", show::number(curve.next_run->rps, 3), curve.next_run->purpose);
  if (gpus_saved) {
    text += *gpus_saved > 0 ? say("If that passes, it saves {}.", show::plural(gpus_saved, "GPU"))
                            : Text("Even if that passes, it saves no GPU in this plan.");
  } else if (curve.capacity) {
    text += say("If that passes, it saves up to {} of the GPUs.",
                show::percent(1 - *curve.capacity_rps() / curve.next_run->rps, 2));
  }
  const auto test = next_test_of(curve);
  if (gpus_saved == 0.0 || !test) return document.paragraph(text);
  document.paragraph(text +=
                     "Use the sweep's own tool and dataset if you can; this command matches only its mean lengths:");
  document.add(Code{"sh", bench_command(*test, 0, "results")});
}

std::string bench_command(const LoadTest& test, size_t run, const std::string& folder) {
  const auto& [rps, requests] = test.runs[run];
  std::set<double> percentiles = {50, 90, 95, 99};
  if (test.slo.percentile) percentiles.insert(*test.slo.percentile);
  Strings listed_percentiles;
  for (const double percentile : percentiles) listed_percentiles.push_back(show::exact(percentile));
  // Each run has its own seed, or the server would still have the last run's prompts in its cache.
  return fmt::format(
      "vllm bench serve --base-url \"$BASE_URL\" --model \"$MODEL\" --dataset-name random \\\n"
      "  --random-input-len {} --random-prefix-len {} --random-output-len {} --ignore-eos \\\n"
      "  --request-rate {} --burstiness {:.3g} --num-prompts {} --seed {} \\\n"
      "  --percentile-metrics ttft,tpot,itl,e2el --metric-percentiles {} \\\n"
      "  --save-result --save-detailed --result-dir {} --result-filename rate-{}.json\n",
      test.input_tokens, test.prefix_tokens, test.output_tokens, rps, test.burstiness, requests, run + 1,
      join(listed_percentiles, ","), shell_word(folder), rps);
}

Json curve_json(const Curve& curve) {
  Json body = {{"tool", curve.tool},
               {"model", text_json(curve.model)},
               {"gpus", rounded_json(curve.gpus)},
               {"gpu", text_json(curve.gpu)},
               {"weight_dtype", curve.weight_dtype ? Json(name_of(*curve.weight_dtype)) : Json()},
               {"files", curve.files},
               {"capacity_rps", rounded_json(curve.capacity_rps())},
               {"estimated_rps", rounded_json(curve.estimated_rps)},
               {"next_rps", rounded_json(curve.next_rps)},
               {"peak_throughput_rps", rounded_json(curve.peak_throughput_rps)},
               {"mean_prompt_tokens", rounded_json(curve.mix.prompt)},
               {"mean_output_tokens", rounded_json(curve.mix.output)},
               {"mean_ttft", curve.capacity ? rounded_json(curve.capacity->mean[kTtft]) : Json()},
               {"mean_tpot", curve.capacity ? rounded_json(curve.capacity->mean[kTpot]) : Json()},
               {"run_next_rps", curve.next_run ? rounded_json(curve.next_run->rps) : Json()}};
  if (curve.record) body.update(proof_json(curve));
  body["runs"] = list_json(curve.rates, rate_json);
  body["closed_runs"] = list_json(curve.closed, rate_json);
  return body;
}

Report capacity_report(const Curve& curve) {
  Findings findings = curve.findings;
  sort_by_severity(findings);
  Document document{.title = "Capacity of one replica"};
  Text about = say("From {} of {}{}.", show::plural(curve.files.size(), "file"), curve.tool,
                   curve.model.empty() ? "" : ", on " + curve.model);
  if (curve.record) about = curve.model.empty() ? Text() : say("The model is {}.", curve.model);
  if (curve.gpus || !curve.gpu.empty() || curve.weight_dtype) about += describe_tested_replica(curve);
  if (curve.slo.has_limit())
    about += say("The SLO is {}{}.", slo_text(curve.slo),
                 curve.slo.target() ? "" : " at p99, since no target was given") += glossary_text(curve.slo);
  document.summary = {capacity_headline(curve), about};
  if (curve.record)
    document.summary.insert(document.summary.begin() + 1, proof_text(curve) += router_text(*curve.record));
  document.alarm = curve.record && !curve.capacity;
  add_findings(document, findings, false);
  if (!curve.rates.empty() || !curve.closed.empty()) document.heading("Latency");
  add_curve(document, curve);
  if (curve.slo.has_limit() && !std::ranges::all_of(curve.rates, &JudgedRate::exact))
    document.paragraph("Separate percentiles only bound the share of requests that meet every limit.");
  if (!curve.record) add_throughput(document, curve);
  if (curve.next_run) document.heading("The next run");
  add_next_run(document, curve, std::nullopt);

  const std::string verdict = curve.capacity
                                  ? fmt::format("{} requests/s at the SLO", show::number(curve.capacity_rps()))
                                  : "no capacity at the SLO";
  return {std::move(document), format_json_document("capacity", curve_json(curve), findings),
          verdict + "; " + findings_count(findings), findings};
}

}  // namespace capplan
