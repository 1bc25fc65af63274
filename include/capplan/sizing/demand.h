#pragma once

#include "capplan/inputs/inputs.h"

namespace capplan {

/// Today's traffic, with its burst and scale applied.
struct Demand {
  double peak_rps = 0;
  Maybe mean_rps;
  Mix mix;

  // Tokens a second at the peak.
  [[nodiscard]] Maybe prompt_tps() const { return times(peak_rps, mix.prompt); }
  [[nodiscard]] Maybe uncached_prompt_tps() const { return times(prompt_tps(), 1 - mix.cache_hit.value_or(0)); }
  [[nodiscard]] Maybe output_tps() const { return times(peak_rps, mix.output); }
  [[nodiscard]] Maybe total_tps() const { return plus(prompt_tps(), output_tps()); }
};

Demand demand_of(const Traffic& traffic);
/// Whether `traffic.burst` is part of the way in which the peak is stated.
bool uses_burst(const Traffic& traffic);
/// A class's share; the class without one takes the rest.
double share_of(const Traffic& traffic, const TrafficClass& one);
/// The same demand as a plain peak, mean and mix, so that one of them can be changed alone.
Traffic flattened(const Traffic& traffic);

}  // namespace capplan
