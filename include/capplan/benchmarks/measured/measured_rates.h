#pragma once

#include "capplan/benchmarks/measured/miss_tally.h"
#include "capplan/benchmarks/run_verdict.h"

/// Verdicts on the runs of `capplan measure`. The search and every later reader of its file use these same ones.
namespace capplan {

/// The runs of one window at one rate, in which the client kept its schedule. They are judged as one.
struct RunPool {
  double rps = 0;
  WindowRole window = WindowRole::kBusiest;
  std::vector<const MeasuredRun*> runs;
  MissTally tally;
  RunVerdict verdict = RunVerdict::kUndecided;
};

/// What the runs so far say. It points into the record.
struct Bracket {
  std::vector<RunPool> pools;       ///< by rising rate
  std::vector<WindowRole> windows;  ///< that have to pass

  /// The highest rate that a pass can count for. One run's share may be lighter than the next one's, so a pass just
  /// below a failure may be luck. Unknown while nothing has failed.
  Maybe clear_of_failure;

  Count fewest_requests = 0;  ///< that can show the SLO's target

  Bracket(const MeasurementRecord& record, const Slo& slo);

  /// The requests that speak for a passing pool: its own, and those that passed at higher rates of its window, up to
  /// the next failure. A pass with too few steers the search, but is no capacity.
  [[nodiscard]] double count_supporting_requests(const RunPool& pool) const;
  [[nodiscard]] bool has_enough_requests(const RunPool& pool) const {
    return count_supporting_requests(pool) >= fewest_requests;
  }

  /// Null where there is none, here and below.
  [[nodiscard]] const RunPool* pool_at(double rps, WindowRole window) const;
  [[nodiscard]] const RunPool* lowest_failure() const;
  /// The highest passing rate of a window that lies below that window's own failures.
  [[nodiscard]] const RunPool* highest_pass(WindowRole window) const;
  /// The highest pass that is clear of every failure, and that each window has matched with enough requests.
  /// Where none is clear, the lowest pass below the failures.
  [[nodiscard]] const RunPool* capacity() const;
};

/// The pool's latencies and its attainment with a 95% interval, for a report.
JudgedRate judged(const RunPool& pool, const MeasurementRecord& record, const Slo& slo);

/// The idle probe that shows that no rate can meet the SLO, with the shortest length; null if none does.
const IdleProbe* hopeless_probe(const MeasurementRecord& record, const Slo& slo);
/// Whether an idle probe's request missed the SLO. One that stands for a prompt length has a short answer.
bool misses_when_idle(const IdleProbe& probe, const Slo& slo);

}  // namespace capplan
