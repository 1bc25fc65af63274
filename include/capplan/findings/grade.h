#pragma once

#include "capplan/fleet/evaluate.h"
#include "capplan/plan/resolved.h"

namespace capplan {

/// How far a pool's capacity can be trusted, the best first.
enum class Grade {
  kReplayed,     ///< by `capplan measure`, on this traffic's own log
  kBenchmarked,  ///< by open-loop runs on other or synthetic traffic
  kTyped,        ///< a figure in the plan
  kEstimated,    ///< derated by over 10% for another mix, or from closed loops. Nothing should be ordered on it
};

std::string_view name_of(Grade grade);
/// Nothing where there is no capacity.
std::optional<Grade> grade_of(const Resolved& resolved, const Result& result);

/// The curve that the plan's rate was read from; null for a typed rate.
const Curve* curve_in_use(const Resolved& resolved);
/// Whether the plan's rate comes from closed loops.
bool rests_on_closed_loops(const Resolved& resolved);
bool rests_on_closed_loops(const Curve& curve, Basis basis);
/// Whether the requests of the window that sets the size are so much heavier than the benchmark's that their rate is
/// a guess. The lengths of any real traffic swing around their mean, so a window is allowed more than the mean is.
bool is_window_far_from_measured(const ReplicaService& service);
/// Whether the benchmark had fixed lengths where the plan's traffic has varied ones.
bool hides_varied_lengths(const Resolved& resolved);
/// Whether more runs of the benchmark would say little about this traffic.
bool is_unlike_the_benchmark(const Resolved& resolved, const Result& result);

}  // namespace capplan
