// Reads request logs and saved profiles as the actuals of a plan's pools.
#pragma once

#include <vector>

#include "capplan/plan/evidence/actuals.h"

namespace capplan {

/// A pool that takes its actuals from some logs, with the settings whose `traffic` keys say how to read them.
struct PoolReader {
  const ResolvedPool* pool;
  Settings settings;
};

/// Appends one observation for each saved profile among the files. The other files are read as one log, which gives
/// one more observation, or one for each month if it is over five weeks long. Throws InputError if a file cannot be
/// read, or if no request in the log matches a pool.
void read_traffic_actuals(const InputFiles& files, const std::vector<PoolReader>& readers, const LogReadTuning& machine,
                          std::vector<Observation>& observations);

}  // namespace capplan
