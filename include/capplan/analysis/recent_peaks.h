#pragma once

#include "capplan/analysis/replan.h"

namespace capplan {

/// The peaks of the three months up to a day, by the date on which each period ended. They are before `traffic.scale`,
/// and include any burst.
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
  /// Raises the replan's peak to the highest, and has its settings keep these peaks.
  void apply_to(Replan& replan) const;

 private:
  const Inputs& plan_;
  std::map<Date, double> peaks_;
  MaybeDate today_;
};

}  // namespace capplan
