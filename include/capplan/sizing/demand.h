// Stage 1 of the sizing: demand. A plan can state its traffic in several ways, and this stage reduces them to one peak
// rate, one mean rate and one mix of request lengths.
//
// The stages after it are the replicas (capacity.h and replicas.h), the KV check (kv_check.h), Erlang C (erlang.h) and
// the cost (cost.h). `evaluate` in capplan/fleet/evaluate.h runs them all.
#pragma once

#include "capplan/inputs/inputs.h"

namespace capplan {

/// Today's traffic, with its burst and scale applied. A token rate is unknown if the length that it needs is.
struct Demand {
  double peak_rps = 0;
  Maybe mean_rps;
  RequestMix mix;

  /// Returns the prompt tokens a second at the peak, cached or not.
  [[nodiscard]] Maybe prompt_tps() const { return times(peak_rps, mix.prompt); }

  /// Returns the prompt tokens a second at the peak that miss the prefix cache, and so have to be computed.
  [[nodiscard]] Maybe uncached_prompt_tps() const { return times(prompt_tps(), 1 - mix.cache_hit.value_or(0)); }

  /// Returns the answer tokens a second at the peak.
  [[nodiscard]] Maybe output_tps() const { return times(peak_rps, mix.output); }

  /// Returns the prompt and answer tokens a second at the peak.
  [[nodiscard]] Maybe total_tps() const { return plus(prompt_tps(), output_tps()); }
};

/// Returns the demand that the traffic states. The peak is `scale` times the first of these that the plan gives:
///
///     peak_rps
///     mean × peak_ratio
///     mean × 24 × peak_hour_share × burst
///
/// The mean is `mean_rps`, or a day's requests over 86,400 seconds. For example, 1,080,000 requests a day, of which
/// 10% come in the busiest hour, are 30 a second in that hour, and with a burst of 2 the peak is 60. The peak is 0 if
/// the plan gives none of the three.
Demand compute_demand(const Traffic& traffic);

/// Returns whether `traffic.burst` multiplies the peak. It does where the peak is only an average over an hour, or over
/// a step of a coarse series.
bool uses_burst(const Traffic& traffic);

/// Returns a class's share of the requests. The class that states no share takes what the others leave.
double class_share(const Traffic& traffic, const TrafficClass& traffic_class);

/// Returns the same demand stated as a plain peak, mean and mix, so that a what-if can change one of them alone.
Traffic flatten_traffic(const Traffic& traffic);

}  // namespace capplan
