// Puts a plan's report together: page one, the workings, and the advice for operations.
#include <fmt/format.h>

#include <future>

#include "capplan/util/encoding.h"
#include "report/artifact/artifact.h"
#include "report/page_one/page_one.h"
#include "report/plan/sections.h"

namespace capplan {
namespace {

/// What decides the order comes first, and how it was measured comes after. What page one has is not repeated.
void add_pool_workings(Document& document, const PlanResult& plan, const PoolResult& pool) {
  section::add_size_section(document, pool, /*with_steps=*/!plan.is_one_pool());
  section::add_failover_section(document, pool);
  section::add_holdings_section(document, pool);
  section::add_what_if_section(document, pool);
  section::add_alternatives_section(document, pool);
  section::add_risk_section(document, pool);
  section::add_schedule_section(document, pool);
  // A plan without a date has no schedule to list its orders in.
  if (plan.is_one_pool() && !pool.schedule) section::add_all_orders_section(document, plan);
  section::add_options_section(document, pool);
  section::add_cost_section(document, pool);
  if (!section::shows_all_triggers(plan)) section::add_triggers_section(document, pool);
  section::add_demand_section(document, pool);
  section::add_capacity_section(document, pool);
  if (plan.is_one_pool()) section::add_pooling_section(document, plan);
  section::add_inputs_section(document, pool);
}

void add_cluster_workings(Document& document, const PlanResult& plan, const ClusterResult& cluster) {
  document.add(Heading{2, "Cluster " + cluster.resolved.name});
  document.paragraph(section::describe_orders({&cluster}));
  section::add_nodes_section(document, plan, cluster);
  section::add_holdings_section(document, cluster);
  section::add_use_by_month_section(document, plan, cluster);
  section::add_cost_shares_section(document, plan, cluster);
  section::add_what_if_section(document, cluster);
  section::add_risk_section(document, cluster);
  section::add_schedule_section(document, cluster);
  section::add_options_section(document, cluster);
  section::add_cost_section(document, cluster);
  section::add_inputs_section(document, cluster);
}

void add_workings(Document& document, const PlanResult& plan) {
  const bool has_several_pools = !plan.is_one_pool();
  document.add(Heading{2, "Workings"});
  add_findings(document, plan.findings, has_several_pools);
  if (!has_several_pools) return add_pool_workings(document, plan, plan.pools[0]);

  section::add_all_pools_section(document, plan);
  section::add_migrations_section(document, plan);
  section::add_all_orders_section(document, plan);
  section::add_all_offers_section(document, plan);
  section::add_all_spend_section(document, plan);
  section::add_pooling_section(document, plan);
  for (const ClusterResult& cluster : plan.clusters) add_cluster_workings(document, plan, cluster);
  for (const PoolResult& pool : plan.pools) {
    document.add(Heading{2, "Pool " + pool.resolved.name});
    Text text = section::describe_pool_size(pool);
    if (pool.inputs().is_in_cluster()) {
      text += say("It runs on the cluster {}, which orders the nodes.", pool.inputs().cluster);
    } else {
      text += section::describe_orders({&pool});
    }
    document.paragraph(text);
    add_pool_workings(document, plan, pool);
  }
}

void add_operations(Document& document, const PlanResult& plan) {
  document.add(Heading{2, "Operations"});
  section::add_limits_section(document, plan);
  for (const PoolResult& pool : plan.pools) {
    const std::string heading_suffix = plan.pools.size() > 1 ? " of " + pool.resolved.name : "";
    section::add_replay_section(document, pool, heading_suffix);
    section::add_tenant_limits_section(document, pool, heading_suffix);
  }
  for (const PoolResult* buyer : plan.buyers())
    section::add_batch_section(document, *buyer, plan.is_one_pool() ? "" : " on " + buyer->resolved.name);

  document.heading("Next steps");
  document.add(Code{"sh", R"(capplan PLAN -o signed.json                         # save the plan that was signed
capplan export PLAN prometheus-rules -o rules.yaml  # alert when the traffic outgrows it
capplan export PLAN keda -o keda.yaml               # write the recommended autoscaler
capplan chargeback PLAN                             # divide the bill among tenants
capplan export PLAN load-test -o load-test.sh       # test the capacity under load
capplan diff signed.json PLAN                       # see what an edit costs
capplan check PLAN LOG                              # compare it with real traffic
)"});
}

/// Returns one line, such as "chat: 33 replicas (264 GPUs), $578,160 per month; no warnings".
std::string format_plan_verdict(const PlanResult& plan) {
  const Totals& totals = plan.totals;
  std::string size = "no size";
  if (totals.gpus) {
    size = format_fleet(totals.replicas, totals.gpus);
    if (plan.is_provisional()) size = "provisional, " + size;
    if (totals.cost_per_month)
      size += fmt::format(", {} per month", show::money(totals.cost_per_month, plan.plan.currency));
  }
  return fmt::format("{}: {}; {}", plan.plan.name, size, describe_finding_counts(plan.findings));
}

}  // namespace

Report plan_report(const PlanResult& plan) {
  constexpr size_t kLongestName = 120;
  // For a large plan the JSON takes as long as the document, so another thread writes it.
  auto json = std::async([&] { return format_json(artifact::write_document(plan)); });

  Document document{.title = "Capacity plan: " + truncate_text(plan.plan.name, kLongestName)};
  section::add_page_one(document, plan);
  document.page_one = document.blocks.size();
  document.level = 3;
  add_workings(document, plan);
  add_operations(document, plan);
  return {std::move(document), json.get(), format_plan_verdict(plan), plan.findings};
}

}  // namespace capplan
