#include "capplan/plan/failover.h"

namespace capplan {
namespace {

/// A series as shares of its highest value, for any moment.
class LoadCurve {
 public:
  explicit LoadCurve(const Series& series) : series_(series) {
    for (size_t i = 0; i < series.requests.size(); ++i) {
      Maybe& hour = highest_by_hour_.at(series.hour_of_day(static_cast<double>(i) * series.step));
      hour = std::max(hour, series.requests[i]);
    }
    highest_ = std::ranges::max(highest_by_hour_).value_or(0);
  }

  [[nodiscard]] Maybe seen_at(Count second) const {
    const Count index = divide_down(second - series_.start, series_.step);
    if (index < 0 || index >= std::ssize(series_.requests)) return std::nullopt;
    return over(series_.requests[index], highest_);
  }

  /// For a moment that was not seen: the most at that hour of any day, or else the peak.
  [[nodiscard]] double at_most(Count second) const {
    return over(highest_by_hour_.at(series_.hour_of_day(second - series_.start)), highest_).value_or(1);
  }

 private:
  const Series& series_;
  std::array<Maybe, 24> highest_by_hour_;
  double highest_ = 0;
};

bool of_the_same_dates(const Profile& a, const Profile& b) {
  if (!a.dated || !b.dated) return false;
  const auto days = [](Count first, Count last) { return Date::from_seconds(last) - Date::from_seconds(first) + 1; };
  const Count common = days(std::max(a.first, b.first), std::min(a.last, b.last));
  return 2 * common > std::max(days(a.first, a.last), days(b.first, b.last));
}

/// The corners of the upper right of their convex hull.
std::vector<JointLoad> outermost(std::vector<JointLoad> loads) {
  std::ranges::sort(loads, std::greater(), [](const JointLoad& load) { return std::pair(load.own, load.other); });
  std::vector<JointLoad> corners;
  const auto is_inside = [](const JointLoad& first, const JointLoad& middle, const JointLoad& last) {
    return (middle.own - first.own) * (last.other - first.other) <=
           (middle.other - first.other) * (last.own - first.own);
  };
  for (const JointLoad& load : loads) {
    if (!corners.empty() && load.other <= corners.back().other) continue;
    while (corners.size() > 1 && is_inside(corners[corners.size() - 2], corners.back(), load)) corners.pop_back();
    corners.push_back(load);
  }
  return corners;
}

}  // namespace

std::vector<JointLoad> joint_loads(const Profile& own, const Profile& other, bool one_log) {
  if (own.series.requests.empty() || other.series.requests.empty()) return {};
  if (!one_log && !of_the_same_dates(own, other)) return {};
  const LoadCurve mine(own.series);
  const LoadCurve theirs(other.series);
  std::vector<JointLoad> loads;
  for (const Series* series : {&own.series, &other.series}) {
    for (Count i = 0; i < std::ssize(series->requests); ++i) {
      if (!series->requests[i]) continue;
      const Count second = series->start + i * series->step + series->step / 2;
      const auto at = [&](const LoadCurve& curve) {
        return curve.seen_at(second).value_or(one_log ? 0 : curve.at_most(second));
      };
      loads.push_back({at(mine), at(theirs)});
    }
  }
  return outermost(std::move(loads));
}

}  // namespace capplan
