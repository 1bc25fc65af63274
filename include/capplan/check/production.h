// Works out what a production log with latencies shows: how well the SLO was met, and the rate of one replica that the
// log proves or refutes.
#pragma once

#include <functional>
#include <vector>

#include "capplan/requests/served.h"

namespace capplan {

/// The minutes of a log in which the load on a replica was about the same. Each band is 5% wide.
struct LoadBand {
  double rps = 0;       ///< The rate of one replica at the lower edge.
  double requests = 0;  ///< Those that could be judged.
  double attainment = 0;
};

/// What a log with latencies shows about the SLO and about a replica's capacity.
struct ProductionEvidence {
  Maybe attainment;
  Maybe worst_attainment;       ///< The lowest of any window with enough requests to tell.
  Count worst_start = 0;        ///< The start of that window, in epoch seconds.
  std::vector<LoadBand> bands;  ///< By rising load. Those with too few requests are left out.
  Maybe proven_rps;             ///< The highest band below any that fails. It holds for a fleet this large or larger.
  Maybe refuted_rps;            ///< The lowest band that fails under the plan's capacity, in more than one incident.
};

/// What the plan expects of production.
struct PlannedService {
  Slo slo;
  RequestMix mix;
  Maybe capacity_rps;
  double window = 300;                          ///< The seconds over which the worst attainment is taken.
  std::function<Maybe(Count second)> replicas;  ///< Those in service at a moment, for a log that does not say.
  bool is_mixed = false;                        ///< The fleet has several kinds of replica, so no rate can be proven.
};

/// Sorts the minutes of a log into bands by the load on each replica, and judges each band against the SLO.
ProductionEvidence judge_production(const SloCountsByMinute& record, const PlannedService& plan);

}  // namespace capplan
