// What is said of `capplan measure`: before it sends anything, and of its runs.
#include <fmt/format.h>

#include "capplan/benchmarks/measured/measurement_json.h"
#include "capplan/plan/plan_file.h"
#include "capplan/report/evidence_parts.h"
#include "capplan/report/phrases.h"
#include "capplan/report/reports.h"
#include "report/commands/curve_json.h"

namespace capplan {
namespace {

std::string tested_text(const MeasurementRecord& record) {
  if (record.replicas == 1 && !record.own_router) return "one replica";
  return fmt::format("{} behind {} router", show::plural(record.replicas, "replica"),
                     record.own_router ? "your own" : "capplan's least-outstanding");
}

void add_failures(Document& document, const MeasurementRecord& record) {
  std::map<Ending, double> counts;
  for (const MeasuredRun& run : record.runs) {
    for (const MeasuredRequest& request : run.requests) {
      if (request.failed()) counts[request.ending] += 1;
    }
  }
  if (counts.empty()) return;
  Table table{{">Requests", "Counted as misses, because"}};
  for (const auto& [ending, count] : counts) table.add({show::count(count), traits_of(ending).meaning});
  document.heading("Failed requests");
  document.table(table);
}

}  // namespace

std::string measure_command_text(const std::string& pool) {
  if (pool.empty() || pool == kDefaultPool) return "capplan measure PLAN --url URL -o capacity.json";
  return fmt::format("capplan measure PLAN --pool {0} --url URL -o capacity-{0}.json", pool);
}

Text router_text(const MeasurementRecord& record) {
  if (record.own_router) return {};
  return "The rate assumes a router that sends each request to the least busy replica; a random one needs about 1.4 "
         "times the replicas.";
}

Text proof_text(const Curve& curve) {
  const MeasurementRecord& record = *curve.record;
  Text text = say("`capplan measure` sent {} to {}.", record.traffic, tested_text(record));
  if (!curve.capacity) return text;
  const JudgedRate& rate = *curve.capacity;
  text +=
      say("At {} requests/s, {} of {} in {} met every limit", show::number(rate.offered_rps),
          show::percent(rate.attainment_low, 4), show::plural(rate.sent, "request"), show::plural(rate.repeats, "run"));
  if (!rate.interval) return say("{}.", text);
  return text += say("(95% interval: {} to {}).", show::percent(rate.interval->first, 4),
                     show::percent(rate.interval->second, 4));
}

void add_measured_runs(Document& document, const Curve& curve) {
  if (std::ranges::any_of(curve.rates, &JudgedRate::stopped)) {
    document.paragraph(
        "A run is stopped as soon as it is lost. Its latencies are then lower bounds, and its share that meets the SLO "
        "is a range.");
  }
  add_failures(document, *curve.record);
}

Json proof_json(const Curve& curve) {
  const MeasurementRecord& record = *curve.record;
  const auto& rate = curve.capacity;
  const bool has_interval = rate && rate->interval;
  return {{"grade", name_of(record.log_digest.empty() ? Grade::kBenchmarked : Grade::kReplayed)},
          {"synthetic", record.log_digest.empty()},
          {"finished", record.finished},
          {"replicas_tested", record.replicas},
          {"assumes_load_aware_router", !record.own_router},
          {"prefix_cache_hit", rounded_json(curve.mix.cache_hit)},
          {"requests", rate ? rounded_json(rate->sent) : Json()},
          {"attainment", rate ? rounded_json(rate->attainment_low) : Json()},
          {"attainment_interval",
           has_interval ? Json::array({rounded_json(rate->interval->first), rounded_json(rate->interval->second)})
                        : Json()}};
}

Report measurement_report(const Curve& curve) {
  Report report = capacity_report(curve);
  Json body = curve_json(curve);
  body["record"] = saved_json(*curve.record);
  report.json = format_json_document("measurement", std::move(body), report.findings);
  return report;
}

std::string preview_line(const MeasurementPreview& preview) {
  return fmt::format("loading {} for up to {}, past what it can serve, with {}", listed_first(preview.urls, 4),
                     show::duration(preview.seconds), preview.record.traffic);
}

Report preview_report(const MeasurementPreview& preview) {
  const MeasurementRecord& record = preview.record;
  Document document{.title = "What capplan measure would send"};
  document.summary = {
      say("**A dry run: nothing was sent.** Without `--dry-run`, capplan loads {} for up to {}, at times past what it "
          "can serve. Nothing else should use it meanwhile.",
          listed_first(preview.urls, 8), show::duration(preview.seconds)),
      say("It sends {} to {}. Each run judges {}, after a lead-in. The SLO is {}.", record.traffic, tested_text(record),
          show::duration(record.window_seconds), slo_text(record.slo)) += router_text(record)};
  Table table{{"Tokens", ">Mean", ">Median", ">p99", ">Longest"}};
  Json lengths = Json::object();
  for (const auto& [name, key, histogram] : {std::tuple("Prompt", "prompt_tokens", &preview.prompts),
                                             std::tuple("Output", "output_tokens", &preview.outputs)}) {
    table.add({name, show::count(histogram->mean()), show::count(histogram->quantile(0.5)),
               show::count(histogram->quantile(0.99)), show::count(histogram->largest)});
    lengths[key] = {{"mean", rounded_json(histogram->mean())},
                    {"median", rounded_json(histogram->quantile(0.5))},
                    {"p99", rounded_json(histogram->quantile(0.99))},
                    {"max", histogram->largest}};
  }
  document.table(table);
  document.paragraph(say("Prompts are made-up words, and {}.",
                         record.mix.cache_hit > 0.0 ? fmt::format("about {} of their tokens are a shared prefix",
                                                                  show::percent(record.mix.cache_hit))
                                                    : "none repeats"));
  Json body = {{"urls", preview.urls},
               {"replicas_tested", record.replicas},
               {"seconds", rounded_json(preview.seconds)},
               {"window_seconds", rounded_json(record.window_seconds)},
               {"traffic", record.traffic},
               {"synthetic", record.log_digest.empty()},
               {"prefix_cache_hit", rounded_json(record.mix.cache_hit)}};
  body.update(lengths);
  return {std::move(document), format_json_document("dry-run", std::move(body), {}), "dry run: nothing was sent", {}};
}

}  // namespace capplan
