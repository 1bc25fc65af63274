#include "findings/shortages.h"

#include <fmt/format.h>

#include <algorithm>

#include "capplan/sizing/forecast.h"
#include "capplan/util/show.h"
#include "findings/rules.h"

namespace capplan {
namespace {

class ShortageReviewer {
 public:
  explicit ShortageReviewer(const ReviewedFleet& fleet)
      : fleet_(fleet), inputs_(fleet.holdings.inputs()), orders_(fleet.orders), holdings_(fleet.holdings) {}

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
    bool is_any_late = false;
    for (const Count day : holdings_.deliveries_after(0)) {
      const Date date = *inputs_.as_of + day;
      const auto bridge = std::ranges::find(orders_.orders, MaybeDate(date), &Order::bridges_until);
      const bool is_bridged = bridge != orders_.orders.end() && bridge->to_sign;
      const bool is_too_soon_to_bridge =
          orders_.for_fleet_in_service && day <= lead_days(inputs_.fleet) && fleet_.is_short_on(day - 1);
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

    const char* advice = "shed load until then, because no new order can arrive sooner";
    if (is_bridged) advice = "sign the short rental that covers the gap";
    add_finding(
        findings, FindingCode::kDeliveryTooLate, delivery->first,
        "The delivery {} arrives on {}, but the fleet is too small before then. Ask for an earlier delivery, or {}.",
        holding_name(delivery->first), date.text(), advice);
  }

  void report_overdue_order(Findings& findings) const {
    const Date today = *inputs_.as_of;
    const Date due = *orders_.runway.order_by;
    const Date arrival = today + lead_days(inputs_.fleet);

    std::string gap = "but the fleet is already too small";
    if (!orders_.runway.short_now) gap = show::plural(today - due, "day") + " after the fleet runs out of capacity";
    std::string advice =
        "The GPUs already on order do not close the gap. Order now, and rent GPUs or shed load until the delivery.";
    if (holdings_.deliveries_after(0).empty())
      advice = fmt::format(
          "If you have already placed the order, add it to {}. Otherwise order now, and rent GPUs or shed load until "
          "the delivery.",
          fleet_.orders_key);
    add_finding(findings, FindingCode::kOrderOverdue, "fleet.lead_time"_key,
                "An order placed now arrives on {}, {}. The SLO is at risk during that gap. {}", arrival.text(), gap,
                advice);
  }

  void review_today(Findings& findings) const {
    const Count missing = fleet_.missing_today;
    if (missing == 0) return;

    const Count in_service = holdings_.in_service(0);
    const char* advice = "Start the missing replicas on the free GPUs of your nodes.";
    if (orders_.runway.short_now) advice = "Add capacity or shed load now.";
    add_finding(findings, FindingCode::kFleetShort, "fleet"_key,
                "The fleet in service is already too small: it has {}, but needs {} for today's peak with the plan's "
                "margins. {}",
                show::plural(in_service, fleet_.unit), in_service + missing, advice);
  }

  const ReviewedFleet& fleet_;
  const Inputs& inputs_;
  const OrderPlan& orders_;
  const FleetTimeline& holdings_;
};

}  // namespace

void review_shortages(Findings& findings, const ReviewedFleet& fleet) { ShortageReviewer(fleet).review(findings); }

bool review_holding_end(Findings& findings, const Inputs& inputs, const std::string& key) {
  const MaybeDate ends = inputs.fleet.holdings.at(key).ends;
  if (!ends || ends > inputs.as_of) return false;

  add_finding(findings, FindingCode::kHoldingEnded, key + ".ends",
              "The holding {} ended on {}, so the plan does not count its GPUs. Remove the holding, or update its end "
              "date if the contract was renewed.",
              holding_name(key), ends->text());
  return true;
}

}  // namespace capplan
