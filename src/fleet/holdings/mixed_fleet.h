#pragma once

#include "capplan/inputs/inputs.h"

namespace capplan {

/// So many replicas that each serve so many requests a second.
struct ReplicasAtRate {
  double rps = 0;
  Count replicas = 0;
};

/// What a mixture carries in the failure case. Replicas are placed fastest first, each in the zone with the least
/// capacity so far. The zones with the most are lost, and then the fastest spares, or for 2N the faster half.
double surviving_rps(const Factors& factors, std::vector<ReplicasAtRate> kinds);

}  // namespace capplan
