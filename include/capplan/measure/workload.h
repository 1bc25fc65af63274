// The traffic that a pool is measured on: the busiest windows of its log, or a description of synthetic traffic.
#pragma once

#include <string>
#include <vector>

#include "capplan/measure/transport.h"
#include "capplan/plan/resolved.h"

namespace capplan::measure {

/// A request and the time at which it arrives.
struct TimedRequest {
  double at = 0;  ///< Seconds from the start of the window. It is negative before the window.
  RequestSpec spec;
};

/// A window of traffic, with the requests that are known to have come before and after it. A run that needs traffic
/// outside the known period repeats the window itself.
struct TrafficWindow {
  WindowRole role = WindowRole::kBusiest;
  double seconds = 0;
  double known_from = 0;               ///< The start of the known period, which is 0 or less.
  double known_until = 0;              ///< Its end, which is `seconds` or more.
  double log_rps = 0;                  ///< The log's rate in the window. `requests` may be only a sample of it.
  std::vector<TimedRequest> requests;  ///< Those of the known period, in order of time.
  size_t first = 0;                    ///< requests[first, end) are inside the window, and there is at least one.
  size_t end = 0;

  /// Returns how many of `requests` are inside the window.
  [[nodiscard]] Count count_inside() const { return static_cast<Count>(end - first); }
};

/// The distribution of a length in tokens: the histogram if it has any counts, and otherwise a log-normal curve.
struct LengthDistribution {
  double mean = 0;
  double median = 0;
  Histogram histogram;
};

/// One class of synthetic requests, such as chat or summaries.
struct RequestClass {
  double share = 1;  ///< Of all requests.
  LengthDistribution prompt;
  LengthDistribution output;
  double cache_hit = 0;  ///< The share of each prompt that is a common prefix.
};

/// The traffic that one pool is measured on.
struct Workload {
  double window = 0;  ///< The seconds of each run whose requests are judged.
  RequestMix mix;     ///< The plan's mean lengths and cache hit rate.
  bool embeddings = false;
  bool first_token_only = false;  ///< It is for a prefill pool, so each request asks for one token.
  bool fixed_lengths = false;
  std::vector<TrafficWindow> log_windows;  ///< The busiest comes first. Without any, arrivals are Poisson.
  std::vector<RequestClass> classes;       ///< They supply the lengths where a log does not.
  Maybe longest_context;                   ///< Synthetic requests stay within so many tokens.
  std::string log_digest;                  ///< Empty unless both the times and the lengths are a log's own.
  std::string description;                 ///< A phrase that follows "It sends".

  /// Returns the first of the log's windows that has this role, or null.
  [[nodiscard]] const TrafficWindow* find_window(WindowRole role) const;

  /// Returns a request of the mean lengths.
  [[nodiscard]] RequestSpec mean_request() const;

  /// Returns the requests of the busiest window, or enough synthetic ones to show the tails of the lengths.
  [[nodiscard]] std::vector<RequestSpec> typical_requests() const;

  /// Returns a fingerprint that changes whenever the traffic that would be sent does.
  [[nodiscard]] std::string digest() const;
};

/// Works out the traffic that a pool is measured on. `longest_context` is the server's limit, if it reports one.
/// Throws InputError if the plan has no SLO, no request lengths, or no limit that could judge embeddings.
Workload build_workload(const ResolvedConfig& pool, Maybe longest_context = std::nullopt);

}  // namespace capplan::measure
