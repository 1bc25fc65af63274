#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "capplan/util/numbers.h"

/// Sums over a window that slides with the entries, which come in order of time. `add` and `until` return the sum of
/// the window that ends with that second, and `from` is the time of its first entry after an `add`.
namespace capplan::logs {

/// For steps of any length. Half a step of slack lets a rollup's times jitter.
template <typename Amount>
class SlidingSum {
 public:
  SlidingSum(Count window, Count step) : reach_(window - step / 2) {}

  const Amount& until(Count second) {
    for (; first_ < end_ && entry(first_).first <= second - reach_; ++first_) sum_ -= entry(first_).second;
    return sum_;
  }
  const Amount& add(Count second, const Amount& amount) {
    if (end_ - first_ > mask_) grow();
    entry(end_++) = {second, amount};
    sum_ += amount;
    return until(second);
  }
  Count from() { return entry(first_).first; }

 private:
  std::pair<Count, Amount>& entry(size_t index) { return ring_[index & mask_]; }
  /// Two copies of the ring have each entry where the longer mask looks for it.
  [[gnu::noinline]] void grow() {
    ring_.resize(2 * ring_.size());
    std::copy_n(ring_.begin(), mask_ + 1, ring_.begin() + mask_ + 1);
    mask_ = ring_.size() - 1;
  }

  Count reach_;
  std::vector<std::pair<Count, Amount>> ring_ =
      std::vector<std::pair<Count, Amount>>(1);  ///< the entries from `first_` up to `end_`
  size_t mask_ = 0;
  size_t first_ = 0;
  size_t end_ = 0;
  Amount sum_{};
};

/// For seconds, where it is several times faster. `from` takes an amount of 0 for no entry.
class SumOfSeconds {
 public:
  SumOfSeconds(Count window, Count first_second)
      : window_(window), last_(first_second - 1), from_(first_second), totals_(std::bit_ceil<size_t>(window + 1)) {}

  std::uint64_t until(Count second) { return second - window_ >= last_ ? 0 : total_ - total_at(second - window_); }
  std::uint64_t add(Count second, std::uint64_t amount) {
    for (Count idle = std::max(last_ + 1, second - window_); idle < second; ++idle) total_at(idle) = total_;
    last_ = second;
    total_at(second) = total_ += amount;
    return total_ - total_at(second - window_);
  }
  Count from() {
    from_ = std::max(from_, last_ - window_ + 1);
    while (total_at(from_) == total_at(last_ - window_)) ++from_;
    return from_;
  }

 private:
  /// Of all entries through that second.
  std::uint64_t& total_at(Count second) { return totals_[static_cast<size_t>(second) & (totals_.size() - 1)]; }

  Count window_;
  Count last_;
  Count from_;
  std::vector<std::uint64_t> totals_;
  std::uint64_t total_ = 0;
};

}  // namespace capplan::logs
