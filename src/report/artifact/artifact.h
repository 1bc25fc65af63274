// The artifact is the JSON of a plan's report. It is the record of what was signed, and `diff`, `check` and `export`
// read it back in place of the plan.
#pragma once

#include "capplan/analysis/plan_result.h"
#include "capplan/io/json_output.h"

namespace capplan::artifact {

/// Returns the whole artifact of an analyzed plan.
Json write_document(const PlanResult& plan);

/// The entry point by which the plan's report asks for its artifact.
struct Writer {
  static Json write(const PlanResult& plan) { return write_document(plan); }
};

/// Returns that entry point.
inline Writer description() { return {}; }

}  // namespace capplan::artifact

namespace capplan {

/// Returns the same as `format_json`.
inline std::string json_text(const Json& json) { return format_json(json); }

}  // namespace capplan
