// The rules about a plan's factors: margins that count twice, failures that are not covered, replicas that only the
// rounding adds, and factors that have no reason.
#include <cassert>

#include "capplan/sizing/forecast.h"
#include "capplan/util/show.h"
#include "findings/rules.h"

namespace capplan {
namespace {

/// Warns of a utilization target on top of a capacity that already met the SLO. With a reason, it is only a note.
void review_utilization_target(Findings& findings, const ResolvedConfig& resolved, const Result& result) {
  constexpr const char* kKey = "factors.target_utilization"_key;
  const Inputs& inputs = resolved.inputs;
  const Maybe target = inputs.factors.target_utilization;
  if (!target || *target >= 1 || inputs.capacity.basis != Basis::kSlo) return;

  const std::string cost =
      describe_extra_gpus(inputs, result, [](Inputs& without) { without.factors.target_utilization.reset(); });
  Finding& added = add_finding(findings, FindingCode::kQueueingCountedTwice, kKey,
                               "The utilization target of {} allows for queueing a second time, because a capacity "
                               "measured at the SLO already allows for it.{}",
                               show::percent(target), cost);
  if (reason_of(resolved.settings, kKey).empty()) {
    added.message += " Remove factors.target_utilization, or give a reason for it.";
  } else {
    added.severity = Severity::kNote;
  }
}

/// Warns if the plan provides for two failures at once, for none, or for fewer replicas than one node holds.
void review_failure_case(Findings& findings, const Inputs& inputs, const Result& result) {
  const Factors& factors = inputs.factors;
  if (factors.redundancy.doubled && factors.lost() > 0) {
    const std::string cost =
        describe_extra_gpus(inputs, result, [](Inputs& without) { without.factors.redundancy = {}; });
    add_finding(findings, FindingCode::kFailureCountedTwice, "factors.redundancy"_key,
                "The plan covers two failures at once, because it doubles the fleet (2N) and also allows for losing a "
                "zone.{} Unless you intend that, keep only one of the two margins.",
                cost);
  }
  if (!factors.has_failure_case()) {
    add_finding(findings, FindingCode::kNoFailureMargin, "factors.redundancy"_key,
                "The plan has no margin for a failure. Losing one replica at the peak may break the SLO. To add a "
                "margin, set factors.zones or factors.redundancy.");
    return;
  }

  const Count replicas = result.sizing->replicas;
  const Count on_one_node = std::min(replicas_per_node(inputs), divide_up(replicas, factors.zones));
  const Count covered_losses = replicas - survivors(factors, replicas);
  if (on_one_node > covered_losses) {
    add_finding(findings, FindingCode::kNodeLossUncovered, "fleet.gpus_per_node"_key,
                "One node runs {} replicas, but the plan covers the loss of only {}. Losing a node at the peak may "
                "therefore break the SLO. Set factors.redundancy to N+{}, or spread the fleet over zones.",
                on_one_node, covered_losses, on_one_node);
  }
}

/// Says why rounding at each step gives `surplus` more replicas than rounding once. The spares are to blame if the
/// factors that come after them account for at least half of the surplus.
std::string explain_surplus(const Factors& factors, const Sizing& sizing, Count surplus) {
  const double margin = sizing.margin.total();
  const Count spares = factors.redundancy.doubled ? 0 : factors.redundancy.spares;
  const double added_by_spares = spares * (margin - 1) * factors.zones / (factors.zones - factors.lost());
  if (2 * added_by_spares < surplus) return "each step is rounded up before the next step multiplies it";
  return fmt::format("the margin of × {} also multiplies the {}", show::number(margin, 3),
                     show::plural(spares, "spare"));
}

/// Reports what `factors.rounding: once` would save. A saving of over a fifth of the fleet is a warning.
void report_rounding_surplus(Findings& findings, const Inputs& inputs, const Result& result) {
  constexpr double kLargeSurplus = 0.2;
  constexpr double kMonthsPerYear = 12;
  const Sizing& sizing = *result.sizing;

  Inputs rounded_once = inputs;
  rounded_once.factors.rounding = Rounding::kOnce;
  const Result smaller = evaluate_size(rounded_once);
  const Count surplus_replicas = sizing.replicas - smaller.sizing->replicas;
  const double surplus_gpus = sizing.gpus - smaller.sizing->gpus;

  std::string saving = " Both sizes need the same number of nodes.";
  if (surplus_gpus > 0) {
    saving = " Setting factors.rounding: once saves " + show::plural(surplus_gpus, "GPU");
    const Maybe per_year = times(minus(result.cost.loaded.per_month, smaller.cost.loaded.per_month), kMonthsPerYear);
    if (per_year > 0.0) saving += fmt::format(", or {} per year", show::money(per_year, inputs.cost.currency));
    saving += ".";
  }

  Finding& added = add_finding(findings, FindingCode::kRoundingSurplus, "factors.rounding"_key,
                               "The plan has {} where {} would give the same protection, because {}.{}",
                               show::plural(sizing.replicas, "replica"), show::count(smaller.replicas()),
                               explain_surplus(inputs.factors, sizing, surplus_replicas), saving);
  if (surplus_gpus > 0 && exceeds(surplus_replicas, kLargeSurplus * smaller.sizing->replicas)) {
    added.severity = Severity::kWarning;
  }
}

/// Reports where rounding at each step gives fewer or more replicas than the plan's requirements take.
void review_rounding(Findings& findings, const Inputs& inputs, const Result& result) {
  if (inputs.factors.rounding == Rounding::kOnce) return;

  const Sizing& sizing = *result.sizing;
  const Count required = std::max({sizing.minimum, inputs.fleet.min_replicas, result.failover_replicas().value_or(0)});
  if (sizing.minimum > sizing.with_margin) {
    add_finding(findings, FindingCode::kRaisedToSurvive, "factors.rounding"_key,
                "The sizing steps give {}, but it takes {} to serve the peak at the horizon after the failure that the "
                "plan covers. The plan therefore uses the larger number.",
                show::plural(sizing.with_margin, "replica"), sizing.minimum);
  } else if (sizing.with_margin > required) {
    report_rounding_surplus(findings, inputs, result);
  }
}

/// Lists the factors that change the size and have no reason.
void review_reasons(Findings& findings, const ResolvedConfig& resolved) {
  const Traffic& traffic = resolved.inputs.traffic;
  const Factors& factors = resolved.inputs.factors;
  const auto has_reason = [&](const char* key) { return !reason_of(resolved.settings, key).empty(); };

  Strings unexplained;
  const auto require_reason = [&](const char* key, bool is_applied) {
    if (is_applied && !has_reason(key)) unexplained.emplace_back(key);
  };
  require_reason("traffic.burst"_key, traffic.burst != 1 && uses_burst(traffic));
  require_reason("traffic.scale"_key, traffic.scale != 1);
  require_reason("factors.kv_overhead"_key, factors.kv_overhead > 0);
  require_reason("factors.target_utilization"_key, factors.target_utilization.has_value());
  require_reason("factors.redundancy"_key, factors.redundancy.doubled || factors.redundancy.spares > 0);
  require_reason("factors.zones"_key, factors.lost() > 0 && !has_reason("factors.zones_lost"_key));
  require_reason("factors.forecast_error"_key, factors.forecast_error > 0);
  require_reason("factors.monthly_growth"_key, factors.monthly_growth > 0);
  if (unexplained.empty()) return;

  add_finding(findings, FindingCode::kFactorWithoutReason, unexplained[0],
              "No reason is given for {}. A reviewer cannot judge a factor without its reason. Write each factor as "
              "{{value: X, reason: why}}.",
              format_list(unexplained));
}

void review_average_utilization(Findings& findings, const Factors& factors, Maybe utilization) {
  constexpr double kLowUtilization = 0.2;
  if (!utilization || *utilization >= kLowUtilization) return;

  add_finding(findings, FindingCode::kLowUtilization, "traffic.mean_rps"_key,
              "On average the fleet uses only {} of its capacity, because it is sized for the peak{}. You could run "
              "batch work on the idle GPUs, or release them with autoscaling.",
              show::percent(utilization, 2), factors.has_failure_case() ? " during a failure" : "");
}

}  // namespace

void review_factors(Findings& findings, const ResolvedConfig& resolved, const Result& result) {
  assert(result.sizing);
  if (result.sizing->replicas == 0) return;
  review_utilization_target(findings, resolved, result);
  review_failure_case(findings, resolved.inputs, result);
  review_rounding(findings, resolved.inputs, result);
  review_reasons(findings, resolved);
  review_average_utilization(findings, resolved.inputs.factors, result.average_utilization);
}

}  // namespace capplan
