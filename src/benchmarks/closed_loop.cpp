#include "benchmarks/closed_loop.h"

#include "capplan/util/statistics.h"

namespace capplan {

double open_loop_estimate(Count concurrency, double achieved_rps) {
  return poisson_mean_for_tail(concurrency, 0.001) * achieved_rps / concurrency;
}

}  // namespace capplan
