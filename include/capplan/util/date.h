// Calendar days in UTC, and the arithmetic on them that plans need.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

#include "capplan/util/numbers.h"

namespace capplan {

/// A calendar day in UTC. Adding or subtracting a number moves it by that many days, and the difference of two dates is
/// a number of days.
struct Date {
  static constexpr Count kSecondsInDay = 86'400;

  Count days = 0;  ///< since 1970-01-01

  /// Returns the day with this year (1 to 9999), month and day of the month, or nothing if there is no such day.
  static std::optional<Date> from_civil(int year, int month, int day);

  /// Parses YYYY-MM-DD, in which the month and the day may have one digit. Returns nothing for any other text.
  static std::optional<Date> parse(std::string_view text);

  /// Returns the day in which a Unix time falls.
  static Date from_seconds(Count seconds) { return {divide_down(seconds, kSecondsInDay)}; }

  /// Returns the Unix time at which the day starts.
  [[nodiscard]] Count seconds() const { return days * kSecondsInDay; }

  /// Formats the day as YYYY-MM-DD.
  [[nodiscard]] std::string text() const;

  /// Returns the same day of the month so many months later, or the last day of that month if it is too short. For
  /// example, one month after 2026-01-31 is 2026-02-28. A negative number goes back.
  [[nodiscard]] Date plus_months(int months) const;

  /// Returns the first day of this day's month.
  [[nodiscard]] Date first_of_month() const;

  auto operator<=>(const Date&) const = default;
  Date operator+(Count more) const { return {days + more}; }
  Date operator-(Count fewer) const { return {days - fewer}; }
  Count operator-(Date earlier) const { return days - earlier.days; }
};

/// A day that may be unknown.
using MaybeDate = std::optional<Date>;

/// Formats a Unix time to the minute in UTC, such as "2026-10-01 14:05".
std::string format_utc_time(Count epoch_seconds);

}  // namespace capplan
