#include "benchmarks/closed_loop.h"

namespace capplan {
namespace {

/// For a mean below the count, where the terms only fall.
double poisson_tail(Count count, double mean) {
  double term = std::exp(count * std::log(mean) - mean - std::lgamma(count + 1.0));
  double sum = 0;
  for (Count next = count + 1; term > sum * 1e-15; ++next) {
    sum += term;
    term *= mean / next;
  }
  return sum;
}

}  // namespace

double poisson_mean_below(Count count, double chance) {
  double low = 0;
  auto high = static_cast<double>(count);
  for (int step = 0; step < 60; ++step) {
    const double middle = (low + high) / 2;
    if (poisson_tail(count, middle) <= chance) {
      low = middle;
    } else {
      high = middle;
    }
  }
  return low;
}

double open_loop_estimate(Count concurrency, double achieved_rps) {
  return poisson_mean_below(concurrency, 0.001) * achieved_rps / concurrency;
}

}  // namespace capplan
