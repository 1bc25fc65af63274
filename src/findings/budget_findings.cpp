// Holds what a plan costs against cost.max_per_month.
#include <fmt/format.h>

#include "capplan/findings/findings.h"
#include "capplan/util/show.h"

namespace capplan {

std::vector<SpendMonth> months_as_signed(const Inputs& inputs, const Result& result) {
  if (!result.order) return {};
  std::vector<Order> orders = result.order->orders_to_sign();
  for (Order& order : orders) ++order.serves.first;
  return spend_of(with_orders(FleetTimeline::of(inputs, result), orders), result.demand).months;
}

std::optional<Finding> budget_finding(const MonthlyCosts& costs, Maybe limit, const std::string& currency) {
  if (!limit) return std::nullopt;
  const auto is_over = [&](Maybe amount) { return amount && exceeds(*amount, *limit); };
  const auto over_budget = [&](std::string_view subject, Maybe amount, std::string_view fix) {
    return finding(FindingCode::kOverBudget, "cost.max_per_month"_key,
                   fmt::format("{} costs {} a month, {} over the limit of {}. {}, or raise the limit.", subject,
                               show::money(amount, currency), show::money(*amount - *limit, currency),
                               show::money(limit, currency), fix));
  };
  constexpr const char* kSpendLess = "Find a cheaper deployment, drop a margin knowingly";
  if (is_over(costs.bill) && costs.bill > costs.planned)
    return over_budget("What is in service", costs.bill, "Give back what the plan does not need");
  if (is_over(costs.planned)) return over_budget("The plan", costs.planned, kSpendLess);

  for (const SpendMonth& month : costs.as_signed) {
    if (month.on_orders > 0.0 && is_over(month.cost))
      return over_budget("With the orders to sign, the fleet", month.cost, kSpendLess);
  }
  const auto later = std::ranges::find_if(costs.scheduled, is_over, &SpendMonth::cost);
  if (later == costs.scheduled.end()) return std::nullopt;
  return finding(FindingCode::kSpendOverBudget, "cost.max_per_month"_key,
                 fmt::format("With the scheduled orders, the month from {} costs {}, which is over the limit of {}.",
                             later->starts.text(), show::money(later->cost, currency), show::money(limit, currency)));
}

}  // namespace capplan
