// Finds the requests that a log has more than once: rows that share an id, spans that repeat the usage of a span inside
// them, and files that overlap. A first pass marks a sample of the rows. Only a log whose sample has repeats is read
// again to mark them all.
#pragma once

#include <limits>
#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "logs/row_marks.h"

namespace capplan::logs {

/// The name of a file, a fingerprint of its first bytes, and the times that it covers.
struct FileSpan {
  std::string name;
  std::string head_digest;
  Count first_micros = std::numeric_limits<Count>::max();
  Count last_micros = std::numeric_limits<Count>::min();
};

/// Returns whether two files start alike and have names that only compression or copying has changed, such as
/// "day1.csv" and "day1 (2).csv.gz".
bool is_copy_of(const FileSpan& a, const FileSpan& b);

/// Tells the next pass which rows to leave out, and which to move to the time of their request's first line.
struct Repeats {
  /// Stands for the time of a row that is left out.
  static constexpr Count kDropped = std::numeric_limits<Count>::min();

  std::unordered_map<std::uint64_t, Count> time_by_place;  ///< in microseconds, by RowPlace::packed
  /// By file, the first and the last microsecond of each period whose rows another file has too.
  std::multimap<size_t, std::pair<Count, Count>> overlaps;
  Strings repairs;  ///< sentences that tell the user of all this

  /// Returns whether every row counts as it stands.
  [[nodiscard]] bool empty() const { return time_by_place.empty() && overlaps.empty(); }
  /// Returns the time at which the row at `place` counts, which is mostly its own `micros`, or else kDropped.
  [[nodiscard]] Count find_time(RowPlace place, Count micros) const;
};

/// Returns the repeats among the marks, which it sorts.
Repeats find_repeats(std::vector<RowMark>& marks, const std::vector<FileSpan>& files);

}  // namespace capplan::logs
