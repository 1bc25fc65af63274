// The report of `capplan estimate`: a range of GPUs and cost, what it assumes, and how to replace it by a measurement.
#include <fmt/format.h>

#include "capplan/report/evidence_parts.h"
#include "capplan/report/json_document.h"
#include "capplan/report/phrases.h"
#include "capplan/report/reports.h"
#include "capplan/util/encoding.h"

namespace capplan {
namespace {

/// An estimate does not deserve more digits than two.
Maybe round_estimate(Maybe amount) {
  if (!(amount > 0.0)) return amount;
  const double unit = std::pow(10.0, std::floor(std::log10(*amount)) - 1);
  return std::round(*amount / unit) * unit;
}

/// A range has no upper end where no fleet meets the SLO at the low efficiency.
std::string format_estimated_range(const Estimate& estimate, const std::function<std::string(const Result&)>& format) {
  if (!estimate.at_worst.sizing) return format_or_more(format(estimate.at_best));
  if (estimate.is_upper_bound) return "at most " + format(estimate.at_worst);
  return format_range(format(estimate.at_best), format(estimate.at_worst));
}

std::string state_estimate_verdict(const Estimate& estimate) {
  if (!estimate.at_best.sizing) return "There is no estimate, because no number of these replicas would be enough";
  const Inputs& inputs = estimate.inputs;
  const std::string gpus = format_estimated_range(estimate, [](const Result& end) { return show::count(end.gpus()); });
  std::string verdict = fmt::format("An estimate: {} {} {}", gpus, inputs.replica.gpu,
                                    gpus == "1" || gpus == "at most 1" ? "GPU" : "GPUs");
  if (!inputs.cost.hourly()) return verdict;

  const auto format_cost = [&](const Result& end) {
    return show::money(round_estimate(end.cost.loaded.per_month), inputs.cost.currency);
  };
  return fmt::format("{}, for {} per month", verdict, format_estimated_range(estimate, format_cost));
}

Text describe_estimated_fleet(const Estimate& estimate) {
  const Inputs& inputs = estimate.inputs;
  const Demand& demand = estimate.at_best.demand;
  Text text =
      say("The estimate is for a peak of {} requests/s, with {} per request. Each replica runs on {}. The SLO (service "
          "level objective) is {}.",
          show::number(demand.peak_rps, 3), format_mix(demand.mix),
          format_replica_hardware(inputs.replica.size(), inputs.replica.gpu), format_slo(inputs.slo));
  text += spell_out_slo_terms(inputs.slo);
  if (!estimate.at_best.sizing) return text;

  if (!estimate.at_worst.sizing) {
    text += say(
        "The range has no upper end, because no number of these replicas would meet the SLO with an inefficient "
        "engine. Try a faster GPU, or a looser limit such as `--set slo.tpot=100ms`. More GPUs per replica (`--gpus`) "
        "may also help.");
  }
  const bool has_margin = inputs.factors.has_failure_case() || estimate.at_best.sizing->margin.total() > 1;
  text += has_margin ? "The estimate includes the plan's margins (its factors)."
                     : "The estimate has no margin for a failure, for growth or for a wrong forecast.";
  if (!inputs.cost.hourly()) text += say("To see the cost, give a GPU price with `--gpu-hour` or `cost.gpu_hour`.");
  return text;
}

void add_estimate_ends(Document& document, const Estimate& estimate) {
  if (!estimate.at_best.sizing) return;
  if (estimate.is_upper_bound && estimate.at_worst.sizing) {
    document.paragraph(
        say("A replica would serve at least {} of these short requests per second. The real rate may be higher than "
            "capplan can simulate, so the estimate gives only an upper limit for the GPUs.",
            show::number(estimate.at_worst.capacity.measured_rps, 2)));
    return;
  }

  Table table{{"If the engine is", ">Requests/s per replica", ">Replicas", ">GPUs", ">Cost per month"}};
  for (const auto& [name, end] : {std::pair("Efficient", &estimate.at_best), {"Inefficient", &estimate.at_worst}}) {
    if (!end->sizing) {
      table.add({name, "no fleet meets the SLO"});
      continue;
    }
    const Maybe cost = round_estimate(end->cost.loaded.per_month);
    table.add({name, show::number(end->capacity.measured_rps, 2), show::count(end->replicas()),
               show::count(end->gpus()), cost ? show::money(cost, estimate.inputs.cost.currency) : ""});
  }
  document.heading("The range");
  document.table(table);
  document.paragraph(
      "Both rows come from a simulation, which works out the speed of a replica from the size of the model and the "
      "GPU's data sheet. The rows differ in how close the inference engine gets to the GPU's peak performance. A badly "
      "tuned engine can be slower than both rows, and an engine with speculative decoding can be faster.");
}

void add_estimate_assumptions(Document& document, const Estimate& estimate) {
  if (estimate.assumptions.empty()) return;
  Table table{{"Key", "Assumed", "Why"}};
  for (const auto& [key, value, reason] : estimate.assumptions) table.add({key, value, reason});
  document.heading("Assumptions");
  document.paragraph(
      say("capplan assumed the values below. If any of them is wrong, the real number of GPUs can be outside the "
          "range. To change a value, add `--set KEY=VALUE`."));
  document.table(table);
}

void add_estimate_next_step(Document& document, const Estimate& estimate) {
  std::string commands = format_measure_command(estimate.pool) + "\n";
  if (estimate.plan.empty()) commands = "capplan init -o plan.yaml\n" + replace_all(commands, "PLAN", "plan.yaml");
  document.heading("Before you order");
  document.paragraph(
      "Base your order on a measurement. Start one replica and run the following, which takes about half an hour:");
  document.add(Code{"sh", commands});
}

Json estimate_json(const Estimate& estimate) {
  const Result best = estimate.is_upper_bound ? Result() : estimate.at_best;
  const Result& worst = estimate.at_worst;
  const auto assumption_json = [](const Assumption& one) {
    return Json{{"key", one.key}, {"value", one.value}, {"reason", one.reason}};
  };
  return {{"name", text_json(estimate.plan)},
          {"pool", estimate.pool.empty() ? kDefaultPool : estimate.pool},
          {"currency", estimate.inputs.cost.currency},
          {"gpu", estimate.inputs.replica.gpu},
          {"gpus_per_replica", estimate.inputs.replica.gpus},
          {"peak_rps", rounded_json(estimate.at_best.demand.peak_rps)},
          {"rps_low", rounded_json(worst.capacity.measured_rps)},
          {"rps_high", rounded_json(best.capacity.measured_rps)},
          {"replicas_low", rounded_json(best.replicas())},
          {"replicas_high", rounded_json(worst.replicas())},
          {"gpus_low", rounded_json(best.gpus())},
          {"gpus_high", rounded_json(worst.gpus())},
          {"cost_per_month_low", rounded_json(best.cost.loaded.per_month)},
          {"cost_per_month_high", rounded_json(worst.cost.loaded.per_month)},
          {"assumptions", list_json(estimate.assumptions, assumption_json)}};
}

}  // namespace

Report estimate_report(const Estimate& estimate) {
  constexpr size_t kLongestName = 120;
  const std::string verdict = state_estimate_verdict(estimate);
  Document document{.title = "First estimate", .alarm = !estimate.at_best.sizing};
  if (!estimate.plan.empty()) document.title += ": " + truncate_text(estimate.plan, kLongestName);
  if (!estimate.pool.empty()) document.title += ", " + estimate.pool;
  document.summary = {
      say("**{}.** Nothing has been measured, so use this estimate for a budget, and never for an order.", verdict),
      describe_estimated_fleet(estimate)};

  add_findings(document, estimate.findings, false);
  add_estimate_ends(document, estimate);
  add_estimate_assumptions(document, estimate);
  add_estimate_next_step(document, estimate);
  return {.document = std::move(document),
          .json = format_json_document("estimate", estimate_json(estimate), estimate.findings),
          .verdict = verdict,
          .findings = estimate.findings};
}

}  // namespace capplan
