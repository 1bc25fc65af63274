// The rules that compare what a plan costs with `cost.max_per_month` and `cost.max_per_1k_good_requests`.
#include "capplan/util/show.h"
#include "findings/rules.h"

namespace capplan {

namespace {

/// Returns the months of the budget's period with the holdings and the orders to sign. An order arrives a day before
/// it is needed, and that day of overlap is left out, so that a renewal at the same price does not break a budget.
std::vector<SpendMonth> list_months_as_signed(const Inputs& inputs, const Result& result) {
  if (!result.order) return {};

  std::vector<Order> orders = result.order->orders_to_sign();
  for (Order& order : orders) ++order.serves.first;
  const FleetTimeline fleet = with_orders(FleetTimeline::of(inputs, result), orders);
  return compute_spend(fleet, result.demand).months;
}

}  // namespace

MonthlyCosts list_monthly_costs(const Inputs& inputs, const PoolEvaluation& pool) {
  MonthlyCosts costs{pool.result.cost.loaded.per_month, pool.result.bill_per_month,
                     list_months_as_signed(inputs, pool.result)};
  if (pool.schedule) costs.scheduled = pool.schedule->spend.months;
  return costs;
}

std::optional<Finding> check_budget(const MonthlyCosts& costs, Maybe limit, const std::string& currency) {
  if (!limit) return std::nullopt;

  constexpr const char* kKey = "cost.max_per_month"_key;
  constexpr const char* kSpendLess = "Choose a cheaper deployment, remove a margin whose risk you accept";
  const auto is_over = [&](Maybe amount) { return amount && exceeds(*amount, *limit); };
  const auto over_budget = [&](std::string_view subject, Maybe amount, std::string_view fix) {
    return finding(
        FindingCode::kOverBudget, kKey,
        fmt::format("{} costs {} per month, which is {} over the limit of {}. {}, or raise cost.max_per_month.",
                    subject, show::money(amount, currency), show::money(*amount - *limit, currency),
                    show::money(limit, currency), fix));
  };

  // If both today's bill and the planned month are over the limit, the larger one is reported.
  if (is_over(costs.bill) && costs.bill > costs.planned) {
    return over_budget("The fleet in service", costs.bill, "Give back the GPUs that the plan does not need");
  }
  if (is_over(costs.planned)) return over_budget("The planned fleet", costs.planned, kSpendLess);

  for (const SpendMonth& month : costs.as_signed) {
    if (month.on_orders > 0.0 && is_over(month.cost)) {
      return over_budget("With the orders to sign, the fleet", month.cost, kSpendLess);
    }
  }

  for (const SpendMonth& month : costs.scheduled) {
    if (!is_over(month.cost)) continue;
    return finding(FindingCode::kSpendOverBudget, kKey,
                   fmt::format("With the scheduled orders, the month that starts on {} costs {}, which is over the "
                               "limit of {}. Review the budget before you place the later orders.",
                               month.starts.text(), show::money(month.cost, currency), show::money(limit, currency)));
  }
  return std::nullopt;
}

void review_unit_cost(Findings& findings, const Inputs& inputs, const Result& result) {
  const Maybe cost = result.cost.loaded.per_1k_good_requests;
  const Maybe limit = inputs.cost.max_per_1k_good_requests;
  if (!cost || !limit || !exceeds(*cost, *limit)) return;

  const std::string& currency = inputs.cost.currency;
  add_finding(
      findings, FindingCode::kOverBudget, "cost.max_per_1k_good_requests"_key,
      "The planned fleet costs {} per 1,000 requests that meet the SLO, which is {} over the limit of {}. Choose a "
      "cheaper deployment, remove a margin whose risk you accept, or raise cost.max_per_1k_good_requests.",
      show::money(cost, currency), show::money(*cost - *limit, currency), show::money(limit, currency));
}

}  // namespace capplan
