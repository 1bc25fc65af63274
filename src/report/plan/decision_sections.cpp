// How the size comes about, what it costs, and when it stops being right.
#include <fmt/format.h>

#include "capplan/plan/keys/values.h"
#include "capplan/util/encoding.h"
#include "report/plan/sections.h"

namespace capplan::section {
namespace {

BarChart waterfall(const PoolResult& pool) {
  BarChart chart{"The GPUs that each step adds", "GPUs"};
  const auto added = [](double from, double to) { return show::signed_count(std::round(to) - std::round(from)); };
  double before = 0;
  for (const SizingStep& step : pool.explanation.steps) {
    const bool first = chart.bars.empty();
    chart.bars.push_back(
        {step.name, before, step.gpus, first ? show::plural(step.gpus, "GPU") : added(before, step.gpus), first});
    before = step.gpus;
  }
  const double gpus = *pool.result.gpus();
  if (exceeds(gpus, before))
    chart.bars.push_back({pool.result.sizing->stranded_gpus > 0 ? "Whole replicas and nodes" : "Whole replicas", before,
                          gpus, added(before, gpus)});
  chart.bars.push_back({"Plan", 0, gpus, show::plural(gpus, "GPU"), true});
  return chart;
}

void add_survivors(Document& document, const PoolResult& pool) {
  const bool grows = pool.result.sizing->margin.total() > 1;
  Table table{{"Lost", ">Replicas left", ">They carry", ">Load today", ">At the horizon"}};
  for (const SurvivorLoad& load : pool.explanation.survivors) {
    table.add({load.lost, show::count(load.replicas), show::number(load.carries_rps) + " requests/s",
               load.today ? show::percent(load.today, 2) : "down",
               !grows            ? ""
               : load.at_horizon ? show::percent(load.at_horizon, 2)
                                 : "down"});
  }
  document.table(table);
}

}  // namespace

Table steps_table(const PoolResult& pool, size_t longest_reason) {
  Table table{{"Step", "Working", ">Replicas", "Reason"}};
  for (const SizingStep& step : pool.explanation.steps)
    table.add({step.name, step.working, show::number(step.replicas, 3), clipped(step.reason, longest_reason)});
  table.add({say("**Plan**"), fmt::format("rounded up, {} each", show::plural(pool.inputs().replica.gpus, "GPU")),
             say("**{}**", show::count(pool.result.replicas()))});
  return table;
}

void sizing(Document& document, const PoolResult& pool, bool with_steps) {
  if (!pool.result.sizing) return;
  const Sizing& sizing = *pool.result.sizing;
  const Inputs& in = pool.inputs();
  document.heading("Size");
  if (with_steps) document.table(steps_table(pool, std::string::npos));
  document.add(waterfall(pool));

  Text text;
  if (sizing.stranded_gpus > 0)
    text += say("Whole nodes of {} bring it to {}, of which {} are stranded.", show::count(in.fleet.gpus_per_node),
                show::plural(sizing.gpus, "GPU"), show::count(sizing.stranded_gpus));
  if (sizing.margin.total() > 1)
    text += say("The peak {} the horizon is {} requests/s.", in.events.empty() ? "at" : "within",
                show::number(sizing.horizon_rps));
  if (const Maybe naive = pool.explanation.base_from_throughput; naive && *naive < sizing.base) {
    text +=
        say("Sizing from peak throughput ({} requests/s) would have started from {} and missed the SLO at every peak.",
            show::number(in.capacity.peak_throughput_rps), show::plural(naive, "replica"));
  }
  document.paragraph(text);
  add_survivors(document, pool);
}

void cost(Document& document, const PoolResult& pool) {
  if (!pool.result.sizing) return;
  const Cost& cost = pool.result.cost;
  const Prices& prices = pool.inputs().cost;
  document.heading("Cost");
  const bool extras = !prices.extras.empty();
  Table table{{"Per", extras ? ">GPUs only" : ">Cost", ">Fully loaded"}};
  for (const auto& [name, unit] : {std::pair("Hour", &UnitCosts::per_hour),
                                   {"Day", &UnitCosts::per_day},
                                   {"Month", &UnitCosts::per_month},
                                   {"1,000 good requests", &UnitCosts::per_1k_good_requests},
                                   {"Million output tokens", &UnitCosts::per_1m_output_tokens},
                                   {"Million prompt tokens", &UnitCosts::per_1m_prompt_tokens}}) {
    if (cost.loaded.*unit)
      table.add({name, show::money(cost.gpu_only.*unit, prices.currency),
                 extras ? show::money(cost.loaded.*unit, prices.currency) : ""});
  }
  document.table(table);

  Text text = prices.hourly() ? Text() : needs_text({"cost.gpu_hour"_key});
  Strings parts;
  for (const auto& [name, amount] : cost.extras_per_month)
    parts.push_back(fmt::format("{} for {}", show::money(amount, prices.currency), name));
  if (!parts.empty()) text += say("Fully loaded adds, each month, {}.", listed(parts));
  if (prices.hourly() && !extras) text += say("That is the GPUs alone; other costs go in `cost.extras`.");
  if (cost.loaded.per_1m_output_tokens && cost.loaded.per_1m_prompt_tokens)
    text += "Each of the two rows by token carries the whole cost, so do not add them.";
  if (cost.good_rps) {
    text += say("A good request is one that arrives{}{}: {} a second on average, at {} GPU-hours per 1,000.",
                pool.inputs().slo.target() || prices.good_rps ? " and meets the SLO" : "",
                prices.quality < 1 ? " and the quality bar" : "", show::number(cost.good_rps),
                show::number(cost.gpu_hours_per_1k_good_requests, 3));
  } else {
    text += say("The cost of a request needs `traffic.mean_rps`.");
  }
  if (pool.schedule && pool.schedule->spend.per_1k_good_requests() &&
      show::money(pool.schedule->spend.per_1k_good_requests(), prices.currency) !=
          show::money(cost.loaded.per_1k_good_requests, prices.currency)) {
    const Spend& spend = pool.schedule->spend;
    text +=
        say("The table sets the planned fleet against today's traffic. Over {}, what is really spent comes to {} per "
            "1,000 good requests.",
            period_text(pool.inputs().as_of, spend.months.size()),
            show::money(spend.per_1k_good_requests(), prices.currency));
  }
  if (pool.result.average_utilization)
    text += say("Average utilization is {}.", show::percent(pool.result.average_utilization, 2));
  document.paragraph(text);
}

void triggers(Document& document, const PoolResult& pool) {
  Table table{{"Watch", ">Planned", "Plan again when it is"}};
  for (const Trigger& trigger : pool.triggers) {
    const std::string sides = trigger_text(trigger, [&](Maybe value) { return traffic_value(trigger.key, value); });
    if (!sides.empty())
      table.add({traffic_label(trigger.key), traffic_value(trigger.key, trigger.planned),
                 sides + (trigger.own ? " (stated in the plan)" : "")});
  }
  if (table.rows.empty()) return;
  document.heading("Triggers");
  document.table(table);
  document.paragraph(say("Past any one of these, with the rest as planned, the {} no longer carries today's peak{}.",
                         pool.result.replicas_in_service > 0 ? "fleet in service" : "fleet",
                         pool.inputs().factors.has_failure_case() ? " in its failure case" : ""));
}

void inputs(Document& document, const PoolResult& pool) {
  Table table{{"Key", "Value", "Reason or origin"}};
  Strings defaults;
  for (const std::string& key : ordered_keys(pool.settings())) {
    const Setting& setting = pool.settings().at(key);
    if (is_plan_wide(key) || key.ends_with(".source")) continue;  // those stand beside what they describe
    const std::string value = show_value(key, setting.value);
    if (setting.is_default()) {
      defaults.push_back(fmt::format("{} {}", key, value));
      continue;
    }
    const auto bound = [&](Maybe side) { return side ? show_value(key, *side) : value; };
    const std::string origin = setting.from_evidence() ? "read via " + evidence_key_for(key, pool.settings()) : "";
    table.add({key,
               setting.has_range() ? fmt::format("{} ({})", value, range_text(bound(setting.low), bound(setting.high)))
                                   : value,
               origin + (origin.empty() || setting.reason.empty() ? "" : "; ") + setting.reason});
  }
  document.heading("Inputs");
  document.table(table);
  document.paragraph(say("Defaults: {}.", join(defaults, ", ")));
}

}  // namespace capplan::section
