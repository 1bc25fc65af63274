// Everything that capplan works out about a plan, which the reports and the saved artifact are written from.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "capplan/analysis/explanation.h"
#include "capplan/findings/grade.h"
#include "capplan/fleet/cluster/cluster.h"
#include "capplan/fleet/evaluate_plan.h"
#include "capplan/fleet/orders/schedule.h"
#include "capplan/operations/admission.h"
#include "capplan/operations/batch.h"
#include "capplan/operations/replay.h"
#include "capplan/whatif/options.h"
#include "capplan/whatif/risk.h"
#include "capplan/whatif/sensitivity.h"
#include "capplan/whatif/triggers.h"

namespace capplan {

/// One pool's evaluation, with every analysis of it. An optional part is empty if the plan lacks what it needs.
struct PoolResult : PoolEvaluation {
  ResolvedPool resolved;
  std::optional<Grade> grade;
  Explanation explanation;
  std::vector<SensitivityRow> sensitivity;
  std::vector<AlternativeRow> alternatives;
  std::string why_not_simulated;  ///< A clause, if the pool was measured and its what-ifs are bounds all the same.
  std::vector<Trigger> triggers;
  Ranking options;
  std::optional<Risk> risk;
  std::optional<Replay> replay;
  std::optional<Watermarks> watermarks;
  std::optional<Admission> admission;
  std::optional<BatchPlan> batch;  ///< A pool in a cluster has its own entries of the cluster's.
  bool is_provisional = false;     ///< The order of the whole plan is withheld, because of this pool or another.
  bool is_cluster = false;         ///< It is a `ClusterResult`.

  /// Returns what its counts of replicas count.
  [[nodiscard]] const char* unit() const { return is_cluster ? "node" : "replica"; }

  /// Returns the pool's own inputs, without any scenario or option.
  [[nodiscard]] const Inputs& inputs() const { return resolved.base.inputs; }
  /// Returns the settings that those inputs came from.
  [[nodiscard]] const Settings& settings() const { return resolved.base.settings; }
};

/// A cluster's evaluation, with its what-ifs, risk and offers. It is a pool whose replicas are nodes, so it has no
/// demand, capacity, triggers or replay.
struct ClusterResult : PoolResult {
  ClusterDetail detail;
  std::vector<size_t> pools;  ///< Their places in `PlanResult::pools`, in the order of `detail`.
};

/// An order, with the pool or the cluster that it is for. A cluster's replicas are nodes.
struct PoolOrder : Order {
  std::string pool;
  bool is_for_cluster = false;
  std::string gpu;
  bool has_lead_time = false;  ///< Without a lead time, the order is assumed to arrive at once.
};

/// The results for all the pools of a plan, and their totals.
struct PlanResult {
  ResolvedPlan plan;  ///< The plan without its pools and clusters, which have moved to the next two.
  std::vector<PoolResult> pools;
  std::vector<ClusterResult> clusters;
  Totals totals;
  std::optional<Totals> totals_rounded_once;  ///< With `factors.rounding: once`, if that could order fewer GPUs.
  std::map<std::string, Totals> by_gpu;
  std::vector<SpendMonth> spend_by_month;
  std::vector<ApiSpend> apis;
  std::vector<PlanOffer> offers;  ///< The options compared across the buyers, if there are several.
  std::vector<PoolOrder> orders;  ///< The orders of all pools, by the day on which they are due.
  Findings findings;              ///< The findings of the plan and all pools, with the most severe first.

  /// Returns what holds and orders GPUs: each cluster, and then each pool outside clusters.
  [[nodiscard]] std::vector<const PoolResult*> buyers() const;

  /// Returns whether the plan is one pool with GPUs of its own.
  [[nodiscard]] bool is_one_pool() const { return pools.size() == 1 && clusters.empty(); }

  /// Returns whether a finding withholds the order.
  [[nodiscard]] bool is_provisional() const { return find_withholding(findings) != nullptr; }
};

/// Evaluates the plan, and then runs every analysis of it. It reads no file and no clock. A plan that cannot work gives
/// a result with an error finding.
PlanResult analyze(ResolvedPlan plan, const SimulationProgress& progress = {});

}  // namespace capplan
