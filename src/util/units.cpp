#include "capplan/util/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <span>

#include "capplan/util/encoding.h"
#include "capplan/util/show.h"
#include "capplan/util/text.h"

namespace capplan {
namespace {

/// How much of the user's text an error repeats.
constexpr size_t kMaxQuotedBytes = 40;

/// A unit, which is worth 10^power × factor of the base unit.
struct Unit {
  std::string_view spellings;  ///< with spaces between them
  int power = 0;
  double factor = 1;
};

constexpr auto kNumberSuffixes = std::to_array<Unit>({{"x X ×", 0}, {"k K", 3}, {"M", 6}, {"B b", 9}, {"T", 12}});

constexpr auto kDurationUnits = std::to_array<Unit>({
    {"us µs", -6},
    {"ms msec millisecond milliseconds", -3},
    {"s sec secs second seconds", 0},
    {"m min mins minute minutes", 0, kMinute},
    {"h hr hrs hour hours", 0, kHour},
    {"d day days", 0, kDay},
    {"w wk week weeks", 0, kWeek},
    {"mo month months", 0, (kDaysPerMonth * kDay)},
});

constexpr auto kSizeUnits = std::to_array<Unit>({
    {"b", 0},
    {"kb", 3},
    {"mb", 6},
    {"gb", 9},
    {"tb", 12},
    {"kib ki", 0, 0x1p10},
    {"mib mi", 0, 0x1p20},
    {"gib gi", 0, 0x1p30},
    {"tib ti", 0, 0x1p40},
});

/// Returns the unit with this spelling, or null.
const Unit* find_unit(std::span<const Unit> units, const std::string& spelling) {
  for (const Unit& unit : units) {
    const Strings spellings = split(unit.spellings, ' ');
    if (std::ranges::find(spellings, spelling) != spellings.end()) return &unit;
  }
  return nullptr;
}

ParsedQuantity reject(std::string problem, std::string fix) {
  return {std::nullopt, std::move(problem), std::move(fix)};
}

/// A number that is split from its unit, and not yet converted. A unit's power of ten is added to the exponent before
/// the conversion, so that 11% is exactly the same double as 0.11.
struct Quantity {
  std::string digits;  ///< with the sign and the decimal point
  int exponent = 0;
  std::string unit;
  ParsedQuantity error;  ///< has a problem if the text does not start with a number

  [[nodiscard]] bool is_valid() const { return error.problem.empty(); }

  /// Returns the number times 10^power × factor.
  [[nodiscard]] ParsedQuantity convert(int power = 0, double factor = 1) const {
    const std::string scientific = fmt::format("{}e{}", digits, exponent + power);
    const double value = std::strtod(scientific.c_str(), nullptr) * factor;
    if (!std::isfinite(value)) return reject("the number is too large", "check the exponent");
    return {value};
  }

  [[nodiscard]] bool is_bare_zero() const { return unit.empty() && convert().value == 0.0; }

  /// Returns the number without its unit, for a suggestion.
  [[nodiscard]] std::string format_number() const { return show::exact(convert().value.value_or(0)); }

  [[nodiscard]] ParsedQuantity reject_unit(std::string fix) const {
    return reject(fmt::format("\"{}\" is not a valid unit for this value", truncate_text(unit, kMaxQuotedBytes)),
                  std::move(fix));
  }
};

/// Returns whether the number has a comma that does not separate thousands, as in 7,5 or 0,125 or 1.000,5.
bool has_misplaced_comma(std::string_view digits) {
  if (!has(digits, ",")) return false;
  const size_t point = digits.find('.');
  if (digits.find(',', point) != std::string_view::npos) return true;

  const Strings groups = split(digits.substr(0, point), ',');
  const std::string& first = groups.front();
  if (first.empty() || first.size() > 3 || first.starts_with('0')) return true;
  return std::any_of(groups.begin() + 1, groups.end(), [](const std::string& group) { return group.size() != 3; });
}

std::string suggest_without_commas(const std::string& text, std::string_view digits) {
  const bool may_be_decimal_comma = std::ranges::count(digits, ',') == 1 && !digits.ends_with(',');
  if (!may_be_decimal_comma) return "leave the commas out";
  return "for a decimal, write " + replace_all(replace_all(text, ".", ""), ",", ".");
}

/// Removes the leading characters that are among `allowed` from `text`, and returns them.
std::string take_leading(std::string_view& text, std::string_view allowed) {
  std::string taken(text.substr(0, text.find_first_not_of(allowed)));
  text.remove_prefix(taken.size());
  return taken;
}

/// Removes a leading + or - from `text`, and returns it or "".
std::string take_sign(std::string_view& text) {
  if (!text.starts_with('-') && !text.starts_with('+')) return "";
  std::string sign(1, text.front());
  text.remove_prefix(1);
  return sign;
}

/// Removes an exponent such as "e-3" from the start of `text`, and returns its value. Returns 0 if there is none.
int take_exponent(std::string_view& text) {
  constexpr size_t kMaxExponentDigits = 4;
  if (!text.starts_with('e') && !text.starts_with('E')) return 0;

  std::string_view rest = text.substr(1);
  const std::string sign = take_sign(rest);
  const std::string digits = take_leading(rest, "0123456789");
  if (digits.empty() || digits.size() > kMaxExponentDigits) return 0;

  text = rest;
  return std::stoi(sign + digits);
}

/// Splits the text into a number and a unit. `expected` and `example` are for the error if there is no number.
Quantity split_quantity(std::string_view written, std::string_view expected, std::string_view example) {
  // Text that is pasted from a report or a spreadsheet may have a true minus sign or a no-break space.
  const std::string text(trim(replace_all(replace_all(std::string(written), "−", "-"), kNoBreakSpace, " ")));

  std::string_view rest = text;
  const std::string sign = take_sign(rest);
  const std::string digits = replace_all(take_leading(rest, "0123456789_,."), "_", "");
  if (std::ranges::none_of(digits, is_digit) || std::ranges::count(digits, '.') > 1) {
    return {.error = reject(fmt::format("expected {}, found \"{}\"", expected, truncate_text(text, kMaxQuotedBytes)),
                            fmt::format("write it like {}", example))};
  }
  if (has_misplaced_comma(digits)) {
    return {.error = reject("a comma in a number may only separate thousands", suggest_without_commas(text, digits))};
  }

  const int exponent = take_exponent(rest);
  return {.digits = sign + replace_all(digits, ",", ""), .exponent = exponent, .unit = std::string(trim(rest))};
}

/// Suggests what a share such as 15 or 1.15x was meant to be.
std::string suggest_share(const Quantity& quantity, double value) {
  const bool is_like_multiplier = !quantity.unit.empty() || (value > 1 && value < 2);
  if (is_like_multiplier) {
    return fmt::format("did you mean {}, as in × {}?", show::percent(value - 1, 6), quantity.format_number());
  }
  if (value == 1) return "did you mean 1% or 100%?";
  return fmt::format("did you mean {}%?", quantity.format_number());
}

}  // namespace

ParsedQuantity parse_number(std::string_view text) {
  const Quantity quantity = split_quantity(text, "a finite number", "30, 7.5 or 3M");
  if (!quantity.is_valid()) return quantity.error;
  if (quantity.unit.empty()) return quantity.convert();
  if (const Unit* suffix = find_unit(kNumberSuffixes, quantity.unit)) return quantity.convert(suffix->power);

  if (quantity.unit == "%") {
    return quantity.reject_unit("write a plain number, not a percentage. For a multiplier, write 30% more as 1.3");
  }
  if (is_all_digits(replace_all(quantity.unit, " ", "")))
    return reject("a number cannot contain spaces", "leave them out");
  return quantity.reject_unit(fmt::format("write {} alone, or with k, M, B or T", quantity.format_number()));
}

ParsedQuantity parse_share(std::string_view text, bool may_exceed_one) {
  const Quantity quantity = split_quantity(text, "a percentage", "15% or 0.15");
  if (!quantity.is_valid()) return quantity.error;
  if (quantity.unit == "%") return quantity.convert(-2);

  ParsedQuantity number = quantity.convert();
  if (!number.value) return number;
  if (!is_one_of(quantity.unit, {"", "x", "X", "×"})) return quantity.reject_unit("write it like 15% or 0.15");

  const double value = *number.value;
  const bool is_clearly_fraction = std::abs(value) < 1 || (value == 1 && !may_exceed_one);
  if (quantity.unit.empty() && is_clearly_fraction) return number;
  return reject(fmt::format("expected a percentage, and {} without a % sign is ambiguous", quantity.format_number()),
                suggest_share(quantity, value));
}

ParsedQuantity parse_percentile(std::string_view text) {
  text = trim(text);
  if (text.starts_with('p') || text.starts_with('P')) text.remove_prefix(1);

  const Quantity quantity = split_quantity(text, "a percentile", "99");
  if (!quantity.is_valid()) return quantity.error;
  if (!is_one_of(quantity.unit, {"", "%", "th"})) return quantity.reject_unit("write it like 99");

  const bool is_fraction = quantity.unit.empty() && quantity.convert().value < 1.0;
  if (is_fraction) return quantity.convert(2);
  return quantity.convert();
}

ParsedQuantity parse_duration(std::string_view text) {
  const Quantity quantity = split_quantity(text, "a duration", "500ms, 10m or 12w");
  if (!quantity.is_valid()) return quantity.error;
  if (quantity.is_bare_zero()) return {0.0};
  if (quantity.unit == "M") return quantity.reject_unit("write min for minutes or mo for months");

  const Unit* unit = find_unit(kDurationUnits, lower(quantity.unit));
  if (unit != nullptr) return quantity.convert(unit->power, unit->factor);

  if (!quantity.unit.empty()) return quantity.reject_unit("use one of ms, s, m, h, d, w or months");
  return reject("a duration needs its unit",
                fmt::format("write {0}ms, {0}s, {0}m, {0}d or {0}w", quantity.format_number()));
}

ParsedQuantity parse_size(std::string_view text) {
  const Quantity quantity = split_quantity(text, "a size", "80GB or 80GiB");
  if (!quantity.is_valid()) return quantity.error;
  if (quantity.is_bare_zero()) return quantity.convert();

  const Unit* unit = find_unit(kSizeUnits, lower(quantity.unit));
  if (unit != nullptr) return quantity.convert(unit->power, unit->factor);

  const std::string fix = fmt::format("write {0}GB (10^9 bytes) or {0}GiB (2^30 bytes)", quantity.format_number());
  if (!quantity.unit.empty()) return quantity.reject_unit(fix);
  return reject("a size needs its unit", fix);
}

std::string take_currency_sign(std::string& text) {
  for (const std::string_view sign : {"$", "€", "£"}) {
    if (text.starts_with(sign)) {
      text.erase(0, sign.size());
      return std::string(sign);
    }
    if (text.ends_with(sign)) {
      text.erase(text.size() - sign.size());
      return std::string(sign);
    }
  }
  return "";
}

std::string currency_for_sign(std::string_view sign) {
  if (sign == "€") return "EUR";
  if (sign == "£") return "GBP";
  return "USD";
}

bool is_sign_for_currency(std::string_view sign, std::string_view currency) {
  if (sign.empty() || currency == currency_for_sign(sign)) return true;
  return sign == "$" && currency.ends_with('D');
}

}  // namespace capplan
