#pragma once

#include "capplan/plan/evidence/evidence_store.h"
#include "capplan/plan/plan_file.h"

namespace capplan {

/// Reads the evidence and resolves every pool, scenario and option. Refuses with all the errors of the plan at once.
ResolvedPlan load_plan(const PlanFile& plan, const PlanFile& overrides, const Machine& machine = {},
                       Purpose purpose = Purpose::kSizing);
/// Some layers without a plan around them, for commands that need only a part. Their keys are not checked together.
Resolved load_part(const std::vector<const PlanFile*>& layers, std::shared_ptr<const ModelShape> shape);
/// Refuses a plan in which two pools would read the same metrics.
void check_pools_are_labelled(const ResolvedPlan& plan);

}  // namespace capplan
