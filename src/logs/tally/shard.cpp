#include "logs/tally/shard.h"

#include <cassert>

#include "logs/tally/scatter.h"

namespace capplan::logs {
namespace {

/// What a band of each kind of length adds to an index into Shard::by_bands.
constexpr std::array<size_t, kLengthKinds> kBandStrides = {1, kBands, kBands* kBands};

/// Tables that give the buckets and the band of a length, which is faster than working them out.
class LengthBuckets {
 public:
  /// The wider groups that a fine bucket lies in.
  struct Wider {
    std::uint8_t coarse_bucket = 0;
    std::uint8_t band = 0;
  };

  static const LengthBuckets& get() {
    static const LengthBuckets tables;
    return tables;
  }

  [[nodiscard]] size_t find_fine_bucket(Count tokens) const {
    // The cast makes an unknown length, which is negative, too large for the table.
    if (static_cast<size_t>(tokens) < fine_buckets_.size()) return fine_buckets_[tokens];
    return tokens < 0 ? kUnknownBucket : Histogram::bucket_index(tokens, kFineBits);
  }
  [[nodiscard]] Wider widen(size_t fine_bucket) const { return wider_[fine_bucket]; }

 private:
  static constexpr size_t kUnknownBucket = LengthCounts<kFineBits>::kUnknownBucket;

  static std::uint8_t find_band(std::uint64_t tokens) {
    constexpr std::array<std::uint64_t, kBands - 2> kBandEnds = {256, 1024, 4096, 16'384, 65'536};
    return std::ranges::upper_bound(kBandEnds, tokens) - kBandEnds.begin();
  }

  [[gnu::noinline]] LengthBuckets() {
    for (size_t tokens = 0; tokens < fine_buckets_.size(); ++tokens) {
      fine_buckets_.at(tokens) = Histogram::bucket_index(tokens, kFineBits);
    }

    const Histogram fine{.bits = kFineBits, .largest = std::numeric_limits<std::uint64_t>::max()};
    for (size_t bucket = 0; bucket < kUnknownBucket; ++bucket) {
      const auto tokens = static_cast<std::uint64_t>(fine.value_of(bucket));
      wider_.at(bucket) = {static_cast<std::uint8_t>(Histogram::bucket_index(tokens, kCoarseBits)), find_band(tokens)};
    }
    wider_.back() = {LengthCounts<kCoarseBits>::kUnknownBucket, kBands - 1};
  }

  std::array<std::uint16_t, 32'768> fine_buckets_{};  ///< by length, for all but the longest
  std::array<Wider, kUnknownBucket + 1> wider_{};     ///< by fine bucket
};

/// Counts one kind of length, which `get_length(row)` returns, and leaves its coarse buckets and bands in `scratch`.
template <typename GetLength>
void count_lengths(std::span<const Row> rows, LengthKind kind, GetLength get_length, Shard& shard,
                   Shard::Scratch& scratch) {
  const LengthBuckets& tables = LengthBuckets::get();
  LengthCounts<kFineBits>& histogram = shard.lengths.at(kind);
  scratch.coarse_buckets.at(kind).resize(rows.size());
  scratch.bands.at(kind).resize(rows.size());

  std::uint16_t* const fine_buckets = scratch.indexes.data();
  Count largest = histogram.largest;
  for (size_t row = 0; row < rows.size(); ++row) {
    const Count tokens = get_length(rows[row]);
    largest = std::max(largest, tokens);
    fine_buckets[row] = tables.find_fine_bucket(tokens);
  }
  histogram.largest = largest;

  std::uint16_t* const coarse_buckets = scratch.coarse_buckets.at(kind).data();
  std::uint16_t* const bands = scratch.bands.at(kind).data();
  scatter_rows(scratch.indexes, [&](size_t row, size_t fine_bucket) {
    const LengthBuckets::Wider wider = tables.widen(fine_bucket);
    ++histogram.counts[fine_bucket];
    coarse_buckets[row] = wider.coarse_bucket;
    bands[row] = wider.band;
  });
}

void count_request_lengths(std::span<const Row> rows, Shard& shard, Shard::Scratch& scratch) {
  const auto get_prompt = [](const Row& row) { return row.prompt; };
  const auto get_output = [](const Row& row) { return row.output; };
  const auto get_context = [](const Row& row) { return row.has_lengths() ? row.prompt + row.output : kUnknownTokens; };
  count_lengths(rows, kPromptLength, get_prompt, shard, scratch);
  count_lengths(rows, kOutputLength, get_output, shard, scratch);
  count_lengths(rows, kContextLength, get_context, shard, scratch);
}

/// The tokens of a step are a sum, which says nothing about the length of any one request.
void count_steps_as_unknown(std::span<const Row> rows, Shard& shard, Shard::Scratch& scratch) {
  const auto get_unknown = [](const Row& /*row*/) { return kUnknownTokens; };
  for (const LengthKind kind : kAllLengthKinds) count_lengths(rows, kind, get_unknown, shard, scratch);
}

}  // namespace

inline void LogCounts::add_row(const Row& row) {
  failed += row.failed;
  if (row.has_lengths()) context_tokens += row.prompt + row.output;
  if (row.cached == kUnknownTokens) return;

  if (row.cached == kNullTokens) {
    prompt_with_null += row.prompt;
    return;
  }
  if (row.cached == 0) ++stated_misses;
  cached_tokens += row.cached;
  prompt_with_cache += row.prompt;
}

void LogCounts::add(const LogCounts& more) {
  failed += more.failed;
  rejected += more.rejected;
  not_demand += more.not_demand;
  context_tokens += more.context_tokens;
  cached_tokens += more.cached_tokens;
  prompt_with_cache += more.prompt_with_cache;
  prompt_with_null += more.prompt_with_null;
  stated_misses += more.stated_misses;
}

[[gnu::flatten]] void Shard::add_rows(std::span<const Row> rows, bool is_rollup, Scratch& scratch) {
  scratch.indexes.resize(rows.size());
  scratch.sums.resize(rows.size());
  if (is_rollup) {
    count_steps_as_unknown(rows, *this, scratch);
  } else {
    count_request_lengths(rows, *this, scratch);
  }

  // The counts are gathered in a local variable, which can stay in registers.
  Sums* const row_sums = scratch.sums.data();
  LogCounts batch_counts;
  for (size_t i = 0; i < rows.size(); ++i) {
    const Row row = rows[i];
    batch_counts.add_row(row);
    row_sums[i] = Sums::from_row(row, is_rollup);
  }
  counts.add(batch_counts);

  for (size_t row = 0; row < rows.size(); ++row) {
    size_t combination = 0;
    for (const LengthKind kind : kAllLengthKinds) combination += kBandStrides[kind] * scratch.bands[kind][row];
    scratch.indexes[row] = combination;
  }
  scatter_rows(scratch.indexes, [totals = by_bands.data(), row_sums](size_t row, size_t combination) {
    totals[combination].add(row_sums[row]);
  });
}

void Shard::add_to_column(const Batch& batch, size_t column, ValueIds& ids, Scratch& scratch) {
  assert(!batch.rows.empty() && scratch.sums.size() == batch.rows.size());
  columns[column].id_cache.find_all(batch, column, columns.size(), ids, scratch.indexes);
  std::vector<SliceTotals>& slices = columns[column].slices;
  slices.resize(std::max<size_t>(slices.size(), std::ranges::max(scratch.indexes) + 1));

  const std::span rows(batch.rows);
  const std::span row_ids(scratch.indexes);
  const std::span row_sums(scratch.sums);
  const std::span prompt_buckets(scratch.coarse_buckets[kPromptLength]);
  const std::span output_buckets(scratch.coarse_buckets[kOutputLength]);
  SliceTotals* const totals = slices.data();
  for (size_t row = 0; row < rows.size(); ++row) {
    // All indexes are loaded before the first store.
    SliceTotals& slice = totals[row_ids[row]];
    const size_t prompt_bucket = prompt_buckets[row];
    const size_t output_bucket = output_buckets[row];

    slice.sums.add(row_sums[row]);
    ++slice.prompts.counts[prompt_bucket];
    ++slice.outputs.counts[output_bucket];
    if (rows[row].prompt > slice.prompts.largest) [[unlikely]] {
      slice.prompts.largest = rows[row].prompt;
    }
    if (rows[row].output > slice.outputs.largest) [[unlikely]] {
      slice.outputs.largest = rows[row].output;
    }
  }
}

void Shard::add(const Shard& other) {
  assert(other.columns.size() <= columns.size());
  counts.add(other.counts);
  for (const LengthKind kind : kAllLengthKinds) lengths.at(kind).add(other.lengths.at(kind));
  for (size_t combination = 0; combination < by_bands.size(); ++combination) {
    by_bands[combination].add(other.by_bands[combination]);
  }

  for (size_t column = 0; column < other.columns.size(); ++column) {
    const std::vector<SliceTotals>& more = other.columns[column].slices;
    std::vector<SliceTotals>& slices = columns[column].slices;
    slices.resize(std::max(slices.size(), more.size()));
    for (size_t id = 0; id < more.size(); ++id) {
      slices[id].sums.add(more[id].sums);
      slices[id].prompts.add(more[id].prompts);
      slices[id].outputs.add(more[id].outputs);
    }
  }
}

std::array<Sums, kBands> Shard::sum_bands(LengthKind kind) const {
  std::array<Sums, kBands> bands{};
  for (size_t combination = 0; combination < by_bands.size(); ++combination) {
    bands.at(combination / kBandStrides.at(kind) % kBands).add(by_bands[combination]);
  }
  return bands;
}

}  // namespace capplan::logs
