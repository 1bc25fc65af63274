#pragma once

#include "logs/tally/bins.h"
#include "logs/tally/sums.h"
#include "logs/tally/value_ids.h"

namespace capplan::logs {

constexpr std::array kBandNames = {"under 256",        "256 to 1,023",   "1,024 to 4,095", "4,096 to 16,383",
                                   "16,384 to 65,535", "65,536 or more", "unknown"};
constexpr size_t kBands = kBandNames.size();

/// A Histogram of request lengths with a fixed size, whose last bucket takes the unknown ones.
template <int Bits>
struct LengthCounts {
  static constexpr size_t kUnknown = size_t{32 - Bits} << Bits;
  Count largest = 0;
  std::array<std::uint64_t, kUnknown + 1> counts{};

  void add(const LengthCounts& other) {
    for (size_t bucket = 0; bucket < counts.size(); ++bucket) counts[bucket] += other.counts[bucket];
    largest = std::max(largest, other.largest);
  }
  [[nodiscard]] Histogram histogram() const {
    Histogram all{Bits, static_cast<std::uint64_t>(largest), {counts.begin(), counts.end() - 1}};
    while (!all.counts.empty() && all.counts.back() == 0) all.counts.pop_back();
    return all;
  }
};

/// Rows and tokens that are counted for the whole log only.
struct RowCounts {
  std::uint64_t failed = 0;
  std::uint64_t rejected = 0;
  std::uint64_t not_demand = 0;
  std::uint64_t cached = 0;
  std::uint64_t prompt_with_cache = 0;
  std::uint64_t prompt_with_null = 0;
  std::uint64_t stated_misses = 0;
  std::uint64_t context = 0;

  void add(const RowCounts& more);
};

/// The small sums that every row touches. Each thread keeps its own, since sharing them costs more than counting.
///
/// A batch goes through in short loops that first work out where each row belongs and then add it there. Processors
/// with speculative store bypass disabled, as in most clouds, stall on a store whose address is still being computed.
struct Shard {
  struct Value {
    Sums sums;
    LengthCounts<2> prompts;
    LengthCounts<2> outputs;
  };
  struct Column {
    IdCache cache;
    std::vector<Value> values;
  };
  /// Where the rows in hand belong. It is the thread's, and serves all its shards.
  struct Places {
    std::vector<Sums> sums;
    std::array<std::vector<std::uint16_t>, 3> coarse;  ///< prompt, output and both
    std::array<std::vector<std::uint16_t>, 3> bands;
    std::vector<std::uint16_t> ids;  ///< in whatever is being counted
    BinnedRows binned;
  };

  std::vector<Column> columns;
  std::vector<Sums> by_bands = std::vector<Sums>(kBands * kBands * kBands);
  std::array<LengthCounts<6>, 3> lengths;
  RowCounts counts;

  /// Comes first, and fills the sums and buckets of `places`.
  void add_lengths(const Batch& batch, bool rollup, Places& places);
  void add_column(const Batch& batch, size_t index, ValueIds& ids, Places& places);
  void add(const Shard& other);
};

}  // namespace capplan::logs
