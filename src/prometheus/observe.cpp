// Works out a period's rates, mean lengths, peaks and SLO attainment from an engine's metrics.
#include "capplan/prometheus/observe.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "capplan/util/show.h"
#include "prometheus/engine_queries.h"

namespace capplan {
namespace {

/// Bounds on a share of the requests. The default says nothing about it.
struct ShareBounds {
  double low = 0;
  double high = 1;
};

/// Bounds the share of a histogram's values that are within `limit`, by the bucket edges on both sides of it. Returns
/// nothing if the histogram is missing or empty.
std::optional<ShareBounds> bound_share_within(const std::map<double, double>& buckets, double limit) {
  if (buckets.empty()) return std::nullopt;
  const auto [last_edge, total] = *buckets.rbegin();
  if (!std::isinf(last_edge) || total <= 0) return std::nullopt;

  // Where an upgrade changed the edges, each is counted for only part of the period, and proves no upper bound. That
  // shows as a bucket with a lower count than the one below it.
  const auto has_lower_count = [](const auto& a, const auto& b) { return exceeds(b.second, a.second); };
  const bool is_cumulative = std::ranges::is_sorted(buckets, has_lower_count);

  ShareBounds bounds;
  for (const auto& [edge, count] : buckets) {
    const double share = std::min(1.0, count / total);
    if (!exceeds(edge, limit)) bounds.low = std::max(bounds.low, share);
    if (!exceeds(limit, edge) && is_cumulative) bounds.high = std::min(bounds.high, share);
  }
  return bounds;
}

/// Returns the server's first warning that may mean missing data, or "".
std::string find_partial_data_warning(const std::set<std::string>& warnings) {
  for (const std::string& warning : warnings) {
    // Some versions of Prometheus list remarks on the query's style among the warnings. Those lose no data.
    if (warning.starts_with("PromQL info:")) continue;
    return warning.empty() ? "a warning with no text" : warning;
  }
  return "";
}

/// Fills in an Observed for one engine. Each step adds the caveats that go with its figures.
class Observer {
 public:
  explicit Observer(EngineQueries& queries) : queries_(queries), metrics_(queries.metrics()) {}

  /// Returns nothing if the engine finished no requests in the period.
  std::optional<ObservedMetrics> observe() {
    const std::vector<Sample> rates = queries_.fetch_request_rates(queries_.window(), EngineQueries::kFinestStep);
    if (rates.empty()) return std::nullopt;

    observed_.engine = metrics_.engine;
    summarize_rates(rates);
    total_requests_ = queries_.fetch_total(metrics_.requests);
    observe_lengths();
    observe_queues();
    observe_attainment();

    queries_.add_warnings_to(observed_.caveats);
    observed_.partial_data_warning = find_partial_data_warning(queries_.warnings());
    return observed_;
  }

 private:
  void summarize_rates(const std::vector<Sample>& rates) {
    const Count possible_samples =
        divide_down(queries_.last_time() - queries_.first_time(), EngineQueries::kFinestStep) + 1;
    observed_.peak_rps = std::ranges::max(rates, {}, &Sample::value).value;
    observed_.mean_rps = sum_values(rates) / rates.size();
    observed_.coverage = static_cast<double>(rates.size()) / possible_samples;
  }

  void observe_lengths() {
    observed_.mean_prompt_tokens = average_ratio(queries_.fetch_prompt_lengths(), "prompt tokens");
    observed_.mean_output_tokens = average_ratio(queries_.fetch_output_lengths(), "output tokens");
    observed_.cache_hit = average_ratio(queries_.fetch_cache_hits(), "cache hits");
  }

  void observe_queues() {
    const Maybe queue_seconds = queries_.fetch_total(metrics_.queue_seconds, "_sum");
    const Maybe queued_requests = queries_.fetch_total(metrics_.queue_seconds, "_count");
    observed_.mean_queue_seconds = safe_divide(queue_seconds, queued_requests);

    observed_.peak_waiting =
        std::max(queries_.fetch_peak_sum(metrics_.waiting), queries_.fetch_highest(metrics_.waiting));
    observed_.peak_running = queries_.fetch_peak_sum(metrics_.running);
    observed_.peak_kv_use = queries_.fetch_highest(metrics_.kv_use);
  }

  /// Returns the ratio over all windows that have both rates. Adds a caveat about `subject` if that leaves much out.
  Maybe average_ratio(const RateRatio& ratio, std::string_view subject) {
    double numerator = 0;
    double denominator = 0;
    double windows = 0;
    for (const auto& [time, rate] : ratio.numerator) {
      if (!ratio.denominator.contains(time)) continue;
      numerator += rate;
      denominator += ratio.denominator.at(time);
      windows += 1;
    }

    constexpr double kEnoughCoverage = 0.9;
    const Count period_seconds = queries_.last_time() - queries_.request().from.seconds();
    const double coverage = windows * queries_.window() / period_seconds / observed_.coverage;
    if (windows > 0 && coverage < kEnoughCoverage) {
      observed_.caveats.push_back(fmt::format(
          "The metric for {} covers {} of the time that had requests, so its mean is based on that part only.", subject,
          show::percent(coverage, 2)));
    }
    return safe_divide(numerator, denominator);
  }

  /// Adds the requests for which a later token was timed, as far as even that came within the limit. The others show
  /// nothing.
  void add_early_answers(std::map<double, double>& buckets, double limit) {
    double early = 0;
    for (const auto& [edge, count] : queries_.fetch_buckets(kTtft, metrics_.late_ttft_matcher)) {
      if (!exceeds(edge, limit)) early = count;
    }
    if (early == 0) return;
    buckets.try_emplace(0, 0);
    buckets.try_emplace(HUGE_VAL, 0);
    for (auto& [edge, count] : buckets) count += early;
  }

  /// Bounds the share of the requests that met one limit. Returns nothing if the engine has no histogram for it.
  std::optional<ShareBounds> bound_limit(Metric metric, double limit) {
    std::map<double, double> buckets = queries_.fetch_buckets(metric, metrics_.latency_matcher(metric));
    if (metric == kTtft && !metrics_.late_ttft_matcher.empty()) add_early_answers(buckets, limit);
    std::optional<ShareBounds> bounds = bound_share_within(buckets, limit);
    if (bounds || metric != kTpot) return bounds;

    bounds = bound_share_within(queries_.fetch_buckets(kItl, ""), limit);
    if (!bounds) return std::nullopt;
    observed_.caveats.emplace_back(
        "This engine has no histogram of the time per output token (TPOT) of each request. capplan uses the gaps "
        "between tokens instead, so the lower bound on SLO attainment is an estimate.");
    return ShareBounds{.low = bounds->low};
  }

  /// Bounds the share of the requests that met the SLO. Returns nothing if no limit has a histogram.
  std::optional<ShareBounds> bound_all_limits() {
    const MetricsRequest& request = queries_.request();
    ShareBounds combined{.low = 1, .high = 1};
    bool has_histogram = false;
    for (const Metric metric : kRequestMetrics) {
      if (!request.limits[metric]) continue;
      const std::optional<ShareBounds> found = bound_limit(metric, *request.limits[metric]);
      if (found) has_histogram = true;

      // At best the same requests miss every limit, and at worst each limit is missed by different ones.
      const ShareBounds bounds = found.value_or(ShareBounds());
      combined.high = std::min(combined.high, bounds.high);
      if (request.each_limit_alone) {
        combined.low = std::min(combined.low, bounds.low);
      } else {
        combined.low -= 1 - bounds.low;
      }
    }

    if (!has_histogram) return std::nullopt;
    return combined;
  }

  /// Returns the share of the requests that were aborted, at most.
  double bound_aborted_share() {
    // SGLang counts an abort as finished too, unless the request was still in the queue.
    if (!metrics_.aborted.empty()) {
      return std::min(1.0, safe_divide(queries_.fetch_total(metrics_.aborted), total_requests_).value_or(0));
    }

    // vLLM shows them only as first tokens that no finished request follows. A few of those are just in flight at the
    // ends of the period.
    constexpr double kInFlightAllowance = 0.005;
    const RateRatio started{queries_.fetch_rates(metrics_.latency[kTtft], "_count"),
                            queries_.fetch_rates(metrics_.requests)};
    const double unfinished = average_ratio(started, "first tokens").value_or(1) - 1;
    return unfinished > kInFlightAllowance ? unfinished / (1 + unfinished) : 0;
  }

  /// Returns the share of the counted requests whose `finished_reason` matches a regular expression.
  double fetch_share_finished_for(std::string_view reasons) {
    const std::string matcher = fmt::format("finished_reason=~\"{}\"", reasons);
    return safe_divide(queries_.fetch_total(metrics_.requests, "", matcher), total_requests_).value_or(0);
  }

  void observe_attainment() {
    const std::optional<ShareBounds> bounds = bound_all_limits();

    const double aborted_share = bound_aborted_share();
    if (aborted_share > 0) {
      observed_.caveats.push_back(
          fmt::format("{} of requests were aborted. They may be missing from the request rates. The lower bound on SLO "
                      "attainment counts them as requests that missed the SLO.",
                      show::percent(aborted_share, 2)));
    }
    if (!bounds) return;

    // An error is certainly a miss. An abort may be one, or the client may have had all that it wanted.
    observed_.attainment_low = std::max(0.0, bounds->low - fetch_share_finished_for("abort|error") - aborted_share);
    observed_.attainment_high = std::min(bounds->high, 1 - fetch_share_finished_for("error"));

    // A request leaves no trace if its client gives up while it waits. See vllm-project/vllm issue 31503.
    observed_.may_lack_requests = observed_.peak_waiting != 0.0 || queries_.has_prefill_engines();
    if (!observed_.may_lack_requests) return;
    observed_.caveats.push_back(fmt::format(
        "Of the requests that the engine counted, at least {} met the SLO. No metric counts a request whose client "
        "gave up while it was queued, so the true percentage may be far lower. Check your gateway's log to find out.",
        show::percent(observed_.attainment_low)));
  }

  EngineQueries& queries_;
  const EngineMetrics& metrics_;
  Maybe total_requests_;  ///< as `fetch_total` gives it
  ObservedMetrics observed_;
};

}  // namespace

ObservedMetrics observe(const PrometheusServer& server, const MetricsRequest& request) {
  std::optional<ObservedMetrics> observed;
  query_first_active_engine(server, request, [&](EngineQueries& queries) {
    observed = Observer(queries).observe();
    return observed.has_value();
  });
  return std::move(observed).value();
}

}  // namespace capplan
