#include "capplan/plan/failover.h"

#include "capplan/inputs/log_windows.h"
#include "capplan/util/hull.h"

namespace capplan {
namespace {

/// The load at each step of a log, as a share of its highest. Requests and tokens may peak at different times, and
/// either may be what needs the most replicas, so a step counts for the higher of its two shares.
std::vector<Maybe> shares_of_peak(const Profile& profile) {
  const std::vector<Maybe>& requests = profile.series.requests;
  std::vector<Maybe> tokens(requests.size());
  for (size_t i = 0; i < requests.size(); ++i) {
    if (!requests[i]) continue;
    const RelativeWindow window = relative_window_at(profile, i);
    tokens[i] = *requests[i] * std::max(window.prompt, window.output);
  }
  const Maybe most_requests = std::ranges::max(requests);
  const Maybe most_tokens = std::ranges::max(tokens);
  std::vector<Maybe> shares(requests.size());
  for (size_t i = 0; i < requests.size(); ++i)
    shares[i] = std::max(over(requests[i], most_requests), over(tokens[i], most_tokens));
  return shares;
}

/// A log's load as a share of its highest, for any moment. Its series is not empty.
class LoadCurve {
 public:
  explicit LoadCurve(const Profile& profile) : series_(profile.series), shares_(shares_of_peak(profile)) {
    for (size_t i = 0; i < shares_.size(); ++i) {
      Maybe& hour = highest_by_hour_.at(series_.hour_of_day(static_cast<double>(i) * series_.step));
      hour = std::max(hour, shares_[i]);
    }
  }

  [[nodiscard]] Maybe seen_at(Count second) const {
    const Count index = divide_down(second - series_.start, series_.step);
    return index < 0 || index >= std::ssize(shares_) ? std::nullopt : shares_[index];
  }

  /// For a moment that was not seen: the most at that hour of any day, or else the peak.
  [[nodiscard]] double at_most(Count second) const {
    return highest_by_hour_.at(series_.hour_of_day(second - series_.start)).value_or(1);
  }

 private:
  const Series& series_;
  std::vector<Maybe> shares_;
  std::array<Maybe, 24> highest_by_hour_;
};

bool of_the_same_dates(const Profile& a, const Profile& b) {
  if (!a.dated || !b.dated) return false;
  const auto days = [](Count first, Count last) { return Date::from_seconds(last) - Date::from_seconds(first) + 1; };
  const Count common = days(std::max(a.first, b.first), std::min(a.last, b.last));
  return 2 * common > std::max(days(a.first, a.last), days(b.first, b.last));
}

}  // namespace

std::vector<double> loads_at(const Profile& other, const std::vector<Count>& seconds) {
  const LoadCurve curve(other);
  std::vector<double> loads;
  loads.reserve(seconds.size());
  for (const Count second : seconds) loads.push_back(curve.seen_at(second).value_or(curve.at_most(second)));
  return loads;
}

std::vector<JointLoad> joint_loads(const Profile& own, const Profile& other, bool one_log) {
  if (own.series.requests.empty() || other.series.requests.empty()) return {};
  if (!one_log && !of_the_same_dates(own, other)) return {};
  const LoadCurve mine(own);
  const LoadCurve theirs(other);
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
  return find_upper_right_hull(std::move(loads), &JointLoad::own, &JointLoad::other);
}

}  // namespace capplan
