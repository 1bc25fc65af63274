#include "logs/tally/tally.h"

#include <cassert>

namespace capplan::logs {
namespace {

void drop_empty_slices(Slicing& slicing) {
  std::erase_if(slicing.slices, [](const Slice& slice) { return slice.requests == 0; });
}

void add_up_slice_peaks(Slicing& slicing) {
  for (const Slice& slice : slicing.slices) slicing.sum_of_peaks += *slice.peak_rps;
}

}  // namespace

Tally::Tally(const std::vector<size_t>& sliced, const TallyPlan& plan, bool is_rollup)
    : is_rollup_(is_rollup),
      sums_every_value_(plan.sums_every_value),
      bin_seconds_(plan.bin_seconds),
      column_bins_(sliced.size()) {
  for (const size_t slot : sliced) {
    std::optional<KeptValues> kept;
    if (plan.kept_values.contains(slot)) kept = plan.kept_values.at(slot);
    value_ids_.emplace_back(std::move(kept));
  }
  merged_.columns.resize(sliced.size());
}

void Tally::add(const Batch& batch, Shard& shard, Shard::Scratch& scratch) {
  shard.counts.not_demand += batch.not_demand;
  shard.counts.rejected += batch.rejected;
  if (batch.rows.empty()) return;

  if (sums_every_value_) {
    shard.value_sums.add(batch, is_rollup_);
  } else {
    add_to_slices(batch, shard, scratch);
    add_identities(batch);
  }
  const std::scoped_lock lock(timeline_mutex_);
  timeline_.add(batch, is_rollup_);
}

void Tally::add_to_slices(const Batch& batch, Shard& shard, Shard::Scratch& scratch) {
  shard.add_rows(batch.rows, is_rollup_, scratch);
  scratch.binned.assign(batch.rows, bin_seconds_);
  if (!is_rollup_) {
    for (const LengthKind kind : kAllLengthKinds)
      band_bins_.at(kind).add(scratch.binned, scratch.bands.at(kind), kBands);
  }

  shard.columns.resize(value_ids_.size());
  for (size_t column = 0; column < value_ids_.size(); ++column) {
    shard.add_to_column(batch, column, value_ids_[column], scratch);
    // Once a value has been left without a number, the bins of this pass will not be used.
    const size_t slices = shard.columns[column].slices.size();
    if (slices <= ValueIds::kUnnumbered) column_bins_[column].add(scratch.binned, scratch.indexes, slices);
  }
}

void Tally::add_identities(const Batch& batch) {
  const std::scoped_lock lock(identities_mutex_);
  for (const RowIdentity& identity : batch.identities) {
    const Row& row = batch.rows[identity.row];
    const auto ids = batch.list_block_ids(identity);
    if (ids.empty()) {
      session_turns_.add(row, identity.session);
    } else {
      hashed_prompts_.add(row, ids, identity.usual_block);
    }
  }
}

void Tally::merge(const Shard& shard) {
  merged_.add(shard);
  merged_.value_sums.add(shard.value_sums);
  for (const Sums& sums : shard.by_bands) sums_.add(sums);
}

std::optional<KeptValues> Tally::find_largest_values(size_t column) const {
  std::vector<std::uint64_t> weights;
  for (const SliceTotals& slice : merged_.columns[column].slices) weights.push_back(slice.sums.weight);
  return value_ids_[column].find_largest(weights);
}

void Tally::fill_totals(Profile& profile, double unit) const {
  const LogCounts& counts = merged_.counts;
  profile.requests = snap_to_whole(sums_.weight * unit);
  profile.failed = snap_to_whole(counts.failed * unit);
  profile.rejected = snap_to_whole(counts.rejected * unit);
  profile.not_demand = snap_to_whole(counts.not_demand * unit);

  const Histogram contexts = merged_.lengths[kContextLength].to_histogram();
  profile.prompt = {sums_.mean_prompt(unit), merged_.lengths[kPromptLength].to_histogram()};
  profile.output = {sums_.mean_output(unit), merged_.lengths[kOutputLength].to_histogram()};
  profile.context = {safe_divide(counts.context_tokens, contexts.total()), contexts};
  profile.mean_output_times_context = safe_divide(static_cast<double>(sums_.residency), contexts.total());

  fill_stated_cache_hit(profile);
  if (profile.cache_hit || hashed_prompts_.empty()) return;
  profile.cache_hit = safe_divide(hashed_prompts_.count_reusable_tokens(), sums_.prompt);
  profile.cache_from_hashes = true;
}

CacheCurve Tally::draw_cache_curve() {
  return hashed_prompts_.empty() ? session_turns_.draw_curve() : hashed_prompts_.draw_curve(sums_.prompt);
}

void Tally::fill_stated_cache_hit(Profile& profile) const {
  const LogCounts& counts = merged_.counts;

  // Beside hits, a null is a miss. So is a missing field if no row has a 0, because that writer leaves zeros out.
  std::uint64_t covered_tokens = counts.prompt_with_cache;
  if (counts.cached_tokens > 0) {
    covered_tokens = counts.stated_misses == 0 ? sums_.prompt : counts.prompt_with_cache + counts.prompt_with_null;
  }
  if (covered_tokens > counts.prompt_with_cache) {
    profile.repairs.emplace_back(
        "Some rows have no count of cached tokens. Other rows do report cache hits, so capplan treats the rows without "
        "a count as cache misses.");
  }

  profile.cache_hit = safe_divide(counts.cached_tokens, covered_tokens);
  if (profile.cache_hit) profile.cache_coverage = safe_divide(covered_tokens, sums_.prompt);
}

/// Returns a slice with all but its peaks.
Slice Tally::build_slice(std::string name, const SliceTotals& totals, double unit) const {
  const Sums& sums = totals.sums;
  return {.name = std::move(name),
          .requests = snap_to_whole(sums.weight * unit),
          .prefill_share = safe_divide(sums.uncached, sums_.uncached),
          .decode_share = safe_divide(sums.output, sums_.output),
          .residency_share = safe_divide(static_cast<double>(sums.residency), static_cast<double>(sums_.residency)),
          .prompt = {sums.mean_prompt(unit), totals.prompts.to_histogram()},
          .output = {sums.mean_output(unit), totals.outputs.to_histogram()}};
}

void Tally::fill_column_slices(Slicing& slicing, size_t column, double unit) {
  const std::vector<SliceTotals>& totals = merged_.columns[column].slices;
  const Strings& names = value_ids_[column].names();
  assert(totals.size() <= names.size());
  for (size_t id = 0; id < totals.size(); ++id) slicing.slices.push_back(build_slice(names[id], totals[id], unit));
  column_bins_[column].fill_peaks(slicing, unit);

  drop_empty_slices(slicing);
  std::ranges::sort(slicing.slices, {},
                    [](const Slice& slice) { return std::pair(-slice.requests, std::string_view(slice.name)); });
  add_up_slice_peaks(slicing);
}

void Tally::fill_band_slices(Slicing& slicing, LengthKind kind) {
  assert(!is_rollup_);
  const std::array<Sums, kBands> bands = merged_.sum_bands(kind);
  for (size_t band = 0; band < kBands; ++band) {
    slicing.slices.push_back(build_slice(kBandNames.at(band), {.sums = bands.at(band)}, 1));
  }
  band_bins_.at(kind).fill_peaks(slicing, 1);

  drop_empty_slices(slicing);
  add_up_slice_peaks(slicing);
}

}  // namespace capplan::logs
