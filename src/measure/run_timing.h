// How long the parts of a run take. Every duration follows from the window, the SLO and the latencies that have been
// seen, so that the search suits a server of any speed.
#pragma once

#include "capplan/benchmarks/measured/measured_rates.h"
#include "capplan/measure/workload.h"

namespace capplan::measure {

/// The estimates that the next run is planned with.
struct RunTiming {
  double request_seconds = 0;  ///< How long a request stays in the server.
  double lead_in = 0;          ///< The seconds of load before the window.
  double run_seconds = 0;      ///< How long a run takes if it is not stopped.
  double late_after = 0;       ///< A request that leaves more seconds after its time is late.
  double first_rps = 0;        ///< The rate for each replica that a search starts at.
};

/// Estimates the timing from the record's idle baseline and its runs so far. `bracket` is the verdict on those.
RunTiming estimate_run_timing(const Workload& workload, const MeasurementRecord& record, const RateBracket& bracket);

}  // namespace capplan::measure
