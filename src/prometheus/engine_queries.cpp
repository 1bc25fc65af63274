#include "prometheus/engine_queries.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "capplan/util/diagnostic.h"
#include "capplan/util/encoding.h"
#include "capplan/util/show.h"
#include "prometheus/prefill_engines.h"

namespace capplan {
namespace {

/// A rate needs two scrapes in its window. If a far longer window has requests, that is why a short one had none.
bool is_scraped_too_seldom(EngineQueries& queries) {
  constexpr Count kOneHour = 3600;
  const Count long_window = std::max(kOneHour, 4 * queries.window());
  return !queries.fetch_request_rates(long_window, kOneHour).empty();
}

bool is_any_scraped_twice(const std::vector<TimeSeries>& engines) {
  std::map<std::string, std::string> job_by_instance;
  return std::ranges::any_of(engines, [&](const TimeSeries& engine) {
    const std::string instance = engine.label("instance");
    return !instance.empty() &&
           job_by_instance.try_emplace(instance, engine.label("job")).first->second != engine.label("job");
  });
}

}  // namespace

Maybe RateRatio::at(Count time) const {
  if (!numerator.contains(time) || !denominator.contains(time)) return std::nullopt;
  return safe_divide(numerator.at(time), denominator.at(time));
}

double sum_values(const std::vector<Sample>& samples) {
  double sum = 0;
  for (const Sample& sample : samples) sum += sample.value;
  return sum;
}

EngineQueries::EngineQueries(PrometheusClient& client, const MetricsRequest& request, const EngineMetrics& metrics)
    : client_(client),
      request_(request),
      metrics_(metrics),
      promql_(metrics.prefixes, request.labels),
      prompt_promql_(promql_),
      window_(std::max(kFinestStep, round_up(request.window))) {}

std::vector<TimeSeries> EngineQueries::fetch(const std::string& expression, Count step) {
  Matrix matrix = client_.query(expression, first_time(), last_time(), step);
  warnings_.insert(matrix.warnings.begin(), matrix.warnings.end());
  std::erase_if(matrix.series, [](const TimeSeries& series) { return series.samples.empty(); });
  return std::move(matrix.series);
}

std::vector<Sample> EngineQueries::fetch_request_rates(Count window, Count step) {
  std::vector<TimeSeries> series = fetch(promql_.request_rate(metrics_, window), step);
  if (series.empty() || sum_values(series[0].samples) <= 0) return {};
  return std::move(series[0].samples);
}

void EngineQueries::set_prefill_engines_apart() {
  constexpr Count kOneHour = 3600;
  const auto fetch_each = [&](const Strings& counter) {
    return fetch(fmt::format("sum without (finished_reason) ({})", promql_.rate(counter, "", kOneHour)), kOneHour);
  };
  const std::vector<TimeSeries> requests = fetch_each(metrics_.requests);
  if (requests.size() < 2) return;
  has_double_scrapes_ = is_any_scraped_twice(requests);

  const std::optional<PrefillEngines> prefill = find_prefill_engines(requests, fetch_each(metrics_.output_tokens));
  if (!prefill) return;
  prefill_matcher_ = format_label_matcher(prefill->label, prefill->values);
  promql_.add_matcher(format_label_matcher(prefill->label, prefill->values, /*negated=*/true));
  prompt_promql_.add_matcher(prefill_matcher_);
}

RatesByTime EngineQueries::fetch_by_window(const std::string& expression) {
  RatesByTime rates;
  for (const TimeSeries& series : fetch(expression, window_)) {
    for (const Sample& sample : series.samples) rates[std::llround(sample.time)] = sample.value;
  }
  return rates;
}

RatesByTime EngineQueries::fetch_rates_by(const PromQl& promql, const Strings& names, std::string_view suffix) {
  if (names.empty()) return {};
  return fetch_by_window(sum_over_engines(promql.rate(names, suffix, window_)));
}

RatesByTime EngineQueries::fetch_rates(const Strings& names, std::string_view suffix) {
  return fetch_rates_by(promql_, names, suffix);
}

Maybe EngineQueries::fetch_total(const Strings& names, std::string_view suffix, const std::string& matcher) {
  const auto series = fetch(sum_over_engines(promql_.rate(names, suffix, window_, matcher)), window_);
  if (series.empty()) return std::nullopt;
  return sum_values(series[0].samples);
}

std::map<double, double> EngineQueries::fetch_buckets(Metric metric, const std::string& matcher) {
  const Strings& histogram = metrics_.latency[metric];
  std::map<double, double> buckets;
  if (histogram.empty()) return buckets;

  const std::string expression = sum_over_engines(promql_.rate(histogram, "_bucket", window_, matcher), "le");
  for (const TimeSeries& series : fetch(expression, window_)) {
    // The edges are compared as numbers, since "1" and "1.0" are one edge. The last is "+Inf".
    const double edge = std::strtod(series.label("le").c_str(), nullptr);
    if (!std::isnan(edge)) buckets[edge] += sum_values(series.samples);
  }
  return buckets;
}

Maybe EngineQueries::fetch_maximum(const std::string& expression, Count step) {
  const auto series = fetch(expression, step);
  if (series.empty()) return std::nullopt;
  return std::ranges::max(series[0].samples, {}, &Sample::value).value;
}

Maybe EngineQueries::fetch_peak_sum(const Strings& names) {
  return fetch_maximum(sum_over_engines(promql_.gauge(names, metrics_.gauge_matcher)), kFinestStep);
}

Maybe EngineQueries::fetch_highest(const Strings& names) {
  return fetch_maximum(promql_.highest(names, window_, metrics_.gauge_matcher), window_);
}

RateRatio EngineQueries::fetch_lengths(const Strings& histogram, const Strings& counter) {
  RateRatio from_histogram{fetch_rates(histogram, "_sum"), fetch_rates(histogram, "_count")};
  if (!from_histogram.numerator.empty() && !from_histogram.denominator.empty()) return from_histogram;

  // The counters are second best: they include the tokens of aborted requests, which are not counted as requests.
  return {fetch_rates(counter), fetch_rates(metrics_.requests)};
}

void EngineQueries::count_requests_once(RatesByTime& denominator) {
  if (metrics_.whole_requests.empty()) return;
  const RateRatio answers{fetch_rates(metrics_.requests), fetch_request_rates_by_window()};
  for (auto& [time, rate] : denominator) rate /= std::max(1.0, answers.at(time).value_or(1));
}

RateRatio EngineQueries::fetch_output_lengths() {
  RateRatio lengths = fetch_lengths(metrics_.output_lengths, metrics_.output_tokens);
  count_requests_once(lengths.denominator);
  return lengths;
}

RateRatio EngineQueries::fetch_cache_hits() {
  RatesByTime hits = fetch_rates_by(prompt_promql_, metrics_.cache_hits);
  RatesByTime lookups = fetch_rates_by(prompt_promql_, metrics_.cache_queries);

  // With its cache off, vLLM looks nothing up. Every prompt token is then a miss.
  if (!lookups.empty()) {
    for (const auto& [time, prompt_tokens] : fetch_rates_by(prompt_promql_, metrics_.prompt_tokens)) {
      if (lookups.contains(time) && lookups[time] == 0) lookups[time] = prompt_tokens;
    }
  }

  // Each further answer of a request looks its prompt up again, and those lookups are not the traffic's. SGLang has no
  // series of hits until there is one.
  RatesByTime first_lookups = lookups;
  count_requests_once(first_lookups);
  for (const auto& [time, rate] : lookups) hits[time] = std::max(0.0, hits[time] - (rate - first_lookups[time]));
  return {std::move(hits), std::move(first_lookups)};
}

void EngineQueries::add_warnings_to(Strings& caveats) const {
  constexpr size_t kMaxWarningBytes = 200;
  for (const std::string& warning : warnings_) {
    caveats.push_back("Prometheus warns: " + truncate_text(warning, kMaxWarningBytes));
  }
  if (has_double_scrapes_) {
    caveats.emplace_back(
        "Several Prometheus jobs report the same instance. Unless the instance is localhost, capplan assumes that one "
        "engine is scraped twice, and counts it once. If they are different engines, give each engine its own instance "
        "or cluster label.");
  }
  if (!has_prefill_engines()) return;
  caveats.push_back(fmt::format(
      "The engines with {} only do prefill. capplan counts each request on the engine that decodes it, and uses the "
      "latencies of that engine. To check the prefill and decode engines separately, select each group by its labels.",
      truncate_text(prefill_matcher_, kMaxWarningBytes)));
}

void query_first_active_engine(const PrometheusServer& server, const MetricsRequest& request,
                               const std::function<bool(EngineQueries&)>& try_engine) {
  PrometheusClient client(server);
  Strings tried_selectors;
  for (const EngineMetrics& metrics : engine_metrics()) {
    if (!request.engine.empty() && request.engine != metrics.engine) continue;

    EngineQueries queries(client, request, metrics);
    queries.set_prefill_engines_apart();
    if (try_engine(queries)) return;

    if (is_scraped_too_seldom(queries)) {
      const double window = std::max<double>(EngineQueries::kFinestStep, request.window);
      refuse(client.shown_url(),
             fmt::format("a window of {} contains fewer than two scrapes, so Prometheus cannot compute a rate",
                         show::duration(window)),
             "make the window (traffic.window in a plan) at least twice the scrape interval");
    }
    tried_selectors.push_back(
        PromQl({metrics.prefixes[0]}, request.labels).list_selectors(metrics.requests, "", "")[0]);
  }

  refuse(client.shown_url(),
         fmt::format("Prometheus has no requests in {} from {} to {}, so there is nothing to check",
                     format_list(tried_selectors, "or"), request.from.text(), request.to.text()),
         "check the dates, the server's retention, and monitoring.labels");
}

}  // namespace capplan
