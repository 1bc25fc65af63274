// Counts the requests of `capplan measure` that met and missed an SLO, during a run or after it.
#pragma once

#include <array>
#include <string>

#include "capplan/benchmarks/measured/measurement.h"

namespace capplan {

struct SloClause;

/// Returns whether the request failed, or is known to be past a limit on TTFT, TPOT or E2E.
bool misses(const MeasuredRequest& request, const Slo& slo);
/// Returns whether waiting for the rest of the request could no longer change any count of a MissTally.
bool is_settled(const MeasuredRequest& request, const Slo& slo);

/// Counts measured requests against an SLO. A failed request misses every limit. A request is open, and may have gone
/// either way, if it was expected and never added, or if capplan hung up while it was still within its limits.
class MissTally {
 public:
  explicit MissTally(const Slo& slo) : slo_(slo) {}

  /// Adds to the requests, and to the gaps between tokens, that the SLO is judged over.
  void expect(double requests, double gaps);
  /// Counts one of the expected requests.
  void add(const MeasuredRequest& request);
  /// Counts gaps between tokens, in microseconds, against the limit on ITL.
  void add_gaps(const Histogram& gaps);
  /// Expects and counts all the requests and gaps of a run that is over.
  void add(const MeasuredRun& run);

  /// Returns why the SLO is missed whatever the open requests do, or "" if it can still be met.
  [[nodiscard]] std::string explain_slo_miss() const;
  /// Returns whether the SLO is met whatever the open requests do. An SLO without a limit is never met.
  [[nodiscard]] bool is_slo_met() const;
  /// Returns the misses as a share of those that the SLO allows, for the clause where that is highest. Above 1, the
  /// SLO is missed.
  [[nodiscard]] double share_of_allowance() const;

  /// Returns the number of requests that the SLO is judged over.
  [[nodiscard]] double expected() const { return expected_; }
  /// Returns how many requests met every limit.
  [[nodiscard]] double met() const { return every_limit_.met; }
  /// Returns how many requests missed a limit or failed.
  [[nodiscard]] double missed() const { return every_limit_.missed; }
  /// Returns how many requests failed.
  [[nodiscard]] double failed() const { return failed_; }

 private:
  struct Counts {
    double met = 0;
    double missed = 0;
  };
  /// The requests or gaps that are known to break one clause, that may yet break it, and that it allows to.
  struct ClauseMisses {
    double least = 0;
    double most = 0;
    double allowed = 0;
  };
  [[nodiscard]] ClauseMisses count_misses(const SloClause& clause) const;

  Slo slo_;
  double expected_ = 0;
  double expected_gaps_ = 0;
  double failed_ = 0;
  Counts every_limit_;
  std::array<Counts, 4> by_metric_;
};

}  // namespace capplan
