// Two sums over a window that slides with its entries, which have to come in order of time. They have the same
// functions, so that a template can take either.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "capplan/util/numbers.h"

namespace capplan::logs {

/// A sliding sum for steps of any length, and for any amount that has += and -=.
template <typename Amount>
class SlidingSum {
 public:
  /// Both lengths are in seconds. Half a step of slack lets a rollup's times jitter.
  SlidingSum(Count window, Count step) : reach_(window - step / 2) {}

  /// Moves the window to end with `second`, and returns its sum.
  const Amount& until(Count second) {
    for (; first_ < end_ && entry(first_).second <= second - reach_; ++first_) sum_ -= entry(first_).amount;
    return sum_;
  }

  /// Adds an entry, and returns the sum of the window that ends with it.
  const Amount& add(Count second, const Amount& amount) {
    if (end_ - first_ > mask_) grow();
    entry(end_++) = {second, amount};
    sum_ += amount;
    return until(second);
  }

  /// Returns the time of the window's first entry. Call it only straight after `add`.
  Count from() { return entry(first_).second; }

 private:
  struct Entry {
    Count second = 0;
    Amount amount{};
  };

  Entry& entry(size_t index) { return ring_[index & mask_]; }

  /// Doubles the ring. Two copies of it have each entry where the longer mask looks for it.
  [[gnu::noinline]] void grow() {
    ring_.resize(2 * ring_.size());
    std::copy_n(ring_.begin(), mask_ + 1, ring_.begin() + mask_ + 1);
    mask_ = ring_.size() - 1;
  }

  Count reach_;
  std::vector<Entry> ring_ = std::vector<Entry>(1);  ///< holds the entries from `first_` up to `end_`
  size_t mask_ = 0;
  size_t first_ = 0;
  size_t end_ = 0;
  Amount sum_{};
};

/// A sliding sum for steps of one second, where it is several times faster than SlidingSum. It keeps the running total
/// at each recent second, so a window's sum is one subtraction.
class SumOfSeconds {
 public:
  /// `window` is in seconds, and no entry may come before `first_second`.
  SumOfSeconds(Count window, Count first_second)
      : window_(window), last_(first_second - 1), from_(first_second), totals_(std::bit_ceil<size_t>(window + 1)) {}

  /// Returns the sum of the window that ends with `second`, which is no earlier than the last entry.
  std::uint64_t until(Count second) {
    if (second - window_ >= last_) return 0;
    return total_ - total_at(second - window_);
  }

  /// Adds an entry, and returns the sum of the window that ends with it.
  std::uint64_t add(Count second, std::uint64_t amount) {
    for (Count idle = std::max(last_ + 1, second - window_); idle < second; ++idle) total_at(idle) = total_;
    last_ = second;
    total_ += amount;
    total_at(second) = total_;
    return total_ - total_at(second - window_);
  }

  /// Returns the time of the window's first entry above 0. Call it only after an `add` that returned more than 0.
  Count from() {
    from_ = std::max(from_, last_ - window_ + 1);
    while (total_at(from_) == total_at(last_ - window_)) ++from_;
    return from_;
  }

 private:
  /// Returns the total of all entries through `second`.
  std::uint64_t& total_at(Count second) { return totals_[static_cast<size_t>(second) & (totals_.size() - 1)]; }

  Count window_;
  Count last_;
  Count from_;
  std::vector<std::uint64_t> totals_;  ///< a ring, whose size is a power of two
  std::uint64_t total_ = 0;
};

}  // namespace capplan::logs
