#pragma once

#include "capplan/benchmarks/measured/measured_rates.h"

namespace capplan::measure {

struct SearchLimits {
  double first_rps = 0;  ///< where to start
  double runs_left = 0;  ///< whole runs that the time still allows
};

struct Step {
  double rps = 0;
  WindowRole window = WindowRole::kBusiest;
  std::string_view purpose;
};

/// The run to make next, from the runs so far and nothing else, so that a saved measurement can go on. Nothing where
/// no further run could help.
std::optional<Step> next_step(const MeasurementRecord& record, const Bracket& bracket, const SearchLimits& limits);

}  // namespace capplan::measure
