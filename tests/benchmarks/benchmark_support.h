// Helpers for the direct tests of the benchmarks folder.
#pragma once

#include "capplan/benchmarks/curve.h"
#include "capplan/util/diagnostic.h"
#include "support.h"

namespace capplan::test {

/// Returns whether a figure is known and equal to `expected`, but for rounding.
inline bool is_close_to(Maybe figure, double expected) { return figure && *figure == Approx(expected); }

/// Returns the text of the InputError that `action` throws, or "" if it throws none.
inline std::string benchmark_error(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

/// Returns an SLO with a limit of one second on TTFT.
inline Slo one_second_ttft(Maybe attainment = std::nullopt) {
  Slo slo{.attainment = attainment};
  slo.limits[kTtft] = 1.0;
  return slo;
}

/// Returns an open-loop run in which every request completed.
inline Run make_open_run(double rps, double p99_ttft, double completed = 1000) {
  Run run{.tool = "test", .labels = {{"file", "a"}}, .offered_rps = rps, .achieved_rps = rps, .completed = completed};
  run.latency[kTtft].percentiles[99] = p99_ttft;
  return run;
}

/// Returns the codes of the curve's findings, separated by spaces.
inline std::string curve_finding_codes(const Curve& curve) {
  Strings codes;
  for (const Finding& found : curve.findings) codes.push_back(found.code);
  return join(codes, " ");
}

}  // namespace capplan::test
