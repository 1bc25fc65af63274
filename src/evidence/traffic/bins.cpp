#include "evidence/traffic/bins.h"

namespace capplan::logs {

void Bins::add(std::span<const Row> rows, std::span<const std::uint16_t> ids, size_t slices) {
  const std::scoped_lock lock(mutex_);
  for (size_t i = 0; i < rows.size();) {
    const Count start = divide_down(rows[i].second, seconds_) * seconds_;
    std::vector<Bin>& bins = bins_[start];
    if (bins.size() < slices) {
      bins.reserve(slices);
      bins.resize(slices);
    }
    const auto seconds = static_cast<std::uint64_t>(seconds_);
    for (Bin* const bin = bins.data(); i < rows.size() && static_cast<std::uint64_t>(rows[i].second - start) < seconds;
         ++i) {
      bin[ids[i]].weight += rows[i].weight;
      bin[ids[i]].tokens += rows[i].tokens();
    }
  }
}

void Bins::describe(Slicing& slicing, double unit) const {
  std::vector<Bin> highest(slicing.slices.size());
  std::uint64_t highest_together = 0;
  for (const auto& [start, bins] : bins_) {
    std::uint64_t together = 0;
    for (size_t id = 0; id < std::min(bins.size(), highest.size()); ++id) {
      const Bin& bin = bins[id];
      together += bin.weight;
      highest[id] = {std::max(highest[id].weight, bin.weight), std::max(highest[id].tokens, bin.tokens)};
      if (!slicing.is_tenant || bin.weight == 0) continue;
      slicing.slices[id].requests_per_bin.add(to_count(bin.weight * unit + 0.5));
      if (bin.tokens > 0) slicing.slices[id].tokens_per_bin.add(bin.tokens);
    }
    highest_together = std::max(highest_together, together);
  }
  slicing.peak_of_sum = highest_together * unit / slicing.bin_seconds;
  for (size_t id = 0; id < highest.size(); ++id) {
    slicing.slices[id].peak_rps = highest[id].weight * unit / slicing.bin_seconds;
    if (highest[id].tokens > 0) slicing.slices[id].peak_tps = highest[id].tokens / slicing.bin_seconds;
  }
}

}  // namespace capplan::logs
