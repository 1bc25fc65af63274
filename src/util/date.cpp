#include "capplan/util/date.h"

#include <fmt/format.h>

#include <chrono>

#include "capplan/util/text.h"

namespace capplan {
namespace {

std::chrono::year_month_day civil(Date date) { return std::chrono::sys_days(std::chrono::days(date.days)); }
Date date_of(std::chrono::year_month_day day) { return {std::chrono::sys_days(day).time_since_epoch().count()}; }

}  // namespace

MaybeDate Date::from_civil(int year, int month, int day) {
  if (year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 || day > 31) return std::nullopt;
  const auto candidate = std::chrono::year(year) / month / day;
  return candidate.ok() ? MaybeDate(date_of(candidate)) : std::nullopt;
}

MaybeDate Date::parse(std::string_view text) {
  const auto parts = split(text, '-');
  if (parts.size() != 3 || parts[0].size() != 4 || parts[1].size() > 2 || parts[2].size() > 2) return std::nullopt;
  if (!std::ranges::all_of(parts, all_digits)) return std::nullopt;
  return from_civil(std::stoi(parts[0]), std::stoi(parts[1]), std::stoi(parts[2]));
}

std::string Date::text() const {
  const auto day = civil(*this);
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(day.year()), static_cast<unsigned>(day.month()),
                     static_cast<unsigned>(day.day()));
}

Date Date::months_on(int months) const {
  const auto later = civil(*this) + std::chrono::months(months);
  return later.ok() ? date_of(later) : date_of(later.year() / later.month() / std::chrono::last);
}

Date Date::first_of_month() const {
  const auto day = civil(*this);
  return date_of(day.year() / day.month() / 1);
}

std::string time_text(Count epoch_seconds) {
  const Date day = Date::from_seconds(epoch_seconds);
  const Count minutes = (epoch_seconds - day.seconds()) / 60;
  return fmt::format("{} {:02}:{:02}", day.text(), minutes / 60, minutes % 60);
}

}  // namespace capplan
