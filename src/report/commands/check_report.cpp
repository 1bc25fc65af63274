// The report of `capplan check`: for each pool, the plan against its actuals, the trend, and the plan made again.
#include <fmt/format.h>

#include "capplan/plan/keys/values.h"
#include "capplan/report/phrases.h"
#include "capplan/report/reports.h"
#include "report/commands/check_parts.h"

namespace capplan {
namespace check_parts {
namespace {

/// Returns a number of this row in the row's own unit, or "" if it is unknown.
std::string format_row_value(const std::string& key, Maybe number, const std::string& currency) {
  if (!number) return "";
  if (key == "actual.spend"_key || key == kUnitCostRow) return show::money(number, currency);
  if (key == "capacity.rps"_key) return show::number(number, 3);
  if (is_under(key, "actual")) return show::percent(number);
  return format_traffic_value(key, number);
}

std::string format_order_date(MaybeDate date) { return date ? date->text() : "none"; }

std::vector<Text> make_row_cells(const CheckRow& row, const std::string& currency) {
  const auto format_value = [&](Maybe number) { return format_row_value(row.key, number, currency); };
  const std::string label = label_row(row.key);
  Text verdict = "ok";
  if (row.verdict != Verdict::kOk) verdict = say("**{}**", name_of(row.verdict));

  if (row.key == kOrderRow) {
    // A date that has passed may lie before anybody could have known of it.
    const std::string due = row.verdict == Verdict::kTripped ? "now (late)" : format_order_date(row.actual_date);
    return {label, format_order_date(row.planned_date), due, "", "if it has passed", verdict};
  }
  if (row.key == "capacity.rps"_key) {
    const std::string proven = row.actual ? "at least " + format_value(row.actual) : "none";
    return {label, format_value(row.planned), proven, "", "a lower rate fails", verdict};
  }

  std::string actual = "no fleet is enough";
  if (row.actual_high) actual = "at most " + format_value(row.actual_high);
  if (row.actual) actual = format_range(format_value(row.actual), format_value(coalesce(row.actual_high, row.actual)));
  std::string deviation;
  if (row.deviation() && !row.actual_high) deviation = show::signed_percent(row.deviation());
  return {label,  format_value(row.planned), actual, deviation, format_trigger_bounds(row.trigger, format_value),
          verdict};
}

void add_check_rows(Document& document, const std::vector<CheckRow>& rows, const std::string& currency) {
  Table table{{"Metric", ">Planned", ">Actual", ">Deviation", "Trigger", "Verdict"}};
  for (const CheckRow& row : rows) table.add(make_row_cells(row, currency));
  document.table(table);
}

/// Says which fleet the planned costs are for, where that may not be the one in service.
Text explain_planned_costs(const PoolCheck& pool, const std::string& currency) {
  if (pool.has_holdings) {
    return "The planned costs come from your contracts. If the fleet has several kinds of replica, capplan counts it "
           "as the number of the pool's own replicas that would have the same capacity.";
  }
  const bool shows_costs = has_row(pool.rows, "actual.spend"_key) || has_row(pool.rows, kUnitCostRow);
  if (!shows_costs || !pool.in_service_per_month || pool.planned.replicas == pool.in_service) return {};
  return say("The planned costs are for {}. At the plan's prices, the {} in service would cost {} per month.",
             show::plural(pool.planned.replicas, "replica"), show::count(pool.in_service),
             show::money(pool.in_service_per_month, currency));
}

Text explain_check_rows(const PoolCheck& pool, const CheckResult& check) {
  Text text = "The planned request rates include the growth that the plan forecasts up to the date of the actuals.";
  text +=
      "The peak's trigger allows for how long the requests are at the peak, so it can differ from the signed plan's.";
  if (has_row(pool.rows, kFleetRow)) {
    text +=
        "In a row that says \"vs. needed\", Planned is the number of replicas available, and Actual is the number that "
        "the peak needs.";
  }
  if (has_row(pool.rows, "actual.attainment"_key) || has_row(pool.rows, kUnitCostRow)) {
    text += "The SLO (service level objective) is the plan's set of latency limits.";
  }
  if (pool.date && pool.date != check.date)
    text += say("**This pool's latest actuals are from {}.**", pool.date->text());
  if (!pool.not_checked.empty())
    text +=
        say("These keys were not checked, because the actuals do not have them: {}.", format_list(pool.not_checked));
  if (pool.fleet_is_assumed && pool.cluster.empty()) {
    text += say("The actuals do not say what is in service, so capplan assumes the plan's {}.",
                show::plural(pool.in_service, "replica"));
  }
  text += explain_planned_costs(pool, check.currency);
  return text;
}

void add_engine_load(Document& document, const ObservedMetrics& metrics) {
  Table table{{"Also seen in " + metrics.engine + "'s metrics", ">Value"}};
  if (metrics.mean_queue_seconds) table.add({"Mean wait in the queue", show::duration(metrics.mean_queue_seconds)});
  if (metrics.peak_waiting) table.add({"Most requests waiting", show::count(metrics.peak_waiting)});
  if (metrics.peak_running) table.add({"Most requests running", show::count(metrics.peak_running)});
  if (metrics.peak_kv_use) table.add({"Highest KV cache use on a replica", show::percent(metrics.peak_kv_use)});
  document.table(table);
}

LineChart draw_peak_trend(const std::vector<TrendPoint>& trend) {
  LineChart::Line actual{.name = "Actual", .style = LineChart::Style::kDots};
  LineChart::Line forecast{.name = "Forecast", .style = LineChart::Style::kDashed};
  for (const TrendPoint& point : trend) {
    if (!point.date) continue;
    actual.points.emplace_back(point.date->seconds(), point.actual_rps);
    forecast.points.emplace_back(point.date->seconds(), point.forecast_rps);
  }
  return {.title = "Peak against forecast",
          .x_axis = "Date",
          .y_axis = "Requests/s",
          .x_is_time = true,
          .lines = {actual, forecast}};
}

void add_peak_trend(Document& document, const PoolCheck& pool) {
  if (pool.trend.size() < 2) return;

  Table table{{"Date", ">Forecast peak", ">Actual peak", ">Deviation"}};
  for (const TrendPoint& point : pool.trend) {
    table.add({show::date(point.date), show::number(point.forecast_rps), show::number(point.actual_rps),
               show::signed_percent(point.deviation())});
  }
  document.heading("Trend");
  document.table(table);
  document.paragraph(say("The largest forecast error so far is {}. The plan allows for {}.",
                         show::percent(pool.observed_error, 2), show::percent(pool.stated_error)));
  document.add(draw_peak_trend(pool.trend));
}

std::vector<Text> make_replan_cells(const std::string& name, const Result& result, const std::string& currency) {
  const Runway runway = result.order ? result.order->runway : Runway();
  const std::string replicas = result.sizing ? show::count(result.replicas()) : result.obstacle();
  const std::string runs_out = runway.short_now ? "too small now" : format_date_or_blank(runway.runs_out);
  const std::string cost = show::money(result.cost.loaded.per_month, currency);
  const bool is_late = result.order && std::ranges::any_of(result.order->orders_to_sign(), &Order::late);
  return {name, replicas, show::number(result.gpus()),
          cost, runs_out, is_late ? "now (late)" : format_date_or_blank(runway.order_by)};
}

Table start_replan_table(const char* unit_header, const RecordedResult& signed_plan, const std::string& currency) {
  Table table{{"Plan", unit_header, ">GPUs", ">Cost per month", "Capacity runs out", "Order by"}};
  table.add({"As planned", show::count(signed_plan.replicas), show::number(signed_plan.gpus),
             show::money(signed_plan.cost_per_month, currency), format_date_or_blank(signed_plan.runs_out),
             format_date_or_blank(signed_plan.order_by)});
  return table;
}

void add_replans(Document& document, const PoolCheck& pool, const std::string& currency) {
  // The cost of a pool in a cluster depends on the other pools, so only the cluster's is shown.
  RecordedResult signed_plan = pool.planned;
  if (!pool.cluster.empty()) signed_plan.cost_per_month.reset();

  Table table = start_replan_table(">Replicas", signed_plan, currency);
  table.add(make_replan_cells("Updated, with the plan's monthly growth of " + show::percent(pool.stated_growth),
                              pool.replan, currency));
  if (pool.on_latest_peak) {
    table.add(make_replan_cells("Updated, using only the latest peak", *pool.on_latest_peak, currency));
  }
  if (pool.at_observed_growth) {
    const std::string name = "Updated, with the observed monthly growth of " + show::percent(pool.observed_growth, 2);
    table.add(make_replan_cells(name, *pool.at_observed_growth, currency));
  }

  document.heading("The plan, updated with the actuals");
  document.table(table);
  if (pool.observed_growth && pool.trend.size() == 1) {
    document.paragraph("The observed growth is based on only one period, so it is mostly noise.");
  }
}

/// Numbers are shown as they have to be typed, without thousands commas.
std::string format_edited_value(const KeyChange& edit) {
  if (!edit.new_value) return "remove it";
  std::string text = show_value(edit.key, *edit.new_value);
  if (std::holds_alternative<double>(*edit.new_value)) std::erase(text, ',');
  return text;
}

/// `pool` is "" where the keys stand at the top level.
Table make_edits_table(const std::vector<KeyChange>& edits, const std::string& pool) {
  Table table{{"Key", "In the plan", "Change to"}};
  for (const KeyChange& edit : edits) {
    std::string key = edit.key;
    const bool is_in_pool = !pool.empty() && (find_key_spec(edit.key)->rules.scope & kTopOnly) == 0;
    if (is_in_pool) key = fmt::format("pools.{}.{}", pool, edit.key);

    const std::string old_value = edit.old_value ? show_value(edit.key, *edit.old_value) : "not set";
    table.add({key, old_value, format_edited_value(edit)});
  }
  return table;
}

Text describe_how_to_write() {
  return say(
      "`capplan check PLAN.yaml ACTUALS --write` makes these edits. It works on the plan's YAML file, and not on a "
      "saved "
      "plan. If the plan reads a log and you check a newer log, it points `traffic.from` at the new log instead of "
      "entering "
      "its figures.");
}

void add_plan_edits(Document& document, const PoolCheck& pool, bool has_pools) {
  if (pool.edits.empty()) return;
  const Table table = make_edits_table(pool.edits, has_pools ? pool.name : "");

  Text text = describe_how_to_write();
  const auto is_recent_peak = [](const KeyChange& edit) { return is_under(edit.key, "recent_peaks"_key); };
  if (std::ranges::any_of(pool.edits, is_recent_peak)) {
    text +=
        say("`recent_peaks` counts each peak in requests of the mean length, so it can differ from the peak above.");
  }
  if (pool.traffic_scale != 1) {
    text +=
        say("The rates in this table differ from the observed rates, because the plan multiplies them by its "
            "`traffic.scale` of {}.",
            show::number(pool.traffic_scale));
  }
  document.heading("Edits that bring the plan up to date");
  document.table(table);
  document.paragraph(text);
}

void add_pool_check(Document& document, const PoolCheck& pool, const CheckResult& check) {
  if (check.has_pools) {
    document.add(Heading{2, "Pool " + pool.name});
    document.level = 3;
  } else {
    document.add(Heading{2, "Plan against actual"});
  }
  // With one pool, the summary has already said this.
  if (check.pools.size() > 1 || !check.clusters.empty()) document.paragraph(describe_replan(pool, check.currency));

  add_check_rows(document, pool.rows, check.currency);
  document.paragraph(explain_check_rows(pool, check));
  if (pool.metrics) add_engine_load(document, *pool.metrics);
  add_production(document, pool);
  add_peak_trend(document, pool);
  add_replans(document, pool, check.currency);
  add_plan_edits(document, pool, check.has_pools);
}

void add_cluster_check(Document& document, const ClusterCheck& cluster, const std::string& currency) {
  document.add(Heading{2, "Cluster " + cluster.name});
  add_check_rows(document, cluster.rows, currency);

  Text text =
      "Where a row compares nodes in service with nodes needed, Planned is the number in service and Actual is the "
      "number needed. The nodes needed are enough for each pool's latest peak during the failure that the plan covers, "
      "without other margins. For a pool that has no actuals, capplan uses the forecast.";
  if (cluster.fleet_is_assumed)
    text += "The actuals do not say how many nodes are in service, so capplan takes that number from the plan.";
  document.paragraph(text);

  Table table = start_replan_table(">Nodes", cluster.planned, currency);
  table.add(make_replan_cells("Updated with the actuals", cluster.replan, currency));
  document.table(table);

  if (cluster.edits.empty()) return;
  document.table(make_edits_table(cluster.edits, ""));
  document.paragraph(describe_how_to_write());
}

Text describe_actuals(const CheckResult& check) {
  constexpr size_t kMostSources = 4;
  constexpr size_t kMostPools = 10;
  std::string as_of;
  if (check.date) as_of = " up to " + check.date->text();

  Text text = say("The actuals{} come from {}.", as_of, format_short_list(check.sources, kMostSources));
  if (check.verdict == Verdict::kTripped) {
    text += "A figure trips when it passes its trigger, which is the point at which the plan no longer holds.";
  }
  if (check.verdict != Verdict::kOk)
    text += "A figure drifts when it is further from the forecast than the plan allows for.";
  if (!check.pools_not_checked.empty()) {
    text += say("These pools were not checked, because they have no actuals: {}.",
                format_short_list(check.pools_not_checked, kMostPools));
  }
  return text;
}

}  // namespace
}  // namespace check_parts

Report check_report(const CheckResult& check) {
  const std::string verdict = check_parts::describe_verdict(check);
  Text headline = say("**{}.**", verdict);
  if (check.pools.size() == 1 && check.clusters.empty())
    headline += check_parts::describe_replan(check.pools[0], check.currency);

  Document document{.title = "Check: " + check.name,
                    .summary = {headline, check_parts::describe_actuals(check)},
                    .alarm = check.verdict == Verdict::kTripped};
  for (const ClusterCheck& cluster : check.clusters) {
    document.summary.insert(document.summary.end() - 1, check_parts::describe_cluster_replan(cluster));
  }
  if (check.total_spend) check_parts::add_check_rows(document, {*check.total_spend}, check.currency);
  add_findings(document, check.findings, check.has_pools);
  for (const ClusterCheck& cluster : check.clusters) check_parts::add_cluster_check(document, cluster, check.currency);
  for (const PoolCheck& pool : check.pools) check_parts::add_pool_check(document, pool, check);

  return {.document = std::move(document),
          .json = check_parts::format_check_json(check),
          .verdict = verdict,
          .findings = check.findings};
}

}  // namespace capplan
