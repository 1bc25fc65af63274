#pragma once

#include "capplan/analysis/explanation.h"
#include "capplan/findings/grade.h"
#include "capplan/fleet/evaluate_plan.h"
#include "capplan/fleet/orders/schedule.h"
#include "capplan/operations/admission.h"
#include "capplan/operations/replay.h"
#include "capplan/whatif/options.h"
#include "capplan/whatif/risk.h"
#include "capplan/whatif/sensitivity.h"
#include "capplan/whatif/triggers.h"

namespace capplan {

/// Everything that is said about one pool.
struct PoolResult : PoolEvaluation {
  ResolvedPool resolved;
  std::optional<Grade> grade;
  Explanation explanation;
  std::vector<SensitivityRow> sensitivity;
  std::vector<Trigger> triggers;
  Ranking options;
  std::optional<Risk> risk;
  std::optional<Replay> replay;
  std::optional<Watermarks> watermarks;
  std::optional<Admission> admission;
  bool is_provisional = false;  ///< the order of the whole plan is withheld, for this pool or another

  [[nodiscard]] const Inputs& inputs() const { return resolved.base.inputs; }
  [[nodiscard]] const Settings& settings() const { return resolved.base.settings; }
};

/// An order with the pool that it is for.
struct PoolOrder : Order {
  std::string pool;
  std::string gpu;
  bool has_lead_time = false;  ///< without one, it is only taken to arrive at once
};

struct PlanResult {
  ResolvedPlan plan;  ///< its pools have moved into `pools`
  std::vector<PoolResult> pools;
  Totals totals;
  std::map<std::string, Totals> by_gpu;
  std::vector<SpendMonth> spend_by_month;
  std::vector<ApiSpend> apis;
  std::vector<PlanOffer> offers;  ///< across the pools, where there are several
  std::vector<PoolOrder> orders;  ///< by the day that they are due
  Findings findings;

  [[nodiscard]] bool is_provisional() const { return find_withholding(findings) != nullptr; }
};

/// Evaluates the plan, and then everything that is said around it. Pure.
PlanResult analyze(ResolvedPlan plan);

}  // namespace capplan
