#include "benchmarks/closed_loop.h"

#include <cassert>

#include "capplan/util/statistics.h"

namespace capplan {

double open_loop_estimate(Count concurrency, double achieved_rps) {
  assert(concurrency >= 1);
  constexpr double kChanceOfReachingConcurrency = 0.001;
  const double safe_mean_in_flight = poisson_mean_for_tail(concurrency, kChanceOfReachingConcurrency);

  // By Little's law, the rate is in proportion to the mean number in flight.
  return safe_mean_in_flight * achieved_rps / concurrency;
}

}  // namespace capplan
