#include <fmt/format.h>

#include "capplan/analysis/findings.h"
#include "capplan/analysis/grade.h"
#include "capplan/analysis/remeasure.h"
#include "capplan/analysis/sensitivity.h"
#include "capplan/core/show.h"
#include "capplan/stages/log_findings.h"

namespace capplan {
namespace {

void review_log(Findings& findings, const Resolved& resolved, const Result& result) {
  const Profile& profile = *resolved.profile;
  const auto from_log = [&](const char* key) { return is_from_evidence(resolved.settings, key); };
  for (const Finding& one : log_findings(profile, is_stated(resolved.settings, "traffic.burst"_key))) {
    if (!one.is(FindingCode::kCacheUpperBound) || !is_stated(resolved.settings, "traffic.prefix_cache_hit"_key))
      findings.push_back(one);
  }
  // A replay of this log has had to pass its heaviest window too.
  const bool replayed = grade_of(resolved, result) == Grade::kReplayed;
  if (const auto peak = token_peak_of(profile);
      peak && result.sizing && from_log("traffic.peak_rps"_key) && !replayed) {
    Inputs heavier = ready_to_vary(resolved.inputs);
    *heavier.traffic.peak_rps *= peak->ratio;
    const Maybe more = minus(evaluate_size(heavier).gpus(), result.gpus());
    findings.push_back(token_peak_finding(
        *peak, more == 0.0
                   ? " The planned fleet is large enough for that window too."
                   : fmt::format(" Sizing for that window would take up to {} more.", show::plural(more, "GPU"))));
  }
  if (const Demand& demand = result.demand; from_log("traffic.peak_rps"_key) != from_log("traffic.mean_rps"_key) &&
                                            exceeds(demand.mean_rps.value_or(0), demand.peak_rps)) {
    findings.push_back(
        finding(FindingCode::kPeakBelowMean, "traffic.peak_rps"_key,
                fmt::format("The plan is sized for a peak of {} requests/s, which is below its mean of {}. One is "
                            "typed and the other is from the log. Remove the typed one, or use traffic.scale.",
                            show::number(demand.peak_rps), show::number(demand.mean_rps))));
  }
  if (const MaybeDate as_of = resolved.inputs.as_of; as_of && profile.last_day() > as_of->months_on(1)) {
    findings.push_back(finding(FindingCode::kStalePlan, "as_of"_key,
                               fmt::format("The logs run to {}, but the plan is dated {}, so its dates are wrong and "
                                           "growth is counted twice. Move as_of.",
                                           show::date(profile.last_day()), as_of->text())));
  }
}

void review_sweep(Findings& findings, const Curve& curve, const std::string& section, const Resolved& resolved) {
  const Setting* rps = find_setting(resolved.settings, section + ".rps");
  if ((rps != nullptr && !rps->from_evidence()) || resolved.inputs.capacity.basis == Basis::kThroughput) return;
  for (Finding one : curve.findings) {
    one.key = section + ".from";
    if (!one.is(FindingCode::kNoCapacity)) findings.push_back(std::move(one));
  }
}

/// What the benchmark cannot show about this plan.
void review_likeness(Findings& findings, const Resolved& resolved, const Result& result) {
  if (hides_varied_lengths(resolved) && !benchmark_is_inherited(resolved)) {
    findings.push_back(finding(
        FindingCode::kFixedLengths, "capacity.from"_key,
        fmt::format(
            "The benchmark has fixed lengths, and the log's vary: its p99 is {} prompt and {} output tokens. Long "
            "requests stall the others, so the fleet may be too small. Run capplan measure on this log.",
            show::count(resolved.profile->prompt.p99()), show::count(resolved.profile->output.p99()))));
  }
  const Curve* curve = curve_in_use(resolved);
  if (curve == nullptr || !curve->record || !result.sizing) return;
  const Count tested = curve->record->replicas;
  if (const Count left = survivors(resolved.inputs.factors, result.sizing->replicas); left < tested) {
    findings.push_back(finding(
        FindingCode::kFewerThanTested, "capacity.from"_key,
        fmt::format(
            "The rate was measured on {} together, and this plan counts on {}{}. Fewer replicas even out bursts "
            "less, so each serves less. Measure that many, or raise fleet.min_replicas.",
            show::plural(tested, "replica"), show::count(left),
            resolved.inputs.factors.has_failure_case() ? " in its failure case" : "")));
  }
}

}  // namespace

Findings evidence_findings(const Resolved& resolved, const Result& result) {
  Findings findings;
  if (resolved.profile) review_log(findings, resolved, result);
  if (resolved.curve) review_sweep(findings, *resolved.curve, "capacity", resolved);
  if (resolved.curve) review_likeness(findings, resolved, result);
  for (const auto& [section, curve] : resolved.other_curves) review_sweep(findings, *curve, section, resolved);
  return findings;
}

}  // namespace capplan
