#include "check/planned_service.h"

#include <fmt/format.h>

#include <algorithm>

#include "capplan/fleet/evaluate.h"
#include "capplan/fleet/holdings/fleet_timeline.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

/// Requests without a latency get a warning if they could use up more than this share of the SLO's allowance.
constexpr double kNotableShareOfAllowance = 0.1;

/// Returns the replicas that served on `day` of the plan, given that `observed` were in service on `last_day`.
/// Deliveries and ends count on their dates. Nothing says when any other change was made, so it counts for the whole
/// period.
Count count_replicas_on_day(const FleetTimeline& planned, Count day, Count last_day, Count observed) {
  Count arrived_since = 0;
  Count ended_since = 0;
  for (const Holding& holding : planned.holdings()) {
    if (!holding.serves(day) && holding.serves(last_day)) arrived_since += holding.replicas;
    if (holding.serves(day) && !holding.serves(last_day)) ended_since += holding.replicas;
  }

  // Where fewer were observed than planned, it is the deliveries that are taken to be missing.
  const Count throughout = planned.in_service(day) - ended_since;
  return ended_since + std::max(observed - arrived_since, std::min(observed, throughout));
}

Finding describe_unjudged_requests(const SloCounts& total, const ProductionEvidence& production) {
  const Maybe unjudged_share = safe_divide(total.requests - total.judged, total.requests);
  const Maybe lowest_attainment = times(production.attainment.value_or(0), safe_divide(total.judged, total.requests));
  Finding warning =
      finding(FindingCode::kActualsCaveat, "actual.attainment"_key,
              fmt::format("{} of the requests were not checked against the SLO, because the log lacks one of their "
                          "latencies. If all of those requests missed the SLO, the attainment is {}.",
                          show::percent(unjudged_share, 2), show::percent(lowest_attainment)));
  warning.severity = Severity::kWarning;
  return warning;
}

}  // namespace

PlannedService build_planned_service(const ResolvedConfig& plan, const Replan& replan) {
  const DemandAndCapacity sized = compute_demand_and_capacity(plan.inputs);
  const FleetTimeline planned = FleetTimeline::of(plan.inputs, sized);
  const MaybeDate start = plan.inputs.as_of;
  const Count last_day = start ? *replan.actual.inputs.as_of - *start : 0;

  Count observed = planned.in_service(last_day);
  if (!replan.fleet_is_assumed) observed = FleetTimeline::of(replan.actual.inputs, {}).in_service(0);
  const auto replicas_at = [=](Count second) -> Maybe {
    const Count day = start ? Date::from_seconds(second) - *start : 0;
    return count_replicas_on_day(planned, day, last_day, observed);
  };

  const auto was_mixed = [&](Count day) { return day <= last_day && planned.is_mixed(day); };
  return {.slo = plan.inputs.slo,
          .mix = sized.demand.mix,
          .capacity_rps = sized.capacity.derated_rps,
          .window = plan.inputs.traffic.window,
          .replicas = replicas_at,
          .is_mixed = std::ranges::any_of(planned.changes(), was_mixed)};
}

Findings list_service_caveats(const SloCountsByMinute& record, const PlannedService& planned,
                              const ProductionEvidence& production) {
  Findings findings;
  const auto add = [&](const std::string& key, const std::string& message) {
    findings.push_back(finding(FindingCode::kActualsCaveat, key, message));
  };

  if (!record.columns_without_unit.empty() && !record.unseen.empty()) {
    add("traffic.latency_unit"_key,
        fmt::format("The log has {}, but capplan cannot tell the unit. Set traffic.latency_unit to s or ms, so that "
                    "capplan can check the latencies against the SLO.",
                    format_list(record.columns_without_unit)));
  }
  if (record.minutes.empty()) return findings;

  Strings unseen;
  for (const Metric metric : record.unseen) unseen.push_back(fmt::format("slo.{}", kMetricKeys[metric]));
  if (!unseen.empty()) {
    add("actual.attainment"_key, fmt::format("The log does not have the latencies to check {}. The true attainment may "
                                             "be lower, and the log cannot prove a capacity per replica.",
                                             format_list(unseen)));
  }

  const SloCounts total = record.total();
  if (total.requests - total.judged > kNotableShareOfAllowance * planned.slo.allowance() * total.requests) {
    findings.push_back(describe_unjudged_requests(total, production));
  }

  const Count last_second = record.minutes.rbegin()->first * static_cast<Count>(kMinute);
  if (planned.is_mixed) {
    add("capacity.rps"_key,
        "The log cannot prove a capacity per replica, because the fleet has several kinds of replica and the log does "
        "not tell them apart.");
  } else if (production.bands.empty() && total.replicas == 0 && !(planned.replicas(last_second) > 0.0)) {
    add("fleet.in_service"_key,
        "capplan cannot check the capacity per replica, because it does not know how many replicas were in service. "
        "Set fleet.in_service, or add a column with the number of replicas to the log.");
  }
  return findings;
}

}  // namespace capplan
