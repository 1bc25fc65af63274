#include <fmt/format.h>

#include "capplan/sizing/forecast.h"
#include "report/plan/sections.h"

namespace capplan::section {
namespace {

std::string zones_text(const PoolResult& pool) {
  const std::vector<Count> zones = spread_over_zones(pool.inputs().factors, pool.result.sizing->replicas);
  if (zones.size() == 1) return "";
  return fmt::format(", {} in each of {} zones",
                     zones.front() == zones.back() ? show::count(zones[0])
                                                   : show::count(zones.back()) + " or " + show::count(zones[0]),
                     zones.size());
}

Text winner_text(const PoolResult& pool) {
  const Candidate* winner = pool.options.ranked(1);
  if (winner == nullptr || winner->own || pool.options.as_offers) return {};
  return say("The option {} ranks first, at {} a month.", winner->name,
             show::money(winner->result.cost.loaded.per_month, pool.inputs().cost.currency));
}

/// The end of "The replicas in service ...".
std::string lasts_text(const Runway& runway, Count replicas) {
  const char* s = replicas == 1 ? "s" : "";
  if (runway.short_now) return replicas == 1 ? "is short already" : "are short already";
  if (runway.runs_out) return fmt::format("last{} until {}", s, runway.runs_out->text());
  return runway.months_left ? fmt::format("last{} {}", s, runway_text(runway))
                            : fmt::format("hold{} while demand does not grow", s);
}

Text next_order_text(const PoolResult& pool, const Runway& runway, std::string_view which) {
  if (runway.order_by) {
    const char* pattern = pool.is_provisional ? "With a lead time of {}, {} would be due on {}."
                                              : "With a lead time of {}, **place {} by {}**.";
    // The fleet may also fall below fleet.min_replicas, which the list of orders knows and the runway does not.
    const Order* next = pool.result.order->next_forecast();
    const Date due = next == nullptr ? *runway.order_by : *next->place_by;
    return say(pattern, show::duration(pool.inputs().fleet.lead_time), which, due.text());
  }
  if (!runway.months_left || *runway.months_left > 120) return {};
  return say("For the date of {}, add `{}`.", which, pool.inputs().as_of ? "fleet.lead_time"_key : "as_of");
}

Text expected_order_text(const PoolResult& pool) {
  const Order* next = pool.result.order->next_forecast();
  if (next == nullptr || !pool.schedule || pool.is_provisional) return {};
  return say("As forecast, it will be {}{}.", fleet_text(next->replicas, next->gpus),
             next->commitment ? " and commit " + show::money(next->commitment, pool.inputs().cost.currency) : "");
}

/// One order to sign, and what it costs.
Text purchase_text(const PoolResult& pool, const Order& order) {
  const Inputs& in = pool.inputs();
  const std::string phrase = order_phrase(order, in.fleet.lead_time.has_value());
  Text text = pool.is_provisional ? say("As it stands, it would {} {}.", order.is_bridge() ? "rent" : "order", phrase)
                                  : say("**{} {}.**", order.is_bridge() ? "Rent" : "Order", phrase);
  if (const Count spare = order.gpus - order.replicas * in.replica.gpus; spare > 0)
    text += say("Whole nodes account for {} of the GPUs.", show::count(spare));
  Strings effects;
  if (order.added_per_month && order.replicas != pool.result.sizing->replicas && !order.is_bridge())
    effects.push_back(fmt::format("adds {} a month", show::money(order.added_per_month, in.cost.currency)));
  const bool has_term = !in.cost.purchase.per_gpu && !order.is_bridge();
  if (order.commitment)
    effects.push_back(fmt::format("commits {}{}", show::money(order.commitment, in.cost.currency),
                                  has_term ? " over " + show::plural(in.cost.term_months, "month") : ""));
  if (!effects.empty()) text += say("The {} {}.", order.is_bridge() ? "bridge" : "order", listed(effects));
  return text;
}

/// Every order to sign, and then what holds for all of them.
Text purchases_text(const PoolResult& pool) {
  const Inputs& in = pool.inputs();
  const std::vector<Order> orders = pool.result.order->orders_to_sign();
  const OrderSum sum = pool.result.order->to_sign();
  Text text;
  for (const Order& order : orders) text += purchase_text(pool, order);
  if (orders.size() > 1 && sum.commitment)
    text += say("Together they commit {}.", show::money(sum.commitment, in.cost.currency));
  if (!sum.commitment && in.cost.hourly()) text += say("What it commits is unknown without `cost.term_months`.");
  if (!in.replica.gpu.empty()) text += say("A replica is {}.", replica_text(in.replica.gpus, in.replica.gpu));
  if (const MaybeDate arrives = arrival_if_placed_today(in, sum))
    text += say("Placed on {}, {} on {}.", in.as_of->text(), orders.size() > 1 ? "an order arrives" : "it arrives",
                arrives->text());
  return text;
}

/// Why nothing is ordered, although the plan has more replicas than are held.
Text useless_top_up_text(const PoolResult& pool) {
  if (pool.inputs().fleet.has_own_terms()) return {};
  const Count held = FleetTimeline::of(pool.inputs(), pool.result).with_nodes_filled().owned();
  if (held >= pool.result.sizing->replicas) return {};
  return say("Going up to the planned {} would not make the fleet last a day longer.",
             show::count(pool.result.replicas()));
}

/// How long what is held lasts.
Text holdings_text(const PoolResult& pool) {
  const FleetTimeline held = FleetTimeline::of(pool.inputs(), pool.result);
  Count coming = 0;
  MaybeDate complete;
  for (const Holding& holding : held.holdings()) {
    if (holding.starts <= 0) continue;
    coming += holding.replicas;
    complete = std::max(complete, MaybeDate(*pool.inputs().as_of + holding.starts));
  }
  const OrderPlan& plan = *pool.result.order;
  if (!plan.for_fleet_in_service)
    return complete ? say("Nothing is in service, and what is on order is complete on {}.", complete->text()) : Text();
  const Count serving = held.in_service(0);
  Strings beside;
  if (coming > 0) beside.push_back(show::count(coming) + " on order");
  if (plan.replicas_on_free_gpus > 0) beside.emplace_back("the free GPUs");
  return free_gpus_text(plan) +=
         say("The {} in service{} {}.", show::plural(serving, "replica"),
             beside.empty() ? "" : fmt::format(", with {},", listed(beside)), lasts_text(plan.runway, serving));
}

/// What the size could be, where the capacity is carried over to other traffic.
Text estimate_text(const PoolResult& pool) {
  const Capacity& capacity = pool.result.capacity;
  if (rests_on_closed_loops(pool.resolved.base))
    return "The size is an estimate, because the benchmark has only closed loops.";
  if (!capacity.is_estimate() &&
      !(pool.result.window_factor() > kMixSlack && pool.result.window->capacity.is_estimate()))
    return {};
  const std::string range =
      range_text(show::count(pool.explanation.fewest_replicas), show::count(pool.explanation.most_replicas));
  const std::string size = capacity.is_upper_bound() ? or_more(show::count(pool.result.replicas())) : range;
  return say("The size is an estimate{}, because the traffic is unlike the benchmark's.",
             has(size, " ") ? " (" + size + " replicas)" : "");
}

}  // namespace

std::string grade_text(const PoolResult& pool) {
  const Curve* curve = curve_in_use(pool.resolved.base);
  if (pool.grade == Grade::kReplayed) return "replayed on this log";
  if (pool.grade == Grade::kTyped) return "typed into the plan";
  if (pool.grade == Grade::kEstimated)
    return rests_on_closed_loops(pool.resolved.base) ? "estimated from closed loops" : "estimated from other traffic";
  if (curve == nullptr || !curve->record) return "benchmarked on other traffic";
  return curve->record->log_digest.empty() ? "benchmarked on synthetic traffic" : "benchmarked on another log";
}

Text headline(const PoolResult& pool) {
  const Result& result = pool.result;
  const std::string& currency = pool.inputs().cost.currency;
  if (!result.sizing) {
    return say("**No fleet can be sized: {}.**",
               result.kv.fits == false ? "the model does not fit on its GPUs" : "no benchmark run shows the SLO met") +=
           winner_text(pool);
  }
  const UnitCosts& cost = result.cost.loaded;
  const std::string zones = zones_text(pool);
  const bool has_holdings = pool.inputs().fleet.has_own_terms();
  Text text = say(
      has_holdings ? "{} {}{}{}." : "**{} {}{}{}.**",
      pool.is_provisional ? "Provisional:"
      : has_holdings      ? "Bought anew, the fleet would be"
                          : "Run",
      fleet_text(result.replicas(), result.gpus()), zones,
      cost.per_month ? fmt::format("{} for {} a month", zones.empty() ? "" : ",", show::money(cost.per_month, currency))
                     : "");
  if (cost.per_1k_good_requests)
    text += say("That is {} per 1,000 good requests.", show::money(cost.per_1k_good_requests, currency));
  text += estimate_text(pool);
  if (pool.risk && pool.risk->moves_size())
    text += say("Given the stated ranges, **the chance that this fleet holds is {}**.",
                show::percent(pool.risk->chance_holds, 2));
  return text += winner_text(pool);
}

Text order_text(const PoolResult& pool) {
  if (!pool.result.order) return {};
  const OrderPlan& plan = *pool.result.order;
  if (plan.to_sign().replicas == 0) {
    Text text =
        pool.is_provisional ? Text("As it stands, it would order nothing now.") : say("**Nothing to order now.**");
    (text += holdings_text(pool)) += useless_top_up_text(pool);
    return (text += next_order_text(pool, plan.after, "the next order")) += expected_order_text(pool);
  }
  Text text = purchases_text(pool) += holdings_text(pool);
  if (!plan.after.months_left || plan.after.short_now) return text;
  text += say("With {} the fleet {}.", plan.orders_to_sign().size() > 1 ? "these orders" : "this order",
              lasts_text(plan.after, 1));
  return text += next_order_text(pool, plan.after, "the order after this one");
}

}  // namespace capplan::section
