// Limits for a gateway, so that neither one request nor one tenant can take the fleet past its capacity.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "capplan/fleet/evaluate.h"
#include "capplan/plan/resolved.h"

namespace capplan {

/// One tenant's share of what the fleet carries, in proportion to the tenant's own peak.
struct TenantLimit {
  std::string name;
  Maybe peak_rps;
  double limit_rps = 0;
  Maybe requests_refused;  ///< The share of its logged requests that `limit_rps` would have refused.
  Maybe limit_tps;         ///< The limit on prompt and output tokens per second.
  Maybe tokens_refused;    ///< The share of its logged tokens that `limit_tps` would have refused.
};

/// The limits on the length of a request, and on the rate of each tenant.
struct Admission {
  Maybe longest_request;   ///< The most tokens that fit into a replica's KV cache beside its normal load.
  Maybe fill_a_replica;    ///< How many requests of that length fit into an empty KV cache.
  Maybe longer_in_log;     ///< The share of the logged requests that are longer.
  double bin_seconds = 0;  ///< The period over which a tenant's requests are counted against its limit.
  double carries_rps = 0;  ///< What the fleet carries in its failure case, which the tenants share.
  std::vector<TenantLimit> tenants;
};

/// Returns the limits for a pool. Returns nothing if the pool has no size, or has neither a KV check nor tenants.
std::optional<Admission> compute_admission_limits(const ResolvedConfig& resolved, const Result& result);

}  // namespace capplan
