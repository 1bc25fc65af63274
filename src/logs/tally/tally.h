#pragma once

#include "logs/tally/bins.h"
#include "logs/tally/shard.h"
#include "logs/tally/timeline.h"

namespace capplan::logs {

/// What an earlier reading taught about one filter's rows.
struct TallyPlan {
  Count bin_seconds = 0;
  std::map<size_t, KeptValues> kept;  ///< by slot
  std::map<size_t, size_t> folded;
};

/// Everything that is counted about one filter's rows. What grows with the time covered is shared between the
/// threads, so that memory does not grow with their number.
class Tally {
 public:
  Tally(const std::vector<size_t>& sliced, const TallyPlan& plan, bool rollup);

  void add(const Batch& batch, Shard& shard, Shard::Places& places);
  /// Once for each thread, when all have finished.
  void merge(const Shard& shard);

  [[nodiscard]] const Timeline& timeline() const { return timeline_; }
  [[nodiscard]] bool empty() const { return sums_.weight == 0; }
  [[nodiscard]] const ValueIds& values(size_t column) const { return values_[column]; }
  [[nodiscard]] std::optional<KeptValues> largest_values(size_t column) const;

  // `unit` is the requests in one of a row's weight.
  /// Fills in the counts, lengths and cache hit rate.
  void describe_lengths(Profile& profile, double unit) const;
  /// Fills in the slices of a column, or past the columns, of the prompt, output or context length. Once for each.
  void describe_slices(Slicing& slicing, size_t index, double unit);

 private:
  void add_blocks(const Batch& batch);

  bool rollup_;
  Count bin_seconds_;
  std::mutex timeline_mutex_;
  Timeline timeline_;
  std::deque<ValueIds> values_;
  std::deque<Bins> bins_;  ///< for the columns, then for the lengths
  std::mutex blocks_mutex_;
  std::unordered_map<std::uint64_t, std::uint32_t> blocks_;
  std::uint64_t hashed_tokens_ = 0;
  Shard merged_;
  Sums sums_;
};

}  // namespace capplan::logs
