#pragma once

#include <functional>

#include "capplan/requests/served.h"

namespace capplan {

/// The minutes whose load was within 5% of each other.
struct LoadBand {
  double rps = 0;  ///< of a replica, at the lower edge
  double requests = 0;
  double attainment = 0;
};

/// What a log with latencies shows about the SLO and about a replica's capacity.
struct Production {
  Maybe attainment;
  Maybe worst_attainment;       ///< of any window with enough requests to tell
  Count worst_start = 0;        ///< epoch seconds
  std::vector<LoadBand> bands;  ///< rising; those with too few requests are left out
  Maybe proven_rps;             ///< holds for a fleet of this size or larger
  Maybe refuted_rps;            ///< the lowest band that fails under the plan's capacity, in more than one incident
};

/// What production is held against.
struct PlannedService {
  Slo slo;
  Mix mix;
  Maybe capacity_rps;
  double window = 300;
  std::function<Maybe(Count second)> replicas;  ///< where the log does not say; unknown for a mixed fleet
  bool is_mixed = false;
};

Production production_of(const ServiceRecord& record, const PlannedService& plan);

}  // namespace capplan
