#include "capplan/io/cell_numbers.h"

#include <cstdlib>
#include "capplan/util/encoding.h"
#include "capplan/util/text.h"

namespace capplan {
namespace {

bool groups_thousands(std::string_view digits, char mark) {
  const Strings groups = split(digits, mark);
  return groups.size() > 1 && all_digits(groups[0]) && groups[0].size() <= 3 && groups[0][0] != '0' &&
         std::all_of(groups.begin() + 1, groups.end(),
                     [](const std::string& g) { return g.size() == 3 && all_digits(g); });
}

/// The digits with a point for their decimal mark and nothing between thousands, or "".
std::string plain_digits(const std::string& digits, NumberStyle style) {
  const size_t last = digits.find_last_of(".,");
  if (last == std::string::npos)
    return !has(digits, " ") || groups_thousands(digits, ' ') ? replaced(digits, " ", "") : "";
  const char mark = digits[last];
  const bool repeated = digits.find(mark) != last;
  const bool is_thousands = mark == ',' ? style.whole || !style.decimal_comma : style.whole && style.decimal_comma;
  if (groups_thousands(digits, mark) && (repeated || is_thousands) &&
      (repeated || mark == ',' || !digits.ends_with(".000"))) {
    return replaced(digits, {&mark, 1}, "");
  }
  std::string whole = digits.substr(0, last);
  // 1.000 or 374.000 beside decimal commas may be a thousand times what it is beside decimal points.
  if (repeated || (mark == '.' && is_thousands && groups_thousands(digits, mark))) return "";
  for (const char other : {',', '.', ' '}) {
    if (groups_thousands(whole, other)) whole = replaced(whole, {&other, 1}, "");
  }
  return whole + "." + digits.substr(last + 1);
}

}  // namespace

CellNumber read_cell_number(std::string_view text, NumberStyle style) {
  text = trim(text);
  if (text.size() > 64) return {};
  if (is_one_of(lower(text), {"", "-", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"}))
    return {CellNumber::State::kMissing};
  size_t end = 0;
  std::string digits;
  while (end < text.size()) {
    const std::string_view rest = text.substr(end);
    const size_t space = rest.starts_with(kNoBreakSpace)     ? 2
                         : rest.starts_with("\xE2\x80\xAF")  ? 3
                         : rest[0] == ' ' || rest[0] == '\'' ? 1
                                                             : 0;
    if (space == 0 && !is_digit(rest[0]) && rest[0] != '.' && rest[0] != ',') break;
    digits += space > 0 ? ' ' : rest[0];
    end += std::max<size_t>(space, 1);
  }
  digits = plain_digits(std::string(trim(digits)), style);
  if (end + 1 < text.size() && (text[end] == 'e' || text[end] == 'E') && !is_letter(text[end + 1])) {
    digits += text.substr(end);
    end = text.size();
  }
  char* stop = nullptr;
  const double value = std::strtod(digits.c_str(), &stop);
  if (stop == digits.c_str() || *stop != '\0' || !std::isfinite(value)) return {};
  return {CellNumber::State::kNumber, value, text.substr(end)};
}

}  // namespace capplan
