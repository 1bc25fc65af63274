#pragma once

#include "capplan/measure/transport.h"
#include "capplan/plan/resolved.h"

namespace capplan::measure {

struct TimedAsk {
  double at = 0;  ///< seconds from the start of the window
  Ask ask;
};

/// A window of traffic with what is known around it. Outside of that, the window itself stands in, over and over.
struct Stretch {
  WindowRole role = WindowRole::kBusiest;
  double seconds = 0;
  double known_from = 0;  ///< 0 or less
  double known_until = 0;
  double log_rps = 0;          ///< in the window, before any thinning
  std::vector<TimedAsk> asks;  ///< in order of time
  size_t first = 0;            ///< asks[first, end) are in the window, and there is at least one
  size_t end = 0;
};

/// One kind of synthetic request. A length comes from its histogram, or without one from a log-normal curve.
struct LengthSource {
  struct Length {
    double mean = 0;
    double median = 0;
    Histogram histogram;
  };
  double share = 1;
  Length prompt;
  Length output;
  double cache_hit = 0;
};

/// The traffic that one pool is measured on.
struct Workload {
  double window = 0;  ///< seconds that are judged in each run
  Mix mix;            ///< the plan's
  bool embeddings = false;
  bool first_token_only = false;  ///< a prefill pool
  bool fixed_lengths = false;
  std::vector<Stretch> stretches;     ///< of a log, the busiest first; none for Poisson arrivals
  std::vector<LengthSource> sources;  ///< where the log gives no lengths
  Maybe longest_context;              ///< that a made-up length may have
  std::string log_digest;             ///< "" unless both the times and the lengths are a log's own
  std::string description;            ///< a phrase that follows "It sends"

  [[nodiscard]] const Stretch* stretch_of(WindowRole role) const;
  /// A request of the mean lengths.
  [[nodiscard]] Ask mean_ask() const;
  /// The requests of the busiest window, or enough made-up ones to stand for it.
  [[nodiscard]] std::vector<Ask> typical_asks() const;
  /// Changes whenever anything that would be sent does.
  [[nodiscard]] std::string digest() const;
};

/// Refuses a plan without an SLO or lengths. `longest_context` is the server's, where it says.
Workload workload_of(const Resolved& pool, Maybe longest_context = std::nullopt);

}  // namespace capplan::measure
