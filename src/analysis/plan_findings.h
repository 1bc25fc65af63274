// Gathers the findings of a whole plan. It adds those that need several pools, a pool's orders or a replay of its log.
#pragma once

#include "capplan/analysis/plan_result.h"

namespace capplan {

/// Adds the findings of every pool, and of the pools together, to `plan.findings`, and sorts them by severity. The
/// pools have to be analysed already.
void gather_plan_findings(PlanResult& plan);

}  // namespace capplan
