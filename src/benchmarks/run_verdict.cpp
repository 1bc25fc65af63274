#include "capplan/benchmarks/run_verdict.h"

#include <algorithm>
#include <cassert>
#include <vector>

#include "capplan/benchmarks/slo_clauses.h"
#include "capplan/util/histogram.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

using Repeats = std::span<const Run* const>;

/// Bounds on the share of the successful requests that are past one limit.
struct LateShare {
  double least = 0;
  double most = 1;
  bool is_above_least = false;  ///< The percentile that gave `least` is itself past the limit.
};

/// Bounds on the share of all requests that meet every limit.
struct AttainmentBounds {
  double low = 0;
  double high = 1;
};

/// Returns the latency of each successful request, or nothing unless all of them are known.
std::vector<double> list_latencies(const Run& run, Metric metric) {
  if (metric == kItl) return {};

  std::vector<double> latencies;
  for (const RequestSample& request : run.requests) {
    if (request.failed) continue;
    if (!request.seconds.at(metric)) return {};
    latencies.push_back(*request.seconds.at(metric));
  }
  return latencies;
}

/// Counts the late requests if each is known, and otherwise bounds them by the percentiles. For example, with p95
/// within the limit and p99 past it, more than 1% and at most 5% are late.
LateShare bound_late_share(const Run& run, Metric metric, double limit) {
  const std::vector<double> latencies = list_latencies(run, metric);
  if (!latencies.empty()) {
    const double late_count = std::ranges::count_if(latencies, [&](double seconds) { return exceeds(seconds, limit); });
    const double share = late_count / latencies.size();
    return {share, share};
  }

  LateShare late;
  for (const auto& [percentile, seconds] : run.latency[metric].percentiles) {
    const double share_above = 1 - percentile / 100;
    if (!exceeds(seconds, limit)) {
      late.most = std::min(late.most, share_above);
    } else if (share_above >= late.least) {
      late.least = share_above;
      late.is_above_least = true;
    }
  }
  return late;
}

/// Returns the mean of a figure over the repeats, weighted by their requests. It is unknown if any repeat lacks it.
template <typename GetFigure>
Maybe weighted_mean(Repeats repeats, GetFigure get_figure) {
  if (repeats.size() == 1) return get_figure(*repeats[0]);

  Maybe sum = 0.0;
  double total_weight = 0;
  for (const Run* run : repeats) {
    const double weight = std::max(1.0, run->sent().value_or(1));
    sum = plus(sum, times(get_figure(*run), weight));
    total_weight += weight;
  }
  return safe_divide(sum, total_weight);
}

double compute_failed_share(const Run& run) {
  return std::max(run.failed_share, safe_divide(run.failed, plus(run.failed, run.completed))).value_or(0);
}

/// Returns the share of all requests that meet every limit, if the run has the latencies of each request.
Maybe count_attainment(const Run& run, const Slo& slo) {
  double good_count = 0;
  for (const RequestSample& request : run.requests) {
    if (request.failed) continue;

    bool is_good = true;
    for (const Metric metric : kRequestMetrics) {
      if (!slo.limits[metric]) continue;
      if (!request.seconds.at(metric)) return std::nullopt;
      if (exceeds(*request.seconds.at(metric), *slo.limits[metric])) is_good = false;
    }
    if (is_good) good_count += 1;
  }
  return safe_divide(good_count, run.requests.size());
}

AttainmentBounds bound_attainment(const Run& run, const Slo& slo) {
  if (const Maybe exact = count_attainment(run, slo)) return {*exact, *exact};

  // At worst, different requests miss each limit. At best, the same ones miss all of them.
  double most_late = 0;
  double least_late = 0;
  for (const Metric metric : kRequestMetrics) {
    if (!slo.limits[metric]) continue;
    const LateShare late = bound_late_share(run, metric, *slo.limits[metric]);
    most_late += late.most;
    least_late = std::max(least_late, late.least);
  }

  const double failed_share = compute_failed_share(run);
  return {.low = std::max(0.0, 1 - most_late - failed_share), .high = (1 - least_late) * (1 - failed_share)};
}

/// Returns the run's latency at the SLO's percentile, if it has the requests or reports that very percentile.
Maybe find_tail_latency(const Run& run, Metric metric, const Slo& slo) {
  const double percentile = slo.percentile.value_or(kDefaultPercentile);
  std::vector<double> latencies = list_latencies(run, metric);
  if (!latencies.empty()) return compute_quantile(std::move(latencies), percentile / 100);

  const auto& reported = run.latency[metric].percentiles;
  if (!reported.contains(percentile)) return std::nullopt;
  return reported.at(percentile);
}

/// Takes the verdict and its reason if it is worse than the one that the rate has.
void worsen(JudgedRate& rate, RunVerdict verdict, std::string because) {
  if (verdict <= rate.verdict) return;
  rate.verdict = verdict;
  rate.because = std::move(because);
}

/// Whether one repeat is over three times as slow as another, and near enough to a limit for that to matter.
bool do_repeats_disagree(Repeats repeats, const Slo& slo) {
  constexpr double kWidestRatio = 3;
  if (repeats.size() < 2) return false;

  for (const Metric metric : kMetrics) {
    if (!slo.limits[metric]) continue;

    std::vector<double> tails;
    for (const Run* run : repeats) {
      const Maybe tail = coalesce(find_tail_latency(*run, metric, slo), run->latency[metric].mean);
      if (tail) tails.push_back(*tail);
    }
    if (tails.empty()) continue;

    const auto [fastest, slowest] = std::ranges::minmax(tails);
    if (slowest > kWidestRatio * fastest && slowest > *slo.limits[metric] / 2) return true;
  }
  return false;
}

/// Returns the requests of the repeats as a share of those that the SLO needs, and at most 1. Runs that give neither a
/// count nor a duration are taken to have enough.
double compute_coverage(Repeats repeats, const Slo& slo) {
  Maybe requests = 0.0;
  for (const Run* run : repeats) {
    const Maybe by_duration = times(run->seconds, coalesce(run->achieved_rps, run->offered_rps));
    requests = plus(requests, coalesce(run->sent(), by_duration));
  }
  return std::min(1.0, snap_to_whole(safe_divide(requests, fewest_requests_for(slo)).value_or(1)));
}

void judge_failures(JudgedRate& rate, Repeats repeats, const SloClause& clause, double coverage) {
  const double failed_share = *weighted_mean(repeats, compute_failed_share);
  const double scaled_share = failed_share * coverage;
  worsen(rate, judge_misses(scaled_share, scaled_share, clause.allowance),
         show::percent(failed_share) + " of requests failed");
}

void judge_attainment(JudgedRate& rate, const SloClause& clause, double coverage) {
  const double least = (1 - rate.attainment_high) * coverage;
  const RunVerdict verdict = judge_misses(least, 1 - rate.attainment_low, clause.allowance);
  worsen(rate, verdict,
         verdict == RunVerdict::kFail ? clause.describe_breach() : "the summary statistics are not enough to tell");
}

void judge_percentile(JudgedRate& rate, Repeats repeats, const SloClause& clause, double limit, double coverage) {
  // A p99 past its limit means that more than 1% are late, which has to fail where exactly 1% would pass.
  constexpr double kJustAbove = 1e-7;
  const double most =
      *weighted_mean(repeats, [&](const Run& run) { return bound_late_share(run, clause.metric, limit).most; });
  double least = *weighted_mean(repeats, [&](const Run& run) {
    const LateShare late = bound_late_share(run, clause.metric, limit);
    return late.is_above_least ? late.least + kJustAbove : late.least;
  });
  if (!clause.counts_gaps()) least *= coverage;  // Even a few requests have many gaps between tokens.

  const RunVerdict verdict = judge_misses(least, most, clause.allowance);
  worsen(rate, verdict,
         verdict == RunVerdict::kFail ? clause.describe_breach() : clause.percentile_name() + " not shown");
}

/// Returns the figures of the repeats taken together, without a verdict.
JudgedRate combine_repeats(Repeats repeats, const Slo& slo) {
  JudgedRate rate{
      .offered_rps = repeats[0]->offered_rps.value_or(0), .repeats = std::ssize(repeats), .sent = 0.0, .failed = 0.0};
  for (const Run* run : repeats) {
    rate.sent = plus(rate.sent, run->sent());
    rate.failed = plus(rate.failed, run->failed);
    for (const Metric metric : kMetrics) {
      rate.tail[metric] = std::max(rate.tail[metric], find_tail_latency(*run, metric, slo));
    }
  }

  rate.achieved_rps = weighted_mean(repeats, [](const Run& run) { return run.achieved_rps; });
  rate.mix.prompt = weighted_mean(repeats, [](const Run& run) { return run.mean_prompt_tokens; });
  rate.mix.output = weighted_mean(repeats, [](const Run& run) { return run.mean_output_tokens; });
  for (const Run* run : repeats) rate.mix.cache_hit = std::max(rate.mix.cache_hit, run->cache_hit);
  rate.mean_seconds = weighted_mean(repeats, [](const Run& run) { return run.mean_seconds(); });
  for (const Metric metric : kMetrics) {
    rate.mean[metric] = weighted_mean(repeats, [&](const Run& run) { return run.latency[metric].mean; });
  }

  rate.exact = std::ranges::all_of(repeats, [&](const Run* run) { return count_attainment(*run, slo).has_value(); });
  rate.attainment_low = *weighted_mean(repeats, [&](const Run& run) { return bound_attainment(run, slo).low; });
  rate.attainment_high = *weighted_mean(repeats, [&](const Run& run) { return bound_attainment(run, slo).high; });
  return rate;
}

/// `coverage` scales each share of known misses down to what it would be in a run that is long enough.
JudgedRate judge_together(Repeats repeats, const Slo& slo, double coverage) {
  JudgedRate rate = combine_repeats(repeats, slo);
  rate.verdict = RunVerdict::kPass;
  if (std::ranges::any_of(repeats, &Run::fell_behind)) worsen(rate, RunVerdict::kFail, "requests fell behind schedule");
  if (!slo.has_limit()) worsen(rate, RunVerdict::kUndecided, "no SLO given");

  for (const SloClause& clause : list_slo_clauses(slo)) {
    switch (clause.kind) {
      case SloClause::Kind::kFailures:
        judge_failures(rate, repeats, clause, coverage);
        break;
      case SloClause::Kind::kAttainment:
        judge_attainment(rate, clause, coverage);
        break;
      case SloClause::Kind::kPercentile:
        judge_percentile(rate, repeats, clause, *slo.limits[clause.metric], coverage);
        break;
    }
  }
  return rate;
}

}  // namespace

std::string_view name_of(RunVerdict verdict) {
  constexpr std::array kNames = {"pass", "undecided", "fail"};
  return kNames.at(static_cast<size_t>(verdict));
}

Count fewest_requests_for(const Slo& slo) {
  constexpr Count kForNoMisses = 1000;  // No number of requests can show 100%.
  if (slo.allowance() <= 0) return kForNoMisses;
  return round_up(1 / slo.allowance());
}

double requests_to_rule_out_luck(const Slo& slo) {
  constexpr double kAllowedMisses = 10;
  constexpr double kLeastAllowance = 0.001;
  return kAllowedMisses / std::max(kLeastAllowance, slo.allowance());
}

void mark_too_few_requests(JudgedRate& rate) {
  if (rate.verdict == RunVerdict::kFail) return;
  rate.verdict = RunVerdict::kUndecided;
  rate.because = "too few requests";
  rate.has_too_few_requests = true;
}

JudgedRate judge_rate(Repeats repeats, const Slo& slo) {
  assert(!repeats.empty());
  const double coverage = compute_coverage(repeats, slo);
  JudgedRate rate = judge_together(repeats, slo, coverage);

  rate.repeats_disagree = do_repeats_disagree(repeats, slo);
  if (rate.repeats_disagree) {
    for (size_t i = 0; i < repeats.size(); ++i) {
      const JudgedRate alone = judge_together(repeats.subspan(i, 1), slo, coverage);
      worsen(rate, alone.verdict, "in one of its repeats, " + alone.because);
    }
  }

  if (coverage < 1 && slo.has_limit()) mark_too_few_requests(rate);
  return rate;
}

}  // namespace capplan
