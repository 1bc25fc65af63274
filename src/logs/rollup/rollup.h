#pragma once

#include "logs/repeats.h"

/// A rollup is read whole, as series, because what a row means depends on those beside it.
namespace capplan::logs {

/// Beside a rate, means of tokens are kept as the tokens of so many seconds.
constexpr double kTokenRateSeconds = 1000;

struct RollupRow {
  Count second = 0;
  std::int32_t seconds = 0;        ///< that it covers; 0 until that is known
  std::int32_t repeats_after = 0;  ///< where clocks went back over its time
  double requests = 0;
  double failed = 0;
  std::array<double, 3> tokens = {-1, -1, -1};  ///< prompt, output and cached; below 0 is unknown
  auto operator<=>(const RollupRow&) const = default;
};

/// What the numbers of a series are.
struct RollupForm {
  bool is_rate = false;
  bool tokens_are_rates = false;
  bool is_counter = false;
  bool may_be_counter = false;
  bool is_settled = false;   ///< the user has named the column
  bool is_demand = true;     ///< other series are kept until the tally, because a total includes them
  bool is_rejected = false;  ///< its failures were turned away for lack of capacity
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

/// One thread's rows, or those of all.
class RollupRows {
 public:
  void add(const RollupRow& row, size_t file, const RollupForm& form, std::span<const Cell> cells);
  void add_idle(const RollupRow& row, size_t file);
  void merge(RollupRows other);
  /// In an order that does not depend on how the rows were read, each sorted by time.
  std::vector<RollupSeries> take();

 private:
  std::unordered_map<std::string, RollupSeries> series_;
  std::string key_;
};

/// Series of counts that can be added up, on one clock.
struct Rollup {
  std::vector<RollupSeries> series;  ///< each row covers whole steps from a moment on the grid
  Count step = 0;
  Count longest_step = 0;  ///< where steps differ
  Strings repairs;
  Strings doubts;
};

/// Drops what is counted twice, and turns counters and rates into counts. Refuses what is ambiguous, at `source`.
Rollup repaired(std::vector<RollupSeries> series, const std::vector<FileSpan>& files, bool assumed_utc,
                const std::string& source);

/// Gives each row the seconds that it covers.
void find_steps(std::vector<RollupSeries>& series);
/// Finds the step that all rows are multiples of, and moves each row to the nearest moment of that grid.
void align(Rollup& rollup);

}  // namespace capplan::logs
