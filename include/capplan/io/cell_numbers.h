// Reads the numbers in the cells of logs and tables, which spreadsheets write differently in each country.
#pragma once

#include <string_view>

#include "capplan/util/numbers.h"

namespace capplan {

/// What a cell that should hold a number turned out to hold.
struct CellNumber {
  enum class State { kNumber, kMissing, kBad };

  State state = State::kBad;
  double value = 0;
  std::string_view unit;  ///< whatever follows the number, as a view of the cell's text
};

/// What is known about a cell, which decides whether "1,234" and "1.234" have a decimal mark or thousands.
struct NumberStyle {
  bool decimal_comma = false;  ///< the file is separated by semicolons or tabs, so a comma may be a decimal mark
  bool whole = false;          ///< the value is a count, so three digits after a mark are thousands
};

/// Reads a number of 0 or more, such as "1,234.5", "1.234,5", "1 234", "1e3" or "250 ms". An empty cell, "NA", "null"
/// and the like are missing. Anything else is bad, and so are a negative number and one that is ambiguous.
CellNumber read_cell_number(std::string_view text, NumberStyle style);

}  // namespace capplan
