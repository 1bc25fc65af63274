// Groups the changed keys of a pool by the edit that changed them. For example, a new `traffic.from` changes the
// peak, the mean and the lengths, and a diff shows them all as one step.
#pragma once

#include "capplan/plan/resolved.h"

namespace capplan {

/// Keys that are applied together. The first one names the step.
using KeyGroup = Strings;

/// Returns the groups of changed keys, in the order of the sizing stages.
std::vector<KeyGroup> group_changed_keys(const ResolvedConfig& old_plan, const ResolvedConfig& new_plan);

}  // namespace capplan
