#include "capplan/io/cell_numbers.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <string>

#include "capplan/util/encoding.h"
#include "capplan/util/text.h"

namespace capplan {
namespace {

/// Returns the length of the gap between thousands that starts the text, or 0. French has a narrow no-break space
/// there, and Swiss German an apostrophe.
size_t measure_thousands_gap(std::string_view text) {
  constexpr std::array<std::string_view, 4> kGaps = {" ", "'", kNoBreakSpace, "\xE2\x80\xAF"};
  for (const std::string_view gap : kGaps) {
    if (text.starts_with(gap)) return gap.size();
  }
  return 0;
}

/// Removes the digits, points, commas and gaps from the start of `text`, and returns them with a space for each gap.
std::string take_digits(std::string_view& text) {
  std::string digits;
  while (!text.empty()) {
    if (is_digit(text[0]) || text[0] == '.' || text[0] == ',') {
      digits += text[0];
      text.remove_prefix(1);
    } else if (const size_t gap = measure_thousands_gap(text); gap > 0) {
      digits += ' ';
      text.remove_prefix(gap);
    } else {
      break;
    }
  }
  return std::string(trim(digits));
}

/// Returns whether `mark` splits the digits into thousands, as the comma does in 12,345,678.
bool has_thousands_groups(std::string_view digits, char mark) {
  const Strings groups = split(digits, mark);
  if (groups.size() < 2 || !std::ranges::all_of(groups, is_all_digits)) return false;
  if (groups.front().size() > 3 || groups.front().starts_with('0')) return false;
  return std::all_of(groups.begin() + 1, groups.end(), [](const std::string& group) { return group.size() == 3; });
}

/// Removes the marks between the thousands of a whole number. Marks that stand anywhere else are kept.
std::string remove_thousands_marks(std::string digits) {
  for (const char mark : {',', '.', ' '}) {
    if (has_thousands_groups(digits, mark)) std::erase(digits, mark);
  }
  return digits;
}

/// Returns whether a single mark before three digits, as in 1,234 or 1.234, separates thousands.
bool is_thousands_mark(char mark, NumberStyle style) {
  if (mark == ',') return style.whole || !style.decimal_comma;
  return style.whole && style.decimal_comma;
}

/// Rewrites the digits for strtod, with a point as the decimal mark and nothing between thousands. If they are no
/// number, the result is "" or still has a mark that strtod stops at.
std::string normalize_digits(const std::string& digits, NumberStyle style) {
  const size_t last_mark = digits.find_last_of(".,");
  if (last_mark == std::string::npos) return remove_thousands_marks(digits);

  const char mark = digits[last_mark];
  const bool is_repeated = digits.find(mark) != last_mark;
  if (is_repeated) return has_thousands_groups(digits, mark) ? remove_thousands_marks(digits) : "";

  if (is_thousands_mark(mark, style) && has_thousands_groups(digits, mark)) {
    // A count of 374.000 is 374 thousand from a German spreadsheet, but 374 from a program that prints three decimals.
    const bool is_ambiguous = digits.ends_with(".000");
    return is_ambiguous ? "" : remove_thousands_marks(digits);
  }
  return remove_thousands_marks(digits.substr(0, last_mark)) + "." + digits.substr(last_mark + 1);
}

/// Tells an exponent, as in "1e3", from a unit, as in "1 each".
bool starts_with_exponent(std::string_view text) {
  return text.size() > 1 && (text[0] == 'e' || text[0] == 'E') && !is_letter(text[1]);
}

}  // namespace

CellNumber read_cell_number(std::string_view text, NumberStyle style) {
  constexpr size_t kMaxCellBytes = 64;
  text = trim(text);
  if (text.size() > kMaxCellBytes) return {CellNumber::State::kBad};

  // "#N/A" is from Excel, and "\N" from database dumps.
  if (is_one_of(lower(text), {"", "-", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"})) {
    return {CellNumber::State::kMissing};
  }

  std::string_view rest = text;
  std::string number = normalize_digits(take_digits(rest), style);
  if (starts_with_exponent(rest)) {
    number += rest;
    rest.remove_prefix(rest.size());
  }

  char* end = nullptr;
  const double value = std::strtod(number.c_str(), &end);
  if (end == number.c_str() || *end != '\0' || !std::isfinite(value)) return {CellNumber::State::kBad};
  return {CellNumber::State::kNumber, value, rest};
}

}  // namespace capplan
