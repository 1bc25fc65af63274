#include "benchmarks/curve_advice.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <utility>

#include "capplan/util/show.h"

namespace capplan {
namespace {

/// Says why a rate with too few requests decides nothing, and how many to send.
std::string explain_too_few_requests(const JudgedRate& rate, const Slo& slo) {
  constexpr Count kMissesThatRuleOutLuck = 10;
  std::string load = show::number(rate.offered_rps) + " requests/s";
  if (rate.concurrency) load = "a concurrency of " + show::count(rate.concurrency);
  std::string requests = "the requests sent";
  if (rate.sent) requests += " (" + show::count(rate.sent) + ")";

  const Count fewest = fewest_requests_for(slo);
  return fmt::format(
      "At {}, {} are too few to show that {} of requests meet the SLO. Send at least {} requests, or {} to rule out a "
      "lucky pass.",
      load, requests, show::percent(1 - slo.allowance(), 6), show::count(fewest),
      show::count(kMissesThatRuleOutLuck * fewest));
}

bool had_a_miss(const JudgedRate& rate) { return rate.attainment_high != 1; }

/// Returns the rate with too few requests that is most worth a longer run: the highest of the first series that had no
/// miss, or else the lowest. Returns null if there is none.
const JudgedRate* find_best_short_rate(const std::vector<JudgedRate>& rates) {
  const JudgedRate* best = nullptr;
  for (const JudgedRate& rate : rates) {
    const bool looks_good = rate.has_too_few_requests && !had_a_miss(rate);
    if (best != nullptr && !looks_good) break;
    if (rate.has_too_few_requests) best = &rate;
  }
  return best;
}

/// Returns why closed loops give no capacity, and chooses an open loop to run next.
std::string advise_on_closed_loops(Curve& curve) {
  if (curve.estimated_rps) {
    curve.next_run = {*curve.estimated_rps, "the estimated capacity, sent at a fixed rate"};
    return fmt::format(
        "No benchmark run sent requests at a fixed rate (an open loop), so the capacity at the SLO is unknown. The "
        "closed-loop runs suggest {} requests/s. To plan with that estimate, set capacity.allow_closed_loop: true. To "
        "find the real capacity, run capplan measure.",
        show::number(curve.estimated_rps, 3));
  }

  constexpr double kRateIfNothingIsKnown = 1;
  const double rps = safe_divide(curve.peak_throughput_rps, 2.0).value_or(kRateIfNothingIsKnown);
  curve.next_run = {rps, "half the highest throughput seen, sent at a fixed rate"};

  std::string reason =
      "No benchmark run sent requests at a fixed rate (an open loop), so the capacity at the SLO is unknown.";
  if (const JudgedRate* short_rate = find_best_short_rate(curve.closed)) {
    reason += " " + explain_too_few_requests(*short_rate, curve.slo);
  }
  return reason;
}

/// Returns why none of the open loops passes, and chooses the one to run next.
std::string advise_on_open_loops(Curve& curve) {
  if (const JudgedRate* short_rate = find_best_short_rate(curve.rates)) {
    curve.next_run = {short_rate->offered_rps, "the same rate with more requests"};
    return "No run shows that the SLO was met, so the capacity is unknown. " +
           explain_too_few_requests(*short_rate, curve.slo);
  }

  const auto undecided = std::ranges::find(curve.rates, RunVerdict::kUndecided, &JudgedRate::verdict);
  if (undecided != curve.rates.end()) {
    curve.next_run = {undecided->offered_rps,
                      "the same rate with per-request results saved, which will show whether it passes"};
    return fmt::format(
        "No run shows that the SLO was met, so the capacity is unknown. The run at {} requests/s is undecided ({}).",
        show::number(undecided->offered_rps), undecided->because);
  }

  const JudgedRate& lowest = curve.rates.front();
  curve.next_run = {lowest.offered_rps / 2, "half the lowest rate tried"};
  return fmt::format("Every rate fails the SLO, even {} requests/s ({}). The capacity is therefore unknown.",
                     show::number(lowest.offered_rps), lowest.because);
}

void choose_next_run(Curve& curve, const JudgedRate* next_rate) {
  constexpr double kStepUp = 1.5;
  constexpr double kWidestGapToFailure = 1.1;
  const double capacity_rps = curve.capacity->offered_rps;

  if (next_rate == nullptr) {
    curve.next_run = {capacity_rps * kStepUp, "a higher rate, since none has failed yet"};
    add_curve_finding(
        curve, FindingCode::kCliffNotReached,
        fmt::format("The highest rate tried, {} requests/s, still meets the SLO, so the true capacity may be higher. "
                    "Run {} requests/s next.",
                    show::number(capacity_rps), show::number(curve.next_run->rps)));
  } else if (next_rate->has_too_few_requests) {
    curve.next_run = {next_rate->offered_rps, "the next rate again with more requests"};
    add_curve_finding(curve, FindingCode::kShortRuns, explain_too_few_requests(*next_rate, curve.slo));
  } else if (next_rate->verdict == RunVerdict::kUndecided) {
    curve.next_run = {next_rate->offered_rps,
                      "the next rate again with per-request results saved, which will show whether it passes"};
  } else if (next_rate->offered_rps > kWidestGapToFailure * capacity_rps) {
    curve.next_run = {(capacity_rps + next_rate->offered_rps) / 2, "halfway to the first rate that fails"};
  }
}

void check_request_counts(Curve& curve) {
  if (!curve.capacity->sent) {
    add_curve_finding(curve, FindingCode::kBenchmarkCaveat,
                      fmt::format("The benchmark results do not say how many requests were sent. The capacity is valid "
                                  "only if its run had at least {} requests.",
                                  show::count(fewest_requests_for(curve.slo))));
  }

  const auto doubtful = std::ranges::find_if(curve.rates, [&](const JudgedRate& rate) {
    return rate.offered_rps <= curve.capacity_rps() && rate.has_too_few_requests && had_a_miss(rate);
  });
  if (doubtful != curve.rates.end()) {
    add_curve_finding(curve, FindingCode::kShortRuns,
                      "In a short run at or below the capacity, at least one request missed the SLO. " +
                          explain_too_few_requests(*doubtful, curve.slo));
  }
}

/// A queue builds only if requests keep arriving for many times as long as one of them takes.
void check_run_duration(Curve& curve) {
  constexpr double kLatenciesToBuildQueue = 10;
  const JudgedRate& rate = *curve.capacity;
  const Maybe arrival_seconds = safe_divide(rate.sent, rate.offered_rps * rate.repeats);
  const Maybe needed_seconds = times(kLatenciesToBuildQueue, rate.mean_seconds);
  if (!arrival_seconds || !needed_seconds || *arrival_seconds >= *needed_seconds) return;

  add_curve_finding(
      curve, FindingCode::kShortRuns,
      fmt::format("The run at {} requests/s was too short for a queue to build up, so the measured capacity may be too "
                  "high. It sent requests for only {}, and a request took {} on average. Send at least {} requests.",
                  show::number(rate.offered_rps), show::duration(arrival_seconds), show::duration(rate.mean_seconds),
                  show::count(round_up(*needed_seconds * rate.offered_rps))));
}

/// A capacity above a failure is in doubt. One below every failure is safe, whatever passes higher up.
void check_monotonic(Curve& curve) {
  if (!curve.lowest_failing_rps) return;
  const std::string failing_rate = show::number(curve.lowest_failing_rps);

  if (curve.capacity_rps() > curve.lowest_failing_rps) {
    add_curve_finding(
        curve, FindingCode::kSweepNotMonotonic,
        fmt::format("The capacity of {} requests/s is above a rate that failed the SLO, {} requests/s. The capacity "
                    "may be too high if the pass was luck or came from another server. The failure may also have been "
                    "a cold start. Run both rates again, and replace these results.",
                    show::number(curve.capacity_rps()), failing_rate));
    return;
  }

  const auto higher_pass = std::ranges::find_if(curve.rates, [&](const JudgedRate& rate) {
    return rate.verdict == RunVerdict::kPass && rate.offered_rps > curve.lowest_failing_rps;
  });
  if (higher_pass == curve.rates.end()) return;
  add_curve_finding(
      curve, FindingCode::kBenchmarkCaveat,
      fmt::format("The run at {} requests/s met the SLO, but capplan ignores it because the lower rate of {} failed. "
                  "If that failure was noise, the true capacity is higher. Run both rates again to find out.",
                  show::number(higher_pass->offered_rps), failing_rate));
}

}  // namespace

Finding& add_curve_finding(Curve& curve, FindingCode code, std::string message) {
  return curve.findings.emplace_back(finding(code, "capacity.from"_key, std::move(message)));
}

void explain_no_capacity(Curve& curve) {
  assert(!curve.capacity);
  std::string message;
  if (!curve.slo.has_limit()) {
    message = kNoSloGiven;
  } else if (curve.rates.empty()) {
    message = advise_on_closed_loops(curve);
  } else {
    message = advise_on_open_loops(curve);
  }

  if (curve.next_run) message += fmt::format(" Run {} requests/s next.", show::number(curve.next_run->rps));
  add_curve_finding(curve, FindingCode::kNoCapacity, message);
}

void review_capacity(Curve& curve, const JudgedRate* next_rate) {
  assert(curve.capacity);
  choose_next_run(curve, next_rate);
  check_request_counts(curve);
  check_run_duration(curve);
  check_monotonic(curve);
}

}  // namespace capplan
