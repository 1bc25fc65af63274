// Adds a repaired rollup to the tallies, one step at a time, so that the rest of the reader treats it like any log.
#include <cassert>
#include <cmath>
#include <deque>
#include <map>

#include "logs/rollup/rollup.h"
#include "logs/rows/padded_text.h"
#include "logs/scan.h"

namespace capplan::logs {
namespace {

/// Returns the part of a row that falls into its step number `index`. The parts add up to the whole.
Row split_rollup_row(const RollupRow& whole, Count index, Count step) {
  const Count parts = whole.seconds / step;
  assert(index >= 0 && index < parts);
  const auto share = [&](double amount) {
    const Count all = std::llround(amount);
    if (all < 0) return all;  // unknown
    // The first steps take the remainder, one each.
    return all / parts + (index < all % parts ? 1 : 0);
  };

  const Count second = whole.second + index * step;
  return {.micros = second * kMicros,
          .second = second,
          .weight = static_cast<std::uint64_t>(share(whole.requests * kRollupScale)),
          .failed = static_cast<std::uint64_t>(share(whole.failed * kRollupScale)),
          .prompt = share(whole.tokens[0]),
          .output = share(whole.tokens[1]),
          .cached = share(whole.tokens[2])};
}

/// The labels of a series, by slot. Each is followed by padding, as the tallies expect of a cell's text.
class PaddedLabels {
 public:
  explicit PaddedLabels(const RollupSeries& series) : padded_(series.labels) {
    for (auto& [slot, text] : padded_) text.append(kPadding, ' ');
  }

  /// Returns the label in a slot without its padding, or "" if there is none.
  [[nodiscard]] std::string_view at(size_t slot) const {
    const auto found = padded_.find(slot);
    if (found == padded_.end()) return {};
    return {found->second.data(), found->second.size() - kPadding};
  }

 private:
  std::map<size_t, std::string> padded_;
};

/// Hands the steps of a rollup in batches to the tally of each filter that takes them.
class RollupFeeder {
 public:
  RollupFeeder(const Pass& pass, std::deque<Tally>& tallies, PassNotes& notes)
      : pass_(pass),
        selection_(pass),
        tallies_(tallies),
        notes_(notes),
        shards_(tallies.size()),
        batches_(tallies.size()) {}

  void add_series(const RollupSeries& series, Count step) {
    const PaddedLabels labels(series);
    const auto label_in = [&](size_t slot) { return labels.at(slot); };
    filters_.clear();
    for (size_t filter = 0; filter < tallies_.size(); ++filter) {
      if (series.is_idle || selection_.matches(filter, label_in)) filters_.push_back(filter);
    }

    for (const RollupRow& row : series.rows) {
      for (Count index = 0; index < row.seconds / step; ++index) {
        add_step(split_rollup_row(row, index, step), series.form, labels);
      }
    }
    // The batches point into `labels`, which ends here.
    for (const size_t filter : filters_) flush(filter);
  }

  void finish() {
    for (size_t filter = 0; filter < tallies_.size(); ++filter) tallies_[filter].merge(shards_[filter]);
  }

 private:
  void add_step(const Row& step, const RollupForm& form, const PaddedLabels& labels) {
    constexpr size_t kRowsInABatch = 4096;
    // A step that holds no demand still shows that the log was being written, so it is kept, and is no gap.
    const Row demand = form.is_demand ? step : Row{.micros = step.micros, .second = step.second, .weight = 0};
    matched_.clear();
    for (const size_t filter : filters_) {
      if (!pass_.filters[filter].covers(demand.second)) continue;
      matched_.push_back(filter);

      Batch& batch = batches_[filter];
      batch.add(demand, pass_.sliced, [&](size_t slot) { return labels.at(slot); });
      batch.not_demand += step.weight - demand.weight;
      if (form.is_rejected) batch.rejected += demand.failed;
      if (batch.rows.size() == kRowsInABatch) flush(filter);
    }
    notes_.weight_by_match[matched_] += demand.weight;
  }

  void flush(size_t filter) {
    tallies_[filter].add(batches_[filter], shards_[filter], places_);
    batches_[filter].clear();
  }

  const Pass& pass_;
  FilterMatcher selection_;
  std::deque<Tally>& tallies_;
  PassNotes& notes_;
  std::vector<Shard> shards_;
  std::vector<Batch> batches_;
  Shard::Scratch places_;
  std::vector<size_t> filters_;  ///< those that take the current series
  std::vector<size_t> matched_;  ///< of those, the ones whose period has the current step
};

}  // namespace

void tally_rollup(const Rollup& rollup, const Pass& pass, std::deque<Tally>& tallies, PassNotes& notes) {
  RollupFeeder feeder(pass, tallies, notes);
  for (const RollupSeries& series : rollup.series) feeder.add_series(series, rollup.step);
  feeder.finish();
}

}  // namespace capplan::logs
