// The two things that a replica's capacity depends on: the latency limits that it has to meet, and the lengths of the
// requests.
#pragma once

#include <array>
#include <string_view>

#include "capplan/util/numbers.h"

namespace capplan {

/// The latencies that an SLO can limit. The values serve as indexes of arrays.
enum Metric : size_t {
  kTtft,  ///< time to first token
  kTpot,  ///< time per output token, which is a request's mean gap between tokens
  kE2e,   ///< end to end, which is the time for the whole request
  kItl,   ///< inter-token latency, which is each single gap between tokens
};

inline constexpr std::array<Metric, 4> kMetrics = {kTtft, kTpot, kE2e, kItl};

/// The metrics that have one value for each request.
inline constexpr std::array<Metric, 3> kRequestMetrics = {kTtft, kTpot, kE2e};

/// Each metric's name in plan keys and JSON.
constexpr std::array<std::string_view, 4> kMetricKeys = {"ttft", "tpot", "e2e", "itl"};

/// Each metric's name in reports.
constexpr std::array<std::string_view, 4> kMetricNames = {"TTFT", "TPOT", "E2E", "ITL"};

/// The percentile that is judged when the SLO names neither an attainment nor a percentile. ITL is also judged at it
/// whenever the SLO names no percentile.
constexpr double kDefaultPercentile = 99;

/// A service-level objective: limits on latency, and how many requests have to meet them.
struct Slo {
  std::array<Maybe, 4> limits;  ///< in seconds, by Metric
  Maybe attainment;             ///< the share of requests (0 to 1) that have to meet all limits at once
  Maybe percentile;             ///< the percentile (0 to 100) at which each limit has to hold by itself

  /// Returns the attainment, or else the percentile as a share. Returns nothing if the SLO states neither.
  [[nodiscard]] Maybe target() const { return coalesce(attainment, safe_divide(percentile, 100.0)); }

  /// Returns whether any latency is limited.
  [[nodiscard]] bool has_limit() const { return limits != std::array<Maybe, 4>{}; }

  /// Returns the share of the requests that may miss the limits.
  [[nodiscard]] double allowance() const { return 1 - target().value_or(kDefaultPercentile / 100); }

  bool operator==(const Slo&) const = default;
};

/// The mean lengths of some requests, and how much of their prompts is cached.
struct RequestMix {
  Maybe prompt;     ///< mean prompt tokens, including cached ones
  Maybe output;     ///< mean output tokens
  Maybe cache_hit;  ///< the share of prompt tokens that the prefix cache holds

  bool operator==(const RequestMix&) const = default;
};

}  // namespace capplan
