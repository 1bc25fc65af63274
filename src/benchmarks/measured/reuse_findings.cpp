#include "benchmarks/measured/reuse_findings.h"

#include <fmt/format.h>

#include "benchmarks/curve_advice.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

/// Without a model, nothing tells what the reuse would save, so its share of the prompts stands for that.
void check_unknown_reuse(Curve& curve) {
  const MeasurementRecord& record = *curve.record;
  std::string effect;
  if (record.simulation) {
    const Maybe gain = safe_divide(record.simulation->rps_if_all_reused, record.simulation->rps);
    if (!(gain > 1 + kReuseThatMatters)) return;
    effect = fmt::format(", so you may need up to {} fewer replicas", show::percent(1 - 1 / *gain, 2));
  } else if (record.reuse->unknown_share <= kReuseThatMatters) {
    return;
  }
  add_curve_finding(
      curve, FindingCode::kReuseUnknown,
      fmt::format(
          "{} of the prompt tokens are given as cached, but capplan cannot tell what they repeat. The measurement "
          "treated them as uncached{}. Log a session id, or set traffic.shared_prefix_tokens (for a system prompt) or "
          "traffic.session.turns and traffic.session.think_time (for conversations). Then measure again.",
          show::percent(record.reuse->unknown_share, 2), effect));
}

void check_prefix_cache_is_on(Curve& curve) {
  const MeasurementRecord& record = *curve.record;
  const double reusable = record.reuse->reusable_share + record.reuse->unknown_share;
  bool is_off = record.server.prefix_cache_is_off;
  if (record.simulation) {
    is_off = !record.simulation->engine.caches_prefixes;
  } else if (keeps_sessions_together(record.router) && record.reuse->reusable_share > kReuseThatMatters) {
    is_off = is_off || curve.fleet_cache_hit == 0.0;
  }
  if (!is_off || reusable <= kReuseThatMatters) return;
  add_curve_finding(curve, FindingCode::kPrefixCacheOff,
                    fmt::format("The server's prefix cache was off, although {} of the prompt tokens could be cached. "
                                "The plan is therefore sized for a fleet without a prefix cache. If production uses "
                                "the cache, turn it on, remove this measurement, and measure again.",
                                show::percent(reusable, 2)));
}

void check_simulated_limits(Curve& curve, const SimulationRecord& simulation) {
  if (simulation.kv_source == KvSource::kAtLeast) {
    add_curve_finding(curve, FindingCode::kBenchmarkCaveat,
                      fmt::format("The server does not report the size of its KV cache, so capplan simulated the fleet "
                                  "with the {} tokens that it saw fit. If the cache is larger, you may need fewer "
                                  "replicas. Let capplan read the server's /metrics, and measure again.",
                                  show::count(simulation.engine.kv_tokens)));
  }
  if (!simulation.recovery || simulation.recovery->seconds) return;
  add_curve_finding(
      curve, FindingCode::kNoRecovery,
      fmt::format("After the simulated loss of {}, the remaining {} did not meet the SLO again within {}. Sessions "
                  "moved to replicas that had not cached them. Plan for a smaller failure (for example, with more "
                  "zones), and measure again. Or shed load after a failure, and say so in accept.no-recovery.",
                  show::plural(simulation.recovery->lost, "replica"), show::count(simulation.recovery->survivors),
                  show::duration(simulation.recovery->watched_seconds)));
}

}  // namespace

void review_measured_reuse(Curve& curve) {
  if (!curve.record->reuse) return;
  check_unknown_reuse(curve);
  check_prefix_cache_is_on(curve);
  if (curve.record->simulation) check_simulated_limits(curve, *curve.record->simulation);
}

}  // namespace capplan
