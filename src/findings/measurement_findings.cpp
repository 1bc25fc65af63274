// The rules about whether a result of `capplan measure` holds for the plan's fleet: its router, its sessions and its
// size.
#include "capplan/findings/grade.h"
#include "capplan/plan/described_reuse.h"
#include "capplan/sizing/demand.h"
#include "capplan/sizing/replicas.h"
#include "capplan/util/show.h"
#include "findings/rules.h"

namespace capplan {
namespace {

bool has_measured_sessions(const MeasurementRecord& record) { return record.reuse && record.reuse->session_share > 0; }

/// A file of format 1.1 sent all cached tokens as one prefix, which no cache ever evicts. That is true only of a system
/// prompt.
void review_common_prefix(Findings& findings, const ResolvedConfig& resolved, const MeasurementRecord& record) {
  const DescribedReuse described = read_described_reuse(resolved.settings);
  const double hit = record.mix.cache_hit.value_or(0);
  const double explained = safe_divide(described.shared_prefix_tokens, record.mix.prompt).value_or(0);
  const bool has_sessions = described.think_time || (resolved.profile && resolved.profile->identifies_reuse());
  if (hit - explained <= (has_sessions ? 0 : kReuseThatMatters)) return;

  add_finding(findings, FindingCode::kCommonPrefix, "capacity.from"_key,
              "An earlier version of capplan made this measurement, and sent {} of the prompt tokens as one common "
              "prefix. Real sessions each have their own prefix, which the cache can evict, so the fleet may be "
              "several times too small. Run capplan measure again{}.",
              show::percent(hit, 2),
              has_sessions ? "" : ", or set traffic.shared_prefix_tokens if those tokens are one system prompt");
}

bool is_same_routing(const MeasurementRecord& record, Router planned) {
  if (record.own_router) {
    return !has_measured_sessions(record) || keeps_sessions_together(planned) == keeps_sessions_together(record.router);
  }
  const bool has_sessions = has_measured_sessions(record);
  return reduce_router(planned, has_sessions) == reduce_router(record.router, has_sessions);
}

/// Says how other routers would change the size, or returns "" if none changes it by much.
std::string describe_router_effect(const MeasurementRecord& record, double peak_rps) {
  if (!record.simulation) {
    if (!record.reuse || !record.reuse->do_sessions_matter()) return "";
    return fmt::format(
        "{} of the prompt tokens repeat earlier turns, and hit the cache only if the router keeps each session on one "
        "replica.",
        show::percent(record.reuse->session_share, 2));
  }

  Strings sizes;
  bool matters = false;
  for (const RouterNeed& need : record.simulation->routers) {
    const Maybe replicas = safe_divide(peak_rps, need.rps);
    sizes.push_back(fmt::format("{} with {}",
                                replicas ? show::count(round_up(*replicas)) : "unknown (no fleet meets the SLO)",
                                name_of(need.router)));
    const Maybe change = minus(safe_divide(record.simulation->rps, need.rps), 1.0);
    if (!change || std::abs(*change) > kReuseThatMatters) matters = true;
  }
  return matters ? fmt::format("For today's peak, the number of replicas needed is {}.", format_list(sizes)) : "";
}

void review_router(Findings& findings, const ResolvedConfig& resolved, const MeasurementRecord& record) {
  const double peak_rps = compute_demand(resolved.inputs.traffic).peak_rps;
  const std::optional<Router> stated = read_router(resolved.settings);
  if (const std::string effect = stated ? "" : describe_router_effect(record, peak_rps); !effect.empty()) {
    add_finding(findings, FindingCode::kRouterUnstated, "fleet.router"_key,
                "The plan does not say which router you use, and the size of the fleet depends on the router. {} Set "
                "fleet.router. If your router is not {}, measure again.",
                effect, name_of(record.router));
    return;
  }
  if (!stated && record.own_router) return;

  const Router planned = stated.value_or(Router::kLeastBusy);
  if (is_same_routing(record, planned)) return;
  add_finding(findings, FindingCode::kCapacityNotRemeasured, "fleet.router"_key,
              "The capacity was measured for a {} router, but the plan has a {} router. The measured capacity may no "
              "longer apply. Run capplan measure again.",
              name_of(record.router), name_of(planned));
}

void review_described_reuse(Findings& findings, const ResolvedConfig& resolved, const SentReuse& sent) {
  const DescribedReuse described = read_described_reuse(resolved.settings);
  if (described == sent.described) return;
  const bool is_about_prefix = described.shared_prefix_tokens != sent.described.shared_prefix_tokens;
  const char* key = is_about_prefix ? "traffic.shared_prefix_tokens"_key : "traffic.session"_key;
  add_finding(findings, FindingCode::kCapacityNotRemeasured, key,
              "{} has changed since the capacity was measured. The measured capacity may no longer apply. Run capplan "
              "measure again.",
              key);
}

/// A simulated fleet is already larger than the need by its margin, so one that is a little smaller is still like it.
void review_smaller_fleet(Findings& findings, const ResolvedConfig& resolved, const Sizing& sizing,
                          const Curve& curve) {
  constexpr double kSimilarShareOfSize = 0.75;
  const std::optional<Count> simulated = curve.capacity ? curve.capacity->simulated_replicas : std::nullopt;
  const Factors& factors = resolved.inputs.factors;
  const Count surviving = survivors(factors, sizing.replicas);
  if (surviving >= (simulated ? round_down(kSimilarShareOfSize * *simulated) : curve.record->replicas)) return;

  add_finding(findings, FindingCode::kFewerThanTested, "capacity.from"_key,
              "The capacity was {} {} working together, but this plan relies on {}{}. A smaller fleet absorbs bursts "
              "less well, so each replica serves less and the fleet may be too small. {}, or raise fleet.min_replicas.",
              simulated ? "simulated for" : "measured on",
              show::plural(simulated.value_or(curve.record->replicas), "replica"), show::count(surviving),
              factors.has_failure_case() ? " after a failure" : "",
              simulated ? "Run capplan measure again with this plan" : "Measure the smaller number of replicas");
}

/// Behind a router that ignores sessions, a turn meets its predecessor's replica by chance, and less often in a larger
/// fleet.
void review_larger_fleet(Findings& findings, const Sizing& sizing, const Curve& curve) {
  constexpr double kSimilarMultipleOfSize = 1.5;
  const SentReuse& reuse = *curve.record->reuse;
  const Maybe hits_by_chance = minus(curve.fleet_cache_hit, reuse.reusable_share - reuse.session_share);
  const Maybe growth_of_work = safe_divide(hits_by_chance, minus(1.0, curve.fleet_cache_hit));
  if (!(growth_of_work > kReuseThatMatters) || !reuse.largest_rps) return;
  if (sizing.horizon_rps <= kSimilarMultipleOfSize * *reuse.largest_rps) return;

  add_finding(
      findings, FindingCode::kMoreThanTested, "capacity.from"_key,
      "The measured capacity is valid for up to {} requests/s in total, but this plan is for {}. With a {} router, a "
      "larger fleet has a lower cache hit rate than the measured {}, so the fleet may be too small. {}.",
      show::number(reuse.largest_rps), show::number(sizing.horizon_rps), name_of(curve.record->router),
      show::percent(curve.fleet_cache_hit, 2),
      curve.record->simulation ? "Run capplan measure again with this plan"
                               : "Measure again on a log with as much traffic as the plan");
}

/// The more sessions are lost at once, the harder it is for the survivors to take them in.
void review_failure_case(Findings& findings, const Factors& factors, const Curve& curve) {
  constexpr double kSimilarShareLost = 0.1;
  const MeasurementRecord& record = *curve.record;
  if (!record.simulation || !curve.capacity || !factors.has_failure_case()) return;
  if (!record.reuse->do_sessions_matter() || !keeps_sessions_together(record.router)) return;

  const FailureRecovery simulated =
      record.simulation->recovery.value_or(FailureRecovery{.survivors = *curve.capacity->simulated_replicas});
  const Count lost = fewest_surviving(factors, simulated.survivors) - simulated.survivors;
  if (lost <= simulated.lost + std::max(1.0, kSimilarShareLost * simulated.survivors)) return;

  add_finding(findings, FindingCode::kNoRecovery, "capacity.from"_key,
              "The failure that this plan covers loses {} for every {} left, but the measurement simulated the loss of "
              "only {}. The sessions of lost replicas move to replicas that have not cached them, so the fleet may not "
              "recover. Run capplan measure again with this plan.",
              show::plural(lost, "replica"), show::count(simulated.survivors), show::count(simulated.lost));
}

void review_what_was_measured(Findings& findings, const ResolvedConfig& resolved, const MeasurementRecord& record) {
  review_router(findings, resolved, record);
  if (record.reuse) {
    review_described_reuse(findings, resolved, *record.reuse);
  } else {
    review_common_prefix(findings, resolved, record);
  }
}

/// Compares the plan with the measurement of its pool, and with that of each holding which has its own.
Findings find_measurement_mismatches(const ResolvedConfig& resolved) {
  Findings findings;
  const Curve* curve = find_curve_in_use(resolved);
  if (curve != nullptr && curve->record) review_what_was_measured(findings, resolved, *curve->record);

  for (const auto& [holding, unused] : resolved.inputs.fleet.holdings) {
    const auto own = resolved.other_curves.find(holding + ".capacity");
    if (own == resolved.other_curves.end() || !own->second->record) continue;
    if (!is_from_evidence(resolved.settings, holding + ".capacity.rps")) continue;

    Findings of_holding;
    review_what_was_measured(of_holding, resolved, *own->second->record);
    for (Finding& found : of_holding) {
      found.key = holding + ".capacity.from";
      found.message = fmt::format("For the holding {}: {}", holding_name(holding), found.message);
    }
    append(findings, of_holding);
  }
  return findings;
}

void report_simulated_capacity(Findings& findings, const ResolvedConfig& resolved, const SimulatedRate& rate) {
  const MeasurementRecord& record = *resolved.curve->record;
  Finding& added = add_finding(
      findings, FindingCode::kSimulatedCapacity, "capacity.from"_key,
      "The plan differs from what was measured, so its capacity is simulated: {} requests/s per replica instead of {}.",
      show::number(rate.rps, 3), show::number(record.simulation->rps, 3));
  if (rate.is_extrapolated())
    added.message += fmt::format(" The simulated figure is only rough, because {}.", rate.extrapolation);
  added.message += " Run capplan measure with this plan before you order.";
}

}  // namespace

Findings find_new_measurement_mismatches(const ResolvedConfig& base, const ResolvedConfig& variant) {
  const Findings known = find_measurement_mismatches(base);
  Findings findings = find_measurement_mismatches(variant);
  std::erase_if(findings, [&](const Finding& found) {
    return std::ranges::any_of(known,
                               [&](const Finding& old) { return old.code == found.code && old.key == found.key; });
  });
  return findings;
}

void review_measurement(Findings& findings, const ResolvedConfig& resolved, const Result& result) {
  if (!result.sizing) return;
  append(findings, find_measurement_mismatches(resolved));
  if (result.capacity.simulated) {
    std::erase_if(findings, [](const Finding& found) {
      return found.is(FindingCode::kCapacityNotRemeasured) && !is_under(found.key, "fleet.holdings"_key);
    });
    return report_simulated_capacity(findings, resolved, *result.capacity.simulated);
  }

  const Curve* curve = find_curve_in_use(resolved);
  if (curve == nullptr || !curve->record) return;
  review_smaller_fleet(findings, resolved, *result.sizing, *curve);
  if (!curve->record->reuse) return;
  review_larger_fleet(findings, *result.sizing, *curve);
  review_failure_case(findings, resolved.inputs.factors, *curve);
}

}  // namespace capplan
