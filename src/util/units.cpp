#include "capplan/util/units.h"

#include <fmt/format.h>

#include <cstdlib>
#include <map>

#include "capplan/util/encoding.h"
#include "capplan/util/show.h"
#include "capplan/util/text.h"

namespace capplan {
namespace {

/// A number split from its unit. Powers of ten go into the exponent, so that 11% is the very double that 0.11 is.
struct Quantity {
  std::string digits;
  int exponent = 0;
  std::string unit;
  Parsed failure;

  [[nodiscard]] bool ok() const { return failure.problem.empty(); }
  [[nodiscard]] Parsed scaled(int power, double factor = 1) const {
    const double value = std::strtod(fmt::format("{}e{}", digits, exponent + power).c_str(), nullptr) * factor;
    if (!std::isfinite(value)) return {std::nullopt, "the number is too large", "check the exponent"};
    return {value};
  }
  [[nodiscard]] std::string plain() const { return show::exact(scaled(0).value.value_or(0)); }
};

bool has_thousands_groups(std::string_view whole) {
  const Strings groups = split(whole, ',');
  return !groups[0].empty() && groups[0].size() <= 3 && groups[0][0] != '0' &&
         std::all_of(groups.begin() + 1, groups.end(), [](const std::string& group) { return group.size() == 3; });
}

Quantity read_quantity(std::string_view written, std::string_view expected, std::string_view example) {
  const std::string text(trim(replaced(replaced(std::string(written), "−", "-"), kNoBreakSpace, " ")));
  const size_t start = text.starts_with('-') || text.starts_with('+') ? 1 : 0;
  size_t end = std::min(text.find_first_not_of("0123456789_,.", start), text.size());
  const std::string body = replaced(text.substr(start, end - start), "_", "");
  Quantity quantity;
  if (std::ranges::none_of(body, is_digit) || std::ranges::count(body, '.') > 1) {
    quantity.failure = {std::nullopt, fmt::format("expected {}, found \"{}\"", expected, clipped(text, 40)),
                        fmt::format("write it like {}", example)};
    return quantity;
  }
  const size_t point = body.find('.');
  if (has(body, ",") && (body.find(',', point) != std::string::npos || !has_thousands_groups(body.substr(0, point)))) {
    const std::string meant = replaced(replaced(text, ".", ""), ",", ".");
    quantity.failure = {std::nullopt, "a comma in a number only separates thousands",
                        std::ranges::count(body, ',') == 1 && !body.ends_with(',')
                            ? fmt::format("for a decimal, write {}", meant)
                            : "leave the commas out"};
    return quantity;
  }
  quantity.digits = text.substr(0, start) + replaced(body, ",", "");
  if (end + 1 < text.size() && (text[end] == 'e' || text[end] == 'E')) {
    const size_t first = end + (text[end + 1] == '-' || text[end + 1] == '+' ? 2 : 1);
    const size_t last = std::min(text.find_first_not_of("0123456789", first), text.size());
    if (last > first && last - first <= 4) {
      quantity.exponent = std::stoi(text.substr(end + 1, last - end - 1));
      end = last;
    }
  }
  quantity.unit = trim(std::string_view(text).substr(end));
  return quantity;
}

Parsed unknown_unit(const Quantity& quantity, std::string fix) {
  return {std::nullopt, fmt::format("\"{}\" is not a unit of this value", clipped(quantity.unit, 40)), std::move(fix)};
}

}  // namespace

Parsed parse_number(std::string_view text) {
  static const std::map<std::string, int> powers = {{"", 0},  {"x", 0}, {"X", 0}, {"×", 0}, {"k", 3},
                                                    {"K", 3}, {"M", 6}, {"B", 9}, {"b", 9}, {"T", 12}};
  const Quantity quantity = read_quantity(text, "a finite number", "30, 7.5 or 3M");
  if (!quantity.ok()) return quantity.failure;
  if (const auto power = powers.find(quantity.unit); power != powers.end()) return quantity.scaled(power->second);
  if (quantity.unit == "%") {
    return unknown_unit(quantity, "this is a plain number, not a share; as a multiplier, 30% more is 1.3");
  }
  if (all_digits(replaced(quantity.unit, " ", ""))) return {std::nullopt, "a number holds no spaces", "leave them out"};
  return unknown_unit(quantity, fmt::format("write {} alone, or with k, M, B or T", quantity.plain()));
}

Parsed parse_share(std::string_view text, bool may_exceed_one) {
  const Quantity quantity = read_quantity(text, "a share", "15% or 0.15");
  if (!quantity.ok()) return quantity.failure;
  if (quantity.unit == "%") return quantity.scaled(-2);
  Parsed bare = quantity.scaled(0);
  if (!bare.value) return bare;
  const double value = *bare.value;
  const bool multiplier = is_one_of(quantity.unit, {"x", "X", "×"});
  if (!quantity.unit.empty() && !multiplier) return unknown_unit(quantity, "write it like 15% or 0.15");
  if (!multiplier && (std::abs(value) < 1 || (value == 1 && !may_exceed_one))) return bare;
  std::string fix = fmt::format("did you mean {}%?", quantity.plain());
  if (value == 1) fix = "did you mean 1% or 100%?";
  if (multiplier || (value > 1 && value < 2)) {
    fix = fmt::format("did you mean {}, as in × {}?", show::percent(value - 1, 6), quantity.plain());
  }
  return {std::nullopt, fmt::format("expected a share, and a bare {} is ambiguous", quantity.plain()), fix};
}

Parsed parse_percentile(std::string_view text) {
  text = trim(text);
  if (text.starts_with('p') || text.starts_with('P')) text.remove_prefix(1);
  const Quantity quantity = read_quantity(text, "a percentile", "99");
  if (!quantity.ok()) return quantity.failure;
  if (!is_one_of(quantity.unit, {"", "%", "th"})) return unknown_unit(quantity, "write it like 99");
  return quantity.scaled(quantity.unit.empty() && quantity.scaled(0).value < 1.0 ? 2 : 0);
}

Parsed parse_duration(std::string_view text) {
  const Quantity quantity = read_quantity(text, "a duration", "500ms, 10m or 12w");
  if (!quantity.ok()) return quantity.failure;
  if (quantity.unit == "M") return unknown_unit(quantity, "write min for minutes or mo for months");
  const std::string unit = lower(quantity.unit);
  const auto is = [&](std::initializer_list<std::string_view> names) { return is_one_of(unit, names); };
  if (is({"us", "µs"})) return quantity.scaled(-6);
  if (is({"ms", "msec", "millisecond", "milliseconds"})) return quantity.scaled(-3);
  if (is({"s", "sec", "secs", "second", "seconds"})) return quantity.scaled(0);
  if (is({"m", "min", "mins", "minute", "minutes"})) return quantity.scaled(0, kMinute);
  if (is({"h", "hr", "hrs", "hour", "hours"})) return quantity.scaled(0, kHour);
  if (is({"d", "day", "days"})) return quantity.scaled(0, kDay);
  if (is({"w", "wk", "week", "weeks"})) return quantity.scaled(0, kWeek);
  if (is({"mo", "month", "months"})) return quantity.scaled(0, kDaysPerMonth * kDay);
  if (!unit.empty()) return unknown_unit(quantity, "use one of ms, s, m, h, d, w or months");
  if (quantity.scaled(0).value == 0.0) return {0.0};
  return {std::nullopt, "a duration needs its unit",
          fmt::format("write {0}ms, {0}s, {0}m, {0}d or {0}w", quantity.plain())};
}

Parsed parse_size(std::string_view text) {
  const Quantity quantity = read_quantity(text, "a size", "80GB or 80GiB");
  if (!quantity.ok()) return quantity.failure;
  const std::string unit = lower(quantity.unit);
  if (unit == "b" || (unit.empty() && quantity.scaled(0).value == 0.0)) return quantity.scaled(0);
  if (const size_t prefix = unit.empty() ? std::string::npos : std::string_view("kmgt").find(unit[0]);
      prefix != std::string::npos) {
    const int power = static_cast<int>(prefix) + 1;
    if (unit.substr(1) == "b") return quantity.scaled(3 * power);
    if (unit.substr(1) == "ib" || unit.substr(1) == "i") return quantity.scaled(0, std::ldexp(1.0, 10 * power));
  }
  const std::string fix = fmt::format("write {0}GB (10^9 bytes) or {0}GiB (2^30 bytes)", quantity.plain());
  return unit.empty() ? Parsed{std::nullopt, "a size needs its unit", fix} : unknown_unit(quantity, fix);
}

std::string currency_of(std::string_view sign) {
  if (sign == "€") return "EUR";
  return sign == "£" ? "GBP" : "USD";
}

bool is_sign_of(std::string_view sign, std::string_view currency) {
  return sign.empty() || currency == currency_of(sign) || (sign == "$" && currency.ends_with('D'));
}

std::string take_currency_sign(std::string& text) {
  for (const std::string_view sign : {"$", "€", "£"}) {
    if (!text.starts_with(sign) && !text.ends_with(sign)) continue;
    text.erase(text.starts_with(sign) ? 0 : text.size() - sign.size(), sign.size());
    return std::string(sign);
  }
  return "";
}

}  // namespace capplan
