#pragma once

#include "capplan/plan/resolved.h"

namespace capplan {

/// The peaks of the three months up to a day, by the date on which each period ended. They are before `traffic.scale`,
/// and include any burst. Each counts the requests of mean length that would be as much work as the heaviest window.
class RecentPeaks {
 public:
  /// Those that the plan keeps, and its own unless that is only one of those, grown.
  explicit RecentPeaks(const Resolved& plan);

  void add(Date date, const Inputs& observed);
  /// Forgets those from before the three months up to `today`.
  void move_to(Date today);

  /// The highest, each grown to today as the plan forecasts, with its date.
  [[nodiscard]] std::optional<std::pair<Date, double>> highest() const;
  [[nodiscard]] bool cover_three_months() const;
  /// The highest as a multiple of the peak of `inputs`, or 1 if it is not higher.
  [[nodiscard]] double times_above(const Inputs& inputs) const;
  /// Raises the peak of `actual` to the highest, and has its settings keep these peaks.
  void apply_to(Resolved& actual) const;

 private:
  const Inputs& plan_;
  std::map<Date, double> peaks_;
  MaybeDate today_;
};

}  // namespace capplan
