#pragma once

#include "capplan/plan/load_plan.h"

namespace capplan {

struct PlanEdit {
  std::string pool;
  std::string key;
  std::optional<Value> value;  ///< none removes the key
};

/// The text of the plan `file` with the edits made, and its comments and layout as they were. The new text is loaded,
/// and refused unless exactly these keys have changed from `before`.
std::string edited_plan(const InputFile& file, const ResolvedPlan& before, const std::vector<PlanEdit>& edits,
                        const Machine& machine);

}  // namespace capplan
