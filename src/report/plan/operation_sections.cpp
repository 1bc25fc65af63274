// How the plan would run: replay, autoscaling, purchasing and admission.
#include <fmt/format.h>

#include "capplan/report/evidence_parts.h"
#include "report/plan/sections.h"

namespace capplan::section {
namespace {

std::string fleet_label(const std::string& id) {
  static const std::map<std::string, std::string> labels = {{"planned", "Planned"},
                                                            {"failure", "Failure case"},
                                                            {"autoscaled", "Autoscaled"},
                                                            {"autoscaled-on-completed", "… on completions"},
                                                            {"autoscaled-on-arrivals", "… on arrivals"},
                                                            {"failover", "Planned, in a failover"},
                                                            {"recommended", "Recommended"},
                                                            {"held", "Holdings"},
                                                            {"held-failure", "Holdings, failure case"}};
  return labels.at(id);
}

void add_outcomes(Document& document, const PoolResult& pool, Outcome ReplayedFleet::* when, const std::string& title) {
  Table table{{title, ">Minutes over", ">Requests over", "Worst stretch", ">GPU-hours", ">GPU cost"}};
  for (const ReplayedFleet& fleet : pool.replay->fleets) {
    if (fleet.id.ends_with("failure") && !pool.inputs().factors.has_failure_case()) continue;
    const Outcome& outcome = fleet.*when;
    table.add({fleet_label(fleet.id), show::count(outcome.minutes_over), show::count(outcome.requests_over),
               outcome.worst_minutes > 0
                   ? fmt::format("{} min, {}", show::count(outcome.worst_minutes),
                                 replaced(pool.resolved.base.profile->moment(outcome.worst_start), " UTC", ""))
                   : "",
               show::count(outcome.gpu_hours), show::money(outcome.cost, pool.inputs().cost.currency)});
  }
  document.table(table);
}

LineChart replay_chart(const PoolResult& pool) {
  const Replay& replay = *pool.replay;
  LineChart chart = time_chart(*pool.resolved.base.profile, "The log against the fleet");
  const SurvivorLoad& worst =
      pool.inputs().factors.has_failure_case() ? pool.explanation.survivors.back() : pool.explanation.survivors.front();
  chart.lines = {
      {"Demand"},
      {"Autoscaled capacity"},
      {pool.inputs().factors.has_failure_case() ? "Planned capacity in the failure case" : "Planned capacity",
       {},
       LineChart::Style::kDashed}};
  for (size_t i = 0; i < replay.demand_rps.size(); ++i) {
    const double x = time_chart_x(*pool.resolved.base.profile, replay.start + i * replay.point_seconds);
    chart.lines[0].points.emplace_back(x, replay.demand_rps[i]);
    chart.lines[1].points.emplace_back(x, replay.autoscaled_rps[i]);
    if (i == 0 || i + 1 == replay.demand_rps.size()) chart.lines[2].points.emplace_back(x, worst.carries_rps);
  }
  return chart;
}

void add_floors(Document& document, const std::array<Count, 24>& floors) {
  Table table{{"Floor from (UTC)", ">+0 h", ">+1 h", ">+2 h", ">+3 h", ">+4 h", ">+5 h"}};
  for (size_t hour = 0; hour < floors.size(); ++hour) {
    if (hour % 6 == 0) table.add({fmt::format("{:02}:00", hour)});
    table.rows.back().emplace_back(show::count(floors.at(hour)));
  }
  document.table(table);
}

void add_advice(Document& document, const PoolResult& pool) {
  const Replay& replay = *pool.replay;
  const Advice& advice = replay.advice;
  const Policy& policy = advice.policy;
  const bool floors = policy.has_floors();
  Text text = say(
      "The autoscaler takes {} to react. The steepest rise in that time was {} requests/s, which takes {} kept warm{}.",
      show::duration(advice.reaction_seconds), show::number(advice.steepest_rise_rps, 3),
      show::plural(advice.warm_replicas, "replica"),
      advice.safe_watermark > 0 ? fmt::format(", or a watermark of at most {}", show::percent(advice.safe_watermark))
                                : "; no watermark alone is safe");
  text += say("**Recommended: {}{}.** Scale in below {}.",
              policy.headroom_rps > 0
                  ? fmt::format("add {} requests/s to the demand that is seen and scale out at {}",
                                show::number(policy.headroom_rps, 3), show::percent(policy.settings.scale_out_at))
                  : fmt::format("scale out at {}", show::percent(policy.settings.scale_out_at)),
              floors ? ", with the hourly floors below" : "", show::percent(policy.settings.scale_in_at));
  text += replay.autoscaling_saves > 0.0
              ? say("That saves {} of the planned fleet's GPU-hours, but keeps nothing back for a failure.",
                    show::percent(replay.autoscaling_saves, 2))
              : Text("That saves nothing on the planned fleet.");
  text += replay.held_out ? say("The policy is fitted to this log: derived from its first half alone, it is over "
                                "capacity for {} of the second.",
                                show::plural(replay.held_out->minutes_over, "minute"))
                          : Text("The policy is fitted to this log, which is too short to test it on.");
  document.paragraph(text);
  if (floors) add_floors(document, policy.floors);
}

void add_purchase(Document& document, const PoolResult& pool) {
  const Prices& prices = pool.inputs().cost;
  if (!pool.replay->purchase)
    return document.paragraph(say("The cheapest split between committed and on-demand GPUs needs `{}`.",
                                  prices.hourly() ? "cost.on_demand_gpu_hour"_key : "cost.gpu_hour"_key));
  const Purchase& purchase = *pool.replay->purchase;
  const auto money = [&](Maybe amount) { return show::money(amount, prices.currency); };
  Table table{{"Cheapest way to buy today's load", ">Replicas", ">GPU cost a month"}};
  table.add({"Committed", show::count(purchase.committed), money(purchase.committed_cost)});
  if (prices.on_demand_gpu_hour)
    table.add({"On demand", "up to " + show::count(purchase.most_on_demand), money(purchase.on_demand_cost)});
  if (purchase.redundant > 0)
    table.add({prices.spot_gpu_hour ? "Redundancy, on spot" : "Redundancy, committed", show::count(purchase.redundant),
               money(purchase.redundant_cost)});
  table.add({say("**Total**"), "", say("**{}**", money(purchase.total))});
  table.add({"The same, all committed", show::count(purchase.committed + purchase.most_on_demand + purchase.redundant),
             money(purchase.all_committed)});
  document.table(table);
  document.paragraph(
      "On-demand and spot GPUs may not be there when you ask, and this split has no margin for growth. It does not "
      "change the plan.");
}

}  // namespace

void replay(Document& document, const PoolResult& pool, const std::string& of) {
  if (!pool.watermarks) return;
  document.heading((pool.replay ? "Replay" : "Autoscaling") + of);
  const Text watermarks =
      say("An autoscaler would add a replica above {} requests/s for each one that is ready, and remove one below {}.",
          show::number(pool.watermarks->scale_out_rps, 3), show::number(pool.watermarks->scale_in_rps, 3));
  if (!pool.replay) {
    return document.paragraph(Text(watermarks) += say("A log in `traffic.from` would show whether that is fast enough, "
                                                      "what it saves, and the floor for each hour."));
  }
  const Replay& replay = *pool.replay;
  Text text = say("The log ({}) is run against each fleet.", show::duration(replay.seconds)) += watermarks;
  text +=
      "One that counts completed requests cannot see demand above its capacity, so it climbs out of overload in small "
      "steps.";
  if (pool.result.window)
    text += "Demand counts by its work: the heaviest window is at the peak, and any other in proportion.";
  if (pool.inputs().fleet.has_own_terms())
    text +=
        "The rows of the holdings have each kind at its own rate and price, and at the horizon the order too. The "
        "others are of the pool's own kind.";
  document.paragraph(text);
  add_outcomes(document, pool, &ReplayedFleet::today, "Today");
  if (pool.result.sizing->margin.total() > 1)
    add_outcomes(document, pool, &ReplayedFleet::at_horizon, "At the horizon");
  document.add(replay_chart(pool));
  add_advice(document, pool);
  document.paragraph(say("The planned fleet had {} idle GPU-hours in that time, which batch work could use.",
                         show::count(replay.idle_gpu_hours)));
  add_purchase(document, pool);
}

void admission(Document& document, const PoolResult& pool, const std::string& of) {
  constexpr size_t kMostTenants = 12;
  if (!pool.admission) return;
  const Admission& admission = *pool.admission;
  document.heading("Admission" + of);
  if (admission.longest_request) {
    Text text =
        say("Admit requests of up to {} tokens: one of those fits beside a replica's normal load, and {} its KV pool.",
            show::count(admission.longest_request),
            admission.fill_a_replica == 1.0 ? "a second would overflow"
                                            : show::count(admission.fill_a_replica) + " of them fill");
    if (!pool.inputs().model.max_context && !pool.inputs().model.shape)
      text += say("The model's own limit may be lower; state it as `model.max_context`.");
    if (admission.longer_in_log)
      text +=
          say("That limit would have refused {} of the logged requests.", show::percent(admission.longer_in_log, 2));
    document.paragraph(text);
  }
  if (admission.tenants.empty()) return;
  Table table{{"Tenant", ">Peak/s", ">Limit, requests/s", ">Would refuse", ">Limit, tokens/s", ">Would refuse"}};
  for (const TenantLimit& tenant : admission.tenants) {
    if (table.rows.size() == kMostTenants) break;
    table.add({tenant.name, show::number(tenant.peak_rps, 3), show::number(tenant.limit_rps, 3),
               show::percent(tenant.requests_refused, 2), show::count(tenant.limit_tps),
               show::percent(tenant.tokens_refused, 2)});
  }
  Text text =
      say("These limits, over {} at a time, add up to the {} requests/s that the fleet carries, shared out by each "
          "tenant's own peak.",
          show::duration(admission.bin_seconds), show::number(admission.carries_rps));
  text += "They hold even if all tenants peak at once, so enforce them only while the fleet is busy.";
  if (admission.tenants.size() > kMostTenants)
    text += say("The JSON has all {}.", show::plural(admission.tenants.size(), "tenant"));
  document.paragraph(text);
  document.table(table);
}

void commands(Document& document) {
  document.heading("Commands");
  document.add(Code{"sh", R"(capplan PLAN -o signed.json                         # keep what was signed
capplan export PLAN prometheus-rules -o rules.yaml  # alerts for the triggers
capplan export PLAN load-test -o load-test.sh       # try to refute the capacity
capplan diff signed.json PLAN                       # what an edit costs
capplan check PLAN LOG                              # each month, against real traffic
)"});
}

}  // namespace capplan::section
