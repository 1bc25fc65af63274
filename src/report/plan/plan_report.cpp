#include <fmt/format.h>

#include <future>

#include "report/plan/artifact.h"
#include "report/plan/sections.h"

namespace capplan {
namespace {

/// What decides the order comes first, and how it was measured after.
void add_pool_sections(Document& document, const PoolResult& pool) {
  for (const auto add :
       {section::sizing, section::failover, section::holdings, section::options, section::what_if, section::risk,
        section::schedule, section::spend, section::cost, section::triggers, section::demand, section::capacity,
        section::memory, section::pooling, section::replay, section::admission, section::inputs}) {
    add(document, pool);
  }
}

Text dates_text(const PlanResult& all) {
  Text text;
  if (all.plan.as_of) text += say("As of {}.", all.plan.as_of->text());
  if (all.plan.review) text += say("Review on {}.", all.plan.review->text());
  if (any_at_least(all.findings, Severity::kWarning))
    text +=
        say("**Read the findings before signing**: {}.", replaced(findings_count(all.findings), ", no warnings", ""));
  return text;
}

std::string plan_verdict(const PlanResult& all) {
  const Totals& totals = all.totals;
  const std::string cost =
      totals.cost_per_month ? fmt::format(", {} a month", show::money(totals.cost_per_month, all.plan.currency)) : "";
  return fmt::format("{}: {}{}; {}", all.plan.name, all.is_provisional() && totals.replicas ? "provisional, " : "",
                     totals.replicas ? fleet_text(totals.replicas, totals.gpus) + cost : "no size",
                     findings_count(all.findings));
}

}  // namespace

Report plan_report(const PlanResult& plan) {
  auto json = std::async([&] { return json_text(artifact::description().write(plan)); });
  Document document{.title = "Capacity plan: " + plan.plan.name,
                    .alarm = any_at_least(plan.findings, Severity::kError)};
  const bool several = plan.pools.size() > 1;
  document.summary = several ? std::vector{section::fleet_headline(plan)}
                             : std::vector{section::headline(plan.pools[0]), section::trust_text(plan.pools[0]),
                                           section::order_text(plan.pools[0])};
  document.summary.insert(document.summary.end(),
                          {section::money_text(plan), section::choice_text(plan), dates_text(plan)});
  std::erase_if(document.summary, [](const Text& text) { return text.empty(); });
  if (several) {
    section::pools(document, plan);
    section::orders(document, plan);
    section::offers(document, plan);
    section::total_spend(document, plan);
  }
  add_findings(document, plan.findings, several);
  for (const PoolResult& pool : plan.pools) {
    if (several) {
      document.add(Heading{2, "Pool " + pool.resolved.name});
      document.paragraph((section::headline(pool) += section::trust_text(pool)) += section::order_text(pool));
      document.level = 3;
    }
    add_pool_sections(document, pool);
  }
  return {std::move(document), json.get(), plan_verdict(plan), plan.findings};
}

}  // namespace capplan
