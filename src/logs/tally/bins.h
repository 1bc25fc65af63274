#pragma once

#include <mutex>
#include <span>
#include <unordered_map>

#include "logs/rows/rows.h"

namespace capplan::logs {

struct Bin {
  std::uint64_t weight = 0;
  std::uint64_t tokens = 0;

  void add(Bin more) { *this = {weight + more.weight, tokens + more.tokens}; }
};

/// The rows of a batch as every column's Bins take them.
struct BinnedRows {
  /// Neighbouring rows of one bin of time.
  struct Run {
    Count start;
    size_t end;  ///< the row after its last
  };

  void assign(std::span<const Row> rows, Count seconds);

  std::vector<Run> runs;
  std::vector<Bin> amounts;
};

/// The requests and tokens of each slice in fixed bins of time, for all threads.
class Bins {
 public:
  /// `ids` has each row's slice, below `slices`.
  void add(const BinnedRows& rows, std::span<const std::uint16_t> ids, size_t slices);
  /// Fills in the peaks of `slicing`, whose slices are in the order of their ids. `unit` is the requests in one of a
  /// row's weight.
  /// Once only: it frees the bins, while this thread has the time.
  void describe(Slicing& slicing, double unit);

 private:
  /// One bin of time. With few rows for its slices, it only lists them.
  struct Interval {
    std::vector<Bin> by_slice;
    std::vector<std::pair<std::uint16_t, Bin>> listed;
    void add_listed_to(std::vector<Bin>& bins) const;
  };

  std::mutex mutex_;
  std::unordered_map<Count, Interval> bins_;
};

}  // namespace capplan::logs
