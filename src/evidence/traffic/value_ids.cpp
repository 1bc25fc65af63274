#include "evidence/traffic/value_ids.h"

#include "capplan/core/encoding.h"
#include "evidence/traffic/words.h"

namespace capplan::logs {
namespace {

constexpr size_t kMostDistinctValues = 1'000'000;
constexpr size_t kLongestValue = 200;

std::array<std::uint64_t, 2> head_of(std::string_view text) {
  if (text.empty()) return {};
  return {first_bytes(word_at(&text.front()), std::min<size_t>(text.size(), 8)),
          first_bytes(word_at(text.data() + 8), std::clamp<size_t>(text.size(), 8, 16) - 8)};
}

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

inline IdCache::Entry& IdCache::place_of(std::string_view text) {
  constexpr std::uint64_t kOdd = 0x9E3779B97F4A7C15;
  const auto head = head_of(text);
  std::uint64_t hash = std::rotl(head[0] * kOdd, 32) ^ head[1];
  for (size_t at = 16; at < text.size(); at += 8)
    hash = std::rotl(hash * kOdd, 32) ^ first_bytes(word_at(text.data() + at), std::min<size_t>(8, text.size() - at));
  for (size_t place = hash * kOdd >> (64 - std::countr_zero(entries_.size()));; ++place) {
    Entry& entry = entries_[place & (entries_.size() - 1)];
    const bool same_head = ((entry.head[0] ^ head[0]) | (entry.head[1] ^ head[1]) | (entry.size ^ text.size())) == 0;
    if (entry.text == nullptr || (same_head && (text.size() <= 16 || text == std::string_view(entry.text, entry.size))))
      return entry;
  }
}

[[gnu::noinline]] std::uint32_t IdCache::learn(std::string_view text, std::uint64_t weight, ValueIds& ids) {
  const std::uint32_t id = ids.id_of(text, weight);
  if (id == ValueIds::kUnnumbered || text.size() > kLongestValue || texts_.size() > 2 * kMostSlices) return id;
  if (8 * texts_.size() >= entries_.size()) {  // sparse, because each collision is a mispredicted branch
    for (const Entry& entry : std::exchange(entries_, std::vector<Entry>(2 * entries_.size()))) {
      if (entry.text != nullptr) place_of({entry.text, entry.size}) = entry;
    }
  }
  place_of(text) = {head_of(text), texts_.emplace_back(std::string(text) + std::string(16, ' ')).data(),
                    static_cast<std::uint32_t>(text.size()), id};
  return id;
}

std::uint32_t IdCache::id_of(std::string_view text, std::uint64_t weight, ValueIds& ids) {
  const Entry& entry = place_of(text);
  return entry.text != nullptr ? entry.id : learn(text, weight, ids);
}

}  // namespace capplan::logs
