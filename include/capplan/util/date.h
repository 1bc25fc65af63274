#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

#include "capplan/util/numbers.h"

namespace capplan {

/// A calendar day in UTC.
struct Date {
  Count days = 0;  ///< since 1970-01-01

  static std::optional<Date> from_civil(int year, int month, int day);
  /// Reads YYYY-MM-DD.
  static std::optional<Date> parse(std::string_view text);
  static Date from_seconds(Count seconds) { return {divide_down(seconds, 86400)}; }

  [[nodiscard]] Count seconds() const { return days * 86400; }
  [[nodiscard]] std::string text() const;
  /// The same day of a later calendar month, or that month's last day.
  [[nodiscard]] Date months_on(int months) const;
  [[nodiscard]] Date first_of_month() const;

  auto operator<=>(const Date&) const = default;
  Date operator+(Count more) const { return {days + more}; }
  Date operator-(Count fewer) const { return {days - fewer}; }
  Count operator-(Date earlier) const { return days - earlier.days; }
};

using MaybeDate = std::optional<Date>;

/// "2026-10-01 14:05" in UTC.
std::string time_text(Count epoch_seconds);

}  // namespace capplan
