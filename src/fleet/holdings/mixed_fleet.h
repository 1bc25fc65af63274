// What a fleet carries after a failure when its replicas differ in speed, so that counting them is not enough.
#pragma once

#include <vector>

#include "capplan/inputs/inputs.h"

namespace capplan {

/// Some replicas that each serve `rps` requests a second.
struct ReplicasAtRate {
  double rps = 0;
  Count replicas = 0;
};

/// Returns the requests a second that a mixture carries in the failure case. Replicas are placed fastest first, each in
/// the zone with the least capacity so far. The zones with the most capacity are lost, and then the fastest replicas
/// that are left: as many as there are spares, or half of them under 2N.
///
/// For example, one replica of 10 and three of 4 go into two zones as {10} and {4, 4, 4}. The second zone is lost, so
/// the fleet carries 10.
double surviving_rps(const Factors& factors, std::vector<ReplicasAtRate> kinds);

}  // namespace capplan
