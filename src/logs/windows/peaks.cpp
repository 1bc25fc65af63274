#include "logs/windows/peaks.h"

#include <future>

#include "logs/profile/idle_hours.h"
#include "logs/windows/sample_times.h"
#include "logs/windows/sliding_sum.h"
#include "logs/windows/token_windows.h"

namespace capplan::logs {
namespace {

/// Finds the silences of a log, and tells those that are abrupt from the lulls of thin traffic.
class GapFinder {
 public:
  GapFinder(const Profile& profile, double unit)
      : step_(static_cast<Count>(profile.step_seconds)),
        unit_(unit),
        mean_(profile.requests / profile.span_seconds),
        is_rollup_(profile.rollup) {}

  /// A second without requests is ignored, and a step without any is not.
  void add(Count second, std::uint64_t weight) {
    const bool counts = weight > 0 || is_rollup_;
    const Count silence = previous_ == kNoneYet ? 0 : second - previous_ - step_;
    if ((step_ >= 60 ? silence > step_ / 2 : silence >= kSide) && counts)
      silences_.push_back({{previous_ + step_, silence}, recent_requests(), 0});
    for (auto open = silences_.rbegin();
         open != silences_.rend() && second < open->gap.start + open->gap.seconds + kSide; ++open) {
      open->after += weight * unit_;
    }
    // Two half-open blocks stand in for a sliding sum, which would cost as much again as the peak's.
    if (second >= block_start_ + kSide / 2 && counts) {
      earlier_block_ = second < block_start_ + kSide ? block_ : 0;
      block_ = 0;
      block_start_ = second;
    }
    block_ += weight;
    previous_ = counts ? second : previous_;
  }

  [[nodiscard]] std::vector<Gap> silences() const {
    std::vector<Gap> all;
    all.reserve(silences_.size());
    for (const Silence& silence : silences_) all.push_back(silence.gap);
    return all;
  }

  /// Returns the silences that are gaps unless they recur. A missing step of a minute or more is one. Otherwise it
  /// takes a silence of 15 minutes between busy stretches that would have held 30 requests, or one of over a day.
  [[nodiscard]] std::vector<Gap> abrupt_silences() const {
    std::vector<Gap> gaps;
    for (const auto& [gap, before, after] : silences_) {
      const double beside = std::min(before, after);
      const bool abrupt = beside >= 5 && beside / kSide * gap.seconds >= 30;
      if (step_ >= 60 || abrupt || (gap.seconds > kDay && mean_ * gap.seconds >= 30)) gaps.push_back(gap);
    }
    return gaps;
  }

 private:
  struct Silence {
    Gap gap;
    double before;
    double after;
  };
  static constexpr Count kSide = 900;
  static constexpr Count kNoneYet = std::numeric_limits<Count>::min();

  [[nodiscard]] double recent_requests() const { return (earlier_block_ + block_) * unit_; }

  Count step_;
  double unit_;
  double mean_;
  bool is_rollup_;
  Count previous_ = kNoneYet;
  Count block_start_ = kNoneYet;
  std::uint64_t block_ = 0;
  std::uint64_t earlier_block_ = 0;
  std::vector<Silence> silences_;
};

/// How much more the seconds of a minute differ from each other than those of a Poisson stream would.
class Dispersion {
 public:
  void add(Count seconds_in, double requests) {
    if (seconds_in >= minute_end_) {
      variance_ += (squares_ - sum_ * sum_ / 60) / 59;
      mean_ += sum_ / 60;
      sum_ = squares_ = 0;
      minute_end_ = (seconds_in / 60 + 1) * 60;
    }
    sum_ += requests;
    squares_ += requests * requests;
  }
  /// Without the last minute, which is not whole.
  [[nodiscard]] Maybe index() const { return over(variance_, mean_); }

 private:
  Count minute_end_ = 0;
  double sum_ = 0;
  double squares_ = 0;
  double variance_ = 0;
  double mean_ = 0;
};

/// Makes the series unknown in a gap.
void clear_gap(Series& series, const Gap& gap) {
  const auto index = [&](Count second) {
    return std::clamp<Count>(std::llround(static_cast<double>(second - series.start) / series.step), 0,
                             std::ssize(series.requests));
  };
  std::fill(series.requests.begin() + index(gap.start), series.requests.begin() + index(gap.start + gap.seconds),
            std::nullopt);
}

/// Fills in the gaps and the mean, and marks the gaps in the series. Idle time counts in the mean, and gaps do not.
void describe_gaps(Profile& profile, const GapFinder& finder) {
  const IdleHours idle_hours(profile, finder.silences());
  std::vector<Gap> gaps;
  bool closes = false;
  for (const Gap& silence : finder.abrupt_silences()) {
    const std::optional<Gap> outage = idle_hours.find_outage(silence);
    closes = closes || !outage;
    if (!outage) continue;
    gaps.push_back(*outage);
    profile.gap_seconds += outage->seconds;
    clear_gap(profile.series, *outage);
  }
  profile.gap_count = gaps.size();
  std::ranges::stable_sort(gaps, std::greater(), &Gap::seconds);
  gaps.resize(std::min<size_t>(gaps.size(), 3));
  profile.gaps = std::move(gaps);
  const double seconds =
      profile.span_seconds - profile.gap_seconds + (closes ? idle_hours.idle_seconds_after_log() : 0);
  profile.mean_rps = profile.requests / std::max(1.0, seconds);
}

void describe_tokens(Profile& profile, TokenWindows found, PeakPlaces& places) {
  profile.heavy_windows = std::move(found.heavy);
  profile.peak_uncached_tps = found.most_uncached.uncached_tps;
  profile.peak_output_tps = found.most_output.output_tps;
  profile.series.uncached_tokens = std::move(found.uncached_series);
  profile.series.output_tokens = std::move(found.output_series);
  places.most_uncached_start = found.most_uncached.start;
  places.most_output_start = found.most_output.start;
}

/// The busiest hour, and how much the seconds differ. `sum_over(window)` makes a sliding sum.
template <typename SumOver>
[[gnu::flatten]] void describe_bursts(Profile& profile, const Timeline& timeline, double unit, SumOver sum_over) {
  const auto step = static_cast<Count>(profile.step_seconds);
  const Count hour = usable_window(kHour, step);
  auto in_hour = sum_over(hour);
  std::uint64_t busiest_hour = 0;
  Dispersion dispersion;
  const Count first = profile.first;
  timeline.each_second([&](Count second, const Load& load) {
    busiest_hour = std::max(busiest_hour, in_hour.add(second, load.weight));
    dispersion.add(second - first, static_cast<Count>(load.weight) * unit);
  });
  if (step == 1 && dispersion.index() >= 0.0) profile.dispersion = dispersion.index();
  if (step <= kHour && profile.span_seconds >= kHour) profile.busiest_hour_rps = busiest_hour * unit / hour;
}

/// `sum_over(window)` makes a sliding sum. Returns the busiest windows.
template <typename SumOver>
[[gnu::flatten]] std::vector<Stretch> describe_rates(Profile& profile, const Timeline& timeline, Count window,
                                                     double unit, SumOver sum_over) {
  auto in_window = sum_over(window);
  // Each window that is taken rules out the starts within its length, on either side.
  HighestStretches highest(profile.rollup ? 1 : 2 * PeakPlaces::kMostNextBusiest * window + 1);
  GapFinder gap_finder(profile, unit);
  SampleTimes samples(profile, window);
  Series series{samples.start(), samples.step(), profile.peak_window};
  const auto take_sample = [&](Count end) { series.requests.emplace_back(in_window.until(end) * unit); };
  // Whole weeks, counted back from the end. A log that is a few minutes short of its last week still has it.
  constexpr auto kWeekSeconds = static_cast<Count>(kWeek);
  const auto weeks = static_cast<Count>((profile.span_seconds + kHour) / kWeek);
  Count next_week = profile.last + 1 - weeks * kWeekSeconds;
  std::vector<std::uint64_t> by_week(1);  // the first is for the time before them
  timeline.each_second([&](Count second, const Load& load) {
    const std::uint64_t weight = load.weight;
    samples.take_before(second, take_sample);
    const std::uint64_t sum = in_window.add(second, weight);
    if (highest.wants(sum) && weight > 0) highest.add({in_window.from(), sum});
    gap_finder.add(second, weight);
    for (; second >= next_week; next_week += kWeekSeconds) by_week.push_back(0);
    by_week.back() = std::max(by_week.back(), weight > 0 ? sum : 0);
  });

  std::vector<Stretch> busiest = highest.take();
  const Stretch peak = busiest.empty() ? Stretch() : busiest[0];
  profile.peak_rps = snapped(peak.sum * unit) / profile.peak_window;
  profile.peak_start = peak.start;
  samples.take_rest(take_sample);
  profile.series = std::move(series);
  describe_gaps(profile, gap_finder);
  std::vector<Maybe> weekly(weeks);
  for (size_t week = 1; week < by_week.size(); ++week) {
    if (by_week[week] > 0) weekly[week - 1] = by_week[week] * unit;
  }
  profile.growth = fit_growth(weekly);
  return busiest;
}

}  // namespace

void describe_span(Profile& profile, const Timeline& timeline) {
  profile.first = divide_down(timeline.first_micros(), kMicros);
  profile.last = divide_down(timeline.last_micros(), kMicros);
  profile.dated = profile.first > 300'000'000;  // 1979
  const double between = static_cast<double>(timeline.last_micros() - timeline.first_micros()) / kMicros;
  profile.span_seconds = profile.rollup ? profile.last - profile.first + profile.step_seconds : std::max(1.0, between);
}

PeakPlaces describe_time(Profile& profile, const Timeline& timeline, double unit) {
  const auto step = static_cast<Count>(profile.step_seconds);
  Count window = usable_window(profile.window, step);
  profile.peak_window = std::min<double>(window, profile.span_seconds);
  if (profile.span_seconds < window) window += step;  // The whole log is one window.
  PeakPlaces places;
  const auto describe_with = [&](auto sum_over) {
    places.busiest = describe_rates(profile, timeline, window, unit, sum_over);
    describe_bursts(profile, timeline, unit, sum_over);
  };
  auto tokens = std::async([&] { return find_token_windows(profile, timeline, window, unit); });
  if (profile.rollup) {
    describe_with([&](Count length) { return SlidingSum<std::uint64_t>(length, step); });
  } else {
    describe_with([&](Count length) { return SumOfSeconds(length, profile.first); });
  }
  describe_tokens(profile, tokens.get(), places);
  return places;
}

}  // namespace capplan::logs
