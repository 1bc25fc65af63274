#include <fmt/format.h>

#include "capplan/analysis/findings.h"
#include "capplan/core/show.h"
#include "capplan/stages/forecast.h"

namespace capplan {
namespace {

class FleetReviewer {
 public:
  FleetReviewer(const Inputs& inputs, const PoolEvaluation& pool)
      : in_(inputs), pool_(pool), result_(pool.result), held_(FleetTimeline::of(inputs, pool.result)) {}

  Findings review() {
    review_bill();
    for (const auto& [name, contract] : in_.fleet.holdings) review_holding(name, contract);
    if (!result_.order) return std::move(found_);
    for (size_t i = 0; i < result_.failovers.size(); ++i) review_failover(in_.inflows[i].pool, result_.failovers[i]);
    if (result_.order->for_fleet_in_service) review_runway(result_.order->runway);
    review_overlap();
    review_horizon();
    return std::move(found_);
  }

 private:
  template <typename... Args>
  void add(FindingCode code, std::string key, fmt::format_string<Args...> message, Args&&... args) {
    found_.push_back(finding(code, std::move(key), fmt::format(message, std::forward<Args>(args)...)));
  }

  [[nodiscard]] std::string money(Maybe amount) const { return show::money(amount, in_.cost.currency); }

  void review_bill() {
    const Maybe limit = in_.cost.max_per_month;
    const auto is_over = [&](Maybe amount) { return amount && limit && exceeds(*amount, *limit); };
    if (const Maybe bill = result_.bill_per_month; is_over(bill) && bill > result_.cost.loaded.per_month) {
      add(FindingCode::kOverBudget, "cost.max_per_month"_key,
          "What is in service costs {} a month, {} over the limit of {}. Give back what the plan does not need, or "
          "raise the limit.",
          money(bill), money(*bill - *limit), money(limit));
    }
    if (!pool_.schedule || is_over(result_.bill_per_month) || is_over(result_.cost.loaded.per_month)) return;
    const std::vector<SpendMonth>& months = pool_.schedule->spend.months;
    if (const auto first = std::ranges::find_if(months, is_over, &SpendMonth::cost); first != months.end()) {
      add(FindingCode::kSpendOverBudget, "cost.max_per_month"_key,
          "With the scheduled orders, the month from {} costs {}, which is over the limit of {}.", first->starts.text(),
          money(first->cost), money(limit));
    }
  }

  void review_holding(const std::string& name, const Contract& contract) {
    const std::string key = "fleet.holdings."_key + name;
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
    }
  }

  void review_failover(const std::string& sender, const Failover& failover) {
    const Capacity& capacity = failover.service.capacity;
    if (!failover.service.replica_rate) {
      add(FindingCode::kModelDoesNotFit, "fails_over_to"_key,
          "The requests of {} do not fit on this pool's replicas, so it cannot take them over. Send them elsewhere.",
          sender);
    } else if (capacity.is_far_from_measured() && exceeds(capacity.work, result_.capacity.work)) {
      add(FindingCode::kMixMismatch, "fails_over_to"_key,
          "With the demand of {}, the traffic is heavier than the benchmark, so the failover rests on an estimate: {} "
          "requests/s in place of {}. Measure that mix.",
          sender, show::number(capacity.derated_rps, 3), show::number(capacity.measured_rps));
    }
  }

  void review_runway(const Runway& runway) {
    if (runway.short_now) {
      const Count more = fewest_to_add(held_, Promise(in_, result_).needs(held_, {0, 0}));
      add(FindingCode::kFleetShort, in_.fleet.holdings.empty() ? "fleet.in_service"_key : "fleet.holdings"_key,
          "The fleet in service is short already: it has {}, and today's peak with the plan's margins takes {}. Add "
          "capacity or shed load now.",
          show::plural(held_.in_service(0), "replica"), held_.in_service(0) + more);
    }
    const auto review_delivery = [&](const char* section, const char* noun, const std::string& name,
                                     MaybeDate arrives) {
      if (!runway.runs_out || arrives <= *runway.runs_out + 1) return;
      add(FindingCode::kDeliveryTooLate, section + name,
          "The {} {} arrives on {}, and the fleet runs out on {}. Bring it forward, or rent GPUs in between.", noun,
          name, arrives->text(), runway.runs_out->text());
    };
    for (const auto& [name, delivery] : in_.fleet.on_order)
      review_delivery("fleet.on_order."_key, "order", name, delivery.arrives);
    for (const auto& [name, contract] : in_.fleet.holdings)
      review_delivery("fleet.holdings."_key, "holding", name, contract.starts);
    if (runway.order_by && runway.order_by < in_.as_of) {
      add(FindingCode::kOrderOverdue, "fleet.lead_time"_key,
          "The order was due on {}. Placed now it arrives on {}, {} after the fleet runs out. {}",
          runway.order_by->text(), (*in_.as_of + lead_days(in_.fleet)).text(),
          show::plural(*in_.as_of - *runway.order_by, "day"),
          in_.fleet.on_order.empty() && held_.deliveries_after(0).empty()
              ? "If it has been placed, add it to fleet.on_order."
              : "What is on order does not close that gap.");
    }
  }

  /// An order covers every day from its arrival, and so also the wait for a holding that starts later.
  void review_overlap() {
    const Order& order = *result_.order;
    const Days days = days_to_cover(in_);
    if (in_.fleet.holdings.empty() || order.bridges_until) return;
    for (const Count delivery : held_.deliveries_after(days.first)) {
      if (delivery > days.last) return;
      const Count lasting =
          replicas_to_order(held_, Promise(in_, result_), {delivery, days.last}, result_, *result_.sizing);
      if (lasting >= order.replicas) continue;
      return add(
          FindingCode::kDeliveryTooLate, "fleet.holdings"_key,
          "Of the order's {}, only {} are needed once the delivery of {} has come. Bring that forward, or rent the "
          "rest until then and state them as a holding that ends.",
          show::plural(order.replicas, "replica"), lasting, (*in_.as_of + delivery).text());
    }
  }

  void review_horizon() {
    const Maybe horizon = in_.events.empty() ? in_.factors.horizon_months : in_.factors.horizon_months.value_or(0);
    if (horizon && in_.fleet.lead_time && exceeds(*in_.fleet.lead_time, *horizon * kDaysPerMonth * kDay)) {
      add(FindingCode::kHorizonShorterThanLeadTime, "factors.horizon_months"_key,
          "The horizon of {} ends before an order arrives, which takes {}. Lengthen it to cover that and the wait for "
          "the next order.",
          show::plural(horizon, "month"), show::duration(in_.fleet.lead_time));
    }
  }

  const Inputs& in_;
  const PoolEvaluation& pool_;
  const Result& result_;
  FleetTimeline held_;
  Findings found_;
};

}  // namespace

Findings fleet_findings(const Resolved& resolved, const PoolEvaluation& pool) {
  return FleetReviewer(resolved.inputs, pool).review();
}

}  // namespace capplan
