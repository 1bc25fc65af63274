#include "logs/profile/idle_hours.h"

#include <algorithm>
#include <cassert>

namespace capplan::logs {
namespace {

constexpr Count kMinutesInDay = 1440;
constexpr Count kMinutesInWeek = 7 * kMinutesInDay;

// The ends of a period, rounded to the nearest epoch minute.
Count first_minute(const Gap& period) { return divide_down(period.start + 30, 60); }
Count end_minute(const Gap& period) { return divide_down(period.start + period.seconds + 30, 60); }

/// Returns which minute of a day or a week an epoch minute is. `cycle` is the minutes in the day or the week.
Count place_in_cycle(Count minute, Count cycle) { return minute - divide_down(minute, cycle) * cycle; }

/// Adds `amount` to each minute of a cycle, once for each time that `period` covers it.
void add_period(std::vector<Count>& cycle, const Gap& period, Count amount) {
  assert(!cycle.empty());
  const Count length = std::ssize(cycle);
  const Count first = first_minute(period);
  const Count minutes = end_minute(period) - first;
  for (Count i = 0; i < std::min(minutes, length); ++i) {
    cycle[place_in_cycle(first + i, length)] += amount * divide_up(minutes - i, length);
  }
}

/// Returns for each minute of a cycle whether it is usually silent. A silence that outlasts the cycle says nothing
/// about it. One for which `is_expected` holds needs no second occasion.
template <typename IsExpected>
std::vector<bool> find_idle_minutes(Count length, const Gap& span, const std::vector<Gap>& silences,
                                    IsExpected is_expected) {
  // For each minute of the cycle: how often the log covers it, is silent in it, and is silent in it as expected.
  std::vector<Count> occasions(length);
  std::vector<Count> silent(length);
  std::vector<Count> expected(length);
  add_period(occasions, span, 1);
  for (const Gap& silence : silences) {
    if (silence.seconds >= 60 * length) {
      add_period(occasions, silence, -1);
      continue;
    }
    add_period(silent, silence, 1);
    if (is_expected(silence)) add_period(expected, silence, 1);
  }

  std::vector<bool> idle(length);
  for (Count i = 0; i < length; ++i) {
    const bool recurs = silent[i] >= 2 || expected[i] > 0;
    idle[i] = recurs && 2 * silent[i] > occasions[i];
  }
  return idle;
}

/// Whether a silence is a weekend in some time zone: it lasts one to three days, and covers noon on Sunday, UTC,
/// without reaching into Tuesday.
bool is_weekend(const Gap& silence) {
  // The weeks of epoch time begin on a Thursday.
  constexpr Count kSundayNoon = 3 * kMinutesInDay + kMinutesInDay / 2;
  constexpr Count kTuesday = 5 * kMinutesInDay;
  if (silence.seconds <= kDay || silence.seconds >= 3 * kDay) return false;

  const Count first = place_in_cycle(first_minute(silence), kMinutesInWeek);
  const Count end = first + silence.seconds / 60;
  return first < kSundayNoon && end > kSundayNoon && end <= kTuesday;
}

}  // namespace

IdleHours::IdleHours(const Profile& profile, const std::vector<Gap>& silences)
    : span_{profile.first, round_up(profile.span_seconds)} {
  const std::vector<bool> daily =
      find_idle_minutes(kMinutesInDay, span_, silences, [](const Gap& /*silence*/) { return false; });

  // A week's log has only one weekend, which is believed of a service that is also idle for hours every day.
  constexpr Count kShortestNightMinutes = 240;
  const bool has_opening_hours = profile.dated && std::ranges::count(daily, true) >= kShortestNightMinutes;
  idle_ = find_idle_minutes(kMinutesInWeek, span_, silences,
                            [&](const Gap& silence) { return has_opening_hours && is_weekend(silence); });
  for (Count minute = 0; minute < kMinutesInWeek; ++minute) {
    if (daily[minute % kMinutesInDay]) idle_[minute] = true;
  }
}

bool IdleHours::is_idle(Count minute) const { return idle_[place_in_cycle(minute, kMinutesInWeek)]; }

/// Counts the idle minutes from `first` up to `end`, and in no more than one week.
Count IdleHours::count_idle_minutes(Count first, Count end) const {
  Count count = 0;
  for (Count minute = first; minute < std::min(end, first + kMinutesInWeek); ++minute) {
    if (is_idle(minute)) ++count;
  }
  return count;
}

std::optional<Gap> IdleHours::find_outage(const Gap& silence) const {
  constexpr double kLongestExaminedSilence = 4 * kWeek;
  constexpr Count kMostSlackMinutes = 120;
  const Count first = first_minute(silence);
  const Count end = end_minute(silence);
  const Count idle_minutes = count_idle_minutes(first, end);
  if (idle_minutes == 0 || silence.seconds > kLongestExaminedSilence) return silence;

  // The outage runs from the first to the last period of working time that is longer than the slack. The first and
  // last requests of a day come a little earlier or later each time, and clocks change by an hour.
  const Count slack = std::min(kMostSlackMinutes, idle_minutes);
  Count outage_first = end;
  Count outage_end = first;
  Count working_since = first;
  for (Count minute = first; minute < end; ++minute) {
    if (is_idle(minute)) working_since = minute + 1;
    if (minute + 1 - working_since <= slack) continue;
    outage_first = std::min(outage_first, working_since);
    outage_end = minute + 1;
  }
  if (outage_first >= outage_end) return std::nullopt;

  // A lost working day takes its night with it, or the mean would read low.
  if (silence.seconds > kDay) {
    outage_end = outage_first + divide_up(outage_end - outage_first, kMinutesInDay) * kMinutesInDay;
  }

  // An end that the outage shares with the silence keeps its exact second.
  const Count start_second = outage_first == first ? silence.start : 60 * outage_first;
  const Count end_second = outage_end >= end ? silence.start + silence.seconds : 60 * outage_end;
  return Gap{start_second, end_second - start_second};
}

Count IdleHours::idle_seconds_after_log() const {
  for (const Count cycle : {60 * kMinutesInWeek, 60 * kMinutesInDay}) {
    const Gap rest{span_.start + span_.seconds, divide_up(span_.seconds, cycle) * cycle - span_.seconds};
    if (rest.seconds == 0 || !find_outage(rest)) return rest.seconds;
  }
  return 0;
}

}  // namespace capplan::logs
