// Tells the nights and weekends of a service with opening hours from an outage of its log.
#pragma once

#include <optional>
#include <vector>

#include "capplan/logs/profile/profile.h"

namespace capplan::logs {

/// The times of the day and of the week at which a log is usually silent: on at least two occasions, and on more than
/// half of them.
class IdleHours {
 public:
  /// `profile` must have its span, and `silences` are all the periods in it without requests.
  IdleHours(const Profile& profile, const std::vector<Gap>& silences);

  /// Returns the part of a silence that the usual idle time does not explain, or nothing if it explains all of it.
  [[nodiscard]] std::optional<Gap> find_outage(const Gap& silence) const;
  /// A log from Monday morning to Friday evening lacks a night. Returns the seconds of idle time that complete its last
  /// week or day, or 0 where the service would have been at work in them.
  [[nodiscard]] Count idle_seconds_after_log() const;

 private:
  [[nodiscard]] bool is_idle(Count minute) const;
  [[nodiscard]] Count count_idle_minutes(Count first, Count end) const;

  Gap span_;
  std::vector<bool> idle_;  ///< for each minute of the week
};

}  // namespace capplan::logs
