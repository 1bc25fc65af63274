// Notices a stale benchmark: the model, the GPUs, the SLO or the request lengths have changed, and the capacity that
// was measured before the change is still in use.
#pragma once

#include "capplan/plan/resolved.h"

namespace capplan {

/// The keys that changed while the measured capacity stayed the same.
struct UnmeasuredChanges {
  Strings deployment;  ///< keys of the model, GPU, dtype and SLO
  Strings mix;         ///< keys of the traffic's lengths and cache hit rate

  /// Returns whether anything changed.
  [[nodiscard]] bool any() const { return !deployment.empty() || !mix.empty(); }
};

/// Returns whether `b` has the same rate as `a`, with no sign of a new benchmark. New result files are such a sign,
/// and so is a new text in `capacity.source`.
bool has_same_measurement(const ResolvedConfig& a, const ResolvedConfig& b);

/// Returns whether `capacity.from` is stated in a weaker layer than the model or the GPUs, which means that it was
/// made on another deployment. The settings have to include `capacity.from`.
bool is_benchmark_inherited(const ResolvedConfig& resolved);

/// Returns what a scenario or an option changes in its pool without giving a capacity of its own.
UnmeasuredChanges find_unmeasured_in_variant(const ResolvedConfig& base, const ResolvedConfig& variant);

/// Returns what an edit of a plan changes without a new capacity. Filling in a section that was empty only describes
/// the deployment, and does not count as a change.
UnmeasuredChanges find_unmeasured_in_edit(const ResolvedConfig& old_plan, const ResolvedConfig& new_plan);

/// Returns what a pool or a --set changes in the deployment that a weaker layer's capacity was measured on. If there
/// is nothing, it returns how the pool differs from a `sibling` that shares the plan's rate. The sibling may be null.
UnmeasuredChanges find_unmeasured_in_layers(const ResolvedConfig& resolved, const ResolvedConfig* sibling);

/// Returns the finding for some changes, of which there has to be at least one. `consequence` is a further sentence
/// that starts with a space, or "".
Finding make_remeasure_finding(const UnmeasuredChanges& changes, const std::string& consequence);

}  // namespace capplan
