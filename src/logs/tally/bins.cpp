#include "logs/tally/bins.h"

#include <cassert>

#include "logs/tally/scatter.h"

namespace capplan::logs {

void BinnedRows::assign(std::span<const Row> rows, Count bin_seconds) {
  assert(bin_seconds > 0);
  runs.clear();
  loads.resize(rows.size());
  BinLoad* const row_loads = loads.data();
  for (size_t row = 0; row < rows.size();) {
    const size_t first_row = row;
    const Count start = divide_down(rows[row].second, bin_seconds) * bin_seconds;
    for (; row < rows.size() && rows[row].second >= start && rows[row].second < start + bin_seconds; ++row) {
      row_loads[row] = {rows[row].weight, rows[row].tokens()};
    }
    runs.push_back({start, first_row, row - first_row});
  }
}

void SliceBins::Bin::add_listed_to(std::vector<BinLoad>& totals) const {
  for (const auto& [id, load] : listed) {
    if (id < totals.size()) totals[id].add(load);
  }
}

void SliceBins::Bin::add(std::span<const BinLoad> loads, std::span<const std::uint16_t> row_ids, size_t slices) {
  // With its id and the vector's spare room, a listed row takes up to three times the memory of a slice's total.
  constexpr size_t kTotalsPerListedRow = 3;
  if (by_slice.empty() && kTotalsPerListedRow * (listed.size() + loads.size()) < slices) {
    for (size_t row = 0; row < loads.size(); ++row) listed.emplace_back(row_ids[row], loads[row]);
    return;
  }

  if (by_slice.size() < slices) {
    by_slice.reserve(slices);  // Resizing alone might allocate twice as much.
    by_slice.resize(slices);
  }
  scatter_rows(row_ids, [totals = by_slice.data(), loads](size_t row, size_t id) { totals[id].add(loads[row]); });

  // Another thread may have listed a slice that this one has not met yet. The list then stays.
  if (std::ranges::any_of(listed, [&](const auto& entry) { return entry.first >= by_slice.size(); })) return;
  add_listed_to(by_slice);
  listed = decltype(listed)();
}

void SliceBins::add(const BinnedRows& rows, std::span<const std::uint16_t> row_ids, size_t slices) {
  assert(row_ids.size() == rows.loads.size());
  const std::scoped_lock lock(mutex_);
  for (const BinnedRows::Run& run : rows.runs) {
    bins_[run.bin_start].add(std::span(rows.loads).subspan(run.first_row, run.rows),
                             row_ids.subspan(run.first_row, run.rows), slices);
  }
}

void SliceBins::fill_peaks(Slicing& slicing, double unit) {
  const size_t slices = slicing.slices.size();
  std::vector<BinLoad> peaks(slices);
  std::vector<BinLoad> totals(slices);  // These are of the current bin, and all zero between bins.
  std::uint64_t peak_weight_of_all = 0;

  // This moves one slice's total into its peak and histograms, and returns its weight.
  const auto take_total = [&](size_t id) {
    const BinLoad total = std::exchange(totals[id], {});
    peaks[id] = {std::max(peaks[id].weight, total.weight), std::max(peaks[id].tokens, total.tokens)};
    if (slicing.is_tenant && total.weight > 0) {
      slicing.slices[id].requests_per_bin.add(to_count(total.weight * unit + 0.5));
      if (total.tokens > 0) slicing.slices[id].tokens_per_bin.add(total.tokens);
    }
    return total.weight;
  };

  for (const auto& [start, bin] : std::exchange(bins_, {})) {
    const size_t dense_slices = std::min(bin.by_slice.size(), slices);
    std::copy_n(bin.by_slice.begin(), dense_slices, totals.begin());
    bin.add_listed_to(totals);

    std::uint64_t weight_of_all = 0;
    for (size_t id = 0; id < dense_slices; ++id) weight_of_all += take_total(id);
    for (const auto& [id, load] : bin.listed) {
      if (id < slices) weight_of_all += take_total(id);
    }
    peak_weight_of_all = std::max(peak_weight_of_all, weight_of_all);
  }

  slicing.peak_of_sum = peak_weight_of_all * unit / slicing.bin_seconds;
  for (size_t id = 0; id < slices; ++id) {
    slicing.slices[id].peak_rps = peaks[id].weight * unit / slicing.bin_seconds;
    if (peaks[id].tokens > 0) slicing.slices[id].peak_tps = peaks[id].tokens / slicing.bin_seconds;
  }
}

}  // namespace capplan::logs
