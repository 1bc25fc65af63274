#pragma once

#include "capplan/benchmarks/run_verdict.h"

namespace capplan {

/// An open-loop rate that should be safe, from a closed loop that met the SLO with `concurrency` requests in flight.
/// Real arrivals put a Poisson number in flight, so this is the rate at which that number reaches the concurrency
/// one time in a thousand.
double open_loop_estimate(Count concurrency, double achieved_rps);

}  // namespace capplan
