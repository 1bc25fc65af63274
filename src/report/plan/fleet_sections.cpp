// The sections about the fleet over time: what is held, what is ordered when, and the totals of several pools.
#include <fmt/format.h>

#include "report/plan/sections.h"

namespace capplan::section {
namespace {

/// Returns the date of a day of the plan, or "" for a holding that has no start or no end.
std::string format_holding_day(const Inputs& inputs, Count day) {
  if (day == kAlways || day == kNever) return "";
  return (*inputs.as_of + day).text();
}

Table make_holdings_table(const PoolResult& pool, const FleetTimeline& fleet) {
  const Inputs& inputs = pool.inputs();
  const std::string& currency = inputs.cost.currency;
  Table table{{"Contract", pool.is_cluster ? "Node" : "Replica", name_unit_column(pool), ">Requests/s each",
               ">Per GPU-hour", ">Cost per month", "Starts", "Ends"}};
  for (size_t i = 0; i < fleet.holdings().size(); ++i) {
    const Holding& holding = fleet.holdings()[i];
    const Deployment& deployment = fleet.deployment(holding.deployment);
    std::string rate = pool.is_cluster ? "" : "none";
    if (deployment.rates[0]) rate = show::number(deployment.rates[0]->rate());

    // The cost is that of the day nearest to today on which the holding serves.
    const Count nearest_day = std::max(holding.starts, std::min<Count>(0, holding.ends - 1));
    const double billed_gpus = fleet.billed_by_holding(nearest_day)[i];
    const Maybe per_month = times(billed_gpus * kHoursPerMonth, holding.price.loaded);
    table.add({holding.name, format_replica_hardware(deployment.gpus, deployment.gpu), show::count(holding.replicas),
               rate, show::money(holding.price.bare, currency), show::money(per_month, currency),
               format_holding_day(inputs, holding.starts), format_holding_day(inputs, holding.ends)});
  }
  return table;
}

Text introduce_schedule(const PoolResult& pool) {
  const Inputs& inputs = pool.inputs();
  Text text =
      say("These are the orders until {}, if demand grows as forecast. Each is what this plan would ask for if you ran "
          "it on that day.",
          pool.schedule->months.back().date.text());
  text += describe_shortfalls(pool);
  if (pool.is_provisional) text += "They are all provisional.";
  if (inputs.fleet.gpus_per_node > inputs.replica.size())
    text += "Free GPUs on the nodes count as replicas in service.";
  if (!inputs.fleet.lead_time)
    text += say("The plan has no `fleet.lead_time`, so it assumes that orders arrive at once.");
  return text;
}

Table make_pool_orders_table(const PoolResult& pool) {
  const std::vector<Order>& orders = pool.result.order->orders;
  const std::string& currency = pool.inputs().cost.currency;
  Table table{
      {"Order by", name_unit_column(pool), ">GPUs", "Arrives", ">Adds per month", ">Commitment", "Short rental until"}};
  for (const Order& order : orders) {
    table.add({show::date(order.place_by) + (order.late ? " (late)" : ""), show::count(order.replicas),
               show::count(order.gpus), show::date(order.arrives), show::money(order.added_per_month, currency),
               show::money(order.commitment, currency), format_date_or_blank(order.bridges_until)});
  }
  return table;
}

Table make_fleet_by_month_table(const std::vector<ScheduleDay>& months) {
  const auto change_or_blank = [](Count change) { return change == 0 ? "" : show::signed_count(change); };
  Table table{
      {"Date", ">Peak with forecast error", ">Replicas needed", ">In service", ">Arrived", ">Ended", ">Missing"}};
  for (const ScheduleDay& month : months) {
    Text short_by;
    if (month.short_by() > 0) short_by = say("**{}**", show::count(month.short_by()));
    table.add({month.date.text(), show::number(month.demand_rps), show::count(month.needed),
               show::count(month.in_service), change_or_blank(month.arriving), change_or_blank(-month.leaving),
               short_by});
  }
  return table;
}

std::string_view label_grade(std::optional<Grade> grade) {
  if (grade == Grade::kTyped) return "entered by hand";
  return grade ? name_of(*grade) : "";
}

std::vector<Text> make_pool_row(const PoolResult& pool, const std::string& currency) {
  const Result& result = pool.result;
  std::string lasts;
  if (result.order && result.order->runway.months_left) lasts = format_runway(result.order->runway);
  return {pool.resolved.name,
          pool.inputs().replica.gpu,
          show::number(result.demand.peak_rps),
          result.sizing ? show::count(result.replicas()) : result.obstacle(),
          show::number(result.gpus()),
          show::money(result.cost.loaded.per_month, currency),
          show::money(result.cost.loaded.per_1k_good_requests, currency),
          lasts,
          label_grade(pool.grade)};
}

std::vector<Text> make_total_row(const Text& name, const std::string& gpu, const Totals& totals,
                                 const std::string& currency) {
  return {name,
          gpu,
          "",
          show::count(totals.replicas),
          show::count(totals.gpus),
          show::money(totals.cost_per_month, currency)};
}

/// An order to sign is in bold, unless the whole plan is provisional.
Text make_due_cell(const Order& order, bool is_provisional) {
  const std::string due = format_order_due(order);
  if (is_provisional) return due + ", provisional";
  if (order.to_sign) return say("**{}**", due);
  return due;
}

}  // namespace

std::string format_order_due(const Order& order) {
  if (order.due_now) return order.late ? "now (late)" : "now";
  return order.place_by ? order.place_by->text() : "later";
}

bool is_ever_short(const PoolResult& buyer) {
  return buyer.inputs().fleet.holds_any() && buyer.schedule && !buyer.schedule->shortfalls.empty();
}

Text describe_shortfalls(const PoolResult& pool) {
  if (!pool.schedule || pool.schedule->shortfalls.empty()) return {};

  const std::vector<Shortfall>& shortfalls = pool.schedule->shortfalls;
  if (!pool.inputs().fleet.holds_any() && shortfalls.size() == 1) {
    return say("The service cannot start before {}.", (shortfalls[0].last + 1).text());
  }
  Strings periods;
  for (const Shortfall& shortfall : shortfalls) {
    periods.push_back(format_range(shortfall.first.text(), shortfall.last.text()));
  }
  return say("**The GPUs arrive too late, so the fleet is too small for {}: {}.**",
             show::plural(pool.schedule->days_short(), "day"), format_list(periods)) += kShortfallAdvice;
}

void add_holdings_section(Document& document, const PoolResult& pool) {
  const Inputs& inputs = pool.inputs();
  const size_t fewest_worth_a_table = pool.is_cluster ? 1 : 2;
  if (!inputs.fleet.has_own_terms() && inputs.fleet.holdings.size() < fewest_worth_a_table) return;

  const FleetTimeline fleet = FleetTimeline::of(inputs, pool.result);
  Text text =
      say("Today these replicas can serve {} requests/s{}. New orders are for replicas of {}. The plan assumes that "
          "you renew those orders, and that each contract above stops at its end date.",
          show::number(fleet.carries(0)),
          inputs.factors.has_failure_case() ? " during the failure that the plan covers" : "",
          format_replica_hardware(inputs.replica.size(), inputs.replica.gpu));
  const bool is_ever_mixed = std::ranges::any_of(fleet.changes(), [&](Count day) { return fleet.is_mixed(day); });
  if (is_ever_mixed) {
    text +=
        say("**Your router has to send more requests to the faster replicas**, because an even spread would overload "
            "the slower ones.");
    if (inputs.factors.zones > 1)
      text +=
          "To spread them over zones, start with the fastest, and put each in the zone with the least capacity so far.";
  }

  document.heading("GPUs that you have or have ordered");
  document.table(make_holdings_table(pool, fleet));
  document.paragraph(
      pool.is_cluster
          ? "The plan assumes that you renew its orders, and that each contract above stops at its end date."
          : text);
}

void add_schedule_section(Document& document, const PoolResult& pool) {
  if (!pool.schedule || !pool.schedule->moves) return;

  const Inputs& inputs = pool.inputs();
  document.heading("Order schedule");
  document.paragraph(introduce_schedule(pool));
  document.table(make_pool_orders_table(pool));
  if (pool.is_cluster) return;

  const std::vector<ScheduleDay>& months = pool.schedule->months;
  const bool does_demand_change =
      months.front().demand_rps != months.back().demand_rps || !inputs.events.empty() || inputs.migrates();
  if (does_demand_change || inputs.fleet.holds_any()) document.table(make_fleet_by_month_table(months));
}

void add_all_pools_section(Document& document, const PlanResult& plan) {
  const std::string& currency = plan.plan.currency;
  Table table{{"Pool", "GPU", ">Peak, requests/s", ">Replicas", ">GPUs", ">Cost per month", ">Per 1,000 requests",
               ">Fleet lasts", "Capacity is"}};
  for (const PoolResult& pool : plan.pools) table.add(make_pool_row(pool, currency));
  if (plan.by_gpu.size() > 1) {
    for (const auto& [gpu, totals] : plan.by_gpu) {
      table.add(make_total_row("All pools on", gpu.empty() ? "unnamed" : gpu, totals, currency));
    }
  }
  table.add(make_total_row(say("**Total**"), "", plan.totals, currency));
  if (const Maybe unit_cost = plan.totals.cost_per_1k_good_requests()) {
    table.rows.back().emplace_back(show::money(unit_cost, currency));
  }

  document.heading("Pools");
  document.table(table);
  if (plan.clusters.empty()) return;
  document.paragraph(
      "For a pool in a cluster, the table shows the GPUs that its replicas use, and its part of the cluster's cost. "
      "The totals count whole nodes.");
}

void add_all_orders_section(Document& document, const PlanResult& plan) {
  if (plan.orders.empty()) return;

  const std::string& currency = plan.plan.currency;
  const bool is_provisional = plan.is_provisional();
  Table table{{"Order by", "Cluster", "Pool", "GPU", ">Nodes", ">Replicas", ">GPUs", "Arrives", ">Adds per month",
               ">Commitment", "Short rental until"}};
  for (const PoolOrder& order : plan.orders) {
    const auto if_for = [&](bool cluster, const std::string& text) {
      return order.is_for_cluster == cluster ? text : "";
    };
    table.add({make_due_cell(order, is_provisional), if_for(true, order.pool),
               if_for(false, plan.is_one_pool() ? "" : order.pool), order.gpu,
               if_for(true, show::count(order.replicas)), if_for(false, show::count(order.replicas)),
               show::count(order.gpus), order.has_lead_time ? format_date_or_blank(order.arrives) : "",
               show::money(order.added_per_month, currency), show::money(order.commitment, currency),
               format_date_or_blank(order.bridges_until)});
  }

  document.heading("What to order by when");
  document.table(table);
  if (!is_provisional && !std::ranges::all_of(plan.orders, &PoolOrder::to_sign)) {
    document.paragraph("The orders in bold are those to sign. The others will follow if demand grows as forecast.");
  }
}

}  // namespace capplan::section
