// Helpers for the direct tests of the arithmetic: small plans as `Inputs`, and tables of expected figures.
#pragma once

#include <initializer_list>
#include <sstream>
#include <string>

#include "capplan/plan/load_plan.h"
#include "random_plan.h"

namespace capplan::test {

/// The expected value of a figure that has to be unknown.
inline constexpr Maybe kUnknownFigure;

/// One row of a table for `check_figures`. Counts and flags convert to figures.
struct ExpectedFigure {
  ExpectedFigure(Maybe actual_value, Maybe expected_value, int source_line = __builtin_LINE())
      : actual(actual_value), expected(expected_value), line(source_line) {}

  Maybe actual;
  Maybe expected;
  int line;
};

/// Checks that each figure is as expected to nine digits, or unknown if it is expected to be. A table compiles much
/// faster than a CHECK for each row, and a failure still names the row's line.
inline void check_figures(std::initializer_list<ExpectedFigure> figures) {
  for (const ExpectedFigure& figure : figures) {
    INFO("the figure on line " << figure.line);
    CHECK(figure.actual.has_value() == figure.expected.has_value());
    if (figure.actual && figure.expected) CHECK(*figure.actual == Approx(*figure.expected).epsilon(1e-9).margin(1e-12));
  }
}

/// Returns a date as its day since kPlanDate.
inline Maybe plan_day(MaybeDate date) {
  if (!date) return std::nullopt;
  return *date - kPlanDate;
}

/// Returns a pool on kPlanDate with this peak, whose replicas have one GPU and serve `rps` each.
inline Inputs make_pool(double peak_rps, double rps) {
  return {.as_of = kPlanDate, .traffic = {.peak_rps = peak_rps}, .capacity = {.rps = rps}};
}

/// Returns a holding that serves from the day `starts` up to the day before `ends`.
inline StatedHolding make_holding(Count replicas, std::optional<Count> starts = {}, std::optional<Count> ends = {}) {
  StatedHolding holding{.replicas = replicas};
  if (starts) holding.starts = kPlanDate + *starts;
  if (ends) holding.ends = kPlanDate + *ends;
  return holding;
}

/// Returns a holding in service whose replicas serve `rps` each.
inline StatedHolding make_holding_at_rate(Count replicas, double rps) {
  return {.replicas = replicas, .overlay = std::make_shared<Inputs>(make_pool(0, rps)), .has_own_kind = true};
}

/// Loads a plan from its text. Throws InputError if it is not valid.
inline ResolvedPlan resolve_yaml(const std::string& yaml) {
  std::istringstream in(yaml);
  return load_plan(read_plan_file(InputFile::from_stream(in)), {});
}

}  // namespace capplan::test
