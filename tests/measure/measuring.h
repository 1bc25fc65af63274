#pragma once

#include "capplan/measure/measure.h"
#include "measure/simulated_fleet.h"
#include "support.h"

/// Set-up that the tests of `capplan measure` share.
namespace capplan::test {

constexpr double kLogStart = 1'790'812'800;

/// Poisson arrivals at `rps`, and half as many again from `busy_from` for `busy_seconds`. Prompts have a long tail.
std::vector<TrueRequest> made_up_traffic(unsigned seed, double rps, double seconds, double busy_from,
                                         double busy_seconds);
std::string log_of(const std::vector<TrueRequest>& traffic);

/// The first pool of a plan, loaded as `capplan measure` loads it.
Resolved pool_to_measure(const std::string& yaml);

struct Measured {
  measure::MeasurementOutcome outcome;
  Curve curve;
  std::string json;  ///< the file that it would leave
};

Measured measure_on(SimulatedFleet& fleet, const Resolved& pool, double seconds,
                    const std::optional<MeasurementRecord>& earlier = std::nullopt);

}  // namespace capplan::test
