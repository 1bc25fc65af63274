#pragma once

#include "capplan/benchmarks/run_verdict.h"
#include "capplan/catalog/finding.h"
#include "capplan/model/dtype.h"

namespace capplan {

/// The benchmark to make next.
struct NextRun {
  double rps = 0;
  std::string purpose;
};

/// A sweep against an SLO.
struct Curve {
  Slo slo;
  std::string tool;
  std::string model;
  // What the results say about the replica that was measured. Each is unknown, or "", where they do not say.
  Maybe gpus;
  std::string gpu;
  std::optional<Dtype> weight_dtype;
  Strings files;
  std::vector<JudgedRate> rates;  ///< the open-loop ones, rising
  std::optional<JudgedRate> capacity;
  Maybe next_rps;
  Maybe lowest_failing_rps;
  Count closed_runs = 0;
  std::vector<JudgedRate> closed;         ///< the runs at a fixed concurrency, rising
  std::optional<JudgedRate> best_closed;  ///< where there is no open loop: the one that `estimated_rps` is from
  Maybe estimated_rps;
  Maybe peak_throughput_rps;
  bool peak_is_closed = false;
  bool fixed_prompts = false;
  bool fixed_outputs = false;
  Mix mix;  ///< of the run at capacity, or else of the one with the most throughput
  Maybe mean_seconds;
  std::optional<NextRun> next_run;
  Findings findings;
  std::string digest;                               ///< of the runs, whatever the SLO
  std::shared_ptr<const MeasurementRecord> record;  ///< where `capplan measure` made the runs

  [[nodiscard]] Maybe capacity_rps() const { return capacity ? Maybe(capacity->offered_rps) : std::nullopt; }
};

/// Refuses runs that are of different experiments. No capacity is a result, with a finding that says why.
Curve curve_of(const Sweep& sweep, const Where& where, const Slo& slo);

}  // namespace capplan
