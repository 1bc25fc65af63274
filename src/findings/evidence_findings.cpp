#include <fmt/format.h>

#include "capplan/findings/findings.h"
#include "capplan/findings/grade.h"
#include "capplan/findings/remeasure.h"
#include "capplan/logs/profile/log_findings.h"
#include "capplan/model/gpus.h"
#include "capplan/util/encoding.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

void review_log(Findings& findings, const Resolved& resolved) {
  const Settings& settings = resolved.settings;
  for (Finding one : log_findings(*resolved.profile, is_stated(settings, "traffic.burst"_key))) {
    if (one.is(FindingCode::kCacheUpperBound) && is_stated(settings, "traffic.prefix_cache_hit"_key)) continue;
    // A log that is too short or too coarse to show the peak still shows the lengths.
    const bool is_about_the_peak = one.is(FindingCode::kShortLog) || one.is(FindingCode::kCoarseSeries);
    if (is_about_the_peak && !is_from_evidence(settings, "traffic.peak_rps"_key)) one.withholds_order = false;
    findings.push_back(std::move(one));
  }
}

void review_sweep(Findings& findings, const Curve& curve, const std::string& section, const Resolved& resolved) {
  const Setting* rps = find_setting(resolved.settings, section + ".rps");
  if (rps != nullptr && !rps->from_evidence()) return;
  const bool is_throughput = resolved.inputs.capacity.basis == Basis::kThroughput;
  for (Finding one : curve.findings) {
    one.key = section + ".from";
    if (one.is(FindingCode::kClosedLoop)) {
      one.withholds_order = rps != nullptr && rests_on_closed_loops(curve, resolved.inputs.capacity.basis);
      if (one.withholds_order) one.message += " Run capplan measure before you order.";
    }
    const bool matters =
        is_throughput ? one.is(FindingCode::kClosedLoop) && one.withholds_order : !one.is(FindingCode::kNoCapacity);
    if (matters) findings.push_back(std::move(one));
  }
}

std::string varied_lengths_text(const Resolved& resolved) {
  if (!resolved.profile) return "the traffic's vary, as its medians show";
  return fmt::format("the log's vary: its p99 is {} prompt and {} output tokens",
                     show::count(resolved.profile->prompt.p99()), show::count(resolved.profile->output.p99()));
}

/// How the results contradict the GPUs of `replica`, which the plan states under `prefix`.
std::optional<Finding> gpus_finding(const Curve& curve, const Replica& replica, const std::string& prefix) {
  const auto differs = [&](const char* key, const std::string& measured, const std::string& planned) {
    return finding(
        FindingCode::kBenchmarkDiffers, prefix + key,
        fmt::format("The benchmark was made on {}, and the plan has {}. Correct {}{}, or measure the replica "
                    "that is planned.",
                    measured, planned, prefix, key));
  };
  if (curve.gpus && *curve.gpus != replica.gpus)
    return differs("replica.gpus"_key, show::plural(curve.gpus, "GPU"),
                   show::plural(replica.gpus, "GPU") + " in a replica");
  if (!curve.gpu.empty() && !replica.gpu.empty() && !may_be_same_gpu(curve.gpu, replica.gpu))
    return differs("replica.gpu"_key, clipped(curve.gpu, 40), replica.gpu);
  return std::nullopt;
}

void review_gpus_of_holdings(Findings& findings, const Resolved& resolved) {
  for (const auto& [key, contract] : resolved.inputs.fleet.holdings) {
    const auto curve = resolved.other_curves.find(key + ".capacity");
    if (curve == resolved.other_curves.end() || !is_from_evidence(resolved.settings, key + ".capacity.rps")) continue;
    if (const auto one = gpus_finding(*curve->second, contract.overlay->replica, key + ".")) findings.push_back(*one);
  }
}

std::optional<Finding> refuted_in_production_finding(const Resolved& resolved, const Result& result) {
  const Maybe refuted = number_of(resolved.settings, "capacity.refuted_rps"_key);
  if (!refuted || result.capacity.measured_rps < refuted) return std::nullopt;
  return finding(FindingCode::kRefutedInProduction, "capacity.refuted_rps"_key,
                 fmt::format("The plan counts on {} requests/s a replica, and production missed the SLO at {}. Measure "
                             "again, or state a lower capacity.rps. If the cause has been mended, "
                             "remove capacity.refuted_rps.",
                             show::number(result.capacity.measured_rps), show::number(refuted, 3)));
}

/// What the benchmark cannot show about this plan.
void review_likeness(Findings& findings, const Resolved& resolved, const Result& result) {
  const Curve* curve = curve_in_use(resolved);
  if (hides_varied_lengths(resolved) && !benchmark_is_inherited(resolved)) {
    findings.push_back(finding(
        FindingCode::kFixedLengths, "capacity.from"_key,
        fmt::format("The benchmark has fixed lengths, and {}. Long requests stall the others, so the fleet may be too "
                    "small. Run capplan measure on this traffic.",
                    varied_lengths_text(resolved))));
    findings.back().withholds_order = curve != nullptr;
  }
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

std::optional<Finding> other_gpus_finding(const Resolved& resolved) {
  const Curve* curve = curve_in_use(resolved);
  return curve == nullptr ? std::nullopt : gpus_finding(*curve, resolved.inputs.replica, "");
}

Findings evidence_findings(const Resolved& resolved, const Result& result) {
  Findings findings;
  if (resolved.profile) review_log(findings, resolved);
  if (resolved.curve) review_sweep(findings, *resolved.curve, "capacity", resolved);
  if (resolved.curve) review_likeness(findings, resolved, result);
  for (const auto& [section, curve] : resolved.other_curves) review_sweep(findings, *curve, section, resolved);
  if (const auto other = other_gpus_finding(resolved)) findings.push_back(*other);
  review_gpus_of_holdings(findings, resolved);
  if (const auto refuted = refuted_in_production_finding(resolved, result)) findings.push_back(*refuted);
  return findings;
}

}  // namespace capplan
