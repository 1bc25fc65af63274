// The rules about a pool's holdings, the pools that fail over to it, and the days on which its fleet is short.
#include <cassert>

#include "capplan/sizing/forecast.h"
#include "capplan/util/show.h"
#include "findings/rules.h"

namespace capplan {
namespace {

/// Reports a holding that has ended, or whose own kind of replica serves less than its benchmark says.
void review_holding(Findings& findings, const Inputs& inputs, const RequestMix& mix, const std::string& key) {
  const StatedHolding& holding = inputs.fleet.holdings.at(key);
  const std::string name = holding_name(key);
  if (holding.ends && holding.ends <= inputs.as_of) {
    add_finding(findings, FindingCode::kHoldingEnded, key + ".ends",
                "The holding {} ended on {}, so it counts for nothing. Remove it, or move its end if it was renewed.",
                name, holding.ends->text());
    return;
  }
  if (!holding.has_own_kind || holding.replicas == 0) return;

  const ReplicaService service = compute_replica_service(served_by(inputs, *holding.overlay), mix);
  const Capacity& capacity = service.capacity;
  if (service.kv.fits == false) {
    add_finding(findings, FindingCode::kModelDoesNotFit, key,
                "The model does not fit on a replica of the holding {}, so it is billed and carries nothing. Check its "
                "replica and model keys.",
                name);
  } else if (capacity.is_far_from_measured()) {
    add_finding(findings, FindingCode::kMixMismatch, key,
                "The traffic is heavier than the benchmark of the holding {}, so its capacity is an estimate: {} "
                "requests/s in place of {}. Measure it on this traffic.",
                name, show::number(capacity.derated_rps, 3), show::number(capacity.measured_rps));
  } else if (service.kv_bound) {
    Finding& added = add_finding(findings, FindingCode::kKvBound, key,
                                 "The KV cache limits a replica of the holding {} to {} requests/s, below its {}.",
                                 name, show::number(service.kv.limit_rps, 3), show::number(capacity.derated_rps, 3));
    added.withholds_order = false;
  }
}

/// Reports that the requests of the pool `sender` do not fit here, or that the rate for them is an estimate.
void review_failover(Findings& findings, const Result& result, const std::string& sender, const Failover& failover) {
  const Capacity& capacity = failover.service.capacity;
  if (!failover.service.replica_rate) {
    add_finding(findings, FindingCode::kModelDoesNotFit, "fails_over_to"_key,
                "The requests of {} do not fit on this pool's replicas, so it cannot take them over. Send them "
                "elsewhere.",
                sender);
  } else if (capacity.is_far_from_measured() && !result.capacity.is_far_from_measured()) {
    add_finding(findings, FindingCode::kMixMismatch, "fails_over_to"_key,
                "With the demand of {}, the traffic is heavier than the benchmark, so the failover rests on an "
                "estimate: {} requests/s in place of {}. Measure that mix.",
                sender, show::number(capacity.derated_rps, 3), show::number(capacity.measured_rps));
  }
}

/// Explains why a fleet is short, with one finding for each cause: a late delivery, a late order, or else a fleet
/// that is too small today.
class ShortageReviewer {
 public:
  ShortageReviewer(const Inputs& inputs, const Result& result)
      : inputs_(inputs),
        orders_(*result.order),
        holdings_(FleetTimeline::of(inputs, result)),
        required_(inputs, result) {}

  void review(Findings& findings) const {
    const bool awaits_late_delivery = review_deliveries(findings);
    const bool needs_late_order =
        std::ranges::any_of(orders_.orders, [](const Order& order) { return order.late && !order.is_bridge(); });
    const MaybeDate order_by = orders_.runway.order_by;

    if (needs_late_order && order_by && order_by < inputs_.as_of) {
      report_overdue_order(findings);
    } else if (orders_.for_fleet_in_service && (needs_late_order || !awaits_late_delivery)) {
      review_today(findings);
    }
  }

 private:
  /// Reports each late delivery, and returns whether there is one. A delivery is late if a bridge has to be signed
  /// for the time before it, or if the fleet is short before any bridge could arrive.
  bool review_deliveries(Findings& findings) const {
    const FleetTimeline fleet = holdings_.with_nodes_filled();
    bool is_any_late = false;
    for (const Count day : fleet.deliveries_after(0)) {
      const Date date = *inputs_.as_of + day;
      const auto bridge = std::ranges::find(orders_.orders, MaybeDate(date), &Order::bridges_until);
      const bool is_bridged = bridge != orders_.orders.end() && bridge->to_sign;
      const bool is_too_soon_to_bridge = orders_.for_fleet_in_service && day <= lead_days(inputs_.fleet) &&
                                         required_.find_first_short_day(fleet, {day - 1, day - 1});
      if (!is_bridged && !is_too_soon_to_bridge) continue;

      report_late_delivery(findings, date, is_bridged);
      is_any_late = true;
    }
    return is_any_late;
  }

  void report_late_delivery(Findings& findings, Date date, bool is_bridged) const {
    const auto starts_then = [&](const auto& entry) { return entry.second.starts == date; };
    const auto delivery = std::ranges::find_if(inputs_.fleet.holdings, starts_then);
    assert(delivery != inputs_.fleet.holdings.end());

    const char* advice = "shed load, since no order can arrive sooner";
    if (is_bridged) advice = "sign the bridge that rents GPUs in between";
    add_finding(findings, FindingCode::kDeliveryTooLate, delivery->first,
                "The delivery {} arrives on {}, and the fleet is short before then. Bring it forward, or {}.",
                holding_name(delivery->first), date.text(), advice);
  }

  void report_overdue_order(Findings& findings) const {
    const Date today = *inputs_.as_of;
    const Date due = *orders_.runway.order_by;
    const Date arrival = today + lead_days(inputs_.fleet);

    std::string gap = "and the fleet is short already";
    if (!orders_.runway.short_now) gap = show::plural(today - due, "day") + " after the fleet runs out";
    const char* advice = "What is on order does not close that gap.";
    if (holdings_.deliveries_after(0).empty()) advice = "If it has been placed, add it to fleet.on_order.";
    add_finding(findings, FindingCode::kOrderOverdue, "fleet.lead_time"_key,
                "The order was due on {}. Placed now it arrives on {}, {}. {}", due.text(), arrival.text(), gap,
                advice);
  }

  void review_today(Findings& findings) const {
    const Count missing = fewest_to_add(holdings_, required_.needs(holdings_, {0, 0}));
    if (missing == 0) return;

    const Count in_service = holdings_.in_service(0);
    const char* advice = "Start the others on the free GPUs of your nodes.";
    if (orders_.runway.short_now) advice = "Add capacity or shed load now.";
    add_finding(findings, FindingCode::kFleetShort, "fleet"_key,
                "The fleet in service is short already: it has {}, and today's peak with the plan's margins takes {}. "
                "{}",
                show::plural(in_service, "replica"), in_service + missing, advice);
  }

  const Inputs& inputs_;
  const OrderPlan& orders_;
  FleetTimeline holdings_;
  RequiredCapacity required_;
};

}  // namespace

Findings review_fleet(const ResolvedConfig& resolved, const Result& result) {
  const Inputs& inputs = resolved.inputs;
  Findings findings;
  for (const auto& [key, holding] : inputs.fleet.holdings) review_holding(findings, inputs, result.demand.mix, key);
  if (!result.order) return findings;

  for (size_t i = 0; i < result.failovers.size(); ++i) {
    review_failover(findings, result, inputs.inflows[i].pool, result.failovers[i]);
  }
  if (inputs.fleet.holds_any()) ShortageReviewer(inputs, result).review(findings);
  return findings;
}

}  // namespace capplan
