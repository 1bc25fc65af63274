// The part of page one that leads from the demand to the GPUs.
#include <fmt/format.h>

#include "capplan/util/encoding.h"
#include "report/page_one/page_one.h"
#include "report/plan/sections.h"

namespace capplan::section {
namespace {

/// Returns the name of the step after the first that adds the most replicas, or "" if none adds any.
std::string find_largest_margin(const PoolResult& pool) {
  constexpr size_t kLongestName = 26;
  const std::vector<SizingStep>& steps = pool.explanation.steps;
  std::string name;
  double most_added = 0;
  for (size_t i = 1; i < steps.size(); ++i) {
    const double added = steps[i].replicas - steps[i - 1].replicas;
    if (added > most_added) {
      most_added = added;
      name = steps[i].name;
    }
  }
  return truncate_text(name, kLongestName);
}

std::vector<Text> make_pool_summary_row(const PoolResult& pool) {
  const Result& result = pool.result;
  std::vector<Text> row = {shorten_name(pool.resolved.name), show::number(result.demand.peak_rps),
                           pool.inputs().capacity.writes_answers() ? show::count(result.demand.output_tps()) : ""};
  if (!result.sizing) {
    row.emplace_back(result.obstacle());
    return row;
  }
  row.insert(row.end(), {show::number(result.replica_rate->rate()), show::count(result.sizing->base),
                         show::count(result.replicas()), show::count(result.gpus()), find_largest_margin(pool)});
  return row;
}

void add_row_for_each_pool(Document& document, const PlanResult& plan) {
  std::vector<const PoolResult*> pools = select_shown_pools(plan);
  std::erase_if(pools, [](const PoolResult* pool) { return pool->inputs().is_in_cluster(); });

  Table table{{"Pool", ">Peak, requests/s", ">Output tokens/s", ">Requests/s per replica", ">Replicas for the peak",
               ">With margins", ">GPUs", "Largest margin"}};
  for (const PoolResult* pool : pools) table.add(make_pool_summary_row(*pool));
  document.table(table);

  Text note;
  if (!pools.empty()) note = "Margins are extra replicas for failures, forecast error and growth.";
  const size_t with_own_gpus = plan.buyers().size() - plan.clusters.size();
  if (pools.size() < with_own_gpus) note += say("The workings have all {}.", show::plural(plan.pools.size(), "pool"));
  document.paragraph(note);
}

void add_row_for_each_cluster(Document& document, const PlanResult& plan) {
  Table table{{"Cluster", "Node", "Busiest day", ">GPUs in use", ">Nodes needed", ">GPUs in them", ">Nodes today"}};
  for (const ClusterResult& cluster : plan.clusters) {
    const Replica& node = cluster.inputs().replica;
    const Result& result = cluster.result;
    table.add({shorten_name(cluster.resolved.name), format_replica_hardware(node.size(), shorten_gpu_name(node.gpu)),
               result.sizing && plan.plan.as_of ? cluster.detail.planned.date.text() : "",
               result.sizing ? show::number(sum_gpus(cluster.detail.planned.replicas)) : "",
               result.sizing ? show::count(result.replicas()) : result.obstacle(),
               result.sizing ? show::count(result.gpus()) : "", show::count(result.replicas_in_service)});
  }
  document.table(table);
  document.paragraph(
      "The GPUs in use include spares. Each zone (data centre) needs its own whole nodes, so some GPUs stay unused.");
}

}  // namespace

void add_steps_summary(Document& document, const PlanResult& plan) {
  constexpr size_t kLongestReason = 48;
  const bool has_one_pool = plan.is_one_pool();
  if (has_one_pool && !plan.pools[0].result.sizing) return;

  document.heading("From demand to GPUs");
  if (has_one_pool) {
    document.table(make_steps_table(plan.pools[0], kLongestReason));
  } else {
    if (!plan.clusters.empty()) add_row_for_each_cluster(document, plan);
    add_row_for_each_pool(document, plan);
  }
}

}  // namespace capplan::section
