// Evaluates all the pools and clusters of a plan, follows each through the months ahead, and adds them up.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "capplan/fleet/cluster/cluster.h"

namespace capplan {

/// Sums over several pools and clusters. Each sum is unknown if any of its parts is.
struct Totals {
  Maybe replicas = 0.0;
  Maybe gpus = 0.0;
  Maybe cost_per_hour = 0.0;
  Maybe cost_per_month = 0.0;
  Maybe gpus_to_order = 0.0;
  Maybe commitment = 0.0;
  Maybe good_rps = 0.0;  ///< counts each request once, so a prefill pool adds none

  Maybe bills = 0.0;  ///< for a month of what is in service
  bool any_in_service = false;
  Maybe spend = 0.0;  ///< this and the next two are over the budget's period
  Maybe cash = 0.0;
  Maybe good_requests = 0.0;

  /// Adds a pool's replicas and requests, and its GPUs and money unless it is in a cluster.
  void add(const Inputs& inputs, const PoolEvaluation& pool);

  /// Adds the GPUs and the money of a cluster, or of a pool that has its own.
  void add_hardware(const PoolEvaluation& buyer);

  /// Returns the monthly bill of the pools that have something in service, or nothing if none has.
  [[nodiscard]] Maybe bill_per_month() const { return any_in_service ? bills : std::nullopt; }

  /// Returns what is really spent over the budget's period for each 1,000 good requests in it.
  [[nodiscard]] Maybe spend_per_1k_good_requests() const { return times(safe_divide(spend, good_requests), 1e3); }

  /// Returns today's bill for each 1,000 of today's good requests.
  [[nodiscard]] Maybe bill_per_1k_good_requests() const {
    return per_1k_requests(safe_divide(bill_per_month(), kHoursPerMonth), good_rps);
  }

  /// Returns the cost of the planned fleets for each 1,000 of today's good requests.
  [[nodiscard]] Maybe cost_per_1k_good_requests() const { return per_1k_requests(cost_per_hour, good_rps); }
};

/// The evaluation of a whole plan.
struct PlanEvaluation {
  std::vector<PoolEvaluation> pools;  ///< in the order of the inputs
  Named<ClusterEvaluation> clusters;
  Totals totals;
  std::map<std::string, Totals> by_gpu;
  std::vector<SpendMonth> spend_by_month;  ///< without their lines; empty unless every buyer of GPUs has a schedule
  std::vector<ApiSpend> apis;              ///< those that every pool has a price for
};

/// Evaluates each pool and each cluster, and adds them up. It is pure, like `evaluate`. What one pool means for
/// another's demand is already in their `inflows` and `arrivals`. A pool in a cluster gets its share of that cluster's
/// costs.
PlanEvaluation evaluate_plan(const PoolInputs& pools, const Named<const Inputs*>& clusters = {});

}  // namespace capplan
