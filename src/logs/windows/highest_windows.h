// Keeps the windows of a log that have the most requests, while a sum slides over it.
#pragma once

#include <algorithm>
#include <cassert>
#include <cstdint>
#include <utility>
#include <vector>

#include "capplan/util/numbers.h"

namespace capplan::logs {

/// A window of a log, and the requests in it.
struct WindowTotal {
  Count start = 0;        ///< epoch seconds
  std::uint64_t sum = 0;  ///< the weights of its rows
};

/// Keeps the `count` highest sums of a sliding window, with each start once. Its memory does not grow with the log.
class HighestWindows {
 public:
  explicit HighestWindows(size_t count) : count_(count) { assert(count > 0); }

  /// Returns whether a window with this sum could be among the highest. It is far cheaper than `add`.
  [[nodiscard]] bool wants(std::uint64_t sum) const { return sum > to_beat_; }

  /// Adds a window that starts no earlier than the last one. It replaces the last one if they start together.
  [[gnu::noinline]] void add(WindowTotal window) {
    if (!kept_.empty() && kept_.back().start == window.start) kept_.pop_back();
    // Pruning only when the list has doubled keeps the cost of each window constant.
    if (kept_.size() >= 2 * count_) {
      std::ranges::nth_element(kept_, kept_.begin() + count_ - 1, is_higher);
      kept_.resize(count_);
      to_beat_ = kept_.back().sum;
    }
    kept_.push_back(window);
  }

  /// Removes and returns the windows, with the highest first, and of equal ones the earliest.
  std::vector<WindowTotal> take() {
    std::ranges::sort(kept_, is_higher);
    kept_.resize(std::min(count_, kept_.size()));
    return std::move(kept_);
  }

 private:
  static bool is_higher(const WindowTotal& a, const WindowTotal& b) {
    if (a.sum != b.sum) return a.sum > b.sum;
    return a.start < b.start;
  }

  size_t count_;
  std::uint64_t to_beat_ = 0;
  std::vector<WindowTotal> kept_;
};

/// The times at which a log has its peaks, which say whose requests to keep for a replay.
struct PeakPlaces {
  /// The most windows that are kept beside the busiest. None of them overlaps another.
  static constexpr size_t kMostNextBusiest = 4;

  std::vector<WindowTotal> busiest;  ///< the highest first, and enough to find those windows among
  Count most_uncached_start = 0;     ///< of the window with the most uncached prompt tokens
  Count most_output_start = 0;       ///< of the window with the most output tokens
};

}  // namespace capplan::logs
