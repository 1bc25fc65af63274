#include "capplan/io/json_fields.h"

#include <fmt/format.h>

#include <cassert>
#include <cstdint>

#include "capplan/io/json_output.h"
#include "capplan/util/diagnostic.h"

namespace capplan {
namespace {

// The largest numbers that a saved file may have. Each fits its type, and leaves room for the arithmetic on it.
constexpr double kLargestSavedInt = 1e9;
constexpr double kLargestSavedCount = 1e12;
constexpr double kLargestSavedNumber = 1e19;
constexpr double kLargestSavedAmount = 1e300;
constexpr int kMostSavedHistogramBits = 6;

template <typename T>
constexpr bool kIsSavedList = false;
template <typename T>
constexpr bool kIsSavedList<std::vector<T>> = true;

/// Returns the bits, the largest value, and then two numbers for each bucket in use: its distance from the one before,
/// and its count.
std::vector<std::uint64_t> pack_histogram(const Histogram& histogram) {
  std::vector<std::uint64_t> numbers = {static_cast<std::uint64_t>(histogram.bits), histogram.largest};
  size_t previous = 0;
  for (size_t bucket = 0; bucket < histogram.counts.size(); ++bucket) {
    if (histogram.counts[bucket] == 0) continue;
    numbers.push_back(bucket - previous);
    numbers.push_back(histogram.counts[bucket]);
    previous = bucket;
  }
  return numbers;
}

/// Undoes `pack_histogram`. Returns false if the numbers are no histogram.
bool unpack_histogram(const std::vector<std::uint64_t>& numbers, Histogram& histogram) {
  if (numbers.size() < 2 || numbers.size() % 2 != 0 || numbers[0] > kMostSavedHistogramBits) return false;
  histogram = {.bits = static_cast<int>(numbers[0]), .largest = numbers[1]};

  constexpr std::uint64_t kOctaves = 64;
  const std::uint64_t bucket_count = kOctaves << histogram.bits;
  size_t bucket = 0;
  for (size_t i = 2; i < numbers.size(); i += 2) {
    const std::uint64_t distance = numbers[i];
    if (distance >= bucket_count - bucket) return false;
    bucket += distance;
    histogram.counts.resize(bucket + 1);
    histogram.counts[bucket] = numbers[i + 1];
  }
  return true;
}

template <typename T>
Json write_saved_value(const T& value) {
  if constexpr (std::is_same_v<T, Histogram>) {
    return write_saved_value(pack_histogram(value));
  } else if constexpr (std::is_same_v<T, Maybe>) {
    return exact_json(value);
  } else if constexpr (kIsSavedList<T>) {
    Json::array_t list;
    list.reserve(value.size());
    for (const auto& item : value) list.push_back(write_saved_value(item));
    return list;
  } else {
    return value;
  }
}

template <typename T>
Json saved_value_schema() {
  if constexpr (std::is_same_v<T, Histogram>) {
    return saved_value_schema<std::vector<std::uint64_t>>();
  } else if constexpr (std::is_same_v<T, Maybe>) {
    return nullable_schema("number");
  } else if constexpr (kIsSavedList<T>) {
    return list_schema(saved_value_schema<typename T::value_type>());
  } else if constexpr (std::is_same_v<T, std::string>) {
    return {{"type", "string"}};
  } else {
    return {{"type", std::is_same_v<T, bool> ? "boolean" : "number"}};
  }
}

// Each `read_saved_value` returns false if the JSON is not of the member's type, or out of range.

template <typename Number>
bool read_saved_value(const Json& json, Number& number, FieldRule rule) {
  static_assert(std::is_arithmetic_v<Number>);
  double most = kLargestSavedNumber;
  if constexpr (std::is_same_v<Number, int>) most = kLargestSavedInt;
  if constexpr (std::is_same_v<Number, Count>) most = kLargestSavedCount;
  // A `Count` may be a time before some start, or -1 for an unknown length.
  const bool may_be_negative = std::is_same_v<Number, Count> || rule == FieldRule::kSigned;
  const double least = may_be_negative ? -most : 0;

  if (!json.is_number()) return false;
  const auto saved = json.get<double>();
  const bool is_in_range = saved >= least && saved <= most;
  if (is_in_range) number = json.get<Number>();
  return is_in_range;
}

bool read_saved_value(const Json& json, bool& flag, FieldRule /*rule*/) {
  if (!json.is_boolean()) return false;
  flag = json.get<bool>();
  return true;
}

bool read_saved_value(const Json& json, std::string& text, FieldRule /*rule*/) {
  if (!json.is_string()) return false;
  text = json.get<std::string>();
  return true;
}

bool read_saved_value(const Json& json, Maybe& number, FieldRule rule) {
  return json.is_null() || read_saved_value(json, number.emplace(), rule);
}

template <typename Item>
bool read_saved_value(const Json& json, std::vector<Item>& items, FieldRule rule) {
  if (!json.is_array()) return false;
  items.clear();
  items.reserve(json.size());
  for (const Json& item : json.get_ref<const Json::array_t&>()) {
    if (!read_saved_value(item, items.emplace_back(), rule)) return false;
  }
  return true;
}

bool read_saved_value(const Json& json, Histogram& histogram, FieldRule /*rule*/) {
  std::vector<std::uint64_t> numbers;
  return read_saved_value(json, numbers, FieldRule::kRequired) && unpack_histogram(numbers, histogram);
}

}  // namespace

void SavedFile::require(bool is_sound, std::string_view field) const {
  if (!is_sound) refuse(path, fmt::format("{}: \"{}\" is missing or wrong", problem, field), fix);
}

Json nullable_schema(const char* type) { return allow_null({{"type", type}}); }

Json allow_null(Json schema) {
  schema["type"] = Json::array({schema["type"], "null"});
  return schema;
}

Json list_schema(Json item_schema) { return {{"type", "array"}, {"items", std::move(item_schema)}}; }

JsonFields::JsonFields(Mode mode) : mode_(mode) {}

JsonFields::JsonFields(const Json& source, const SavedFile& file, std::string prefix)
    : mode_(Mode::kRead), source_(&source), file_(&file), prefix_(std::move(prefix)) {}

template <typename T>
void JsonFields::add(std::string_view key, T& member, FieldRule rule) {
  if (mode_ == Mode::kWrite) return append(key, write_saved_value(member));
  if (mode_ == Mode::kSchema) return append_schema(key, saved_value_schema<T>(), rule);

  const Json& json = find(key);
  if (!is_left_out(json, rule)) require(read_saved_value(json, member, rule), key);
}

void JsonFields::add_text(std::string_view key, std::string& text) {
  if (!is_reading()) return write_text(key, text);
  text = text_at(find(key), "");
}

void JsonFields::add_amount(std::string_view key, Maybe& amount, FieldRule rule) {
  if (mode_ == Mode::kWrite) return append(key, exact_json(amount));
  if (mode_ == Mode::kSchema) return append_schema(key, nullable_schema("number"), rule);

  require(rule == FieldRule::kOptional || source_->contains(std::string(key)), key);
  const Json& json = find(key);
  amount.reset();
  if (json.is_null()) return;

  require(json.is_number(), key);
  amount = json.get<double>();
  require(*amount >= 0 && *amount <= kLargestSavedAmount, key);
}

void JsonFields::add_date(std::string_view key, MaybeDate& date) {
  if (mode_ == Mode::kWrite) return append(key, date_json(date));
  if (mode_ == Mode::kSchema) return append_schema(key, nullable_schema("string"), FieldRule::kRequired);

  require(source_->contains(std::string(key)), key);
  const Json& json = find(key);
  date = Date::parse(text_at(json, ""));
  require(json.is_null() || date.has_value(), key);
}

void JsonFields::add_json(std::string_view key, Json& json, const Json& schema, FieldRule rule) {
  if (mode_ == Mode::kWrite) return append(key, json);
  if (mode_ == Mode::kSchema) return append_schema(key, schema, rule);

  if (is_left_out(find(key), rule)) return;
  require(source_->contains(std::string(key)), key);
  json = find(key);
}

void JsonFields::add_column(std::string_view key, std::vector<Count>& column) {
  add(key, column);
  if (!is_reading()) return;

  if (!column_length_) column_length_ = column.size();
  require(column.size() == *column_length_, key);
}

void JsonFields::write_number(std::string_view key, Maybe number) {
  write_nullable(key, rounded_json(number), "number");
}

void JsonFields::write_exact(std::string_view key, Maybe number) { write_nullable(key, exact_json(number), "number"); }

void JsonFields::write_text(std::string_view key, std::string_view text) {
  write_nullable(key, text_json(text), "string");
}

void JsonFields::write_flag(std::string_view key, std::optional<bool> flag) {
  write_nullable(key, flag ? Json(*flag) : Json(), "boolean");
}

void JsonFields::write_date(std::string_view key, MaybeDate date) { write_nullable(key, date_json(date), "string"); }

void JsonFields::write_json(std::string_view key, Json json, const Json& schema) {
  if (mode_ == Mode::kSchema) append(key, schema);
  if (mode_ == Mode::kWrite) append(key, std::move(json));
}

void JsonFields::require(bool is_sound, std::string_view key) const {
  if (!is_sound) file().require(false, prefix_ + std::string(key));
}

const SavedFile& JsonFields::file() const {
  assert(is_reading());
  return *file_;
}

void JsonFields::append(std::string_view key, Json json) { written_.emplace_back(key, std::move(json)); }

void JsonFields::append_schema(std::string_view key, Json schema, FieldRule rule) {
  append(key, std::move(schema));
  if (rule != FieldRule::kOptional) required_.emplace_back(key);
}

void JsonFields::write_nullable(std::string_view key, Json json, const char* type) {
  if (mode_ == Mode::kSchema) append(key, nullable_schema(type));
  if (mode_ == Mode::kWrite) append(key, std::move(json));
}

void JsonFields::blank_last_object() {
  for (Json& value : written_.back().second) value = value.is_array() ? Json::array() : Json();
}

Json JsonFields::take_object() {
  // The fields are collected first, because a JSON object that grows copies all of its members, however large.
  Json::object_t object;
  object.reserve(written_.size());
  for (auto& [key, value] : written_) object.emplace(key, std::move(value));
  return object;
}

Json JsonFields::take_schema() {
  Json schema = {{"type", "object"}};
  if (!required_.empty()) schema["required"] = required_;
  schema["properties"] = take_object();
  return schema;
}

const Json& JsonFields::find(std::string_view key) const {
  static const Json missing;
  const auto found = source_->find(std::string(key));
  return found == source_->end() ? missing : *found;
}

JsonFields JsonFields::open_object(std::string_view key, const Json& json) const {
  require(json.is_object(), key);
  return {json, file(), fmt::format("{}{}.", prefix_, key)};
}

bool JsonFields::is_left_out(const Json& json, FieldRule rule) {
  return rule == FieldRule::kOptional && json.is_null();
}

// The types that `add` takes. They are compiled here once, and not in each file that has a description.
template void JsonFields::add(std::string_view, bool&, FieldRule);
template void JsonFields::add(std::string_view, std::string&, FieldRule);
template void JsonFields::add(std::string_view, double&, FieldRule);
template void JsonFields::add(std::string_view, Count&, FieldRule);
template void JsonFields::add(std::string_view, Maybe&, FieldRule);
template void JsonFields::add(std::string_view, Histogram&, FieldRule);
template void JsonFields::add(std::string_view, Strings&, FieldRule);
template void JsonFields::add(std::string_view, std::vector<int>&, FieldRule);
template void JsonFields::add(std::string_view, std::vector<Count>&, FieldRule);
template void JsonFields::add(std::string_view, std::vector<double>&, FieldRule);
template void JsonFields::add(std::string_view, std::vector<Maybe>&, FieldRule);
template void JsonFields::add(std::string_view, std::vector<std::vector<double>>&, FieldRule);

}  // namespace capplan
