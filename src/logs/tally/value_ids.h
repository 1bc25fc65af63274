#pragma once

#include <deque>
#include <mutex>
#include <set>
#include <span>
#include <unordered_map>

#include "logs/rows/rows.h"

namespace capplan::logs {

constexpr size_t kMostSlices = 1000;
using KeptValues = std::set<std::string, std::less<>>;

/// Numbers the values of one column, for all threads. Values past the first kMostSlices share one number and are
/// only counted, which tells a second reading which to keep.
class ValueIds {
 public:
  static constexpr std::uint32_t kUnnumbered = kMostSlices + 1;

  /// With `kept`, every other value is "other".
  explicit ValueIds(std::optional<KeptValues> kept) : kept_(std::move(kept)) {}

  std::uint32_t id_of(std::string_view text, std::uint64_t weight);

  [[nodiscard]] const Strings& names() const { return names_; }
  [[nodiscard]] size_t unnumbered() const { return unnumbered_.size(); }
  [[nodiscard]] bool has_too_many() const { return too_many_; }
  /// The largest values, if there are unnumbered ones. `weights` are those of the numbered.
  [[nodiscard]] std::optional<KeptValues> largest(std::span<const std::uint64_t> weights) const;

 private:
  std::mutex mutex_;
  std::optional<KeptValues> kept_;
  std::unordered_map<std::string, std::uint32_t> ids_;
  Strings names_;
  std::unordered_map<std::string, std::uint64_t> unnumbered_;
  bool too_many_ = false;
};

/// One thread's memory of those numbers, by open addressing.
class IdCache {
 public:
  /// Puts in `found` the number of each row's value in one of the batch's `columns`.
  void find(const Batch& batch, size_t column, size_t columns, ValueIds& ids, std::span<std::uint16_t> found);

 private:
  struct Entry {
    std::array<std::uint64_t, 2> head{};  ///< the first 16 bytes
    const char* text = nullptr;
    std::uint32_t size = 0;
    std::uint32_t id = 0;

    [[nodiscard]] bool starts_as(std::array<std::uint64_t, 2> other, size_t other_size) const {
      return ((head[0] ^ other[0]) | (head[1] ^ other[1]) | (size ^ other_size)) == 0;
    }
  };
  /// Few of the places are taken, because each collision is a mispredicted branch.
  static constexpr int kPlaceBits = 14;

  static size_t first_place(std::uint64_t hash);
  std::uint16_t& place_of(std::string_view text);
  std::uint32_t id_of(std::string_view text, std::uint64_t weight, ValueIds& ids);

  std::vector<std::uint16_t> places_ = std::vector<std::uint16_t>(1 << kPlaceBits);  ///< an entry's index; 0 is free
  std::vector<Entry> entries_ = std::vector<Entry>(1);
  std::deque<std::string> texts_;
};

}  // namespace capplan::logs
