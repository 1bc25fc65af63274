// The opening of page one: what to order, or why not yet.
#include <fmt/format.h>

#include "capplan/sizing/forecast.h"
#include "capplan/util/encoding.h"
#include "report/plan/sections.h"

namespace capplan::section {
namespace {

std::string first_sentence(const std::string& text) {
  const size_t end = text.find(". ");
  return clipped(end == std::string::npos ? text : text.substr(0, end + 1), 170);
}

/// The first few warnings, each code once. One that stops the signing has been told already.
Text warnings_text(const PlanResult& plan) {
  constexpr size_t kMostShown = 2;
  if (!any_at_least(plan.findings, Severity::kWarning)) return {};
  Text text =
      say("**Read the findings before signing**: {}.", replaced(findings_count(plan.findings), ", no warnings", ""));
  const Finding* told = find_withholding(plan.findings);
  std::set<std::string> shown;
  for (const Finding& one : plan.findings) {
    if (one.severity == Severity::kNote || !one.variant.empty() || (told != nullptr && told->code == one.code))
      continue;
    if (shown.size() == kMostShown || !shown.insert(one.code).second) continue;
    const bool names_pool = plan.pools.size() > 1 && !one.pool.empty();
    text += (names_pool ? fmt::format("In {}: ", short_name(one.pool)) : "") + first_sentence(one.message);
  }
  return text;
}

/// Contracts that an order has to make up for.
Text endings_text(const PlanResult& plan) {
  Count replicas = 0;
  MaybeDate first;
  for (const PoolResult& pool : plan.pools) {
    const Inputs& in = pool.inputs();
    const Count days_ahead = horizon_day(in);
    for (const auto& [key, holding] : in.fleet.holdings) {
      if (!holding.ends || *holding.ends <= *in.as_of || *holding.ends - *in.as_of > days_ahead) continue;
      replicas += holding.replicas;
      first = std::min(first.value_or(*holding.ends), *holding.ends);
    }
  }
  if (replicas == 0) return {};
  return say("Contracts end for {}, the first on {}.", show::plural(replicas, "replica"), first->text());
}

/// For pools that hold something; any other is short until its first order arrives.
Text shortfalls_text(const PlanResult& plan) {
  Strings short_pools;
  for (const PoolResult& pool : plan.pools) {
    if (!pool.inputs().fleet.holds_any() || !pool.schedule || pool.schedule->shortfalls.empty()) continue;
    if (plan.pools.size() == 1) return shortfall_text(pool);
    short_pools.push_back(
        fmt::format("{} for {}", short_name(pool.resolved.name), show::plural(pool.schedule->days_short(), "day")));
  }
  return short_pools.empty() ? Text()
                             : say("**Even with the orders, the fleet is short**: {}.", listed_first(short_pools, 2));
}

/// Why today's bill is above the planned month.
Text surplus_text(const PlanResult& plan) {
  Count surplus = 0;
  for (const PoolResult& pool : plan.pools) {
    if (pool.result.sizing && !pool.inputs().fleet.has_own_terms())
      surplus += std::max<Count>(0, pool.result.replicas_in_service - pool.result.sizing->replicas);
  }
  return surplus == 0 ? Text()
                      : say("In service, and billed, {} {} more.", surplus == 1 ? "is" : "are",
                            show::plural(surplus, "replica"));
}

}  // namespace

std::vector<Text> decision(const PlanResult& plan) {
  const Text obstacle = obstacle_text(plan);
  const bool is_alone = plan.pools.size() == 1;
  Text order = is_alone ? order_text(plan.pools[0]) : fleet_order_text(plan);
  Text size = is_alone ? headline(plan.pools[0]) : fleet_headline(plan);
  (order += endings_text(plan)) += shortfalls_text(plan);
  size += surplus_text(plan);

  std::vector<Text> paragraphs = {obstacle, order, size, choice_text(plan), warnings_text(plan)};
  if (!obstacle.empty()) std::swap(paragraphs[1], paragraphs[2]);
  std::erase_if(paragraphs, [](const Text& text) { return text.empty(); });
  return paragraphs;
}

}  // namespace capplan::section
