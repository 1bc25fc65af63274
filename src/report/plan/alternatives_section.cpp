// The section that sizes the same traffic behind other routers, and with other amounts of memory for the cache.
#include <fmt/format.h>

#include "report/plan/sections.h"

namespace capplan::section {
namespace {

std::string label_alternative(const AlternativeRow& row) {
  const Alternative& alternative = row.alternative;
  if (alternative.kind != Alternative::Kind::kRouter) return alternative.label;
  return fmt::format("Router {}{}", alternative.label, alternative.is_planned ? ", as planned" : "");
}

std::vector<Text> make_alternative_cells(const AlternativeRow& row, const Result& base, bool has_hits,
                                         const std::string& currency) {
  const Result& result = row.result;
  const std::string label = label_alternative(row);
  if (!result.sizing) return {label, result.obstacle()};

  const Maybe cost = result.cost.loaded.per_month;
  const auto qualify = [&](const std::string& figure) { return qualify_simulated(figure, result); };
  std::vector<Text> cells = {row.alternative.is_planned ? say("**{}**", label) : label,
                             qualify(show::count(result.replicas())), qualify(show::count(result.gpus())),
                             has_hits ? show::percent(row.alternative.rate.cache_hit, 2) : ""};
  if (!cost) return cells;
  cells.emplace_back(qualify(show::money(cost, currency)));
  const Maybe change = minus(cost, base.cost.loaded.per_month);
  if (change && !row.alternative.is_planned) cells.emplace_back(qualify(format_whole_money_change(change, currency)));
  return cells;
}

BarChart make_alternatives_chart(const PoolResult& pool, bool has_hits) {
  BarChart chart{"Simulated replicas, by router and by the size of the cache", "Replicas"};
  for (const AlternativeRow& row : pool.alternatives) {
    const Result& result = row.result;
    if (!result.sizing) continue;

    Strings parts = {show::count(result.replicas())};
    if (has_hits) parts.push_back(show::percent(row.alternative.rate.cache_hit, 2) + " hits");
    if (const Maybe cost = result.cost.loaded.per_month)
      parts.push_back(show::money(cost, pool.inputs().cost.currency));
    const std::string label = row.alternative.label + (row.alternative.is_planned ? ", as planned" : "");
    chart.bars.push_back({.label = label,
                          .to = *result.replicas(),
                          .value = qualify_simulated(join(parts, " · "), result),
                          .total = row.alternative.is_planned});
  }
  return chart;
}

}  // namespace

void add_alternatives_section(Document& document, const PoolResult& pool) {
  if (pool.alternatives.empty()) return;
  const bool has_hits = std::ranges::any_of(
      pool.alternatives, [](const AlternativeRow& row) { return row.alternative.rate.cache_hit > 0.0; });

  Table table{{"Simulated", ">Replicas", ">GPUs", ">Cache hits", ">Cost per month", ">Change"}};
  std::vector<std::pair<std::string, const Result*>> results;
  for (const AlternativeRow& row : pool.alternatives) {
    table.add(make_alternative_cells(row, pool.result, has_hits, pool.inputs().cost.currency));
    if (!row.alternative.is_planned) results.emplace_back(label_alternative(row), &row.result);
  }

  document.heading("Routers and caches");
  document.paragraph(
      "Each row changes one thing in the plan, and simulates the fleet with a model of the measured replica. The "
      "costs do not include the price of any extra memory. Measure a change before you order for it.");
  document.table(table);
  add_extrapolations(document, results);
  document.add(make_alternatives_chart(pool, has_hits));
}

}  // namespace capplan::section
