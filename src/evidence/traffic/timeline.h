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
  };

  void add(const Batch& batch, bool rollup);

  /// Calls visit(second, weight) in order, for each second with requests or each step of a rollup.
  template <typename Visit>
  void each_count(Visit visit) const {
    for (const auto& [second, step] : steps_) visit(second, step.weight);
    Page unpacked;
    for (const auto& [start, stored] : sorted_pages()) {
      const Page& page = stored->as_page(unpacked);
      for (Count i = 0; i < kPageSeconds; ++i) {
        if (page.requests[i] > 0) visit(start + i, page.requests[i]);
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
    void add(size_t second, std::uint64_t uncached, std::uint64_t output) {
      ++requests[second];
      tokens[second / kTokenSeconds].uncached += uncached;
      tokens[second / kTokenSeconds].output += output;
    }
  };

  /// A page with few requests only lists them.
  struct StoredPage {
    std::vector<std::array<std::uint32_t, 3>> few;  ///< the arguments of Page::add
    std::unique_ptr<Page> many;
    std::uint64_t rows = 0;
    [[nodiscard]] const Page& as_page(Page& scratch) const;
  };
  struct Step {
    std::uint64_t weight = 0;
    Tokens tokens;
  };

  [[nodiscard]] std::vector<std::pair<Count, const StoredPage*>> sorted_pages() const;

  std::unordered_map<Count, StoredPage> pages_;
  std::map<Count, Step> steps_;
  Count first_micros_ = std::numeric_limits<Count>::max();
  Count last_micros_ = std::numeric_limits<Count>::min();
};

}  // namespace capplan::logs
