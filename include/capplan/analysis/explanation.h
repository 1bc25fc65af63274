#pragma once

#include "capplan/fleet/evaluate.h"
#include "capplan/plan/resolved.h"

/// The figures that explain a result, beside those that decide it.
namespace capplan {

/// One factor on the way from demand to replicas.
struct SizingStep {
  std::string name;
  std::string working;
  double replicas = 0;
  std::string reason;
  double gpus = 0;
};

/// The load on what is left of the fleet, as a share of its capacity.
struct SurvivorLoad {
  std::string lost;
  Count replicas = 0;
  double carries_rps = 0;
  Maybe today;
  Maybe at_horizon;
};

struct PoolingRow {
  double load = 0;
  Count servers = 0;
  bool own = false;

  [[nodiscard]] double utilization() const { return load / servers; }
};

struct Explanation {
  std::vector<SizingStep> steps;
  std::vector<SurvivorLoad> survivors;
  std::vector<PoolingRow> pooling;
  Maybe base_from_throughput;  ///< what sizing from the peak throughput would have started from
  Maybe gpus_saved_at_next_rate;
  Maybe fewest_replicas;  ///< over the range of an estimated capacity
  Maybe most_replicas;
  Maybe median_prompt_shortfall;  ///< how far low the median would have read
  Maybe median_output_shortfall;
  Maybe capacity_prompt_tps;  ///< of the measurement, at its own mix
  Maybe capacity_output_tps;
};

Explanation explanation_of(const Resolved& resolved, const Result& result);

}  // namespace capplan
