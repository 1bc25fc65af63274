#pragma once

#include "capplan/benchmarks/sweep.h"

namespace capplan {

/// The runs that `where` selects. Refuses none, and runs of different models, labels or mixes.
std::vector<const Run*> select_runs(const Sweep& sweep, const Where& where);

}  // namespace capplan
