// Lines up the logs of two pools in time, to find the peak of their combined load. failover.h declares the functions.
#include <algorithm>
#include <array>
#include <cassert>

#include "capplan/inputs/log_windows.h"
#include "capplan/plan/failover.h"
#include "capplan/util/hull.h"

namespace capplan {
namespace {

/// Returns the load at each step of a log, as a share of its highest. Requests and tokens may peak at different times,
/// and either may be what needs the most replicas, so a step counts for the higher of its two shares.
std::vector<Maybe> compute_shares_of_peak(const Profile& profile) {
  const std::vector<Maybe>& requests = profile.series.requests;
  assert(!requests.empty());
  std::vector<Maybe> tokens(requests.size());
  for (size_t i = 0; i < requests.size(); ++i) {
    if (!requests[i]) continue;
    const RelativeWindow window = relative_window_at(profile, i);
    tokens[i] = *requests[i] * std::max(window.prompt, window.output);
  }

  const Maybe most_requests = std::ranges::max(requests);
  const Maybe most_tokens = std::ranges::max(tokens);
  std::vector<Maybe> shares(requests.size());
  for (size_t i = 0; i < requests.size(); ++i) {
    shares[i] = std::max(safe_divide(requests[i], most_requests), safe_divide(tokens[i], most_tokens));
  }
  return shares;
}

/// A log's load as a share of its highest, for any moment. Its series is not empty.
class LoadCurve {
 public:
  explicit LoadCurve(const Profile& profile) : series_(profile.series), shares_(compute_shares_of_peak(profile)) {
    for (size_t i = 0; i < shares_.size(); ++i) {
      Maybe& hour = highest_by_hour_.at(series_.hour_of_day(static_cast<double>(i) * series_.step));
      hour = std::max(hour, shares_[i]);
    }
  }

  /// Returns the load at a moment, or nothing if that is in a gap or outside the log.
  [[nodiscard]] Maybe seen_at(Count second) const {
    const Count index = divide_down(second - series_.start, series_.step);
    if (index < 0 || index >= std::ssize(shares_)) return std::nullopt;
    return shares_[index];
  }

  /// Returns a safe guess for a moment that was not seen: the most at that hour of any day, or else the peak.
  [[nodiscard]] double guess_at(Count second) const {
    return highest_by_hour_.at(series_.hour_of_day(second - series_.start)).value_or(1);
  }

 private:
  const Series& series_;
  std::vector<Maybe> shares_;
  std::array<Maybe, 24> highest_by_hour_;
};

/// Returns true if the logs have over half of the days of the longer one in common.
bool cover_same_dates(const Profile& a, const Profile& b) {
  if (!a.dated || !b.dated) return false;
  const auto days = [](Count first, Count last) { return Date::from_seconds(last) - Date::from_seconds(first) + 1; };
  const Count common = days(std::max(a.first, b.first), std::min(a.last, b.last));
  return 2 * common > std::max(days(a.first, a.last), days(b.first, b.last));
}

}  // namespace

std::vector<double> find_loads_at(const Profile& profile, const std::vector<Count>& seconds) {
  const LoadCurve curve(profile);
  std::vector<double> loads;
  loads.reserve(seconds.size());
  for (const Count second : seconds) loads.push_back(curve.seen_at(second).value_or(curve.guess_at(second)));
  return loads;
}

std::vector<JointLoad> find_joint_loads(const Profile& receiver, const Profile& sender, bool is_same_log) {
  if (receiver.series.requests.empty() || sender.series.requests.empty()) return {};
  if (!is_same_log && !cover_same_dates(receiver, sender)) return {};

  const LoadCurve receiver_curve(receiver);
  const LoadCurve sender_curve(sender);
  const auto load_at = [&](const LoadCurve& curve, Count second) {
    return curve.seen_at(second).value_or(is_same_log ? 0 : curve.guess_at(second));
  };

  // The two logs may have different steps, so the middle of every step of both is tried.
  std::vector<JointLoad> loads;
  for (const Series* series : {&receiver.series, &sender.series}) {
    for (Count i = 0; i < std::ssize(series->requests); ++i) {
      if (!series->requests[i]) continue;
      const Count second = series->start + i * series->step + series->step / 2;
      loads.push_back({load_at(receiver_curve, second), load_at(sender_curve, second)});
    }
  }
  return find_upper_right_hull(std::move(loads), &JointLoad::own, &JointLoad::other);
}

}  // namespace capplan
