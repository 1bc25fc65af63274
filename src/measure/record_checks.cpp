#include "measure/record_checks.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace capplan::measure {

bool is_idle_speed_similar(const MeasurementRecord& record, double idle_seconds) {
  constexpr double kMostRatio = 1.3;
  constexpr double kMostJitterSeconds = 0.02;

  const double before = record.idle_baseline.seconds(kE2e);
  const double jitter = std::min(record.window_seconds / 50, kMostJitterSeconds);
  return std::max(before, idle_seconds) <= kMostRatio * std::min(before, idle_seconds) + jitter;
}

std::string explain_why_not_resumable(const MeasurementRecord& earlier, const MeasurementRecord& current) {
  if (earlier.settings_digest != current.settings_digest) {
    return "the plan, the model or the number of replicas is not the same";
  }
  // A server that comes back after a crash may have a new address. After a finished measurement, a new address is more
  // likely to be a new deployment.
  if (earlier.finished && earlier.urls_digest != current.urls_digest) return "it was made at another address";
  if (!is_idle_speed_similar(current, earlier.idle_baseline.seconds(kE2e))) {
    return "the idle server is now faster or slower";
  }
  const bool has_same_cache = earlier.server.kv_tokens == current.server.kv_tokens &&
                              earlier.server.prefix_cache_is_off == current.server.prefix_cache_is_off;
  if (!has_same_cache) return "the server's KV cache size or prefix cache setting is not the same";
  return "";
}

bool fails_at_any_load(const MeasuredRequest& request) { return traits_of(request.status).at_any_load; }

std::optional<RequestStatus> find_hopeless_failure(const MeasurementRecord& record) {
  std::map<RequestStatus, double> counts;
  double failures = 0;
  double ended = 0;
  for (const MeasuredRun& run : record.runs) {
    for (const MeasuredRequest& request : run.requests) {
      if (request.status != RequestStatus::kHungUp) ended += 1;
      if (!fails_at_any_load(request)) continue;
      counts[request.status] += 1;
      failures += 1;
    }
  }

  // The margin is three standard deviations of a Poisson count, and one request more.
  const double allowed = record.slo.allowance() * ended;
  if (failures <= allowed + 3 * std::sqrt(allowed) + 1) return std::nullopt;
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
}

}  // namespace capplan::measure
