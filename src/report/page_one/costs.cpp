// The part of page one that says what is paid today, what will be paid, and what the year comes to.
#include <fmt/format.h>

#include "capplan/diff/causes.h"
#include "report/page_one/page_one.h"
#include "report/plan/sections.h"

namespace capplan::section {
namespace {

Figures list_key_amounts(const PlanResult& plan) {
  constexpr double kMonthsInYear = 12;
  const Totals& totals = plan.totals;
  const auto money = [&](Maybe amount) { return show::money(amount, plan.plan.currency); };

  Figures figures;
  figures.named.emplace_back("Per month today", totals.any_in_service ? money(totals.bill_per_month()) : "no fleet");
  if (!totals.spend) {
    figures.named.emplace_back("Per month as planned", money(totals.cost_per_month));
    if (plan.plan.as_of) {
      // The price of a contract is missing, so twelve months of the planned fleet would not be the year's cost.
      figures.named.emplace_back("Total for the year", money(std::nullopt));
    } else {
      figures.named.emplace_back("Per year as planned", money(times(totals.cost_per_month, kMonthsInYear)));
    }
    return figures;
  }

  const SpendMonth& last = plan.spend_by_month.back();
  figures.named.emplace_back("In the month from " + last.starts.text(), money(last.cost));
  figures.named.emplace_back("Total for " + format_budget_period(plan.plan.as_of, plan.spend_by_month.size()),
                             money(totals.spend));
  if (round_to_cents(totals.cash) != round_to_cents(totals.spend))
    figures.named.emplace_back("Cash paid in that time", money(totals.cash));
  return figures;
}

/// Says which costs the amounts include, and whether the total counts on orders that are not signed now.
Text describe_what_is_counted(const PlanResult& plan) {
  const auto has_extras = [](const PoolResult* buyer) { return !buyer->inputs().cost.extras.empty(); };
  Text text = "These amounts are for GPUs only.";
  if (std::ranges::any_of(plan.buyers(), has_extras)) text = "These amounts are for GPUs and the plan's other costs.";
  if (!plan.totals.spend) return text;

  const Date period_ends = plan.plan.as_of->plus_months(static_cast<int>(plan.spend_by_month.size()));
  const auto forecast_orders = std::ranges::count_if(
      plan.orders, [&](const Order& order) { return !order.to_sign && order.arrives < period_ends; });
  if (forecast_orders > 0)
    text += say("The total includes {} expected later{}.", show::plural(forecast_orders, "order"),
                forecast_orders > 1 ? ", of which the table shows the first" : "");
  return text;
}

/// Says how much of the rent that is signed for now is not in the period's total.
Text describe_commitment_after_period(const PlanResult& plan) {
  if (!plan.totals.spend || !plan.totals.commitment) return {};

  Maybe owed = 0.0;
  for (const PoolResult* buyer : plan.buyers()) {
    if (buyer->inputs().cost.purchase.per_gpu) continue;
    owed = plus(owed, sum_owed_after_period(buyer->inputs(), buyer->result.order->orders_to_sign()));
  }
  if (!(owed >= 1.0)) return {};
  return say("Of the orders to sign, {} is paid after that period.", show::money(owed, plan.plan.currency));
}

/// Gives what is really paid for a request, today and over the period. The cost of the planned fleet for today's
/// requests is a figure that nobody pays, so it stays in the workings.
Text describe_unit_costs(const PlanResult& plan) {
  // Today's bill buys all of today's requests only if every fleet is there, and is large enough.
  const auto is_in_service = [](const PoolResult* buyer) {
    const Result& result = buyer->result;
    return result.replicas_in_service > 0 && result.order && !result.order->runway.short_now;
  };
  const Maybe today = plan.totals.bill_per_1k_good_requests();
  const Maybe in_period = plan.totals.spend_per_1k_good_requests();

  Strings costs;
  if (today && std::ranges::all_of(plan.buyers(), is_in_service)) {
    costs.push_back(show::money(today, plan.plan.currency) + " today");
  }
  if (in_period) costs.push_back(show::money(in_period, plan.plan.currency) + " over the period");
  if (costs.empty()) return {};
  return say("Per 1,000 requests served on time, you pay {}.", format_list(costs));
}

}  // namespace

void add_costs(Document& document, const PlanResult& plan) {
  if (!plan.totals.cost_per_month && !plan.totals.bill_per_month()) return;

  Text text = describe_what_is_counted(plan);
  text += describe_commitment_after_period(plan);
  text += describe_unit_costs(plan);

  document.heading("What it costs");
  document.add(list_key_amounts(plan));
  document.paragraph(text);
}

}  // namespace capplan::section
