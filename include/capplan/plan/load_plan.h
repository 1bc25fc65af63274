// Turns a plan file and the --set flags into a plan that can be evaluated: reads the evidence that they name, applies
// the layers of each pool, scenario and option, and validates the result.
#pragma once

#include <memory>
#include <vector>

#include "capplan/plan/evidence/evidence_store.h"
#include "capplan/plan/plan_file.h"

namespace capplan {

/// Reads the evidence and resolves every pool, scenario and option. Throws one InputError with all the errors of the
/// plan, including those that were collected when the two files were read.
ResolvedPlan load_plan(const PlanFile& plan, const PlanFile& overrides, const LogReadTuning& machine = {},
                       LoadPurpose purpose = LoadPurpose::kSizing);

/// Resolves the top levels of some files, the weakest first, for commands that need only part of a plan. `shape` may be
/// null. Throws InputError for a bad key or bad evidence, but does not run `validate_settings`.
ResolvedConfig load_part(const std::vector<const PlanFile*>& layers, std::shared_ptr<const ModelShape> shape);

/// Throws InputError if the plan has several pools and their `monitoring` keys do not tell their metrics apart.
void check_pools_are_labelled(const ResolvedPlan& plan);

}  // namespace capplan
