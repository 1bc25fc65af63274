#include "logs/rollup/rollup.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <tuple>
#include <utility>

#include "capplan/util/show.h"
#include "logs/rollup/rollup_repairs.h"
#include "logs/times/timestamps.h"

namespace capplan::logs {
namespace {

/// A stray time gives a counter's increase, or a row with its own end, years to be spread over.
void drop_overlong_rows(Rollup& rollup) {
  const auto is_overlong = [](const RollupRow& row) { return row.seconds > kStrayDays * kDay; };
  size_t dropped = 0;
  for (RollupSeries& series : rollup.series) {
    // Where all rows are that long, no time is a stray.
    if (!std::ranges::all_of(series.rows, is_overlong)) dropped += std::erase_if(series.rows, is_overlong);
  }
  if (dropped == 0) return;
  rollup.repairs.push_back(
      fmt::format("capplan left out {} that lasted over half a year. A step that long comes from a wrong timestamp.",
                  show::plural(dropped, "step")));
}

void check_row_length(const RollupRow& row, const RollupForm& form, const std::string& source) {
  constexpr double kShortestMonth = 28 * kDay;
  if (row.seconds == 0) {
    refuse(source, "this rollup has only one timestamp, so capplan cannot tell how long its time step is",
           "export at least two time steps");
  }
  if (row.seconds >= kShortestMonth && !form.is_counter) {
    refuse(source,
           "the time steps of this rollup are months or longer, so they differ in length and do not show the peak",
           "export steps of one day or less, or set traffic.mean_rps and traffic.peak_ratio in the plan by hand");
  }
}

void convert_rate_to_count(RollupRow& row, const RollupForm& form, const std::string& source) {
  constexpr double kMostRequestsInStep = 1e12;
  row.requests *= row.seconds;
  row.failed *= row.seconds;
  if (row.requests > kMostRequestsInStep) {
    refuse(source, "one time step has more than a trillion requests",
           "check that the column really is a rate and not a count");
  }
  if (!form.tokens_are_rates) return;
  for (double& tokens : row.tokens) {
    if (tokens > 0) tokens *= row.seconds / kTokenRateSeconds;
  }
}

/// A long row is tallied as one row for each step in it, which must not take unbounded time and memory.
void check_filled_steps(const RollupSeries& series, Count step, const std::string& source) {
  constexpr Count kMostFilledSteps = 1'000'000;
  assert(step > 0);
  Count filled = 0;
  for (const RollupRow& row : series.rows) filled += row.seconds / step - 1;
  if (filled <= kMostFilledSteps) return;
  refuse(
      source,
      fmt::format(
          "some rows cover so much more time than the log's step of {} that they would fill over a million more steps",
          show::duration(step)),
      "look for a wrong timestamp, or export all the series with the same step");
}

}  // namespace

void RollupRows::add(const RollupRow& row, size_t file, const RollupForm& form, std::span<const Cell> cells) {
  assert(cells.size() >= kOperation);
  // The slots from kOperation on are the labels.
  key_ =
      fmt::format("{} {:d}{:d}{:d}{:d}", file, form.is_rate, form.tokens_are_rates, form.is_demand, form.is_rejected);
  for (const Cell& cell : cells.subspan(kOperation)) {
    key_ += '\0';
    key_ += trim(cell.text);
  }

  const auto [entry, is_new] = series_.try_emplace(key_, RollupSeries{file, form});
  RollupSeries& series = entry->second;
  if (is_new) {
    for (size_t slot = kOperation; slot < cells.size(); ++slot) {
      const std::string_view label = trim(cells[slot].text);
      if (!label.empty()) series.labels[slot] = label;
    }
  }
  series.rows.push_back(row);
}

void RollupRows::add_idle(const RollupRow& row, size_t file) {
  const auto entry = series_.try_emplace(std::to_string(file), RollupSeries{.file = file, .is_idle = true}).first;
  entry->second.rows.push_back(row);
}

void RollupRows::merge(RollupRows other) {
  // This moves the series that are new here, and leaves behind those that both have.
  series_.merge(other.series_);
  for (auto& [key, remainder] : other.series_) {
    std::vector<RollupRow>& rows = series_.at(key).rows;
    rows.insert(rows.end(), remainder.rows.begin(), remainder.rows.end());
    remainder.rows = {};
  }
}

std::vector<RollupSeries> RollupRows::take() {
  std::vector<RollupSeries> all;
  all.reserve(series_.size());
  for (auto& [key, series] : series_) {
    std::ranges::sort(series.rows);
    all.push_back(std::move(series));
  }
  series_.clear();

  std::ranges::sort(all, {}, [](const RollupSeries& series) {
    return std::tie(series.file, series.is_idle, series.labels, series.form);
  });
  return all;
}

std::vector<std::span<RollupSeries>> group_by_file(std::vector<RollupSeries>& series) {
  std::vector<std::span<RollupSeries>> files;
  for (auto first = series.begin(); first != series.end();) {
    const auto end =
        std::find_if(first, series.end(), [&](const RollupSeries& other) { return other.file != first->file; });
    files.emplace_back(first, end);
    first = end;
  }
  return files;
}

std::int32_t to_row_length(Count seconds) {
  constexpr Count kLongestRow = Count{1} << 30;
  return static_cast<std::int32_t>(std::min(seconds, kLongestRow));
}

void add_note_once(Strings& notes, const std::string& sentence) {
  constexpr size_t kMostNotes = 6;
  if (notes.size() < kMostNotes && std::ranges::count(notes, sentence) == 0) notes.push_back(sentence);
}

Rollup repair_rollup(std::vector<RollupSeries> series, const std::vector<FileSpan>& files, bool assumed_utc,
                     const std::string& source) {
  Rollup rollup{std::move(series)};

  // Copies have to go first, or a counter would not be seen to rise from row to row.
  Count copies = 0;
  for (RollupSeries& each : rollup.series) copies += resolve_repeated_times(each, assumed_utc, source);
  drop_overlapping_rows(rollup, files);
  convert_counters(rollup, source);
  drop_overlong_rows(rollup);
  drop_total_series(rollup);
  std::erase_if(rollup.series, [](const RollupSeries& each) { return each.rows.empty(); });

  infer_row_lengths(rollup.series);
  for (RollupSeries& each : rollup.series) {
    for (RollupRow& row : each.rows) {
      check_row_length(row, each.form, source);
      if (each.form.is_rate) convert_rate_to_count(row, each.form, source);
    }
  }

  align_to_common_step(rollup);
  for (const RollupSeries& each : rollup.series) check_filled_steps(each, rollup.step, source);
  if (copies > 0) {
    rollup.repairs.push_back(
        fmt::format("capplan left out {} that repeated another row.", show::plural(copies, "row")));
  }
  return rollup;
}

}  // namespace capplan::logs
