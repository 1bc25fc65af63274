#include "capplan/plan/keys/values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <cmath>
#include <map>

#include "capplan/util/encoding.h"
#include "capplan/util/show.h"
#include "capplan/util/units.h"

namespace capplan {
namespace {

constexpr size_t kLongestText = 2000;
constexpr size_t kLongestQuotedValue = 40;
constexpr size_t kMaxSpareDigits = 6;
constexpr int kShownDigits = 6;
constexpr int kFirstRefusedYear = 3000;
/// An upper bound from here on is only a guard, which descriptions leave out.
constexpr double kUnmentionedBound = 1e9;
/// How far inside an excluded bound a clamped value lies.
constexpr double kOpenBoundMargin = 1e-9;

ParsedValue reject(std::string problem, std::string fix) { return {std::nullopt, std::move(problem), std::move(fix)}; }

/// Returns the result for text that the key does not take. Without a `fix`, it says what the key does take.
ParsedValue reject_value(const KeySpec& field, std::string_view text, std::string fix = "") {
  if (fix.empty()) fix = "change it to " + describe_allowed_values(field);
  return reject(fmt::format("expected {}, found \"{}\"", describe_allowed_values(field),
                            truncate_text(text, kLongestQuotedValue)),
                std::move(fix));
}

bool has_to_be_whole(const KeySpec& field, double value) {
  return field.type == ValueType::kWhole || (field.type == ValueType::kGpus && value > 1);
}

bool is_within(const Bounds& bounds, double value) {
  if (bounds.above_least && value == bounds.least) return false;
  if (bounds.below_most && value == bounds.most) return false;
  return value >= bounds.least && value <= bounds.most;
}

/// Returns true for weights such as "70B", which would be 70 bytes, or "500M", which is not a size at all.
bool is_parameter_count(const std::string& text) {
  constexpr double kSmallestModelBytes = 1e5;
  constexpr double kFewestParameters = 1e6;
  if (const Maybe bytes = parse_size(text).value) return *bytes > 0 && *bytes < kSmallestModelBytes;
  return parse_number(text).value >= kFewestParameters && is_letter(text.back());
}

/// Takes a fraction too, because a seventh of a GPU has no exact decimal.
ParsedQuantity parse_gpus(const std::string& text) {
  const Strings parts = split(text, '/');
  if (parts.size() != 2) return parse_number(text);
  const Maybe fraction = safe_divide(parse_number(trim(parts[0])).value, parse_number(trim(parts[1])).value);
  return fraction ? ParsedQuantity{fraction} : parse_number(text);
}

ParsedQuantity parse_quantity(const KeySpec& field, const std::string& text) {
  switch (field.type) {
    case ValueType::kShare:
      return parse_share(text, field.bounds.most > 1);
    case ValueType::kGpus:
      return parse_gpus(text);
    case ValueType::kPercentile:
      return parse_percentile(text);
    case ValueType::kDuration:
      return parse_duration(text);
    case ValueType::kSize:
      return parse_size(text);
    default:
      return parse_number(text);
  }
}

ParsedValue parse_numeric(const KeySpec& field, std::string_view written) {
  std::string text(written);
  if (field.key.ends_with(".lead_time") && text.ends_with('m')) {
    return reject("the unit m is ambiguous in a lead time, because it could mean minutes or months",
                  "write the unit as months or as min");
  }
  if (field.key.ends_with("replica.kv_offload.rate"_key) && text.ends_with("/s")) text.resize(text.size() - 2);
  if (field.key.ends_with("model.weights"_key) && is_parameter_count(text)) {
    return reject("this looks like a number of parameters, and not a size",
                  fmt::format("write model.parameters: {} with model.weight_dtype, or a size such as 141GB", text));
  }

  std::string sign;
  if (field.type == ValueType::kMoney) sign = take_currency_sign(text);

  const ParsedQuantity parsed = parse_quantity(field, text);
  if (!parsed.value) return reject(parsed.problem, parsed.fix);
  if (*parsed.value > Bounds().most) {
    return reject("the number is above the limit of 10^15", "check its exponent and its unit");
  }
  if (!is_valid(field, *parsed.value)) return reject_value(field, written);
  return {.value = *parsed.value + 0.0, .sign = sign};  // Adding 0 turns −0 into 0.
}

ParsedValue parse_flag_value(const KeySpec& field, std::string_view text) {
  if (is_one_of(lower(text), {"true", "yes", "on"})) return {true};
  if (is_one_of(lower(text), {"false", "no", "off"})) return {false};
  return reject_value(field, text);
}

ParsedValue parse_date_value(const KeySpec& field, std::string_view text) {
  const MaybeDate date = Date::parse(text);
  if (date && date->days >= 0 && date < Date::from_civil(kFirstRefusedYear, 1, 1)) return {date->text()};
  return reject_value(field, text, "write a valid date with the year first, like 2026-10-01");
}

ParsedValue parse_word_value(const KeySpec& field, std::string_view text) {
  const Strings words = split(field.rules.words, ' ');
  const auto found = std::ranges::find(words, normalize_name(text), normalize_name);
  if (found != words.end()) return {*found};

  const std::string meant = find_closest_name(text, words);
  if (meant.empty()) return reject_value(field, text);
  return reject_value(field, text, fmt::format("did you mean {}?", meant));
}

/// As in the engines' own flags, "auto" stands for the default.
ParsedValue parse_dtype_value(const KeySpec& field, std::string_view text) {
  if (const auto dtype = parse_dtype(text)) return {name_of(*dtype)};
  if (lower(text) == "auto" && !field.default_text.empty()) return {std::string(field.default_text)};
  return reject_value(field, text);
}

ParsedValue parse_redundancy_value(const KeySpec& field, std::string_view text) {
  const std::string word = replace_all(lower(text), " ", "");
  if (word == "2n") return {std::string("2N")};
  if (word == "n" || word == "none") return {std::string("N+0")};
  if (word.starts_with("n+")) {
    const std::string spares = word.substr(2);
    if (spares.size() <= kMaxSpareDigits && is_all_digits(spares)) return {fmt::format("N+{}", std::stoi(spares))};
  }
  return reject_value(field, text);
}

ParsedValue parse_currency_value(const KeySpec& field, std::string_view text) {
  std::string code = lower(text);
  if (code.size() != 3 || !std::ranges::all_of(code, is_letter)) return reject_value(field, text);
  for (char& letter : code) letter -= 'a' - 'A';
  return {code};
}

/// Formats a size in GB or GiB, whichever is shorter, since that is probably how it was written.
std::string format_size_value(double bytes) {
  const std::string gib = show::number(bytes / kGiB, kShownDigits);
  const std::string gb = show::number(bytes / 1e9, kShownDigits);
  if (gb.size() <= gib.size()) return gb + "GB";
  return gib + "GiB";
}

/// Returns words such as "from 1 to 4,096" or "above 0".
std::string describe_bounds(const KeySpec& field) {
  const Bounds& bounds = field.bounds;
  const auto format_bound = [&](double value) { return value == 0 ? std::string("0") : show_value(field, value); };

  std::string lower_end = (bounds.above_least ? "above " : "from ") + format_bound(bounds.least);
  if (bounds.most >= kUnmentionedBound) return lower_end;
  if (bounds.below_most) return lower_end + " and below " + format_bound(bounds.most);
  if (bounds.above_least) return lower_end + " and up to " + format_bound(bounds.most);
  return lower_end + " to " + format_bound(bounds.most);
}

template <typename Enum>
Enum word_to_enum(const KeySpec& field, const std::string& word) {
  const Strings words = split(field.rules.words, ' ');
  const auto found = std::ranges::find(words, word);
  assert(found != words.end());
  return static_cast<Enum>(found - words.begin());
}

/// Converts "2N" or "N+k", as `parse_redundancy_value` spells them.
Redundancy word_to_redundancy(const std::string& word) {
  if (word == "2N") return {.doubled = true};
  return {.spares = std::stoi(word.substr(2))};
}

}  // namespace

ParsedValue parse_value(const KeySpec& field, std::string_view text) {
  text = trim(text);
  if (field.is_numeric()) return parse_numeric(field, text);
  if (text.size() > kLongestText) return reject("the text is longer than 2,000 characters", "shorten it");

  switch (field.type) {
    case ValueType::kFlag:
      return parse_flag_value(field, text);
    case ValueType::kDate:
      return parse_date_value(field, text);
    case ValueType::kWord:
      return parse_word_value(field, text);
    case ValueType::kDtype:
      return parse_dtype_value(field, text);
    case ValueType::kRedundancy:
      return parse_redundancy_value(field, text);
    case ValueType::kCurrency:
      return parse_currency_value(field, text);
    case ValueType::kList:
      return {Strings{to_valid_utf8(text)}};
    default:
      return {to_valid_utf8(text)};
  }
}

void multiply_setting(Settings& settings, const std::string& key, double factor) {
  if (const Maybe number = number_of(settings, key)) {
    settings[key].value = clamp_to(*find_key_spec(key), *number * factor);
  }
}

bool is_valid(const KeySpec& field, const Value& value) {
  if (const auto* number = std::get_if<double>(&value)) {
    if (has_to_be_whole(field, *number) && *number != std::floor(*number)) return false;
    return field.is_numeric() && is_within(field.bounds, *number);
  }
  if (const auto* text = std::get_if<std::string>(&value)) return parse_value(field, *text).value == value;
  if (std::holds_alternative<bool>(value)) return field.type == ValueType::kFlag;
  return field.type == ValueType::kList;
}

std::string describe_allowed_values(const KeySpec& field) {
  static const std::map<ValueType, std::string> kinds = {
      {ValueType::kNumber, "a number"},
      {ValueType::kWhole, "a whole number"},
      {ValueType::kShare, "a percentage"},
      {ValueType::kPercentile, "a percentile"},
      {ValueType::kDuration, "a duration"},
      {ValueType::kSize, "a size"},
      {ValueType::kMoney, "an amount"},
      {ValueType::kFlag, "true or false"},
      {ValueType::kText, "text"},
      {ValueType::kDate, "a date"},
      {ValueType::kRedundancy, "N+k (such as N+1) or 2N"},
      {ValueType::kCurrency, "a currency code"},
      {ValueType::kList, "text or a list"},
  };
  if (field.type == ValueType::kWord) return format_list(split(field.rules.words, ' '), "or");
  if (field.type == ValueType::kGpus) return "a whole number from 1 to 4,096, or a part of one GPU from 0.01";
  if (field.type == ValueType::kDtype) return format_list(dtype_names(), "or");
  if (!field.is_numeric()) return kinds.at(field.type);
  return kinds.at(field.type) + " " + describe_bounds(field);
}

double clamp_to(const KeySpec& field, double value) {
  assert(field.is_numeric());
  double least = field.bounds.least;
  double most = field.bounds.most;
  if (field.bounds.above_least) least += kOpenBoundMargin;
  if (field.bounds.below_most) most -= kOpenBoundMargin;
  if (has_to_be_whole(field, value)) value = std::round(value);
  return std::clamp(value, least, most);
}

std::string show_value(const KeySpec& field, const Value& value) {
  if (const auto* list = std::get_if<Strings>(&value)) return join(*list, ", ");
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* flag = std::get_if<bool>(&value)) return fmt::to_string(*flag);

  const double number = std::get<double>(value);
  if (field.type == ValueType::kShare) return show::percent(number, kShownDigits);
  if (field.type == ValueType::kDuration) return show::duration(number);
  if (field.type == ValueType::kSize) return format_size_value(number);
  return show::number(number, kShownDigits);
}

std::string show_value(const std::string& key, const Value& value) {
  const KeySpec* field = find_key_spec(key);
  assert(field != nullptr);
  return show_value(*field, value);
}

void assign(const InputsMember& target, const KeySpec& field, const Value& value) {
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
        } else if constexpr (std::is_same_v<T, Replica>) {
          member->gpus = std::max<Count>(1, to_count(std::get<double>(value)));
          member->gpu_fraction = std::min(1.0, std::get<double>(value));
        } else if constexpr (std::is_same_v<T, Redundancy>) {
          *member = word_to_redundancy(std::get<std::string>(value));
        } else {
          *member = word_to_enum<T>(field, std::get<std::string>(value));
        }
      },
      target);
}

void assign(Inputs& inputs, const std::string& key, const Value& value) {
  Strings names;
  const KeySpec* field = find_key_spec(key, &names);
  assert(field != nullptr);
  if (field->target != nullptr) assign(field->target(inputs, names), *field, value);
}

}  // namespace capplan
