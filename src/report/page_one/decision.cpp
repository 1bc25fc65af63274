// The opening of page one, which says what to order, or why nothing may be ordered yet.
#include <fmt/format.h>

#include <set>

#include "capplan/report/evidence_parts.h"
#include "capplan/sizing/forecast.h"
#include "report/page_one/page_one.h"
#include "report/plan/sections.h"

namespace capplan::section {
namespace {

/// Returns "Not ready to sign" with the one thing to fix first. The plan's order has to be withheld.
Text describe_withholding(const PlanResult& plan) {
  const Finding& first = *find_withholding(plan.findings);
  std::string place;
  if (plan.pools.size() > 1 && !first.pool.empty()) place = fmt::format(" in \"{}\"", shorten_name(first.pool));
  Text text = say("**Not ready to sign.** Resolve this first{}:", place);
  text += describe_obstacle(first);

  const bool is_fixed_by_measuring = first.is(FindingCode::kMixMismatch) || first.is(FindingCode::kClosedLoop) ||
                                     first.is(FindingCode::kFixedLengths) || first.is(FindingCode::kSimulatedCapacity);
  if (is_fixed_by_measuring) text += say("The command is `{}`.", format_measure_command(first.pool));
  return text;
}

/// Says how many GPUs there are today and on order, and how many of them leave before the horizon. With the size and
/// the orders, a reader can then add up the fleet. For a single pool, the sentence on its runway has given today's GPUs
/// already.
Text describe_current_gpus(const PlanResult& plan) {
  double gpus_today = 0;
  double gpus_on_order = 0;
  double gpus_ending = 0;
  std::set<Date> ends;
  for (const PoolResult* buyer : plan.buyers()) {
    if (!buyer->result.order) return {};
    const FleetTimeline fleet = FleetTimeline::of(buyer->inputs(), buyer->result);
    gpus_today += fleet.billed_gpus(0);
    for (size_t i = 0; i < fleet.holdings().size(); ++i) {
      const Holding& holding = fleet.holdings()[i];
      if (holding.starts > 0) gpus_on_order += fleet.billed_by_holding(holding.starts)[i];
      if (holding.replicas == 0 || holding.ends <= 0 || holding.ends > horizon_day(buyer->inputs())) continue;
      gpus_ending += fleet.billed_by_holding(holding.ends - 1)[i];
      ends.insert(*plan.plan.as_of + holding.ends);
    }
  }

  Text text;
  if (gpus_today + gpus_on_order > 0 && !plan.is_one_pool()) {
    const std::string on_order = gpus_on_order > 0 ? fmt::format(", and {} on order", show::count(gpus_on_order)) : "";
    text = say("You have {} today{}.", show::plural(gpus_today, "GPU"), on_order);
  }
  if (ends.empty()) return text;
  return text += say("Your contracts for {} end{} on {}.", show::plural(gpus_ending, "GPU"),
                     ends.size() > 1 ? ", the first" : "", ends.begin()->text());
}

/// Names the migrations that have not ended.
Text describe_migrations(const PlanResult& plan) {
  constexpr size_t kMostNamed = 2;
  Strings moves;
  for (const PoolResult& pool : plan.pools) {
    for (const auto& [name, migration] : pool.inputs().departures) {
      if (migration.ends <= plan.plan.as_of) continue;
      const std::string part = migration.share < 1 ? show::percent(migration.share) + " of the " : "";
      moves.push_back(fmt::format("{}requests move from {} to {} between {} and {}", part,
                                  shorten_name(pool.resolved.name), shorten_name(migration.to),
                                  migration.starts->text(), migration.ends->text()));
    }
  }
  if (moves.empty()) return {};
  if (moves.size() > kMostNamed)
    return say("The plan assumes {}, which the workings list.", show::plural(moves.size(), "migration"));
  return say("The plan assumes that {}.", format_list(moves, "and that"));
}

/// Names the buyers that are too small in spite of their orders, and says what to do. Of several, one that has no GPUs
/// yet is left out, because it is always too small until its first order arrives.
Text summarize_shortfalls(const PlanResult& plan) {
  constexpr size_t kMostNamed = 2;
  Strings short_pools;
  const std::vector<const PoolResult*> buyers = plan.buyers();
  if (buyers.size() == 1) return describe_shortfalls(*buyers[0]);
  for (const PoolResult* buyer : buyers) {
    if (!is_ever_short(*buyer)) continue;

    const std::string days = show::plural(buyer->schedule->days_short(), "day");
    short_pools.push_back(fmt::format("{} for {} from {}", shorten_name(buyer->resolved.name), days,
                                      buyer->schedule->shortfalls.front().first.text()));
  }
  if (short_pools.empty()) return {};
  return say("**The GPUs arrive too late, so the fleet is too small: {}.**",
             format_short_list(short_pools, kMostNamed)) += kShortfallAdvice;
}

}  // namespace

std::vector<Text> describe_decision(const PlanResult& plan) {
  Text orders = describe_orders(plan.buyers());
  orders += describe_current_gpus(plan);
  const Text shortfalls = summarize_shortfalls(plan);
  Text size = describe_plan_size(plan);
  size += describe_migrations(plan);

  std::vector<Text> paragraphs;
  if (plan.is_provisional()) {
    // An order that is withheld does not lead the page.
    paragraphs = {describe_withholding(plan), size, orders, shortfalls};
  } else {
    if (plan.totals.gpus_to_order > 0.0) orders += point_to_better_offer(plan);
    orders += point_to_doubts(plan);
    paragraphs = {orders, shortfalls, size};
  }
  std::erase_if(paragraphs, [](const Text& text) { return text.empty(); });
  return paragraphs;
}

}  // namespace capplan::section
