#pragma once

#include <algorithm>
#include <vector>

#include "capplan/util/numbers.h"

namespace capplan::logs {

/// A window of a log, and the requests in it.
struct Stretch {
  Count start = 0;
  std::uint64_t sum = 0;
};

/// Keeps the `count` highest sums of a sliding window, each start once.
class HighestStretches {
 public:
  explicit HighestStretches(size_t count) : count_(count) {}

  [[nodiscard]] bool wants(std::uint64_t sum) const { return sum > to_beat_; }
  /// In order of time.
  [[gnu::noinline]] void add(Stretch stretch) {
    if (!kept_.empty() && kept_.back().start == stretch.start) kept_.pop_back();
    if (kept_.size() >= 2 * count_) {
      std::ranges::nth_element(kept_, kept_.begin() + count_ - 1, is_higher);
      kept_.resize(count_);
      to_beat_ = kept_.back().sum;
    }
    kept_.push_back(stretch);
  }
  /// The highest first, and of equal ones the earliest.
  std::vector<Stretch> take() {
    std::ranges::sort(kept_, is_higher);
    kept_.resize(std::min(count_, kept_.size()));
    return std::move(kept_);
  }

 private:
  static bool is_higher(const Stretch& a, const Stretch& b) {
    return a.sum != b.sum ? a.sum > b.sum : a.start < b.start;
  }

  size_t count_;
  std::uint64_t to_beat_ = 0;
  std::vector<Stretch> kept_;
};

/// Where a log has its peaks.
struct PeakPlaces {
  /// Windows that may be taken after the busiest, each clear of those before it.
  static constexpr size_t kMostNextBusiest = 4;

  std::vector<Stretch> busiest;  ///< enough to find those among
  Count most_uncached_start = 0;
  Count most_output_start = 0;
};

}  // namespace capplan::logs
