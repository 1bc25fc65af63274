// Lists the changes of a plan that do not move its size: names, dates, reasons, ranges, scenarios and options.
#pragma once

#include "capplan/diff/diff.h"

namespace capplan {

/// Adds the changes of the plan's name and review date to `diff.remarks`.
void add_plan_remarks(Diff& diff, const ResolvedPlan& before, const ResolvedPlan& after);

/// Adds the changes of a pool's reasons, ranges, scenarios and options to `diff.remarks`, and counts the inputs that
/// stayed the same.
void add_input_remarks(Diff& diff, const ResolvedPool& before, const ResolvedPool& after);

/// Adds the changes of a pool's dates to `diff.dates`, and those of its replay to `diff.remarks`.
void add_result_remarks(Diff& diff, const std::string& pool, const RecordedResult& before, const RecordedResult& after);

}  // namespace capplan
