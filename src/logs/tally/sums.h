// The totals that are kept for a whole log, and for each of its slices.
#pragma once

#include <cstdint>

#include "logs/rows/rows.h"

namespace capplan::logs {

__extension__ using Uint128 = unsigned __int128;

/// Exact totals of some rows. They are integers, so that neither the order of the rows nor the threads change them.
struct Sums {
  std::uint64_t weight = 0;
  std::uint64_t prompt = 0;
  std::uint64_t with_prompt = 0;  ///< the weight of the requests whose prompt length is known
  std::uint64_t output = 0;
  std::uint64_t with_output = 0;  ///< the weight of the requests whose output length is known
  std::uint64_t uncached = 0;
  Uint128 residency = 0;  ///< the sum of output × (prompt + output), which a rollup cannot tell

  /// Returns what one row adds. The tokens of a rollup's step are those of the requests that did not fail.
  static Sums from_row(const Row& row, bool is_rollup) {
    const std::uint64_t requests = is_rollup ? row.weight - row.failed : 1;
    const std::uint64_t residency = !is_rollup && row.has_lengths() ? row.generated() * row.tokens() : 0;
    return {.weight = row.weight,
            .prompt = row.tokens() - row.generated(),
            .with_prompt = row.prompt >= 0 ? requests : 0,
            .output = row.generated(),
            .with_output = row.output >= 0 ? requests : 0,
            .uncached = row.uncached(),
            .residency = residency};
  }

  /// Adds the totals of other rows.
  void add(Sums more) {
    weight += more.weight;
    prompt += more.prompt;
    with_prompt += more.with_prompt;
    output += more.output;
    with_output += more.with_output;
    uncached += more.uncached;
    residency += more.residency;
  }

  /// Returns the mean prompt length, or nothing if none is known. `unit` is the requests in a weight of 1.
  [[nodiscard]] Maybe mean_prompt(double unit) const { return safe_divide(prompt, with_prompt * unit); }
  /// Returns the mean output length in the same way.
  [[nodiscard]] Maybe mean_output(double unit) const { return safe_divide(output, with_output * unit); }
};

}  // namespace capplan::logs
