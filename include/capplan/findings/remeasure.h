#pragma once

#include "capplan/plan/resolved.h"

namespace capplan {

/// What changed while the measured capacity was left alone.
struct Unmeasured {
  Strings deployment;  ///< keys of the model, GPU, dtype and SLO
  Strings mix;         ///< keys of the traffic

  [[nodiscard]] bool any() const { return !deployment.empty() || !mix.empty(); }
};

/// Whether `b` has the capacity figure of `a`, with no sign of a new benchmark.
bool same_measurement(const Resolved& a, const Resolved& b);
/// Whether `capacity.from` comes from a weaker layer than the model or GPUs, and so is of another deployment.
bool benchmark_is_inherited(const Resolved& resolved);
/// For a scenario or an option.
Unmeasured unmeasured_in_variant(const Resolved& base, const Resolved& variant);
/// For two versions of a plan. Filling in a section that was empty describes the deployment and does not change it.
Unmeasured unmeasured_in_edit(const Resolved& old_plan, const Resolved& new_plan);
/// For a pool or --set that overrides the deployment that a weaker layer's capacity was measured on, and for a pool
/// that shares one figure with a differently built `sibling` (which may be null).
Unmeasured unmeasured_in_layers(const Resolved& resolved, const Resolved* sibling);
/// `consequence` is a further sentence, or "".
Finding remeasure_finding(const Unmeasured& changes, const std::string& consequence);

}  // namespace capplan
