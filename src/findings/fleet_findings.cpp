// The rules about a pool's holdings, the pools that fail over to it, and the days on which its fleet is short.
#include <cassert>

#include "capplan/sizing/forecast.h"
#include "capplan/util/show.h"
#include "findings/rules.h"
#include "findings/shortages.h"

namespace capplan {
namespace {

/// Reports a holding that has ended, or whose own kind of replica serves less than its benchmark says.
void review_holding(Findings& findings, const Inputs& inputs, const RequestMix& mix, const std::string& key) {
  const StatedHolding& holding = inputs.fleet.holdings.at(key);
  const std::string name = holding_name(key);
  if (review_holding_end(findings, inputs, key) || !holding.has_own_kind || holding.replicas == 0) return;

  const ReplicaService service = compute_replica_service(served_by(inputs, *holding.overlay), mix);
  const Capacity& capacity = service.capacity;
  if (service.kv.fits == false) {
    add_finding(findings, FindingCode::kModelDoesNotFit, key,
                "The model does not fit on a replica of the holding {}. You pay for those GPUs, but they serve no "
                "traffic. Check the holding's replica and model keys.",
                name);
  } else if (capacity.is_far_from_measured()) {
    add_finding(findings, FindingCode::kMixMismatch, key,
                "The traffic's requests take more work than those in the benchmark of the holding {}. The holding's "
                "capacity per replica is therefore only an estimate: {} requests/s instead of the measured {}. Measure "
                "the holding's replica on this traffic.",
                name, show::number(capacity.derated_rps, 3), show::number(capacity.measured_rps));
  } else if (service.kv_bound) {
    Finding& added =
        add_finding(findings, FindingCode::kKvBound, key,
                    "The KV cache limits a replica of the holding {} to {} requests/s, although its GPUs could serve "
                    "{}. The plan uses the lower figure. An fp8 KV cache or more memory would raise the limit.",
                    name, show::number(service.kv.limit_rps, 3), show::number(capacity.derated_rps, 3));
    added.withholds_order = false;
  }
}

/// Reports that the requests of the pool `sender` do not fit here, or that the rate for them is an estimate.
void review_failover(Findings& findings, const Result& result, const std::string& sender, const Failover& failover) {
  const Capacity& capacity = failover.service.capacity;
  if (!failover.service.replica_rate) {
    add_finding(findings, FindingCode::kModelDoesNotFit, "fails_over_to"_key,
                "The requests of {} do not fit on this pool's replicas. This pool therefore cannot take them over in a "
                "failover. Set fails_over_to to another pool.",
                sender);
  } else if (capacity.is_far_from_measured() && !result.capacity.is_far_from_measured()) {
    add_finding(findings, FindingCode::kMixMismatch, "fails_over_to"_key,
                "When {} fails over to this pool, the requests take more work than the benchmark's. The capacity per "
                "replica during a failover is therefore only an estimate: {} requests/s instead of the measured {}. "
                "Measure a replica on the combined traffic.",
                sender, show::number(capacity.derated_rps, 3), show::number(capacity.measured_rps));
  }
}

void review_pool_shortages(Findings& findings, const Inputs& inputs, const Result& result) {
  const FleetTimeline holdings = FleetTimeline::of(inputs, result);
  const FleetTimeline filled = holdings.with_nodes_filled();
  const RequiredCapacity required(inputs, result);
  review_shortages(
      findings,
      {.holdings = holdings,
       .orders = *result.order,
       .unit = "replica",
       .orders_key = "fleet.on_order"_key,
       .is_short_on = [&](Count day) { return required.find_first_short_day(filled, {day, day}).has_value(); },
       .missing_today = fewest_to_add(holdings, required.needs(holdings, {0, 0}))});
}

}  // namespace

Findings review_fleet(const ResolvedConfig& resolved, const Result& result) {
  const Inputs& inputs = resolved.inputs;
  Findings findings;
  for (const auto& [key, holding] : inputs.fleet.holdings) review_holding(findings, inputs, result.demand.mix, key);
  if (!result.order) return findings;

  for (size_t i = 0; i < result.failovers.size(); ++i) {
    review_failover(findings, result, inputs.inflows[i].pool, result.failovers[i]);
  }
  if (inputs.fleet.holds_any() || result.order->for_fleet_in_service) review_pool_shortages(findings, inputs, result);
  return findings;
}

}  // namespace capplan
