#include <fmt/format.h>

#include <set>

#include <cstdlib>
#include "capplan/core/diagnostic.h"
#include "capplan/core/encoding.h"
#include "evidence/prometheus/client.h"

namespace capplan {
namespace {

double sum_of(const TimeSeries& series) {
  double sum = 0;
  for (const Sample& sample : series.samples) sum += sample.value;
  return sum;
}

/// Asks about one engine's metrics. `rate` on the server takes care of counters that restart.
class Observer {
 public:
  Observer(PrometheusClient& client, const MetricsRequest& request, const EngineMetrics& names)
      : client_(client),
        request_(request),
        names_(names),
        promql_(names.prefixes, request.labels),
        window_(std::max<Count>(60, round_up(request.window))),
        first_(request.from.seconds() + window_),
        last_((request.to + 1).seconds()) {}

  std::optional<Observed> observe() {
    const auto rates = ask(fmt::format("sum({})", promql_.rate(names_.requests, "", window_)), 60);
    if (rates.empty() || sum_of(rates[0]) <= 0) return std::nullopt;
    const std::vector<Sample>& samples = rates[0].samples;
    seen_ = {.engine = names_.engine,
             .peak_rps = std::ranges::max(samples, {}, &Sample::value).value,
             .mean_rps = sum_of(rates[0]) / samples.size(),
             .coverage = samples.size() / (std::floor((last_ - first_) / 60.0) + 1)};
    const Maybe requests = total(names_.requests);
    seen_.mean_prompt_tokens = over(total(names_.prompt_tokens), requests);
    seen_.mean_output_tokens = over(total(names_.output_tokens), requests);
    seen_.cache_hit = over(total(names_.cache_hits), total(names_.cache_queries));
    seen_.mean_queue_seconds = over(total(names_.queue_seconds, "_sum"), total(names_.queue_seconds, "_count"));
    seen_.peak_waiting = highest("sum", names_.waiting);
    seen_.peak_running = highest("sum", names_.running);
    seen_.peak_kv_use = highest("max", names_.kv_use);
    bound_attainment(requests);
    for (const std::string& warning : warnings_) seen_.caveats.push_back("Prometheus warns: " + clipped(warning, 200));
    return seen_;
  }

 private:
  std::vector<TimeSeries> ask(const std::string& expression, Count step) {
    Matrix matrix = client_.query(expression, first_, last_, step);
    warnings_.insert(matrix.warnings.begin(), matrix.warnings.end());
    std::erase_if(matrix.series, [](const TimeSeries& series) { return series.samples.empty(); });
    return std::move(matrix.series);
  }

  /// In proportion to the period's total, since the windows tile it.
  Maybe total(const Strings& names, std::string_view suffix = "", const std::string& matcher = "") {
    const auto series = ask(fmt::format("sum({})", promql_.rate(names, suffix, window_, matcher)), window_);
    return series.empty() ? std::nullopt : Maybe(sum_of(series[0]));
  }

  Maybe highest(std::string_view across, const Strings& names) {
    const auto series = ask(fmt::format("{}({})", across, promql_.gauge(names)), 60);
    return series.empty() ? std::nullopt : Maybe(std::ranges::max(series[0].samples, {}, &Sample::value).value);
  }

  /// The shares at the bucket edges on both sides of `limit`.
  std::optional<std::pair<double, double>> share_within(const Strings& histogram, double limit) {
    if (histogram.empty()) return std::nullopt;
    std::map<double, double> buckets;  // "1" and "1.0" are one edge
    for (const TimeSeries& series :
         ask(fmt::format("sum by (le) ({})", promql_.rate(histogram, "_bucket", window_)), window_)) {
      if (const double edge = std::strtod(series.label("le").c_str(), nullptr); !std::isnan(edge))
        buckets[edge] += sum_of(series);
    }
    if (buckets.empty() || !std::isinf(buckets.rbegin()->first) || buckets.rbegin()->second <= 0) return std::nullopt;
    // Where an upgrade changed the edges, each is counted for only part of the period, and proves no upper bound.
    const bool consistent = std::ranges::is_sorted(
        buckets, [](double a, double b) { return exceeds(b, a); }, [](const auto& b) { return b.second; });
    std::pair<double, double> shares{0, 1};
    for (const auto& [edge, count] : buckets) {
      const double share = std::min(1.0, count / buckets.rbegin()->second);
      if (!exceeds(edge, limit)) shares.first = std::max(shares.first, share);
      if (!exceeds(limit, edge) && consistent) shares.second = std::min(shares.second, share);
    }
    return shares;
  }

  void bound_attainment(Maybe requests) {
    double low = 1;
    double high = 1;
    bool any = false;
    for (const Metric metric : {kTtft, kTpot, kE2e}) {
      if (!request_.limits[metric]) continue;
      auto shares = share_within(names_.latency[metric], *request_.limits[metric]);
      const bool by_gaps = !shares && metric == kTpot;
      if (by_gaps) shares = share_within(names_.latency[kItl], *request_.limits[metric]);
      if (by_gaps && shares) {
        seen_.caveats.emplace_back(
            "This engine has no histogram of each request's TPOT. The gaps between tokens stand in for it, so the "
            "lower bound of attainment is an estimate.");
        shares->second = 1;
      }
      any = any || shares;
      const auto [least, most] = shares.value_or(std::pair(0.0, 1.0));
      low = request_.each_limit_alone ? std::min(low, least) : low - (1 - least);
      high = std::min(high, most);
    }
    if (!any) return;
    const auto ended = [&](const char* reasons) {
      return over(total(names_.requests, "", fmt::format("finished_reason=~\"{}\"", reasons)), requests).value_or(0);
    };
    seen_.attainment_low = std::max(0.0, low - ended("abort|error"));
    seen_.attainment_high = std::min(high, 1 - ended("error"));
  }

  PrometheusClient& client_;
  const MetricsRequest& request_;
  const EngineMetrics& names_;
  PromQl promql_;
  Count window_;
  Count first_;
  Count last_;
  Observed seen_;
  std::set<std::string> warnings_;
};

}  // namespace

Observed observe(const PrometheusServer& server, const MetricsRequest& request) {
  PrometheusClient client(server);
  Strings asked;
  for (const EngineMetrics& names : engine_metrics()) {
    if (!request.engine.empty() && request.engine != names.engine) continue;
    if (auto seen = Observer(client, request, names).observe()) return *seen;
    asked.push_back(PromQl({names.prefixes[0]}, request.labels).gauge(names.requests));
  }
  refuse(client.shown_url(),
         fmt::format("no requests in {} from {} to {}, so there is nothing to check", listed(asked, "or"),
                     request.from.text(), request.to.text()),
         "check the dates, the server's retention, and monitoring.labels");
}

}  // namespace capplan
