#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "capplan/util/numbers.h"

namespace capplan {

/// Counts of whole numbers in buckets of 2^bits to the octave: 6 bits place any value within 0.8%.
/// Only integers are added, so the order of the values changes nothing.
struct Histogram {
  int bits = 6;
  std::uint64_t largest = 0;
  std::vector<std::uint64_t> counts;

  static size_t bucket_of(std::uint64_t value, int bits) {
    const int shift = static_cast<int>(std::bit_width((value >> bits) | 1)) - 1;
    return (static_cast<size_t>(shift) << bits) + (value >> shift);
  }

  void add(std::uint64_t value) {
    const size_t bucket = bucket_of(value, bits);
    if (bucket >= counts.size()) counts.resize(bucket + 1);
    ++counts[bucket];
    largest = std::max(largest, value);
  }

  /// `other` has the same bits.
  void add(const Histogram& other);

  [[nodiscard]] double total() const;
  [[nodiscard]] Maybe mean() const;
  /// The value that stands for a bucket: its middle, and never more than the largest value.
  [[nodiscard]] double value_of(size_t bucket) const;
  [[nodiscard]] Maybe quantile(double share) const;
  /// The share of the values that are above `limit`.
  [[nodiscard]] Maybe share_above(double limit) const;
  /// The share of the values' sum that capping each at `limit` would cut off.
  [[nodiscard]] Maybe share_cut_at(double limit) const;
};

/// Linear interpolation between ranks, as numpy does it. `values` is not empty.
double quantile_of(std::vector<double> values, double share);

}  // namespace capplan
