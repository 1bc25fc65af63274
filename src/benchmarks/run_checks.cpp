#include "benchmarks/run_checks.h"

#include <algorithm>
#include <cassert>
#include <cmath>

#include "benchmarks/formats/formats.h"

namespace capplan::benchmark {
namespace {

bool has_plausible_figures(const Run& run) {
  constexpr double kAbsurdFigure = 1e15;
  constexpr double kMostConcurrency = 1e7;

  std::vector<Maybe> figures = {run.offered_rps, run.achieved_rps,       run.completed,
                                run.failed,      run.mean_prompt_tokens, run.mean_output_tokens};
  for (const Latency& latency : run.latency) {
    figures.push_back(latency.mean);
    for (const auto& [percentile, seconds] : latency.percentiles) figures.emplace_back(seconds);
  }

  const auto is_plausible = [](Maybe figure) { return !figure || (*figure >= 0 && *figure < kAbsurdFigure); };
  return std::ranges::all_of(figures, is_plausible) && run.concurrency.value_or(0) <= kMostConcurrency;
}

/// Returns the longest that the last request can have taken after it was sent.
double estimate_drain_seconds(const Run& run) {
  constexpr double kSlowestOverMean = 10;
  constexpr double kSlowestOverPercentile = 3;
  constexpr double kClientTimeout = 5 * kMinute;

  Maybe slowest = times(run.mean_seconds(), kSlowestOverMean);
  for (const auto& [percentile, seconds] : run.latency[kE2e].percentiles) {
    slowest = std::max(slowest, Maybe(kSlowestOverPercentile * seconds));
  }
  for (const RequestSample& request : run.requests) slowest = std::max(slowest, request.seconds[kE2e]);

  // Without latencies a minute is assumed. Failed requests may have waited for a time-out, which no latency shows.
  double drain_seconds = slowest.value_or(kMinute);
  if (run.failed > 0.0) drain_seconds += kClientTimeout;
  return drain_seconds;
}

/// Returns the factor by which the rate of random arrivals may differ from the set rate by chance. It shrinks with the
/// square root of their number.
double compute_rate_slack(Maybe sent) {
  constexpr double kLeastSlack = 1.03;
  constexpr double kDeviations = 3.5;
  constexpr double kSlackWithoutCount = 0.1;
  if (!sent) return kLeastSlack + kSlackWithoutCount;
  return kLeastSlack + kDeviations / std::sqrt(std::max(1.0, *sent));
}

bool took_too_long(const Run& run, double slack) {
  const double offered_rps = *run.offered_rps;
  if (const Maybe seconds = safe_divide(run.completed, run.achieved_rps)) {
    return *seconds > *run.sent() / offered_rps * slack + estimate_drain_seconds(run);
  }
  // Without a count, only the rates can be compared. Waiting for the last answers takes 30% of a short run.
  return run.achieved_rps && *run.achieved_rps < offered_rps * 2 / 3;
}

/// Holds what was sent and completed against the rate that was set. A ramp, a trace, a cap in the client and a server
/// that cannot keep up all show here, whatever the tool calls them.
void check_delivered_rate(Run& run) {
  assert(run.offered_rps > 0.0);
  constexpr double kFewestToShowExcess = 30;
  const double offered_rps = *run.offered_rps;
  const double slack = compute_rate_slack(run.sent());

  const bool sent_too_fast = coalesce(run.sent_rps, run.achieved_rps) > offered_rps * slack * slack;
  if (sent_too_fast && run.sent() >= kFewestToShowExcess) {
    run.closed_because = "more requests than the set rate, as with several turns or a trace";
    return;
  }

  const bool sent_too_slowly = run.sent_rps && *run.sent_rps * slack < offered_rps;
  if (sent_too_slowly || took_too_long(run, slack)) run.fell_behind = true;
}

void drop_unmeasured_figures(Run& run) {
  constexpr double kMostCached = 0.999;  // An engine computes at least the last token of each prompt.
  if (run.cache_hit) run.cache_hit = std::clamp(*run.cache_hit, 0.0, kMostCached);
  if (run.mean_prompt_tokens == 0.0) run.mean_prompt_tokens.reset();

  // A server that does not stream gives a TTFT or TPOT of 0 throughout, which would meet any limit.
  for (Latency& latency : run.latency) {
    if (latency.mean == 0.0 && run.mean_output_tokens > 1.0) latency = {};
  }
}

}  // namespace

void check_run(Run& run, const std::string& path) {
  if (!has_plausible_figures(run)) {
    refuse(path, "a rate, count or latency in this file is negative or implausibly large", "run the benchmark again");
  }
  if (run.is_open_loop() && run.offered_rps.value_or(0) == 0) run.closed_because = kNoFixedRate;
  if (run.is_open_loop()) check_delivered_rate(run);
  drop_unmeasured_figures(run);
}

}  // namespace capplan::benchmark
