#pragma once

#include "capplan/fleet/evaluate.h"
#include "capplan/plan/resolved.h"

namespace capplan {

/// What to ask about. With neither, the fleet in service.
struct HeadroomLimit {
  std::optional<Count> gpus;
  Maybe budget;  ///< a month
};

/// What a fleet carries. Rates leave room for the failure case and the forecast error.
struct Headroom {
  std::string plan;
  std::string pool;  ///< "" in a plan without pools
  Inputs inputs;
  HeadroomLimit limit;
  DemandAndCapacity balance;
  Count replicas = 0;
  Count gpus = 0;
  bool is_mixed = false;
  Maybe cost_per_month;
  std::optional<Demand> carried;  ///< nothing where a replica has no capacity
  Maybe peak_rps_with_failover;   ///< that also leaves room for the demand which fails over to it today
  std::optional<Runway> runway;   ///< where the plan has a peak
  Findings findings;

  [[nodiscard]] Maybe requests_per_day() const { return carried ? times(carried->mean_rps, kDay) : std::nullopt; }
  [[nodiscard]] Maybe daily_users() const { return over(requests_per_day(), inputs.traffic.requests_per_user); }
};

/// Refuses a budget without a price, and a question about the fleet in service where there is none.
Headroom headroom_of(const ResolvedPlan& plan, const ResolvedPool& pool, const HeadroomLimit& limit);

}  // namespace capplan
