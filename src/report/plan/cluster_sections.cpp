// The sections about a cluster: how its pools fill the nodes, what each bears of the cost, and the migrations of a
// plan.
#include <fmt/format.h>

#include <algorithm>

#include "capplan/report/phrases.h"
#include "capplan/util/show.h"
#include "report/plan/sections.h"

namespace capplan::section {
namespace {

/// Returns "2, 2, 1", or "" for a cluster in one zone.
template <typename CountIn>
std::string format_by_zone(const Packing& packing, CountIn count_in) {
  if (packing.nodes_by_zone.size() == 1) return "";
  Strings counts;
  for (size_t zone = 0; zone < packing.nodes_by_zone.size(); ++zone) counts.push_back(std::to_string(count_in(zone)));
  return join(counts, ", ");
}

std::string format_nodes_by_zone(const Packing& packing) {
  return format_by_zone(packing, [&](size_t zone) { return packing.nodes_by_zone[zone]; });
}

std::string format_set_gpus(const ReplicaSet& set) { return show::number(set.gpus * set.replicas); }

Table make_packing_table(const PlanResult& plan, const ClusterResult& cluster) {
  const ClusterUse& use = cluster.detail.planned;
  Table table{{"Pool", ">GPUs per replica", ">Replicas", "By zone", ">GPUs"}};
  for (size_t i = 0; i < cluster.pools.size(); ++i) {
    table.add({plan.pools[cluster.pools[i]].resolved.name, show::number(use.replicas[i].gpus),
               show::count(use.replicas[i].replicas),
               format_by_zone(use.packing, [&](size_t zone) { return use.packing.count_in(i, zone); }),
               format_set_gpus(use.replicas[i])});
  }
  table.add({"Unused", "", "", "", show::number(use.stranded_gpus(cluster.inputs().replica.gpus))});
  table.add({say("**{}**", show::plural(use.packing.nodes, "node")), "", "", format_nodes_by_zone(use.packing),
             say("**{}**", show::count(cluster.result.gpus()))});
  return table;
}

Table make_months_table(const PlanResult& plan, const ClusterResult& cluster, std::span<const ClusterUse> months) {
  const Count gpus_per_node = cluster.inputs().replica.gpus;
  Table table{{"GPUs on"}};
  for (const ClusterUse& month : months) table.headers.push_back(">" + month.date.text());

  const auto add_row = [&](Text label, const auto& format_cell) {
    std::vector<Text>& row = table.rows.emplace_back(std::vector<Text>{std::move(label)});
    for (const ClusterUse& month : months) row.emplace_back(format_cell(month));
  };
  for (size_t i = 0; i < cluster.pools.size(); ++i) {
    add_row(plan.pools[cluster.pools[i]].resolved.name,
            [&](const ClusterUse& use) { return format_set_gpus(use.replicas[i]); });
  }
  add_row("Unused", [&](const ClusterUse& use) { return show::number(use.stranded_gpus(gpus_per_node)); });
  add_row(say("**Nodes needed**"), [](const ClusterUse& use) { return show::count(use.packing.nodes); });
  if (months[0].packing.nodes_by_zone.size() > 1) {
    add_row("By zone", [](const ClusterUse& use) { return format_nodes_by_zone(use.packing); });
  }
  add_row("Nodes in service", [](const ClusterUse& use) { return show::count(use.nodes_in_service); });
  return table;
}

}  // namespace

void add_nodes_section(Document& document, const PlanResult& plan, const ClusterResult& cluster) {
  if (!cluster.result.sizing) return;
  const ClusterUse& use = cluster.detail.planned;

  Text text =
      "capplan sizes each pool by itself, and then packs the replicas into whole nodes, starting with the largest.";
  if (plan.plan.as_of) text += say("Within the horizon, they need the most nodes on {}.", use.date.text());
  text += "You also pay for the GPUs that are left unused on those nodes.";
  if (use.packing.nodes_by_zone.size() > 1) {
    text +=
        "The plan assumes that the nodes are spread over the zones as shown, so put new nodes in the zones that lack "
        "them.";
  }

  document.heading("Nodes");
  document.paragraph(text);
  document.table(make_packing_table(plan, cluster));
}

void add_use_by_month_section(Document& document, const PlanResult& plan, const ClusterResult& cluster) {
  constexpr size_t kMonthsInATable = 6;
  const std::span<const ClusterUse> months = cluster.detail.months;
  if (months.empty() || !plan.plan.as_of) return;

  document.heading("GPUs by month");
  document.paragraph(
      "For each month, the table takes the day that needs the most nodes, and shows the GPUs of each pool.");
  for (size_t first = 0; first < months.size(); first += kMonthsInATable) {
    document.table(
        make_months_table(plan, cluster, months.subspan(first, std::min(kMonthsInATable, months.size() - first))));
  }
}

void add_cost_shares_section(Document& document, const PlanResult& plan, const ClusterResult& cluster) {
  if (cluster.detail.shares.empty()) return;
  const auto money = [&](Maybe amount) { return show::money(amount, plan.plan.currency); };

  Table table{{"Pool", ">Planned GPUs", ">Part", ">Per month as planned", ">Per month today", ">Total spend"}};
  for (size_t i = 0; i < cluster.pools.size(); ++i) {
    const PoolResult& pool = plan.pools[cluster.pools[i]];
    table.add({pool.resolved.name, show::number(pool.result.gpus()), show::percent(cluster.detail.shares[i].share),
               money(pool.result.cost.loaded.per_month), money(pool.result.bill_per_month), money(pool.spend())});
  }
  table.add({say("**Total**"), "", "100%", money(cluster.result.cost.loaded.per_month),
             money(cluster.result.bill_per_month), money(cluster.spend())});

  document.heading("Each pool's part of the cost");
  document.table(table);
  document.paragraph(
      "The pools pay for unused and idle GPUs in proportion to the GPUs that they need. The planned cost is divided by "
      "the pools' planned GPUs, and today's bill by the GPUs that they need today. The total spend is divided month by "
      "month.");
}

void add_migrations_section(Document& document, const PlanResult& plan) {
  Table table{{"Migration", "From", "To", ">Part that moves", "Starts", "Ends"}};
  for (const PoolResult& pool : plan.pools) {
    for (const auto& [name, migration] : pool.inputs().departures) {
      table.add({name, pool.resolved.name, migration.to, show::percent(migration.share), show::date(migration.starts),
                 show::date(migration.ends)});
    }
  }
  if (table.rows.empty()) return;

  document.heading("Migrations");
  document.table(table);
  document.paragraph(
      "The requests move in equal daily steps, and they keep their growth and their forecast error. Each pool is sized "
      "for its own busiest day, so the sum of the pools' replicas is more than ever run at once. The peak that is "
      "shown "
      "for a new pool is what it would serve today if all those requests had already moved.");
}

}  // namespace capplan::section
