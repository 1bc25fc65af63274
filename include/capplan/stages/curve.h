#pragma once

#include "capplan/core/finding.h"
#include "capplan/stages/run_verdict.h"

namespace capplan {

/// The benchmark to make next.
struct NextRun {
  double rps = 0;
  std::string purpose;
};

/// A sweep against an SLO.
struct Curve {
  Slo slo;
  std::string tool;
  std::string model;
  Strings files;
  std::vector<JudgedRate> rates;  ///< the open-loop ones, rising
  std::optional<JudgedRate> capacity;
  Maybe next_rps;
  Count closed_runs = 0;
  Maybe peak_throughput_rps;
  Mix mix;  ///< of the run at capacity, or else of the one with the most throughput
  Maybe mean_seconds;
  std::optional<NextRun> next_run;
  Findings findings;
  std::string digest;  ///< of the runs, whatever the SLO

  [[nodiscard]] Maybe capacity_rps() const { return capacity ? Maybe(capacity->offered_rps) : std::nullopt; }
};

Curve curve_of(const Sweep& sweep, const Where& where, const Slo& slo);

}  // namespace capplan
