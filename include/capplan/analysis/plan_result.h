#pragma once

#include "capplan/analysis/admission.h"
#include "capplan/analysis/explanation.h"
#include "capplan/analysis/grade.h"
#include "capplan/analysis/options.h"
#include "capplan/analysis/replay.h"
#include "capplan/analysis/risk.h"
#include "capplan/analysis/sensitivity.h"
#include "capplan/analysis/triggers.h"
#include "capplan/stages/evaluate_plan.h"
#include "capplan/stages/schedule.h"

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

  [[nodiscard]] const Inputs& inputs() const { return resolved.base.inputs; }
  [[nodiscard]] const Settings& settings() const { return resolved.base.settings; }
  /// Whether its size rests on an estimate, and so is no order.
  [[nodiscard]] bool is_provisional() const { return grade == Grade::kEstimated; }
};

/// A line of the list of what to order by when.
struct DueOrder {
  std::string pool;
  std::string gpu;
  MaybeDate place_by;
  MaybeDate arrives;
  bool late = false;
  bool projected = false;  ///< a later order of the schedule, and no part of this plan's
  Order size;
  bool provisional = false;
  bool to_sign = true;  ///< this plan's own, or a projected one that is due today or bridges a late delivery
};

struct PlanResult {
  ResolvedPlan plan;  ///< its pools have moved into `pools`
  std::vector<PoolResult> pools;
  Totals totals;
  std::map<std::string, Totals> by_gpu;
  std::vector<SpendMonth> spend_by_month;
  std::vector<ApiSpend> apis;
  std::vector<PlanOffer> offers;  ///< across the pools, where there are several
  std::vector<DueOrder> orders;
  Findings findings;

  [[nodiscard]] bool is_provisional() const { return std::ranges::any_of(pools, &PoolResult::is_provisional); }
};

/// Evaluates the plan, and then everything that is said around it. Pure.
PlanResult analyze(ResolvedPlan plan);

}  // namespace capplan
