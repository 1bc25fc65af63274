#include "capplan/util/show.h"

#include <fmt/format.h>

#include <array>

namespace capplan::show {
namespace {

constexpr const char* kUnknown = "unknown";

bool known(Maybe value) { return value && std::isfinite(*value); }

std::string fixed(double value, int decimals) {
  if (std::abs(value) >= 1e18) return fmt::format("{:.3g}", value);
  const double scale = std::pow(10.0, decimals);
  std::string text = fmt::format("{:.{}f}", std::round(std::abs(value) * scale) / scale, decimals);
  for (auto at = static_cast<long>(std::min(text.find('.'), text.size())) - 3; at > 0; at -= 3) text.insert(at, ",");
  return value < 0 && text.find_first_not_of("0.") != std::string::npos ? "−" + text : text;
}

int decimals_for(double value, int digits) {
  return value == 0 ? 0 : std::clamp(digits - 1 - static_cast<int>(std::floor(std::log10(std::abs(value)))), 0, 12);
}

std::string in_currency(const std::string& amount, std::string_view currency) {
  if (currency == "USD") return "$" + amount;
  if (currency == "EUR") return "€" + amount;
  if (currency == "GBP") return "£" + amount;
  return fmt::format("{} {}", amount, currency);
}

std::string sign_of(double change) { return change > 0 ? "+" : change < 0 ? "−" : ""; }

}  // namespace

std::string count(Maybe value) { return known(value) ? fixed(*value, 0) : kUnknown; }

std::string number(Maybe value, int digits) {
  if (!known(value)) return kUnknown;
  if (*value != 0 && std::abs(*value) < 1e-9) return fmt::format("{:.3g}", *value);
  std::string text = fixed(*value, decimals_for(*value, digits));
  if (text.find('.') != std::string::npos && text.find('e') == std::string::npos) {
    text.erase(text.find_last_not_of('0') + 1);
    if (text.back() == '.') text.pop_back();
  }
  return text;
}

std::string exact(double value) { return fmt::to_string(value == 0 ? 0.0 : value); }

std::string plural(Maybe value, std::string_view noun) {
  const std::string amount = number(value, 3);
  return fmt::format("{} {}{}", amount, noun, amount == "1" ? "" : "s");
}

std::string percent(Maybe share, int digits) {
  if (!known(share)) return kUnknown;
  std::string text = number(*share * 100, digits);
  while (text == "100" && exceeds(1, *share) && digits < 10) text = number(*share * 100, ++digits);
  return text + "%";
}

std::string money(Maybe amount, std::string_view currency) {
  if (!known(amount)) return kUnknown;
  const double size = std::abs(*amount);
  const int decimals = size >= 100 || size == 0 ? 0 : size >= 1 ? 2 : decimals_for(size, 3);
  return (*amount < 0 ? "−" : "") + in_currency(fixed(size, decimals), currency);
}

std::string duration(Maybe seconds) {
  if (!known(seconds)) return kUnknown;
  const double s = *seconds;
  if (s >= kWeek && std::fmod(s, kWeek) == 0) return plural(s / kWeek, "week");
  if (s >= 2 * kDay || s == kDay) return plural(s / kDay, "day");
  if (s >= 2 * kHour || s == kHour) return plural(s / kHour, "hour");
  if (s >= 2 * kMinute || s == kMinute) return plural(s / kMinute, "minute");
  return s >= 1 || s == 0 ? number(s, 3) + " s" : number(s * 1000, 3) + " ms";
}

std::string gib(Maybe bytes) { return known(bytes) ? number(*bytes / kGiB) + " GiB" : kUnknown; }

std::string date(MaybeDate day) { return day ? day->text() : kUnknown; }

std::string signed_count(Maybe change) {
  return known(change) ? sign_of(*change) + count(std::abs(*change)) : kUnknown;
}

std::string signed_percent(Maybe change) {
  if (!known(change)) return kUnknown;
  const double tenths = std::round(*change * 1000);
  return sign_of(tenths) + percent(std::abs(tenths) / 1000);
}

std::string signed_money(Maybe change, std::string_view currency) {
  if (!known(change)) return kUnknown;
  const double cents = std::round(*change * 100);
  return sign_of(cents) + in_currency(fixed(std::abs(cents) / 100, std::fmod(cents, 100) == 0 ? 0 : 2), currency);
}

}  // namespace capplan::show
