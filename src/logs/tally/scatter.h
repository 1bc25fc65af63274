// The loop with which the tallies add each row to a counter that depends on the row.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace capplan::logs {

/// Calls visit(row, indexes[row]) for each row.
///
/// Most clouds turn off the processor's speculative store bypass. A load then waits until the addresses of all earlier
/// stores are known, so in a plain loop each index would wait for the store that depends on the one before. This loads
/// four indexes at a time. For the same reason, the tallies first work out every row's index, and then add.
template <typename Visit>
[[gnu::always_inline]] inline void scatter_rows(std::span<const std::uint16_t> indexes, Visit visit) {
  size_t row = 0;
  for (; row + 4 <= indexes.size(); row += 4) {
    const std::array<size_t, 4> four = {indexes[row], indexes[row + 1], indexes[row + 2], indexes[row + 3]};
    for (size_t i = 0; i < four.size(); ++i) visit(row + i, four[i]);
  }
  for (; row < indexes.size(); ++row) visit(row, indexes[row]);
}

}  // namespace capplan::logs
