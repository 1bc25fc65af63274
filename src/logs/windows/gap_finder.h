// Finds the periods in which a log has no requests, and decides which of them are outages of the log.
#pragma once

#include <cstdint>
#include <limits>
#include <ranges>
#include <vector>

#include "capplan/logs/profile/profile.h"

namespace capplan::logs {

/// Finds the silences of a log, and tells those that are abrupt from the lulls of thin traffic. A silence is a missing
/// step of a minute or more, or else 15 minutes or more without requests.
class GapFinder {
 public:
  /// `profile` must have its span, its step and its requests. `unit` is the requests in one unit of a row's weight.
  GapFinder(const Profile& profile, double unit);

  /// Adds the next second or step, in order of time. A second without requests is ignored. A step without any is not,
  /// because it shows that the log was being written. This is inline because it runs for every second of a log.
  void add(Count second, std::uint64_t weight) {
    if (weight == 0 && !is_rollup_) return;
    if (previous_ != kNoneYet) {
      const Count silent_seconds = second - previous_ - step_;
      if (silent_seconds >= shortest_silence_) open_silence({previous_ + step_, silent_seconds});
    }
    previous_ = second;

    for (auto& silence : std::views::reverse(silences_)) {
      if (second >= silence.gap.start + silence.gap.seconds + kQuarterHour) break;
      silence.requests_after += weight * unit_;
    }

    // Two blocks of half the length stand in for a sliding sum, which would cost as much again as the peak's.
    if (second >= block_start_ + kQuarterHour / 2) {
      earlier_block_ = second < block_start_ + kQuarterHour ? block_ : 0;
      block_ = 0;
      block_start_ = second;
    }
    block_ += weight;
  }

  /// Returns all silences, in order of time.
  [[nodiscard]] std::vector<Gap> silences() const;
  /// Returns the silences that are gaps unless they recur. A missing step of a minute or more is one. Otherwise it
  /// takes a silence that would have held 30 requests, and that lies between busy periods or lasts over a day.
  [[nodiscard]] std::vector<Gap> abrupt_silences() const;

 private:
  /// A silence, and the requests in about a quarter of an hour on each side of it.
  struct Silence {
    Gap gap;
    double requests_before = 0;
    double requests_after = 0;
  };
  static constexpr Count kQuarterHour = 900;
  static constexpr Count kNoneYet = std::numeric_limits<Count>::min();

  void open_silence(Gap gap);
  [[nodiscard]] bool has_coarse_steps() const { return step_ >= 60; }
  [[nodiscard]] bool is_abrupt(const Silence& silence) const;

  Count step_;
  Count shortest_silence_ = kQuarterHour;
  double unit_;
  double mean_rps_;
  bool is_rollup_;
  Count previous_ = kNoneYet;
  Count block_start_ = kNoneYet;
  std::uint64_t block_ = 0;
  std::uint64_t earlier_block_ = 0;
  std::vector<Silence> silences_;
};

/// Fills in the gaps and the mean rate of a profile, and makes its series unknown in the gaps. Idle time that recurs
/// counts in the mean, and gaps do not. `finder` must have seen the whole log.
void describe_gaps(Profile& profile, const GapFinder& finder);

}  // namespace capplan::logs
