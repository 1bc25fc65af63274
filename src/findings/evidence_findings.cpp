// The rules about how far the logs and the benchmarks behind a plan can be trusted.
#include "capplan/findings/grade.h"
#include "capplan/findings/remeasure.h"
#include "capplan/logs/profile/log_findings.h"
#include "capplan/model/gpus.h"
#include "capplan/util/encoding.h"
#include "capplan/util/show.h"
#include "findings/rules.h"

namespace capplan {
namespace {

/// Takes over the log's own findings, as far as they concern what the plan reads from it.
void review_log(Findings& findings, const ResolvedConfig& resolved) {
  const Settings& settings = resolved.settings;
  const bool uses_logged_peak = is_from_evidence(settings, "traffic.peak_rps"_key);
  for (Finding item : list_log_findings(*resolved.profile, is_stated(settings, "traffic.burst"_key))) {
    if (item.is(FindingCode::kCacheUpperBound) && is_stated(settings, "traffic.prefix_cache_hit"_key)) continue;

    // A log that is too short or too coarse to show the peak still shows the lengths.
    const bool is_about_peak = item.is(FindingCode::kShortLog) || item.is(FindingCode::kCoarseSeries);
    if (is_about_peak && !uses_logged_peak) item.withholds_order = false;
    findings.push_back(std::move(item));
  }
}

/// Takes over the findings of the benchmark under `section`, unless a rate that was entered by hand replaces it.
void review_benchmark(Findings& findings, const ResolvedConfig& resolved, const std::string& section,
                      const Curve& curve) {
  const Setting* rate = find_setting(resolved.settings, section + ".rps");
  if (rate != nullptr && !rate->from_evidence()) return;

  const Basis basis = resolved.inputs.capacity.basis;
  for (Finding item : curve.findings) {
    item.key = section + ".from";
    const bool is_closed_loop = item.is(FindingCode::kClosedLoop);
    if (is_closed_loop) {
      item.withholds_order = rate != nullptr && rests_on_closed_loops(curve, basis);
      if (item.withholds_order) item.message += " Run capplan measure before you order.";
    }

    // A missing capacity is already a blocking finding, and raw throughput does not depend on the SLO's verdicts.
    if (item.is(FindingCode::kNoCapacity)) continue;
    if (basis == Basis::kThroughput && !(is_closed_loop && item.withholds_order)) continue;
    findings.push_back(std::move(item));
  }
}

/// Warns of a benchmark whose requests all had one length, for traffic whose lengths vary.
void review_fixed_lengths(Findings& findings, const ResolvedConfig& resolved) {
  if (!hides_varied_lengths(resolved) || is_benchmark_inherited(resolved)) return;

  std::string variation = "the traffic's lengths vary, as its medians show";
  if (const Profile* log = resolved.profile.get()) {
    variation = fmt::format("the log's lengths vary (p99: {} prompt and {} output tokens)",
                            show::count(log->prompt.p99()), show::count(log->output.p99()));
  }
  Finding& added = add_finding(findings, FindingCode::kFixedLengths, "capacity.from"_key,
                               "The benchmark used fixed lengths, but {}. Long requests slow down the other requests, "
                               "so the fleet may be too small. Run capplan measure on this traffic.",
                               variation);
  added.withholds_order = find_curve_in_use(resolved) != nullptr;
}

/// Returns a finding if the benchmark's GPUs differ from those of `replica`, which the plan states under `prefix`.
std::optional<Finding> compare_benchmark_gpus(const Curve& curve, const Replica& replica, const std::string& prefix) {
  const auto report = [&](const char* key, const std::string& measured, const std::string& planned) {
    return finding(FindingCode::kBenchmarkDiffers, prefix + key,
                   fmt::format("The benchmark ran on {}, but the plan has {}. The measured capacity may not apply to "
                               "the planned replica. Correct {}{}, or measure the replica that you plan to run.",
                               measured, planned, prefix, key));
  };
  // A benchmark that ran on a part of a GPU reports one GPU.
  if (curve.gpus && *curve.gpus != replica.gpus) {
    return report("replica.gpus"_key, show::plural(curve.gpus, "GPU"),
                  show::plural(replica.gpus, "GPU") + " per replica");
  }

  constexpr size_t kLongestGpuName = 40;
  const bool are_both_named = !curve.gpu.empty() && !replica.gpu.empty();
  if (are_both_named && !may_be_same_gpu(curve.gpu, replica.gpu)) {
    return report("replica.gpu"_key, truncate_text(curve.gpu, kLongestGpuName), replica.gpu);
  }
  return std::nullopt;
}

/// Compares the GPUs of the pool, and of each holding that has a benchmark of its own, with those that were measured.
void review_benchmark_gpus(Findings& findings, const ResolvedConfig& resolved) {
  if (const auto difference = check_benchmark_gpus(resolved)) findings.push_back(*difference);

  for (const auto& [key, holding] : resolved.inputs.fleet.holdings) {
    const auto curve = resolved.other_curves.find(key + ".capacity");
    if (curve == resolved.other_curves.end() || !is_from_evidence(resolved.settings, key + ".capacity.rps")) continue;
    if (const auto difference = compare_benchmark_gpus(*curve->second, holding.overlay->replica, key + ".")) {
      findings.push_back(*difference);
    }
  }
}

/// Reports a rate at which an earlier check saw production miss the SLO.
void review_rate_refuted_in_production(Findings& findings, const ResolvedConfig& resolved, const Result& result) {
  const Maybe refuted_rps = number_of(resolved.settings, "capacity.refuted_rps"_key);
  if (!refuted_rps || result.capacity.measured_rps < refuted_rps) return;

  add_finding(findings, FindingCode::kRefutedInProduction, "capacity.refuted_rps"_key,
              "The plan assumes {} requests/s per replica, but production missed the SLO at {}. The fleet is therefore "
              "likely to be too small. Measure again, or set a lower capacity.rps. If you have fixed the cause, remove "
              "capacity.refuted_rps.",
              show::number(result.capacity.measured_rps), show::number(refuted_rps, 3));
}

/// Reports a rate that was entered by hand, and at which the plan's own benchmark missed the SLO.
void review_rate_refuted_by_benchmark(Findings& findings, const ResolvedConfig& resolved, const Result& result) {
  const Curve* curve = resolved.curve.get();
  const Maybe stated_rps = result.capacity.measured_rps;
  if (result.capacity.simulated) return;
  if (curve == nullptr || !stated_rps || find_curve_in_use(resolved) != nullptr) return;
  if (!curve->lowest_failing_rps || exceeds(*curve->lowest_failing_rps, *stated_rps)) return;

  // The failure proves nothing about raw throughput, another deployment or shorter requests.
  if (resolved.inputs.capacity.basis != Basis::kSlo || is_benchmark_inherited(resolved)) return;
  const RequestMix& stated_mix = result.capacity.measured_with;
  if (safe_divide(curve->mix.prompt, stated_mix.prompt) > kMixSlack) return;
  if (safe_divide(curve->mix.output, stated_mix.output) > kMixSlack) return;

  std::string alternative;
  if (curve->capacity) alternative = " to use the benchmark's capacity of " + show::number(curve->capacity_rps());
  add_finding(
      findings, FindingCode::kCapacityRefuted, "capacity.rps"_key,
      "The plan assumes {} requests/s per replica, but the benchmark results in capacity.from fail the SLO at {}. The "
      "fleet would therefore be too small. Remove the capacity that was entered by hand{}, or measure again.",
      show::number(stated_rps), show::number(curve->lowest_failing_rps), alternative);
}

/// Reports that the benchmark under `key` gives no rate, in the benchmark's own words if it says why.
void report_no_capacity(Findings& findings, const std::string& key, const Curve* curve) {
  Finding& added = add_finding(findings, FindingCode::kNoCapacity, key,
                               "No benchmark run shows that the SLO was met, so capplan has no capacity per replica to "
                               "plan with. Run capplan measure.");
  if (curve == nullptr) return;
  if (const Finding* cause = find_finding(curve->findings, FindingCode::kNoCapacity)) added.message = cause->message;
}

}  // namespace

void review_capacity_source(Findings& findings, const ResolvedConfig& resolved, const Result& result) {
  if (!result.capacity.measured_rps && result.capacity.simulated) {
    add_finding(findings, FindingCode::kNoCapacity, "capacity.from"_key,
                "In simulation, no fleet of any size meets this SLO on this traffic. Buying more GPUs would not help. "
                "Loosen the SLO, use a faster replica, or plan the longest requests as a separate pool.");
  } else if (!result.capacity.measured_rps) {
    report_no_capacity(findings, "capacity.from"_key, resolved.curve.get());
  }
  for (const auto& [section, curve] : resolved.other_curves) {
    if (resolved.settings.contains(section + ".from") && !resolved.settings.contains(section + ".rps")) {
      report_no_capacity(findings, section + ".from", curve.get());
    }
  }
  review_rate_refuted_by_benchmark(findings, resolved, result);
}

std::optional<Finding> check_benchmark_gpus(const ResolvedConfig& resolved) {
  const Curve* curve = find_curve_in_use(resolved);
  if (curve == nullptr) return std::nullopt;
  return compare_benchmark_gpus(*curve, resolved.inputs.replica, "");
}

Findings review_evidence(const ResolvedConfig& resolved, const Result& result) {
  Findings findings;
  if (resolved.profile) review_log(findings, resolved);
  if (resolved.curve) {
    review_benchmark(findings, resolved, "capacity", *resolved.curve);
    review_fixed_lengths(findings, resolved);
  }
  review_measurement(findings, resolved, result);
  for (const auto& [section, curve] : resolved.other_curves) review_benchmark(findings, resolved, section, *curve);
  review_benchmark_gpus(findings, resolved);
  review_rate_refuted_in_production(findings, resolved, result);
  return findings;
}

}  // namespace capplan
