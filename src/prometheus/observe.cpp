#include <fmt/format.h>

#include <set>

#include <cstdlib>
#include "capplan/util/diagnostic.h"
#include "capplan/util/encoding.h"
#include "capplan/util/show.h"
#include "prometheus/client.h"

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
    seen_.mean_prompt_tokens = ratio_of(lengths(names_.prompt_lengths, names_.prompt_tokens), "prompt tokens");
    seen_.mean_output_tokens = ratio_of(lengths(names_.output_lengths, names_.output_tokens), "output tokens");
    seen_.cache_hit = ratio_of(cache_hits(), "cache hits");
    seen_.mean_queue_seconds = over(total(names_.queue_seconds, "_sum"), total(names_.queue_seconds, "_count"));
    seen_.peak_waiting = highest("sum", names_.waiting);
    seen_.peak_running = highest("sum", names_.running);
    seen_.peak_kv_use = highest("max", names_.kv_use);
    bound_attainment(requests);
    add_warnings(seen_.caveats);
    // Some versions of Prometheus list remarks on the query's style among the warnings. Those lose no data.
    const auto partial =
        std::ranges::find_if(warnings_, [](const std::string& one) { return !one.starts_with("PromQL info:"); });
    if (partial != warnings_.end()) seen_.partial_because = partial->empty() ? "a warning without words" : *partial;
    return seen_;
  }

  std::optional<MetricsRollup> rollup() {
    const Count longest = window_;
    Rates requests;
    for (const Count step : {Count{60}, Count{120}, longest}) {
      if (step > longest || (step < longest && longest % step != 0)) continue;
      window_ = step;
      first_ = request_.from.seconds() + step;
      Rates rates = rates_of(names_.requests);
      // A window that holds two scrapes only now and then has holes, which a longer one has not.
      if (rates.size() * step > 1.1 * requests.size() * kept_step_) {
        requests = std::move(rates);
        kept_step_ = step;
      }
    }
    if (std::ranges::none_of(requests, [](const auto& rate) { return rate.second > 0; })) return std::nullopt;
    window_ = kept_step_;
    first_ = request_.from.seconds() + window_;
    const Ratio prompts = lengths(names_.prompt_lengths, names_.prompt_tokens);
    const Ratio outputs = lengths(names_.output_lengths, names_.output_tokens);
    const Ratio hits = cache_hits();
    const auto cell = [](Maybe value) { return value ? fmt::format("{}", *value) : ""; };
    MetricsRollup rollup{"time,rps,mean_prompt_tokens,mean_output_tokens,mean_cached_tokens\n"};
    for (const auto& [end, rate] : requests) {
      const Maybe hit = hits.at(end) > 1.0 ? 1 : hits.at(end);
      rollup.csv += fmt::format("{},{:.6f},{},{},{}\n", end - window_, rate, cell(prompts.at(end)),
                                cell(outputs.at(end)), cell(times(prompts.at(end), hit)));
    }
    add_warnings(rollup.caveats);
    return rollup;
  }

  /// Whether there are samples, though too far apart for a rate.
  bool is_scraped_too_seldom() {
    const auto changes =
        ask(fmt::format("sum({})", promql_.rate(names_.requests, "", std::max<Count>(3600, 4 * window_))), 3600);
    return !changes.empty() && sum_of(changes[0]) > 0;
  }

 private:
  using Rates = std::map<Count, double>;  ///< by the end of each window

  /// Of two series, at the times that both have.
  struct Ratio {
    Rates above;
    Rates below;
    [[nodiscard]] Maybe at(Count time) const {
      return above.contains(time) && below.contains(time) ? over(above.at(time), below.at(time)) : std::nullopt;
    }
  };

  Rates rates_of(const Strings& names, std::string_view suffix = "") {
    Rates rates;
    if (names.empty()) return rates;
    for (const TimeSeries& series : ask(fmt::format("sum({})", promql_.rate(names, suffix, window_)), window_)) {
      for (const Sample& sample : series.samples) rates[std::llround(sample.time)] = sample.value;
    }
    return rates;
  }

  /// The counters of tokens include those of aborted requests, which are not counted as requests.
  Ratio lengths(const Strings& histogram, const Strings& counter) {
    Ratio ratio{rates_of(histogram, "_sum"), rates_of(histogram, "_count")};
    return ratio.above.empty() || ratio.below.empty() ? Ratio{rates_of(counter), rates_of(names_.requests)} : ratio;
  }

  /// With no hit, SGLang has no series of hits. With its cache off, vLLM has no queries.
  Ratio cache_hits() {
    Ratio ratio{rates_of(names_.cache_hits), rates_of(names_.cache_queries)};
    if (ratio.below.empty()) return ratio;
    for (const auto& [time, prompt_tokens] : rates_of(names_.prompt_tokens)) {
      if (ratio.below.contains(time) && ratio.below[time] == 0) ratio.below[time] = prompt_tokens;
    }
    for (const auto& [time, queries] : ratio.below) ratio.above.try_emplace(time, 0);
    return ratio;
  }

  Maybe ratio_of(const Ratio& ratio, std::string_view what) {
    double above = 0;
    double below = 0;
    double common = 0;
    for (const auto& [time, value] : ratio.above) {
      if (!ratio.below.contains(time)) continue;
      above += value;
      below += ratio.below.at(time);
      common += 1;
    }
    if (const double share = common * window_ / (last_ - first_ + window_) / seen_.coverage; common > 0 && share < 0.9)
      seen_.caveats.push_back(
          fmt::format("The series of {} covers {} of the time with requests, and the mean is of that part.", what,
                      show::percent(share, 2)));
    return over(above, below);
  }

  void add_warnings(Strings& caveats) const {
    for (const std::string& warning : warnings_) caveats.push_back("Prometheus warns: " + clipped(warning, 200));
  }

  /// As a share of the requests that finished. vLLM shows them only as first tokens that no finished request follows.
  double aborted_share(Maybe requests) {
    if (!names_.aborted.empty()) return over(total(names_.aborted), requests).value_or(0);
    const Ratio started{rates_of(names_.latency[kTtft], "_count"), rates_of(names_.requests)};
    const double share = ratio_of(started, "first tokens").value_or(1) - 1;
    return share > 0.005 ? share : 0;  // some are in flight at each end of the period
  }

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
    const auto series = ask(fmt::format("{}({})", across, promql_.gauge(names, names_.gauge_matcher)), 60);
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
    const double aborted = aborted_share(requests);
    if (aborted > 0) {
      seen_.caveats.push_back(
          fmt::format("{} of requests were aborted. They are not in the rates, and count as misses in the lower bound "
                      "of attainment.",
                      show::percent(aborted / (1 + aborted), 2)));
    }
    if (!any) return;
    const auto ended = [&](const char* reasons) {
      return over(total(names_.requests, "", fmt::format("finished_reason=~\"{}\"", reasons)), requests).value_or(0);
    };
    seen_.attainment_low = std::max(0.0, low - ended("abort|error") - aborted / (1 + aborted));
    seen_.attainment_high = std::min(high, 1 - ended("error"));
  }

  PrometheusClient& client_;
  const MetricsRequest& request_;
  const EngineMetrics& names_;
  PromQl promql_;
  Count window_;
  Count kept_step_ = 0;
  Count first_;
  Count last_;
  Observed seen_;
  std::set<std::string> warnings_;
};

/// What `ask` gives for the first engine that has requests.
template <typename Ask>
auto from_any_engine(const PrometheusServer& server, const MetricsRequest& request, Ask ask) {
  PrometheusClient client(server);
  Strings asked;
  for (const EngineMetrics& names : engine_metrics()) {
    if (!request.engine.empty() && request.engine != names.engine) continue;
    Observer observer(client, request, names);
    if (auto seen = ask(observer)) return *seen;
    if (observer.is_scraped_too_seldom()) {
      refuse(client.shown_url(),
             fmt::format("a window of {} holds under two scrapes, so it has no rate",
                         show::duration(std::max(60.0, request.window))),
             "make the window (traffic.window in a plan) at least twice the scrape interval");
    }
    asked.push_back(PromQl({names.prefixes[0]}, request.labels).gauge(names.requests));
  }
  refuse(client.shown_url(),
         fmt::format("no requests in {} from {} to {}, so there is nothing to check", listed(asked, "or"),
                     request.from.text(), request.to.text()),
         "check the dates, the server's retention, and monitoring.labels");
}

}  // namespace

Observed observe(const PrometheusServer& server, const MetricsRequest& request) {
  return from_any_engine(server, request, [](Observer& observer) { return observer.observe(); });
}

MetricsRollup rollup_from(const PrometheusServer& server, const MetricsRequest& request) {
  return from_any_engine(server, request, [](Observer& observer) { return observer.rollup(); });
}

}  // namespace capplan
