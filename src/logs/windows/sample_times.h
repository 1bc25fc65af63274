// Says when a profile's series takes its samples, so that the series of requests and of tokens have the same times.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "capplan/logs/profile/profile.h"

namespace capplan::logs {

/// The times at which a profile's series samples a sliding sum, one at the end of each of its steps. A step of the
/// series is a minute, or the log's own step if that is longer.
class SampleTimes {
 public:
  /// `profile` must have its span and its step. `window` is the length of the sliding sum, in seconds.
  SampleTimes(const Profile& profile, Count window)
      : log_step_(static_cast<Count>(profile.step_seconds)),
        step_(std::max(kShortestStep, log_step_)),
        earliest_(profile.first + window - 1 - log_step_ / 2),
        latest_(profile.last + (log_step_ - 1) / 2) {
    // A longer log keeps only its latest samples, which cover 400 days by the minute.
    constexpr Count kMostSamples = Count{400} * 1440;
    const double steps = profile.span_seconds / step_;
    const Count samples = std::max<Count>(1, profile.rollup ? std::llround(steps) : round_up(steps));
    size_ = std::min(samples, kMostSamples);
    start_ = profile.first + (samples - size_) * step_;
    next_ = next_time();
  }

  /// Calls take(end) with the last second of each window that is due before an entry at `second`.
  template <typename Take>
  void take_before(Count second, Take take) {
    for (; next_ < second; next_ = next_time()) {
      // Where a sample is one step of the log, its window ends with that step's own time.
      take(log_step_ >= kShortestStep ? next_ - (log_step_ - 1) / 2 : next_);
      ++taken_;
    }
  }

  /// Calls take(end) for the windows that are left after the last entry.
  template <typename Take>
  void take_rest(Take take) {
    take_before(kNever, take);
  }

  /// Returns the start of the series' first step, in epoch seconds.
  [[nodiscard]] Count start() const { return start_; }
  /// Returns the seconds from one sample to the next.
  [[nodiscard]] Count step() const { return step_; }

 private:
  static constexpr Count kShortestStep = 60;
  static constexpr Count kNever = std::numeric_limits<Count>::max();

  [[nodiscard]] Count next_time() const {
    if (taken_ == size_) return kNever;
    const Count due = start_ + (taken_ + 1) * step_ - 1 - log_step_ / 2;
    // A window that reaches past either end of the log would read low. In a short log, the later limit wins.
    return std::min(std::max(due, earliest_), latest_);
  }

  Count log_step_;
  Count step_;
  Count earliest_;  ///< the end of the first window that is full
  Count latest_;    ///< the end of the last one
  Count start_ = 0;
  Count size_ = 0;
  Count taken_ = 0;
  Count next_ = 0;
};

}  // namespace capplan::logs
