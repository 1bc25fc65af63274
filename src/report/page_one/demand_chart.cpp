// Page one's chart of demand against capacity, and the bars that stand for it in text.
#include <fmt/format.h>

#include "capplan/sizing/forecast.h"
#include "report/plan/sections.h"

namespace capplan::section {
namespace {

struct Balance {
  std::string when;
  double x = 0;  ///< epoch seconds, or months from now in a plan without a date
  double demand = 0;
  double capacity = 0;

  [[nodiscard]] double strain() const { return demand / std::max(capacity, 1e-9); }
  [[nodiscard]] bool is_short() const { return exceeds(demand, capacity); }
};

/// What the two lines count. Demand that fails over has its own lengths and failure case, so only replicas compare.
enum class Unit { kRequests, kReplicas };

/// Month by month; `in_detail` adds both sides of each event, arrival and end.
std::vector<Balance> balances_of(const PoolResult& pool, Unit unit, bool in_detail) {
  const bool in_replicas = unit == Unit::kReplicas;
  std::vector<Balance> all;
  if (pool.schedule) {
    for (const ScheduleDay& day : in_detail ? pool.schedule->curve : pool.schedule->months) {
      all.push_back({day.date.text(), static_cast<double>(day.date.seconds()),
                     in_replicas ? day.needed : day.demand_rps, in_replicas ? day.in_service : day.carries_rps});
    }
    return all;
  }
  const Inputs& in = pool.inputs();
  const Result& result = pool.result;
  const double replicas = std::max(result.sizing->replicas, result.replicas_in_service);
  for (int month = 0; month <= 12; ++month) {
    const double peak = result.demand.peak_rps * result.sizing->margin.forecast * growth_over(in, month);
    const double needed = std::max(fewest_surviving(in.factors, result.replica_rate->needed(peak)),
                                   result.failover_replicas().value_or(0));
    all.push_back({month == 0 ? "now" : "in " + show::plural(month, "month"), static_cast<double>(month),
                   in_replicas ? needed : peak,
                   in_replicas ? replicas : result.replica_rate->carries(survivors(in.factors, to_count(replicas)))});
  }
  return all;
}

LineChart panel_of(const PoolResult& pool, Unit unit, bool is_alone) {
  LineChart chart{is_alone ? "Requests/s" : short_name(pool.resolved.name),
                  pool.schedule ? "" : "Months from now",
                  "",
                  pool.schedule.has_value(),
                  {{}, {.style = LineChart::Style::kDashed}}};
  for (const Balance& one : balances_of(pool, unit, true)) {
    chart.lines[0].points.emplace_back(one.x, one.demand);
    chart.lines[1].points.emplace_back(one.x, one.capacity);
  }
  const std::vector<Order>& orders = pool.result.order->orders;
  if (is_alone && pool.schedule && !orders.empty() && !orders[0].due_now) {
    const Date due = *orders[0].place_by;
    chart.markers.push_back({"Order by " + due.text(), static_cast<double>(due.seconds())});
  }
  return chart;
}

/// The share of the capacity that the demand fills.
std::string bar_of(const std::string& label, size_t label_width, const Balance& one) {
  constexpr Count kWidth = 30;
  const Count filled = std::llround(std::min(1.0, one.strain()) * kWidth);
  std::string bar;
  for (Count i = 0; i < kWidth; ++i) bar += i < filled ? "█" : "░";
  return fmt::format("{:<{}}  {}  {} of {}{}", label, label_width, bar, show::number(one.demand, 3),
                     show::number(one.capacity, 3), one.is_short() ? ", short" : "");
}

/// The day on which the fleet is shortest, if it ever is.
std::optional<Balance> worst_shortfall(const PoolResult& pool, Unit unit) {
  const Balance tightest = std::ranges::max(balances_of(pool, unit, true), {}, &Balance::strain);
  return tightest.is_short() ? std::optional(tightest) : std::nullopt;
}

/// Each quarter, and a day on which the fleet is short. Rows that would repeat are left out.
std::string bars_over_time(const PoolResult& pool) {
  const std::vector<Balance> months = balances_of(pool, Unit::kRequests, false);
  std::vector<Balance> shown;
  for (size_t i = 0; i < months.size(); i += (months.size() + 2) / 4) shown.push_back(months[i]);
  if (const auto worst = worst_shortfall(pool, Unit::kRequests);
      worst && std::ranges::none_of(shown, &Balance::is_short))
    shown.push_back(*worst);
  std::ranges::sort(shown, {}, &Balance::x);
  const auto repeated =
      std::ranges::unique(shown, {}, [](const Balance& one) { return std::pair(one.demand, one.capacity); });
  shown.erase(repeated.begin(), repeated.end());
  std::string text;
  for (const Balance& one : shown) text += bar_of(one.when, shown.back().when.size(), one) + "\n";
  return text;
}

/// Today, or where a pool is ever short, then.
std::string bars_of_pools(const std::vector<const PoolResult*>& pools, Unit unit) {
  size_t width = 0;
  for (const PoolResult* pool : pools) width = std::max(width, pool->resolved.name.size());
  std::string text;
  for (const PoolResult* pool : pools) {
    const Balance shown = worst_shortfall(*pool, unit).value_or(balances_of(*pool, unit, false)[0]);
    text += fmt::format("{} ({})\n", bar_of(pool->resolved.name, width, shown), shown.when);
  }
  return text;
}

}  // namespace

void demand_against_capacity(Document& document, const PlanResult& plan) {
  const bool is_alone = plan.pools.size() == 1;
  std::vector<const PoolResult*> pools = pools_on_page_one(plan);
  std::erase_if(pools, [](const PoolResult* pool) { return !pool->result.sizing; });
  if (pools.empty()) return;
  const auto any_pool = [&](auto holds) {
    return std::ranges::any_of(pools, [&](const PoolResult* pool) { return holds(pool->inputs()); });
  };
  const Unit unit = any_pool([](const Inputs& in) { return !in.inflows.empty(); }) ? Unit::kReplicas : Unit::kRequests;
  const bool may_fail = any_pool([](const Inputs& in) { return in.factors.has_failure_case(); });
  std::string demand = "Replicas needed, with failures and failovers";
  std::string capacity = "in service with the orders";
  if (unit == Unit::kRequests) {
    demand = "Peak requests/s, with the forecast error";
    capacity = may_fail ? "carried with the orders, after a failure" : "carried with the orders";
  }
  Panels panels{.as_text = {"text", fmt::format("{}, of those {}\n{}", demand, capacity,
                                                is_alone ? bars_over_time(*pools[0]) : bars_of_pools(pools, unit))}};
  for (const PoolResult* pool : pools) panels.charts.push_back(panel_of(*pool, unit, is_alone));
  panels.charts[0].lines[0].name = demand;
  panels.charts[0].lines[1].name = "Those " + capacity;
  document.add(Heading{2, "Demand against capacity"});
  document.add(std::move(panels));
}

}  // namespace capplan::section
