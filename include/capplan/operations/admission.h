#pragma once

#include "capplan/fleet/evaluate.h"
#include "capplan/plan/resolved.h"

namespace capplan {

/// A tenant's share of what the fleet carries, in proportion to its own peak.
struct TenantLimit {
  std::string name;
  Maybe peak_rps;
  double limit_rps = 0;
  Maybe requests_refused;  ///< as shares of its logged traffic
  Maybe limit_tps;
  Maybe tokens_refused;
};

/// Limits for a gateway, so that neither one request nor one tenant can take the fleet past its capacity.
struct Admission {
  Maybe longest_request;  ///< tokens that fit beside a replica's normal load
  Maybe fill_a_replica;
  Maybe longer_in_log;
  double bin_seconds = 0;
  double carries_rps = 0;
  std::vector<TenantLimit> tenants;
};

/// Nothing without a KV check or tenants.
std::optional<Admission> admission_of(const Resolved& resolved, const Result& result);

}  // namespace capplan
