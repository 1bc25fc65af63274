#pragma once

#include "capplan/prometheus/metrics.h"
#include "capplan/util/date.h"

namespace capplan {

constexpr const char* kCountedAtCompletion =
    "The engine counts requests when they complete. Under overload that understates the peak, and what a gateway "
    "refused is missing altogether.";

struct PrometheusServer {
  std::string url;
  std::string token;  ///< sent as a bearer token
  double timeout_seconds = 60;
  Strings headers;  ///< each "Name: value"
};

/// What to read about one pool.
struct MetricsRequest {
  Date from;
  Date to;             ///< included
  std::string engine;  ///< "" tries each
  Where labels;
  double window = 300;
  std::array<Maybe, 4> limits;    ///< by Metric
  bool each_limit_alone = false;  ///< a percentile SLO
};

/// What an engine's metrics say about a period.
struct Observed {
  std::string engine;
  double peak_rps = 0;
  double mean_rps = 0;
  double coverage = 0;  ///< the share of the period that has data
  Maybe mean_prompt_tokens;
  Maybe mean_output_tokens;
  Maybe cache_hit;
  Maybe attainment_low;
  Maybe attainment_high;
  Maybe mean_queue_seconds;
  Maybe peak_waiting;
  Maybe peak_running;
  Maybe peak_kv_use;
  Strings caveats;
  std::string partial_because;  ///< The server's words for why a reply may lack data. It is empty if all were whole.
};

/// Asks the server, and no other address: redirects are not followed.
Observed observe(const PrometheusServer& server, const MetricsRequest& request);

/// The period's traffic in the shortest steps that its scrapes allow, as the log reader takes it.
struct MetricsRollup {
  std::string csv;
  Strings caveats;
};
MetricsRollup rollup_from(const PrometheusServer& server, const MetricsRequest& request);

}  // namespace capplan
