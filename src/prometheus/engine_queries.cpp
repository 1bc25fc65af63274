#include "prometheus/engine_queries.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "capplan/util/diagnostic.h"
#include "capplan/util/encoding.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

/// A rate needs two scrapes in its window. If a far longer window has requests, that is why a short one had none.
bool is_scraped_too_seldom(EngineQueries& queries) {
  constexpr Count kOneHour = 3600;
  const Count long_window = std::max(kOneHour, 4 * queries.window());
  return !queries.fetch_request_rates(long_window, kOneHour).empty();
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
      window_(std::max(kFinestStep, round_up(request.window))) {}

std::vector<TimeSeries> EngineQueries::fetch(const std::string& expression, Count step) {
  Matrix matrix = client_.query(expression, first_time(), last_time(), step);
  warnings_.insert(matrix.warnings.begin(), matrix.warnings.end());
  std::erase_if(matrix.series, [](const TimeSeries& series) { return series.samples.empty(); });
  return std::move(matrix.series);
}

std::vector<Sample> EngineQueries::fetch_request_rates(Count window, Count step) {
  std::vector<TimeSeries> series = fetch(fmt::format("sum({})", promql_.rate(metrics_.requests, "", window)), step);
  if (series.empty() || sum_values(series[0].samples) <= 0) return {};
  return std::move(series[0].samples);
}

RatesByTime EngineQueries::fetch_rates(const Strings& names, std::string_view suffix) {
  RatesByTime rates;
  if (names.empty()) return rates;

  for (const TimeSeries& series : fetch(fmt::format("sum({})", promql_.rate(names, suffix, window_)), window_)) {
    for (const Sample& sample : series.samples) rates[std::llround(sample.time)] = sample.value;
  }
  return rates;
}

Maybe EngineQueries::fetch_total(const Strings& names, std::string_view suffix, const std::string& matcher) {
  const auto series = fetch(fmt::format("sum({})", promql_.rate(names, suffix, window_, matcher)), window_);
  if (series.empty()) return std::nullopt;
  return sum_values(series[0].samples);
}

std::map<double, double> EngineQueries::fetch_buckets(const Strings& histogram) {
  std::map<double, double> buckets;
  if (histogram.empty()) return buckets;

  const std::string expression = fmt::format("sum by (le) ({})", promql_.rate(histogram, "_bucket", window_));
  for (const TimeSeries& series : fetch(expression, window_)) {
    // The edges are compared as numbers, since "1" and "1.0" are one edge. The last is "+Inf".
    const double edge = std::strtod(series.label("le").c_str(), nullptr);
    if (!std::isnan(edge)) buckets[edge] += sum_values(series.samples);
  }
  return buckets;
}

Maybe EngineQueries::fetch_peak(std::string_view aggregation, const Strings& names) {
  const std::string expression = fmt::format("{}({})", aggregation, promql_.gauge(names, metrics_.gauge_matcher));
  const auto series = fetch(expression, kFinestStep);
  if (series.empty()) return std::nullopt;
  return std::ranges::max(series[0].samples, {}, &Sample::value).value;
}

RateRatio EngineQueries::fetch_lengths(const Strings& histogram, const Strings& counter) {
  RateRatio from_histogram{fetch_rates(histogram, "_sum"), fetch_rates(histogram, "_count")};
  if (!from_histogram.numerator.empty() && !from_histogram.denominator.empty()) return from_histogram;

  // The counters are second best: they include the tokens of aborted requests, which are not counted as requests.
  return {fetch_rates(counter), fetch_rates(metrics_.requests)};
}

RateRatio EngineQueries::fetch_cache_hits() {
  RatesByTime hits = fetch_rates(metrics_.cache_hits);
  RatesByTime lookups = fetch_rates(metrics_.cache_queries);

  // With its cache off, vLLM looks nothing up. Every prompt token is then a miss.
  if (!lookups.empty()) {
    for (const auto& [time, prompt_tokens] : fetch_rates(metrics_.prompt_tokens)) {
      if (lookups.contains(time) && lookups[time] == 0) lookups[time] = prompt_tokens;
    }
  }

  // SGLang has no series of hits until there is one.
  for (const auto& [time, rate] : lookups) hits.try_emplace(time, 0);
  return {std::move(hits), std::move(lookups)};
}

void EngineQueries::add_warnings_to(Strings& caveats) const {
  constexpr size_t kMaxWarningBytes = 200;
  for (const std::string& warning : warnings_) {
    caveats.push_back("Prometheus warns: " + truncate_text(warning, kMaxWarningBytes));
  }
}

void query_first_active_engine(const PrometheusServer& server, const MetricsRequest& request,
                               const std::function<bool(EngineQueries&)>& try_engine) {
  PrometheusClient client(server);
  Strings tried_selectors;
  for (const EngineMetrics& metrics : engine_metrics()) {
    if (!request.engine.empty() && request.engine != metrics.engine) continue;

    EngineQueries queries(client, request, metrics);
    if (try_engine(queries)) return;

    if (is_scraped_too_seldom(queries)) {
      const double window = std::max<double>(EngineQueries::kFinestStep, request.window);
      refuse(client.shown_url(),
             fmt::format("a window of {} holds under two scrapes, so it has no rate", show::duration(window)),
             "make the window (traffic.window in a plan) at least twice the scrape interval");
    }
    tried_selectors.push_back(PromQl({metrics.prefixes[0]}, request.labels).gauge(metrics.requests));
  }

  refuse(client.shown_url(),
         fmt::format("no requests in {} from {} to {}, so there is nothing to check",
                     format_list(tried_selectors, "or"), request.from.text(), request.to.text()),
         "check the dates, the server's retention, and monitoring.labels");
}

}  // namespace capplan
