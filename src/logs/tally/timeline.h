#pragma once

#include <map>
#include <memory>
#include <unordered_map>

#include "logs/rows/rows.h"

namespace capplan::logs {

/// How the times that have requests lie to each other.
struct Spacing {
  double times = 0;
  Count usual = 0;    ///< the most common distance, in seconds
  double share = 0;   ///< of the distances, those that are the usual one
  Count divisor = 0;  ///< of all distances
};

/// The requests of a second, a step or a window, and their tokens.
struct Load {
  std::uint64_t weight = 0;
  std::uint64_t uncached = 0;
  std::uint64_t output = 0;
  std::uint64_t without_prompt = 0;  ///< the weight of the requests whose prompt length is unknown
  std::uint64_t without_output = 0;

  void operator+=(const Load& more) {
    weight += more.weight;
    uncached += more.uncached;
    output += more.output;
    without_prompt += more.without_prompt;
    without_output += more.without_output;
  }
  void operator-=(const Load& less) {
    weight -= less.weight;
    uncached -= less.uncached;
    output -= less.output;
    without_prompt -= less.without_prompt;
    without_output -= less.without_output;
  }
};

/// When the requests and their tokens came. Memory grows with the time that is covered, and not with the rows.
class Timeline {
 public:
  static constexpr Count kPageSeconds = 300;

  void add(const Batch& batch, bool rollup);

  /// Calls visit(second, load) in order, for each step of a rollup or each second with requests. Between busy
  /// seconds it visits idle ones too, since that is faster than telling them apart.
  template <typename Visit>
  void each_second(Visit visit) const {
    for (const auto& [second, load] : steps_) visit(second, load);
    for (const auto& [start, page] : sorted_pages()) visit_page(*page, start, visit);
  }

  /// The requests of a per-request log, from one second up to another.
  [[nodiscard]] std::uint64_t requests_between(Count from, Count until) const;

  /// Adds the rows of each day to `days`.
  void count_days(std::map<Count, double>& days) const;
  [[nodiscard]] Spacing spacing() const;
  [[nodiscard]] Count first_micros() const { return first_micros_; }
  [[nodiscard]] Count last_micros() const { return last_micros_; }

 private:
  /// The load of one second in 12 bytes, because a month has 2.6 million of them.
  struct PackedLoad {
    std::uint32_t uncached = 0;
    std::uint32_t output = 0;
    /// The low 16 bits count requests, the next 8 those without a prompt length, and the top 8 those without an output
    /// length. One addition serves all three.
    std::uint32_t counts = 0;

    static PackedLoad pack(const Row& row);
    /// Whether another request might overflow one of the sums.
    [[nodiscard]] bool is_full() const { return (((uncached | output) & 0x8000'0000) | (counts & 0x8080'8000)) != 0; }
    [[nodiscard]] Load unpack() const { return {counts & 0xFFFF, uncached, output, counts >> 16 & 0xFF, counts >> 24}; }
  };
  struct ListedLoad {
    std::uint32_t second = 0;  ///< within the page
    PackedLoad load;
  };

  /// Five minutes of a request log. The load of a second is the sum of its place in `seconds` and its entries in
  /// `listed`, which holds the requests of a quiet page, and the load of any second that has filled up.
  struct Page {
    std::vector<ListedLoad> listed;
    std::unique_ptr<std::array<PackedLoad, kPageSeconds>> seconds;  ///< null while the page has few requests
    std::uint64_t rows = 0;

    /// Adds the first rows for as long as they lie in the page, which begins at `start`, and returns how many.
    size_t add(std::span<const Row> more, Count start);
    void add_to_second(std::uint32_t second, PackedLoad request);
    void move_to_list(std::uint32_t second);
    /// Moves the listed requests into `seconds`.
    void make_seconds();
  };

  template <typename Visit>
  void visit_page(const Page& page, Count start, Visit& visit) const {
    std::vector<ListedLoad> listed = page.listed;
    std::ranges::sort(listed, {}, &ListedLoad::second);
    auto next = listed.begin();
    const Count end = std::min(kPageSeconds, divide_down(last_micros_, kMicros) + 1 - start);
    for (Count i = std::max<Count>(0, divide_down(first_micros_, kMicros) - start); i < end; ++i) {
      Load load;
      if (page.seconds) {
        load = (*page.seconds)[i].unpack();
      } else if (next != listed.end()) {
        i = next->second;
      } else {
        break;
      }
      for (; next != listed.end() && next->second == i; ++next) load += next->load.unpack();
      visit(start + i, load);
    }
  }

  void add_requests(std::span<const Row> rows);
  [[nodiscard]] std::vector<std::pair<Count, const Page*>> sorted_pages() const;

  std::unordered_map<Count, Page> pages_;
  std::map<Count, Load> steps_;
  Count first_micros_ = std::numeric_limits<Count>::max();
  Count last_micros_ = std::numeric_limits<Count>::min();
};

}  // namespace capplan::logs
