#include "capplan/benchmarks/run_verdict.h"

#include <fmt/format.h>

#include "capplan/util/histogram.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

using Repeats = std::span<const Run* const>;

/// The share of the successful requests that miss one limit lies in [least, most].
struct Misses {
  double least = 0;
  double most = 1;
  bool more_than_least = false;  ///< the percentile that gave `least` is itself past the limit
};

std::vector<double> samples_of(const Run& run, Metric metric) {
  std::vector<double> values;
  if (metric == kItl) return values;
  for (const RequestSample& request : run.requests) {
    if (request.failed) continue;
    if (!request.seconds.at(metric)) return {};
    values.push_back(*request.seconds.at(metric));
  }
  return values;
}

Misses misses_of(const Run& run, Metric metric, double limit) {
  if (const auto values = samples_of(run, metric); !values.empty()) {
    const double late = std::ranges::count_if(values, [&](double value) { return exceeds(value, limit); });
    return {late / values.size(), late / values.size()};
  }
  Misses misses;
  for (const auto& [percentile, value] : run.latency[metric].percentiles) {
    const double rest = 1 - percentile / 100;
    if (!exceeds(value, limit)) {
      misses.most = std::min(misses.most, rest);
    } else if (rest >= misses.least) {
      misses.least = rest;
      misses.more_than_least = true;
    }
  }
  return misses;
}

double weight_of(const Run& run) { return run.completed ? std::max(1.0, *run.completed + run.failed.value_or(0)) : 1; }

/// The mean over the repeats, by their requests.
template <typename Get>
Maybe pooled(Repeats repeats, Get get) {
  if (repeats.size() == 1) return get(*repeats[0]);
  Maybe sum = 0.0;
  double weights = 0;
  for (const Run* run : repeats) {
    sum = plus(sum, times(get(*run), weight_of(*run)));
    weights += weight_of(*run);
  }
  return over(sum, weights);
}

double failed_share(const Run& run) {
  return std::max(run.failed_share, over(run.failed, plus(run.failed, run.completed))).value_or(0);
}

/// The share of all requests that meet every limit, where each request is known.
Maybe exact_attainment(const Run& run, const Slo& slo) {
  double good = 0;
  for (const RequestSample& request : run.requests) {
    bool meets = !request.failed;
    for (const Metric metric : {kTtft, kTpot, kE2e}) {
      if (request.failed || !slo.limits[metric]) continue;
      if (!request.seconds.at(metric)) return std::nullopt;
      meets = meets && !exceeds(*request.seconds.at(metric), *slo.limits[metric]);
    }
    good += meets ? 1 : 0;
  }
  return over(good, run.requests.size());
}

std::pair<double, double> attainment_bounds(const Run& run, const Slo& slo) {
  if (const Maybe exact = exact_attainment(run, slo)) return {*exact, *exact};
  double most = 0;
  double least = 0;
  for (const Metric metric : {kTtft, kTpot, kE2e}) {
    if (!slo.limits[metric]) continue;
    const Misses misses = misses_of(run, metric, *slo.limits[metric]);
    most += misses.most;
    least = std::max(least, misses.least);
  }
  return {std::max(0.0, 1 - most - failed_share(run)), (1 - least) * (1 - failed_share(run))};
}

Maybe tail_of(Repeats repeats, Metric metric, double percentile) {
  Maybe worst;
  for (const Run* run : repeats) {
    const auto& reported = run->latency[metric].percentiles;
    if (auto values = samples_of(*run, metric); !values.empty()) {
      worst = std::max(worst, Maybe(quantile_of(std::move(values), percentile / 100)));
    } else if (const auto found = reported.find(percentile); found != reported.end()) {
      worst = std::max(worst, Maybe(found->second));
    }
  }
  return worst;
}

void worsen(JudgedRate& rate, RunVerdict verdict, std::string because) {
  if (verdict <= rate.verdict) return;
  rate.verdict = verdict;
  rate.because = std::move(because);
}

void judge_percentile(JudgedRate& rate, Repeats repeats, Metric metric, double limit, double percentile,
                      double coverage) {
  const double allowed = 1 - percentile / 100;
  const double most = *pooled(repeats, [&](const Run& run) { return Maybe(misses_of(run, metric, limit).most); });
  const double least = *pooled(repeats, [&](const Run& run) {
    const Misses misses = misses_of(run, metric, limit);
    return Maybe(misses.least + (misses.more_than_least ? 1e-7 : 0));
  });
  const std::string name = fmt::format("p{} {}", percentile, kMetricNames[metric]);
  if (exceeds(least * coverage, allowed)) worsen(rate, RunVerdict::kFail, name + " past its limit");
  if (exceeds(most, allowed)) worsen(rate, RunVerdict::kUndecided, name + " not shown");
}

/// Whether one repeat is three times as slow as another, and near enough to a limit for that to matter.
bool disagree(Repeats repeats, const Slo& slo) {
  if (repeats.size() < 2) return false;
  return std::ranges::any_of(kMetrics, [&](Metric metric) {
    std::vector<double> tails;
    if (!slo.limits[metric]) return false;
    for (size_t i = 0; i < repeats.size(); ++i) {
      const Maybe tail = either(tail_of(repeats.subspan(i, 1), metric, slo.percentile.value_or(kDefaultPercentile)),
                                repeats[i]->latency[metric].mean);
      if (tail) tails.push_back(*tail);
    }
    return !tails.empty() && std::ranges::max(tails) > std::max(3 * std::ranges::min(tails), *slo.limits[metric] / 2);
  });
}

/// The requests of the repeats over those that the SLO needs, and at most 1. Runs that give neither a count nor a
/// duration are taken to have enough.
double request_coverage(Repeats repeats, const Slo& slo) {
  Maybe requests = 0.0;
  for (const Run* run : repeats) {
    const Maybe by_duration = times(run->seconds, either(run->achieved_rps, run->offered_rps));
    requests = plus(requests, either(plus(run->completed, run->failed.value_or(0)), by_duration));
  }
  return std::min(1.0, snapped(over(requests, fewest_requests_for(slo)).value_or(1)));
}

/// `coverage` scales each share of misses to what it would be in a run that is long enough.
void judge(JudgedRate& rate, Repeats repeats, const Slo& slo, double coverage) {
  rate.verdict = RunVerdict::kPass;
  if (std::ranges::any_of(repeats, &Run::fell_behind)) worsen(rate, RunVerdict::kFail, "fell behind its schedule");
  if (!slo.has_limit()) worsen(rate, RunVerdict::kUndecided, "no SLO given");
  const double percentile = slo.percentile.value_or(kDefaultPercentile);
  const double lost = *pooled(repeats, [](const Run& run) { return Maybe(failed_share(run)); });
  if (exceeds(lost * coverage, 1 - slo.attainment.value_or(percentile / 100))) {
    worsen(rate, RunVerdict::kFail, show::percent(lost) + " of requests failed");
  }
  if (slo.attainment && exceeds(*slo.attainment, 1 - (1 - rate.attainment_high) * coverage))
    worsen(rate, RunVerdict::kFail, "too few meet the SLO");
  if (slo.attainment && exceeds(*slo.attainment, rate.attainment_low)) {
    worsen(rate, RunVerdict::kUndecided, "summaries prove too little");
  }
  for (const Metric metric : kMetrics) {
    if (slo.limits[metric] && (metric == kItl || !slo.attainment)) {
      // Even a few requests have many gaps between tokens.
      judge_percentile(rate, repeats, metric, *slo.limits[metric], percentile, metric == kItl ? 1 : coverage);
    }
  }
}

JudgedRate pool_and_judge(Repeats repeats, const Slo& slo, double coverage) {
  JudgedRate rate{
      .offered_rps = repeats[0]->offered_rps.value_or(0), .repeats = std::ssize(repeats), .sent = 0.0, .failed = 0.0};
  for (const Run* run : repeats) {
    rate.sent = plus(rate.sent, plus(run->completed, run->failed.value_or(0)));
    rate.failed = plus(rate.failed, run->failed);
  }
  rate.achieved_rps = pooled(repeats, [](const Run& run) { return run.achieved_rps; });
  rate.mix.prompt = pooled(repeats, [](const Run& run) { return run.mean_prompt_tokens; });
  rate.mix.output = pooled(repeats, [](const Run& run) { return run.mean_output_tokens; });
  rate.mean_seconds = pooled(repeats, [](const Run& run) { return run.mean_seconds(); });
  for (const Metric metric : kMetrics) {
    rate.mean[metric] = pooled(repeats, [&](const Run& run) { return run.latency[metric].mean; });
    rate.tail[metric] = tail_of(repeats, metric, slo.percentile.value_or(kDefaultPercentile));
  }
  rate.exact = pooled(repeats, [&](const Run& run) { return exact_attainment(run, slo); }).has_value();
  rate.attainment_low = *pooled(repeats, [&](const Run& run) { return Maybe(attainment_bounds(run, slo).first); });
  rate.attainment_high = *pooled(repeats, [&](const Run& run) { return Maybe(attainment_bounds(run, slo).second); });
  judge(rate, repeats, slo, coverage);
  return rate;
}

}  // namespace

std::string_view name_of(RunVerdict verdict) {
  constexpr std::array kNames = {"pass", "undecided", "fail"};
  return kNames.at(static_cast<size_t>(verdict));
}

Count fewest_requests_for(const Slo& slo) {
  constexpr Count kForNoMisses = 1000;  // No number of requests can show 100%.
  return slo.allowance() > 0 ? round_up(1 / slo.allowance()) : kForNoMisses;
}

void mark_too_few_requests(JudgedRate& rate) {
  if (rate.verdict == RunVerdict::kFail) return;
  rate.verdict = RunVerdict::kUndecided;
  rate.because = "too few requests";
  rate.has_too_few_requests = true;
}

JudgedRate judge_rate(Repeats repeats, const Slo& slo) {
  const double coverage = request_coverage(repeats, slo);
  JudgedRate rate = pool_and_judge(repeats, slo, coverage);
  rate.repeats_disagree = disagree(repeats, slo);
  for (size_t i = 0; rate.repeats_disagree && i < repeats.size(); ++i) {
    const JudgedRate alone = pool_and_judge(repeats.subspan(i, 1), slo, coverage);
    worsen(rate, alone.verdict, "in one of its repeats, " + alone.because);
  }
  if (coverage < 1 && slo.has_limit()) mark_too_few_requests(rate);
  return rate;
}

}  // namespace capplan
