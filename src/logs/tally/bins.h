// Counts the traffic of each slice in fixed bins of time, from which the slices' peaks are read.
#pragma once

#include <cstdint>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "logs/rows/rows.h"

namespace capplan::logs {

/// The requests and tokens of one row, or of one slice in one bin.
struct BinLoad {
  std::uint64_t weight = 0;
  std::uint64_t tokens = 0;

  /// Adds another load.
  void add(BinLoad more) { *this = {weight + more.weight, tokens + more.tokens}; }
};

/// The rows of a batch, grouped by their bins. This is worked out once, and serves all sliced columns.
struct BinnedRows {
  /// Neighbouring rows that lie in one bin. A log that is in order has few runs.
  struct Run {
    Count bin_start = 0;  ///< in epoch seconds
    size_t first_row = 0;
    size_t rows = 0;
  };

  /// Replaces the contents by those of `rows`, for bins of so many seconds.
  void assign(std::span<const Row> rows, Count bin_seconds);

  std::vector<Run> runs;
  std::vector<BinLoad> loads;  ///< by row
};

/// The load of each slice of one column in each bin, for all threads.
class SliceBins {
 public:
  /// Adds each row to the slice that `row_ids` gives for it, which is below `slices`. It is safe to call from several
  /// threads.
  void add(const BinnedRows& rows, std::span<const std::uint16_t> row_ids, size_t slices);

  /// Fills in the peaks of `slicing`, whose slices are in the order of their ids, and for tenants also the histograms
  /// of their bins. `unit` is the requests in a weight of 1. Call it only once: it frees the bins, because it runs on a
  /// thread that has time to spare.
  void fill_peaks(Slicing& slicing, double unit);

 private:
  /// One bin. While it has few rows for the number of slices, it only lists them, which takes less memory.
  struct Bin {
    std::vector<BinLoad> by_slice;
    std::vector<std::pair<std::uint16_t, BinLoad>> listed;  ///< each with its slice's id

    void add(std::span<const BinLoad> loads, std::span<const std::uint16_t> row_ids, size_t slices);
    void add_listed_to(std::vector<BinLoad>& totals) const;
  };

  std::mutex mutex_;
  std::unordered_map<Count, Bin> bins_;  ///< by their start
};

}  // namespace capplan::logs
