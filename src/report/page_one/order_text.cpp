// The sentences of page one that say what to order, by when, what that commits, and how long the fleet lasts.
#include <fmt/format.h>

#include "report/page_one/page_one.h"
#include "report/plan/sections.h"

namespace capplan::section {
namespace {

using Orders = std::vector<BuyersOrder>;

/// Returns the phrase that all the orders have in common, or nothing if they differ.
std::optional<std::string> find_common_phrase(const Orders& orders, std::string (*phrase)(const BuyersOrder&)) {
  std::string first = phrase(orders.front());
  if (std::ranges::all_of(orders, [&](const BuyersOrder& order) { return phrase(order) == first; })) return first;
  return std::nullopt;
}

std::string name_ordered_gpu(const BuyersOrder& order) { return order.buyer->inputs().replica.gpu; }

std::string format_named_gpus(Count gpus, const std::string& name) {
  if (name.empty()) return show::plural(gpus, "GPU");
  return fmt::format("{} ({})", show::plural(gpus, "GPU"), shorten_gpu_name(name));
}

/// Returns " now", " by 2026-11-30", or without a lead time " to arrive by 2027-02-22". Returns "" without dates.
std::string phrase_deadline(const BuyersOrder& order) {
  std::string deadline = format_order_deadline(order, order.buyer->inputs().fleet.lead_time.has_value());
  if (deadline.empty() && order.arrives) return " to arrive by " + order.arrives->text();
  return deadline;
}

std::string phrase_term(const BuyersOrder& order) { return format_order_term(order, order.buyer->inputs().cost); }

/// Returns, for example, "18 GPUs (H100) by 2026-11-19, for 12 months, committing $441,504". Several orders are added
/// up, and the phrase has only what holds for all of them.
std::string summarize_orders(const Orders& orders) {
  const BuyersOrder& first = orders.front();
  const bool has_deadline = first.due_now || first.buyer->inputs().fleet.lead_time;
  if (orders.size() == 1 && first.buyer->is_cluster && has_deadline)
    return format_node_order(first, first.buyer->inputs());

  OrderSum sum;
  for (const Order& order : orders) sum.add(order);
  std::string text = format_named_gpus(sum.gpus, find_common_phrase(orders, name_ordered_gpu).value_or(""));

  if (const auto deadline = find_common_phrase(orders, phrase_deadline)) {
    text += *deadline;
  } else if (!phrase_deadline(first).empty()) {
    text += " in steps, the first" + phrase_deadline(first);
  }
  text += find_common_phrase(orders, phrase_term).value_or("");
  if (sum.commitment) text += ", committing " + show::money(sum.commitment, first.buyer->inputs().cost.currency);
  return text;
}

Text recommend_orders(const Orders& orders, bool is_provisional) {
  if (orders.empty())
    return is_provisional ? "As it stands, the plan would order nothing." : say("**Nothing to order now.**");

  const bool are_all_rentals = std::ranges::all_of(orders, &Order::is_bridge);
  if (is_provisional) {
    return say("As it stands, the plan would {} {}.", are_all_rentals ? "rent" : "order", summarize_orders(orders));
  }
  return say("**{} {}.**", are_all_rentals ? "Rent" : "Order", summarize_orders(orders));
}

/// Explains what the recommendation leaves out, or what would puzzle its reader.
Text explain_orders(const Orders& orders) {
  bool lacks_term = false;
  Count unused_gpus = 0;
  for (const BuyersOrder& order : orders) {
    const Inputs& inputs = order.buyer->inputs();
    if (!order.commitment && inputs.cost.hourly()) lacks_term = true;
    unused_gpus += order.gpus - order.replicas * inputs.replica.gpus;
  }

  Text text;
  if (!orders.empty() && orders[0].commitment && !find_common_phrase(orders, phrase_deadline)) {
    // All the orders with the first deadline make up the first step.
    OrderSum first_step;
    for (const BuyersOrder& order : orders) {
      if (phrase_deadline(order) == phrase_deadline(orders[0])) first_step.add(order);
    }
    text +=
        say("The first step commits {}.", show::money(first_step.commitment, orders[0].buyer->inputs().cost.currency));
  }
  if (std::ranges::any_of(orders, &Order::is_bridge) && !std::ranges::all_of(orders, &Order::is_bridge)) {
    text += "That includes a short rental, to cover the time until a late delivery.";
  }
  if (unused_gpus > 0) {
    text += say("GPUs come in whole servers, so {} of them will be unused.", show::count(unused_gpus));
  }
  if (lacks_term)
    text += say("The commitment is unknown, because the plan has no contract length (`cost.term_months`).");
  return text;
}

/// Completes a sentence such as "Your 40 GPUs are …".
std::string say_how_long_it_lasts(const Runway& runway) {
  if (runway.short_now) return "already too few for the peak with the plan's margins";
  if (runway.runs_out) return "enough until " + runway.runs_out->text();
  if (runway.months_left) return "enough for " + format_runway(runway);
  return "enough as long as demand does not grow";
}

/// Says how long the GPUs last that are in service or already on order.
Text describe_holdings_runway(const PoolResult& pool) {
  const FleetTimeline fleet = FleetTimeline::of(pool.inputs(), pool.result);
  MaybeDate last_delivery;
  for (const Holding& holding : fleet.holdings()) {
    if (holding.starts <= 0) continue;
    last_delivery = std::max(last_delivery, MaybeDate(*pool.inputs().as_of + holding.starts));
  }

  if (fleet.in_service(0) == 0) {
    if (!last_delivery) return {};
    return say("Nothing is in service yet, and the last of your earlier orders arrives on {}.", last_delivery->text());
  }

  const OrderPlan& orders = *pool.result.order;
  const Count gpus = fleet.billed_gpus(0);
  return describe_free_gpu_use(orders) +=
         say("Your {}{} {} {}.", show::plural(gpus, "GPU"), last_delivery ? " and those on order" : "",
             gpus == 1 && !last_delivery ? "is" : "are", say_how_long_it_lasts(orders.runway));
}

/// Explains why nothing is ordered, although the plan has more replicas than are held.
Text explain_missing_top_up(const PoolResult& pool) {
  if (pool.inputs().fleet.has_own_terms() || pool.inputs().migrates()) return {};
  const Count owned = FleetTimeline::of(pool.inputs(), pool.result).with_nodes_filled().owned();
  if (owned >= pool.result.sizing->replicas) return {};
  return say("Ordering up to the planned {} now would not make the fleet last any longer.",
             show::plural(pool.result.replicas(), "replica"));
}

/// Says how long a pool's fleet lasts without the `orders_to_sign`. It says the same of the fleet with them, unless the
/// date of the next order will tell the reader as much.
Text describe_runway(const PoolResult& pool, size_t orders_to_sign) {
  Text text = describe_holdings_runway(pool);
  if (orders_to_sign == 0) return text += explain_missing_top_up(pool);

  const Runway& after = pool.result.order->after;
  if (!after.months_left || after.short_now || after.order_by) return text;
  return text += say("With {}, the fleet is {}.", orders_to_sign > 1 ? "these orders" : "this order",
                     say_how_long_it_lasts(after));
}

/// For a pool with no order in the forecast year, says when the next is due, or which key it takes to know.
Text describe_distant_order(const PoolResult& pool) {
  // A date that is over ten years away is not worth asking for.
  constexpr double kMostMonths = 120;
  const Runway& runway = pool.result.order->after;
  if (runway.order_by) return say("Expect to need the next order by {}.", runway.order_by->text());
  if (!runway.months_left || *runway.months_left > kMostMonths) return {};
  return say("For the date of the next order, add `{}`.", pool.inputs().as_of ? "fleet.lead_time"_key : "as_of");
}

Text summarize_free_gpus(const std::vector<const PoolResult*>& buyers) {
  Count replicas = 0;
  for (const PoolResult* buyer : buyers) replicas += buyer->result.order->replicas_on_free_gpus;
  if (replicas == 0) return {};
  return say("Start {} on the free GPUs of your nodes; the workings say when.", show::plural(replicas, "more replica"));
}

}  // namespace

std::vector<BuyersOrder> list_orders(const std::vector<const PoolResult*>& buyers) {
  Orders orders;
  for (const PoolResult* buyer : buyers) {
    if (!buyer->result.order) continue;
    for (const Order& order : buyer->result.order->orders) {
      if (order.to_sign || order.place_by) orders.push_back({order, buyer});
    }
  }
  std::ranges::stable_sort(orders, {}, [](const Order& order) { return std::pair(!order.due_now, order.place_by); });
  return orders;
}

std::string format_order_contents(const BuyersOrder& order) {
  const Replica& unit = order.buyer->inputs().replica;
  if (!order.buyer->is_cluster) return format_named_gpus(order.gpus, unit.gpu);
  return fmt::format("{} in {}", format_named_gpus(order.gpus, unit.gpu), show::plural(order.replicas, "node"));
}

Text describe_orders(const std::vector<const PoolResult*>& buyers) {
  if (std::ranges::any_of(buyers, [](const PoolResult* buyer) { return !buyer->result.order; })) return {};

  const PoolResult& first = *buyers.front();
  const bool is_one_pool = buyers.size() == 1 && !first.is_cluster;
  const Orders all = list_orders(buyers);
  Orders to_sign = all;
  std::erase_if(to_sign, [](const Order& order) { return !order.to_sign; });

  Text text = recommend_orders(to_sign, first.is_provisional);
  text += explain_orders(to_sign);
  text += is_one_pool ? describe_runway(first, to_sign.size()) : summarize_free_gpus(buyers);

  const auto next = std::ranges::find(all, false, &Order::to_sign);
  if (next == all.end()) return is_one_pool ? text += describe_distant_order(first) : text;
  if (first.is_provisional) return text;
  const std::string amount =
      next->commitment ? ", for " + show::money(next->commitment, first.inputs().cost.currency) : "";
  return text +=
         say("Expect to need {} order{}{}.", to_sign.empty() ? "an" : "another", phrase_deadline(*next), amount);
}

}  // namespace capplan::section
