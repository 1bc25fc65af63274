// Remembers the peaks of the last three months, so that one quiet month does not shrink the plan.
#pragma once

#include <map>
#include <optional>

#include "capplan/plan/resolved.h"

namespace capplan {

/// A peak in requests a second, with the last day of the period in which it was observed.
struct DatedPeak {
  Date date;
  double rps = 0;
};

/// The peaks of the three months up to a day, which starts as the plan's `as_of`. They are before `traffic.scale`, and
/// include any burst. Each counts the requests of mean length that would be as much work as the heaviest window.
class RecentPeaks {
 public:
  /// Starts with the plan's `recent_peaks`, and adds the plan's own peak unless that is only one of those, grown. The
  /// plan has to outlive this object. Throws InputError for an entry whose name is not a date.
  explicit RecentPeaks(const ResolvedConfig& plan);

  /// Records the peak of a period. Of two for one date, the higher is kept.
  void add(Date date, const Inputs& observed);

  /// Makes `today` the current day, unless that is already later, and forgets the peaks from over three months before.
  void move_to(Date today);

  /// Grows each peak to the current day as the plan forecasts, and returns the highest. Returns nothing if there is no
  /// peak or no current day.
  [[nodiscard]] std::optional<DatedPeak> find_highest() const;

  /// Returns true if there are at least three peaks, and their periods reach back three months.
  [[nodiscard]] bool cover_three_months() const;

  /// Returns the factor that raises the peak of `inputs` to the highest, or 1 if it is not lower.
  [[nodiscard]] double factor_to_highest(const Inputs& inputs) const;

  /// Raises the peak of `actual` to the highest, and replaces its `recent_peaks` with these.
  void apply_to(ResolvedConfig& actual) const;

 private:
  const Inputs& plan_;
  std::map<Date, double> peaks_;
  MaybeDate today_;
};

}  // namespace capplan
