// Page one's charts of demand against capacity and of the spend, and the lines that stand for them in text.
#include <fmt/format.h>

#include "capplan/sizing/forecast.h"
#include "report/page_one/page_one.h"

namespace capplan::section {
namespace {

/// What the two lines count. Demand that fails over has its own lengths and failure case, so with failovers only
/// replicas can be compared.
enum class ChartUnit { kRequests, kReplicas };

/// Whether to take one point for each month, or also both sides of each event, delivery and end of a contract.
enum class ChartDetail { kMonths, kEveryChange };

/// The demand and the capacity on one day.
struct LoadPoint {
  std::string when;
  double x = 0;  ///< seconds since 1970, or months from now in a plan without a date
  double demand = 0;
  double capacity = 0;

  [[nodiscard]] double utilization() const { return demand / std::max(capacity, kTolerance); }
  [[nodiscard]] bool is_short() const { return exceeds(demand, capacity); }
};

std::vector<LoadPoint> list_scheduled_points(const std::vector<ScheduleDay>& days, ChartUnit unit) {
  std::vector<LoadPoint> points;
  for (const ScheduleDay& day : days) {
    LoadPoint point{day.date.text(), static_cast<double>(day.date.seconds()), day.demand_rps, day.carries_rps};
    if (unit == ChartUnit::kReplicas) {
      point.demand = day.needed;
      point.capacity = day.in_service;
    }
    points.push_back(point);
  }
  return points;
}

/// A plan without a date has no schedule, so this shows a year of growth against a fleet that stays the same.
std::vector<LoadPoint> list_undated_points(const PoolResult& pool, ChartUnit unit) {
  constexpr int kMonthsShown = 12;
  const Inputs& inputs = pool.inputs();
  const Result& result = pool.result;
  const Count replicas = std::max(result.sizing->replicas, result.replicas_in_service);

  std::vector<LoadPoint> points;
  for (int month = 0; month <= kMonthsShown; ++month) {
    const double peak = result.demand.peak_rps * result.sizing->margin.forecast * growth_over(inputs, month);
    LoadPoint point{.when = month == 0 ? "now" : "in " + show::plural(month, "month"), .x = static_cast<double>(month)};
    if (unit == ChartUnit::kReplicas) {
      const Count for_own_peak = fewest_surviving(inputs.factors, result.replica_rate->needed(peak));
      point.demand = std::max(for_own_peak, result.failover_replicas().value_or(0));
      point.capacity = replicas;
    } else {
      point.demand = peak;
      point.capacity = result.replica_rate->carries(survivors(inputs.factors, replicas));
    }
    points.push_back(point);
  }
  return points;
}

/// Does the same for a cluster, whose nodes stay as they are planned.
std::vector<LoadPoint> list_undated_nodes(const PoolResult& cluster) {
  const Count nodes = std::max(cluster.result.sizing->replicas, cluster.result.replicas_in_service);
  std::vector<LoadPoint> points;
  for (const ScheduleDay& day : cluster.any_schedule().months) {
    const double month = points.size();
    points.push_back({month == 0 ? "now" : "in " + show::plural(month, "month"), month, static_cast<double>(day.needed),
                      static_cast<double>(nodes)});
  }
  return points;
}

std::vector<LoadPoint> list_load_points(const PoolResult& pool, ChartUnit unit, ChartDetail detail) {
  if (!pool.schedule) return pool.is_cluster ? list_undated_nodes(pool) : list_undated_points(pool, unit);
  return list_scheduled_points(detail == ChartDetail::kMonths ? pool.schedule->months : pool.schedule->curve, unit);
}

/// Returns the first day on which GPUs arrive shortly before others leave. For the days in between, both are in
/// service.
MaybeDate find_contract_overlap(const std::vector<ScheduleDay>& curve) {
  constexpr Count kLongestOverlapDays = 31;
  MaybeDate last_rise;
  for (size_t i = 1; i < curve.size(); ++i) {
    const Count change = curve[i].in_service - curve[i - 1].in_service;
    if (change > 0) last_rise = curve[i].date;
    if (change < 0 && last_rise && curve[i].date - *last_rise <= kLongestOverlapDays) return last_rise;
  }
  return std::nullopt;
}

LineChart make_demand_panel(const PoolResult& pool, ChartUnit unit, bool is_only_pool) {
  LineChart::Line demand;
  LineChart::Line capacity{.style = LineChart::Style::kDashed};
  for (const LoadPoint& point : list_load_points(pool, unit, ChartDetail::kEveryChange)) {
    demand.points.emplace_back(point.x, point.demand);
    capacity.points.emplace_back(point.x, point.capacity);
  }
  LineChart chart{.title = is_only_pool ? "Requests per second" : shorten_name(pool.resolved.name),
                  .x_axis = pool.schedule ? "" : "Months from now",
                  .x_is_time = pool.schedule.has_value(),
                  .lines = {demand, capacity}};

  if (!pool.schedule) return chart;

  if (const MaybeDate overlap = find_contract_overlap(pool.schedule->curve)) {
    chart.markers.push_back({"overlap", static_cast<double>(overlap->seconds())});
  }
  return chart;
}

/// Draws each month's cost as a level step. The costs have to be known.
LineChart make_spend_panel(const PlanResult& plan) {
  // The lines of the other panels have the first two colours.
  LineChart::Line line{.colour = 2};
  int months_past = 0;
  for (const SpendMonth& month : plan.spend_by_month) {
    line.points.emplace_back(month.starts.seconds(), *month.cost);
    line.points.emplace_back(plan.spend_by_month[0].starts.plus_months(++months_past).seconds(), *month.cost);
  }
  return {.title = "Spend per month, " + plan.plan.currency, .x_is_time = true, .lines = {line}};
}

/// Draws a character for each month, whose height is that month's spend. The costs have to be known.
std::string draw_spend_as_text(const PlanResult& plan) {
  constexpr std::array kHeights = {"_", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const auto [lowest, highest] = std::ranges::minmax(plan.spend_by_month, {}, &SpendMonth::cost);
  std::string bars;
  for (const SpendMonth& month : plan.spend_by_month) {
    bars += kHeights.at(std::llround(safe_divide(month.cost, highest.cost).value_or(0) * (kHeights.size() - 1)));
  }
  const std::string& currency = plan.plan.currency;
  return fmt::format("\nSpend per month  {}  {}\n", bars,
                     format_range(show::money(lowest.cost, currency), show::money(highest.cost, currency)));
}

/// What the two lines of the demand panels are called.
struct LineNames {
  std::string demand;
  std::string capacity;
};

LineNames name_lines(const std::vector<const PoolResult*>& pools, ChartUnit unit) {
  if (pools.back()->is_cluster) return {"Nodes needed", "Nodes in service"};
  if (pools.front()->is_cluster) return {"Nodes or replicas needed", "Nodes or replicas in service"};
  if (unit == ChartUnit::kReplicas) return {"Replicas needed", "Replicas in service"};

  LineNames names{"Peak demand", "Capacity"};
  for (const PoolResult* pool : pools) {
    const Factors& factors = pool->inputs().factors;
    if (factors.forecast_error > 0) names.demand = "Peak demand plus forecast error";
    if (factors.has_failure_case()) names.capacity = "Capacity after a failure";
  }
  const auto loses_a_zone = [](const PoolResult* pool) { return pool->inputs().factors.lost() > 0; };
  if (std::ranges::all_of(pools, loses_a_zone)) names.capacity = "Capacity after a zone failure";
  return names;
}

/// Draws the share of the capacity that the demand fills, as a line of text.
std::string draw_text_bar(const std::string& label, size_t label_width, const LoadPoint& point) {
  constexpr Count kWidth = 30;
  const Count filled = std::llround(std::min(1.0, point.utilization()) * kWidth);
  std::string bar;
  for (Count i = 0; i < kWidth; ++i) bar += i < filled ? "█" : "░";
  return fmt::format("{:<{}}  {}  {} / {}{}", label, label_width, bar, show::number(point.demand, 3),
                     show::number(point.capacity, 3), point.is_short() ? ", not enough" : "");
}

/// Returns the day on which the fleet is shortest, if it is ever short.
std::optional<LoadPoint> find_worst_shortfall(const PoolResult& pool, ChartUnit unit) {
  LoadPoint tightest =
      std::ranges::max(list_load_points(pool, unit, ChartDetail::kEveryChange), {}, &LoadPoint::utilization);
  if (!tightest.is_short()) return std::nullopt;
  return tightest;
}

/// Draws a bar for each quarter of the period, and one for a day on which the fleet is short. A bar that would repeat
/// the one before it is left out.
std::string draw_bars_over_time(const PoolResult& pool, ChartUnit unit) {
  const std::vector<LoadPoint> months = list_load_points(pool, unit, ChartDetail::kMonths);
  const size_t months_apart = (months.size() + 2) / 4;
  std::vector<LoadPoint> shown;
  for (size_t i = 0; i < months.size(); i += months_apart) shown.push_back(months[i]);

  const std::optional<LoadPoint> worst = find_worst_shortfall(pool, unit);
  if (worst && std::ranges::none_of(shown, &LoadPoint::is_short)) shown.push_back(*worst);
  std::ranges::sort(shown, {}, &LoadPoint::x);
  const auto repeats =
      std::ranges::unique(shown, {}, [](const LoadPoint& point) { return std::pair(point.demand, point.capacity); });
  shown.erase(repeats.begin(), repeats.end());

  std::string text;
  for (const LoadPoint& point : shown) text += draw_text_bar(point.when, shown.back().when.size(), point) + "\n";
  return text;
}

/// Draws a bar for each pool, for the day on which it is shortest or else for today.
std::string draw_bars_for_pools(const std::vector<const PoolResult*>& pools, ChartUnit unit) {
  size_t name_width = 0;
  for (const PoolResult* pool : pools) name_width = std::max(name_width, pool->resolved.name.size());

  std::string text;
  for (const PoolResult* pool : pools) {
    const LoadPoint today = list_load_points(*pool, unit, ChartDetail::kMonths).front();
    const LoadPoint shown = find_worst_shortfall(*pool, unit).value_or(today);
    text += fmt::format("{} ({})\n", draw_text_bar(pool->resolved.name, name_width, shown), shown.when);
  }
  return text;
}

}  // namespace

void add_charts(Document& document, const PlanResult& plan) {
  std::vector<const PoolResult*> pools = select_shown_buyers(plan);
  std::erase_if(pools, [](const PoolResult* pool) { return !pool->result.sizing; });
  if (pools.empty()) return;

  const auto counts_replicas = [](const PoolResult* pool) {
    return !pool->inputs().inflows.empty() || pool->is_cluster;
  };
  const ChartUnit unit = std::ranges::any_of(pools, counts_replicas) ? ChartUnit::kReplicas : ChartUnit::kRequests;
  const LineNames names = name_lines(pools, unit);

  Panels panels{.as_text = {"text", fmt::format("{} / {}{}\n", names.demand, names.capacity,
                                                unit == ChartUnit::kRequests ? ", in requests/s" : "")}};
  panels.as_text.text +=
      plan.buyers().size() == 1 ? draw_bars_over_time(*pools[0], unit) : draw_bars_for_pools(pools, unit);
  for (const PoolResult* pool : pools) {
    const LineChart& chart = panels.charts.emplace_back(make_demand_panel(*pool, unit, plan.is_one_pool()));
    if (!chart.markers.empty()) panels.note = "Overlap: new GPUs arrive before old ones leave";
  }
  // The legend is taken from the first chart.
  panels.charts[0].lines[0].name = names.demand;
  panels.charts[0].lines[1].name = names.capacity;

  if (plan.totals.spend) {
    panels.charts.push_back(make_spend_panel(plan));
    panels.as_text.text += draw_spend_as_text(plan);
  }
  document.heading(plan.plan.as_of ? "The months ahead, with all orders" : "The months ahead");
  document.add(std::move(panels));
}

}  // namespace capplan::section
