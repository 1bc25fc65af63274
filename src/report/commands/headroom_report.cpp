// The report of `capplan headroom`: how much traffic a fleet can serve, and for how long.
#include <fmt/format.h>

#include "capplan/report/json_document.h"
#include "capplan/report/phrases.h"
#include "capplan/report/reports.h"
#include "capplan/sizing/migrations.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

std::string describe_headroom_peak(const Headroom& headroom) {
  const std::string fleet = format_fleet(headroom.replicas, headroom.gpus);
  if (!headroom.carried)
    return fmt::format("capplan cannot tell how much {} would serve, because the plan has no capacity per replica",
                       fleet);
  return fmt::format("{} can serve a peak of {} requests/s", fleet, show::number(headroom.carried->peak_rps));
}

/// Says which fleet was asked about: the one in service, or the largest within some GPUs or a budget.
Text describe_headroom_fleet(const Headroom& headroom) {
  const Inputs& inputs = headroom.inputs;
  const std::string& currency = inputs.cost.currency;
  std::string cost;
  if (headroom.cost_per_month)
    cost = fmt::format(". The fleet costs {} per month", show::money(headroom.cost_per_month, currency));

  std::string limit;
  if (headroom.limit.gpus) {
    limit = show::plural(headroom.limit.gpus, "GPU");
  } else if (headroom.limit.budget) {
    limit = show::money(headroom.limit.budget, currency) + " per month";
  } else if (headroom.cluster_nodes > 0) {
    return say(
        "That is how many replicas fit on the {} of the cluster {}, after the cluster's other pools get what they need "
        "today.",
        show::plural(headroom.cluster_nodes, "node"), inputs.cluster);
  } else {
    return say("That is the fleet in service{}.", cost);
  }

  Text text = say("With {} per replica, that is the largest fleet within {}{}.",
                  format_replica_hardware(inputs.replica.size(), inputs.replica.gpu), limit, cost);
  if (inputs.fleet.holds_any()) text += "The GPUs that you already have or have ordered are not counted.";
  return text;
}

Text describe_headroom_margins(const Headroom& headroom) {
  const Factors& factors = headroom.inputs.factors;
  Strings margins;
  if (factors.has_failure_case()) margins.emplace_back("the failure that the plan covers");
  if (factors.forecast_error > 0) margins.push_back("a forecast error of " + show::percent(factors.forecast_error));

  Text text = "That peak leaves no margin for a failure or a wrong forecast.";
  if (!margins.empty()) text = say("That peak leaves room for {}.", format_list(margins));
  if (headroom.balance.capacity.is_estimate()) text += "The capacity of a replica is an estimate for this traffic.";
  if (headroom.is_mixed)
    text +=
        "The fleet has several kinds of replica, so the router has to send each replica traffic in proportion to its "
        "capacity.";

  const Maybe own_peak = headroom.peak_rps_with_failover;
  if (own_peak && exceeds(headroom.carried->peak_rps, *own_peak)) {
    text +=
        say("If the pool also keeps room for traffic that fails over from other pools, **its own peak can be {} "
            "requests/s**.",
            show::number(own_peak));
  }
  return text;
}

Text describe_headroom_runway(const Headroom& headroom) {
  if (!headroom.runway) return {};
  const Runway& runway = *headroom.runway;

  Text text =
      say("Today's peak is {} requests/s.", show::number(compute_demand_on(headroom.inputs, std::nullopt).peak_rps));
  if (headroom.cluster_nodes > 0)
    text += "Here, the fleet means the whole cluster, with every pool growing as forecast.";
  if (runway.short_now) {
    text += say("**The fleet is too small for today's peak.**");
  } else if (runway.runs_out) {
    text += say("**The fleet lasts until {}.**", runway.runs_out->text());
  } else if (runway.months_left) {
    text += say("The fleet lasts {}.", format_runway(runway));
  } else {
    text += "The fleet is large enough as long as demand does not grow.";
  }
  return text;
}

void add_headroom_table(Document& document, const Headroom& headroom) {
  const Demand& carried = *headroom.carried;
  Table table{{"The fleet can serve", ">Up to"}};
  const auto add_if_known = [&](const char* name, Maybe value) {
    if (value) table.add({name, show::number(value)});
  };
  add_if_known("Requests/s at the peak", carried.peak_rps);
  add_if_known("Requests/s on average", carried.mean_rps);
  add_if_known("Requests per day", headroom.requests_per_day());
  add_if_known("Daily users", headroom.daily_users());
  add_if_known("Prompt tokens/s at the peak", carried.prompt_tps());
  add_if_known("Output tokens/s at the peak", carried.output_tps());
  document.table(table);

  if (!carried.mean_rps) {
    document.paragraph(
        say("To see requests per day and daily users, set `traffic.peak_hour_share` or `traffic.peak_ratio`. {}.",
            kUsualPeakShares));
  } else if (!headroom.daily_users()) {
    document.paragraph(say("To see daily users, set `traffic.requests_per_user`."));
  }
}

Json headroom_json(const Headroom& headroom) {
  // Every figure of an empty demand is unknown, except for its peak.
  const Demand carried = headroom.carried.value_or(Demand());
  const Runway runway = headroom.runway.value_or(Runway());
  return {{"name", headroom.plan},
          {"pool", headroom.pool.empty() ? kDefaultPool : headroom.pool},
          {"currency", headroom.inputs.cost.currency},
          {"replicas", headroom.replicas},
          {"gpus", rounded_json(headroom.gpus)},
          {"cost_per_month", rounded_json(headroom.cost_per_month)},
          {"peak_rps", headroom.carried ? rounded_json(carried.peak_rps) : Json()},
          {"peak_rps_with_failover", rounded_json(headroom.peak_rps_with_failover)},
          {"mean_rps", rounded_json(carried.mean_rps)},
          {"requests_per_day", rounded_json(headroom.requests_per_day())},
          {"daily_users", rounded_json(headroom.daily_users())},
          {"prompt_tps", rounded_json(carried.prompt_tps())},
          {"output_tps", rounded_json(carried.output_tps())},
          {"total_tps", rounded_json(carried.total_tps())},
          {"short_now", headroom.runway ? Json(runway.short_now) : Json()},
          {"months_left", rounded_json(runway.months_left)},
          {"runs_out", date_json(runway.runs_out)}};
}

}  // namespace

Report headroom_report(const Headroom& headroom) {
  const std::string verdict = describe_headroom_peak(headroom);
  Document document{.title = "Headroom: " + headroom.plan,
                    .alarm = has_finding_at_least(headroom.findings, Severity::kError)};
  if (!headroom.pool.empty()) document.title += ", " + headroom.pool;

  document.summary.push_back(say("**{}.**", verdict));
  document.summary.back() += describe_headroom_fleet(headroom);
  if (headroom.carried) {
    document.summary.push_back(describe_headroom_margins(headroom));
    document.summary.back() += describe_headroom_runway(headroom);
    add_headroom_table(document, headroom);
  }
  add_findings(document, headroom.findings, false);

  return {.document = std::move(document),
          .json = format_json_document("headroom", headroom_json(headroom), headroom.findings),
          .verdict = verdict,
          .findings = headroom.findings};
}

}  // namespace capplan
