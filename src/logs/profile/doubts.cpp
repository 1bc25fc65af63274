#include "logs/profile/doubts.h"

#include <fmt/format.h>

#include "capplan/util/show.h"
#include "logs/profile/idle_hours.h"

namespace capplan::logs {
namespace {

constexpr double kLongestContext = 10'485'760;  // Llama 4 Scout's
constexpr double kLongestMean = 1'000'000;

/// Returns the periods in which the series is 0 or unknown.
std::vector<Gap> find_silences(const Series& series) {
  std::vector<Gap> silences;
  for (Count i = 0; i < std::ssize(series.requests); ++i) {
    if (series.requests[i] > 0.0) continue;
    if (i == 0 || series.requests[i - 1] > 0.0) silences.push_back({series.start + i * series.step, 0});
    silences.back().seconds += series.step;
  }
  return silences;
}

/// Where a busy series falls to nothing for a quarter of an hour or more and comes back. One that does so at its usual
/// idle hours, or on most days, is a service that starts and stops.
std::optional<Count> sudden_silence(const Profile& profile) {
  const Series& series = profile.series;
  const std::vector<Maybe>& requests = series.requests;
  const auto is_busy = [&](size_t i) { return requests[i] >= 50.0 && series.rate(i) >= profile.mean_rps / 4; };
  // A window that is longer than a step takes that long to empty.
  const auto reach = static_cast<size_t>(round_up(series.window / series.step));
  std::vector<Gap> sudden;
  for (size_t first = reach, end = 0; first < requests.size(); first = std::max(end, first + 1)) {
    for (end = first; end < requests.size() && requests[end] == 0.0;) ++end;
    const bool is_long = end - first >= 3 && static_cast<double>(end - first + reach - 1) * series.step >= 15 * kMinute;
    if (is_long && end + reach <= requests.size() && is_busy(first - reach) && is_busy(end + reach - 1))
      sudden.push_back(
          {series.start + static_cast<Count>(first) * series.step, static_cast<Count>(end - first) * series.step});
  }
  if (sudden.empty() || (sudden.size() > 1 && sudden.size() >= 0.5 * profile.span_seconds / kDay)) return std::nullopt;
  const IdleHours idle_hours(profile, find_silences(series));
  for (const Gap& silence : sudden) {
    if (const auto outage = idle_hours.find_outage(silence)) return outage->start;
  }
  return std::nullopt;
}

}  // namespace

Strings doubts_about(const Profile& profile, const Circumstances& seen) {
  Strings doubts;
  const Spacing& spacing = seen.spacing;
  if (!profile.rollup && !seen.rows_are_requests && spacing.times >= 12 && spacing.share >= 0.95 &&
      spacing.usual >= 30) {
    doubts.push_back(
        fmt::format("The requests come exactly every {}, as the steps of a rollup do. If each row stands for many, the "
                    "peak reads far too low: give --column requests=NAME, or requests=none if it does not.",
                    show::duration(spacing.usual)));
  }
  if (profile.prompt.mean > kLongestMean || profile.output.mean > kLongestMean ||
      profile.context.max() > kLongestContext) {
    doubts.push_back(
        fmt::format("A request has {} tokens, which no model takes. The column may hold sums, characters or bytes.",
                    show::count(std::max({profile.prompt.mean, profile.output.mean, profile.context.max()}))));
  }
  if (const double known = profile.prompt.histogram.total();
      known > 0 && known + profile.failed + seen.unreadable < 0.7 * profile.requests) {
    doubts.push_back(
        fmt::format("Only {} of the rows have tokens. If a request has several lines, the peak reads high: give "
                    "--column request_id=NAME, or choose one kind with --where.",
                    show::percent(known / profile.requests, 2)));
  }
  if (const auto start = profile.rollup ? sudden_silence(profile) : std::nullopt) {
    doubts.push_back(
        fmt::format("The busy series falls to exactly 0 from {}. If that was an outage of the log and not of the "
                    "traffic, the mean reads low and the peak may lie in it.",
                    profile.moment(*start)));
  }
  if (seen.longest_step > std::max(profile.window, profile.step_seconds)) {
    doubts.push_back(
        fmt::format("A part of the rollup has steps of {}, which hide its busiest {}, so the peak may read low.",
                    show::duration(seen.longest_step), show::duration(profile.window)));
  }
  if (!profile.rollup && seen.assumed_utc && profile.span_seconds > 2 * kHour &&
      may_be_repeated_hour(profile.peak_start)) {
    doubts.emplace_back(
        "The peak lies in an hour that clocks repeat when they go back. If the times are local, it is doubled: give "
        "--timezone.");
  }
  return doubts;
}

}  // namespace capplan::logs
