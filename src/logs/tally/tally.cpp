#include "logs/tally/tally.h"

#include "logs/tally/brief_lock.h"

namespace capplan::logs {

Tally::Tally(const std::vector<size_t>& sliced, const TallyPlan& plan, bool rollup)
    : rollup_(rollup), bin_seconds_(plan.bin_seconds), bins_(sliced.size() + 3) {
  for (const size_t slot : sliced)
    values_.emplace_back(plan.kept.contains(slot) ? std::optional(plan.kept.at(slot)) : std::nullopt);
  merged_.columns.resize(sliced.size());
}

void Tally::add_blocks(const Batch& batch) {
  const std::scoped_lock lock(blocks_mutex_);
  for (const auto& [id, tokens] : batch.blocks) {
    std::uint32_t& known = blocks_[id];
    known = std::max(known, tokens);
  }
  hashed_tokens_ += batch.hashed_tokens;
}

void Tally::add(const Batch& batch, Shard& shard, Shard::Places& places) {
  shard.counts.not_demand += batch.not_demand;
  shard.counts.rejected += batch.rejected;
  if (batch.rows.empty()) return;
  shard.add_lengths(batch, rollup_, places);
  places.binned.assign(batch.rows, bin_seconds_);
  for (size_t length = 0; length < 3 && !rollup_; ++length)
    bins_[values_.size() + length].add(places.binned, places.bands.at(length), kBands);
  shard.columns.resize(values_.size());
  for (size_t index = 0; index < values_.size(); ++index) {
    shard.add_column(batch, index, values_[index], places);
    // With unnumbered values, this reading's bins will not be used.
    if (const size_t slices = shard.columns[index].values.size(); slices <= ValueIds::kUnnumbered)
      bins_[index].add(places.binned, places.ids, slices);
  }
  add_blocks(batch);
  const auto lock = lock_briefly(timeline_mutex_);
  timeline_.add(batch, rollup_);
}

void Tally::merge(const Shard& shard) {
  merged_.add(shard);
  for (const Sums& sums : shard.by_bands) sums_.add(sums);
}

std::optional<KeptValues> Tally::largest_values(size_t column) const {
  std::vector<std::uint64_t> weights;
  for (const Shard::Value& value : merged_.columns[column].values) weights.push_back(value.sums.weight);
  return values_[column].largest(weights);
}

void Tally::describe_lengths(Profile& profile, double unit) const {
  const Histogram contexts = merged_.lengths[2].histogram();
  profile.requests = snapped(sums_.weight * unit);
  profile.failed = snapped(merged_.counts.failed * unit);
  profile.rejected = snapped(merged_.counts.rejected * unit);
  profile.not_demand = snapped(merged_.counts.not_demand * unit);
  profile.prompt = {sums_.mean_prompt(unit), merged_.lengths[0].histogram()};
  profile.output = {sums_.mean_output(unit), merged_.lengths[1].histogram()};
  profile.context = {over(merged_.counts.context, contexts.total()), contexts};
  profile.mean_output_times_context = over(static_cast<double>(sums_.residency), contexts.total());
  // Beside hits, a null is a miss. So is a missing field, where no row has a 0: that writer leaves zeros out.
  std::uint64_t known = merged_.counts.prompt_with_cache;
  if (merged_.counts.cached > 0)
    known = merged_.counts.stated_misses == 0 ? sums_.prompt : known + merged_.counts.prompt_with_null;
  if (known > merged_.counts.prompt_with_cache)
    profile.repairs.emplace_back(
        "Rows without a count of cached tokens are taken for cache misses, since others have hits.");
  profile.cache_hit = over(merged_.counts.cached, known);
  if (profile.cache_hit) profile.cache_coverage = over(known, sums_.prompt);
  if (profile.cache_hit || hashed_tokens_ == 0) return;
  // A cache that never evicts computes each block once, whichever request brings it first.
  std::uint64_t computed = 0;
  for (const auto& [id, tokens] : blocks_) computed += tokens;
  profile.cache_hit = over(hashed_tokens_ - computed, sums_.prompt);
  profile.cache_from_hashes = true;
}

void Tally::describe_slices(Slicing& slicing, size_t index, double unit) {
  const bool band = slicing.is_length_band = index >= values_.size();
  std::vector<Shard::Value> values = band ? std::vector<Shard::Value>(kBands) : merged_.columns[index].values;
  const size_t stride = index == values_.size() ? 1 : index == values_.size() + 1 ? kBands : kBands * kBands;
  for (size_t combination = 0; band && combination < merged_.by_bands.size(); ++combination)
    values[combination / stride % kBands].sums.add(merged_.by_bands[combination]);
  for (size_t id = 0; id < values.size(); ++id) {
    const auto& [sums, prompts, outputs] = values[id];
    slicing.slices.push_back({band ? kBandNames.at(id) : values_[index].names()[id],
                              snapped(sums.weight * unit),
                              std::nullopt,
                              std::nullopt,
                              over(sums.uncached, sums_.uncached),
                              over(sums.output, sums_.output),
                              over(static_cast<double>(sums.residency), static_cast<double>(sums_.residency)),
                              {sums.mean_prompt(unit), prompts.histogram()},
                              {sums.mean_output(unit), outputs.histogram()}});
  }
  bins_[index].describe(slicing, unit);
  std::erase_if(slicing.slices, [](const Slice& slice) { return slice.requests == 0; });
  if (!band)
    std::ranges::sort(slicing.slices, {},
                      [](const Slice& s) { return std::pair(-s.requests, std::string_view(s.name)); });
  for (const Slice& slice : slicing.slices) slicing.sum_of_peaks += *slice.peak_rps;
}

}  // namespace capplan::logs
