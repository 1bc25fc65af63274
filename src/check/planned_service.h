// What the check compares a log's latencies with, and what it says where they cannot tell enough.
#pragma once

#include "capplan/check/production.h"
#include "capplan/check/replan.h"

namespace capplan {

/// Returns the plan's SLO, request lengths and capacity, with the number of replicas that served on each day.
PlannedService build_planned_service(const ResolvedConfig& plan, const Replan& replan);

/// Returns a finding for each thing that keeps a log's latencies from telling more, such as a missing unit.
Findings list_service_caveats(const SloCountsByMinute& record, const PlannedService& planned,
                              const ProductionEvidence& production);

}  // namespace capplan
