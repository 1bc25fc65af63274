// Turns one row of a table of benchmark runs into a Run.
#pragma once

#include <string>
#include <string_view>

#include "benchmarks/formats/table_columns.h"

namespace capplan::benchmark {

/// The cells of one row, as text.
struct TableRow {
  Strings cells;
  long line = 0;
  bool well_quoted = true;
};

/// What the numbers of a whole table show about the meaning of its points and commas.
struct NumberNotation {
  char separator = ',';  ///< The character between the fields.
  bool has_decimal_commas = false;
  bool has_decimal_points = false;

  /// Notes the decimal mark of a cell that leaves no doubt about it. "0,5" does, but "1,500" may be 1500.
  void learn(std::string_view cell);
};

/// Reads the run in a row of the file at `path`. Throws InputError, with the row's line, if the row is incomplete, has
/// no load, or has a number that is malformed, ambiguous or without a unit.
Run read_table_row(const TableColumns& columns, const TableRow& row, const NumberNotation& notation,
                   const std::string& path);

}  // namespace capplan::benchmark
