#pragma once

#include <map>
#include <memory>
#include <unordered_map>

#include "evidence/traffic/rows.h"

namespace capplan::logs {

/// How the times that have requests lie to each other.
struct Spacing {
  double times = 0;
  Count usual = 0;    ///< the most common distance, in seconds
  double share = 0;   ///< of the distances, those that are the usual one
  Count divisor = 0;  ///< of all distances
};

/// When the requests came. Memory grows with the time that is covered, and not with the rows.
class Timeline {
 public:
  static constexpr Count kPageSeconds = 300;
  static constexpr Count kTokenSeconds = 10;

  struct Tokens {
    std::uint64_t uncached = 0;
    std::uint64_t output = 0;

    void add(Tokens more) { *this = {uncached + more.uncached, output + more.output}; }
  };

  void add(const Batch& batch, bool rollup);

  /// Calls visit(second, weight) in order, for each step of a rollup or each second with requests. Between busy
  /// seconds it visits idle ones too, since that is faster than telling them apart.
  template <typename Visit>
  void each_second(Visit visit) const {
    for (const auto& [second, step] : steps_) visit(second, step.weight);
    Page unpacked;
    for (const auto& [start, stored] : sorted_pages()) {
      const Page& page = stored->as_page(unpacked);
      const Count end = std::min(kPageSeconds, divide_down(last_micros_, kMicros) + 1 - start);
      const bool is_busy = stored->many != nullptr;
      for (Count i = std::max<Count>(0, divide_down(first_micros_, kMicros) - start); i < end; ++i) {
        if (is_busy || page.requests[i] > 0) visit(start + i, page.requests[i]);
      }
    }
  }

  /// The requests of a per-request log, from one second up to another.
  [[nodiscard]] std::uint64_t requests_between(Count from, Count until) const;

  /// Calls visit(second, tokens) likewise, for per-request logs in steps of kTokenSeconds.
  template <typename Visit>
  void each_tokens(Visit visit) const {
    for (const auto& [second, step] : steps_) visit(second, step.tokens);
    Page unpacked;
    for (const auto& [start, stored] : sorted_pages()) {
      const Page& page = stored->as_page(unpacked);
      for (Count i = 0; i < kPageSeconds / kTokenSeconds; ++i) visit(start + i * kTokenSeconds, page.tokens[i]);
    }
  }

  /// Adds the rows of each day to `days`.
  void count_days(std::map<Count, double>& days) const;
  [[nodiscard]] Spacing spacing() const;
  [[nodiscard]] Count first_micros() const { return first_micros_; }
  [[nodiscard]] Count last_micros() const { return last_micros_; }

 private:
  struct Page {
    std::array<std::uint32_t, kPageSeconds> requests{};
    std::array<Tokens, kPageSeconds / kTokenSeconds> tokens{};
    /// Adds the first rows, while they are in one step of tokens, and returns how many. The page begins at `start`.
    size_t add_step(std::span<const Row> rows, Count start);
  };

  /// A page with few requests only lists them.
  struct StoredPage {
    std::vector<std::array<std::uint32_t, 3>> few;  ///< the second in the page, uncached and output tokens
    std::unique_ptr<Page> many;
    std::uint64_t rows = 0;
    /// Adds one or more of the first rows, and returns how many.
    size_t add_some(std::span<const Row> more, Count start);
    [[nodiscard]] const Page& as_page(Page& scratch) const;
  };
  struct Step {
    std::uint64_t weight = 0;
    Tokens tokens;
  };

  void add_requests(std::span<const Row> rows);
  [[nodiscard]] std::vector<std::pair<Count, const StoredPage*>> sorted_pages() const;

  std::unordered_map<Count, StoredPage> pages_;
  std::map<Count, Step> steps_;
  Count first_micros_ = std::numeric_limits<Count>::max();
  Count last_micros_ = std::numeric_limits<Count>::min();
};

}  // namespace capplan::logs
