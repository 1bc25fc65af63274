// The probability distributions that capplan needs. They come from Boost.Math, whose headers are slow to compile and
// are therefore included only by statistics.cpp.
#pragma once

#include "capplan/util/numbers.h"

namespace capplan {

/// Returns the value that `probability` of a standard normal distribution lies below. For example, 0.975 gives 1.96.
/// The probability has to be above 0 and below 1.
double normal_quantile(double probability);

/// Returns the mean of the Poisson distribution whose counts reach `count` or more with the given probability. The
/// count has to be at least 1, and the probability above 0 and below 1.
double poisson_mean_for_tail(Count count, double probability);

}  // namespace capplan
