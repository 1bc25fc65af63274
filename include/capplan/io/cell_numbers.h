#pragma once

#include <string_view>

#include "capplan/util/numbers.h"

namespace capplan {

/// A number in a table's cell.
struct CellNumber {
  enum class State { kNumber, kMissing, kBad };
  State state = State::kBad;
  double value = 0;
  std::string_view unit;  ///< what follows the number
};

/// What a cell's commas and points can mean.
struct NumberStyle {
  bool decimal_comma = false;  ///< the file is separated by semicolons or tabs, so a comma may be a decimal mark
  bool whole = false;          ///< the value is a count, so three digits after a mark are thousands
};

/// Reads a number that is 0 or more as people and spreadsheets write it. Empty, NA, null and the like are missing.
CellNumber read_cell_number(std::string_view text, NumberStyle style);

}  // namespace capplan
