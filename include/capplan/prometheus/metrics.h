#pragma once

#include <array>
#include <span>
#include <string>

#include "capplan/requests/slo.h"
#include "capplan/util/where.h"

namespace capplan {

/// An engine's Prometheus metrics. Each list holds the current name and then older ones.
struct EngineMetrics {
  std::string engine;
  Strings prefixes;
  Strings requests;  ///< counted when they finish
  Strings aborted;
  Strings prompt_tokens;
  Strings output_tokens;
  Strings prompt_lengths;  ///< histograms, of the requests that finished
  Strings output_lengths;
  Strings cache_hits;
  Strings cache_queries;
  Strings waiting;
  Strings running;
  Strings kv_use;
  Strings queue_seconds;
  std::array<Strings, 4> latency;  ///< histograms, by Metric
  std::string gauge_matcher;       ///< picks the total, where there is a series for each part too
};

std::span<const EngineMetrics> engine_metrics();

/// Writes PromQL about one pool's metrics.
class PromQl {
 public:
  PromQl(Strings prefixes, const Where& labels);

  /// The series under whichever of `names` exists. Engines export old and new names together, so they are never added.
  [[nodiscard]] std::string gauge(const Strings& names, const std::string& matcher = "") const;
  [[nodiscard]] std::string rate(const Strings& names, std::string_view suffix, double seconds,
                                 const std::string& matcher = "") const;

 private:
  [[nodiscard]] Strings series(const Strings& names, std::string_view suffix, const std::string& matcher) const;

  Strings prefixes_;
  Strings matchers_;
};

bool is_label_name(std::string_view name);

}  // namespace capplan
