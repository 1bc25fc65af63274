#include "logs/tally/bins.h"

#include "logs/rows/words.h"
#include "logs/tally/brief_lock.h"

namespace capplan::logs {

void Bins::Interval::add_listed_to(std::vector<Bin>& bins) const {
  for (const auto& [id, row] : listed) {
    if (id < bins.size()) bins[id].add(row);
  }
}

void BinnedRows::assign(std::span<const Row> rows, Count seconds) {
  runs.clear();
  amounts.resize(rows.size());
  Bin* const amount = amounts.data();
  for (size_t i = 0; i < rows.size();) {
    const Count start = divide_down(rows[i].second, seconds) * seconds;
    for (; i < rows.size() && rows[i].second >= start && rows[i].second < start + seconds; ++i)
      amount[i] = {rows[i].weight, rows[i].tokens()};
    runs.push_back({start, i});
  }
}

void Bins::add(const BinnedRows& rows, std::span<const std::uint16_t> ids, size_t slices) {
  const auto lock = lock_briefly(mutex_);
  size_t next = 0;
  for (const auto& [start, end] : rows.runs) {
    const size_t first = std::exchange(next, end);
    Interval& interval = bins_[start];
    if (interval.by_slice.empty() && 3 * (interval.listed.size() + end - first) < slices) {
      for (size_t i = first; i < end; ++i) interval.listed.emplace_back(ids[i], rows.amounts[i]);
      continue;
    }
    if (interval.by_slice.size() < slices) {
      interval.by_slice.reserve(slices);
      interval.by_slice.resize(slices);
    }
    each_place(ids.subspan(first, end - first), [bins = interval.by_slice.data(), amounts = &rows.amounts[first]](
                                                    size_t i, size_t id) { bins[id].add(amounts[i]); });
    // Another thread may have listed a slice that this one has not met yet.
    if (std::ranges::any_of(interval.listed, [&](const auto& row) { return row.first >= interval.by_slice.size(); }))
      continue;
    interval.add_listed_to(interval.by_slice);
    interval.listed = decltype(interval.listed)();
  }
}

void Bins::describe(Slicing& slicing, double unit) {
  std::vector<Bin> highest(slicing.slices.size());
  std::vector<Bin> bins(highest.size());
  std::uint64_t highest_together = 0;
  for (const auto& [start, interval] : std::exchange(bins_, {})) {
    std::uint64_t together = 0;
    const auto take = [&](size_t id) {
      const Bin bin = std::exchange(bins[id], {});
      together += bin.weight;
      highest[id] = {std::max(highest[id].weight, bin.weight), std::max(highest[id].tokens, bin.tokens)};
      if (!slicing.is_tenant || bin.weight == 0) return;
      slicing.slices[id].requests_per_bin.add(to_count(bin.weight * unit + 0.5));
      if (bin.tokens > 0) slicing.slices[id].tokens_per_bin.add(bin.tokens);
    };
    const size_t dense = std::min(interval.by_slice.size(), bins.size());
    std::copy_n(interval.by_slice.begin(), dense, bins.begin());
    interval.add_listed_to(bins);
    for (size_t id = 0; id < dense; ++id) take(id);
    for (const auto& [id, row] : interval.listed) {
      if (id < bins.size()) take(id);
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
