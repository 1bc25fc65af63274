#pragma once

#include "capplan/measure/workload.h"

/// Made-up traffic, for a plan that has no log of single requests. The same seed gives the same traffic.
namespace capplan::measure {

/// `count` requests in a random order. Their lengths are evenly spaced quantiles, scaled to the sources' means.
std::vector<Ask> synthetic_asks(const Workload& workload, size_t count, std::uint64_t seed);
/// A window with `count` Poisson arrivals.
Stretch poisson_stretch(const Workload& workload, size_t count, std::uint64_t seed);
/// Makes the request one that this pool's replicas take.
Ask fitted_to_pool(Ask ask, const Workload& workload);

}  // namespace capplan::measure
