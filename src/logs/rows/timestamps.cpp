#include "logs/rows/timestamps.h"

#include <cstdlib>
#include "capplan/util/encoding.h"
#include "logs/rows/words.h"

namespace capplan::logs {
namespace {

/// Reads from the front of a text.
struct Scanner {
  std::string_view rest;

  bool take(char c) {
    if (!rest.starts_with(c)) return false;
    rest.remove_prefix(1);
    return true;
  }
  void skip(std::string_view any) { rest.remove_prefix(std::min(rest.find_first_not_of(any), rest.size())); }
  /// Up to `most` digits; −1 for none.
  int number(size_t most) {
    int value = -1;
    for (; most > 0 && !rest.empty() && is_digit(rest[0]); --most, rest.remove_prefix(1))
      value = std::max(value, 0) * 10 + rest[0] - '0';
    return value;
  }
  std::string word() {
    const auto length = static_cast<size_t>(std::ranges::find_if_not(rest, is_letter) - rest.begin());
    return lower(std::exchange(rest, rest.substr(length)).substr(0, length));
  }
  /// Digits after a decimal mark, in millionths.
  Count fraction() {
    static constexpr std::array<Count, 6> kPlaces = {100'000, 10'000, 1000, 100, 10, 1};
    Count micros = 0;
    size_t place = 0;
    for (; place < rest.size() && is_digit(rest[place]); ++place)
      micros += place < 6 ? (rest[place] - '0') * kPlaces[place] : 0;
    rest.remove_prefix(place);
    return micros;
  }
};

int month_of(Scanner& scanner) {
  static const Strings months = split("jan feb mar apr may jun jul aug sep oct nov dec", ' ');
  const auto found = std::ranges::find(months, scanner.word().substr(0, 3));
  return found == months.end() ? -1 : static_cast<int>(found - months.begin()) + 1;
}

std::optional<cctz::time_zone> zone_named(const std::string& name) {
  // A name is a path into the database, so it may not lead out of it.
  const auto is_allowed = [](char c) { return is_alnum(c) || has("/_+-", {&c, 1}); };
  cctz::time_zone zone;
  if (name.empty() || !is_letter(name[0]) || !std::ranges::all_of(name, is_allowed) || name == "localtime")
    return std::nullopt;
  return cctz::load_time_zone(name, &zone) ? std::optional(zone) : std::nullopt;
}

/// In minutes east of UTC, for the letters that mean only one zone. CST, IST and BST each mean several.
std::optional<int> offset_of(const std::string& letters) {
  static const std::map<std::string, int> offsets = {
      {"", 0},       {"z", 0},      {"utc", 0},    {"gmt", 0},    {"pst", -480}, {"pdt", -420}, {"mst", -420},
      {"mdt", -360}, {"cdt", -300}, {"est", -300}, {"edt", -240}, {"wet", 0},    {"west", 60},  {"cet", 60},
      {"cest", 120}, {"eet", 120},  {"eest", 180}, {"msk", 180},  {"sgt", 480},  {"hkt", 480},  {"jst", 540},
      {"kst", 540},  {"aest", 600}, {"aedt", 660}, {"nzst", 720}, {"nzdt", 780}};
  const auto found = offsets.find(letters);
  return found == offsets.end() ? std::nullopt : std::optional(found->second);
}

/// 100 where they are not both digits.
Count two_digits(const char* at) { return is_digit(at[0]) && is_digit(at[1]) ? (at[0] - '0') * 10 + at[1] - '0' : 100; }

double unit_named(const std::string& name) {
  if (name == "excel") return kDay;
  return name == "s" ? 1 : name == "ms" ? 1e-3 : name == "us" ? 1e-6 : name == "ns" ? 1e-9 : 0;
}

/// Since the year 2000 each unit of epoch time has had its own range of magnitudes.
double epoch_unit(double value) {
  for (const double unit : {1.0, 1e-3, 1e-6, 1e-9}) {
    if (value * unit >= 9.4e8 && value * unit < 9e9) return unit;
  }
  return 0;
}

}  // namespace

TimeReader::TimeReader(const LogOptions& options)
    : zone_(zone_named(options.timezone)),
      unit_(unit_named(options.time_unit)),
      order_given_(!options.date_order.empty()),
      month_first_(options.date_order == "mdy") {}

void TimeReader::from_local(const cctz::time_zone& zone, Count& micros) {
  const Count local = divide_down(micros, kMicros);
  const cctz::time_zone::civil_lookup found = zone.lookup(cctz::civil_second() + local);
  micros += (found.pre.time_since_epoch().count() - local) * kMicros;
  if (found.kind == cctz::time_zone::civil_lookup::REPEATED) repeats_after_ = (found.post - found.pre).count();
}

/// `text` is what follows the clock: an offset, a zone's letters or name, or nothing.
[[gnu::noinline]] bool TimeReader::apply_zone(std::string_view text, Count& micros) {
  Scanner scanner{trim(text)};
  if (scanner.rest.empty()) {
    if (zone_) from_local(*zone_, micros);
    assumed_utc_ = assumed_utc_ || !zone_;
    return true;
  }
  if (has(scanner.rest, "/") && is_letter(scanner.rest[0])) {
    constexpr size_t kMostZones = 1000;
    auto known = named_zones_.find(scanner.rest);
    if (known == named_zones_.end() && named_zones_.size() < kMostZones)
      known = named_zones_.emplace(scanner.rest, zone_named(std::string(scanner.rest))).first;
    if (known == named_zones_.end() || !known->second) return false;
    from_local(*known->second, micros);
    return true;
  }
  const std::string letters = scanner.word();
  const int sign = scanner.take('+') ? 1 : scanner.take('-') ? -1 : 0;
  if (sign == 0) {
    const std::optional<int> offset = offset_of(letters);
    if (!scanner.rest.empty() || letters.size() > 5) return false;
    needs_zone_ = !offset && !zone_;
    if (offset) micros -= Count{*offset} * 60 * kMicros;
    if (!offset && zone_) from_local(*zone_, micros);
    return !needs_zone_;
  }
  const int hours = scanner.number(2);
  scanner.take(':');
  const int minutes = std::max(0, scanner.number(2));
  micros -= Count{sign} * (hours * 60 + minutes) * 60 * kMicros;
  scanner.skip(" ");
  const bool ends_with_name = scanner.rest.empty() || !is_digit(scanner.rest[0]);  // after its offset
  return offset_of(letters) == 0 && hours >= 0 && hours <= 14 && minutes < 60 && ends_with_name;
}

bool TimeReader::add_clock(std::string_view text, Count& micros) {
  Scanner scanner{text};
  scanner.skip(" ,:Tt_@");
  if (scanner.rest.empty() || scanner.rest == "Z") return apply_zone(scanner.rest, micros);
  int hour = scanner.number(2);
  const int minute = scanner.take(':') ? scanner.number(2) : -1;
  const int second = scanner.take(':') ? scanner.number(2) : 0;
  if (scanner.take('.') || scanner.take(',')) micros += scanner.fraction();
  Scanner half = scanner;
  half.skip(" ");
  if (const std::string word = half.word(); (word == "am" || word == "pm") && hour >= 1 && hour <= 12) {
    hour = hour % 12 + (word == "pm" ? 12 : 0);
    scanner = half;
  }
  micros += (Count{hour} * 3600 + Count{minute} * 60 + second) * kMicros;
  return hour >= 0 && hour < 24 && minute >= 0 && minute < 60 && second >= 0 && second <= 60 &&
         apply_zone(scanner.rest, micros);
}

/// Reads the first 16 bytes of an ISO time, which reach to its minute, and remembers them.
[[gnu::noinline]] bool TimeReader::read_iso_minute(std::string_view text) {
  const Count hour = two_digits(text.data() + 11);
  const Count minute = two_digits(text.data() + 14);
  if (text[4] != '-' || (text[10] != 'T' && text[10] != ' ') || text[13] != ':' || hour > 23 || minute > 59)
    return false;
  if (text.substr(0, 10) != std::string_view(last_minute_.data(), 10)) {
    Scanner day{text};
    const int year = day.number(4);
    const int month = day.take('-') ? day.number(2) : -1;
    const MaybeDate date = Date::from_civil(year, month, day.take('-') ? day.number(2) : -1);
    if (!date || day.rest.size() != text.size() - 10) return false;
    last_day_seconds_ = date->seconds();
  }
  text.copy(last_minute_.data(), last_minute_.size());
  last_minute_seconds_ = last_day_seconds_ + hour * 3600 + minute * 60;
  return true;
}

[[gnu::always_inline]] inline bool TimeReader::read_iso(std::string_view text, Count& micros) {
  if (text.size() < 19 || text[16] != ':') return false;
  if (std::memcmp(text.data(), last_minute_.data(), 16) != 0 && !read_iso_minute(text)) return false;
  const Count second = two_digits(text.data() + 17);
  if (second > 60) return false;
  micros = (last_minute_seconds_ + second) * kMicros;
  if (text.size() == 24 && text[19] == '.' && text[23] == 'Z' && is_digit(text[20]) && is_digit(text[21]) &&
      is_digit(text[22])) {
    micros += (Count{text[20] - '0'} * 100 + two_digits(text.data() + 21)) * 1000;  // as most programs write it
    return true;
  }
  Scanner scanner{text.substr(19)};
  if (scanner.take('.')) micros += scanner.fraction();
  return (scanner.rest.size() == 1 && scanner.rest[0] == 'Z') || apply_zone(scanner.rest, micros);
}

MaybeDate TimeReader::in_order(int first, int second, int year, bool dotted) {
  const MaybeDate day_first = Date::from_civil(year, second, first);
  const MaybeDate month_first = Date::from_civil(year, first, second);
  if (order_given_) return month_first_ ? month_first : day_first;
  if (dotted) return day_first;  // nobody writes the month first with dots
  evidence_.ambiguous |= day_first && month_first && day_first != month_first;
  evidence_.day_first |= day_first && !month_first;
  evidence_.month_first |= month_first && !day_first;
  return day_first ? day_first : month_first;
}

bool TimeReader::read_any_date(std::string_view text, Count& micros) {
  if (text.size() > 64 || std::ranges::none_of(text, is_digit)) return false;
  std::string spaced;
  if (std::ranges::any_of(text, [](char c) { return static_cast<unsigned char>(c) >= 0x80; })) {
    spaced = replaced(replaced(std::string(text), kNoBreakSpace, " "), "\xE2\x80\xAF", " ");
    text = spaced;
  }
  Scanner scanner{trim(text)};
  if (Scanner weekday = scanner;
      !is_digit(text[0]) && is_one_of(weekday.word().substr(0, 3), {"mon", "tue", "wed", "thu", "fri", "sat", "sun"})) {
    scanner = weekday;
    scanner.skip(", ");
  }
  std::array<int, 3> parts{};
  int named_month = -1;
  bool dotted = false;
  for (int i = 0; i < 3; ++i) {
    if (i == 1) dotted = scanner.rest.starts_with('.');
    if (i > 0) scanner.skip("-/., ");
    if (!scanner.rest.empty() && is_letter(scanner.rest[0])) named_month = i;
    parts.at(i) = named_month == i ? month_of(scanner) : scanner.number(4);
    if (parts.at(i) < 0) return false;
  }
  const auto [a, b, c] = parts;
  const int year = c < 100 ? 2000 + c : c;
  const MaybeDate date = a > 999            ? Date::from_civil(a, b, c)
                         : named_month == 0 ? Date::from_civil(year, a, b)
                         : named_month == 1 ? Date::from_civil(year, b, a)
                                            : in_order(a, b, year, dotted);
  if (!date) return false;
  micros = date->seconds() * kMicros;
  return add_clock(scanner.rest, micros);
}

TimeReader::Outcome TimeReader::read_number(std::string_view text, double format_unit, Count& micros) {
  Count whole = 0;
  size_t digits = 0;
  for (; digits < text.size() && is_digit(text[digits]); ++digits) {
    if (whole > 900'000'000'000'000'000) return Outcome::kNotATime;
    whole = whole * 10 + (text[digits] - '0');
  }
  Scanner scanner{text.substr(digits)};
  Count fraction = scanner.take('.') || scanner.take(',') ? scanner.fraction() : 0;
  if (digits == 0) return Outcome::kNotATime;
  if (scanner.take('e') || scanner.take('E')) {
    // A spreadsheet's 1.79E+09 has lost the time of day, so an exponent needs enough digits before it.
    const std::string copy(text);
    char* end = nullptr;
    const double value = std::strtod(copy.c_str(), &end);
    if (*end != '\0' || !(value < 9e18) || (value > 1e8 && text.size() - scanner.rest.size() < 10))
      return Outcome::kNotATime;
    whole = static_cast<Count>(value);
    fraction = static_cast<Count>((value - std::floor(value)) * kMicros);
  } else if (!scanner.rest.empty()) {
    return Outcome::kNotATime;
  }
  if (unit_ == kDay) {
    constexpr double kDaysBefore1970 = 25569;
    if (whole > 100'000) return Outcome::kNotATime;
    const double days = std::strtod(replaced(std::string(text), ",", ".").c_str(), nullptr) - kDaysBefore1970;
    micros = std::llround(days * kDay * 100) * (kMicros / 100);  // a sheet's digits hold no more than hundredths
    return apply_zone("", micros) ? Outcome::kRead : Outcome::kNotATime;
  }
  double unit = unit_ > 0 ? unit_ : epoch_unit(whole);
  if (unit == 0) unit = format_unit;
  if (unit == 0) {
    const bool compact = text.size() == 8 && digits == 8 && text.starts_with("20");  // 20261001
    const auto day = static_cast<int>(compact ? whole : 0);
    const MaybeDate date = Date::from_civil(day / 10000, day / 100 % 100, day % 100);
    if (date) micros = date->seconds() * kMicros;
    return date ? Outcome::kRead : Outcome::kNeedsUnit;
  }
  if (whole * unit > 2e11) return Outcome::kNotATime;
  micros = unit == 1      ? whole * kMicros + fraction
           : unit == 1e-3 ? whole * 1000 + fraction / 1000
           : unit == 1e-6 ? whole
                          : whole / 1000;
  return Outcome::kRead;
}

TimeReader::Outcome TimeReader::read(std::string_view text, double format_unit, Count& micros) {
  repeats_after_ = 0;
  return read_iso(text, micros) ? Outcome::kRead : read_other(text, format_unit, micros);
}

[[gnu::noinline]] TimeReader::Outcome TimeReader::read_other(std::string_view text, double format_unit, Count& micros) {
  text = trim(text);
  const Outcome number = read_number(text, format_unit, micros);
  if (number != Outcome::kNotATime) return number;
  needs_zone_ = false;
  if (read_iso(text, micros) || read_any_date(text, micros)) return Outcome::kRead;
  return needs_zone_ ? Outcome::kNeedsZone : Outcome::kNotATime;
}

bool may_be_repeated_hour(Count second) {
  const cctz::civil_second local = cctz::civil_second() + second;
  const bool is_the_week =
      (local.month() == 10 && local.day() >= 25) || ((local.month() == 11 || local.month() == 4) && local.day() <= 7);
  return is_the_week && cctz::get_weekday(cctz::civil_day(local)) == cctz::weekday::sunday && local.hour() >= 1 &&
         local.hour() <= 3;
}

}  // namespace capplan::logs

bool capplan::is_time_zone(const std::string& name) { return logs::zone_named(name).has_value(); }
