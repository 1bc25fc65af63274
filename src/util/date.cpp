#include "capplan/util/date.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "capplan/util/text.h"

namespace capplan {
namespace {

std::chrono::year_month_day to_calendar(Date date) { return std::chrono::sys_days(std::chrono::days(date.days)); }

Date from_calendar(std::chrono::year_month_day day) { return {std::chrono::sys_days(day).time_since_epoch().count()}; }

}  // namespace

MaybeDate Date::from_civil(int year, int month, int day) {
  // <chrono> keeps only the low bits of each part, so it would take month 257 for January.
  if (year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 || day > 31) return std::nullopt;

  const auto candidate = std::chrono::year(year) / month / day;
  if (!candidate.ok()) return std::nullopt;
  return from_calendar(candidate);
}

MaybeDate Date::parse(std::string_view text) {
  const Strings parts = split(text, '-');
  if (parts.size() != 3 || !std::ranges::all_of(parts, is_all_digits)) return std::nullopt;

  const std::string& year = parts[0];
  const std::string& month = parts[1];
  const std::string& day = parts[2];
  if (year.size() != 4 || month.size() > 2 || day.size() > 2) return std::nullopt;
  return from_civil(std::stoi(year), std::stoi(month), std::stoi(day));
}

std::string Date::text() const {
  const auto day = to_calendar(*this);
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(day.year()), static_cast<unsigned>(day.month()),
                     static_cast<unsigned>(day.day()));
}

Date Date::plus_months(int months) const {
  const auto later = to_calendar(*this) + std::chrono::months(months);
  if (later.ok()) return from_calendar(later);
  return from_calendar(later.year() / later.month() / std::chrono::last);
}

Date Date::first_of_month() const {
  const auto day = to_calendar(*this);
  return from_calendar(day.year() / day.month() / 1);
}

std::string format_utc_time(Count epoch_seconds) {
  const Date day = Date::from_seconds(epoch_seconds);
  const std::chrono::hh_mm_ss time_of_day(std::chrono::seconds(epoch_seconds - day.seconds()));
  return fmt::format("{} {:02}:{:02}", day.text(), time_of_day.hours().count(), time_of_day.minutes().count());
}

}  // namespace capplan
