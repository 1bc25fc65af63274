// What else could happen: other inputs, other deployments, ranges, and the year ahead.
#include <fmt/format.h>

#include "capplan/plan/keys/values.h"
#include "report/plan/sections.h"

namespace capplan::section {
namespace {

/// "Peak" for the row peak-30.
std::string subject_of(const SensitivityRow& row) {
  std::string name = split(row.id, '-')[0];
  name[0] = static_cast<char>(name[0] - 'a' + 'A');
  return name;
}

BarChart tornado(const PoolResult& pool) {
  const std::string& currency = pool.inputs().cost.currency;
  const bool priced = pool.result.cost.loaded.per_month.has_value();
  BarChart chart{priced ? "What each change does to the monthly cost" : "What each change does to the fleet",
                 priced ? "Change, " + currency + " a month" : "Change in GPUs"};
  const auto text = [&](double change) {
    return priced ? show::signed_money(std::round(change), currency) : show::signed_count(change);
  };
  const SensitivityRow* drawn = nullptr;
  for (const SensitivityRow& row : pool.sensitivity) {
    const Maybe change = priced ? row.cost_change : row.gpu_change;
    if (!change || *change == 0) continue;
    if (drawn != nullptr && !row.is_scenario() && !drawn->is_scenario() &&
        drawn->id == replaced(row.id, "-30", "+30")) {
      const double low = std::min(*change, chart.bars.back().to);
      const double high = std::max(*change, chart.bars.back().to);
      chart.bars.back() = {subject_of(row) + " ±30%", low, high, range_text(text(low), text(high)), false, true};
    } else {
      const bool ranged = *change > 0 && row.low.gpus() != row.result.gpus();
      const std::string value = (ranged ? "up to " : "") + text(*change);
      chart.bars.push_back({row.label, 0, *change, row.is_open_ended(pool.result) ? or_more(text(*change)) : value});
    }
    drawn = &row;
  }
  std::ranges::stable_sort(chart.bars, std::greater(),
                           [](const BarChart::Bar& bar) { return std::abs(bar.to - bar.from); });
  return chart;
}

bool is_estimate(const SensitivityRow& row) { return row.result.sizing && row.result.capacity.is_estimate(); }
bool never_runs_out(const SensitivityRow& row) { return !row.runway.short_now && !row.runway.months_left; }

/// What holds for the plan itself holds for every row, and is said once below them.
std::vector<Text> what_if_row(const SensitivityRow& row, const Result& base, const std::string& currency) {
  const Result& result = row.result;
  const Text label = row.label + (is_estimate(row) && !base.capacity.is_estimate() ? " (†)" : "");
  if (!result.sizing) return {label, result.obstacle()};
  const std::string change = whole_change(row.cost_change, currency);
  const std::string lasts = base.sizing && !never_runs_out(row) ? runway_text(row.runway) : "";
  const std::string replicas = show::count(result.replicas());
  const std::string gpus = show::count(result.gpus());
  if (row.is_open_ended(base))
    return {label, or_more(replicas), or_more(gpus), row.cost_change ? or_more(change) : change, lasts};
  if (result.capacity.is_upper_bound()) return {label, replicas, gpus, change, lasts};
  return {label, range_text(show::count(row.low.replicas()), replicas), range_text(show::count(row.low.gpus()), gpus),
          row.is_at_most() ? "up to " + change : change, lasts};
}

Text what_if_notes(const PoolResult& pool) {
  const Capacity& capacity = pool.result.capacity;
  Text text;
  if (capacity.is_estimate()) {
    text = say("Every row is an estimate, as the plan is{}.", capacity.is_upper_bound() ? ", and may take more" : "");
  } else if (std::ranges::any_of(pool.sensitivity, is_estimate)) {
    text = "† An estimate from token counts. Measure that mix before buying for it.";
  }
  const auto lasts = [](const SensitivityRow& row) { return row.result.sizing && never_runs_out(row); };
  if (pool.result.sizing && std::ranges::any_of(pool.sensitivity, lasts))
    text += "Where a row gives no time, the fleet never runs out.";
  if (pool.spend() && pool.inputs().fleet.holds_any())
    text += "In the spend, a change of price applies only to new orders.";
  if (const SensitivityRow* most = most_sensitive(pool.sensitivity, pool.result))
    text += say("For the size of its change, **{}** matters most.", most->input);
  return text;
}

}  // namespace

void what_if(Document& document, const PoolResult& pool) {
  if (!pool.result.sizing &&
      std::ranges::none_of(pool.sensitivity, [](const SensitivityRow& row) { return row.result.sizing.has_value(); }))
    return;
  const std::string lasting = pool.inputs().fleet.holds_any()
                                  ? ">Holdings and order last"
                                  : fmt::format(">{} {}", show::plural(pool.result.replicas(), "replica"),
                                                pool.result.replicas() == 1.0 ? "lasts" : "last");
  Table table{{"Change", ">Replicas", ">GPUs", ">Cost a month", lasting, ">To order", ">Spend"}};
  for (const SensitivityRow& row : pool.sensitivity) {
    table.add(what_if_row(row, pool.result, pool.inputs().cost.currency));
    if (row.result.order && pool.inputs().fleet.holds_any()) {
      table.rows.back().emplace_back(show::count(row.result.order->to_sign().replicas));
      table.rows.back().emplace_back(row.spend ? whole_change(row.spend_change, pool.inputs().cost.currency) : "");
    }
  }
  document.heading("What if");
  document.table(table);
  document.paragraph(what_if_notes(pool));
  document.add(tornado(pool));
}

void options(Document& document, const PoolResult& pool) {
  const Ranking& ranking = pool.options;
  if (ranking.candidates.empty()) return;
  const std::string& currency = pool.inputs().cost.currency;
  std::vector<const Candidate*> order;
  order.reserve(ranking.candidates.size());
  for (const Candidate& one : ranking.candidates) order.push_back(&one);
  std::ranges::stable_sort(order, {}, [](const Candidate* one) { return one->rank.value_or(1e9); });
  Table table{{">Rank", "Option", "Replica", ">Replicas", ">GPUs", ">Cost a month", ">Per 1,000 good", ">Commits",
               ">Break-even months", "Ruled out"}};
  for (const Candidate* one : order) {
    const Result& result = one->result;
    const auto if_sized = [&](const std::string& text) { return result.sizing ? text : ""; };
    table.add({one->rank ? show::count(one->rank) : "", one->name,
               replica_text(one->inputs.replica.gpus, one->inputs.replica.gpu),
               if_sized(show::count(result.replicas()) + (result.capacity.is_estimate() ? " (estimate)" : "")),
               if_sized(show::count(result.gpus())), if_sized(show::money(result.cost.loaded.per_month, currency)),
               if_sized(show::money(result.cost.loaded.per_1k_good_requests, currency)),
               if_sized(show::money(one->offer.commitment, currency)), break_even_text(one->offer, one->ruled_out),
               one->ruled_out});
  }
  document.heading("Options");
  if (ranking.as_offers) {
    pool_offers(document, pool);
  } else {
    document.table(table);
  }
  if (ranking.ranked(1) == nullptr) return document.paragraph("None can be ranked.");
  Text text = ranking.by_good_request ? "Ranked by the cost of a good request."
                                      : "Ranked by cost, since the good requests are unknown.";
  if (ranking.as_offers && !pool.inputs().as_of)
    text += say("That is over the coming months; `as_of` would show their spend.");
  if (const Candidate* second = ranking.ranked(2);
      second != nullptr && (!ranking.as_offers || second->offer.gpus > 0.0)) {
    text += ranking.break_even_gpu_hour ? say("The runner-up, {}, would win below {} a GPU-hour; its price is {}.",
                                              second->name, show::money(ranking.break_even_gpu_hour, currency),
                                              show::money(second->inputs.cost.hourly(), currency))
                                        : say("The runner-up, {}, would not win even with free GPUs.", second->name);
  }
  document.paragraph(text);
}

void risk(Document& document, const PoolResult& pool) {
  if (!pool.risk) return;
  const Risk& risk = *pool.risk;
  const std::string& currency = pool.inputs().cost.currency;
  document.heading("Risk");
  const std::string month = range_text(show::money(risk.cost_low, currency), show::money(risk.cost_high, currency));
  if (!risk.moves_size()) {
    Text text = "No range moves the size of the fleet.";
    return document.paragraph(risk.cost_low ? text += say("Its month costs {}, nine times in ten.", month) : text);
  }
  const bool has_holdings = pool.inputs().fleet.has_own_terms();
  Text text = say("Over the ranges below, the chance that {} keep the plan's promise at the horizon is {}.",
                  has_holdings ? "the holdings and the order" : show::plural(pool.result.replicas(), "replica"),
                  show::percent(risk.chance_holds, 2));
  if (pool.inputs().factors.forecast_error > 0) {
    text += risk.replaces_forecast_error ? "The range of demand takes the place of the forecast error here."
                                         : "Demand has no range, so every draw has the forecast error on top of it.";
  }
  if (risk.cost_low) text += say("Their month costs {}.", month);
  document.paragraph(text);
  Table levels{{">Chance", ">Replicas", ">GPUs", ">Cost a month", ">To order"}};
  for (const Assurance& level : risk.levels) {
    levels.add({show::percent(level.share), level.replicas ? show::count(level.replicas) : "no fleet",
                show::count(level.gpus), show::money(level.cost_per_month, currency),
                pool.inputs().fleet.holds_any() ? show::count(level.replicas_to_order) : ""});
  }
  document.table(levels);
  Table swings{{"Input", "5th to 95th percentile",
                has_holdings ? ">Replicas to order, for it alone" : ">Replicas that it alone needs"}};
  for (const Swing& swing : risk.swings) {
    // The key of another pool follows "pools.NAME."
    const std::string key = is_under(swing.key, "pools") ? swing.key.substr(swing.key.find('.', 6) + 1) : swing.key;
    swings.add({swing.key, range_text(show_value(key, swing.low), show_value(key, swing.high)),
                range_text(show::count(swing.fewest), swing.most ? show::count(swing.most) : "no fleet")});
  }
  document.table(swings);
  if (exceeds(risk.swings[0].ratio, 1))
    document.paragraph(say("Narrow `{}` first: its range moves the load most.", risk.swings[0].key));
}

Text shortfall_text(const PoolResult& pool) {
  if (!pool.schedule || pool.schedule->shortfalls.empty()) return {};
  const auto& all = pool.schedule->shortfalls;
  if (!pool.inputs().fleet.holds_any() && all.size() == 1)
    return say("Nothing serves before {}.", (all[0].last + 1).text());
  Strings stretches;
  for (const Shortfall& one : all) stretches.push_back(range_text(one.first.text(), one.last.text()));
  return say("**Even with the orders, the fleet is short for {}: {}.**",
             show::plural(pool.schedule->days_short(), "day"), listed(stretches));
}

void schedule(Document& document, const PoolResult& pool) {
  if (!pool.schedule || !pool.schedule->moves) return;
  const std::string& currency = pool.inputs().cost.currency;
  document.heading("Order schedule");
  Text text = say("Until {}, if demand goes as forecast. Each order is what this plan would ask for on its day.",
                  pool.schedule->months.back().date.text());
  text += shortfall_text(pool);
  if (pool.is_provisional) text += "All of it is provisional.";
  if (pool.inputs().fleet.gpus_per_node > pool.inputs().replica.gpus)
    text += "Free GPUs on the nodes count as replicas in service.";
  if (!pool.inputs().fleet.lead_time) text += say("Without `fleet.lead_time`, orders are taken to arrive at once.");
  document.paragraph(text);
  Table orders{{"Order by", ">Replicas", ">GPUs", "Arrives", ">Adds a month", ">Commits", "A bridge until"}};
  for (const Order& order : pool.result.order->orders) {
    orders.add({show::date(order.place_by) + (order.late ? " (late)" : ""), show::count(order.replicas),
                show::count(order.gpus), show::date(order.arrives), show::money(order.added_per_month, currency),
                show::money(order.commitment, currency), date_or_blank(order.bridges_until)});
  }

  document.table(orders);
  const auto& days = pool.schedule->months;
  if (days.front().demand_rps == days.back().demand_rps && pool.inputs().events.empty() &&
      !pool.inputs().fleet.holds_any())
    return;
  Table months{{"On", ">Peak with error", ">Needed", ">In service", ">Arrived", ">Ended", ">Short by"}};
  for (const ScheduleDay& month : pool.schedule->months) {
    months.add({month.date.text(), show::number(month.demand_rps), show::count(month.needed),
                show::count(month.in_service), month.arriving > 0 ? show::signed_count(month.arriving) : "",
                month.leaving > 0 ? show::signed_count(-month.leaving) : "",
                month.short_by() > 0 ? say("**{}**", show::count(month.short_by())) : Text()});
  }
  document.table(months);
}

}  // namespace capplan::section
