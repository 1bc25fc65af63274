#pragma once

#include <string>

#include "capplan/benchmarks/measured/measurement.h"

namespace capplan {

/// Whether the request failed, or is known to be past a limit on TTFT, TPOT or E2E.
bool misses(const MeasuredRequest& request, const Slo& slo);
/// Whether waiting for the rest of the request could no longer change any count of a MissTally.
bool is_settled(const MeasuredRequest& request, const Slo& slo);

/// Counts measured requests against an SLO. A request that was expected and never added, or that was hung up on
/// within its limits, may have gone either way. A failed one misses every limit.
class MissTally {
 public:
  explicit MissTally(const Slo& slo) : slo_(slo) {}

  void expect(double requests, double gaps);
  void add(const MeasuredRequest& request);
  void add_gaps(const Histogram& gaps);
  /// All three of the above, for a run that is over.
  void add(const MeasuredRun& run);

  /// Why the SLO is missed whatever the open requests do, or "".
  [[nodiscard]] std::string why_lost() const;
  /// Whether the SLO is met whatever they do.
  [[nodiscard]] bool is_won() const;
  /// The misses over what the SLO allows, on the limit where that is highest: above 1 is lost.
  [[nodiscard]] double share_of_allowance() const;

  [[nodiscard]] double expected() const { return expected_; }
  [[nodiscard]] double met() const { return all_.met; }  ///< every limit at once
  [[nodiscard]] double missed() const { return all_.missed; }
  [[nodiscard]] double failed() const { return failed_; }

 private:
  struct Counts {
    double met = 0;
    double missed = 0;
  };
  /// One promise of the SLO: no more than `allowed` of `total` may miss.
  struct Promise {
    std::string broken;
    Counts counts;
    double total = 0;
    double allowed = 0;
  };
  [[nodiscard]] std::vector<Promise> promises() const;

  Slo slo_;
  double expected_ = 0;
  double expected_gaps_ = 0;
  double failed_ = 0;
  Counts all_;
  std::array<Counts, 4> by_metric_;
};

}  // namespace capplan
