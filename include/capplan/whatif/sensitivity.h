#pragma once

#include "capplan/fleet/evaluate_plan.h"
#include "capplan/plan/resolved.h"

namespace capplan {

/// The whole plan again, with other inputs.
struct SensitivityRow {
  std::string id;
  std::string label;
  std::string input;  ///< what a built-in row varies; "" for a scenario
  Result result;
  Result low;     ///< at the low end of the range of work
  Runway runway;  ///< of the base plan's fleet; with holdings, of those and its order
  Maybe gpu_change;
  Maybe cost_change;
  Maybe low_cost_change;
  Maybe spend;  ///< where something is held
                // Over the budget's period, with the holdings at the prices that they have.
  Maybe spend_change;
  Maybe ordered_gpu_change;
  double factor = 1;  ///< that a built-in row multiplies its input by

  [[nodiscard]] bool is_scenario() const { return input.empty(); }
  /// Whether the row itself lengthens the prompts, so that its cost has no upper bound.
  [[nodiscard]] bool is_open_ended(const Result& base) const {
    return result.capacity.is_upper_bound() && result.demand.mix.prompt > base.demand.mix.prompt;
  }
  /// Whether its change of cost is the top of a range.
  [[nodiscard]] bool is_at_most() const {
    return cost_change > 0.0 && low_cost_change != cost_change && !result.capacity.is_upper_bound();
  }
};

/// The built-in rows that apply, and then the pool's scenarios.
std::vector<SensitivityRow> sensitivity_of(const ResolvedPool& pool, const Result& result);
/// The built-in row that moves the cost most for the size of its change; null where none moves anything.
const SensitivityRow* most_sensitive(const std::vector<SensitivityRow>& rows, const Result& base);
/// `inputs` ready for one figure of its traffic to be changed.
Inputs ready_to_vary(const Inputs& inputs);

}  // namespace capplan
