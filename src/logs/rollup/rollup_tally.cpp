#include "logs/rows/words.h"
#include "logs/scan.h"

namespace capplan::logs {
namespace {

/// The part of a row that falls into one of its steps. The parts add up to the whole.
Row part_of(const RollupRow& whole, Count index, Count step) {
  const Count parts = whole.seconds / step;
  const auto share = [&](double amount) {
    const Count all = std::llround(amount);
    return all < 0 ? all : all / parts + (index < all % parts ? 1 : 0);
  };
  const Count second = whole.second + index * step;
  return {second * kMicros,
          second,
          static_cast<std::uint64_t>(share(whole.requests * kRollupScale)),
          static_cast<std::uint64_t>(share(whole.failed * kRollupScale)),
          share(whole.tokens[0]),
          share(whole.tokens[1]),
          share(whole.tokens[2])};
}

}  // namespace

void tally_rollup(const Rollup& rollup, const Pass& pass, std::deque<Tally>& tallies, Notes& notes) {
  constexpr size_t kRowsInABatch = 4096;
  const Selection selection(pass);
  std::vector<Shard> shards(tallies.size());
  std::vector<Batch> batches(tallies.size());
  Shard::Places places;
  const auto flush = [&](size_t filter) {
    tallies[filter].add(batches[filter], shards[filter], places);
    batches[filter].clear();
  };
  for (const RollupSeries& series : rollup.series) {
    std::map<size_t, std::string> padded = series.labels;
    for (auto& [slot, text] : padded) text.append(kPadding, ' ');
    const auto value_of = [&](size_t slot) {
      return padded.contains(slot) ? std::string_view(padded.at(slot)).substr(0, series.labels.at(slot).size())
                                   : std::string_view();
    };
    std::vector<size_t> takers;
    for (size_t filter = 0; filter < tallies.size(); ++filter) {
      if (series.is_idle || selection.matches(filter, value_of)) takers.push_back(filter);
    }
    std::vector<size_t> matched;
    for (const RollupRow& whole : series.rows) {
      for (Count index = 0; index < whole.seconds / rollup.step; ++index) {
        const Row part = part_of(whole, index, rollup.step);
        // A step that holds no demand still shows that the log was being written, so it is no gap.
        const Row row = series.form.is_demand ? part : Row{part.micros, part.second, 0};
        matched.clear();
        for (const size_t filter : takers) {
          if (!pass.filters[filter].covers(row.second)) continue;
          matched.push_back(filter);
          batches[filter].add(row, pass.sliced, value_of);
          batches[filter].not_demand += part.weight - row.weight;
          if (series.form.is_rejected) batches[filter].rejected += row.failed;
          if (batches[filter].rows.size() == kRowsInABatch) flush(filter);
        }
        notes.weight_by_match[matched] += row.weight;
      }
    }
    for (const size_t filter : takers) flush(filter);  // its texts end here
  }
  for (size_t filter = 0; filter < tallies.size(); ++filter) tallies[filter].merge(shards[filter]);
}

}  // namespace capplan::logs
