#include "logs/times/timestamps.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "capplan/util/encoding.h"
#include "logs/times/time_zones.h"

namespace capplan::logs {
namespace {

// The lengths of "2026-10-01", "2026-10-01T09:30" and "2026-10-01T09:30:00".
constexpr size_t kIsoDayLength = 10;
constexpr size_t kIsoMinuteLength = 16;
constexpr size_t kIsoSecondLength = 19;

/// A value that is out of range for every field of a time.
constexpr Count kNotTwoDigits = 100;

Count read_two_digits(const char* at) {
  if (!is_digit(at[0]) || !is_digit(at[1])) return kNotTwoDigits;
  return (at[0] - '0') * 10 + at[1] - '0';
}

/// Returns whether the text after the seconds is like ".250Z", which is how most programs end a time.
[[gnu::always_inline]] inline bool is_millis_and_z(std::string_view text) {
  if (text.size() != 5 || text[0] != '.' || text[4] != 'Z') return false;
  return is_digit(text[1]) && is_digit(text[2]) && is_digit(text[3]);
}

/// Removes the digits of a decimal fraction from the front of `text`, and returns them as millionths.
[[gnu::always_inline]] inline Count take_millionths(std::string_view& text) {
  static constexpr std::array<Count, 6> kPlaces = {100'000, 10'000, 1000, 100, 10, 1};
  Count millionths = 0;
  size_t place = 0;
  for (; place < text.size() && is_digit(text[place]); ++place) {
    if (place < kPlaces.size()) millionths += (text[place] - '0') * kPlaces[place];
  }
  text.remove_prefix(place);
  return millionths;
}

/// Reads a date that is exactly YYYY-MM-DD.
MaybeDate read_iso_day(std::string_view text) {
  const Count century = read_two_digits(&text.front());
  const Count year = read_two_digits(text.data() + 2);
  if (text[4] != '-' || text[7] != '-' || century == kNotTwoDigits || year == kNotTwoDigits) return std::nullopt;
  return Date::from_civil(static_cast<int>(100 * century + year), static_cast<int>(read_two_digits(text.data() + 5)),
                          static_cast<int>(read_two_digits(text.data() + 8)));
}

/// Returns the seconds in the unit that `--time-unit` names, or 0 if it names none.
double seconds_in_time_unit(const std::string& name) {
  if (name == "excel") return kDay;
  if (name == "s") return 1;
  if (name == "ms") return 1e-3;
  if (name == "us") return 1e-6;
  if (name == "ns") return 1e-9;
  return 0;
}

/// Returns the seconds in the unit of an epoch time, or 0 if the number is none. Since the year 2000, each unit has had
/// its own range of magnitudes.
double guess_epoch_unit(double value) {
  constexpr double kEarliestSeconds = 9.4e8;
  constexpr double kLatestSeconds = 9e9;
  for (const double unit : {1.0, 1e-3, 1e-6, 1e-9}) {
    if (value * unit >= kEarliestSeconds && value * unit < kLatestSeconds) return unit;
  }
  return 0;
}

/// A number that is not negative. A double would lose the last digits of a time in nanoseconds.
struct TimeNumber {
  Count whole = 0;
  Count millionths = 0;

  /// `unit` is the seconds in a second, a millisecond, a microsecond or a nanosecond.
  [[nodiscard]] Count to_micros(double unit) const {
    if (unit == 1) return whole * kMicros + millionths;
    if (unit == 1e-3) return whole * 1000 + millionths / 1000;
    if (unit == 1e-6) return whole;
    return whole / 1000;
  }
};

/// Reads a number such as 1.790812800e9, whose exponent comes after `mantissa_length` characters.
[[gnu::noinline]] std::optional<TimeNumber> parse_scientific_time(std::string_view text, size_t mantissa_length) {
  const std::string copy(text);
  char* end = nullptr;
  const double value = std::strtod(copy.c_str(), &end);
  if (*end != '\0' || !(value < 9e18)) return std::nullopt;

  // A spreadsheet's 1.79E+09 has lost the time of day, so a large number needs enough digits.
  constexpr size_t kShortestMantissa = 9;
  if (value > 1e8 && mantissa_length < kShortestMantissa) return std::nullopt;
  return TimeNumber{static_cast<Count>(value), static_cast<Count>((value - std::floor(value)) * kMicros)};
}

/// Reads digits with any decimal point, decimal comma or exponent. Returns nothing for any other text.
[[gnu::always_inline]] inline std::optional<TimeNumber> parse_time_number(std::string_view text) {
  constexpr Count kMostBeforeAnotherDigit = 900'000'000'000'000'000;
  TimeNumber number;
  size_t digits = 0;
  for (; digits < text.size() && is_digit(text[digits]); ++digits) {
    if (number.whole > kMostBeforeAnotherDigit) return std::nullopt;
    number.whole = number.whole * 10 + (text[digits] - '0');
  }
  if (digits == 0) return std::nullopt;

  std::string_view rest = text.substr(digits);
  if (rest.starts_with('.') || rest.starts_with(',')) {
    rest.remove_prefix(1);
    number.millionths = take_millionths(rest);
  }
  if (rest.empty()) return number;
  if (rest[0] == 'e' || rest[0] == 'E') return parse_scientific_time(text, text.size() - rest.size());
  return std::nullopt;
}

/// Converts a spreadsheet's count of days, which is a local time, to microseconds since 1970.
[[gnu::noinline]] Count excel_days_to_micros(std::string_view text) {
  constexpr double kDaysBefore1970 = 25569;
  const double days = std::strtod(replace_all(std::string(text), ",", ".").c_str(), nullptr) - kDaysBefore1970;
  // A sheet's digits hold no more than hundredths of a second.
  return std::llround(days * kDay * 100) * (kMicros / 100);
}

/// Reads a date such as 20261001. `value` is the text as a number.
[[gnu::noinline]] MaybeDate parse_compact_date(std::string_view text, Count value) {
  if (text.size() != 8 || !text.starts_with("20") || !is_all_digits(text)) return std::nullopt;
  const auto digits = static_cast<int>(value);
  return Date::from_civil(digits / 10000, digits / 100 % 100, digits % 100);
}

}  // namespace

TimeReader::TimeReader(const LogOptions& options)
    : default_zone_(load_time_zone(options.timezone)),
      stated_unit_(seconds_in_time_unit(options.time_unit)),
      dates_(options.date_order) {}

void TimeReader::convert_to_utc(const cctz::time_zone& zone, Count& micros) {
  const Count local = divide_down(micros, kMicros);
  const cctz::time_zone::civil_lookup found = zone.lookup(cctz::civil_second() + local);
  micros += (found.pre.time_since_epoch().count() - local) * kMicros;
  if (found.kind == cctz::time_zone::civil_lookup::REPEATED) repeats_after_ = (found.post - found.pre).count();
}

void TimeReader::apply_default_zone(Count& micros) {
  if (default_zone_) {
    convert_to_utc(*default_zone_, micros);
  } else {
    assumed_utc_ = true;
  }
}

[[gnu::noinline]] bool TimeReader::apply_zone_name(std::string_view name, Count& micros) {
  // Each new name costs a look into the database and some memory, and a column of junk has any number of them.
  constexpr size_t kMostZones = 1000;
  auto known = named_zones_.find(name);
  if (known == named_zones_.end()) {
    if (named_zones_.size() >= kMostZones) return false;
    known = named_zones_.emplace(name, load_time_zone(std::string(name))).first;
  }
  if (!known->second) return false;
  convert_to_utc(*known->second, micros);
  return true;
}

/// An abbreviation that does not mean one zone is taken for the zone that the user gave.
bool TimeReader::apply_abbreviation(std::string_view letters, Count& micros) {
  constexpr size_t kLongestAbbreviation = 5;
  if (letters.size() > kLongestAbbreviation) return false;

  const std::optional<int> minutes_east = find_abbreviation_offset(letters);
  needs_zone_ = !minutes_east && !default_zone_;
  if (minutes_east) {
    micros -= Count{*minutes_east} * 60 * kMicros;
  } else if (default_zone_) {
    convert_to_utc(*default_zone_, micros);
  }
  return !needs_zone_;
}

/// `text` is what follows the clock time: an offset, a zone's abbreviation or name, or nothing.
[[gnu::noinline]] bool TimeReader::apply_zone(std::string_view text, Count& micros) {
  if (text == "+00:00") return true;  // Python writes this for UTC
  text = trim(text);
  if (text.empty()) {
    apply_default_zone(micros);
    return true;
  }

  if (is_letter(text[0])) {
    if (has(text, "/")) return apply_zone_name(text, micros);
    const auto letters = static_cast<size_t>(std::ranges::find_if_not(text, is_letter) - text.begin());
    if (letters == text.size()) return apply_abbreviation(text, micros);
    // Only a name of UTC may come before an offset, as in "GMT+2".
    if (find_abbreviation_offset(text.substr(0, letters)) != 0) return false;
    text.remove_prefix(letters);
  }

  const std::optional<int> minutes_east = parse_utc_offset(text);
  if (!minutes_east) return false;
  micros -= Count{*minutes_east} * 60 * kMicros;
  return true;
}

/// Reads an ISO time up to its minute, and remembers that part for the rows that follow.
[[gnu::noinline]] bool TimeReader::read_iso_minute(std::string_view text) {
  const Count hour = read_two_digits(text.data() + 11);
  const Count minute = read_two_digits(text.data() + 14);
  const bool has_separators = (text[10] == 'T' || text[10] == ' ') && text[13] == ':';
  if (!has_separators || hour > 23 || minute > 59) return false;

  if (!last_minute_.starts_with(text.substr(0, kIsoDayLength))) {
    const MaybeDate day = read_iso_day(text);
    if (!day) return false;
    last_day_seconds_ = day->seconds();
  }
  text.copy(last_minute_.data(), kIsoMinuteLength);
  last_minute_seconds_ = last_day_seconds_ + hour * 3600 + minute * 60;
  return true;
}

/// Reads an ISO time that has seconds. This runs for every row of most logs.
[[gnu::always_inline]] inline bool TimeReader::read_iso(std::string_view text, Count& micros) {
  if (text.size() < kIsoSecondLength || text[kIsoMinuteLength] != ':') return false;
  const bool is_same_minute = std::memcmp(text.data(), last_minute_.data(), kIsoMinuteLength) == 0;
  if (!is_same_minute && !read_iso_minute(text)) return false;
  const Count second = read_two_digits(text.data() + kIsoMinuteLength + 1);
  if (second > 60) return false;  // 60 is a leap second
  micros = (last_minute_seconds_ + second) * kMicros;

  std::string_view rest(text.data() + kIsoSecondLength, text.size() - kIsoSecondLength);
  if (is_millis_and_z(rest)) {
    micros += (Count{rest[1] - '0'} * 100 + read_two_digits(rest.data() + 2)) * 1000;
    return true;
  }
  if (rest.starts_with('.')) {
    rest.remove_prefix(1);
    micros += take_millionths(rest);
  }
  return (rest.size() == 1 && rest[0] == 'Z') || apply_zone(rest, micros);
}

/// Reads a date in any of the known formats, with any clock time and zone after it.
[[gnu::noinline]] bool TimeReader::read_written_time(std::string_view text, Count& micros) {
  constexpr size_t kLongestWrittenTime = 64;
  constexpr std::string_view kNarrowNoBreakSpace = "\xE2\x80\xAF";  // browsers write it before AM and PM
  if (text.size() > kLongestWrittenTime || std::ranges::none_of(text, is_digit)) return false;

  std::string with_plain_spaces;
  if (std::ranges::any_of(text, [](char c) { return static_cast<unsigned char>(c) >= 0x80; })) {
    with_plain_spaces = replace_all(replace_all(std::string(text), kNoBreakSpace, " "), kNarrowNoBreakSpace, " ");
    text = trim(with_plain_spaces);
  }

  const DateAndClock parts = split_date_and_clock(text);
  const MaybeDate date = dates_.parse(parts.date);
  if (!date) return false;
  micros = date->seconds() * kMicros;
  if (parts.clock.empty() || parts.clock == "Z") return apply_zone(parts.clock, micros);

  const std::optional<ClockTime> clock = parse_clock(parts.clock);
  if (!clock) return false;
  micros += clock->micros;
  return apply_zone(clock->zone, micros);
}

/// The unit is the user's, or else that of an epoch time of this magnitude, or else that of the file's format.
[[gnu::always_inline]] inline TimeReader::Outcome TimeReader::read_number(std::string_view text, double format_unit,
                                                                          Count& micros) {
  constexpr Count kLatestExcelDay = 100'000;  // in 2173
  constexpr double kMostSeconds = 2e11;       // which keeps the year at four digits
  const std::optional<TimeNumber> number = parse_time_number(text);
  if (!number) return Outcome::kNotATime;

  if (stated_unit_ == kDay) {
    if (number->whole > kLatestExcelDay) return Outcome::kNotATime;
    micros = excel_days_to_micros(text);
    apply_default_zone(micros);
    return Outcome::kRead;
  }

  double unit = stated_unit_;
  if (unit == 0) unit = guess_epoch_unit(number->whole);
  if (unit == 0) unit = format_unit;
  if (unit == 0) {
    const MaybeDate date = parse_compact_date(text, number->whole);
    if (!date) return Outcome::kNeedsUnit;
    micros = date->seconds() * kMicros;
    return Outcome::kRead;
  }
  if (number->whole * unit > kMostSeconds) return Outcome::kNotATime;
  micros = number->to_micros(unit);
  return Outcome::kRead;
}

[[gnu::noinline]] TimeReader::Outcome TimeReader::read_other(std::string_view text, double format_unit, Count& micros) {
  if (text.empty() || !is_digit(text.front()) || !is_digit(text.back())) text = trim(text);
  const Outcome as_number = read_number(text, format_unit, micros);
  if (as_number != Outcome::kNotATime) return as_number;

  needs_zone_ = false;
  if (read_iso(text, micros) || read_written_time(text, micros)) return Outcome::kRead;
  return needs_zone_ ? Outcome::kNeedsZone : Outcome::kNotATime;
}

TimeReader::Outcome TimeReader::read(std::string_view text, double format_unit, Count& micros) {
  repeats_after_ = 0;
  if (read_iso(text, micros)) return Outcome::kRead;
  return read_other(text, format_unit, micros);
}

bool may_be_repeated_hour(Count second) {
  const cctz::civil_second local = cctz::civil_second() + second;
  if (cctz::get_weekday(cctz::civil_day(local)) != cctz::weekday::sunday) return false;
  if (local.hour() < 1 || local.hour() > 3) return false;

  // Clocks go back on the last Sunday of October in Europe, on the first of November in North America, and on the
  // first of April in the southern hemisphere.
  if (local.month() == 10) return local.day() >= 25;
  return (local.month() == 11 || local.month() == 4) && local.day() <= 7;
}

}  // namespace capplan::logs
