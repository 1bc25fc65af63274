#pragma once

#include "capplan/check/replan.h"

/// The edits that bring a plan file up to date after a check.
namespace capplan {

/// What a check has found for one pool, beside its replan.
struct CheckOutcome {
  const PoolActuals& actuals;  ///< of the latest period
  const Strings& sources;      ///< that those came from
  Maybe refuted_rps;           ///< at the plan's lengths
};

/// What to change in the plan file for it to become `replan.actual`. A plan that reads a log goes on doing so.
std::vector<KeyChange> list_edits(const Resolved& plan, const Replan& replan, const CheckOutcome& outcome);

}  // namespace capplan
