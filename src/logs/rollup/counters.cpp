// Recognises the series that are running totals, as Prometheus's counters are, and turns them into counts.
#include <algorithm>

#include "logs/rollup/rollup_repairs.h"

namespace capplan::logs {
namespace {

size_t count_rises(const std::vector<RollupRow>& rows) {
  size_t rises = 0;
  for (size_t i = 1; i < rows.size(); ++i) {
    if (rows[i].requests > rows[i - 1].requests) ++rises;
  }
  return rises;
}

/// Returns whether the count rises as one counter does, which falls only when it starts again from nearly nothing.
bool rises_like_a_counter(const std::vector<RollupRow>& rows) {
  constexpr size_t kLeastRises = 5;
  constexpr size_t kRisesForEachRestart = 20;
  size_t restarts = 0;
  for (size_t i = 1; i < rows.size(); ++i) {
    const RollupRow& before = rows[i - 1];
    if (rows[i].second == before.second) return false;
    if (rows[i].requests >= before.requests) continue;
    if (rows[i].requests > before.requests / 4) return false;
    ++restarts;
  }
  const size_t rises = count_rises(rows);
  return rises >= kLeastRises && 2 * rises >= rows.size() && kRisesForEachRestart * restarts <= rises;
}

/// Returns whether the count rises as a sum of counters does, which falls by a part when one of them starts again.
bool rises_like_summed_counters(const std::vector<RollupRow>& rows) {
  constexpr size_t kLeastRows = 30;
  constexpr double kLeastShare = 0.9;
  return rows.size() >= kLeastRows && count_rises(rows) >= kLeastShare * rows.size();
}

double seconds_spanned(const std::vector<RollupRow>& rows) { return rows.back().second - rows[0].second; }

/// With long steps, a count that only rises says little, since days may well grow one after another.
bool has_long_steps(const std::vector<RollupRow>& rows) { return seconds_spanned(rows) / rows.size() > 2 * kHour; }

/// A rising count is unlike a ramp of real traffic if it starts from nearly nothing, if it rises for over a day, or if
/// it is too large to be the count of one step.
bool is_unlike_a_ramp(const std::vector<RollupRow>& rows) {
  constexpr double kImplausibleRps = 1e5;
  const double first = rows[0].requests;
  const double highest = std::ranges::max(rows, {}, &RollupRow::requests).requests;
  const double mean_rise = (highest - first) / (rows.size() - 1);
  const double span = seconds_spanned(rows);
  return first <= 3 * mean_rise || span > kDay || first > kImplausibleRps * span / rows.size();
}

/// Steady traffic on a counter and a ramp of real traffic can look alike. This warns of that, or throws if a counter
/// is likely and the user has not said.
void report_rising_count(const RollupSeries& series, Rollup& rollup, const std::string& source) {
  // A short series may rise by chance, and of many series even a longer one may.
  constexpr size_t kManySeries = 20;
  const size_t least_rows = rollup.series.size() > kManySeries ? 30 : 12;
  if (series.rows.size() < least_rows) return;

  if (is_unlike_a_ramp(series.rows) && !has_long_steps(series.rows) && !series.form.is_settled) {
    refuse(source,
           "the request count only rises, so it is ambiguous whether it is a cumulative counter or traffic that keeps "
           "growing",
           "add --column counter=NAME if it is a counter, or --column requests=NAME if it is the count in each time "
           "step (traffic.columns in a plan)");
  }
  add_note_once(rollup.warnings,
                "The request count only rises, so it may be a cumulative counter. If it is, the peak is far too high, "
                "and you should add --column counter=NAME.");
}

/// Decides whether a series that the user did not call a counter is one, and tells the user what it saw.
bool detect_counter(const RollupSeries& series, Rollup& rollup, const std::string& source) {
  if (series.form.is_rate) return false;
  if (!rises_like_a_counter(series.rows)) {
    if (rises_like_summed_counters(series.rows)) {
      add_note_once(rollup.warnings,
                    "The request count nearly always rises, so it may be a sum of cumulative counters. If it is, the "
                    "peak is far too high. Export the rate instead, or export each counter separately.");
    }
    return false;
  }

  constexpr size_t kLeastLongSteps = 14;
  const bool is_too_short = has_long_steps(series.rows) && series.rows.size() < kLeastLongSteps;
  if (series.form.is_settled || !series.form.may_be_counter || is_too_short) {
    report_rising_count(series, rollup, source);
    return false;
  }
  add_note_once(
      rollup.repairs,
      "The request count only rises and is named like a counter, so capplan uses its increase in each time step.");
  return true;
}

/// Replaces a counter's readings with what it gained until the next ones.
void replace_with_increase(RollupRow& row, const RollupRow& next) {
  const bool has_restarted = next.requests < row.requests;
  const auto increase = [&](double from, double to) {
    if (has_restarted || to < from) return to;
    return to - from;
  };
  // What it gained over missing samples is spread over them.
  row.seconds = to_row_length(next.second - row.second);
  row.requests = increase(row.requests, next.requests);
  row.failed = std::min(row.requests, increase(row.failed, next.failed));

  for (size_t kind = 0; kind < row.tokens.size(); ++kind) {
    // What a counter gained since an unknown reading is unknown too.
    double& tokens = row.tokens.at(kind);
    if (tokens >= 0 || has_restarted) tokens = increase(tokens, next.tokens.at(kind));
  }
}

}  // namespace

void convert_counters(Rollup& rollup, const std::string& source) {
  for (RollupSeries& series : rollup.series) {
    if (!series.form.is_counter && !detect_counter(series, rollup, source)) continue;
    series.form.is_counter = true;
    std::vector<RollupRow>& rows = series.rows;
    for (size_t i = 0; i + 1 < rows.size(); ++i) replace_with_increase(rows[i], rows[i + 1]);
    if (!rows.empty()) rows.pop_back();  // the last reading has no increase
  }
}

}  // namespace capplan::logs
