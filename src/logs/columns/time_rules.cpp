// The rules of the schema inference that choose the column with the time of a row.
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <utility>

#include "logs/columns/column_names.h"
#include "logs/columns/inference_rules.h"
#include "logs/times/timestamps.h"

namespace capplan::logs {
namespace {

constexpr Count kMinuteGrid = 60;
constexpr Count kHourGrid = 3600;
constexpr Count kDayGrid = 86400;

/// Returns whether a column could say when each request came.
bool may_be_arrival_time(const SchemaDraft& draft, const ColumnStats& column) {
  const std::optional<Binding> binding = draft.binding(column);
  if (binding && !is_time_slot(binding->slot) && binding->slot != kEnd) return false;
  if (!column.is_dated() || column.dates.size() < ColumnStats::kNearlyAll * draft.sample().rows) return false;
  if (has_word(column.words, "time timestamp ts at date datetime epoch start started when bucket minute hour day")) {
    return true;
  }

  // A large number may be anything, and a time that never changes describes something else, such as when a key was
  // made.
  const bool is_constant = std::ranges::count(column.dates, column.dates[0]) == std::ssize(column.dates);
  return !column.is_numeric() && !is_constant;
}

bool is_end_time(const ColumnStats& column) {
  if (column.initial) return column.initial->slot == kEnd;
  return has_word(column.words, "end ended finish finished completed completion done") &&
         !has_word(column.words, "start");
}

/// Returns whether `column` has far fewer distinct times than `other`, and lies far from it. It then describes
/// something else than the request, such as when its route was made.
bool hardly_varies(const ColumnStats& column, const ColumnStats& other) {
  if (!column.is_dated() || column.is_on_grid(kHourGrid)) return false;
  const auto count_distinct = [](const ColumnStats& times) {
    return std::set(times.dates.begin(), times.dates.end()).size();
  };
  // Requests that were submitted together may well end hours later.
  if (is_end_time(other) || 2 * count_distinct(column) > count_distinct(other)) return false;

  constexpr Count kSecondsOfRounding = 10;
  const Count gap = std::max(std::abs(column.dates.front() - other.dates.front()),
                             std::abs(column.dates.back() - other.dates.back()));
  return gap > (column.is_on_grid(kMinuteGrid) ? kMinuteGrid : kSecondsOfRounding) * kMicros;
}

/// Returns the column that most likely says when a request came, or null. That is the earliest one that varies, and
/// does not hold whole days.
const ColumnStats* find_likely_arrival_time(const SchemaDraft& draft) {
  const auto order = [](const ColumnStats& column) { return std::pair(column.is_on_grid(kDayGrid), column.dates[0]); };
  const ColumnStats* best = nullptr;
  for (const ColumnStats& column : draft.stats()) {
    if (!may_be_arrival_time(draft, column)) continue;
    const bool compares_variety = best != nullptr && !draft.schema().is_rollup;
    if (compares_variety && hardly_varies(column, *best)) continue;
    if (best == nullptr || order(column) < order(*best) || (compares_variety && hardly_varies(*best, column)))
      best = &column;
  }
  return best;
}

/// Returns whether nearly every time of `column` lies within the hour that `hours` has in the same row.
bool lies_within_hours(const ColumnStats& column, const ColumnStats& hours) {
  if (column.dates.size() != hours.dates.size()) return false;
  size_t inside = 0;
  for (size_t row = 0; row < hours.dates.size(); ++row) {
    const Count micros_after = column.dates[row] - hours.dates[row];
    if (micros_after >= 0 && micros_after < kHourGrid * kMicros) ++inside;
  }
  return inside >= ColumnStats::kNearlyAll * hours.dates.size();
}

/// A table that is partitioned by the hour has each time twice, and the one that is cut to the hour is the earlier.
/// Returns the exact column if `earliest` is such a partition, and otherwise `earliest` itself.
const ColumnStats* prefer_exact_time(const SchemaDraft& draft, const ColumnStats& earliest) {
  if (!earliest.is_on_grid(kHourGrid)) return &earliest;
  for (const ColumnStats& column : draft.stats()) {
    if (!may_be_arrival_time(draft, column) || column.is_on_grid(kHourGrid)) continue;
    if (lies_within_hours(column, earliest)) return &column;
  }
  return &earliest;
}

void use_as_time(SchemaDraft& draft, const ColumnStats& column) {
  const bool is_end = is_end_time(column);
  draft.bind(column, {.slot = kTime, .rank = kInferredRank, .is_end = is_end});
  draft.schema().is_stamped_at_end = is_end;
}

/// Uses `better` in place of the column whose name says that it is the time, and tells the user why.
void replace_time_column(SchemaDraft& draft, const ColumnStats& named, const ColumnStats& better,
                         std::string_view why) {
  use_as_time(draft, better);
  draft.unbind(named);
  draft.result().repairs.push_back(fmt::format("capplan reads the time from the column {}, because the column {} {}.",
                                               better.path(), named.path(), why));
}

/// Returns whether a column such as "created_at" holds odd times, which cannot be those of a rollup's steps.
bool is_time_of_writing(const ColumnStats& column) {
  return column.is_dated() && !column.is_on_grid(kMinuteGrid) && has_word(column.words, "created updated");
}

/// Returns whether `named` is only the day or the hour of a partition, beside the time itself in `likely`.
bool is_coarser_time(const ColumnStats& named, const ColumnStats& likely, bool is_rollup, bool is_hour_of_date) {
  constexpr Count kFinestStepGrid = 5;
  const Count grid = named.is_on_grid(kDayGrid) ? kDayGrid : kHourGrid;
  if (likely.is_on_grid(grid)) return false;
  if (is_rollup && !likely.is_on_grid(kFinestStepGrid)) return false;
  if (is_hour_of_date) return true;

  if (!named.is_dated() || !named.is_on_grid(grid)) return false;
  return std::abs(likely.dates[0] - named.dates[0]) < 2 * kDay * kMicros;
}

/// Replaces the column that is named as the time, if `likely` is better.
void compare_time_columns(SchemaDraft& draft, const ColumnStats& named, const ColumnStats& likely) {
  const bool is_hour_of_date = draft.is_filled(kTime) && draft.is_filled(kDate) && draft.binding(named)->is_hour;
  const bool holds_other_numbers = named.is_numeric() && !named.is_dated() && !is_hour_of_date;
  if (holds_other_numbers && !likely.is_on_grid(kDayGrid)) {
    replace_time_column(draft, named, likely, "does not contain dates");
  } else if (is_coarser_time(named, likely, draft.schema().is_rollup, is_hour_of_date)) {
    replace_time_column(draft, named, likely, "is less precise");
  } else if (!draft.schema().is_rollup && hardly_varies(named, likely)) {
    replace_time_column(draft, named, likely, "has almost the same value in every row");
  }
}

}  // namespace

void choose_time_column(SchemaDraft& draft) {
  const ColumnStats* time = draft.column_in(kTime);
  if (time != nullptr && draft.is_certain(*time)) {
    draft.schema().is_stamped_at_end = time->initial->is_end;
    return;
  }
  if (draft.is_settled(kTime) || draft.sample().rows < 2) return;
  const ColumnStats* date = draft.column_in(kDate);
  const bool has_both = time != nullptr && date != nullptr;
  if (draft.schema().is_rollup && has_both && is_time_of_writing(*time) && date->is_dated()) {
    replace_time_column(draft, *time, *date, "only says when each row of this rollup was written");
    return;
  }

  const ColumnStats* named = time != nullptr ? time : date;
  const ColumnStats* likely = find_likely_arrival_time(draft);
  if (likely != nullptr && !draft.schema().is_rollup) likely = prefer_exact_time(draft, *likely);
  if (likely == nullptr || likely == named) return;
  if (named == nullptr) {
    use_as_time(draft, *likely);
  } else {
    compare_time_columns(draft, *named, *likely);
  }
}

void find_relative_time_unit(SchemaDraft& draft) {
  const ColumnStats* time = draft.column_in(kTime);
  if (time == nullptr || !time->is_numeric()) return;

  // Two seconds in nanoseconds look like a Unix time, but the rows then seem to be years apart.
  if (time->is_dated()) {
    const auto [first, last] = std::ranges::minmax(time->dates);
    if (last - first < 365 * kDayGrid * kMicros) return;
  }
  static const std::map<double, std::string> names = {{0, ""}, {1, "s"}, {1e-3, "ms"}, {1e-6, "us"}, {1e-9, "ns"}};
  const double named = draft.binding(*time)->seconds_per_unit;
  draft.result().relative_time_unit = names.at(named > 0 ? named : draft.schema().writer_entry().time_unit);
}

void check_time_was_found(SchemaDraft& draft) {
  const bool has_time = draft.is_filled(kTime) || draft.is_filled(kDate) || draft.schema().is_stamped_at_end;
  if (has_time || draft.sample().has_prefixed_rows || draft.is_settled(kTime)) return;

  const auto likelihood = [&](const ColumnStats& column) {
    const std::optional<Binding> binding = draft.binding(column);
    if ((binding && binding->slot != kEnd) || column.times == 0 ||
        column.times < ColumnStats::kNearlyAll * column.filled)
      return 0;
    if (column.is_dated()) return 2;
    return has_word(column.words, "time at offset arrival start seconds elapsed when") ? 1 : 0;
  };
  const auto best = std::ranges::max_element(draft.stats(), {}, likelihood);
  if (best == draft.stats().end() || likelihood(*best) == 0) return;

  const bool lacks_unit = !best->is_dated() && find_time_unit(best->words) == 0;
  draft.doubt(fmt::format("no column is named like a time, but the column {} may contain the times", best->path()),
              fmt::format("if it does, add {}{}", format_column_flag("time", best->path()),
                          lacks_unit ? " --time-unit s, or use ms, us or ns if the times are not in seconds" : ""));
}

}  // namespace capplan::logs
