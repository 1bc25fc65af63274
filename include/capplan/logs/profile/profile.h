#pragma once

#include <string>
#include <vector>

#include "capplan/requests/busy_window.h"
#include "capplan/requests/served.h"
#include "capplan/util/date.h"
#include "capplan/util/histogram.h"
#include "capplan/util/text.h"

namespace capplan {

/// Token counts. A rollup gives only the mean.
struct Lengths {
  Maybe mean;
  Histogram histogram;

  [[nodiscard]] Maybe median() const { return histogram.quantile(0.5); }
  [[nodiscard]] Maybe p99() const { return histogram.quantile(0.99); }
  [[nodiscard]] Maybe max() const { return histogram.counts.empty() ? std::nullopt : Maybe(histogram.largest); }
};

/// The requests that have one value in a column. Shares are of the whole log.
struct Slice {
  std::string name;
  double requests = 0;
  Maybe peak_rps;  ///< in fixed bins
  Maybe peak_tps;
  Maybe prefill_share;
  Maybe decode_share;
  Maybe residency_share;  ///< of output × (prompt + output): tokens held, times the steps that they are held for
  Lengths prompt{.histogram = {.bits = 2}};
  Lengths output{.histogram = {.bits = 2}};
  Histogram requests_per_bin{.bits = 4};
  Histogram tokens_per_bin{.bits = 4};
};

struct Slicing {
  std::string column;
  bool is_tenant = false;
  bool is_length_band = false;
  double bin_seconds = 0;
  double sum_of_peaks = 0;
  double peak_of_sum = 0;
  double folded = 0;  ///< how many of the smallest values are in "other"
  std::vector<Slice> slices;
};

/// The traffic of one window of a log. A request of unknown length counts as one of the log's mean length.
struct LoadWindow {
  Count start = 0;  ///< epoch seconds
  double rps = 0;
  Maybe uncached_tps;  ///< prompt tokens a second that were not in the prefix cache
  Maybe output_tps;
};

/// The rolling request rate at even steps.
struct Series {
  Count start = 0;
  Count step = 60;
  double window = 0;
  std::vector<Maybe> requests;  ///< in the window that ends with each step; unknown in a gap
  /// The tokens in the same windows. Each is empty where the log, or an older saved profile, does not have them.
  std::vector<double> uncached_tokens;
  std::vector<double> output_tokens;

  [[nodiscard]] Maybe rate(size_t index) const { return over(requests[index], window); }
  [[nodiscard]] int hour_of_day(double seconds_in) const;
  /// The mean rate in each of the 24 hours, UTC.
  [[nodiscard]] std::vector<Maybe> daily_shape() const;
  [[nodiscard]] std::string digest() const;
};

struct Gap {
  Count start = 0;
  Count seconds = 0;
};

struct BadRow {
  std::string file;
  Count line = 0;
  std::string problem;
};

struct ColumnRole {
  std::string role;
  std::string column;
};

/// Growth fitted to weekly peaks, and how well such fits foretold this same history.
struct Growth {
  double weeks = 0;
  double monthly = 0;  ///< 0 unless the trend stands out from the noise
  bool significant = false;
  double error = 0;
  double horizon_weeks = 0;
  double backtests = 0;
  double inside = 0;  ///< backtests whose later peak was within the error known at the time
};

/// Everything that a plan needs to know about a request log.
struct Profile {
  Strings files;
  bool rollup = false;
  bool dated = true;  ///< false when times count from the start of a trace
  double requests = 0;
  double failed = 0;
  double rejected = 0;    ///< of the failed requests, those that were turned away with 429 or 503
  double not_demand = 0;  ///< answered from a gateway's cache, or not a model call
  double skipped = 0;
  std::vector<BadRow> bad_rows;
  std::vector<ColumnRole> columns;
  Strings repairs;  ///< sentences: what was done to the rows, beyond reading them
  Strings doubts;   ///< sentences: what looks unlike real traffic
  Count first = 0;
  Count last = 0;
  double span_seconds = 0;
  double step_seconds = 1;
  double gap_count = 0;
  double gap_seconds = 0;
  std::vector<Gap> gaps;  ///< the longest few
  double mean_rps = 0;
  double window = 0;  ///< as asked for
  double peak_rps = 0;
  double peak_window = 0;  ///< as used
  Count peak_start = 0;
  Maybe busiest_hour_rps;
  Maybe dispersion;  ///< variance over mean of the requests in a second, within each minute: 1 for Poisson
  Maybe peak_uncached_tps;
  Maybe peak_output_tps;
  /// The windows that may need the most replicas: first the one with the most requests, and then those in which some
  /// weighted sum of uncached prompt tokens and output tokens is highest. Empty where the log has no lengths.
  std::vector<LoadWindow> heavy_windows;
  Lengths prompt;
  Lengths output;
  Lengths context;
  Maybe mean_output_times_context;
  Maybe cache_hit;
  Maybe cache_coverage;  ///< the share of prompt tokens whose rows say what was cached
  bool cache_from_hashes = false;
  std::vector<Slicing> slicings;
  Strings unsliced;  ///< columns with too many values
  Series series;
  std::optional<Growth> growth;
  std::vector<BusyWindow> busy_windows;  ///< the busiest first; none for a rollup, or where they were not asked for
  ServiceRecord service;                 ///< only where an SLO was given, and never saved

  [[nodiscard]] bool coarse() const { return step_seconds > window; }
  [[nodiscard]] MaybeDate last_day() const { return dated ? MaybeDate(Date::from_seconds(last)) : std::nullopt; }
  /// A moment of the log: a UTC time, or how far in.
  [[nodiscard]] std::string moment(Count seconds) const;
};

/// The window that is busiest in tokens, against the request peak times the mean length.
struct TokenPeak {
  double ratio = 1;
  bool in_prompts = true;
};

/// Nothing unless it is over 10% higher.
std::optional<TokenPeak> token_peak_of(const Profile& profile);

}  // namespace capplan
