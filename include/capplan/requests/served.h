// Counts of how many logged requests met an SLO. The log reader fills them in, and the monthly check reads them.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "capplan/requests/slo.h"
#include "capplan/util/text.h"

namespace capplan {

/// Counts how a group of requests did against an SLO, and sums their tokens. A failed request misses every limit.
struct SloCounts {
  Count requests = 0;
  Count judged = 0;                     ///< the requests that could be judged; the others lack a latency
  Count missed = 0;                     ///< the judged requests that missed at least one limit
  std::array<Count, 4> missed_limit{};  ///< the requests that missed each limit, by Metric
  Count with_prompt = 0;                ///< the requests whose prompt length is known
  Count uncached_tokens = 0;            ///< the sum of their prompt tokens that were not cached
  Count with_output = 0;                ///< the requests whose output length is known
  Count output_tokens = 0;              ///< the sum of their output tokens
  Count replicas = 0;                   ///< the most replicas that any row states, or 0

  /// Adds the counts of another group, and keeps the larger number of replicas.
  void add(const SloCounts& other);

  /// Returns the share of the judged requests that met the SLO, or nothing if none was judged. If the SLO states an
  /// attainment, a request has to meet all limits at once. Otherwise this is the share for the limit missed most often.
  [[nodiscard]] Maybe attainment(const Slo& slo) const;
};

/// What a log with latencies says about an SLO, minute by minute.
struct SloCountsByMinute {
  std::map<Count, SloCounts> minutes;  ///< by the minute since 1970 in which the requests arrived
  std::vector<Metric> unseen;          ///< the limits for which the log has no latency
  Strings columns_without_unit;        ///< the columns of latencies whose unit is not known

  /// Returns the sum over all minutes.
  [[nodiscard]] SloCounts total() const {
    SloCounts sum;
    for (const auto& [minute, served] : minutes) sum.add(served);
    return sum;
  }
};

}  // namespace capplan
