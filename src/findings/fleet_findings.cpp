#include <fmt/format.h>

#include "capplan/findings/findings.h"
#include "capplan/sizing/forecast.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

class FleetReviewer {
 public:
  FleetReviewer(const Inputs& inputs, const Result& result)
      : in_(inputs), result_(result), held_(FleetTimeline::of(inputs, result)) {}

  Findings review() {
    for (const auto& [key, contract] : in_.fleet.holdings) review_holding(key, contract);
    if (!result_.order) return std::move(found_);
    for (size_t i = 0; i < result_.failovers.size(); ++i) review_failover(in_.inflows[i].pool, result_.failovers[i]);
    if (in_.fleet.holds_any()) review_shortage(*result_.order);
    return std::move(found_);
  }

 private:
  template <typename... Args>
  void add(FindingCode code, std::string key, fmt::format_string<Args...> message, Args&&... args) {
    found_.push_back(finding(code, std::move(key), fmt::format(message, std::forward<Args>(args)...)));
  }

  void review_holding(const std::string& key, const Contract& contract) {
    const std::string name = holding_name(key);
    if (contract.ends && contract.ends <= in_.as_of) {
      return add(FindingCode::kHoldingEnded, key + ".ends",
                 "The holding {} ended on {}, so it counts for nothing. Remove it, or move its end if it was renewed.",
                 name, contract.ends->text());
    }
    if (!contract.has_own_kind || contract.replicas == 0) return;
    const ReplicaService service = service_of(served_by(in_, *contract.overlay), result_.demand.mix);
    if (service.kv.fits == false) {
      add(FindingCode::kModelDoesNotFit, key,
          "The model does not fit on a replica of the holding {}, so it is billed and carries nothing. Check its "
          "replica and model keys.",
          name);
    } else if (service.capacity.is_far_from_measured()) {
      add(FindingCode::kMixMismatch, key,
          "The traffic is heavier than the benchmark of the holding {}, so its capacity is an estimate: {} requests/s "
          "in place of {}. Measure it on this traffic.",
          name, show::number(service.capacity.derated_rps, 3), show::number(service.capacity.measured_rps));
    } else if (service.kv_bound) {
      add(FindingCode::kKvBound, key, "The KV cache limits a replica of the holding {} to {} requests/s, below its {}.",
          name, show::number(service.kv.limit_rps, 3), show::number(service.capacity.derated_rps, 3));
      found_.back().withholds_order = false;
    }
  }

  void review_failover(const std::string& sender, const Failover& failover) {
    const Capacity& capacity = failover.service.capacity;
    if (!failover.service.replica_rate) {
      add(FindingCode::kModelDoesNotFit, "fails_over_to"_key,
          "The requests of {} do not fit on this pool's replicas, so it cannot take them over. Send them elsewhere.",
          sender);
    } else if (capacity.is_far_from_measured() && !result_.capacity.is_far_from_measured()) {
      add(FindingCode::kMixMismatch, "fails_over_to"_key,
          "With the demand of {}, the traffic is heavier than the benchmark, so the failover rests on an estimate: {} "
          "requests/s in place of {}. Measure that mix.",
          sender, show::number(capacity.derated_rps, 3), show::number(capacity.measured_rps));
    }
  }

  /// Raises one finding for each cause: a late delivery, a late order, or else a fleet that is too small today.
  void review_shortage(const OrderPlan& plan) {
    const bool awaits_delivery = review_deliveries(plan);
    const Runway& runway = plan.runway;
    const auto is_overdue = [](const Order& order) { return order.late && !order.is_bridge(); };
    const bool needs_order = std::ranges::any_of(plan.orders, is_overdue);
    if (needs_order && runway.order_by && runway.order_by < in_.as_of) {
      add(FindingCode::kOrderOverdue, "fleet.lead_time"_key,
          "The order was due on {}. Placed now it arrives on {}, {}. {}", runway.order_by->text(),
          (*in_.as_of + lead_days(in_.fleet)).text(),
          runway.short_now ? "and the fleet is short already"
                           : show::plural(*in_.as_of - *runway.order_by, "day") + " after the fleet runs out",
          held_.deliveries_after(0).empty() ? "If it has been placed, add it to fleet.on_order."
                                            : "What is on order does not close that gap.");
    } else if (plan.for_fleet_in_service && (needs_order || !awaits_delivery)) {
      review_today(plan);
    }
  }

  void review_today(const OrderPlan& plan) {
    const Count more = fewest_to_add(held_, Promise(in_, result_).needs(held_, {0, 0}));
    if (more == 0) return;
    add(FindingCode::kFleetShort, "fleet"_key,
        "The fleet in service is short already: it has {}, and today's peak with the plan's margins takes {}. {}",
        show::plural(held_.in_service(0), "replica"), held_.in_service(0) + more,
        plan.runway.short_now ? "Add capacity or shed load now." : "Start the others on the free GPUs of your nodes.");
  }

  /// Returns whether a delivery is late: a bridge waits for it, or the fleet is short before any bridge could arrive.
  bool review_deliveries(const OrderPlan& plan) {
    const FleetTimeline fleet = held_.with_nodes_filled();
    const Promise promise(in_, result_);
    const size_t before = found_.size();
    for (const Count day : fleet.deliveries_after(0)) {
      const Date date = *in_.as_of + day;
      const auto bridge = std::ranges::find(plan.orders, MaybeDate(date), &Order::bridges_until);
      const bool is_bridged = bridge != plan.orders.end() && bridge->to_sign;
      const bool is_too_soon_to_bridge =
          plan.for_fleet_in_service && day <= lead_days(in_.fleet) && promise.first_short(fleet, {day - 1, day - 1});
      if (!is_bridged && !is_too_soon_to_bridge) continue;
      const std::string& key = std::ranges::find(in_.fleet.holdings, MaybeDate(date), [](const auto& entry) {
                                 return entry.second.starts;
                               })->first;
      add(FindingCode::kDeliveryTooLate, key,
          "The delivery {} arrives on {}, and the fleet is short before then. Bring it forward, or {}.",
          holding_name(key), date.text(),
          is_bridged ? "sign the bridge that rents GPUs in between" : "shed load, since no order can arrive sooner");
    }
    return found_.size() > before;
  }

  const Inputs& in_;

  const Result& result_;
  FleetTimeline held_;
  Findings found_;
};

}  // namespace

Findings fleet_findings(const Resolved& resolved, const Result& result) {
  return FleetReviewer(resolved.inputs, result).review();
}

}  // namespace capplan
