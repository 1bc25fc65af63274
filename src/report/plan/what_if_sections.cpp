// The sections about other values of the inputs: the sensitivity table, and the risk from their stated ranges.
#include <fmt/format.h>

#include "capplan/plan/keys/values.h"
#include "report/plan/sections.h"

namespace capplan::section {
namespace {

bool is_row_estimated(const SensitivityRow& row) { return row.result.sizing && row.result.capacity.is_estimate(); }
bool is_row_simulated(const SensitivityRow& row) { return row.result.capacity.simulated != nullptr; }
bool never_runs_out(const SensitivityRow& row) { return !row.runway.short_now && !row.runway.months_left; }

/// Returns whether `down` lowers by 30% the input that `up` raises by 30%, so that the two can share a bar.
bool are_opposite_rows(const SensitivityRow& up, const SensitivityRow& down) {
  return !up.is_scenario() && !down.is_scenario() && up.id == replace_all(down.id, "-30", "+30");
}

/// Returns "Peak ±30%" for the row "peak-30".
std::string label_opposite_rows(const SensitivityRow& row) {
  std::string name = split(row.id, '-')[0];
  name[0] = static_cast<char>(name[0] - 'a' + 'A');
  return name + " ±30%";
}

/// Says whether an amount is a lower bound or the top of a range.
std::string qualify_change(const std::string& amount, bool is_rise, const SensitivityRow& row, const Result& base) {
  if (row.is_open_ended(base)) return format_or_more(amount);
  if (is_rise && has_size_range(row)) return "up to " + amount;
  return qualify_simulated(amount, row.result);
}

/// Draws what each row does to the cost, or to the GPUs in a plan without a price, with the largest effect on top.
BarChart make_tornado_chart(const PoolResult& pool) {
  const std::string& currency = pool.inputs().cost.currency;
  const bool has_price = pool.result.cost.loaded.per_month && !pool.inputs().is_in_cluster();
  BarChart chart{"What each change does to the fleet", "Change in GPUs"};
  if (has_price) chart = {"What each change does to the monthly cost", "Change, " + currency + " per month"};
  const auto format_amount = [&](double change) {
    return has_price ? show::signed_money(std::round(change), currency) : show::signed_count(change);
  };

  const SensitivityRow* previous = nullptr;
  for (const SensitivityRow& row : pool.sensitivity) {
    const double change = (has_price ? row.cost_change : row.gpu_change).value_or(0);
    if (change == 0) continue;

    if (previous != nullptr && are_opposite_rows(*previous, row)) {
      const double low = std::min(change, chart.bars.back().to);
      const double high = std::max(change, chart.bars.back().to);
      chart.bars.back() = {
          .label = label_opposite_rows(row),
          .from = low,
          .to = high,
          .value = qualify_simulated(format_range(format_amount(low), format_amount(high)), row.result),
          .around_zero = true};
    } else {
      const std::string value = qualify_change(format_amount(change), change > 0, row, pool.result);
      chart.bars.push_back({.label = row.label, .to = change, .value = value});
    }
    previous = &row;
  }
  std::ranges::stable_sort(chart.bars, std::greater(),
                           [](const BarChart::Bar& bar) { return std::abs(bar.to - bar.from); });
  return chart;
}

/// Makes the first five cells of a row. If the plan itself is an estimate, that is said once below the table, and
/// not in every row.
std::vector<Text> make_what_if_row(const SensitivityRow& row, const Result& base, const std::string& currency) {
  const Result& result = row.result;
  std::string label = row.label;
  if (is_row_estimated(row) && !base.capacity.is_estimate()) label += " (†)";
  if (is_row_simulated(row) && !base.capacity.simulated) label += " (simulated)";
  if (!result.sizing) return {label, result.obstacle()};

  std::string replicas = show::count(result.replicas());
  std::string gpus = show::number(result.gpus());
  std::string cost = format_whole_money_change(row.cost_change, currency);
  if (row.is_open_ended(base)) {
    replicas = format_or_more(replicas);
    gpus = format_or_more(gpus);
    if (row.cost_change) cost = format_or_more(cost);
  } else if (has_size_range(row) && !result.capacity.is_upper_bound()) {
    replicas = format_range(show::count(row.low.replicas()), replicas);
    gpus = format_range(show::number(row.low.gpus()), gpus);
    if (row.is_at_most()) cost = "up to " + cost;
  }

  std::string lasts;
  if (base.sizing && !never_runs_out(row)) lasts = format_runway(row.runway);
  if (row.cost_change) cost = qualify_simulated(cost, result);
  return {label, qualify_simulated(replicas, result), qualify_simulated(gpus, result), cost, lasts};
}

Table make_what_if_table(const PoolResult& pool) {
  const std::string& currency = pool.inputs().cost.currency;
  const bool has_holdings = pool.inputs().fleet.holds_any();
  std::string runway_header = ">Fleet and orders last";
  if (!has_holdings) {
    const Maybe replicas = pool.result.replicas();
    runway_header = fmt::format(">{} {}", show::plural(replicas, pool.unit()), replicas == 1.0 ? "lasts" : "last");
  }

  Table table{
      {"Change", name_unit_column(pool), ">GPUs", ">Cost per month", runway_header, ">To order", ">Total spend"}};
  for (const SensitivityRow& row : pool.sensitivity) {
    std::vector<Text> cells = make_what_if_row(row, pool.result, currency);
    if (has_holdings && row.result.order) {
      cells.emplace_back(show::count(row.result.order->to_sign().replicas));
      if (row.spend) {
        const std::string change = format_whole_money_change(row.spend_change, currency);
        cells.emplace_back(qualify_change(change, row.spend_change > 0.0, row, pool.result));
      }
    }
    table.add(std::move(cells));
  }
  return table;
}

Text explain_what_if_table(const PoolResult& pool) {
  const Capacity& capacity = pool.result.capacity;
  Text text;
  if (capacity.is_estimate()) {
    text = say("In every row, as in the plan, the capacity is estimated from token counts{}.",
               capacity.is_upper_bound() ? ", so the true need may be higher" : "");
  } else if (std::ranges::any_of(pool.sensitivity, is_row_estimated)) {
    text = "† This row is estimated from token counts. Measure those request lengths before you order for them.";
  }
  if (pool.inputs().is_in_cluster())
    text += say("For nodes and costs, see the same table for the cluster {}.", pool.inputs().cluster);
  if (pool.is_cluster) text += "Each change is made in all the pools at once.";
  if (!pool.why_not_simulated.empty()) text += say("No row is simulated, because {}.", pool.why_not_simulated);
  if (capacity.simulated) {
    text += "Every row is simulated, as the plan is.";
  } else if (std::ranges::any_of(pool.sensitivity, is_row_simulated)) {
    text += "A simulated row comes from a model of the measured replica. Measure that case before you order for it.";
  }

  const auto has_blank_runway = [](const SensitivityRow& row) { return row.result.sizing && never_runs_out(row); };
  if (pool.result.sizing && std::ranges::any_of(pool.sensitivity, has_blank_runway)) {
    text += "Where a row does not say how long the fleet lasts, demand never outgrows it.";
  }
  if (pool.spend() && pool.inputs().fleet.holds_any()) {
    text += "The total spend is for the budget's period, in which a change of price applies only to new orders.";
  }
  if (const SensitivityRow* row = find_most_sensitive(pool.sensitivity, pool.result)) {
    text += say("Percent for percent, the plan is most sensitive to **{}**.", row->input);
  }
  return text;
}

std::string format_cost_range(const Risk& risk, const std::string& currency) {
  return format_range(show::money(risk.cost_low, currency), show::money(risk.cost_high, currency));
}

Text describe_chance_of_holding(const PoolResult& pool) {
  const Risk& risk = *pool.risk;
  const Inputs& inputs = pool.inputs();
  std::string fleet = show::plural(pool.result.replicas(), "replica");
  if (risk.counts_orders) fleet = "your GPUs and the orders";
  Text text =
      say("capplan tried many values from the ranges below. The chance that {} will be enough at the horizon is {}.",
          fleet, show::percent(risk.chance_holds, 2));

  if (inputs.factors.forecast_error > 0) {
    if (risk.replaces_forecast_error) {
      text += "The range of demand replaces the forecast error here, so that it is not counted twice.";
    } else {
      text += "Demand has no range, so the forecast error is added to it every time.";
    }
  }
  if (pool.is_cluster && risk.replaces_forecast_error) {
    text += "In a pool whose demand has a range, that range replaces the forecast error.";
  }
  if (risk.cost_low)
    text += say("Nine times in ten, the fleet costs {} per month.", format_cost_range(risk, inputs.cost.currency));
  return text;
}

std::string format_replicas_or_no_fleet(Maybe replicas) { return replicas ? show::count(replicas) : "no fleet"; }

Table make_chance_levels_table(const Risk& risk, const PoolResult& pool) {
  const Inputs& inputs = pool.inputs();
  Table table{{">Chance of being enough", name_unit_column(pool), ">GPUs", ">Cost per month", ">To order"}};
  for (const ConfidenceLevel& level : risk.levels) {
    table.add({show::percent(level.share), format_replicas_or_no_fleet(level.replicas), show::count(level.gpus),
               show::money(level.cost_per_month, inputs.cost.currency),
               inputs.fleet.holds_any() ? show::count(level.replicas_to_order) : ""});
  }
  return table;
}

Table make_input_ranges_table(const Risk& risk, const PoolResult& pool) {
  const std::string header =
      name_unit_column(pool) + (risk.counts_orders ? " to order if only this varies" : " if only this varies");

  Table table{{"Input", "5th to 95th percentile", header}};
  for (const Swing& swing : risk.swings) {
    const std::string key = strip_pool_from_key(swing.key);
    table.add({swing.key, format_range(show_value(key, swing.low), show_value(key, swing.high)),
               format_range(show::count(swing.fewest), format_replicas_or_no_fleet(swing.most))});
  }
  return table;
}

}  // namespace

std::string qualify_simulated(const std::string& figure, const Result& result) {
  const auto& simulated = result.capacity.simulated;
  return simulated && simulated->is_extrapolated() ? "roughly " + figure : figure;
}

void add_extrapolations(Document& document, const std::vector<std::pair<std::string, const Result*>>& results) {
  std::vector<std::pair<std::string, Strings>> labels_by_reason;
  for (const auto& [label, result] : results) {
    const auto& simulated = result->capacity.simulated;
    if (!simulated || !simulated->is_extrapolated()) continue;
    auto same =
        std::ranges::find(labels_by_reason, simulated->extrapolation, [](const auto& one) { return one.first; });
    if (same == labels_by_reason.end()) same = labels_by_reason.emplace(same, simulated->extrapolation, Strings());
    same->second.push_back(label);
  }
  if (labels_by_reason.empty()) return;

  constexpr size_t kMostNamed = 3;
  List list;
  for (const auto& [reason, labels] : labels_by_reason) {
    list.items.push_back(say("{}: {}.", format_short_list(labels, kMostNamed), reason));
  }
  document.paragraph("These rows go beyond what was tested on the real replica, so they are only rough:");
  document.add(std::move(list));
}

void add_what_if_section(Document& document, const PoolResult& pool) {
  const auto has_size = [](const SensitivityRow& row) { return row.result.sizing.has_value(); };
  if (!pool.result.sizing && std::ranges::none_of(pool.sensitivity, has_size)) return;

  document.heading("What if");
  document.table(make_what_if_table(pool));
  document.paragraph(explain_what_if_table(pool));
  std::vector<std::pair<std::string, const Result*>> results;
  results.reserve(pool.sensitivity.size());
  for (const SensitivityRow& row : pool.sensitivity) results.emplace_back(row.label, &row.result);
  add_extrapolations(document, results);
  document.add(make_tornado_chart(pool));
}

void add_risk_section(Document& document, const PoolResult& pool) {
  if (!pool.risk) return;

  const Risk& risk = *pool.risk;
  document.heading("Risk");
  if (!risk.moves_size()) {
    Text text = "None of the plan's ranges changes the size of the fleet.";
    if (risk.cost_low) {
      text +=
          say("Nine times in ten, the fleet costs {} per month.", format_cost_range(risk, pool.inputs().cost.currency));
    }
    document.paragraph(text);
    return;
  }

  document.paragraph(describe_chance_of_holding(pool));
  document.table(make_chance_levels_table(risk, pool));
  document.table(make_input_ranges_table(risk, pool));
  const Swing& widest = risk.swings.front();
  if (exceeds(widest.ratio, 1))
    document.paragraph(
        say("The range of `{}` changes the load most, so that is the figure to find out more about.", widest.key));
}

}  // namespace capplan::section
