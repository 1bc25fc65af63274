#pragma once

#include "capplan/benchmarks/curve.h"
#include "capplan/fleet/evaluate.h"

namespace capplan {

/// Open-loop runs on one replica.
struct LoadTest {
  std::string model;  ///< "" where unknown
  Slo slo;
  Count prefix_tokens = 0;  ///< shared by all requests, which stands for the cache hit rate
  Count input_tokens = 0;   ///< beside the prefix
  Count output_tokens = 0;
  double burstiness = 1;  ///< the shape of a gamma distribution: 1 is Poisson, and less is burstier
  std::vector<std::pair<double, Count>> runs;  ///< rate and requests
  Maybe planned_rps;                           ///< that the plan counts on
};

/// Runs around the rate that the plan counts on, and over the whole range of an estimate. Needs both mean lengths.
/// `dispersion` is that of the logged arrivals.
LoadTest load_test_of(const Inputs& inputs, const Result& result, Maybe dispersion);
/// The run that a sweep lacks; nothing if it lacks none, or its mix is unknown.
std::optional<LoadTest> next_test_of(const Curve& curve);

}  // namespace capplan
