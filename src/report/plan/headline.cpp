#include <fmt/format.h>

#include "capplan/stages/forecast.h"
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
    if (pool.is_provisional())
      return say("With a lead time of {}, {} would be due on {}.", show::duration(pool.inputs().fleet.lead_time), which,
                 runway.order_by->text());
    const char* pattern = runway.order_by < pool.inputs().as_of ? "With a lead time of {}, **{} was due on {}**."
                                                                : "With a lead time of {}, **place {} by {}**.";
    return say(pattern, show::duration(pool.inputs().fleet.lead_time), which, runway.order_by->text());
  }
  if (!runway.months_left || *runway.months_left > 120) return {};
  return say("For the date of {}, add `{}`.", which, pool.inputs().as_of ? "fleet.lead_time"_key : "as_of");
}

Text expected_order_text(const PoolResult& pool) {
  if (!pool.schedule || pool.schedule->orders.empty() || pool.is_provisional()) return {};
  const Order& next = pool.schedule->orders[0].size;
  return say("As forecast, it will be {}{}.", fleet_text(next.replicas, next.gpus),
             next.commitment ? " and commit " + show::money(next.commitment, pool.inputs().cost.currency) : "");
}

Text bridge_text(const PoolResult& pool) {
  if (!pool.schedule || pool.schedule->orders.empty() || pool.is_provisional()) return {};
  const PlannedOrder& first = pool.schedule->orders[0];
  return say("Bring it forward, or **order {} {}**{}{}.", fleet_text(first.size.replicas, first.size.gpus),
             first.late ? "now" : "by " + first.place_by.text(),
             first.size.bridges_until ? " to bridge the gap until " + first.size.bridges_until->text() : "",
             first.size.commitment
                 ? ", which commits " + show::money(first.size.commitment, pool.inputs().cost.currency)
                 : "");
}

/// The first order of the schedule, where the horizon is too near to see it and yet it cannot wait.
const PlannedOrder* order_that_cannot_wait(const PoolResult& pool) {
  if (!pool.schedule || pool.schedule->orders.empty()) return nullptr;
  const PlannedOrder& first = pool.schedule->orders[0];
  return first.place_by <= pool.inputs().as_of ? &first : nullptr;
}

Text purchase_text(const PoolResult& pool, const Order& order, const std::string& when) {
  const Inputs& in = pool.inputs();
  Text text = pool.is_provisional() ? say("If the estimate holds, the order is {}{}.",
                                          fleet_text(order.replicas, order.gpus), when == " now" ? "" : when)
                                    : say("**Order {}{}.**", fleet_text(order.replicas, order.gpus), when);
  Strings effects;
  if (order.gpus == 0) return text += "They fit on the nodes that you have.";
  if (!in.replica.gpu.empty()) text += say("A replica is {}.", replica_text(in.replica.gpus, in.replica.gpu));
  if (const Count spare = order.gpus - order.replicas * in.replica.gpus; spare > 0)
    text += say("Whole nodes account for {} of the GPUs.", show::count(spare));
  if (order.added_per_month && order.replicas != pool.result.sizing->replicas)
    effects.push_back(fmt::format("adds {} a month", show::money(order.added_per_month, in.cost.currency)));
  const bool has_term = !in.cost.purchase.per_gpu && !order.bridges_until;
  if (order.commitment)
    effects.push_back(fmt::format("commits {}{}", show::money(order.commitment, in.cost.currency),
                                  has_term ? " over " + show::plural(in.cost.term_months, "month") : ""));
  if (!effects.empty()) text += say("The order {}.", listed(effects));
  if (!order.commitment && in.cost.hourly()) text += say("What it commits is unknown without `cost.term_months`.");
  if (order.bridges_until)
    text += say("It is a bridge, and is billed until the delivery of {}.", order.bridges_until->text());
  if (order.arrives) text += say("Placed on {}, it arrives on {}.", in.as_of->text(), order.arrives->text());
  return text;
}

/// What the size could be, where the capacity is carried over to other traffic.
Text estimate_text(const PoolResult& pool) {
  const Capacity& capacity = pool.result.capacity;
  if (rests_on_closed_loops(pool.resolved.base))
    return "The size is an estimate, because the benchmark has only closed loops.";
  if (!capacity.is_estimate()) return {};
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
  const bool has_holdings = !pool.inputs().fleet.holdings.empty();
  Text text = say(
      has_holdings ? "{} {}{}{}." : "**{} {}{}{}.**",
      pool.is_provisional() ? "Provisional:"
      : has_holdings        ? "Bought anew, the fleet would be"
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
  const Order& order = *pool.result.order;
  const Inputs& in = pool.inputs();
  const FleetTimeline held = FleetTimeline::of(in, pool.result);
  const Count serving = held.in_service(0);
  Count coming = 0;
  MaybeDate complete;
  for (const Holding& holding : held.holdings()) {
    if (holding.starts == kAlways || (holding.starts <= 0 && order.for_fleet_in_service)) continue;
    coming += holding.replicas;
    complete = std::max(complete, MaybeDate(*in.as_of + holding.starts));
  }
  const std::string have = fmt::format("{} in service{} {}", show::plural(serving, "replica"),
                                       coming > 0 ? fmt::format(", with {} on order,", show::count(coming)) : "",
                                       lasts_text(order.runway, serving));
  if (order.replicas == 0) {
    if (order.for_fleet_in_service && order.runway.runs_out && *order.runway.runs_out + 1 < complete &&
        in.fleet.holdings.empty()) {
      return say("**What is on order is enough, but comes too late.** The last of it arrives on {}. The {}.",
                 complete->text(), have) += bridge_text(pool);
    }
    if (const PlannedOrder* due = order_that_cannot_wait(pool))
      return purchase_text(pool, due->size, " now") += say("The {}.", have);
    const Text text =
        order.for_fleet_in_service
            ? say("**Nothing to order now.** The {}.", have)
            : say("**Nothing more to order.** Nothing is in service, and what is on order is complete on {}.",
                  show::date(complete));
    return (Text(text) += next_order_text(pool, order.runway, "the next order")) += expected_order_text(pool);
  }
  Text text = purchase_text(pool, order, when_text(order, in.as_of));
  if (order.for_fleet_in_service) text += say("The {}.", have);
  if (!order.after.months_left || order.after.short_now) return text;
  text += say("With this order the fleet {}.", lasts_text(order.after, 1));
  return text += next_order_text(pool, order.after, "the order after this one");
}

}  // namespace capplan::section
