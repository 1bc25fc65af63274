// Helpers for the tests of plan and check that call the code directly, without a command.
#pragma once

#include <functional>
#include <sstream>
#include <string>
#include <tuple>
#include <vector>

#include "capplan/plan/load_plan.h"
#include "support.h"

namespace capplan::test {

/// Reads a text as a plan or an actuals file that comes through a pipe.
inline PlanFile read_plan_text(const std::string& yaml, KeyScope scope = kInPlan) {
  std::istringstream stream(yaml);
  return read_plan_file(InputFile::from_stream(stream), scope);
}

/// Loads a plan, with --set for each assignment.
inline ResolvedPlan load_plan_text(const std::string& yaml, const Strings& assignments = {}) {
  return load_plan(read_plan_text(yaml), read_assignments(assignments));
}

/// Returns the first pool of `kSmallPlan` with these assignments.
inline ResolvedConfig small_pool_with(const Strings& assignments) {
  return load_plan_text(kSmallPlan, assignments).pools[0].base;
}

/// Returns the layer that some valid assignments of the form KEY=VALUE make.
inline Layer layer_from_assignments(const Strings& assignments) {
  const PlanFile file = read_assignments(assignments);
  refuse_if_any(file.errors);
  return file.top.layer;
}

/// Runs the action, and returns the errors that it throws, or none.
inline Diagnostics errors_thrown_by(const std::function<void()>& action) {
  try {
    action();
    return {};
  } catch (const InputError& error) {
    return error.diagnostics();
  }
}

/// Returns the keys of the errors or findings, joined with spaces.
inline std::string join_keys(const auto& entries) {
  Strings keys;
  for (const auto& entry : entries) keys.push_back(entry.key);
  return join(keys, " ");
}

/// Parses a valid date.
inline Date iso_day(const std::string& text) { return *Date::parse(text); }

}  // namespace capplan::test
