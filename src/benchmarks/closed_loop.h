// Estimates an open-loop capacity from a benchmark that only ran at a fixed concurrency.
#pragma once

#include "capplan/util/numbers.h"

namespace capplan {

/// Returns an open-loop rate that should be safe, from a closed loop that met the SLO with `concurrency` requests in
/// flight. Real arrivals put a Poisson number in flight, so this is the rate at which that number reaches the
/// concurrency one time in a thousand. The concurrency has to be at least 1.
double open_loop_estimate(Count concurrency, double achieved_rps);

}  // namespace capplan
