#pragma once

#include <array>
#include <string_view>

#include "capplan/util/numbers.h"

/// What a capacity is stated against: latency limits, and the lengths of the requests.
namespace capplan {

/// The latencies that an SLO limits. TPOT is a request's mean gap between tokens; ITL is each single gap.
enum Metric : size_t { kTtft, kTpot, kE2e, kItl };
inline constexpr std::array<Metric, 4> kMetrics = {kTtft, kTpot, kE2e, kItl};
inline constexpr std::array<Metric, 3> kRequestMetrics = {kTtft, kTpot, kE2e};  ///< one value for each request
constexpr std::array<std::string_view, 4> kMetricKeys = {"ttft", "tpot", "e2e", "itl"};
constexpr std::array<std::string_view, 4> kMetricNames = {"TTFT", "TPOT", "E2E", "ITL"};

/// The percentile that is judged when the SLO names neither an attainment nor a percentile, and always for ITL then.
constexpr double kDefaultPercentile = 99;

struct Slo {
  std::array<Maybe, 4> limits;  ///< by Metric
  Maybe attainment;
  Maybe percentile;

  [[nodiscard]] Maybe target() const { return either(attainment, over(percentile, 100.0)); }
  [[nodiscard]] bool has_limit() const { return limits != std::array<Maybe, 4>{}; }
  /// The share of the requests that may miss.
  [[nodiscard]] double allowance() const { return 1 - target().value_or(kDefaultPercentile / 100); }
  bool operator==(const Slo&) const = default;
};

/// Mean lengths and the share of prompt tokens that the prefix cache holds.
struct Mix {
  Maybe prompt;
  Maybe output;
  Maybe cache_hit;
  bool operator==(const Mix&) const = default;
};

}  // namespace capplan
