// The figures that explain a pool's size in a report. None of them changes the size.
#pragma once

#include <string>
#include <vector>

#include "capplan/fleet/evaluate.h"
#include "capplan/plan/resolved.h"

namespace capplan {

/// One step on the way from the peak demand to the number of replicas.
struct SizingStep {
  std::string name;     ///< For example, "Forecast error".
  std::string working;  ///< The arithmetic, such as "× 1.2".
  double replicas = 0;  ///< The replicas after this step, which need not be a whole number.
  std::string reason;
  double gpus = 0;
};

/// The load on what is left of the fleet after a loss.
struct SurvivorLoad {
  std::string lost;  ///< What was lost, such as "One replica".
  Count replicas = 0;
  double carries_rps = 0;
  Maybe today;       ///< Today's peak, as a share of the survivors' capacity.
  Maybe at_horizon;  ///< The same for the peak at the end of the horizon.
};

/// One row of the Erlang C table, which shows that larger pools can run at a higher utilization.
struct PoolingRow {
  double load = 0;  ///< The number of servers that the demand keeps busy on average.
  Count servers = 0;
  bool own = false;  ///< The row is for this pool's own load.

  /// Returns the share of the time that each server is busy.
  [[nodiscard]] double utilization() const { return load / servers; }
};

/// What a report needs to show how a pool's size came about, and how other methods would have sized it.
struct Explanation {
  std::vector<SizingStep> steps;
  std::vector<SurvivorLoad> survivors;
  std::vector<PoolingRow> pooling;
  Maybe base_from_throughput;       ///< The replicas that sizing from the peak throughput would have started from.
  Maybe gpus_saved_at_next_rate;    ///< The GPUs saved if the benchmark that is suggested next were to pass.
  Maybe replicas_at_measured_rate;  ///< The size if the traffic's requests were as long as the benchmark's.
  Maybe fewest_replicas;            ///< The size at the best end of the range of an estimated capacity.
  Maybe most_replicas;              ///< The size at the worst end.
  Maybe median_prompt_shortfall;    ///< How far the median prompt is below the mean, as a share of the mean.
  Maybe median_output_shortfall;    ///< The same for answers.
  Maybe capacity_prompt_tps;  ///< The measured capacity in prompt tokens a second, at the lengths of its own runs.
  Maybe capacity_output_tps;  ///< The same in output tokens a second.
};

/// Explains the result of evaluating `resolved`. A result without a sizing has no steps and no survivors.
Explanation explain_result(const ResolvedConfig& resolved, const Result& result);

}  // namespace capplan
