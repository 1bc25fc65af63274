#pragma once

#include <span>

#include "capplan/benchmarks/sweep.h"
#include "capplan/catalog/keys.h"

namespace capplan {

enum class RunVerdict { kPass, kUndecided, kFail };
std::string_view name_of(RunVerdict verdict);

/// One offered rate, its repeats pooled, against the SLO.
struct JudgedRate {
  double offered_rps = 0;
  Count repeats = 1;
  Maybe achieved_rps;
  Maybe sent;
  Maybe failed;
  Mix mix;
  std::array<Maybe, 4> mean;  ///< by Metric
  std::array<Maybe, 4> tail;  ///< at the SLO's percentile, the worst of the repeats
  Maybe mean_seconds;
  bool exact = false;  ///< from every request, and not bounded by summaries
  double attainment_low = 0;
  double attainment_high = 1;
  RunVerdict verdict = RunVerdict::kUndecided;
  std::string because;
  bool has_too_few_requests = false;  ///< to pass, and too few misses to fail, so that it is undecided
  bool repeats_disagree = false;      ///< grossly, so that each has to pass by itself
  Maybe concurrency;                  ///< of a closed loop, which has no offered rate
  // Only from `capplan measure`:
  std::optional<WindowRole> window;
  bool stopped = false;  ///< as soon as it was lost, so that its latencies are lower bounds
  std::optional<std::pair<double, double>> interval;  ///< of the attainment, at 95%

  [[nodiscard]] Maybe goodput_low() const { return times(achieved_rps, attainment_low); }
  [[nodiscard]] Maybe output_tps() const { return times(achieved_rps, mix.output); }
  [[nodiscard]] Maybe total_tps() const { return times(achieved_rps, plus(mix.prompt, mix.output)); }
};

/// The fewest requests that can show the SLO's target, which is where one of them may miss: 100 for p99, 20 for 95%.
Count fewest_requests_for(const Slo& slo);
/// Makes a rate undecided for want of requests, unless it has failed.
void mark_too_few_requests(JudgedRate& rate);

/// Summaries only bound the misses, so a rate may be undecided. With too few requests it never passes, and it fails
/// only if it would still fail had all of the missing requests met the SLO.
JudgedRate judge_rate(std::span<const Run* const> repeats, const Slo& slo);

}  // namespace capplan
