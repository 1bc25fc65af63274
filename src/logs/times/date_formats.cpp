#include "logs/times/date_formats.h"

#include <cctz/civil_time.h>
#include <cctz/time_zone.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include "capplan/util/text.h"

namespace capplan::logs {
namespace {

// Dates are matched after `normalize_date_fields`, so one format serves all separators.
constexpr std::array kUnambiguousDateFormats = {"%E4Y-%m-%d", "%d-%b-%Y", "%b-%d-%Y", "%E4Y-%b-%d"};
constexpr const char* kDayFirstFormat = "%d-%m-%Y";
constexpr const char* kMonthFirstFormat = "%m-%d-%Y";

/// The formats of one kind of clock. %E*S takes the seconds with any fraction.
struct ClockFormats {
  const char* with_seconds;
  const char* without_seconds;
};
constexpr ClockFormats k24HourFormats = {"%H:%M:%E*S", "%H:%M"};
constexpr ClockFormats k12HourFormats = {"%I:%M:%E*S %p", "%I:%M %p"};

bool is_date_separator(char c) { return c == '-' || c == '/' || c == '.' || c == ',' || c == ' '; }

/// Whether `c` may stand between a date and its clock time.
bool is_clock_separator(char c) {
  return c == ' ' || c == 'T' || c == ':' || c == ',' || c == 't' || c == '_' || c == '@';
}

/// Returns the position of the hour, which is one or two digits between a separator and a colon, or npos.
size_t find_hour(std::string_view text) {
  for (size_t colon = text.find(':'); colon != std::string_view::npos; colon = text.find(':', colon + 1)) {
    size_t start = colon;
    while (start > 0 && is_digit(text[start - 1])) --start;
    const size_t digits = colon - start;
    // The T of "13OCT26:11:40" ends the month's name, and is no separator.
    if (start > 1 && is_letter(text[start - 1]) && is_letter(text[start - 2])) continue;
    if (digits >= 1 && digits <= 2 && start > 0 && is_clock_separator(text[start - 1])) return start;
  }
  return std::string_view::npos;
}

/// Joins the fields of a date with dashes, cuts names to three letters and drops a weekday, so that
/// "Thursday, October 1, 2026" becomes "oct-1-2026". Returns "" unless the text has exactly three fields.
std::string normalize_date_fields(std::string_view text) {
  constexpr size_t kNameLength = 3;
  constexpr size_t kLongestNumber = 4;
  std::string fields;
  size_t count = 0;
  while (!text.empty()) {
    const bool is_name = is_letter(text[0]);
    const auto is_in_field = is_name ? is_letter : is_digit;
    const auto length = static_cast<size_t>(std::ranges::find_if_not(text, is_in_field) - text.begin());
    if (length == 0 || (!is_name && length > kLongestNumber)) return "";

    const std::string field = lower(text.substr(0, is_name ? std::min(length, kNameLength) : length));
    text.remove_prefix(length);
    while (!text.empty() && is_date_separator(text[0])) text.remove_prefix(1);
    if (count == 0 && is_one_of(field, {"mon", "tue", "wed", "thu", "fri", "sat", "sun"})) continue;
    if (count++ > 0) fields += '-';
    fields += field;
  }
  return count == 3 ? fields : "";
}

/// Reads normalized fields in one format. A year below 100 is taken to be in this century.
MaybeDate parse_date_as(const char* format, const std::string& fields) {
  cctz::time_point<cctz::seconds> midnight;
  if (!cctz::parse(format, fields, cctz::utc_time_zone(), &midnight)) return std::nullopt;

  const cctz::civil_second day = cctz::convert(midnight, cctz::utc_time_zone());
  auto year = static_cast<int>(day.year());
  if (year < 100) year += 2000;
  return Date::from_civil(year, day.month(), day.day());
}

/// Returns the microseconds since midnight. `clock` has no zone, and may have a decimal comma.
std::optional<Count> parse_clock_as(const ClockFormats& formats, std::string_view clock) {
  static const cctz::time_zone utc = cctz::utc_time_zone();
  std::string text(clock);
  std::ranges::replace(text, ',', '.');
  const char* format = std::ranges::count(text, ':') == 2 ? formats.with_seconds : formats.without_seconds;

  cctz::time_point<std::chrono::microseconds> time;  // without a date, cctz takes the first day of 1970
  if (!cctz::parse(format, text, utc, &time)) return std::nullopt;
  return time.time_since_epoch().count();
}

/// Returns the position after the AM or PM that follows position `from`, or 0 if neither does.
size_t find_meridiem_end(std::string_view text, size_t from) {
  const size_t start = text.find_first_not_of(' ', from);
  if (start == std::string_view::npos || !is_letter(text[start])) return 0;
  const size_t end = start + 2;
  if (end < text.size() && is_letter(text[end])) return 0;  // a zone, such as America/Chicago
  return is_one_of(lower(text.substr(start, 2)), {"am", "pm"}) ? end : 0;
}

}  // namespace

DateAndClock split_date_and_clock(std::string_view text) {
  size_t cut = find_hour(text);
  if (cut == std::string_view::npos) cut = text.ends_with('Z') ? text.size() - 1 : text.size();

  std::string_view date = text.substr(0, cut);
  while (!date.empty() && is_clock_separator(date.back())) date.remove_suffix(1);
  return {date, text.substr(cut)};
}

std::optional<ClockTime> parse_clock(std::string_view text) {
  const auto is_in_clock = [](char c) { return is_digit(c) || c == ':' || c == '.' || c == ','; };
  const auto end = static_cast<size_t>(std::ranges::find_if_not(text, is_in_clock) - text.begin());
  if (const size_t meridiem_end = find_meridiem_end(text, end); meridiem_end > 0) {
    const std::optional<Count> micros = parse_clock_as(k12HourFormats, text.substr(0, meridiem_end));
    if (micros) return ClockTime{*micros, text.substr(meridiem_end)};
  }

  std::string_view clock = text.substr(0, end);
  if (clock.ends_with(',') || clock.ends_with('.')) clock.remove_suffix(1);  // as in "09:30:00, PDT"
  const std::optional<Count> micros = parse_clock_as(k24HourFormats, clock);
  if (!micros) return std::nullopt;
  return ClockTime{*micros, text.substr(end)};
}

DateParser::DateParser(std::string date_order) : date_order_(std::move(date_order)) {}

MaybeDate DateParser::parse(std::string_view text) {
  if (text == last_text_) return last_date_;
  const std::string fields = normalize_date_fields(text);
  if (fields.empty()) return std::nullopt;

  last_text_ = text;
  last_date_ = parse_unambiguous(fields);
  if (!last_date_) last_date_ = parse_day_and_month(fields, has(text, "."));
  return last_date_;
}

/// Reads a date that begins with its year, or that names its month.
MaybeDate DateParser::parse_unambiguous(const std::string& fields) {
  for (size_t tried = 0; tried < kUnambiguousDateFormats.size(); ++tried) {
    const size_t format = (last_format_ + tried) % kUnambiguousDateFormats.size();
    if (const MaybeDate date = parse_date_as(kUnambiguousDateFormats.at(format), fields)) {
      last_format_ = format;
      return date;
    }
  }
  return std::nullopt;
}

/// Reads a date such as 03/04/2026, in which either number may be the month.
MaybeDate DateParser::parse_day_and_month(const std::string& fields, bool is_dotted) {
  if (date_order_ == "mdy") return parse_date_as(kMonthFirstFormat, fields);
  const MaybeDate day_first = parse_date_as(kDayFirstFormat, fields);
  if (!date_order_.empty() || is_dotted) return day_first;  // nobody writes the month first with dots

  const MaybeDate month_first = parse_date_as(kMonthFirstFormat, fields);
  if (!day_first) {
    if (month_first) evidence_.month_first = true;
    return month_first;
  }
  if (!month_first) {
    evidence_.day_first = true;
  } else if (month_first != day_first) {
    evidence_.ambiguous = true;
  }
  return day_first;
}

}  // namespace capplan::logs
