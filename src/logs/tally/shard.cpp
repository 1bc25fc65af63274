#include "logs/tally/shard.h"

#include "logs/rows/words.h"

namespace capplan::logs {
namespace {

constexpr size_t kUnknownLength = LengthCounts<6>::kUnknown;

/// Histogram::bucket_of(tokens, 6), which is looked up for all but the longest.
class FineBuckets {
 public:
  FineBuckets() {
    for (size_t tokens = 0; tokens < table_.size(); ++tokens) table_.at(tokens) = Histogram::bucket_of(tokens, 6);
  }
  [[nodiscard]] size_t of(Count tokens) const {
    if (static_cast<size_t>(tokens) < table_.size()) return table_[tokens];
    return tokens < 0 ? kUnknownLength : Histogram::bucket_of(tokens, 6);
  }

 private:
  std::array<std::uint16_t, 32'768> table_{};
};

const FineBuckets& fine_buckets() {
  static const FineBuckets buckets;
  return buckets;
}

struct WiderBuckets {
  std::uint8_t coarse;
  std::uint8_t band;
};

/// For each fine bucket.
const auto& wider_buckets() {
  static const auto table = [] {
    std::array<WiderBuckets, kUnknownLength + 1> all{};
    const Histogram fine{.largest = ~std::uint64_t{0}};
    for (size_t bucket = 0; bucket < kUnknownLength; ++bucket) {
      const auto tokens = static_cast<std::uint64_t>(fine.value_of(bucket));
      all.at(bucket) = {static_cast<std::uint8_t>(Histogram::bucket_of(tokens, 2)),
                        std::min<std::uint8_t>((std::bit_width(tokens | 0x80) - 7) / 2, kBands - 2)};
    }
    all.back() = {LengthCounts<2>::kUnknown, kBands - 1};
    return all;
  }();
  return table;
}

template <typename Length>
void count_lengths(std::span<const Row> rows, Length length_of, size_t which, LengthCounts<6>& counts,
                   Shard::Places& places) {
  for (auto* each : {&places.ids, &places.coarse.at(which), &places.bands.at(which)}) each->resize(rows.size());
  std::uint16_t* const fine = places.ids.data();
  std::uint16_t* const coarse = places.coarse.at(which).data();
  std::uint16_t* const bands = places.bands.at(which).data();
  const FineBuckets& buckets = fine_buckets();
  Count largest = counts.largest;
  for (size_t i = 0; i < rows.size(); ++i) {
    const Count tokens = length_of(rows[i]);
    largest = std::max(largest, tokens);
    fine[i] = buckets.of(tokens);
  }
  counts.largest = largest;
  each_place(places.ids, [&, &wider = wider_buckets()](size_t row, size_t bucket) {
    const WiderBuckets found = wider[bucket];
    ++counts.counts[bucket];
    coarse[row] = found.coarse;
    bands[row] = found.band;
  });
}

}  // namespace

[[gnu::flatten]] void Shard::add_lengths(const Batch& batch, bool rollup, Places& places) {
  const std::span rows(batch.rows);
  if (rollup) {
    for (size_t which = 0; which < lengths.size(); ++which)
      count_lengths(rows, [](const Row& /*row*/) { return kUnknownTokens; }, which, lengths.at(which), places);
  } else {
    const auto both = [](const Row& row) { return row.has_lengths() ? row.prompt + row.output : kUnknownTokens; };
    count_lengths(rows, [](const Row& row) { return row.prompt; }, 0, lengths[0], places);
    count_lengths(rows, [](const Row& row) { return row.output; }, 1, lengths[1], places);
    count_lengths(rows, both, 2, lengths[2], places);
  }
  places.sums.resize(rows.size());
  Sums* const sums = places.sums.data();
  RowCounts more;
  for (size_t i = 0; i < rows.size(); ++i) {
    const Row& row = rows[i];
    if (!rollup && row.prompt > 0 && row.output > 0 && row.cached == kUnknownTokens &&
        row.failed == 0) {  // the same, but faster
      const Row plain{.weight = row.weight, .prompt = row.prompt, .output = row.output};
      sums[i] = Sums::of(plain, false);
      more.context += plain.tokens();
      continue;
    }
    sums[i] = Sums::of(row, rollup);
    more.failed += row.failed;
    more.context += row.has_lengths() ? row.tokens() : 0;
    if (row.cached == kNullTokens) more.prompt_with_null += row.prompt;
    if (row.cached < 0) continue;
    more.stated_misses += row.cached == 0 ? 1 : 0;
    more.cached += row.cached;
    more.prompt_with_cache += row.prompt;
  }
  counts.add(more);
  places.ids.resize(rows.size());
  for (size_t i = 0; i < rows.size(); ++i)
    places.ids[i] = places.bands[0][i] + kBands * (places.bands[1][i] + kBands * places.bands[2][i]);
  each_place(places.ids, [totals = by_bands.data(), sums](size_t i, size_t bands) { totals[bands].add(sums[i]); });
}

[[gnu::flatten]] void Shard::add_column(const Batch& batch, size_t index, ValueIds& ids, Places& places) {
  const std::span rows(batch.rows);
  Column& column = columns[index];
  places.ids.resize(rows.size());
  column.cache.find(batch, index, columns.size(), ids, places.ids);
  column.values.resize(std::max<size_t>(column.values.size(), std::ranges::max(places.ids) + 1));
  const std::uint16_t* const id_of = places.ids.data();
  Value* const values = column.values.data();
  const Sums* const sums = places.sums.data();
  const std::array coarse = {places.coarse[0].data(), places.coarse[1].data()};
  for (size_t i = 0; i < rows.size(); ++i) {
    Value& value = values[id_of[i]];
    const auto [prompt, output] = std::pair(coarse[0][i], coarse[1][i]);
    value.sums.add(sums[i]);
    ++value.prompts.counts[prompt];
    ++value.outputs.counts[output];
    if (rows[i].prompt > value.prompts.largest) [[unlikely]]
      value.prompts.largest = rows[i].prompt;
    if (rows[i].output > value.outputs.largest) [[unlikely]]
      value.outputs.largest = rows[i].output;
  }
}

void RowCounts::add(const RowCounts& more) {
  failed += more.failed;
  rejected += more.rejected;
  not_demand += more.not_demand;
  cached += more.cached;
  prompt_with_cache += more.prompt_with_cache;
  prompt_with_null += more.prompt_with_null;
  stated_misses += more.stated_misses;
  context += more.context;
}

void Shard::add(const Shard& other) {
  counts.add(other.counts);
  for (size_t length = 0; length < lengths.size(); ++length) lengths.at(length).add(other.lengths.at(length));
  for (size_t combination = 0; combination < by_bands.size(); ++combination)
    by_bands[combination].add(other.by_bands[combination]);
  for (size_t index = 0; index < other.columns.size(); ++index) {
    const std::vector<Value>& more = other.columns[index].values;
    std::vector<Value>& values = columns[index].values;
    values.resize(std::max(values.size(), more.size()));
    for (size_t id = 0; id < more.size(); ++id) {
      values[id].sums.add(more[id].sums);
      values[id].prompts.add(more[id].prompts);
      values[id].outputs.add(more[id].outputs);
    }
  }
}

}  // namespace capplan::logs
