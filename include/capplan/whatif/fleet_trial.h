// Simulates a fleet of any size on a pool's hardest windows. This is what `capplan simulate` shows.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "capplan/plan/resolved.h"
#include "capplan/requests/router.h"
#include "capplan/simulate/fleet.h"

namespace capplan {

/// A period within a window, on one seed of the router. Requests count where they arrive.
struct TrialSlice {
  double start = 0;  ///< In seconds from the start of the window.
  double rps = 0;
  Maybe attainment;  ///< This and the next three are unknown without a request.
  Maybe cache_hit;
  Maybe tail_ttft;  ///< At `ReplaySummary::kTailPercentile`.
  Maybe tail_tpot;
  double waiting = 0;  ///< This and the next are means over the period.
  double mean_kv_share = 0;
  double highest_kv_share = 0;  ///< Of any replica at any moment.
};

/// One window, over several seeds of the router.
struct TrialWindow {
  SimulatedRun run;
  bool meets_slo = false;
  std::string because;  ///< The clause of the SLO that is broken, or "".

  [[nodiscard]] Maybe attainment() const { return minus(1.0, safe_divide(run.missed, run.requests)); }
  [[nodiscard]] Maybe cache_hit() const { return safe_divide(run.cached_tokens, run.prompt_tokens); }
  /// Returns a percentile of TTFT, TPOT or E2E in seconds.
  [[nodiscard]] Maybe percentile(Metric metric, double percent) const {
    return safe_divide(run.micros.at(metric).quantile(percent / 100), kMeasuredMicrosPerSecond);
  }
};

/// How one fleet does on the plan's peak.
struct FleetTrial {
  std::string plan;
  std::string pool;  ///< It is "" in a plan without pools.
  Slo slo;
  Router router = Router::kLeastBusy;
  Count replicas = 1;
  Count simulated_replicas = 1;  ///< They are fewer if the peak is too large to simulate, with as much traffic each.
  double peak_rps = 0;
  std::string traffic;               ///< What was simulated, in words.
  std::string extrapolation;         ///< A clause that says why the figures are only rough, or "".
  std::vector<TrialWindow> windows;  ///< The busiest comes first.
  size_t hardest = 0;                ///< The index of the window with the most misses.
  std::vector<TrialSlice> slices;    ///< Of that window.
  Findings findings;

  [[nodiscard]] bool meets_slo() const { return std::ranges::all_of(windows, &TrialWindow::meets_slo); }
};

/// Simulates so many replicas, or else the fleet in service, or else the planned one. Throws InputError if the pool's
/// measurement has no model of the replica, or if its traffic cannot be simulated.
FleetTrial try_fleet(const ResolvedPlan& plan, const ResolvedPool& pool, std::optional<Count> replicas);

}  // namespace capplan
