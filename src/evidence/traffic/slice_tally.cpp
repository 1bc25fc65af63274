#include "evidence/traffic/slice_tally.h"

#include <cstring>

#include "capplan/core/encoding.h"

namespace capplan::logs {
namespace {

constexpr size_t kSpellingPlaces = 4096;
constexpr size_t kMostDistinctValues = 1'000'000;
constexpr const char* kOtherValues = "other";
constexpr std::array kBandNames = {"under 256",        "256 to 1,023",   "1,024 to 4,095", "4,096 to 16,383",
                                   "16,384 to 65,535", "65,536 or more", "unknown"};

std::string name_of_value(std::string_view text) {
  text = trim(text);
  return text.empty() ? "(none)" : valid_utf8(clipped(text, 200));
}

size_t hash_of(std::string_view text) {
  std::uint64_t hash = text.size();
  const auto mix = [&](std::uint64_t word) { hash = std::rotl((hash ^ word) * 0x9E3779B97F4A7C15, 24); };
  const auto word_at = [&](size_t at) {
    std::uint32_t word = 0;
    std::memcpy(&word, text.data() + at, sizeof word);
    return std::uint64_t{word};
  };
  if (text.size() < 4) {
    for (const char c : text) mix(c);
    return hash;
  }
  for (size_t at = 4; at + 8 <= text.size(); at += 4) mix(word_at(at));
  if (text.size() > 8) mix(word_at(text.size() - 8));
  mix(word_at(0) << 32 | word_at(text.size() - 4));
  return hash >> 12;
}

}  // namespace

SliceTally::SliceTally(Band band, Count bin_seconds, std::optional<KeptValues> kept)
    : band_(band),
      bin_seconds_(bin_seconds),
      kept_(std::move(kept)),
      spellings_(band == Band::kNone ? kSpellingPlaces : 0) {
  if (band == Band::kNone) return;
  for (const char* name : kBandNames) values_.push_back({name});
}

size_t SliceTally::band_of(const Row& row) const {
  const Count tokens = band_ == Band::kPrompt   ? row.prompt
                       : band_ == Band::kOutput ? row.output
                       : row.has_lengths()      ? row.prompt + row.output
                                                : kUnknownTokens;
  if (tokens < 0) return kBandNames.size() - 1;
  return std::min<size_t>((std::bit_width(static_cast<std::uint64_t>(tokens) | 0x80) - 7) / 2, kBandNames.size() - 2);
}

size_t SliceTally::add_spelling(std::string_view text, Spelling& place) {
  std::string name = name_of_value(text);
  if (kept_ && !kept_->contains(name)) name = kOtherValues;
  const auto [entry, fresh] = ids_.try_emplace(name, values_.size());
  if (fresh) values_.push_back({name});
  if (spellings_used_ < kSpellingPlaces / 2 && text.size() <= 200) {
    place = {std::string(text), static_cast<std::uint32_t>(entry->second), true};
    ++spellings_used_;
  }
  return entry->second;
}

inline size_t SliceTally::id_of(std::string_view text) {
  for (size_t place = hash_of(text);; ++place) {
    Spelling& spelling = spellings_[place % kSpellingPlaces];
    if (!spelling.used) return add_spelling(text, spelling);
    if (spelling.text == text) return spelling.id;
  }
}

void SliceTally::count_only(std::span<const Row> rows, std::span<const std::string_view> values) {
  for (size_t i = 0; i < rows.size() && !too_many_; ++i) {
    weights_[name_of_value(values[i])] += rows[i].weight;
    too_many_ = weights_.size() > kMostDistinctValues;
  }
  if (too_many_) weights_ = {};
}

void SliceTally::add(std::span<const Row> rows, std::span<const Sums> sums, std::span<const std::string_view> values,
                     bool rollup) {
  if (too_many_ || !weights_.empty()) return count_only(rows, values);
  std::vector<Bin>* bins = nullptr;
  Count start = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    const Row& row = rows[i];
    const size_t id = band_ == Band::kNone ? id_of(values[i]) : band_of(row);
    if (id >= kMostSlices && !kept_) {
      for (const Value& value : values_) weights_[value.name] = value.sums.weight;
      values_ = {};
      bins_ = {};
      return count_only(rows.subspan(i), values.subspan(i));
    }
    Value& value = values_[id];
    value.sums.add(sums[i]);
    if (band_ == Band::kNone && !rollup) {
      if (row.prompt >= 0) value.prompt.add(row.prompt);
      if (row.output >= 0) value.output.add(row.output);
    }
    if (bins == nullptr || row.second < start || row.second >= start + bin_seconds_) {
      start = divide_down(row.second, bin_seconds_) * bin_seconds_;
      bins = &bins_[start];
    }
    if (id >= bins->size()) {
      bins->reserve(values_.size());
      bins->resize(values_.size());
    }
    (*bins)[id].weight += row.weight;
    (*bins)[id].tokens += sums[i].prompt + sums[i].output;
  }
}

std::optional<KeptValues> SliceTally::largest_values() const {
  if (weights_.empty()) return std::nullopt;
  std::vector<std::pair<std::uint64_t, std::string_view>> ranked;
  ranked.reserve(weights_.size());
  for (const auto& [name, weight] : weights_) ranked.emplace_back(~weight, name);
  std::ranges::partial_sort(ranked, ranked.begin() + kMostSlices);
  KeptValues kept;
  for (size_t i = 0; i < kMostSlices; ++i) kept.emplace(ranked[i].second);
  return kept;
}

Slicing SliceTally::summarize(const Sums& all, double unit, double seconds) const {
  Slicing slicing{.is_length_band = band_ != Band::kNone, .bin_seconds = seconds};
  for (const Value& value : values_) {
    const Sums& sums = value.sums;
    slicing.slices.push_back({value.name,
                              sums.weight * unit,
                              0.0,
                              std::nullopt,
                              over(sums.uncached, all.uncached),
                              over(sums.output, all.output),
                              over(static_cast<double>(sums.residency), static_cast<double>(all.residency)),
                              {sums.mean_prompt(unit), value.prompt},
                              {sums.mean_output(unit), value.output}});
  }
  for (const auto& [start, bins] : bins_) {
    std::uint64_t together = 0;
    for (size_t id = 0; id < bins.size(); ++id) {
      if (bins[id].weight == 0) continue;
      Slice& slice = slicing.slices[id];
      together += bins[id].weight;
      slice.peak_rps = std::max(*slice.peak_rps, bins[id].weight * unit / seconds);
      if (bins[id].tokens > 0) slice.peak_tps = std::max(slice.peak_tps.value_or(0), bins[id].tokens / seconds);
      if (band_ != Band::kNone) continue;
      slice.requests_per_bin.add(to_count(bins[id].weight * unit + 0.5));
      if (bins[id].tokens > 0) slice.tokens_per_bin.add(bins[id].tokens);
    }
    slicing.peak_of_sum = std::max(slicing.peak_of_sum, together * unit / seconds);
  }
  std::erase_if(slicing.slices, [](const Slice& slice) { return slice.requests == 0; });
  if (band_ == Band::kNone)
    std::ranges::sort(slicing.slices, {},
                      [](const Slice& s) { return std::pair(-s.requests, std::string_view(s.name)); });
  for (const Slice& slice : slicing.slices) slicing.sum_of_peaks += *slice.peak_rps;
  return slicing;
}

}  // namespace capplan::logs
