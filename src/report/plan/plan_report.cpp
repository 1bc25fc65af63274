#include <fmt/format.h>

#include <future>

#include "capplan/util/encoding.h"
#include "report/artifact/artifact.h"
#include "report/plan/sections.h"

namespace capplan {
namespace {

/// What decides the order comes first, and how it was measured after. Page one has the steps of a plan's only pool.
void add_pool_workings(Document& document, const PoolResult& pool, bool is_alone) {
  section::sizing(document, pool, !is_alone);
  for (const auto add : {section::failover, section::holdings, section::what_if, section::risk, section::schedule,
                         section::options, section::spend, section::cost, section::triggers, section::demand,
                         section::capacity, section::memory, section::pooling, section::inputs})
    add(document, pool);
}

void add_workings(Document& document, const PlanResult& plan) {
  const bool several = plan.pools.size() > 1;
  document.add(Heading{2, "Workings"});
  add_findings(document, plan.findings, several);
  if (!several) return add_pool_workings(document, plan.pools[0], true);
  for (const auto add : {section::pools, section::orders, section::offers, section::total_spend}) add(document, plan);
  for (const PoolResult& pool : plan.pools) {
    document.add(Heading{2, "Pool " + pool.resolved.name});
    document.paragraph(section::headline(pool) += section::order_text(pool));
    add_pool_workings(document, pool, false);
  }
}

void add_operations(Document& document, const PlanResult& plan) {
  document.add(Heading{2, "Operations"});
  for (const PoolResult& pool : plan.pools) {
    const std::string of = plan.pools.size() > 1 ? " of " + pool.resolved.name : "";
    section::replay(document, pool, of);
    section::admission(document, pool, of);
  }
  section::commands(document);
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
  Document document{.title = "Capacity plan: " + clipped(plan.plan.name, 120)};
  section::page_one(document, plan);
  document.page_one = document.blocks.size();
  document.level = 3;
  add_workings(document, plan);
  add_operations(document, plan);
  return {std::move(document), json.get(), plan_verdict(plan), plan.findings};
}

}  // namespace capplan
