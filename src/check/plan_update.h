// Decides which keys of a plan file have to change after a check. `apply_plan_edits` then changes the text.
#pragma once

#include <vector>

#include "capplan/check/replan.h"

namespace capplan {

/// What the latest period of a check has shown about one pool.
struct LatestPeriod {
  const PoolActuals& actuals;
  const Strings& sources;  ///< The files that the actuals came from.
  Maybe refuted_rps;       ///< The rate that production refutes, at the plan's request lengths.
};

/// Returns what to change in the plan file for it to become `replan.actual`. A plan that reads a log goes on doing so.
std::vector<KeyChange> list_edits(const ResolvedConfig& plan, const Replan& replan, const LatestPeriod& latest);

}  // namespace capplan
