#include "capplan/benchmarks/measured/miss_tally.h"

#include <fmt/format.h>

#include "capplan/util/show.h"

namespace capplan {
namespace {

bool is_past(const MeasuredRequest& request, const Slo& slo, Metric metric) {
  return slo.limits[metric] && exceeds(request.seconds(metric), *slo.limits[metric]);
}

/// The TTFT of a request that was hung up on is known once its answer has begun.
bool is_final(const MeasuredRequest& request, Metric metric) {
  return request.ending == Ending::kAnswered || (metric == kTtft && request.last_micros > request.first_micros);
}

}  // namespace

bool misses(const MeasuredRequest& request, const Slo& slo) {
  return request.failed() ||
         std::ranges::any_of(kRequestMetrics, [&](Metric metric) { return is_past(request, slo, metric); });
}

bool is_settled(const MeasuredRequest& request, const Slo& slo) {
  if (request.ending != Ending::kHungUp) return true;
  if (!misses(request, slo)) return false;
  return slo.attainment || std::ranges::all_of(kRequestMetrics, [&](Metric metric) {
           return !slo.limits[metric] || is_final(request, metric) || is_past(request, slo, metric);
         });
}

void MissTally::expect(double requests, double gaps) {
  expected_ += requests;
  expected_gaps_ += gaps;
}

void MissTally::add(const MeasuredRequest& request) {
  if (request.failed()) failed_ += 1;
  if (misses(request, slo_)) {
    all_.missed += 1;
  } else if (request.ending == Ending::kAnswered) {
    all_.met += 1;
  }
  for (const Metric metric : kRequestMetrics) {
    if (request.failed() || is_past(request, slo_, metric)) {
      by_metric_[metric].missed += 1;
    } else if (is_final(request, metric)) {
      by_metric_[metric].met += 1;
    }
  }
}

void MissTally::add_gaps(const Histogram& gaps) {
  if (!slo_.limits[kItl]) return;
  const double late = std::round(gaps.share_above(*slo_.limits[kItl] * 1e6).value_or(0) * gaps.total());
  by_metric_[kItl].missed += late;
  by_metric_[kItl].met += gaps.total() - late;
}

void MissTally::add(const MeasuredRun& run) {
  expect(run.planned, run.stopped ? std::max(run.planned_gaps, run.gaps.total()) : run.gaps.total());
  for (const MeasuredRequest& request : run.requests) add(request);
  add_gaps(run.gaps);
}

std::vector<MissTally::Promise> MissTally::promises() const {
  const double percentile = slo_.percentile.value_or(kDefaultPercentile);
  const double allowed = slo_.allowance() * expected_;
  std::vector<Promise> all;
  all.push_back({"too many requests failed", {expected_ - failed_, failed_}, expected_, allowed});
  if (slo_.attainment) all.push_back({"too few meet the SLO", all_, expected_, allowed});
  for (const Metric metric : kMetrics) {
    if (!slo_.limits[metric] || (slo_.attainment && metric != kItl)) continue;
    const double total = metric == kItl ? expected_gaps_ : expected_;
    all.push_back({fmt::format("p{} {} past its limit", percentile, kMetricNames[metric]), by_metric_[metric], total,
                   (1 - percentile / 100) * total});
  }
  return all;
}

std::string MissTally::why_lost() const {
  for (const Promise& promise : promises()) {
    if (exceeds(promise.counts.missed, promise.allowed)) return promise.broken;
  }
  return "";
}

bool MissTally::is_won() const {
  return expected_ > 0 && slo_.has_limit() && std::ranges::none_of(promises(), [](const Promise& promise) {
           return exceeds(promise.total - promise.counts.met, promise.allowed);
         });
}

double MissTally::share_of_allowance() const {
  double highest = 0;
  for (const Promise& promise : promises())
    highest = std::max(highest, over(promise.counts.missed, promise.allowed).value_or(0));
  return highest;
}

}  // namespace capplan
