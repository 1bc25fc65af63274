// Reads what the labels of a benchmark run say about the replica that served it: its model, GPUs and precision.
#pragma once

#include <optional>
#include <string>

#include "capplan/benchmarks/sweep.h"
#include "capplan/model/dtype.h"

namespace capplan {

/// The replica that a benchmark measured. Each member is unknown, or "", unless the labels leave no doubt about it.
struct TestedReplica {
  std::string model;
  Maybe gpus;       ///< The number of all the GPUs that served the run's rate.
  std::string gpu;  ///< The catalogue's name for their type, or else the text as it is written.
  std::optional<Dtype> weight_dtype;
  bool has_unclear_gpus = false;  ///< The labels speak of the number of GPUs, and do not settle it.
};

/// Reads labels such as "hardware=8xH100", "tp=4" and "quantization=fp8".
TestedReplica read_tested_replica(const Run& run);
/// Returns whether `read_tested_replica` reads this label. Runs that differ in one are of different replicas.
bool is_replica_label(const std::string& label);

}  // namespace capplan
