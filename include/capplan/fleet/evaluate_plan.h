#pragma once

#include "capplan/fleet/orders/schedule.h"

namespace capplan {

/// One pool, now and over time.
struct PoolEvaluation {
  Result result;
  std::optional<Schedule> schedule;
  std::vector<ApiSpend> apis;
  [[nodiscard]] Maybe spend() const { return schedule ? schedule->spend.total : std::nullopt; }
  /// Of the orders to sign.
  [[nodiscard]] Maybe commitment() const;
};

PoolEvaluation evaluate_pool(const Inputs& inputs, Detail detail = Detail::kAll);

/// Each sum is unknown if any of its parts is.
struct Totals {
  Maybe replicas = 0.0;
  Maybe gpus = 0.0;
  Maybe cost_per_hour = 0.0;
  Maybe cost_per_month = 0.0;
  Maybe gpus_to_order = 0.0;
  Maybe commitment = 0.0;
  Maybe good_rps = 0.0;  ///< each request once: a prefill pool adds none

  Maybe bills = 0.0;
  bool any_in_service = false;
  Maybe spend = 0.0;
  Maybe cash = 0.0;
  Maybe good_requests = 0.0;  ///< over the budget's period

  void add(const Inputs& inputs, const PoolEvaluation& pool);
  /// Of the pools that have something in service; unknown if none has.
  [[nodiscard]] Maybe bill_per_month() const { return any_in_service ? bills : std::nullopt; }
  [[nodiscard]] Maybe spend_per_1k_good_requests() const { return times(over(spend, good_requests), 1e3); }
  [[nodiscard]] Maybe cost_per_1k_good_requests() const { return per_1k_requests(cost_per_hour, good_rps); }
};

/// A whole plan.
struct PlanEvaluation {
  std::vector<PoolEvaluation> pools;  ///< in the order of the inputs
  Totals totals;
  std::map<std::string, Totals> by_gpu;
  std::vector<SpendMonth> spend_by_month;  ///< without their lines; none unless every pool has them
  std::vector<ApiSpend> apis;              ///< those that every pool has
};

/// Pure, like `evaluate`, which is its inner step. What one pool means for another is in their `inflows`.
PlanEvaluation evaluate_plan(const std::vector<const Inputs*>& pools);

}  // namespace capplan
