#pragma once

#include <span>

#include "logs/columns/columns.h"

namespace capplan::logs {

/// Neighbouring lines with the same columns, split into their fields.
struct FieldTable {
  /// So few that they stay in the processor's first cache.
  static constexpr size_t kMostLines = 64;

  std::span<const std::pair<size_t, Binding>> bound;  ///< field and slot; of a slot's fields the best counts
  size_t width = 0;
  std::vector<std::string_view> fields;  ///< line after line; there may be more than those
  size_t lines = 0;
  size_t first_line = 0;  ///< within the chunk

  [[nodiscard]] const std::string_view* line(size_t index) const { return fields.data() + index * width; }
};

/// Puts `text` in the cell, unless a better column has filled it.
inline void fill_cell(Cell& cell, std::string_view text, const Binding& binding) {
  if (cell.binding == nullptr || (!text.empty() && (cell.text.empty() || binding.rank < cell.binding->rank)))
    cell = {text, &binding};
}

}  // namespace capplan::logs
