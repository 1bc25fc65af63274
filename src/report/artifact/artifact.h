// The artifact is the JSON of a plan's report. It is the record of what was signed, and `diff`, `check` and `export`
// read it back in place of the plan.
#pragma once

#include "capplan/analysis/plan_result.h"
#include "capplan/io/json_output.h"

namespace capplan::artifact {

/// Returns the whole artifact of an analyzed plan.
Json write_document(const PlanResult& plan);

}  // namespace capplan::artifact
