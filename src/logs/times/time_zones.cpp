#include "logs/times/time_zones.h"

#include <algorithm>
#include <map>

#include "capplan/logs/read_logs.h"
#include "capplan/util/text.h"

namespace capplan {
namespace logs {
namespace {

/// Removes one or two digits from the front of `text`, and returns their value. Returns nothing if there is no digit.
std::optional<int> take_offset_digits(std::string_view& text) {
  if (text.empty() || !is_digit(text[0])) return std::nullopt;
  int value = text[0] - '0';
  text.remove_prefix(1);
  if (!text.empty() && is_digit(text[0])) {
    value = 10 * value + (text[0] - '0');
    text.remove_prefix(1);
  }
  return value;
}

}  // namespace

std::optional<cctz::time_zone> load_time_zone(const std::string& name) {
  // A name is a path into the database, so it may not lead out of it. "localtime" would depend on the machine.
  const auto is_allowed = [](char c) { return is_alnum(c) || has("/_+-", {&c, 1}); };
  if (name.empty() || !is_letter(name[0]) || !std::ranges::all_of(name, is_allowed)) return std::nullopt;
  if (name == "localtime") return std::nullopt;

  cctz::time_zone zone;
  if (!cctz::load_time_zone(name, &zone)) return std::nullopt;
  return zone;
}

std::optional<int> find_abbreviation_offset(std::string_view letters) {
  static const std::map<std::string, int> offsets = {
      {"z", 0},      {"utc", 0},    {"gmt", 0},    {"pst", -480}, {"pdt", -420}, {"mst", -420}, {"mdt", -360},
      {"cdt", -300}, {"est", -300}, {"edt", -240}, {"wet", 0},    {"west", 60},  {"cet", 60},   {"cest", 120},
      {"eet", 120},  {"eest", 180}, {"msk", 180},  {"sgt", 480},  {"hkt", 480},  {"jst", 540},  {"kst", 540},
      {"aest", 600}, {"aedt", 660}, {"nzst", 720}, {"nzdt", 780}};
  const auto found = offsets.find(lower(letters));
  if (found == offsets.end()) return std::nullopt;
  return found->second;
}

std::optional<int> parse_utc_offset(std::string_view text) {
  constexpr int kMostHours = 14;
  const bool is_west = text.starts_with('-');
  if (!is_west && !text.starts_with('+')) return std::nullopt;
  text.remove_prefix(1);

  const std::optional<int> hours = take_offset_digits(text);
  if (text.starts_with(':')) text.remove_prefix(1);
  const int minutes = take_offset_digits(text).value_or(0);
  if (!hours || *hours > kMostHours || minutes >= 60) return std::nullopt;

  while (text.starts_with(' ')) text.remove_prefix(1);
  if (!text.empty() && is_digit(text[0])) return std::nullopt;

  const int distance = *hours * 60 + minutes;
  return is_west ? -distance : distance;
}

}  // namespace logs

bool is_time_zone(const std::string& name) { return logs::load_time_zone(name).has_value(); }

}  // namespace capplan
