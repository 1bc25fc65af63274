#include "capplan/analysis/snapshot.h"

#include <tuple>
#include "capplan/analysis/plan_result.h"

namespace capplan {

Payments Payments::of(const PoolEvaluation& pool) {
  const Result& result = pool.result;
  Payments payments{result.replicas_in_service == 0 ? 0.0 : result.bill_per_month, pool.spend(), pool.commitment()};
  if (!result.order) {
    payments.next_commitment.reset();
  } else if (const Order* next = result.order->next_forecast()) {
    payments.next_commitment = next->commitment;
  }
  return payments;
}

Snapshot snapshot_of(const PlanResult& result) {
  Snapshot snapshot{.plan = result.plan, .findings = result.findings};
  for (const PoolResult& pool : result.pools) {
    snapshot.plan.pools.push_back(pool.resolved);
    Recorded& recorded = snapshot.recorded[pool.resolved.name] = {pool.result.replicas(), pool.result.gpus(),
                                                                  pool.result.cost.loaded.per_month};
    recorded.from_closed_loops = rests_on_closed_loops(pool.resolved.base);
    recorded.has_fleet_in_service = pool.result.replicas_in_service > 0;
    recorded.payments = Payments::of(pool);
    if (pool.result.order) {
      recorded.runs_out = pool.result.order->runway.runs_out;
      recorded.order_by = pool.result.order->runway.order_by;
    }
    if (!pool.replay) continue;
    for (const ReplayedFleet& fleet : pool.replay->fleets) recorded.minutes_over[fleet.id] = fleet.today.minutes_over;
  }
  return snapshot;
}

std::map<std::string, const Setting*> changes_of(const Resolved& base, const Resolved& variant) {
  std::map<std::string, const Setting*> changes;
  for (const auto& [key, setting] : base.settings) {
    if (!variant.settings.contains(key)) changes[key] = nullptr;
  }
  for (const auto& [key, setting] : variant.settings) {
    const Setting* old = find_setting(base.settings, key);
    const auto facts = [](const Setting& one) {
      return std::tuple(one.value, one.reason, one.low, one.high, one.from_evidence());
    };
    if (old == nullptr || facts(*old) != facts(setting)) changes[key] = &setting;
  }
  return changes;
}

}  // namespace capplan
