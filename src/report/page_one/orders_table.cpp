// Page one's table of orders: what to order, by when, when it arrives, for how long, and the commitment.
#include "report/page_one/page_one.h"
#include "report/plan/sections.h"

namespace capplan::section {
namespace {

Text label_order_status(const BuyersOrder& order) {
  if (!order.to_sign) return "Expected later";
  return order.buyer->is_provisional ? "Provisional" : say("**To sign**");
}

std::string format_term_cell(const BuyersOrder& order) {
  const Prices& prices = order.buyer->inputs().cost;
  if (order.is_bridge()) return "until " + show::date(order.bridges_until);
  if (prices.purchase.per_gpu) return "bought";
  return prices.term_months ? show::plural(prices.term_months, "month") : "unknown";
}

std::vector<Text> make_order_row(const BuyersOrder& order, bool with_buyer) {
  const Inputs& inputs = order.buyer->inputs();
  // Without a lead time, the plan knows only the day on which the GPUs are needed.
  const bool is_deadline_known = order.due_now || (order.place_by && inputs.fleet.lead_time);
  std::string arrives = "unknown";
  if (order.arrives && inputs.fleet.lead_time) arrives = order.arrives->text();
  if (order.arrives && !is_deadline_known) arrives = "needed by " + order.arrives->text();

  return {label_order_status(order),
          with_buyer ? shorten_name(order.buyer->resolved.name) : "",
          format_order_contents(order),
          is_deadline_known ? format_order_due(order) : "unknown",
          arrives,
          format_term_cell(order),
          show::money(order.commitment, inputs.cost.currency)};
}

}  // namespace

void add_orders_table(Document& document, const PlanResult& plan) {
  const std::vector<const PoolResult*> buyers = plan.buyers();
  std::vector<BuyersOrder> orders = list_orders(buyers);
  const auto forecast = std::ranges::stable_partition(orders, &Order::to_sign);
  if (!forecast.empty()) orders.erase(forecast.begin() + 1, forecast.end());

  Table table{{"Order", "For", "What", "Order by", "Arrives", "Term", ">Commitment"}};
  for (const BuyersOrder& order : orders) table.add(make_order_row(order, buyers.size() > 1));
  document.table(table);

  const auto lacks_lead_time = [](const BuyersOrder& order) { return !order.buyer->inputs().fleet.lead_time; };
  if (plan.totals.spend && std::ranges::any_of(orders, lacks_lead_time)) {
    document.paragraph(
        say("Where the plan has no delivery time (`fleet.lead_time`), it assumes that GPUs arrive at once."));
  }
}

}  // namespace capplan::section
