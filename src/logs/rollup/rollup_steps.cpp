// How long the rows of a rollup are, and how series with different clocks come to share one.
#include <fmt/format.h>

#include <numeric>

#include "capplan/util/show.h"
#include "logs/rollup/rollup.h"

namespace capplan::logs {
namespace {

/// Scrapes jitter, and a local day may have 23 or 25 hours.
bool is_near(Count a, Count b) { return 10 * std::abs(a - b) <= std::min(a, b); }

Count most_common(const std::vector<Count>& values) {
  std::map<Count, Count> counts;
  for (const Count value : values) ++counts[value];
  const auto usual = std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  return usual == counts.end() ? 0 : usual->first;
}

/// The distinct times of some rows, and how far each lies from the next.
struct Cadence {
  std::vector<Count> times;
  std::vector<Count> gaps;
  Count usual = 0;
  std::vector<Count> steps;  ///< for each time
  double regular_share = 0;  ///< of the gaps, those that are a step

  explicit Cadence(std::vector<Count> all) : times(std::move(all)) {
    std::ranges::sort(times);
    times.erase(std::ranges::unique(times).begin(), times.end());
    for (size_t i = 1; i < times.size(); ++i) gaps.push_back(times[i] - times[i - 1]);
    usual = most_common(gaps);
    steps.assign(times.size(), usual);
    find_stretches();
  }

  [[nodiscard]] Count step_at(Count second) const {
    return steps[std::ranges::lower_bound(times, second) - times.begin()];
  }

 private:
  /// Equal gaps in a row are a step of their own. Longer ones could be missing rows, so they have to be many or at
  /// an end, as where old data is kept more coarsely.
  void find_stretches() {
    for (size_t first = 0, end = 0; first < gaps.size(); first = end) {
      while (end < gaps.size() && is_near(gaps[end], gaps[first])) ++end;
      const size_t length = end - first;
      const bool is_usual = is_near(gaps[first], usual);
      const bool is_at_an_end = first == 0 || end == gaps.size();
      if (!is_usual && length < (gaps[first] < usual || is_at_an_end ? 3 : 12)) continue;
      regular_share += static_cast<double>(length) / gaps.size();
      if (is_usual) continue;
      const Count step = most_common({gaps.begin() + first, gaps.begin() + end});
      std::fill(steps.begin() + first, steps.begin() + end + (end == gaps.size() ? 1 : 0), step);
    }
  }
};

std::vector<Count> times_of(std::span<const RollupSeries> series) {
  std::vector<Count> times;
  for (const RollupSeries& one : series) {
    for (const RollupRow& row : one.rows) times.push_back(row.second);
  }
  return times;
}

/// A series with a row for nearly every step has its own clock. One with few rows keeps that of its file.
void find_steps_in_file(std::span<RollupSeries> series, Count elsewhere) {
  const Cadence file(times_of(series));
  std::vector<Count> own_steps;
  for (const RollupSeries& one : series) {
    if (const Cadence own(times_of({&one, 1})); own.gaps.size() >= 3 && own.regular_share >= 0.6)
      own_steps.push_back(own.usual);
  }
  const Count finest = own_steps.empty() ? 0 : std::ranges::min(own_steps);
  // Series that are offset from each other make the file's times look finer than any of them is.
  const bool is_one_clock = finest == 0 || is_near(finest, file.usual);
  for (RollupSeries& one : series) {
    const Cadence own(times_of({&one, 1}));
    const bool has_own_clock = own.gaps.size() >= 3 && own.regular_share >= (is_near(own.usual, finest) ? 0.6 : 0.95);
    for (RollupRow& row : one.rows) {
      Count step = has_own_clock ? own.step_at(row.second) : is_one_clock ? file.step_at(row.second) : finest;
      if (step == 0) step = elsewhere;
      if (row.seconds == 0) row.seconds = static_cast<std::int32_t>(std::min<Count>(step, 1 << 30));
    }
  }
}

}  // namespace

void find_steps(std::vector<RollupSeries>& series) {
  const Count of_all = Cadence(times_of(series)).usual;
  for (auto first = series.begin(); first != series.end();) {
    const auto end =
        std::find_if(first, series.end(), [&](const RollupSeries& one) { return one.file != first->file; });
    find_steps_in_file({first, end}, of_all);
    first = end;
  }
}

void align(Rollup& rollup) {
  std::map<Count, double> rows_by_length;
  for (const RollupSeries& series : rollup.series) {
    for (const RollupRow& row : series.rows) rows_by_length[row.seconds] += 1;
  }
  // A length that is near a more common one is that one, and a rare one is a partial or a stretched step.
  std::vector<std::pair<Count, double>> common(rows_by_length.begin(), rows_by_length.end());
  std::ranges::stable_sort(common, std::greater(), [](const auto& entry) { return entry.second; });
  std::set<Count> steps;
  for (const auto& [length, rows] : common) {
    const auto is_known = [&, own = length](Count step) { return is_near(step, own); };
    if (steps.empty() || (rows >= 3 && steps.size() < 8 && std::ranges::none_of(steps, is_known))) steps.insert(length);
  }
  if (steps.empty()) return;
  const Count finest = *steps.begin();
  const Count divisor = std::accumulate(steps.begin(), steps.end(), finest, std::gcd<Count, Count>);
  rollup.step = 12 * divisor >= finest ? divisor : finest;

  std::vector<Count> phases;
  for (const RollupSeries& series : rollup.series) {
    for (const RollupRow& row : series.rows) {
      if (is_near(row.seconds, finest))
        phases.push_back(row.second - divide_down(row.second, rollup.step) * rollup.step);
    }
  }
  const Count phase = most_common(phases);
  bool is_offset = false;
  for (RollupSeries& series : rollup.series) {
    for (RollupRow& row : series.rows) {
      const Count aligned = phase + divide_down(row.second - phase + (rollup.step - 1) / 2, rollup.step) * rollup.step;
      is_offset = is_offset || 10 * std::abs(aligned - row.second) > rollup.step;
      row.second = aligned;
      row.seconds =
          static_cast<std::int32_t>(std::max<Count>(1, (row.seconds + rollup.step / 2) / rollup.step) * rollup.step);
    }
  }
  if (is_offset)
    rollup.repairs.emplace_back(
        "Some rows are offset from the others, and were moved to the nearest step so that they add up.");
  if (steps.size() == 1) return;
  Strings lengths;
  for (const Count step : steps) lengths.push_back(show::duration(step));
  rollup.longest_step = *steps.rbegin();
  rollup.repairs.push_back(
      fmt::format("The rows have steps of {}. Each is spread evenly over its own step.", listed(lengths)));
}

}  // namespace capplan::logs
