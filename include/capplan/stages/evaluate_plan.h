#pragma once

#include "capplan/stages/evaluate.h"

namespace capplan {

/// Each sum is unknown if any of its parts is.
struct Totals {
  Maybe replicas = 0.0;
  Maybe gpus = 0.0;
  Maybe cost_per_hour = 0.0;
  Maybe cost_per_month = 0.0;
  Maybe gpus_to_order = 0.0;
  Maybe commitment = 0.0;
  Maybe good_rps = 0.0;  ///< each request once: a prefill pool adds none

  void add(const Inputs& inputs, const Result& result);
  [[nodiscard]] Maybe cost_per_1k_good_requests() const { return per_1k_requests(cost_per_hour, good_rps); }
};

/// A whole plan.
struct PlanEvaluation {
  std::vector<Result> pools;  ///< in the order of the inputs
  Totals totals;
  std::map<std::string, Totals> by_gpu;
};

/// Pure, like `evaluate`, which is its inner step. Whatever one pool means for another is decided here.
PlanEvaluation evaluate_plan(const std::vector<const Inputs*>& pools);

}  // namespace capplan
