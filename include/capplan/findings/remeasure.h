// Notices a stale benchmark: the model, the GPUs, the SLO or the request lengths have changed, and the capacity that
// was measured before the change is still in use.
#pragma once

#include "capplan/plan/resolved.h"

namespace capplan {

/// The keys that changed while the measured capacity stayed the same.
struct Unmeasured {
  Strings deployment;  ///< keys of the model, GPU, dtype and SLO
  Strings mix;         ///< keys of the traffic's lengths and cache hit rate

  /// Returns whether anything changed.
  [[nodiscard]] bool any() const { return !deployment.empty() || !mix.empty(); }
};

/// Returns whether `b` has the same rate as `a`, with no sign of a new benchmark. New result files are such a sign,
/// and so is a new text in `capacity.source`.
bool same_measurement(const Resolved& a, const Resolved& b);

/// Returns whether `capacity.from` is stated in a weaker layer than the model or the GPUs, which means that it was
/// made on another deployment. The settings have to include `capacity.from`.
bool benchmark_is_inherited(const Resolved& resolved);

/// Returns what a scenario or an option changes in its pool without giving a capacity of its own.
Unmeasured unmeasured_in_variant(const Resolved& base, const Resolved& variant);

/// Returns what an edit of a plan changes without a new capacity. Filling in a section that was empty only describes
/// the deployment, and does not count as a change.
Unmeasured unmeasured_in_edit(const Resolved& old_plan, const Resolved& new_plan);

/// Returns what a pool or a --set changes in the deployment that a weaker layer's capacity was measured on. If there
/// is nothing, it returns how the pool differs from a `sibling` that shares the plan's rate. The sibling may be null.
Unmeasured unmeasured_in_layers(const Resolved& resolved, const Resolved* sibling);

/// Returns the finding for some changes, of which there has to be at least one. `consequence` is a further sentence
/// that starts with a space, or "".
Finding remeasure_finding(const Unmeasured& changes, const std::string& consequence);

}  // namespace capplan
