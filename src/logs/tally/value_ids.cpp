#include "logs/tally/value_ids.h"

#include "capplan/util/encoding.h"
#include "logs/rows/words.h"

namespace capplan::logs {
namespace {

constexpr size_t kMostDistinctValues = 1'000'000;
constexpr size_t kLongestValue = 200;

std::array<std::uint64_t, 2> head_of(std::string_view text) {
  static constexpr auto kMasks = [] {
    std::array<std::array<std::uint64_t, 2>, 17> masks{};
    for (size_t size = 1; size < masks.size(); ++size) {
      masks.at(size) = masks.at(size - 1);
      masks.at(size).at((size - 1) / 8) |= std::uint64_t{0xFF} << (size - 1) % 8 * 8;
    }
    return masks;
  }();
  if (text.empty()) return {};
  const auto& mask = kMasks[std::min<size_t>(text.size(), 16)];
  return {word_at(&text.front()) & mask[0], word_at(text.data() + 8) & mask[1]};
}

constexpr std::uint64_t kOddNumber = 0x9E3779B97F4A7C15;
std::uint64_t hash_with(std::uint64_t hash, std::uint64_t word) { return std::rotl(hash * kOddNumber, 32) ^ word; }

}  // namespace

std::uint32_t ValueIds::id_of(std::string_view text, std::uint64_t weight) {
  std::string name = trim(text).empty() ? "(none)" : valid_utf8(clipped(trim(text), kLongestValue));
  if (kept_ && !kept_->contains(name)) name = "other";
  const std::scoped_lock lock(mutex_);
  if (const auto known = ids_.find(name); known != ids_.end()) return known->second;
  if (kept_ || names_.size() < kMostSlices) {
    names_.push_back(name);
    return ids_[name] = names_.size() - 1;
  }
  if (!too_many_) unnumbered_[name] += weight;
  if (unnumbered_.size() + kMostSlices > kMostDistinctValues) {
    too_many_ = true;
    unnumbered_ = {};
  }
  return kUnnumbered;
}

std::optional<KeptValues> ValueIds::largest(std::span<const std::uint64_t> weights) const {
  if (unnumbered_.empty()) return std::nullopt;
  std::vector<std::pair<std::uint64_t, std::string_view>> ranked;
  ranked.reserve(names_.size() + unnumbered_.size());
  for (size_t id = 0; id < names_.size(); ++id) ranked.emplace_back(~weights[id], names_[id]);
  for (const auto& [name, weight] : unnumbered_) ranked.emplace_back(~weight, name);
  std::ranges::partial_sort(ranked, ranked.begin() + kMostSlices);
  KeptValues kept;
  for (size_t i = 0; i < kMostSlices; ++i) kept.emplace(ranked[i].second);
  return kept;
}

inline size_t IdCache::first_place(std::uint64_t hash) { return hash * kOddNumber >> (64 - kPlaceBits); }

inline std::uint16_t& IdCache::place_of(std::string_view text) {
  const auto head = head_of(text);
  std::uint64_t hash = hash_with(head[0], head[1]);
  for (size_t at = 16; at < text.size(); at += 8)
    hash = hash_with(hash, first_bytes(word_at(text.data() + at), std::min<size_t>(8, text.size() - at)));
  for (size_t place = first_place(hash);; place = (place + 1) % (1 << kPlaceBits)) {
    const Entry& entry = entries_[places_[place]];
    if (places_[place] == 0 ||
        (entry.starts_as(head, text.size()) && (text.size() <= 16 || text == std::string_view(entry.text, entry.size))))
      return places_[place];
  }
}

[[gnu::noinline]] std::uint32_t IdCache::id_of(std::string_view text, std::uint64_t weight, ValueIds& ids) {
  std::uint16_t& place = place_of(text);
  if (place != 0) return entries_[place].id;
  const std::uint32_t id = ids.id_of(text, weight);
  if (id == ValueIds::kUnnumbered || text.size() > kLongestValue || texts_.size() > 2 * kMostSlices) return id;
  place = entries_.size();
  entries_.push_back({head_of(text), texts_.emplace_back(text).data(), static_cast<std::uint32_t>(text.size()), id});
  return id;
}

void IdCache::find(const Batch& batch, size_t column, size_t columns, ValueIds& ids, std::span<std::uint16_t> found) {
  const std::string_view* text = batch.values.data() + column;
  for (size_t i = 0; i < found.size(); ++i) {
    const std::string_view value = text[i * columns];
    // Most values are short, known, and in the first place that is tried.
    if (value.size() - 1 < 16) {
      const auto head = head_of(value);
      const Entry& entry = entries_[places_[first_place(hash_with(head[0], head[1]))]];
      found[i] = entry.id;
      if (entry.starts_as(head, value.size())) continue;
    }
    found[i] = id_of(value, batch.rows[i].weight, ids);
  }
}

}  // namespace capplan::logs
