// What the labels of a benchmark run say about the replica that served it.
#pragma once

#include "capplan/benchmarks/sweep.h"
#include "capplan/model/dtype.h"

namespace capplan {

/// Each member is unknown, or "", unless the labels leave no doubt about it.
struct TestedReplica {
  std::string model;
  Maybe gpus;
  std::string gpu;  ///< the catalogue's name, or else the text as it is written
  std::optional<Dtype> weight_dtype;
  bool has_unclear_gpus = false;  ///< the labels speak of the number of GPUs, and do not settle it
};

TestedReplica read_tested_replica(const Run& run);
/// Whether `read_tested_replica` reads this label. Runs that differ in one are of different replicas.
bool describes_replica(const std::string& label);

}  // namespace capplan
