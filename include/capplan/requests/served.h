#pragma once

#include <map>

#include "capplan/requests/slo.h"
#include "capplan/util/text.h"

namespace capplan {

/// How some requests fared against an SLO. A failed request misses every limit.
struct Served {
  Count requests = 0;
  Count judged = 0;  ///< the others lack a latency
  Count missed = 0;
  std::array<Count, 4> missed_limit{};  ///< by Metric
  Count with_prompt = 0;
  Count uncached_tokens = 0;
  Count with_output = 0;
  Count output_tokens = 0;
  Count replicas = 0;  ///< the most that a row states, or 0

  void add(const Served& other);
  /// Under a percentile, that of the worst limit.
  [[nodiscard]] Maybe attainment(const Slo& slo) const;
};

/// What a log with latencies says about an SLO.
struct ServiceRecord {
  std::map<Count, Served> minutes;  ///< by the epoch minute in which the requests arrived
  std::vector<Metric> unseen;       ///< limits that the log has no latency for
  Strings columns_without_unit;

  [[nodiscard]] Served total() const {
    Served all;
    for (const auto& [minute, served] : minutes) all.add(served);
    return all;
  }
};

}  // namespace capplan
