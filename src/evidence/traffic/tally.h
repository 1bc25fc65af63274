#pragma once

#include <deque>
#include <mutex>

#include "evidence/traffic/slice_tally.h"
#include "evidence/traffic/timeline.h"

namespace capplan::logs {

/// What an earlier reading taught about one filter's rows.
struct TallyPlan {
  Count bin_seconds = 0;
  std::map<size_t, KeptValues> kept;  ///< by slot
  std::map<size_t, size_t> folded;
};

/// Everything that is counted about one filter's rows. Threads share it: each part has its own lock, so memory does
/// not grow with their number.
class Tally {
 public:
  Tally(const std::vector<size_t>& sliced, const TallyPlan& plan, bool rollup);

  /// `scratch` is the calling thread's.
  void add(const Batch& batch, std::vector<Sums>& scratch);

  [[nodiscard]] const Timeline& timeline() const { return timeline_; }
  /// The sliced columns in their order, then the three lengths of a per-request log.
  [[nodiscard]] const std::vector<SliceTally>& slicings() const { return slicings_; }
  [[nodiscard]] const Sums& sums() const { return sums_; }
  /// Fills in the counts, lengths and cache hit rate. `unit` is the requests in one of a row's weight.
  void describe_lengths(Profile& profile, double unit) const;

 private:
  void add_totals(const Batch& batch, std::span<const Sums> sums);

  bool rollup_;
  Timeline timeline_;
  std::vector<SliceTally> slicings_;
  std::deque<std::mutex> locks_;  ///< for the slicings, the timeline and the totals
  Sums sums_;
  std::uint64_t failed_ = 0;
  std::uint64_t not_demand_ = 0;
  std::uint64_t cached_ = 0;
  std::uint64_t prompt_with_cache_ = 0;
  std::uint64_t context_ = 0;
  Histogram prompts_;
  Histogram outputs_;
  Histogram contexts_;
  std::unordered_map<std::uint64_t, std::uint32_t> blocks_;
  std::uint64_t hashed_tokens_ = 0;
};

}  // namespace capplan::logs
