#include "evidence/traffic/shard.h"

namespace capplan::logs {
namespace {

constexpr size_t kUnknownLength = LengthCounts<6>::kUnknown;

/// The coarse bucket and the band of each fine bucket.
const auto& wider_buckets() {
  static const auto table = [] {
    std::array<std::array<std::uint16_t, 2>, kUnknownLength + 1> all{};
    const Histogram fine{.largest = ~std::uint64_t{0}};
    for (size_t bucket = 0; bucket < kUnknownLength; ++bucket) {
      const auto tokens = static_cast<std::uint64_t>(fine.value_of(bucket));
      all.at(bucket) = {static_cast<std::uint16_t>(Histogram::bucket_of(tokens, 2)),
                        std::min<std::uint16_t>((std::bit_width(tokens | 0x80) - 7) / 2, kBands - 2)};
    }
    all.back() = {LengthCounts<2>::kUnknown, kBands - 1};
    return all;
  }();
  return table;
}

template <typename Length>
void count_lengths(std::span<const Row> rows, Length length_of, size_t which, LengthCounts<6>& counts,
                   Shard::Places& places) {
  for (auto* buckets : {&places.fine, &places.coarse, &places.bands}) buckets->at(which).resize(rows.size());
  std::uint16_t* const fine = places.fine.at(which).data();
  std::uint16_t* const coarse = places.coarse.at(which).data();
  std::uint16_t* const bands = places.bands.at(which).data();
  const auto& wider = wider_buckets();
  Count largest = counts.largest;
  for (size_t i = 0; i < rows.size(); ++i) {
    const Count tokens = length_of(rows[i]);
    const size_t bucket = tokens < 0 ? kUnknownLength : Histogram::bucket_of(tokens, 6);
    largest = std::max(largest, tokens);
    fine[i] = bucket;
    coarse[i] = wider[bucket][0];
    bands[i] = wider[bucket][1];
  }
  counts.largest = largest;
  for (size_t i = 0; i < rows.size(); ++i) ++counts.counts[fine[i]];
}

}  // namespace

[[gnu::flatten]] void Shard::add_lengths(const Batch& batch, bool rollup, Places& places) {
  const std::span rows(batch.rows);
  count_lengths(rows, [&](const Row& row) { return rollup ? kUnknownTokens : row.prompt; }, 0, lengths[0], places);
  count_lengths(rows, [&](const Row& row) { return rollup ? kUnknownTokens : row.output; }, 1, lengths[1], places);
  count_lengths(
      rows, [&](const Row& row) { return rollup || !row.has_lengths() ? kUnknownTokens : row.prompt + row.output; }, 2,
      lengths[2], places);
  places.sums.resize(rows.size());
  Sums* const sums = places.sums.data();
  for (size_t i = 0; i < rows.size(); ++i) {
    const Row& row = rows[i];
    sums[i] = Sums::of(row, rollup);
    failed += row.failed;
    context += row.has_lengths() ? row.tokens() : 0;
    if (row.cached == kNullTokens) prompt_with_null += row.prompt;
    if (row.cached < 0) continue;
    stated_misses += row.cached == 0 ? 1 : 0;
    cached += row.cached;
    prompt_with_cache += row.prompt;
  }
  const std::array bands = {places.bands[0].data(), places.bands[1].data(), places.bands[2].data()};
  Sums* const totals = by_bands.data();
  for (size_t i = 0; i < rows.size(); ++i)
    totals[bands[0][i] + kBands * (bands[1][i] + kBands * bands[2][i])].add(sums[i]);
}

[[gnu::flatten]] void Shard::add_column(const Batch& batch, size_t index, ValueIds& ids, Places& places) {
  const std::span rows(batch.rows);
  Column& column = columns[index];
  places.ids.resize(rows.size());
  std::uint16_t* const id_of = places.ids.data();
  const std::string_view* const texts = batch.values.data() + index;
  const size_t stride = columns.size();
  size_t count = column.values.size();
  for (size_t i = 0; i < rows.size(); ++i) {
    const std::uint32_t id = id_of[i] = column.cache.id_of(texts[i * stride], rows[i].weight, ids);
    count = std::max<size_t>(count, id + 1);
  }
  column.values.resize(count);
  Value* const values = column.values.data();
  const Sums* const sums = places.sums.data();
  const std::array coarse = {places.coarse[0].data(), places.coarse[1].data()};
  for (size_t i = 0; i < rows.size(); ++i) {
    Value& value = values[id_of[i]];
    const auto [prompt, output] = std::pair(coarse[0][i], coarse[1][i]);
    value.sums.add(sums[i]);
    ++value.prompts.counts[prompt];
    ++value.outputs.counts[output];
    value.prompts.largest = std::max(value.prompts.largest, rows[i].prompt);
    value.outputs.largest = std::max(value.outputs.largest, rows[i].output);
  }
}

void Shard::add(const Shard& other) {
  for (const auto member : {&Shard::failed, &Shard::not_demand, &Shard::cached, &Shard::prompt_with_cache,
                            &Shard::context, &Shard::prompt_with_null, &Shard::stated_misses})
    this->*member += other.*member;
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
