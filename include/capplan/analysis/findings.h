#pragma once

#include "capplan/plan/resolved.h"
#include "capplan/stages/evaluate_plan.h"

namespace capplan {

/// What rules a result out: it does not fit, has no capacity, or is over budget.
Findings blocking_findings(const Resolved& resolved, const Result& result);
/// Those, and everything else that the reader of one pool's plan should know.
Findings findings_of(const Resolved& resolved, const Result& result);
/// About what is held, ordered and billed, and about failovers.
Findings fleet_findings(const Resolved& resolved, const PoolEvaluation& pool);
/// How far the logs and benchmarks behind the plan can be trusted.
Findings evidence_findings(const Resolved& resolved, const Result& result);

}  // namespace capplan
