#pragma once

#include <set>
#include <span>
#include <unordered_map>

#include "evidence/traffic/sums.h"

namespace capplan::logs {

constexpr size_t kMostSlices = 1000;
using KeptValues = std::set<std::string, std::less<>>;

/// The totals and fixed bins of each value of one column, or of each band of a length.
class SliceTally {
 public:
  enum class Band { kNone, kPrompt, kOutput, kContext };

  /// With `kept`, every other value counts as "other".
  SliceTally(Band band, Count bin_seconds, std::optional<KeptValues> kept);

  /// `sums` has what each of the rows adds, and `values` its value.
  void add(std::span<const Row> rows, std::span<const Sums> sums, std::span<const std::string_view> values,
           bool rollup);

  /// Past kMostSlices only the values are counted. The largest of them, for a second reading.
  [[nodiscard]] std::optional<KeptValues> largest_values() const;
  [[nodiscard]] size_t distinct() const { return weights_.size(); }
  [[nodiscard]] bool has_too_many_values() const { return too_many_; }
  /// `unit` is the requests in one of a row's weight, and `seconds` what a bin's count is divided by.
  [[nodiscard]] Slicing summarize(const Sums& all, double unit, double seconds) const;

 private:
  struct Value {
    std::string name;
    Sums sums;
    Histogram prompt{.bits = 2};
    Histogram output{.bits = 2};
  };
  struct Bin {
    std::uint64_t weight = 0;
    std::uint64_t tokens = 0;
  };
  struct Spelling {
    std::string text;
    std::uint32_t id = 0;
    bool used = false;
  };

  [[nodiscard]] size_t band_of(const Row& row) const;
  size_t id_of(std::string_view text);
  size_t add_spelling(std::string_view text, Spelling& place);
  void count_only(std::span<const Row> rows, std::span<const std::string_view> values);

  Band band_;
  Count bin_seconds_;
  std::optional<KeptValues> kept_;
  std::vector<Value> values_;
  std::map<std::string, size_t> ids_;
  std::vector<Spelling> spellings_;  ///< a cache in front of ids_, by open addressing
  size_t spellings_used_ = 0;
  std::unordered_map<Count, std::vector<Bin>> bins_;
  std::unordered_map<std::string, std::uint64_t> weights_;  ///< in place of all the above, past kMostSlices
  bool too_many_ = false;
};

}  // namespace capplan::logs
