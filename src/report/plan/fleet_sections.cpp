// The sections of a plan with several pools.
#include <fmt/format.h>

#include "report/plan/sections.h"

namespace capplan::section {

Text fleet_headline(const PlanResult& plan) {
  const Totals& totals = plan.totals;
  const std::string& currency = plan.plan.currency;
  Strings unsized;
  Strings estimated;
  const PoolResult* riskiest = nullptr;
  for (const PoolResult& pool : plan.pools) {
    if (!pool.result.sizing) unsized.push_back(pool.resolved.name);
    if (pool.result.capacity.is_estimate() || pool.grade == Grade::kEstimated) estimated.push_back(pool.resolved.name);
    if (pool.risk && pool.risk->moves_size() &&
        (riskiest == nullptr || pool.risk->chance_holds < riskiest->risk->chance_holds))
      riskiest = &pool;
  }
  if (!unsized.empty()) return say("**There is no total, because {} cannot be sized.**", listed_first(unsized, 5));
  const bool has_holdings =
      std::ranges::any_of(plan.pools, [](const PoolResult& pool) { return pool.inputs().fleet.has_own_terms(); });
  Text text =
      say(has_holdings ? "{} {} in {}{}." : "**{} {} in {}{}.**",
          plan.is_provisional() ? "Provisional:"
          : has_holdings        ? "Bought anew, the fleet would be"
                                : "Run",
          fleet_text(totals.replicas, totals.gpus), show::plural(plan.pools.size(), "pool"),
          totals.cost_per_month ? fmt::format(" for {} a month", show::money(totals.cost_per_month, currency)) : "");
  if (totals.cost_per_1k_good_requests())
    text += say("That is {} per 1,000 good requests.", show::money(totals.cost_per_1k_good_requests(), currency));
  if (!estimated.empty()) text += say("The size of {} is an estimate.", listed_first(estimated, 5));
  if (riskiest != nullptr)
    text += say("The lowest chance that a pool holds is **{}**, for {}.",
                show::percent(riskiest->risk->chance_holds, 2), riskiest->resolved.name);
  return text;
}

Text fleet_order_text(const PlanResult& plan) {
  const Totals& totals = plan.totals;
  if (!totals.replicas) return {};
  Count on_free_gpus = 0;
  for (const PoolResult& pool : plan.pools) on_free_gpus += pool.result.order->replicas_on_free_gpus;
  const Text free_gpus = on_free_gpus == 0 ? Text()
                                           : say("Free GPUs on your nodes have to take {}; the workings say when.",
                                                 show::plural(on_free_gpus, "more replica"));
  const auto first = std::ranges::find_if(plan.orders, &PoolOrder::to_sign);
  if (first == plan.orders.end()) {
    if (plan.is_provisional()) return "As it stands, it would order nothing now.";
    Text text = say("**Nothing to order now.**") += free_gpus;
    return plan.orders.empty() ? text
                               : text += say("Place the next order by **{}**.", show::date(plan.orders[0].place_by));
  }
  const bool starts_now = std::ranges::any_of(plan.orders, [](const PoolOrder& order) { return order.due_now; });
  std::string when = first->place_by ? ", the first by " + first->place_by->text() : "";
  if (starts_now) when = ", starting now";
  Text text = say(plan.is_provisional() ? "As it stands, it would order {}{}." : "**Order {}{}.**",
                  show::plural(totals.gpus_to_order, "GPU"), when);
  if (totals.commitment > 0.0) text += say("That commits {}.", show::money(totals.commitment, plan.plan.currency));
  if (!totals.commitment && totals.cost_per_month)
    text += say("What that commits is unknown without `cost.term_months`.");
  if (std::ranges::any_of(plan.orders, [](const PoolOrder& order) { return order.to_sign && order.is_bridge(); }))
    text += "It includes a bridge, which rents GPUs until a late delivery comes.";
  return text += free_gpus;
}

std::string due_text(const Order& order) {
  if (order.due_now) return order.late ? "now (late)" : "now";
  return order.place_by ? order.place_by->text() : "later";
}

void pools(Document& document, const PlanResult& plan) {
  const std::string& currency = plan.plan.currency;
  Table table{
      {"Pool", "GPU", ">Peak/s", ">Replicas", ">GPUs", ">Cost a month", ">Per 1,000 good", ">Lasts", "Capacity"}};
  for (const PoolResult& pool : plan.pools) {
    const Result& result = pool.result;
    table.add({pool.resolved.name, pool.inputs().replica.gpu, show::number(result.demand.peak_rps),
               result.sizing ? show::count(result.replicas()) : result.obstacle(), show::count(result.gpus()),
               show::money(result.cost.loaded.per_month, currency),
               show::money(result.cost.loaded.per_1k_good_requests, currency),
               result.order && result.order->runway.months_left ? runway_text(result.order->runway) : "",
               pool.grade ? name_of(*pool.grade) : ""});
  }
  const auto add_total = [&](const Text& name, const std::string& gpu, const Totals& totals, Maybe per_1k) {
    table.add({name, gpu, "", show::count(totals.replicas), show::count(totals.gpus),
               show::money(totals.cost_per_month, currency), per_1k ? show::money(per_1k, currency) : ""});
  };
  for (const auto& [gpu, totals] : plan.by_gpu) {
    if (plan.by_gpu.size() > 1) add_total("All pools on", gpu.empty() ? "unnamed" : gpu, totals, std::nullopt);
  }
  add_total(say("**Total**"), "", plan.totals, plan.totals.cost_per_1k_good_requests());
  document.heading("Pools");
  document.table(table);
}

void orders(Document& document, const PlanResult& plan) {
  if (plan.orders.empty()) return;
  const std::string& currency = plan.plan.currency;
  Table table{
      {"Order by", "Pool", "GPU", ">Replicas", ">GPUs", "Arrives", ">Adds a month", ">Commits", "A bridge until"}};
  for (const PoolOrder& order : plan.orders) {
    const std::string when = due_text(order);
    const Text firm = order.to_sign ? say("**{}**", when) : Text(when);
    table.add({plan.is_provisional() ? Text(when + ", provisional") : firm, order.pool, order.gpu,
               show::count(order.replicas), show::count(order.gpus),
               order.has_lead_time ? date_or_blank(order.arrives) : "", show::money(order.added_per_month, currency),
               show::money(order.commitment, currency), date_or_blank(order.bridges_until)});
  }

  document.heading("What to order by when");
  document.table(table);
  if (!plan.is_provisional() && !std::ranges::all_of(plan.orders, &PoolOrder::to_sign))
    document.paragraph("Orders in bold are this plan's. The others follow if demand goes as forecast.");
}

}  // namespace capplan::section
