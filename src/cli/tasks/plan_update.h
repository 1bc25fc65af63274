// Turns the result of a check into the new text of the plan file, for `capplan check --write`, and refuses to write
// figures that would make the plan worse than it is.
#pragma once

#include <string>
#include <vector>

#include "capplan/check/check.h"
#include "capplan/plan/evidence/actuals.h"
#include "cli/session.h"

namespace capplan::cli {

/// Throws InputError if none of the observations has a date, or if any comes from a partial reply of Prometheus. Every
/// period counts, because the peak of an earlier one is written too. `path` is the plan's.
void check_actuals_are_writable(const std::string& path, const std::vector<Observation>& observations);

/// Returns the change to the plan file at `path`, which held `original_text` when `plan` was loaded from it. Writes
/// nothing. Throws InputError if the plan has newer figures than the check, if a pool has no actuals of the check's
/// date, or if the file has changed since it was read.
OutputFile prepare_plan_update(const Session& session, const std::string& path, std::string original_text,
                               const ResolvedPlan& plan, const CheckResult& check);

/// Returns the line that tells the user that the plan was written, and whether its order is now withheld.
std::string describe_written_plan(const std::string& path, const CheckResult& check);

}  // namespace capplan::cli
