#include "evidence/traffic/tally.h"

#include <numeric>

namespace capplan::logs {

Tally::Tally(const std::vector<size_t>& sliced, const TallyPlan& plan, bool rollup) : rollup_(rollup) {
  using Band = SliceTally::Band;
  for (const size_t slot : sliced) {
    slicings_.emplace_back(Band::kNone, plan.bin_seconds,
                           plan.kept.contains(slot) ? std::optional(plan.kept.at(slot)) : std::nullopt);
  }
  for (const Band band : {Band::kPrompt, Band::kOutput, Band::kContext}) {
    if (!rollup) slicings_.emplace_back(band, plan.bin_seconds, std::nullopt);
  }
  locks_.resize(slicings_.size() + 2);
}

void Tally::add_totals(const Batch& batch, std::span<const Sums> sums) {
  Sums total;
  for (const Sums& one : sums) total.add(one);
  sums_.add(total);
  for (const Row& row : batch.rows) {
    failed_ += row.failed;
    if (row.cached >= 0) {
      cached_ += row.cached;
      prompt_with_cache_ += row.prompt;
    }
    if (rollup_) continue;
    if (row.prompt >= 0) prompts_.add(row.prompt);
    if (row.output >= 0) outputs_.add(row.output);
    if (row.has_lengths()) {
      contexts_.add(row.tokens());
      context_ += row.tokens();
    }
  }
  for (const auto& [id, tokens] : batch.blocks) {
    std::uint32_t& known = blocks_[id];
    known = std::max(known, tokens);
  }
  hashed_tokens_ += batch.hashed_tokens;
  not_demand_ += batch.not_demand;
}

void Tally::add(const Batch& batch, std::vector<Sums>& scratch) {
  scratch.clear();
  for (const Row& row : batch.rows) scratch.push_back(Sums::of(row, rollup_));
  const auto add_part = [&](size_t part) {
    if (part < slicings_.size()) {
      const auto values =
          part < batch.values.size() ? std::span(batch.values[part]) : std::span<const std::string_view>();
      return slicings_[part].add(batch.rows, scratch, values, rollup_);
    }
    part == slicings_.size() ? timeline_.add(batch, rollup_) : add_totals(batch, scratch);
  };
  // Take the parts that are free first, and wait only for those that are left.
  std::vector<size_t> busy;
  for (size_t part = 0; part < locks_.size(); ++part) {
    const std::unique_lock lock(locks_[part], std::try_to_lock);
    lock ? add_part(part) : busy.push_back(part);
  }
  for (const size_t part : busy) {
    const std::scoped_lock lock(locks_[part]);
    add_part(part);
  }
}

void Tally::describe_lengths(Profile& profile, double unit) const {
  profile.requests = sums_.weight * unit;
  profile.failed = failed_ * unit;
  profile.not_demand = not_demand_;
  profile.prompt = {sums_.mean_prompt(unit), prompts_};
  profile.output = {sums_.mean_output(unit), outputs_};
  profile.context = {over(context_, contexts_.total()), contexts_};
  profile.mean_output_times_context = over(static_cast<double>(sums_.residency), contexts_.total());
  profile.cache_hit = over(cached_, prompt_with_cache_);
  if (profile.cache_hit) profile.cache_coverage = over(prompt_with_cache_, sums_.prompt);
  if (profile.cache_hit || hashed_tokens_ == 0) return;
  // A cache that never evicts computes each block once, whichever request brings it first.
  std::uint64_t computed = 0;
  for (const auto& [id, tokens] : blocks_) computed += tokens;
  profile.cache_hit = over(hashed_tokens_ - computed, sums_.prompt);
  profile.cache_from_hashes = true;
}

}  // namespace capplan::logs
