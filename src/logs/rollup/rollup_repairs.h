// The steps by which the series of a rollup become counts that add up. rollup.cpp runs them in order.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "logs/rollup/rollup.h"

namespace capplan::logs {

/// Deals with the times that a series has more than once. Where most times have one row, a second row is the hour that
/// clocks repeat, which is moved to its place, or a copy, which is dropped. Where most have several, they are parts
/// without a label, and stay. Returns the number of copies. Throws InputError, placed at `source`, if an hour is there
/// twice and its zone is unknown.
Count resolve_repeated_times(RollupSeries& series, bool assumed_utc, const std::string& source);

/// Counts once the rows that two files share. Files that only cover the same time are two services, and add up.
void drop_overlapping_rows(Rollup& rollup, const std::vector<FileSpan>& files);

/// Replaces the readings of each counter with its increases. Throws InputError, placed at `source`, if a count only
/// rises and nothing tells whether it is a counter.
void convert_counters(Rollup& rollup, const std::string& source);

/// Drops the rows of a series that is the total of others in its file, by its name or by its values.
void drop_total_series(Rollup& rollup);

/// Gives each row the seconds that it covers, unless it has them. They stay 0 if the rollup has only one time.
void infer_row_lengths(std::vector<RollupSeries>& series);

/// Finds the step that all rows are multiples of, and moves each row to the nearest time of that grid.
void align_to_common_step(Rollup& rollup);

/// Splits series that are ordered by file into one run for each file.
std::vector<std::span<RollupSeries>> group_by_file(std::vector<RollupSeries>& series);

/// Converts seconds to the length of a row, with a cap that keeps a stray time from overflowing it.
std::int32_t to_row_length(Count seconds);

/// Adds a sentence for the user, unless the list has it or is long already. Many series may have the same fault.
void add_note_once(Strings& notes, const std::string& sentence);

}  // namespace capplan::logs
