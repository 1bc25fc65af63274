#include "capplan/plan/keys/values.h"

#include <fmt/format.h>

#include "capplan/util/encoding.h"
#include "capplan/util/show.h"
#include "capplan/util/units.h"

namespace capplan {
namespace {

constexpr size_t kLongestText = 2000;

ParsedValue wrong_value(const Field& field, std::string_view text, std::string fix = "") {
  if (fix.empty()) fix = "change it to " + describe(field);
  return {std::nullopt, fmt::format("expected {}, found \"{}\"", describe(field), clipped(text, 40)), std::move(fix)};
}

bool within(const Bounds& bounds, double value) {
  return (bounds.above_least ? value > bounds.least : value >= bounds.least) &&
         (bounds.below_most ? value < bounds.most : value <= bounds.most);
}

ParsedValue parse_numeric(const Field& field, std::string_view written) {
  std::string text(written);
  if (field.key == "fleet.lead_time"_key && text.ends_with('m'))
    return {std::nullopt, "m is minutes, which is ambiguous for a lead time", "write months or min"};
  if (field.key.ends_with("model.weights"_key) && field.type == Type::kSize) {
    const Maybe bytes = parse_size(text).value;
    if (bytes ? *bytes > 0 && *bytes < 1e5 : parse_number(text).value >= 1e6 && is_letter(text.back()))
      return {std::nullopt, "this looks like a number of parameters, and not a size",
              fmt::format("write model.parameters: {} with model.weight_dtype, or a size such as 141GB", text)};
  }
  const std::string sign = field.type == Type::kMoney ? take_currency_sign(text) : "";
  const Parsed parsed = field.type == Type::kShare        ? parse_share(text, field.bounds.most > 1)
                        : field.type == Type::kPercentile ? parse_percentile(text)
                        : field.type == Type::kDuration   ? parse_duration(text)
                        : field.type == Type::kSize       ? parse_size(text)
                                                          : parse_number(text);
  if (!parsed.value) return {std::nullopt, parsed.problem, parsed.fix};
  if (*parsed.value > Bounds().most)
    return {std::nullopt, "the number is above the limit of 10^15", "check its exponent and its unit"};
  if (!is_valid(field, *parsed.value)) return wrong_value(field, written);
  return {*parsed.value + 0.0, "", "", sign};  // −0 is 0
}

ParsedValue parse_word(const Field& field, std::string_view text) {
  const Strings words = split(field.rules.words, ' ');
  const auto found = std::ranges::find(words, folded(text), folded);
  if (found != words.end()) return {*found};
  const std::string meant = closest(text, words);
  return wrong_value(field, text, meant.empty() ? "" : fmt::format("did you mean {}?", meant));
}

ParsedValue parse_redundancy(const Field& field, std::string_view text) {
  const std::string word = replaced(lower(text), " ", "");
  if (word == "2n") return {std::string("2N")};
  if (word == "n" || word == "none") return {std::string("N+0")};
  if (word.starts_with("n+") && word.size() <= 8 && all_digits(word.substr(2)))
    return {fmt::format("N+{}", std::stoi(word.substr(2)))};
  return wrong_value(field, text);
}

std::string show_size(double bytes) {
  const std::string gib = show::number(bytes / kGiB, 6);
  const std::string gb = show::number(bytes / 1e9, 6);
  return gb.size() <= gib.size() ? gb + "GB" : gib + "GiB";
}

template <typename Enum>
Enum word_index(const Field& field, const std::string& word) {
  const Strings words = split(field.rules.words, ' ');
  return static_cast<Enum>(std::ranges::find(words, word) - words.begin());
}

}  // namespace

ParsedValue parse_value(const Field& field, std::string_view text) {
  text = trim(text);
  if (field.is_numeric()) return parse_numeric(field, text);
  if (text.size() > kLongestText) return {std::nullopt, "longer than 2,000 characters", "shorten it"};
  switch (field.type) {
    case Type::kFlag:
      if (is_one_of(lower(text), {"true", "yes", "on"})) return {true};
      return is_one_of(lower(text), {"false", "no", "off"}) ? ParsedValue{false} : wrong_value(field, text);
    case Type::kDate: {
      const MaybeDate date = Date::parse(text);
      if (date >= Date{0} && date < Date::from_civil(3000, 1, 1)) return {date->text()};
      return wrong_value(field, text, "write a day that exists, with the year first, like 2026-10-01");
    }
    case Type::kWord:
      return parse_word(field, text);
    case Type::kDtype:
      if (const auto dtype = parse_dtype(text)) return {name_of(*dtype)};
      return field.fallback.empty() || lower(text) != "auto" ? wrong_value(field, text)
                                                             : ParsedValue{std::string(field.fallback)};
    case Type::kRedundancy:
      return parse_redundancy(field, text);
    case Type::kCurrency: {
      std::string code = lower(text);
      if (code.size() != 3 || !std::ranges::all_of(code, is_letter)) return wrong_value(field, text);
      for (char& c : code) c -= 'a' - 'A';
      return {code};
    }
    case Type::kList:
      return {Strings{valid_utf8(text)}};
    default:
      return {valid_utf8(text)};
  }
}

void multiply_setting(Settings& settings, const std::string& key, double factor) {
  if (settings.contains(key)) settings[key].value = clamp_to(*find_field(key), *number_of(settings, key) * factor);
}

bool is_valid(const Field& field, const Value& value) {
  if (const auto* number = std::get_if<double>(&value)) {
    return field.is_numeric() && within(field.bounds, *number) &&
           (field.type != Type::kWhole || *number == std::floor(*number));
  }
  if (const auto* text = std::get_if<std::string>(&value)) return parse_value(field, *text).value == value;
  return field.type == (std::holds_alternative<bool>(value) ? Type::kFlag : Type::kList);
}

std::string describe(const Field& field) {
  static const std::map<Type, std::string> kinds = {{Type::kNumber, "a number"},
                                                    {Type::kWhole, "a whole number"},
                                                    {Type::kShare, "a share"},
                                                    {Type::kPercentile, "a percentile"},
                                                    {Type::kDuration, "a duration"},
                                                    {Type::kSize, "a size"},
                                                    {Type::kMoney, "an amount"},
                                                    {Type::kFlag, "true or false"},
                                                    {Type::kText, "text"},
                                                    {Type::kDate, "a date"},
                                                    {Type::kRedundancy, "N+k (such as N+1) or 2N"},
                                                    {Type::kCurrency, "a currency code"},
                                                    {Type::kList, "text or a list"}};
  if (field.type == Type::kWord) return listed(split(field.rules.words, ' '), "or");
  if (field.type == Type::kDtype) return listed(dtype_names(), "or");
  std::string text = kinds.at(field.type);
  if (!field.is_numeric()) return text;
  const Bounds& bounds = field.bounds;
  const auto bound = [&](double value) { return value == 0 ? std::string("0") : show_value(field, value); };
  text += fmt::format(" {} {}", bounds.above_least ? "above" : "from", bound(bounds.least));
  if (bounds.most < 1e9)
    text += fmt::format(" {} {}",
                        bounds.below_most    ? "and below"
                        : bounds.above_least ? "and up to"
                                             : "to",
                        bound(bounds.most));
  return text;
}

double clamp_to(const Field& field, double value) {
  const Bounds& bounds = field.bounds;
  if (field.type == Type::kWhole) value = std::round(value);
  return std::clamp(value, bounds.least + (bounds.above_least ? 1e-9 : 0),
                    bounds.most - (bounds.below_most ? 1e-9 : 0));
}

std::string show_value(const Field& field, const Value& value) {
  if (const auto* list = std::get_if<Strings>(&value)) return join(*list, ", ");
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  const double number = std::get<double>(value);
  if (field.type == Type::kShare) return show::percent(number, 6);
  if (field.type == Type::kDuration) return show::duration(number);
  return field.type == Type::kSize ? show_size(number) : show::number(number, 6);
}

std::string show_value(const std::string& key, const Value& value) { return show_value(*find_field(key), value); }

void assign(const Target& target, const Field& field, const Value& value) {
  std::visit(
      [&]<typename T>(T* member) {
        if constexpr (std::is_same_v<T, double> || std::is_same_v<T, Maybe>) {
          *member = std::get<double>(value);
        } else if constexpr (std::is_same_v<T, Count>) {
          *member = to_count(std::get<double>(value));
        } else if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, std::string>) {
          *member = std::get<T>(value);
        } else if constexpr (std::is_same_v<T, MaybeDate>) {
          *member = Date::parse(std::get<std::string>(value));
        } else if constexpr (std::is_same_v<T, Dtype> || std::is_same_v<T, std::optional<Dtype>>) {
          const Dtype dtype = *parse_dtype(std::get<std::string>(value));
          *member = dtype;
        } else if constexpr (std::is_same_v<T, Redundancy>) {
          const auto& word = std::get<std::string>(value);
          *member = word == "2N" ? Redundancy{.doubled = true} : Redundancy{.spares = std::stoi(word.substr(2))};
        } else {
          *member = word_index<T>(field, std::get<std::string>(value));
        }
      },
      target);
}

void assign(Inputs& inputs, const std::string& key, const Value& value) {
  Strings names;
  const Field& field = *find_field(key, &names);
  if (field.target != nullptr) assign(field.target(inputs, names), field, value);
}

}  // namespace capplan
