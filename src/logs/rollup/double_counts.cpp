// Finds what a rollup counts twice: copies of a row, rows that two files share, and series of totals.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "capplan/util/encoding.h"
#include "logs/columns/column_names.h"
#include "logs/rollup/rollup_repairs.h"
#include "logs/times/timestamps.h"

namespace capplan::logs {
namespace {

using RollupRowSpan = std::span<RollupRow>;

/// Equal series prove nothing if they are constant, since two services may well have the same steady rate.
bool has_varying_requests(std::span<const RollupRow> rows) {
  return std::ranges::any_of(rows, [&](const RollupRow& row) { return row.requests != rows[0].requests; });
}

/// Returns the rows with times from `first` through `last`. The rows are sorted by time.
RollupRowSpan find_rows_between(std::vector<RollupRow>& rows, Count first, Count last) {
  return {std::ranges::lower_bound(rows, first, {}, &RollupRow::second),
          std::ranges::upper_bound(rows, last, {}, &RollupRow::second)};
}

/// Splits rows that are sorted by time into one group for each time.
std::vector<RollupRowSpan> group_rows_by_time(std::vector<RollupRow>& rows) {
  std::vector<RollupRowSpan> groups;
  for (size_t i = 0; i < rows.size(); i += groups.back().size()) {
    groups.push_back(find_rows_between(rows, rows[i].second, rows[i].second));
  }
  return groups;
}

/// Throws if all times have the same number of rows, except for twice as many in an hour that clocks may repeat.
void refuse_doubled_hour(const std::vector<RollupRowSpan>& groups, const std::string& source) {
  const size_t usual = std::ranges::min(groups, {}, &RollupRowSpan::size).size();
  const auto is_doubled = [&](RollupRowSpan group) {
    return group.size() == 2 * usual && may_be_repeated_hour(group[0].second);
  };
  const auto is_explained = [&](RollupRowSpan group) { return group.size() == usual || is_doubled(group); };

  const auto doubled = std::ranges::find_if(groups, is_doubled);
  if (doubled == groups.end() || !std::ranges::all_of(groups, is_explained)) return;
  refuse(source,
         fmt::format("the hour of {} appears twice, which happens in local time when the clocks go back",
                     format_utc_time(doubled->front().second)),
         "set the log's time zone with --timezone, such as America/New_York (traffic.timezone in a plan)");
}

/// Returns whether the rows that two series have for the same period are the same data, and not two services.
/// `is_seam` says that the period is only where one export ends and the next begins.
bool are_same_rollup_rows(RollupRowSpan first, RollupRowSpan second, bool is_seam, const FileSpan& first_file,
                          const FileSpan& second_file) {
  if (first.empty() || !std::ranges::equal(first, second, {}, &RollupRow::second, &RollupRow::second)) return false;

  // An export's first and last steps may be partial, so only the rows between them have to be equal.
  const size_t inner_size = std::max<size_t>(first.size(), 2) - 2;
  const RollupRowSpan inner = first.subspan(1, inner_size);
  if (!std::ranges::equal(inner, second.subspan(1, inner_size))) return false;
  if (is_seam || has_varying_requests(inner)) return true;
  return std::ranges::equal(first, second) && (has_varying_requests(first) || is_copy_of(first_file, second_file));
}

/// Removes from `later` the rows that it shares with `earlier`, and returns whether there were any.
bool drop_shared_rows(RollupSeries& earlier, RollupSeries& later, const std::vector<FileSpan>& files) {
  if (earlier.rows.empty() || later.rows.empty() || later.rows[0].second > earlier.rows.back().second) return false;
  const Count first = std::max(later.rows[0].second, earlier.rows[0].second);
  const Count last = std::min(earlier.rows.back().second, later.rows.back().second);
  const RollupRowSpan kept = find_rows_between(earlier.rows, first, last);
  const RollupRowSpan shared = find_rows_between(later.rows, first, last);
  const bool is_seam =
      2 * kept.size() < std::min(earlier.rows.size(), later.rows.size()) && later.rows.back().second > last;
  if (!are_same_rollup_rows(kept, shared, is_seam, files[earlier.file], files[later.file])) return false;

  // Of a partial step and the whole one, the larger stays.
  for (size_t i = 0; i < kept.size(); ++i) {
    if (shared[i].requests > kept[i].requests) kept[i] = shared[i];
  }
  const auto from = later.rows.begin() + (shared.data() - later.rows.data());
  later.rows.erase(from, from + std::ssize(shared));
  return true;
}

std::string describe_series_labels(const RollupSeries& series) {
  if (series.labels.empty()) return "the rows without a label";
  Strings values;
  for (const auto& [slot, value] : series.labels) values.push_back(to_valid_utf8(truncate_text(value, 40)));
  return join(values, ", ");
}

bool is_named_a_total(const RollupSeries& series) {
  return std::ranges::any_of(series.labels, [](const auto& label) { return names_a_total(label.second); });
}

/// The sums of the series in one file that are not named as totals.
struct SeriesSums {
  std::unordered_map<Count, double> requests_by_time;
  size_t count = 0;
  RollupSeries* largest = nullptr;  ///< null if none has a request
};

SeriesSums add_up_series(std::span<RollupSeries> file) {
  SeriesSums sums;
  double most_requests = 0;
  for (RollupSeries& series : file) {
    if (series.is_idle || is_named_a_total(series)) continue;
    ++sums.count;
    double requests = 0;
    for (const RollupRow& row : series.rows) {
      sums.requests_by_time[row.second] += row.requests;
      requests += row.requests;
    }
    if (requests > most_requests) {
      most_requests = requests;
      sums.largest = &series;
    }
  }
  return sums;
}

/// A total under any other name, or none, is the largest series, and is half of the sum at every time.
bool is_largest_a_total(const SeriesSums& sums) {
  constexpr size_t kLeastRows = 6;
  constexpr double kRoundingError = 0.005;
  // Of two equal series, neither is a total.
  if (sums.count <= 2) return false;

  // A series with a label could be half of the sum by chance, unless it follows the sum up and down for a while.
  const RollupSeries& largest = *sums.largest;
  if (!largest.labels.empty() && (largest.rows.size() < kLeastRows || !has_varying_requests(largest.rows)))
    return false;
  return std::ranges::all_of(largest.rows, [&](const RollupRow& row) {
    return std::abs(2 * row.requests - sums.requests_by_time.at(row.second)) <= kRoundingError * row.requests;
  });
}

void drop_totals_in_file(std::span<RollupSeries> file, Strings& repairs) {
  const SeriesSums sums = add_up_series(file);
  if (sums.largest == nullptr) return;

  // A total stays at the times for which the file has no parts.
  const auto has_parts = [&](const RollupRow& row) { return sums.requests_by_time.contains(row.second); };
  const auto drop = [&](RollupSeries& total) {
    if (std::erase_if(total.rows, has_parts) == 0) return;
    add_note_once(repairs, fmt::format("capplan left out one series ({}), because it is the total of other series.",
                                       describe_series_labels(total)));
  };
  for (RollupSeries& series : file) {
    if (is_named_a_total(series)) drop(series);
  }
  if (is_largest_a_total(sums)) drop(*sums.largest);
}

}  // namespace

Count resolve_repeated_times(RollupSeries& series, bool assumed_utc, const std::string& source) {
  std::vector<RollupRow>& rows = series.rows;
  const std::vector<RollupRowSpan> groups = group_rows_by_time(rows);
  if (groups.size() == rows.size()) return 0;
  if (assumed_utc) refuse_doubled_hour(groups, source);

  // In an hour that clocks repeat, every other row belongs to its second occurrence.
  size_t single_rows = 0;
  for (const RollupRowSpan group : groups) {
    if (group.size() == 1) ++single_rows;
    if (group[0].repeats_after == 0) continue;
    for (size_t i = 1; i < group.size(); i += 2) group[i].second += group[i].repeats_after;
  }
  std::ranges::sort(rows);

  const bool has_unlabelled_parts = 2 * single_rows <= groups.size();
  if (has_unlabelled_parts || series.is_idle) return 0;
  const auto copies = std::ranges::unique(rows);
  const Count count = std::ssize(copies);
  rows.erase(copies.begin(), copies.end());
  return count;
}

void drop_overlapping_rows(Rollup& rollup, const std::vector<FileSpan>& files) {
  std::map<std::map<size_t, std::string>, std::vector<RollupSeries*>> by_labels;
  for (RollupSeries& series : rollup.series) by_labels[series.labels].push_back(&series);

  for (auto& [labels, group] : by_labels) {
    std::ranges::stable_sort(group, {}, [](const RollupSeries* series) { return series->rows[0].second; });
    for (size_t i = 1; i < group.size(); ++i) {
      RollupSeries& later = *group[i];
      for (RollupSeries* earlier : std::span(group).first(i)) {
        if (earlier->file == later.file || !drop_shared_rows(*earlier, later, files)) continue;
        add_note_once(rollup.repairs,
                      fmt::format("{} and {} have some of the same rows, so capplan counts those rows once.",
                                  files[earlier->file].name, files[later.file].name));
      }
    }
  }
}

void drop_total_series(Rollup& rollup) {
  for (const std::span<RollupSeries> file : group_by_file(rollup.series)) {
    if (file.size() > 1) drop_totals_in_file(file, rollup.repairs);
  }
}

}  // namespace capplan::logs
