// Picks the runs of one experiment out of a sweep, so that results of different servers or lengths are never mixed.
#pragma once

#include <vector>

#include "capplan/benchmarks/sweep.h"

namespace capplan {

/// Some runs of a Sweep, which has to outlive the list.
using RunList = std::vector<const Run*>;

/// Returns the runs whose labels match `where`. Throws InputError if there are none, or if their labels or their mean
/// lengths show them to belong to different experiments.
RunList select_runs(const Sweep& sweep, const LabelFilter& where);

}  // namespace capplan
