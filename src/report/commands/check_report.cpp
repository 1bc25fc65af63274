#include <fmt/format.h>

#include "capplan/plan/keys/values.h"
#include "capplan/report/evidence_parts.h"
#include "capplan/report/json_document.h"
#include "capplan/report/phrases.h"
#include "capplan/report/reports.h"
#include "report/commands/production_section.h"

namespace capplan {
namespace {

std::string row_label(const std::string& key) {
  static const std::map<std::string, std::string> labels = {
      {"fleet", "Fleet: replicas surviving, needed"},       {"order", "Order by"},
      {"capacity.rps"_key, "Requests/s a replica, proven"}, {"failover", "Failover: replicas up, needed"},
      {"fleet.in_service"_key, "Replicas in service"},      {"cost.good_rps"_key, "Good requests/s"},
      {"actual.attainment"_key, "SLO attainment"},          {"actual.spend"_key, "Spend for the month"},
      {"actual.rejected"_key, "Requests refused"},          {"cost.per_1k_good_requests", "Cost per 1,000 good"}};
  return labels.contains(key) ? labels.at(key) : traffic_label(key);
}

std::vector<Text> check_cells(const CheckRow& row, const std::string& currency) {
  const auto value = [&](Maybe number) {
    if (!number) return std::string();
    if (row.key == "actual.spend"_key || row.key == "cost.per_1k_good_requests") return show::money(number, currency);
    if (row.key == "capacity.rps"_key) return show::number(number, 3);
    return is_under(row.key, "actual") ? show::percent(number) : traffic_value(row.key, number);
  };
  const Text verdict = row.verdict == Verdict::kOk ? Text("ok") : say("**{}**", name_of(row.verdict));
  if (row.key == "order")
    return {row_label(row.key),
            row.planned_date ? row.planned_date->text() : "none",
            row.actual_date ? row.actual_date->text() : "none",
            "",
            "once it has passed",
            verdict};
  if (row.key == "capacity.rps"_key)
    return {row_label(row.key),
            value(row.planned),
            row.actual ? "at least " + value(row.actual) : "none",
            "",
            "a lower rate fails",
            verdict};
  return {row_label(row.key),
          value(row.planned),
          row.actual ? range_text(value(row.actual), value(either(row.actual_high, row.actual))) : "no fleet will do",
          row.deviation() && !row.actual_high ? show::signed_percent(row.deviation()) : "",
          trigger_text(row.trigger, value),
          verdict};
}

Table check_table() { return {{"Observed", ">Planned", ">Actual", ">Deviation", "Trigger", "Verdict"}}; }

std::string trouble_text(const CheckRow& row) {
  if (row.key == "fleet") return "the fleet is short";
  if (row.key == "failover") return "a failover would overload the fleet";
  if (row.key == "capacity.rps"_key) return "production refutes the capacity";
  if (row.key == "order") return "the next order is overdue";
  if (row.key == "actual.rejected"_key) return show::percent(row.actual) + " of requests were refused";
  if (row.key == "actual.attainment"_key)
    return row.verdict == Verdict::kTripped ? "the SLO was missed" : "the histograms cannot show that the SLO was met";
  const std::string name =
      lower(split(row_label(row.key), ',')[0].substr(0, row.key.ends_with("good_requests") ? 4 : std::string::npos));
  if (row.verdict == Verdict::kTripped) return fmt::format("{} is past its trigger", name);
  return row.deviation() ? fmt::format("{} is {} {} the plan", name, show::percent(std::abs(*row.deviation()), 2),
                                       row.deviation() > 0.0 ? "above" : "below")
                         : name + " is off the plan";
}

std::string check_sentence(const Check& check) {
  Strings troubles;
  for (const PoolCheck& pool : check.pools) {
    for (const CheckRow& row : pool.rows) {
      if (row.verdict == check.verdict)
        troubles.push_back(trouble_text(row) + (check.has_pools ? " in " + pool.name : ""));
    }
    if (!pool.earlier.empty() && (check.verdict == Verdict::kDrift || pool.earlier.back().same_log))
      troubles.push_back(fmt::format("the period to {} tripped{}", show::date(pool.earlier.back().date),
                                     check.has_pools ? " in " + pool.name : ""));
  }
  if (check.total_spend && check.total_spend->verdict == check.verdict)
    troubles.push_back(trouble_text(*check.total_spend));
  if (check.verdict == Verdict::kOk) return "On plan, in all that was observed";
  return (check.verdict == Verdict::kTripped ? "Tripped: " : "Drift: ") + listed_first(troubles, 4);
}

Text advice_text(const PoolCheck& pool, const OrderPlan& plan) {
  Strings orders;
  for (const Order& order : plan.orders_to_sign()) orders.push_back(order_phrase(order, pool.has_lead_time));
  const std::string listed_orders = join(orders, "; and ");
  if (pool.withheld_by) {
    const Text text = say("That is provisional. **Not ready to sign.**") += obstacle_phrase(*pool.withheld_by);
    return orders.empty() ? text : Text(text) += say("As it stands, the order would be {}.", listed_orders);
  }
  if (!orders.empty()) return say("**Order {}.**", listed_orders);
  Text text = free_gpus_text(plan);
  return plan.after.order_by ? text += say("Place the next order by {}.", plan.after.order_by->text()) : text;
}

Text replan_text(const PoolCheck& pool, const std::string& currency) {
  const Result& result = pool.replan;
  if (!result.sizing) return say("Made again from the actuals, the plan has no size: {}.", result.obstacle());
  const OrderPlan& order = *result.order;
  Text text = say("Made again from the actuals, the plan has {}, against {} in service{}.",
                  fleet_text(result.replicas(), result.gpus()), show::count(pool.in_service),
                  pool.has_holdings ? " of all kinds" : "");
  if (const auto refused = std::ranges::find(pool.rows, "actual.rejected"_key, &CheckRow::key);
      refused != pool.rows.end() && refused->actual > 0.0) {
    text += say("**{} of requests were refused**; observed rates are raised to include them.",
                show::percent(refused->actual));
  }
  if (pool.peak_date && pool.on_latest_peak->replicas() != result.replicas())
    text += say("That is on the peak of {}, the highest of the recent ones; the latest peak alone would need {}.",
                pool.peak_date->text(), show::plural(pool.on_latest_peak->replicas(), "replica"));
  if (pool.surplus_gpus > 0) {
    const std::string surplus =
        show::plural(pool.surplus_gpus, "GPU") +
        (pool.surplus_per_month ? fmt::format(", {} a month", show::money(pool.surplus_per_month, currency)) : "");
    text +=
        pool.may_reduce
            ? say("**The fleet is over-bought by {}.**", surplus)
            : say("It may be over-bought by {}, on under three months of evidence: give nothing back yet.", surplus);
  }
  return text += advice_text(pool, order);
}

void add_replan(Document& document, const PoolCheck& pool, const std::string& currency) {
  Table table{{"Plan", ">Replicas", ">GPUs", ">Cost a month", "Runs out", "Order by"}};
  const auto day = [](MaybeDate date) { return date ? date->text() : ""; };
  table.add({"As signed", show::count(pool.planned.replicas), show::count(pool.planned.gpus),
             show::money(pool.planned.cost_per_month, currency), day(pool.planned.runs_out),
             day(pool.planned.order_by)});
  const auto add = [&](const std::string& name, const Result& result) {
    const Runway runway = result.order ? result.order->runway : Runway();
    table.add({name, result.sizing ? show::count(result.replicas()) : result.obstacle(), show::count(result.gpus()),
               show::money(result.cost.loaded.per_month, currency),
               runway.short_now ? "short now" : day(runway.runs_out), day(runway.order_by)});
  };
  add(fmt::format("Again, at the stated growth of {}", show::percent(pool.stated_growth)), pool.replan);
  if (pool.on_latest_peak) add("Again, on the latest peak alone", *pool.on_latest_peak);
  if (pool.at_observed_growth)
    add(fmt::format("Again, at the observed growth of {}", show::percent(pool.observed_growth, 2)),
        *pool.at_observed_growth);
  document.heading("The plan made again");
  document.table(table);
  if (pool.observed_growth && pool.trend.size() == 1)
    document.paragraph("The observed growth rests on one period, so it is mostly noise.");
}

void add_trend(Document& document, const PoolCheck& pool) {
  if (pool.trend.size() < 2) return;
  Table table{{"Date", ">Forecast peak", ">Actual peak", ">Deviation"}};
  LineChart chart{"Peak against forecast",
                  "Date",
                  "Requests/s",
                  true,
                  {{"Actual", {}, LineChart::Style::kDots}, {"Forecast", {}, LineChart::Style::kDashed}}};
  for (const TrendPoint& point : pool.trend) {
    table.add({show::date(point.date), show::number(point.forecast_rps), show::number(point.actual_rps),
               show::signed_percent(point.deviation())});
    if (!point.date) continue;
    chart.lines[0].points.emplace_back(point.date->seconds(), point.actual_rps);
    chart.lines[1].points.emplace_back(point.date->seconds(), point.forecast_rps);
  }
  document.heading("Trend");
  document.table(table);
  document.paragraph(say("The largest forecast error seen is {}; the plan states {}.",
                         show::percent(pool.observed_error, 2), show::percent(pool.stated_error)));
  document.add(std::move(chart));
}

void add_engine_load(Document& document, const Observed& seen) {
  Table table{{"Also seen in " + seen.engine + "'s metrics", ">Value"}};
  if (seen.mean_queue_seconds) table.add({"Mean wait in the queue", show::duration(seen.mean_queue_seconds)});
  if (seen.peak_waiting) table.add({"Most requests waiting", show::count(seen.peak_waiting)});
  if (seen.peak_running) table.add({"Most sequences active", show::count(seen.peak_running)});
  if (seen.peak_kv_use) table.add({"Highest KV use of a replica", show::percent(seen.peak_kv_use)});
  document.table(table);
}

/// Numbers are shown as they are typed, without thousands commas.
std::string new_value_text(const KeyChange& edit) {
  if (!edit.new_value) return "remove it";
  const std::string text = show_value(edit.key, *edit.new_value);
  return std::holds_alternative<double>(*edit.new_value) ? replaced(text, ",", "") : text;
}

void add_edits(Document& document, const PoolCheck& pool, bool has_pools) {
  Table table{{"Key", "In the plan", "Change to"}};
  for (const KeyChange& edit : pool.edits) {
    table.add({(has_pools && (find_field(edit.key)->rules.scope & kTopOnly) == 0 ? "pools." + pool.name + "." : "") +
                   edit.key,
               edit.old_value ? show_value(edit.key, *edit.old_value) : "not set", new_value_text(edit)});
  }
  if (table.rows.empty()) return;
  document.heading("Edits that bring the plan up to date");
  document.table(table);
  Text text = say("`--write` makes them in the plan file.");
  if (pool.traffic_scale != 1)
    text += say("These rates are before the plan's `traffic.scale` of {}, so they differ from those observed.",
                show::number(pool.traffic_scale));
  document.paragraph(text);
}

void add_pool_check(Document& document, const PoolCheck& pool, const Check& check) {
  document.add(Heading{2, check.has_pools ? "Pool " + pool.name : "Plan against actual"});
  document.level = check.has_pools ? 3 : 2;
  if (check.pools.size() > 1) document.paragraph(replan_text(pool, check.currency));
  Table table = check_table();
  for (const CheckRow& row : pool.rows) table.add(check_cells(row, check.currency));
  document.table(table);
  Text text = "Planned rates are grown to the date of the actuals.";
  if (pool.date && pool.date != check.date) text += say("**This pool's latest actuals are of {}.**", pool.date->text());
  if (!pool.not_checked.empty()) text += say("Not observed, and so not checked: {}.", listed(pool.not_checked));
  if (pool.fleet_is_assumed)
    text += say("The {} in service are taken from the plan.", show::plural(pool.in_service, "replica"));
  if ((has_row(pool.rows, "actual.spend"_key) || has_row(pool.rows, "cost.per_1k_good_requests")) &&
      !pool.has_holdings && pool.in_service_per_month && pool.planned.replicas != pool.in_service) {
    text += say("Planned costs are those of {}; at the plan's prices the {} in service cost {} a month.",
                show::plural(pool.planned.replicas, "replica"), show::count(pool.in_service),
                show::money(pool.in_service_per_month, check.currency));
  }
  if (pool.has_holdings)
    text +=
        "Planned costs are those of the holdings. A mixed fleet counts as what it is worth in replicas of the pool's "
        "own kind.";
  document.paragraph(text);
  if (pool.metrics) add_engine_load(document, *pool.metrics);
  add_production(document, pool);
  add_trend(document, pool);
  add_replan(document, pool, check.currency);
  add_edits(document, pool, check.has_pools);
}

Json check_row_json(const CheckRow& row) {
  const bool dates = row.key == "order";
  return {{"key", row.key},
          {"planned", dates ? date_json(row.planned_date) : rounded_json(row.planned)},
          {"actual", dates ? date_json(row.actual_date) : rounded_json(row.actual)},
          {"actual_high", rounded_json(row.actual_high)},
          {"deviation", rounded_json(row.deviation())},
          {"above", rounded_json(row.trigger.watched_above())},
          {"below", rounded_json(row.trigger.watched_below())},
          {"verdict", name_of(row.verdict)}};
}

Json replan_json(const Result& result) {
  const Runway runway = result.order ? result.order->runway : Runway();
  return {{"replicas", rounded_json(result.replicas())},
          {"gpus", rounded_json(result.gpus())},
          {"cost_per_month", rounded_json(result.cost.loaded.per_month)},
          {"replicas_to_order", result.order ? Json(result.order->to_sign().replicas) : Json()},
          {"bill_per_month", rounded_json(result.bill_per_month)},
          {"runs_out", date_json(runway.runs_out)},
          {"order_by", date_json(runway.order_by)}};
}

Json pool_check_json(const PoolCheck& pool) {
  const Observed seen = pool.metrics.value_or(Observed());
  const auto point = [](const TrendPoint& one) {
    return Json{{"date", date_json(one.date)},
                {"forecast_rps", rounded_json(one.forecast_rps)},
                {"actual_rps", rounded_json(one.actual_rps)}};
  };
  return {{"name", pool.name},
          {"rows", list_json(pool.rows, check_row_json)},
          {"tripped_earlier", list_json(pool.earlier,
                                        [](const EarlierTrip& trip) {
                                          return Json{{"date", date_json(trip.date)},
                                                      {"row", check_row_json(trip.row)}};
                                        })},
          {"not_checked", pool.not_checked},
          {"replan", replan_json(pool.replan)},
          {"replan_on_latest_peak", replan_json(pool.on_latest_peak.value_or(pool.replan))},
          {"replan_peak_rps", rounded_json(pool.replan.demand.peak_rps)},
          {"surplus_gpus", pool.surplus_gpus},
          {"may_reduce", pool.may_reduce},
          {"worst_window_attainment", rounded_json(pool.production.worst_attainment)},
          {"proven_rps", rounded_json(pool.production.proven_rps)},
          {"refuted_rps", rounded_json(pool.production.refuted_rps)},
          {"gpus_saved_at_proven_rps", pool.gpus_saved},
          {"load_bands", list_json(pool.production.bands,
                                   [](const LoadBand& band) {
                                     return Json{{"rps", rounded_json(band.rps)},
                                                 {"requests", rounded_json(band.requests)},
                                                 {"attainment", rounded_json(band.attainment)}};
                                   })},
          {"trend", list_json(pool.trend, point)},
          {"observed_growth", rounded_json(pool.observed_growth)},
          {"observed_forecast_error", rounded_json(pool.observed_error)},
          {"replan_at_observed_growth", replan_json(pool.at_observed_growth.value_or(Result()))},
          {"engine",
           {{"mean_queue_seconds", rounded_json(seen.mean_queue_seconds)},
            {"peak_waiting", rounded_json(seen.peak_waiting)},
            {"peak_running", rounded_json(seen.peak_running)},
            {"peak_kv_use", rounded_json(seen.peak_kv_use)}}},
          {"edits", list_json(pool.edits, [](const KeyChange& edit) { return key_change_json(edit); })}};
}

}  // namespace

Report check_report(const Check& check) {
  Document document{.title = "Check: " + check.name, .alarm = check.verdict == Verdict::kTripped};
  Text headline = say("**{}.**", check_sentence(check));
  if (check.pools.size() == 1) headline += replan_text(check.pools[0], check.currency);
  Text about =
      say("Actuals{} from {}.", check.date ? " as of " + check.date->text() + "," : "", listed_first(check.sources, 4));
  if (!check.pools_not_checked.empty())
    about += say("Pools not checked, for lack of actuals: {}.", listed_first(check.pools_not_checked, 10));
  document.summary = {headline, about};
  if (check.total_spend) {
    Table table = check_table();
    table.add(check_cells(*check.total_spend, check.currency));
    document.table(table);
  }
  add_findings(document, check.findings, check.has_pools);
  for (const PoolCheck& pool : check.pools) add_pool_check(document, pool, check);
  Json body = {{"name", check.name},
               {"as_of", date_json(check.date)},
               {"currency", check.currency},
               {"verdict", name_of(check.verdict)},
               {"provisional",
                std::ranges::any_of(check.pools, [](const PoolCheck& pool) { return pool.withheld_by.has_value(); })},
               {"total_spend", check.total_spend ? check_row_json(*check.total_spend) : Json()},
               {"pools", list_json(check.pools, pool_check_json)},
               {"pools_not_checked", check.pools_not_checked}};
  return {std::move(document), format_json_document("check", std::move(body), check.findings), check_sentence(check),
          check.findings};
}

}  // namespace capplan
