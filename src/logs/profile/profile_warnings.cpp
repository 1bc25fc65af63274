#include "logs/profile/profile_warnings.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "capplan/util/show.h"
#include "logs/profile/idle_hours.h"
#include "logs/times/timestamps.h"

namespace capplan::logs {
namespace {

/// Returns the periods in which the series is 0 or unknown.
std::vector<Gap> find_series_silences(const Series& series) {
  std::vector<Gap> silences;
  bool was_silent = false;
  for (Count i = 0; i < std::ssize(series.requests); ++i) {
    const bool is_silent = !(series.requests[i] > 0.0);
    if (is_silent && !was_silent) silences.push_back({series.start + i * series.step, 0});
    if (is_silent) silences.back().seconds += series.step;
    was_silent = is_silent;
  }
  return silences;
}

/// Returns the periods in which a busy series falls to exactly 0 for a quarter of an hour or more, and comes back.
std::vector<Gap> find_sudden_zeros(const Profile& profile) {
  constexpr Count kLeastSamples = 3;
  constexpr double kLeastSeconds = 15 * kMinute;
  constexpr double kLeastBusyRequests = 50;
  const Series& series = profile.series;
  const Count size = std::ssize(series.requests);
  const auto is_busy = [&](Count i) {
    return i < size && series.requests[i] >= kLeastBusyRequests && series.rate(i) >= profile.mean_rps / 4;
  };
  // A window that is longer than a step takes this many samples to empty, and as many to fill again.
  const Count lag = round_up(series.window / series.step);

  std::vector<Gap> zeros;
  for (Count first = lag, end = 0; first < size; first = std::max(end, first + 1)) {
    end = first;
    while (end < size && series.requests[end] == 0.0) ++end;
    const Count samples = end - first;
    const bool is_long = samples >= kLeastSamples && (samples + lag - 1) * series.step >= kLeastSeconds;
    if (is_long && is_busy(first - lag) && is_busy(end + lag - 1)) {
      zeros.push_back({series.start + first * series.step, samples * series.step});
    }
  }
  return zeros;
}

/// Returns the start of the first run of zeros in a rollup that looks like an outage. A series that falls to 0 at its
/// usual idle hours, or on most days, is that of a service that starts and stops.
std::optional<Count> find_suspected_outage(const Profile& profile) {
  if (!profile.rollup) return std::nullopt;
  const std::vector<Gap> zeros = find_sudden_zeros(profile);
  const bool is_habit = zeros.size() > 1 && zeros.size() >= 0.5 * profile.span_seconds / kDay;
  if (zeros.empty() || is_habit) return std::nullopt;

  const IdleHours idle_hours(profile, find_series_silences(profile.series));
  for (const Gap& silence : zeros) {
    if (const std::optional<Gap> outage = idle_hours.find_outage(silence)) return outage->start;
  }
  return std::nullopt;
}

bool has_evenly_spaced_requests(const Profile& profile, const ReadingFacts& facts) {
  constexpr double kLeastTimes = 12;
  constexpr double kLeastShare = 0.95;
  constexpr Count kShortestStep = 30;
  if (profile.rollup || facts.rows_are_requests) return false;
  const Spacing& spacing = facts.spacing;
  return spacing.times >= kLeastTimes && spacing.share >= kLeastShare && spacing.usual >= kShortestStep;
}

bool has_impossible_lengths(const Profile& profile) {
  constexpr double kLongestContext = 10'485'760;  // Llama 4 Scout's
  constexpr double kLongestMean = 1'000'000;
  return profile.prompt.mean > kLongestMean || profile.output.mean > kLongestMean ||
         profile.context.max() > kLongestContext;
}

/// Failed rows and unreadable ones have a reason to lack tokens.
bool has_many_rows_without_tokens(const Profile& profile, const ReadingFacts& facts) {
  constexpr double kLeastShare = 0.7;
  const double with_tokens = profile.prompt.histogram.total();
  return with_tokens > 0 && with_tokens + profile.failed + facts.unreadable < kLeastShare * profile.requests;
}

bool may_have_doubled_peak(const Profile& profile, const ReadingFacts& facts) {
  if (profile.rollup || !facts.assumed_utc) return false;
  return profile.span_seconds > 2 * kHour && may_be_repeated_hour(profile.peak_start);
}

}  // namespace

Strings find_profile_warnings(const Profile& profile, const ReadingFacts& facts) {
  Strings sentences;
  if (has_evenly_spaced_requests(profile, facts)) {
    sentences.push_back(
        fmt::format("The rows come exactly every {}, so each row may be a time step of a rollup and not one request. "
                    "If so, the peak is far too low, and you should name the column that counts the requests with "
                    "--column. If each row is one request, add --column requests=none.",
                    show::duration(facts.spacing.usual)));
  }
  if (has_impossible_lengths(profile)) {
    const Maybe longest = std::max({profile.prompt.mean, profile.output.mean, profile.context.max()});
    sentences.push_back(
        fmt::format("A request in the log has {} tokens, which is more than any model accepts. Check whether the "
                    "column contains sums, characters or bytes instead.",
                    show::count(longest)));
  }
  if (has_many_rows_without_tokens(profile, facts)) {
    const double with_tokens = profile.prompt.histogram.total();
    sentences.push_back(
        fmt::format("Only {} of the rows have token counts, so the log may have several rows for each request. If it "
                    "does, the peak is too high. Name the column that identifies a request with --column "
                    "request_id=NAME, or select one kind of row with --where.",
                    show::percent(with_tokens / profile.requests, 2)));
  }
  if (const std::optional<Count> start = find_suspected_outage(profile)) {
    sentences.push_back(
        fmt::format("The traffic is otherwise busy, but falls to exactly 0 at {}. If only the logging stopped, the "
                    "mean is too low, and the true peak may be in the missing period.",
                    profile.moment(*start)));
  }
  if (facts.longest_step > std::max(profile.window, profile.step_seconds)) {
    sentences.push_back(
        fmt::format("Part of the log counts requests in steps of {}, which hides the busiest {} of that part, so the "
                    "peak may be underestimated.",
                    show::duration(facts.longest_step), show::duration(profile.window)));
  }
  if (may_have_doubled_peak(profile, facts)) {
    sentences.emplace_back(
        "The peak is in an hour that occurs twice when the clocks go back. If the log uses local time, the peak is "
        "twice as high as it should be. Set the log's time zone with --timezone.");
  }
  return sentences;
}

}  // namespace capplan::logs
