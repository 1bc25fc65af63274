// Asks a Prometheus server what traffic a pool had in some period, and how well its engines served it.
#pragma once

#include <array>
#include <string>

#include "capplan/prometheus/metrics.h"
#include "capplan/util/date.h"

namespace capplan {

/// The caveat that goes with every rate from an engine's metrics.
constexpr const char* kCountedAtCompletion =
    "The engine counts requests when they complete. During an overload, the real peak is therefore higher than the "
    "metrics show. Requests that a gateway rejected are not counted at all.";

/// How to reach a Prometheus server.
struct PrometheusServer {
  std::string url;              ///< the address that /api/v1/query_range is under
  std::string token;            ///< sent as a bearer token, unless it is ""
  double timeout_seconds = 60;  ///< for each request
  Strings headers;              ///< each "Name: value"
};

/// What to ask about one pool.
struct MetricsRequest {
  Date from;
  Date to;                        ///< the last day of the period
  std::string engine;             ///< "" tries each that capplan knows
  LabelFilter labels;             ///< those of the pool's engines
  double window = 300;            ///< the seconds over which a peak is averaged; less than 60 counts as 60
  std::array<Maybe, 4> limits;    ///< of the SLO, by Metric
  bool each_limit_alone = false;  ///< the SLO states a percentile, so a request need not meet all limits at once
};

/// What an engine's metrics say about a period. A figure is unknown if the engine has no metric for it.
struct ObservedMetrics {
  std::string engine;
  double peak_rps = 0;
  double mean_rps = 0;
  double coverage = 0;  ///< the share of the period that has data
  Maybe mean_prompt_tokens;
  Maybe mean_output_tokens;
  Maybe cache_hit;
  Maybe attainment_low;   ///< histograms only bound the share of requests that met the SLO; this is the lower bound
  Maybe attainment_high;  ///< the upper bound
  bool may_lack_requests = false;  ///< clients may have left a queue, so the lower bound holds only for the others
  Maybe mean_queue_seconds;
  Maybe peak_waiting;
  Maybe peak_running;
  Maybe peak_kv_use;
  Strings caveats;                   ///< sentences for the report
  std::string partial_data_warning;  ///< the server's words for why a reply may lack data, or "" if all were whole
};

/// Returns the period's figures for the first engine that had requests. It contacts the server and no other address, as
/// redirects are not followed. Throws InputError if the server fails, or if it has no requests in the period.
ObservedMetrics observe(const PrometheusServer& server, const MetricsRequest& request);

/// A period's traffic as a table that the log reader takes.
struct MetricsRollup {
  std::string csv;  ///< a row for each step, with its start, its rate and its mean lengths
  Strings caveats;  ///< sentences for the report
};

/// Returns the period's traffic in the shortest steps that the scrape interval allows. It fails as `observe` does.
MetricsRollup fetch_metrics_rollup(const PrometheusServer& server, const MetricsRequest& request);

}  // namespace capplan
