// Finds how long the rows of a rollup are, and puts series with different clocks on one.
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <map>
#include <numeric>
#include <set>

#include "capplan/util/show.h"
#include "logs/rollup/rollup_repairs.h"

namespace capplan::logs {
namespace {

/// Two steps count as the same if they are within a tenth. Scrapes jitter, and a local day may have 23 or 25 hours.
bool is_similar_step(Count a, Count b) { return 10 * std::abs(a - b) <= std::min(a, b); }

/// Returns the most common value, the least of several that are equally common, or 0 if there is none.
Count find_most_common(std::span<const Count> values) {
  if (values.empty()) return 0;
  std::map<Count, Count> counts;
  for (const Count value : values) ++counts[value];
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
}

/// The distinct times of some series, and the step that applies at each.
class Cadence {
 public:
  explicit Cadence(std::span<const RollupSeries> all_series) {
    for (const RollupSeries& series : all_series) {
      for (const RollupRow& row : series.rows) times_.push_back(row.second);
    }
    std::ranges::sort(times_);
    times_.erase(std::ranges::unique(times_).begin(), times_.end());

    for (size_t i = 1; i < times_.size(); ++i) distances_.push_back(times_[i] - times_[i - 1]);
    usual_step_ = find_most_common(distances_);
    steps_.assign(times_.size(), usual_step_);
    for (size_t first = 0, end = 0; first < distances_.size(); first = end) {
      while (end < distances_.size() && is_similar_step(distances_[end], distances_[first])) ++end;
      add_run(first, end);
    }
  }

  /// Returns the most common distance between the times, or 0 if there is only one time.
  [[nodiscard]] Count usual_step() const { return usual_step_; }
  /// Returns the step at `second`, which has to be one of the times.
  [[nodiscard]] Count step_at(Count second) const {
    return steps_[std::ranges::lower_bound(times_, second) - times_.begin()];
  }
  /// Returns whether there are enough distances to tell, and at least `share` of them are steps and not missing rows.
  [[nodiscard]] bool is_regular(double share) const {
    return distances_.size() >= kShortRun && regular_share_ >= share;
  }

 private:
  static constexpr size_t kShortRun = 3;
  static constexpr size_t kLongRun = 12;

  /// A run of similar distances, from `first` up to `end`, may be a step of its own. Longer ones could be missing rows,
  /// so they have to be many or at an end, as where old data is kept more coarsely.
  void add_run(size_t first, size_t end) {
    const size_t length = end - first;
    const bool is_last = end == distances_.size();
    if (!is_similar_step(distances_[first], usual_step_)) {
      const bool may_be_missing_rows = distances_[first] > usual_step_ && first > 0 && !is_last;
      if (length < (may_be_missing_rows ? kLongRun : kShortRun)) return;

      const Count step = find_most_common(std::span(distances_).subspan(first, length));
      std::ranges::fill(std::span(steps_).subspan(first, length), step);
      if (is_last) steps_.back() = step;  // the last time has no distance after it
    }
    regular_share_ += static_cast<double>(length) / distances_.size();
  }

  std::vector<Count> times_;
  std::vector<Count> distances_;  ///< from each time to the next
  std::vector<Count> steps_;      ///< for each time
  Count usual_step_ = 0;
  double regular_share_ = 0;
};

// The shares of a series' distances that have to be steps for it to have a clock of its own. A series that is coarser
// than the finest needs more, since it may only be sparse.
constexpr double kMostlyRegular = 0.6;
constexpr double kFullyRegular = 0.95;

/// Returns the shortest step of the series that have a clock of their own, or 0 if none has.
Count find_finest_regular_step(std::span<const RollupSeries> file) {
  Count finest = 0;
  for (const RollupSeries& series : file) {
    const Cadence cadence({&series, 1});
    if (!cadence.is_regular(kMostlyRegular)) continue;
    if (finest == 0 || cadence.usual_step() < finest) finest = cadence.usual_step();
  }
  return finest;
}

/// A series with a row for nearly every step has its own clock. One with few rows keeps that of its file, and a file
/// with only one time has `fallback_step`.
void infer_row_lengths_in_file(std::span<RollupSeries> file, Count fallback_step) {
  const Cadence file_cadence(file);
  const Count finest = find_finest_regular_step(file);
  // Series that are offset from each other make the file's times look finer than any of them is.
  const bool file_has_one_clock = finest == 0 || is_similar_step(finest, file_cadence.usual_step());

  for (RollupSeries& series : file) {
    const Cadence cadence({&series, 1});
    const bool is_finest = is_similar_step(cadence.usual_step(), finest);
    const bool has_own_clock = cadence.is_regular(is_finest ? kMostlyRegular : kFullyRegular);
    for (RollupRow& row : series.rows) {
      if (row.seconds != 0) continue;
      Count step = finest;
      if (has_own_clock) {
        step = cadence.step_at(row.second);
      } else if (file_has_one_clock) {
        step = file_cadence.step_at(row.second);
      }
      if (step == 0) step = fallback_step;
      row.seconds = to_row_length(step);
    }
  }
}

/// Returns the different steps that the rows have. A length that is near a more common one is that one, and a rare one
/// is a partial or a stretched step.
std::set<Count> find_distinct_steps(const std::vector<RollupSeries>& all_series) {
  constexpr size_t kLeastRows = 3;
  constexpr size_t kMostSteps = 8;
  std::map<Count, size_t> rows_by_length;
  for (const RollupSeries& series : all_series) {
    for (const RollupRow& row : series.rows) ++rows_by_length[row.seconds];
  }
  using LengthAndRows = std::pair<Count, size_t>;
  std::vector<LengthAndRows> most_common_first(rows_by_length.begin(), rows_by_length.end());
  std::ranges::stable_sort(most_common_first, std::greater(), &LengthAndRows::second);

  std::set<Count> steps;
  for (const LengthAndRows& candidate : most_common_first) {
    const bool is_known =
        std::ranges::any_of(steps, [&](Count step) { return is_similar_step(step, candidate.first); });
    const bool is_another_step = !is_known && candidate.second >= kLeastRows && steps.size() < kMostSteps;
    if (steps.empty() || is_another_step) steps.insert(candidate.first);
  }
  return steps;
}

/// Returns the greatest common divisor of the steps, or the finest step if the divisor would be far finer still.
Count choose_common_step(const std::set<Count>& steps) {
  constexpr Count kMostSubdivisions = 12;
  const Count finest = *steps.begin();
  const Count divisor = std::accumulate(steps.begin(), steps.end(), finest, std::gcd<Count, Count>);
  if (kMostSubdivisions * divisor < finest) return finest;
  return divisor;
}

/// Returns the seconds by which most of the finest rows start after a multiple of the common step.
Count find_grid_phase(const Rollup& rollup, Count finest) {
  std::vector<Count> phases;
  for (const RollupSeries& series : rollup.series) {
    for (const RollupRow& row : series.rows) {
      if (!is_similar_step(row.seconds, finest)) continue;
      phases.push_back(row.second - divide_down(row.second, rollup.step) * rollup.step);
    }
  }
  return find_most_common(phases);
}

/// Rounds the start and the length of each row to the grid. Returns whether any moved by over a tenth of a step.
bool snap_rows_to_grid(Rollup& rollup, Count phase) {
  const Count step = rollup.step;
  bool has_moved = false;
  for (RollupSeries& series : rollup.series) {
    for (RollupRow& row : series.rows) {
      const Count start = phase + divide_down(row.second - phase + (step - 1) / 2, step) * step;
      const Count whole_steps = std::max<Count>(1, (row.seconds + step / 2) / step);
      if (10 * std::abs(start - row.second) > step) has_moved = true;
      row.second = start;
      row.seconds = static_cast<std::int32_t>(whole_steps * step);
    }
  }
  return has_moved;
}

}  // namespace

void infer_row_lengths(std::vector<RollupSeries>& series) {
  const Count overall_step = Cadence(series).usual_step();
  for (const std::span<RollupSeries> file : group_by_file(series)) infer_row_lengths_in_file(file, overall_step);
}

void align_to_common_step(Rollup& rollup) {
  const std::set<Count> steps = find_distinct_steps(rollup.series);
  if (steps.empty()) return;
  rollup.step = choose_common_step(steps);

  if (snap_rows_to_grid(rollup, find_grid_phase(rollup, *steps.begin()))) {
    rollup.repairs.emplace_back(
        "The times of some rows are offset from the others, so capplan moved those rows to the nearest time step "
        "before adding them up.");
  }
  if (steps.size() == 1) return;

  rollup.longest_step = *steps.rbegin();
  Strings lengths;
  for (const Count step : steps) lengths.push_back(show::duration(step));
  rollup.repairs.push_back(
      fmt::format("The rows have time steps of different lengths ({}). capplan spreads the requests of each row evenly "
                  "over that row's step.",
                  format_list(lengths)));
}

}  // namespace capplan::logs
