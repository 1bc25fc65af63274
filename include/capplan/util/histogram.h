// Quantiles, either estimated from a histogram of fixed relative precision or computed exactly from a list of values.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "capplan/util/numbers.h"

namespace capplan {

/// Counts whole numbers in buckets whose width grows with their value, as an HDR histogram does. Each doubling of the
/// value has 2^bits buckets, so 6 bits keep values below 128 exactly and place any other within 0.8%.
///
/// Only integers are added, so the order of the values changes nothing.
struct Histogram {
  int bits = 6;
  std::uint64_t largest = 0;          ///< the largest value that was added
  std::vector<std::uint64_t> counts;  ///< by bucket

  /// Returns the index of the bucket that counts `value`.
  static size_t bucket_index(std::uint64_t value, int bits) {
    // The bucket is 2^shift wide, which leaves the value its leading bit and `bits` more.
    const int shift = static_cast<int>(std::bit_width((value >> bits) | 1)) - 1;
    return (static_cast<size_t>(shift) << bits) + (value >> shift);
  }

  /// Counts one value.
  void add(std::uint64_t value) {
    const size_t bucket = bucket_index(value, bits);
    if (bucket >= counts.size()) counts.resize(bucket + 1);
    ++counts[bucket];
    largest = std::max(largest, value);
  }

  /// Counts all the values of another histogram, which must have the same `bits`.
  void add(const Histogram& other);

  /// Returns how many values were counted.
  [[nodiscard]] double total() const;

  /// Returns the mean of the values, or nothing if there are none.
  [[nodiscard]] Maybe mean() const;

  /// Returns the value that stands for a bucket, which is its middle but never more than the largest value.
  [[nodiscard]] double value_of(size_t bucket) const;

  /// Returns the value that `share` (0 to 1) of the values lie below, or nothing if there are none. It interpolates
  /// between ranks, as `compute_quantile` does.
  [[nodiscard]] Maybe quantile(double share) const;

  /// Returns the share of the values that are above `limit`, or nothing if there are none.
  [[nodiscard]] Maybe share_above(double limit) const;

  /// Returns the share of the values' sum that capping each at `limit` would cut off, or nothing if the sum is 0.
  [[nodiscard]] Maybe share_cut_at(double limit) const;
};

/// Returns the value that `share` (0 to 1) of the values lie below. It interpolates linearly between ranks, as numpy
/// does by default. `values` must not be empty.
double compute_quantile(std::vector<double> values, double share);

}  // namespace capplan
