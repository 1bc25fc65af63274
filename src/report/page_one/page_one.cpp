#include "report/page_one/page_one.h"

#include <set>
#include <tuple>

#include "capplan/util/encoding.h"

namespace capplan::section {
namespace {

constexpr size_t kMostPoolsOnPageOne = 6;

}  // namespace

std::string shorten_name(const std::string& name) {
  // Names that are alike often differ at their ends.
  constexpr size_t kKeptAtEachEnd = 12;
  if (name.size() <= 2 * kKeptAtEachEnd + 1) return name;
  return name.substr(0, kKeptAtEachEnd) + "…" + name.substr(name.size() - kKeptAtEachEnd);
}

std::string shorten_gpu_name(const std::string& name) {
  constexpr size_t kLongestGpuName = 20;
  return truncate_text(name, kLongestGpuName);
}

std::vector<const PoolResult*> select_shown_pools(const PlanResult& plan) {
  std::vector<const PoolResult*> pools;
  pools.reserve(plan.pools.size());
  for (const PoolResult& pool : plan.pools) pools.push_back(&pool);
  if (pools.size() <= kMostPoolsOnPageOne) return pools;

  std::set<std::string> ordering;
  for (const PoolOrder& order : plan.orders) {
    if (order.to_sign && !order.is_for_cluster) ordering.insert(order.pool);
  }
  std::set<std::string> withheld;
  for (const Finding& item : plan.findings) {
    if (item.withholds_order && item.variant.empty()) withheld.insert(item.pool);
  }
  std::ranges::stable_sort(pools, std::greater(), [&](const PoolResult* pool) {
    const std::string& name = pool->resolved.name;
    return std::tuple(ordering.contains(name), withheld.contains(name), pool->result.gpus());
  });
  pools.resize(kMostPoolsOnPageOne);
  return pools;
}

std::vector<const PoolResult*> select_shown_buyers(const PlanResult& plan) {
  if (plan.clusters.empty()) return select_shown_pools(plan);
  std::vector<const PoolResult*> buyers = plan.buyers();
  buyers.resize(std::min(buyers.size(), kMostPoolsOnPageOne));
  return buyers;
}

void add_page_one(Document& document, const PlanResult& plan) {
  document.summary = describe_decision(plan);
  document.alarm = plan.is_provisional();
  add_orders_table(document, plan);
  add_costs(document, plan);
  add_alternatives(document, plan);
  add_trust(document, plan);
  add_steps_summary(document, plan);
  add_charts(document, plan);
  add_costliest_changes(document, plan);
  add_when_to_plan_again(document, plan);
}

}  // namespace capplan::section
