#pragma once

#include <limits>

#include "capplan/logs/profile/profile.h"

namespace capplan::logs {

/// The moments at which a profile's series samples a sliding sum, one at the end of each of its steps.
class SampleTimes {
 public:
  /// `window` is the length of the sliding sum.
  SampleTimes(const Profile& profile, Count window)
      : log_step_(static_cast<Count>(profile.step_seconds)),
        step_(std::max<Count>(60, log_step_)),
        earliest_(profile.first + window - 1 - log_step_ / 2),  // A window that has not filled yet would read low.
        latest_(profile.last + (log_step_ - 1) / 2) {
    constexpr Count kMostSamples = Count{400} * 1440;
    const Count samples = std::max<Count>(
        1, profile.rollup ? std::llround(profile.span_seconds / step_) : round_up(profile.span_seconds / 60));
    start_ = profile.first + std::max<Count>(0, samples - kMostSamples) * step_;
    size_ = std::min(samples, kMostSamples);
    next_ = next_time();
  }

  /// Calls take(end) with the last second of each window that is due before an entry at `second`.
  template <typename Take>
  void take_before(Count second, Take take) {
    for (; next_ < second; next_ = next_time()) {
      take(log_step_ >= 60 ? next_ - (log_step_ - 1) / 2 : next_);
      ++taken_;
    }
  }
  template <typename Take>
  void take_rest(Take take) {
    take_before(kNever, take);
  }

  [[nodiscard]] Count start() const { return start_; }
  [[nodiscard]] Count step() const { return step_; }

 private:
  static constexpr Count kNever = std::numeric_limits<Count>::max();

  [[nodiscard]] Count next_time() const {
    if (taken_ == size_) return kNever;
    const Count due = start_ + (taken_ + 1) * step_ - 1 - log_step_ / 2;
    return std::min(std::max(due, earliest_), latest_);
  }

  Count log_step_;
  Count step_;
  Count earliest_;
  Count latest_;
  Count start_ = 0;
  Count size_ = 0;
  Count taken_ = 0;
  Count next_ = 0;
};

}  // namespace capplan::logs
