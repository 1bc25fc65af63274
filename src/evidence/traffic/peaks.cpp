#include "evidence/traffic/peaks.h"

#include <deque>

namespace capplan::logs {
namespace {

/// The sum over a window that slides with the entries. Half a step of slack lets a rollup's times jitter.
class SlidingSum {
 public:
  SlidingSum(Count window, Count step) : reach_(window - step / 2) {}

  std::uint64_t until(Count second) {
    for (; !entries_.empty() && entries_.front().first <= second - reach_; entries_.pop_front())
      sum_ -= entries_.front().second;
    return sum_;
  }
  std::uint64_t add(Count second, std::uint64_t amount) {
    entries_.emplace_back(second, amount);
    sum_ += amount;
    if (until(second) > highest_) {
      highest_ = sum_;
      highest_from_ = entries_.front().first;
    }
    return sum_;
  }
  [[nodiscard]] std::uint64_t highest() const { return highest_; }
  [[nodiscard]] Count highest_from() const { return highest_from_; }

 private:
  Count reach_;
  std::deque<std::pair<Count, std::uint64_t>> entries_;
  std::uint64_t sum_ = 0;
  std::uint64_t highest_ = 0;
  Count highest_from_ = 0;
};

/// Tells an outage of the log from a quiet night.
class GapFinder {
 public:
  GapFinder(const Profile& profile, double unit)
      : step_(static_cast<Count>(profile.step_seconds)), unit_(unit), mean_(profile.requests / profile.span_seconds) {}

  void add(Count second, std::uint64_t weight) {
    const Count silence = previous_ ? second - *previous_ - step_ : 0;
    if (step_ >= 60 ? silence > step_ / 2 : silence >= kSide)
      silences_.push_back({{*previous_ + step_, silence}, recent_requests(), 0});
    for (auto open = silences_.rbegin();
         open != silences_.rend() && second < open->gap.start + open->gap.seconds + kSide; ++open) {
      open->after += weight * unit_;
    }
    // Two half-open blocks stand in for a sliding sum, which would cost as much again as the peak's.
    if (!previous_ || second >= block_start_ + kSide / 2) {
      earlier_block_ = previous_ && second < block_start_ + kSide ? block_ : 0;
      block_ = 0;
      block_start_ = second;
    }
    block_ += weight;
    previous_ = second;
  }

  /// A missing step of a minute or more is a gap. Otherwise it takes a silence of 15 minutes between busy stretches
  /// that would have held 30 requests, or one of over a day.
  [[nodiscard]] std::vector<Gap> gaps() const {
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

  [[nodiscard]] double recent_requests() const { return (earlier_block_ + block_) * unit_; }

  Count step_;
  double unit_;
  double mean_;
  std::optional<Count> previous_;
  Count block_start_ = 0;
  std::uint64_t block_ = 0;
  std::uint64_t earlier_block_ = 0;
  std::vector<Silence> silences_;
};

/// Samples the sliding sum at the end of each step of the series.
class Sampler {
 public:
  Sampler(const Profile& profile, Count window, double unit)
      : unit_(unit), first_(profile.first), step_(static_cast<Count>(profile.step_seconds)) {
    constexpr Count kMostSamples = Count{400} * 1440;
    series_.step = std::max<Count>(60, step_);
    series_.window = profile.peak_window;
    const Count samples = std::max<Count>(
        1, profile.rollup ? std::llround(profile.span_seconds / series_.step) : round_up(profile.span_seconds / 60));
    series_.start = first_ + std::max<Count>(0, samples - kMostSamples) * series_.step;
    size_ = std::min(samples, kMostSamples);
    earliest_ = first_ + window - 1 - step_ / 2;  // a window that has not filled yet would read low
    latest_ = profile.last;
    next_ = sample_time();
  }

  /// Takes the samples that are due before an entry at `second`.
  void before(Count second, SlidingSum& sum) {
    for (; next_ < second; next_ = sample_time())
      series_.requests.emplace_back(sum.until(step_ >= 60 ? next_ - (step_ - 1) / 2 : next_) * unit_);
  }

  Series finish(SlidingSum& sum, const std::vector<Gap>& gaps) {
    before(std::numeric_limits<Count>::max(), sum);
    for (const Gap& gap : gaps) {
      const auto index = [&](Count second) {
        return std::clamp<Count>(std::llround(static_cast<double>(second - series_.start) / series_.step), 0, size_);
      };
      std::fill(series_.requests.begin() + index(gap.start), series_.requests.begin() + index(gap.start + gap.seconds),
                std::nullopt);
    }
    return std::move(series_);
  }

 private:
  [[nodiscard]] Count sample_time() const {
    const Count taken = std::ssize(series_.requests);
    if (taken == size_) return std::numeric_limits<Count>::max();
    const Count due = series_.start + (taken + 1) * series_.step - 1 - step_ / 2;
    return std::min(std::max(due, earliest_), latest_ + (step_ - 1) / 2);
  }

  double unit_;
  Count first_;
  Count step_;
  Count size_ = 0;
  Count earliest_ = 0;
  Count latest_ = 0;
  Count next_ = 0;
  Series series_;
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

void describe_gaps(Profile& profile, std::vector<Gap> gaps) {
  profile.gap_count = gaps.size();
  for (const Gap& gap : gaps) profile.gap_seconds += gap.seconds;
  std::ranges::stable_sort(gaps, std::greater(), &Gap::seconds);
  gaps.resize(std::min<size_t>(gaps.size(), 3));
  profile.gaps = std::move(gaps);
  profile.mean_rps = profile.requests / std::max(1.0, profile.span_seconds - profile.gap_seconds);
}

void describe_token_peaks(Profile& profile, const Timeline& timeline) {
  const Count step = profile.rollup ? static_cast<Count>(profile.step_seconds) : Timeline::kTokenSeconds;
  const Count window = usable_window(profile.window, step);
  const bool whole = profile.span_seconds < window;
  SlidingSum uncached(whole ? 2 * window + step : window, step);
  SlidingSum output = uncached;
  timeline.each_tokens([&](Count second, const Timeline::Tokens& tokens) {
    uncached.add(second, tokens.uncached);
    output.add(second, tokens.output);
  });
  const double seconds = whole ? profile.span_seconds : window;
  if (profile.prompt.mean) profile.peak_uncached_tps = uncached.highest() / seconds;
  if (profile.output.mean) profile.peak_output_tps = output.highest() / seconds;
}

}  // namespace

void describe_span(Profile& profile, const Timeline& timeline) {
  profile.first = divide_down(timeline.first_micros(), kMicros);
  profile.last = divide_down(timeline.last_micros(), kMicros);
  profile.dated = profile.first > 300'000'000;  // 1979
  const double between = static_cast<double>(timeline.last_micros() - timeline.first_micros()) / kMicros;
  profile.span_seconds = profile.rollup ? profile.last - profile.first + profile.step_seconds : std::max(1.0, between);
}

void describe_time(Profile& profile, const Timeline& timeline, double unit) {
  const auto step = static_cast<Count>(profile.step_seconds);
  const Count window = usable_window(profile.window, step);
  const Count hour = usable_window(kHour, step);
  const bool whole = profile.span_seconds < window;
  profile.peak_window = whole ? profile.span_seconds : window;

  SlidingSum peak(whole ? window + step : window, step);
  SlidingSum busiest_hour(hour, step);
  GapFinder gap_finder(profile, unit);
  Dispersion dispersion;
  Sampler sampler(profile, whole ? window + step : window, unit);
  // Whole weeks, counted back from the end. A log that is a few minutes short of its last week still has it.
  std::vector<Maybe> weekly(static_cast<size_t>((profile.span_seconds + kHour) / kWeek));
  timeline.each_count([&](Count second, std::uint64_t weight) {
    sampler.before(second, peak);
    const double rate = peak.add(second, weight) * unit;
    busiest_hour.add(second, weight);
    gap_finder.add(second, weight);
    dispersion.add(second - profile.first, weight * unit);
    const auto weeks_back = static_cast<size_t>((profile.last - second) / static_cast<Count>(kWeek));
    if (weeks_back < weekly.size() && rate > weekly[weekly.size() - 1 - weeks_back].value_or(0))
      weekly[weekly.size() - 1 - weeks_back] = rate;
  });

  profile.peak_rps = snapped(peak.highest() * unit) / profile.peak_window;
  profile.peak_start = peak.highest_from();
  if (step == 1 && dispersion.index() >= 0.0) profile.dispersion = dispersion.index();
  if (step <= kHour && profile.span_seconds >= kHour) profile.busiest_hour_rps = busiest_hour.highest() * unit / hour;
  const std::vector<Gap> gaps = gap_finder.gaps();
  profile.series = sampler.finish(peak, gaps);
  describe_gaps(profile, gaps);
  describe_token_peaks(profile, timeline);
  profile.growth = fit_growth(weekly);
}

}  // namespace capplan::logs
