#pragma once

#include "logs/rows/rows.h"

namespace capplan::logs {

__extension__ using Wide = unsigned __int128;

/// Exact totals of some rows. Integers only, so that neither the order of the rows nor the threads change them.
struct Sums {
  std::uint64_t weight = 0;
  std::uint64_t prompt = 0;
  std::uint64_t with_prompt = 0;  ///< the weight behind `prompt`
  std::uint64_t output = 0;
  std::uint64_t with_output = 0;
  std::uint64_t uncached = 0;
  Wide residency = 0;  ///< Σ output × (prompt + output)

  /// What one row adds.
  static Sums of(const Row& row, bool rollup) {
    const std::uint64_t served = rollup ? row.weight - row.failed : 1;
    return {row.weight,
            row.tokens() - row.generated(),
            row.prompt >= 0 ? served : 0,
            row.generated(),
            row.output >= 0 ? served : 0,
            row.uncached(),
            !rollup && row.has_lengths() ? row.generated() * row.tokens() : 0};
  }

  void add(Sums more) {
    weight += more.weight;
    prompt += more.prompt;
    with_prompt += more.with_prompt;
    output += more.output;
    with_output += more.with_output;
    uncached += more.uncached;
    residency += more.residency;
  }

  /// `unit` is the requests in one of `weight`.
  [[nodiscard]] Maybe mean_prompt(double unit) const { return over(prompt, with_prompt * unit); }
  [[nodiscard]] Maybe mean_output(double unit) const { return over(output, with_output * unit); }
};

}  // namespace capplan::logs
