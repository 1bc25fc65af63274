// What is held, what is paid month by month, and what a hosted API would cost.
#include <fmt/format.h>

#include "capplan/diff/causes.h"
#include "capplan/report/phrases.h"
#include "capplan/util/show.h"
#include "report/plan/sections.h"

namespace capplan::section {
namespace {

LineChart spend_chart(const std::vector<SpendMonth>& months, const std::string& currency) {
  LineChart chart{"Spend by month", "Month", currency + " a month", true, {{"Spend"}}};
  for (const SpendMonth& month : months) {
    if (!month.cost) return {};
    chart.lines[0].points.emplace_back(month.starts.seconds(), *month.cost);
    chart.lines[0].points.emplace_back(
        months[0].starts.months_on(static_cast<int>(&month - months.data()) + 1).seconds(), *month.cost);
  }
  return chart;
}

void add_month_table(Document& document, const std::vector<SpendMonth>& months, const std::string& currency) {
  Outlay total;
  for (const SpendMonth& month : months) total.add(month);
  const bool has_cash =
      std::ranges::any_of(months, [](const SpendMonth& month) { return in_cents(month.cash) != in_cents(month.cost); });
  const auto cash = [&](const Outlay& outlay) { return has_cash ? show::money(outlay.cash, currency) : ""; };
  // Months that are alike share a row.
  Table table{{"From", ">Months", ">GPUs", ">Cost a month", ">Cash a month"}};
  for (auto month = months.begin(); month != months.end();) {
    const auto facts = [](const Outlay& one) {
      return std::tuple(in_cents(one.gpus), in_cents(one.cost), in_cents(one.cash));
    };
    const auto next =
        std::find_if(month, months.end(), [&](const SpendMonth& one) { return facts(one) != facts(*month); });
    table.add({month->starts.text(), show::count(next - month), show::number(month->gpus),
               show::money(month->cost, currency), cash(*month)});
    month = next;
  }
  table.add({say("**Total**"), show::count(months.size()), "", say("**{}**", show::money(total.cost, currency)),
             cash(total)});
  document.table(table);
  if (table.rows.size() > 2) document.add(spend_chart(months, currency));
  if (has_cash) document.paragraph("Cost has the depreciation of bought GPUs, and cash their price when they arrive.");
}

void add_apis(Document& document, const std::vector<ApiSpend>& apis, Maybe own_spend, const std::string& currency) {
  if (apis.empty()) return;
  const auto money = [&](Maybe amount) { return show::money(amount, currency); };
  Table table{{"Hosted API", ">A month today", ">All requests in the period", ">Against this plan",
               ">In place of the orders", ">Break-even mean"}};
  for (const ApiSpend& api : apis) {
    table.add({api.name, money(api.cost_per_month), money(api.spend),
               whole_change(minus(api.spend, own_spend), currency),
               api.spend_in_place_of_orders ? "up to " + money(api.spend_in_place_of_orders) : "",
               api.break_even_mean_rps ? show::number(api.break_even_mean_rps, 3) + " requests/s" : ""});
  }
  document.table(table);
  Text text = "Below its break-even mean, an API costs less than the planned fleet.";
  if (!apis[0].break_even_mean_rps || !apis[0].cost_per_month)
    text = say("The cost of an API needs the mean rate and both mean lengths, and its break-even the price of a GPU.");
  if (apis[0].spend_in_place_of_orders)
    text +=
        "In place of the orders, the holdings are paid as before, and the API takes the share of the peak that they do "
        "not carry.";
  document.paragraph(text += say("**An API's latency and quality are not measured.**"));
}

}  // namespace

std::string period_text(MaybeDate as_of, size_t months) {
  return fmt::format("the {} from {}", months == 1 ? "month" : show::plural(months, "month"), show::date(as_of));
}

void holdings(Document& document, const PoolResult& pool) {
  const Inputs& in = pool.inputs();
  if (!in.fleet.has_own_terms() && in.fleet.holdings.size() < 2) return;
  const FleetTimeline held = FleetTimeline::of(in, pool.result);
  const auto day = [&](Count offset) {
    return offset == kAlways || offset == kNever ? "" : (*in.as_of + offset).text();
  };
  Table table{
      {"Holding", "Replica", ">Replicas", ">Requests/s each", ">A GPU-hour", ">Cost a month", "Starts", "Ends"}};
  for (size_t i = 0; i < held.holdings().size(); ++i) {
    const Holding& one = held.holdings()[i];
    const Deployment& kind = held.deployment(one.deployment);
    const double gpus = held.billed_by_holding(std::max(one.starts, std::min<Count>(0, one.ends - 1)))[i];
    table.add({one.name, replica_text(kind.gpus, kind.gpu), show::count(one.replicas),
               kind.rates[0] ? show::number(kind.rates[0]->rate()) : "none",
               show::money(one.price.bare, in.cost.currency),
               show::money(times(gpus * kHoursPerMonth, one.price.loaded), in.cost.currency), day(one.starts),
               day(one.ends)});
  }
  document.heading("Holdings");
  document.table(table);
  Text text =
      say("Today they carry {} requests/s{}. Orders are of the pool's own kind, {}, and are taken to be renewed.",
          show::number(held.carries(0)), in.factors.has_failure_case() ? " in the failure case" : "",
          replica_text(in.replica.gpus, in.replica.gpu));
  if (std::ranges::any_of(held.changes(), [&](Count change) { return held.is_mixed(change); })) {
    text += say("**The router has to weigh replicas by their capacity**; an even spread would overload the slow ones.");
    if (in.factors.zones > 1) text += "Place them fastest first, each in the zone with the least capacity so far.";
  }
  document.paragraph(text);
}

void failover(Document& document, const PoolResult& pool) {
  const std::vector<Inflow>& inflows = pool.inputs().inflows;
  if (pool.result.failovers.empty()) return;
  Table table{
      {"Pool lost", ">Its share", ">Own requests/s", ">Its requests/s", ">Together", ">Replicas needed", "Peaks"}};
  for (size_t i = 0; i < inflows.size(); ++i) {
    const Failover& one = pool.result.failovers[i];
    const bool from_logs = pool.resolved.base.digest.joint_loads.contains(inflows[i].pool);
    table.add({inflows[i].pool, show::percent(inflows[i].share), show::number(one.own_rps),
               show::number(one.incoming_rps), show::number(one.rps()),
               one.replicas() ? show::count(one.replicas()) : "does not fit",
               from_logs ? "as the logs have them" : "taken to coincide"});
  }
  document.heading("Failover");
  document.table(table);
  document.paragraph(
      "These are the rates at the worst moment, each with its own pool's margin. One pool is lost at a time, and "
      "nothing else with it. The requests that move are taken to keep their cache hits, which they regain only after a "
      "while.");
}

void spend(Document& document, const PoolResult& pool) {
  const Prices& prices = pool.inputs().cost;
  if (!pool.spend() && pool.apis.empty()) return;
  document.heading("Spend");
  if (pool.spend()) add_month_table(document, pool.schedule->spend.months, prices.currency);
  if (prices.purchase.per_gpu) {
    document.paragraph(
        say("A bought GPU costs {} an hour: {} over {}{}.", show::money(prices.hourly(), prices.currency),
            show::money(prices.purchase.per_gpu, prices.currency), show::plural(prices.purchase.life_months, "month"),
            prices.purchase.kw_per_gpu > 0 ? ", and its power" : ", without power, which is not stated"));
  }
  add_apis(document, pool.apis, pool.spend(), prices.currency);
}

void total_spend(Document& document, const PlanResult& plan) {
  if (!plan.totals.spend && plan.apis.empty()) return;
  document.heading("Spend of all pools");
  if (plan.totals.spend) add_month_table(document, plan.spend_by_month, plan.plan.currency);
  if (const Maybe unit = plan.totals.spend_per_1k_good_requests())
    document.paragraph(say("That is {} per 1,000 good requests.", show::money(unit, plan.plan.currency)));
  add_apis(document, plan.apis, plan.totals.spend, plan.plan.currency);
}

}  // namespace capplan::section
