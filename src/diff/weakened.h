// Finds the edits by which a plan guarantees less. They save money, so a reviewer has to be shown them first.
#pragma once

#include "capplan/diff/causes.h"

namespace capplan {

/// Returns the changed keys that give a pool a looser SLO, a smaller failure case or a smaller margin, that accept a
/// finding, or that remove its failover.
std::vector<KeyChange> find_weakened_targets(const ResolvedConfig& before, const ResolvedConfig& after);

}  // namespace capplan
