// What capplan says about `capplan measure`: the preview before it sends anything, and the report of its runs.
#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <map>

#include "capplan/benchmarks/measured/measurement_json.h"
#include "capplan/plan/plan_file.h"
#include "capplan/report/evidence_parts.h"
#include "capplan/report/json_document.h"
#include "capplan/report/phrases.h"
#include "capplan/report/reports.h"
#include "report/commands/curve_json.h"
#include "report/commands/simulation_report.h"

namespace capplan {
namespace {

std::string describe_measured_replicas(const MeasurementRecord& record) {
  if (record.replicas == 1 && !record.own_router) return "one replica";
  return show::plural(record.replicas, "replica") + (record.own_router ? " behind your own router" : "");
}

void add_failed_requests(Document& document, const MeasurementRecord& record) {
  std::map<RequestStatus, double> failures;
  for (const MeasuredRun& run : record.runs) {
    for (const MeasuredRequest& request : run.requests) {
      if (request.failed()) failures[request.status] += 1;
    }
  }
  if (failures.empty()) return;

  Table table{{">Requests", "Counted as missing the SLO, because"}};
  for (const auto& [cause, count] : failures) table.add({show::count(count), traits_of(cause).meaning});
  document.heading("Failed requests");
  document.table(table);
}

std::vector<Text> summarize_dry_run(const MeasurementPreview& preview) {
  constexpr size_t kMostUrls = 8;
  const MeasurementRecord& record = preview.record;
  const Text warning =
      say("**This was a dry run: nothing was sent.** Without `--dry-run`, capplan sends load to `{}` for up to {}, and "
          "at times overloads the server. Do not use the server for anything else during the measurement.",
          format_short_list(preview.urls, kMostUrls), show::duration(preview.seconds));

  Text method =
      say("capplan would send {} to {}. Each run starts with a warm-up, and then checks {} of requests against the SLO "
          "(service level objective). The SLO is {}.",
          record.traffic, describe_measured_replicas(record), show::duration(record.window_seconds),
          format_slo(record.slo));
  method += spell_out_slo_terms(record.slo);
  method += describe_assumed_router(record);
  return {warning, method};
}

std::vector<Text> make_dry_run_length_cells(const char* name, const Histogram& lengths) {
  return {name, show::count(lengths.mean()), show::count(lengths.quantile(0.5)), show::count(lengths.quantile(0.99)),
          show::count(lengths.largest)};
}

Text describe_dry_run_prompts(const SentReuse& reuse) {
  Text text = "The prompts consist of made-up words, and no prompt repeats another.";
  if (reuse.reusable_share > 0) {
    text = say("The prompts consist of made-up words, and {} of their tokens repeat an earlier prompt.",
               show::percent(reuse.reusable_share, 2));
  }
  if (reuse.unknown_share <= kReuseThatMatters) return text;
  text +=
      say("Another {} of the prompt tokens are reported as cached, but capplan does not know which earlier prompts "
          "they repeat, so it sends them uncached. To get credit for those hits, log a session id, or set "
          "`traffic.shared_prefix_tokens` and `traffic.session`.",
          show::percent(reuse.unknown_share, 2));
  return text;
}

Json dry_run_lengths_json(const Histogram& lengths) {
  return {{"mean", rounded_json(lengths.mean())},
          {"median", rounded_json(lengths.quantile(0.5))},
          {"p99", rounded_json(lengths.quantile(0.99))},
          {"max", lengths.largest}};
}

Json dry_run_json(const MeasurementPreview& preview) {
  const MeasurementRecord& record = preview.record;
  return {{"urls", preview.urls},
          {"replicas_tested", record.replicas},
          {"seconds", rounded_json(preview.seconds)},
          {"window_seconds", rounded_json(record.window_seconds)},
          {"traffic", record.traffic},
          {"synthetic", record.log_digest.empty()},
          {"router", name_of(record.router)},
          {"prefix_cache_hit", rounded_json(record.mix.cache_hit)},
          {"reusable_share", rounded_json(record.reuse->reusable_share)},
          {"prompt_tokens", dry_run_lengths_json(preview.prompts)},
          {"output_tokens", dry_run_lengths_json(preview.outputs)}};
}

}  // namespace

std::string format_measure_command(const std::string& pool) {
  if (pool.empty() || pool == kDefaultPool) return "capplan measure PLAN --url URL -o capacity.json";
  return fmt::format("capplan measure PLAN --pool {0} --url URL -o capacity-{0}.json", pool);
}

Text describe_assumed_router(const MeasurementRecord& record) {
  if (record.own_router) return {};
  return say("The capacity assumes that the fleet is behind a {} router.", name_of(record.router));
}

Text describe_measured_proof(const Curve& curve) {
  assert(curve.record != nullptr);
  const MeasurementRecord& record = *curve.record;
  if (record.simulation) return describe_simulated_proof(curve);

  Text text = say("`capplan measure` sent {} to {}.", record.traffic, describe_measured_replicas(record));
  if (!record.searched_because.empty()) {
    text +=
        say("It tried samples of those requests at one rate after another. It did not simulate a fleet, because {}.",
            record.searched_because);
  }
  if (!curve.capacity) return text;

  const JudgedRate& rate = *curve.capacity;
  std::string interval;
  if (rate.interval) {
    interval = fmt::format(" (95% interval: {} to {})", show::percent(rate.interval->first, 4),
                           show::percent(rate.interval->second, 4));
  }
  text += say("At {} requests/s, {} of {} in {} met every limit{}.", show::number(rate.offered_rps),
              show::percent(rate.attainment_low, 4), show::plural(rate.sent, "request"),
              show::plural(rate.repeats, "run"), interval);
  return text;
}

void add_measured_runs(Document& document, const Curve& curve) {
  assert(curve.record != nullptr);
  if (std::ranges::any_of(curve.rates, &JudgedRate::stopped)) {
    document.paragraph(
        "capplan stops a run as soon as the run can no longer pass. For a stopped run, the real latencies are at least "
        "those shown, and the percentage of requests that met the SLO is a range.");
  }
  if (curve.record->simulation) add_simulation_details(document, curve);
  add_failed_requests(document, *curve.record);
}

Report measurement_report(const Curve& curve) {
  assert(curve.record != nullptr);
  Json body = curve_json(curve);
  body["record"] = saved_json(*curve.record);

  Report report = capacity_report(curve);
  report.json = format_json_document("measurement", std::move(body), report.findings);
  return report;
}

std::string describe_planned_load(const MeasurementPreview& preview) {
  constexpr size_t kMostUrls = 4;
  return fmt::format("loading {} for up to {} (and at times overloading it) with {}",
                     format_short_list(preview.urls, kMostUrls), show::duration(preview.seconds),
                     preview.record.traffic);
}

Report preview_report(const MeasurementPreview& preview) {
  Table lengths{{"Tokens", ">Mean", ">Median", ">p99", ">Longest"}};
  lengths.add(make_dry_run_length_cells("Prompt", preview.prompts));
  lengths.add(make_dry_run_length_cells("Output", preview.outputs));

  Document document{.title = "What capplan measure would send", .summary = summarize_dry_run(preview)};
  document.table(lengths);
  document.paragraph(describe_dry_run_prompts(*preview.record.reuse));
  return {.document = std::move(document),
          .json = format_json_document("dry-run", dry_run_json(preview), {}),
          .verdict = "dry run: nothing was sent"};
}

}  // namespace capplan
