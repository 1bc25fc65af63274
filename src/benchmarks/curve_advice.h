// The findings about a curve of another tool's runs, and the run that its user should make next.
#pragma once

#include <string>

#include "capplan/benchmarks/curve.h"

namespace capplan {

/// Why there is no capacity when the SLO has no limit.
constexpr const char* kNoSloGiven =
    "No SLO was given, so capplan cannot tell which runs pass. Set a limit on TTFT, TPOT, E2E or ITL.";

/// Adds a finding about the key `capacity.from` to the curve, and returns it.
Finding& add_curve_finding(Curve& curve, FindingCode code, std::string message);

/// Adds the finding that says why a curve has no capacity, and chooses the next run.
void explain_no_capacity(Curve& curve);

/// Adds findings about how far a curve's capacity can be trusted, and chooses the next run. `next_rate` is the rate
/// just above the capacity, or null if none was tried.
void review_capacity(Curve& curve, const JudgedRate* next_rate);

}  // namespace capplan
