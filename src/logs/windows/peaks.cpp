#include "logs/windows/peaks.h"

#include <cassert>
#include <future>
#include <utility>

#include "capplan/logs/read_logs.h"
#include "logs/windows/gap_finder.h"
#include "logs/windows/sample_times.h"
#include "logs/windows/sliding_sum.h"
#include "logs/windows/token_windows.h"

namespace capplan::logs {
namespace {

/// Measures how much more the seconds of a minute differ from each other than those of a Poisson stream would.
class Dispersion {
 public:
  /// Adds the requests of one second, which is `offset` seconds into the log. Seconds without any may be left out.
  void add(Count offset, double requests) {
    if (offset >= minute_end_) {
      variances_ += (squares_ - sum_ * sum_ / 60) / 59;
      means_ += sum_ / 60;
      sum_ = 0;
      squares_ = 0;
      minute_end_ = (offset / 60 + 1) * 60;
    }
    sum_ += requests;
    squares_ += requests * requests;
  }

  /// Returns the variance over the mean. It leaves out the last minute, which is not whole.
  [[nodiscard]] Maybe index() const { return safe_divide(variances_, means_); }

 private:
  Count minute_end_ = 0;
  double sum_ = 0;        ///< of the current minute
  double squares_ = 0;    ///< of the current minute
  double variances_ = 0;  ///< summed over the earlier minutes
  double means_ = 0;      ///< summed over the earlier minutes
};

/// Keeps the highest sum of each whole week. Weeks are counted back from the end of the log.
class WeeklyPeaks {
 public:
  // A log that is up to an hour short of a whole week still has that week.
  explicit WeeklyPeaks(const Profile& profile)
      : weeks_(static_cast<Count>((profile.span_seconds + kHour) / kWeek)),
        next_week_(profile.last + 1 - weeks_ * kWeekSeconds) {}

  /// Adds the sum of the window that ends with `second`, in order of time.
  void add(Count second, std::uint64_t sum) {
    for (; second >= next_week_; next_week_ += kWeekSeconds) highest_.push_back(0);
    highest_.back() = std::max(highest_.back(), sum);
  }

  /// Returns the requests in each week's busiest window, oldest first. A week without requests is unknown.
  [[nodiscard]] std::vector<Maybe> requests(double unit) const {
    std::vector<Maybe> peaks(weeks_);
    for (size_t week = 1; week < highest_.size(); ++week) {
      if (highest_[week] > 0) peaks[week - 1] = highest_[week] * unit;
    }
    return peaks;
  }

 private:
  static constexpr auto kWeekSeconds = static_cast<Count>(kWeek);

  Count weeks_;
  Count next_week_;
  std::vector<std::uint64_t> highest_ = {0};  ///< the first is for the time before the whole weeks
};

void describe_token_peaks(Profile& profile, TokenWindows tokens, PeakPlaces& places) {
  profile.heavy_windows = std::move(tokens.heavy);
  profile.peak_uncached_tps = tokens.most_uncached.uncached_tps;
  profile.peak_output_tps = tokens.most_output.output_tps;
  profile.series.uncached_tokens = std::move(tokens.uncached_series);
  profile.series.output_tokens = std::move(tokens.output_series);
  places.most_uncached_start = tokens.most_uncached.start;
  places.most_output_start = tokens.most_output.start;
}

/// Fills in the busiest hour and the dispersion. `make_sum(length)` returns a sliding sum of that length.
template <typename MakeSum>
[[gnu::flatten]] void describe_bursts(Profile& profile, const Timeline& timeline, double unit, MakeSum make_sum) {
  const auto step = static_cast<Count>(profile.step_seconds);
  const Count hour = round_window_to_steps(kHour, step);
  const Count first = profile.first;
  auto in_hour = make_sum(hour);
  std::uint64_t busiest_hour = 0;
  Dispersion dispersion;
  timeline.for_each_second([&](Count second, const Load& load) {
    busiest_hour = std::max(busiest_hour, in_hour.add(second, load.weight));
    dispersion.add(second - first, static_cast<Count>(load.weight) * unit);
  });

  if (step == 1 && dispersion.index() >= 0.0) profile.dispersion = dispersion.index();
  if (step <= kHour && profile.span_seconds >= kHour) profile.busiest_hour_rps = busiest_hour * unit / hour;
}

/// Fills in the peak, the series, the gaps, the mean and the growth in one walk over the timeline, and returns the
/// busiest windows. `make_sum(length)` returns a sliding sum of that length.
template <typename MakeSum>
[[gnu::flatten]] std::vector<WindowTotal> describe_rates(Profile& profile, const Timeline& timeline, Count window,
                                                         double unit, MakeSum make_sum) {
  auto in_window = make_sum(window);
  // Each window that is kept for a replay rules out the starts within its length, on either side. A rollup has no
  // requests to replay.
  HighestWindows highest(profile.rollup ? 1 : 2 * PeakPlaces::kMostNextBusiest * window + 1);
  GapFinder gap_finder(profile, unit);
  WeeklyPeaks weekly_peaks(profile);
  SampleTimes samples(profile, window);
  Series series{samples.start(), samples.step(), profile.peak_window};
  const auto take_sample = [&](Count end) { series.requests.emplace_back(in_window.until(end) * unit); };

  timeline.for_each_second([&](Count second, const Load& load) {
    const std::uint64_t weight = load.weight;
    samples.take_before(second, take_sample);
    const std::uint64_t sum = in_window.add(second, weight);
    gap_finder.add(second, weight);
    if (weight == 0) return;
    if (highest.wants(sum)) highest.add({in_window.from(), sum});
    weekly_peaks.add(second, sum);
  });
  samples.take_rest(take_sample);

  std::vector<WindowTotal> busiest = highest.take();
  WindowTotal peak;
  if (!busiest.empty()) peak = busiest[0];
  profile.peak_rps = snap_to_whole(peak.sum * unit) / profile.peak_window;
  profile.peak_start = peak.start;
  profile.series = std::move(series);
  describe_gaps(profile, gap_finder);
  profile.growth = fit_growth(weekly_peaks.requests(unit));
  return busiest;
}

}  // namespace

void describe_span(Profile& profile, const Timeline& timeline) {
  // Times before 1979 are taken to count from the start of a trace.
  constexpr Count kLatestRelativeTime = 300'000'000;
  profile.first = divide_down(timeline.first_micros(), kMicros);
  profile.last = divide_down(timeline.last_micros(), kMicros);
  profile.dated = profile.first > kLatestRelativeTime;

  if (profile.rollup) {
    profile.span_seconds = profile.last - profile.first + profile.step_seconds;
  } else {
    const double between = static_cast<double>(timeline.last_micros() - timeline.first_micros()) / kMicros;
    profile.span_seconds = std::max(1.0, between);
  }
}

PeakPlaces describe_peaks(Profile& profile, const Timeline& timeline, double unit) {
  assert(profile.step_seconds >= 1 && profile.span_seconds >= 1);
  const auto step = static_cast<Count>(profile.step_seconds);
  Count window = round_window_to_steps(profile.window, step);
  profile.peak_window = std::min<double>(window, profile.span_seconds);
  // A short log is one window, and the extra step makes sure that its first and last requests are both in it.
  if (profile.span_seconds < window) window += step;

  // The other thread reads only the members of the profile that are filled in already.
  auto tokens = std::async([&] { return find_token_windows(profile, timeline, window, unit); });
  PeakPlaces places;
  const auto describe_requests = [&](auto make_sum) {
    places.busiest = describe_rates(profile, timeline, window, unit, make_sum);
    describe_bursts(profile, timeline, unit, make_sum);
  };
  if (profile.rollup) {
    describe_requests([&](Count length) { return SlidingSum<std::uint64_t>(length, step); });
  } else {
    describe_requests([&](Count length) { return SumOfSeconds(length, profile.first); });
  }
  describe_token_peaks(profile, tokens.get(), places);
  return places;
}

}  // namespace capplan::logs
