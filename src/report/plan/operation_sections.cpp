// The sections about running the fleet: the replay of the log, autoscaling, on-demand GPUs and admission limits.
#include <fmt/format.h>

#include <map>

#include "capplan/report/evidence_parts.h"
#include "report/plan/sections.h"

namespace capplan::section {
namespace {

std::string label_replayed_fleet(const std::string& id) {
  static const std::map<std::string, std::string> labels = {
      {"planned", "Planned"},
      {"failure", "Planned, after a failure"},
      {"autoscaled", "Autoscaled"},
      {"autoscaled-on-completed", "Autoscaled on completions"},
      {"autoscaled-on-arrivals", "Autoscaled on arrivals"},
      {"failover", "Planned, in a failover"},
      {"recommended", "Recommended"},
      {"held", "Your GPUs"},
      {"held-failure", "Your GPUs, after a failure"},
  };
  return labels.at(id);
}

/// Makes a row for each fleet, under today's load or under the load at the horizon.
Table make_replay_table(const PoolResult& pool, ReplayOutcome ReplayedFleet::* load, const std::string& title) {
  const Profile& log = *pool.resolved.base.profile;
  Table table{{title, ">Minutes overloaded", ">Excess requests", "Longest overload", ">GPU-hours", ">GPU cost"}};
  for (const ReplayedFleet& fleet : pool.replay->fleets) {
    if (fleet.id.ends_with("failure") && !pool.inputs().factors.has_failure_case()) continue;

    const ReplayOutcome& outcome = fleet.*load;
    std::string longest_overload;
    if (outcome.worst_minutes > 0) {
      const std::string start = replace_all(log.moment(outcome.worst_start), " UTC", "");
      longest_overload = fmt::format("{} min, {}", show::count(outcome.worst_minutes), start);
    }
    table.add({label_replayed_fleet(fleet.id), show::count(outcome.minutes_over), show::count(outcome.requests_over),
               longest_overload, show::count(outcome.gpu_hours),
               show::money(outcome.cost, pool.inputs().cost.currency)});
  }
  return table;
}

LineChart make_replay_chart(const PoolResult& pool) {
  const Replay& replay = *pool.replay;
  const Profile& log = *pool.resolved.base.profile;
  LineChart::Line demand{.name = "Demand"};
  LineChart::Line autoscaled{.name = "Autoscaled capacity"};
  LineChart::Line planned{.name = "Planned capacity", .style = LineChart::Style::kDashed};
  double planned_rps = pool.explanation.survivors.front().carries_rps;
  if (pool.inputs().factors.has_failure_case()) {
    planned.name += " after a failure";
    planned_rps = pool.explanation.survivors.back().carries_rps;
  }

  const size_t points = replay.demand_rps.size();
  for (size_t i = 0; i < points; ++i) {
    const double x = log_chart_x(log, replay.start + i * replay.point_seconds);
    demand.points.emplace_back(x, replay.demand_rps[i]);
    autoscaled.points.emplace_back(x, replay.autoscaled_rps[i]);
    if (i == 0 || i + 1 == points) planned.points.emplace_back(x, planned_rps);
  }

  LineChart chart = make_log_chart(log, "The log against the fleet");
  chart.lines = {demand, autoscaled, planned};
  return chart;
}

Table make_hourly_floors_table(const std::array<Count, 24>& floors) {
  constexpr size_t kHoursInRow = 6;
  Table table{{"Minimum replicas from (UTC)", ">+0 h", ">+1 h", ">+2 h", ">+3 h", ">+4 h", ">+5 h"}};
  for (size_t hour = 0; hour < floors.size(); ++hour) {
    if (hour % kHoursInRow == 0) table.add({fmt::format("{:02}:00", hour)});
    table.rows.back().emplace_back(show::count(floors.at(hour)));
  }
  return table;
}

Text describe_steepest_rise(const AutoscalingAdvice& advice) {
  std::string watermark = ". No utilization target alone would be enough";
  if (advice.safe_watermark > 0)
    watermark = ", or a utilization target of at most " + show::percent(advice.safe_watermark);
  return say(
      "The autoscaler takes {} to react. In that time, the logged demand rose by up to {} requests/s. To absorb such "
      "a rise, you need {} kept warm{}.",
      show::duration(advice.reaction_seconds), show::number(advice.steepest_rise_rps, 3),
      show::plural(advice.warm_replicas, "replica"), watermark);
}

Text describe_recommended_policy(const AutoscalingPolicy& policy) {
  std::string rule = fmt::format("aim for {} of the capacity", show::percent(policy.settings.scale_out_at));
  if (policy.headroom_rps > 0) {
    rule = fmt::format("add {} requests/s to the observed demand, and {}", show::number(policy.headroom_rps, 3), rule);
  }
  if (policy.has_floors()) rule += ", with the hourly minimums below";
  return say("**Recommended: {}.** That is {} requests/s for each replica, with at least {} and at most {}.", rule,
             show::number(policy.threshold_rps(), 3), show::count(policy.least), show::plural(policy.most, "replica"));
}

void add_autoscaling_advice(Document& document, const Replay& replay) {
  const AutoscalingPolicy& policy = replay.advice.policy;
  Text text = describe_steepest_rise(replay.advice);
  text += describe_recommended_policy(policy);

  if (replay.fleet("recommended").today.minutes_over > 0) text += "That maximum is too low for the log's peak.";
  if (replay.autoscaling_saves > 0.0) {
    text +=
        say("This policy saves {} of the planned fleet's GPU-hours. It has enough spare replicas for a failure only at "
            "the lowest load.",
            show::percent(replay.autoscaling_saves, 2));
  } else {
    text += "This policy saves no GPU-hours compared with the planned fleet.";
  }

  if (replay.held_out) {
    text += say(
        "The policy is fitted to this log, so other weeks may go worse. As a test, a policy fitted to the first half "
        "of the log is overloaded for {} of the second half, and saves {} there.",
        show::plural(replay.held_out->minutes_over, "minute"), show::percent(replay.held_out_saves, 2));
  } else {
    text += "The policy is fitted to this log, and the log is too short to hold part of it back as a test.";
  }

  document.paragraph(text);
  if (policy.has_floors()) document.table(make_hourly_floors_table(policy.floors));
}

/// Adds the cheapest split between committed, on-demand and spot GPUs, or the key that it takes to know.
void add_cheapest_split(Document& document, const Replay& replay, const Prices& prices) {
  if (!replay.purchase) {
    const char* missing_key = prices.hourly() ? "cost.on_demand_gpu_hour"_key : "cost.gpu_hour"_key;
    document.paragraph(say("To see the cheapest split between committed and on-demand GPUs, add `{}`.", missing_key));
    return;
  }

  const Purchase& purchase = *replay.purchase;
  const auto money = [&](Maybe amount) { return show::money(amount, prices.currency); };
  Table table{{"Cheapest way to buy today's load", ">Replicas", ">GPU cost per month"}};
  table.add({"Committed", show::count(purchase.committed), money(purchase.committed_cost)});
  if (prices.on_demand_gpu_hour) {
    table.add({"On demand", "up to " + show::count(purchase.most_on_demand), money(purchase.on_demand_cost)});
  }
  if (purchase.redundant > 0) {
    const char* label = prices.spot_gpu_hour ? "Spares, on spot" : "Spares, committed";
    table.add({label, show::count(purchase.redundant), money(purchase.redundant_cost)});
  }
  table.add({say("**Total**"), "", say("**{}**", money(purchase.total))});
  const Count all_replicas = purchase.committed + purchase.most_on_demand + purchase.redundant;
  table.add({"The same, all committed", show::count(all_replicas), money(purchase.all_committed)});

  document.table(table);
  document.paragraph(
      "On-demand and spot GPUs may not be available when you need them, and this split has no margin for growth. It "
      "does not "
      "change the plan.");
}

Text describe_watermarks(const Watermarks& watermarks) {
  return say("With the plan's `autoscaling` settings, an autoscaler aims for {} requests/s per replica.",
             show::number(watermarks.scale_out_rps, 3));
}

Text introduce_replay(const PoolResult& pool) {
  Text text =
      say("capplan replays the log ({}) against each fleet below, and counts the minutes in which demand is above its "
          "capacity.",
          show::duration(pool.replay->seconds));
  text += describe_watermarks(*pool.watermarks);
  text +=
      "An autoscaler that counts only completed requests cannot see demand above its capacity, so it recovers from "
      "overload slowly. The recommended autoscaler therefore also watches the queue.";
  if (pool.result.window) {
    text +=
        "Long requests count for more: the period with the most work counts as the peak, and every other period in "
        "proportion to its work.";
  }
  if (pool.inputs().fleet.has_own_terms()) {
    text +=
        "The rows for your GPUs count each contract at its own capacity and price, and at the horizon they include the "
        "orders. The other rows use the kind of replica that the plan orders.";
  }
  return text;
}

Text describe_longest_request(const Admission& admission, const Model& model) {
  if (!admission.longest_request) return {};

  std::string overflow = show::count(admission.fill_a_replica) + " of them fill";
  if (admission.fill_a_replica == 1.0) overflow = "two would overflow";
  Text text =
      say("Have your gateway accept requests of up to {} tokens. One such request fits beside a replica's normal load, "
          "and {} its KV cache.",
          show::count(admission.longest_request), overflow);
  if (admission.longer_in_log) {
    text += say("That limit would have refused {} of the logged requests.", show::percent(admission.longer_in_log, 2));
  }
  if (!model.max_context && !model.shape) {
    text += say("The model's own limit may be lower. If so, set it as `model.max_context`.");
  }
  return text;
}

void add_tenant_limits(Document& document, const Admission& admission) {
  constexpr size_t kMostTenants = 12;

  Text text =
      say("Each limit is an average over {}. Together they add up to the {} requests/s that the fleet can serve, which "
          "is divided in proportion to each tenant's own peak.",
          show::duration(admission.bin_seconds), show::number(admission.carries_rps));
  text += "They are low enough for all tenants to peak at once, so enforce them only while the fleet is busy.";
  if (admission.tenants.size() > kMostTenants) {
    text += say("The JSON has all {}.", show::plural(admission.tenants.size(), "tenant"));
  }
  document.paragraph(text);

  Table table{
      {"Tenant", ">Peak, requests/s", ">Limit, requests/s", ">Would refuse", ">Limit, tokens/s", ">Would refuse"}};
  for (const TenantLimit& tenant : admission.tenants) {
    if (table.rows.size() == kMostTenants) break;
    table.add({tenant.name, show::number(tenant.peak_rps, 3), show::number(tenant.limit_rps, 3),
               show::percent(tenant.requests_refused, 2), show::count(tenant.limit_tps),
               show::percent(tenant.tokens_refused, 2)});
  }
  document.table(table);
}

}  // namespace

void add_replay_section(Document& document, const PoolResult& pool, const std::string& heading_suffix) {
  if (!pool.replay) return;

  const Replay& replay = *pool.replay;
  document.heading("Replay" + heading_suffix);
  document.paragraph(introduce_replay(pool));
  document.table(make_replay_table(pool, &ReplayedFleet::today, "Today"));
  if (pool.result.sizing->margin.total() > 1) {
    document.table(make_replay_table(pool, &ReplayedFleet::at_horizon, "At the horizon"));
  }
  document.add(make_replay_chart(pool));
  add_autoscaling_advice(document, replay);
  document.paragraph(say("The planned fleet had {} idle GPU-hours in that time, which batch work could use.",
                         show::count(replay.idle_gpu_hours)));
  add_cheapest_split(document, replay, pool.inputs().cost);
}

void add_tenant_limits_section(Document& document, const PoolResult& pool, const std::string& heading_suffix) {
  if (!pool.admission || pool.admission->tenants.empty()) return;

  document.heading("Limits for the tenants" + heading_suffix);
  add_tenant_limits(document, *pool.admission);
}

void add_limits_section(Document& document, const PlanResult& plan) {
  List list;
  bool lacks_a_log = false;
  for (const PoolResult& pool : plan.pools) {
    Text limits;
    // With a log, the replay gives the autoscaler's target.
    if (pool.watermarks && !pool.replay) {
      limits += describe_watermarks(*pool.watermarks);
      lacks_a_log = true;
    }
    if (pool.admission) limits += describe_longest_request(*pool.admission, pool.inputs().model);
    if (limits.empty()) continue;
    list.items.push_back(plan.pools.size() == 1 ? limits : say("**{}**: {}", pool.resolved.name, limits));
  }
  if (list.items.empty()) return;

  document.heading("Settings for the autoscaler and the gateway");
  document.add(std::move(list));
  if (lacks_a_log) {
    document.paragraph(
        say("With a log in `traffic.from`, capplan would show whether an autoscaler reacts in time, what it saves, and "
            "the fewest replicas to run in each hour."));
  }
}

}  // namespace capplan::section
