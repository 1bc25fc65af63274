// The sections about money: the cost of the planned fleet, what is paid month by month, and hosted APIs.
#include <fmt/format.h>

#include <tuple>

#include "capplan/diff/causes.h"
#include "report/plan/sections.h"

namespace capplan::section {
namespace {

Table make_unit_cost_table(const Cost& cost, const Prices& prices) {
  constexpr std::array kRows = {std::pair("Hour", &UnitCosts::per_hour),
                                std::pair("Day", &UnitCosts::per_day),
                                std::pair("Month", &UnitCosts::per_month),
                                std::pair("1,000 requests on time", &UnitCosts::per_1k_good_requests),
                                std::pair("Million output tokens", &UnitCosts::per_1m_output_tokens),
                                std::pair("Million prompt tokens", &UnitCosts::per_1m_prompt_tokens)};
  const bool has_extras = !prices.extras.empty();
  Table table{{"Planned fleet, per", has_extras ? ">GPUs only" : ">Cost", ">With other costs"}};
  for (const auto& [name, unit] : kRows) {
    if (!(cost.loaded.*unit)) continue;
    const std::string loaded = has_extras ? show::money(cost.loaded.*unit, prices.currency) : "";
    table.add({name, show::money(cost.gpu_only.*unit, prices.currency), loaded});
  }
  return table;
}

/// Says what the amounts of the table include.
Text describe_included_costs(const Cost& cost, const Prices& prices) {
  Text text;
  if (!prices.hourly()) text = say("The cost is unknown without `cost.gpu_hour`.");

  Strings extras;
  for (const auto& [name, amount] : cost.extras_per_month) {
    extras.push_back(fmt::format("{} for {}", show::money(amount, prices.currency), name));
  }
  if (!extras.empty()) text += say("The other costs per month are {}.", format_list(extras));
  if (prices.hourly() && prices.extras.empty())
    text += say("That is the cost of the GPUs alone. You can add other costs in `cost.extras`.");
  if (cost.loaded.per_1m_output_tokens && cost.loaded.per_1m_prompt_tokens) {
    text += "Each of the two rows for tokens divides up the whole cost, so do not add them together.";
  }
  return text;
}

Text define_good_request(const Cost& cost, const Inputs& inputs) {
  if (!cost.good_rps) return say("The cost per request is unknown without `traffic.mean_rps`.");

  Strings conditions;
  if (inputs.slo.target() || inputs.cost.good_rps) conditions.emplace_back("meet the SLO");
  if (inputs.cost.quality < 1) conditions.emplace_back("are of good enough quality");
  return say(
      "The table divides the planned fleet by today's traffic, in which {} requests/s {} on average. That takes {} "
      "GPU-hours per 1,000 requests.",
      show::number(cost.good_rps), conditions.empty() ? "arrive" : format_list(conditions),
      show::number(cost.gpu_hours_per_1k_good_requests, 3));
}

void add_unit_costs(Document& document, const PoolResult& pool) {
  const Cost& cost = pool.result.cost;
  Text text = describe_included_costs(cost, pool.inputs().cost);
  text += define_good_request(cost, pool.inputs());
  if (pool.result.average_utilization) {
    text += say("The fleet's average utilization is {}.", show::percent(pool.result.average_utilization, 2));
  }
  document.table(make_unit_cost_table(cost, pool.inputs().cost));
  document.paragraph(text);
}

Text describe_period_unit_cost(Maybe per_1k_good_requests, const std::string& currency) {
  if (!per_1k_good_requests) return {};
  return say("That is {} per 1,000 requests served on time.", show::money(per_1k_good_requests, currency));
}

bool are_outlays_alike(const Outlay& a, const Outlay& b) {
  const auto round = [](const Outlay& outlay) {
    return std::tuple(round_to_cents(outlay.gpus), round_to_cents(outlay.cost), round_to_cents(outlay.cash));
  };
  return round(a) == round(b);
}

/// Adds the spend month by month. Neighbouring months that are alike share a row.
void add_monthly_spend(Document& document, const std::vector<SpendMonth>& months, const std::string& currency) {
  Outlay total;
  bool does_cash_differ = false;
  for (const SpendMonth& month : months) {
    total.add(month);
    if (round_to_cents(month.cash) != round_to_cents(month.cost)) does_cash_differ = true;
  }
  const auto cash = [&](const Outlay& outlay) { return does_cash_differ ? show::money(outlay.cash, currency) : ""; };

  Table table{{"From", ">Months", ">GPUs", ">Cost per month", ">Cash per month"}};
  for (size_t first = 0; first < months.size();) {
    const SpendMonth& month = months[first];
    size_t end = first + 1;
    while (end < months.size() && are_outlays_alike(months[end], month)) ++end;
    table.add({month.starts.text(), show::count(end - first), show::number(month.gpus),
               show::money(month.cost, currency), cash(month)});
    first = end;
  }
  table.add({say("**Total**"), show::count(months.size()), "", say("**{}**", show::money(total.cost, currency)),
             cash(total)});

  document.table(table);
  if (does_cash_differ) {
    document.paragraph(
        "For GPUs that you buy, the cost counts their depreciation each month, and the cash counts their full price "
        "when they arrive.");
  }
}

void add_api_comparison(Document& document, const std::vector<ApiSpend>& apis, Maybe own_spend,
                        const std::string& currency) {
  if (apis.empty()) return;

  const auto money = [&](Maybe amount) { return show::money(amount, currency); };
  Table table{{"Hosted API", ">Per month today", ">All requests in the period", ">Compared with this plan",
               ">Instead of the orders", ">Break-even traffic"}};
  for (const ApiSpend& api : apis) {
    std::string in_place_of_orders;
    if (api.spend_in_place_of_orders) in_place_of_orders = "up to " + money(api.spend_in_place_of_orders);
    std::string break_even;
    if (api.break_even_mean_rps) break_even = show::number(api.break_even_mean_rps, 3) + " requests/s";
    table.add({api.name, money(api.cost_per_month), money(api.spend),
               format_whole_money_change(minus(api.spend, own_spend), currency), in_place_of_orders, break_even});
  }
  document.table(table);

  Text text = "An API costs less than the planned fleet while the mean traffic is below the break-even rate.";
  if (!apis[0].break_even_mean_rps || !apis[0].cost_per_month) {
    text =
        "To price an API, the plan needs the mean request rate and both mean lengths. The break-even rate also "
        "needs the price of a GPU.";
  }
  if (apis[0].spend_in_place_of_orders) {
    text +=
        "\"Instead of the orders\" means that you keep paying for your contracts, and send the API the part of the "
        "peak that they cannot serve.";
  }
  document.paragraph(text += say("**An API's latency and quality are not measured.**"));
}

Text describe_purchase_price(const Prices& prices) {
  const Ownership& purchase = prices.purchase;
  if (!purchase.per_gpu) return {};

  const char* power = purchase.kw_per_gpu > 0 ? ", plus its power" : ". The plan gives no cost of power";
  return say("A GPU that you buy costs {} per hour: {} spread over {}{}.",
             show::money(prices.hourly(), prices.currency), show::money(purchase.per_gpu, prices.currency),
             show::plural(purchase.life_months, "month"), power);
}

}  // namespace

std::string format_budget_period(MaybeDate as_of, size_t months) {
  return fmt::format("the {} from {}", months == 1 ? "month" : show::plural(months, "month"), show::date(as_of));
}

void add_cost_section(Document& document, const PoolResult& pool) {
  const bool has_unit_costs = !pool.is_cluster && pool.result.replicas() > 0.0;
  if (!pool.spend() && pool.apis.empty() && !has_unit_costs) return;

  const Prices& prices = pool.inputs().cost;
  document.heading("Cost");
  if (pool.inputs().is_in_cluster() && pool.spend()) {
    document.paragraph(say("This is the pool's part of what the cluster {} costs.", pool.inputs().cluster));
  }
  if (pool.spend()) add_monthly_spend(document, pool.schedule->spend.months, prices.currency);
  if (pool.spend())
    document.paragraph(describe_period_unit_cost(pool.schedule->spend.per_1k_good_requests(), prices.currency));
  document.paragraph(describe_purchase_price(prices));
  add_api_comparison(document, pool.apis, pool.spend(), prices.currency);
  if (has_unit_costs) add_unit_costs(document, pool);
}

void add_all_spend_section(Document& document, const PlanResult& plan) {
  if (!plan.totals.spend && plan.apis.empty()) return;

  const std::string& currency = plan.plan.currency;
  document.heading("Cost of all pools");
  if (plan.totals.spend) add_monthly_spend(document, plan.spend_by_month, currency);
  document.paragraph(describe_period_unit_cost(plan.totals.spend_per_1k_good_requests(), currency));
  add_api_comparison(document, plan.apis, plan.totals.spend, currency);
}

}  // namespace capplan::section
