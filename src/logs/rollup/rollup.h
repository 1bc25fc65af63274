// Reads rollups, which are logs with a row for each interval and not for each request. A rollup is held whole, as
// series, because what a row means depends on the rows beside it.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "logs/repeats.h"

namespace capplan::logs {

/// Beside a rate, the length of a step is not known yet, so means of tokens are kept as the tokens of this many
/// seconds.
constexpr double kTokenRateSeconds = 1000;

/// One interval of one series.
struct RollupRow {
  Count second = 0;                ///< its start, in epoch seconds
  std::int32_t seconds = 0;        ///< its length; 0 until that is known
  std::int32_t repeats_after = 0;  ///< the seconds to its time's second occurrence, where clocks went back over it
  double requests = 0;
  double failed = 0;
  std::array<double, 3> tokens = {-1, -1, -1};  ///< prompt, output and cached; below 0 is unknown
  auto operator<=>(const RollupRow&) const = default;
};

/// What the numbers of a series mean.
struct RollupForm {
  bool is_rate = false;           ///< requests a second, and not in the whole step
  bool tokens_are_rates = false;  ///< the tokens are those of kTokenRateSeconds
  bool is_counter = false;        ///< a running total
  bool may_be_counter = false;    ///< the column is named like a running total
  bool is_settled = false;        ///< the user has named the column
  bool is_demand = true;          ///< other series are kept until the tally, because a total includes them
  bool is_rejected = false;       ///< its failures were turned away for lack of capacity
  auto operator<=>(const RollupForm&) const = default;
};

/// The rows of one file that have the same labels.
struct RollupSeries {
  size_t file = 0;
  RollupForm form;
  std::map<size_t, std::string> labels;  ///< by slot, without empty ones
  std::vector<RollupRow> rows;
  bool is_idle = false;  ///< buckets with nothing in them, which belong to every series
};

/// Groups the rows of a rollup into series. Each thread fills its own, and they are merged at the end.
class RollupRows {
 public:
  /// Adds a row to the series with this file, this form and the labels among `cells`, which are a row's cells by slot.
  void add(const RollupRow& row, size_t file, const RollupForm& form, std::span<const Cell> cells);
  /// Adds an interval that the file lists as having no requests at all.
  void add_idle(const RollupRow& row, size_t file);
  /// Takes over the rows of another thread.
  void merge(RollupRows other);
  /// Removes and returns all series, each sorted by time. They are ordered by file and then by labels, so the result
  /// does not depend on how the rows were read.
  std::vector<RollupSeries> take();

 private:
  std::unordered_map<std::string, RollupSeries> series_;
  std::string key_;  ///< a buffer that `add` reuses
};

/// Series of counts that can be added up, because they share one clock.
struct Rollup {
  std::vector<RollupSeries> series;  ///< each row covers whole steps, from a time on the common grid
  Count step = 0;                    ///< in seconds
  Count longest_step = 0;            ///< 0 unless the steps differ
  Strings repairs;                   ///< sentences on what was done to the rows
  Strings warnings;                  ///< sentences on what may have been misread
};

/// Drops what is counted twice, turns counters and rates into counts, and puts all series on one clock. `series` is as
/// RollupRows::take gives it. Throws InputError, placed at `source`, if the rows are ambiguous or have no usable step.
Rollup repair_rollup(std::vector<RollupSeries> series, const std::vector<FileSpan>& files, bool assumed_utc,
                     const std::string& source);

}  // namespace capplan::logs
