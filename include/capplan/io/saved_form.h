#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "capplan/io/json.h"
#include "capplan/util/diagnostic.h"
#include "capplan/util/histogram.h"
#include "capplan/util/text.h"

/// Writes a struct as JSON, reads it back and gives its schema, all from one list of its fields, which is a
/// specialization of `Form`:
///
///     template <>
///     struct Form<Gap> {
///       static void fields(auto& gap, auto&& field) { field("start", gap.start); }
///     };
///
/// With `kInColumns`, a list of such structs is one list of numbers for each field, which is far smaller.
/// The form of an enum has `names()`.
namespace capplan::form {

template <typename T>
struct Form;

enum Rule {
  kPlain,
  kSigned,      ///< may be below 0
  kAddedLater,  ///< earlier releases did not write it, and it then keeps its default
};

/// Written for people, and never read.
struct Derived {
  Maybe value;
};

template <typename T>
constexpr bool kIsOptional = requires(T value) { value.has_value(); };
template <typename T>
constexpr bool kIsList = requires(T value) { value.emplace_back(); };
template <typename T>
constexpr bool kIsColumns = requires { Form<typename T::value_type>::kInColumns; };

/// [bits, largest, then the distance to each bucket in use and its count].
inline std::vector<std::uint64_t> packed(const Histogram& histogram) {
  std::vector<std::uint64_t> numbers = {static_cast<std::uint64_t>(histogram.bits), histogram.largest};
  size_t previous = 0;
  for (size_t bucket = 0; bucket < histogram.counts.size(); ++bucket) {
    if (histogram.counts[bucket] == 0) continue;
    numbers.insert(numbers.end(), {bucket - previous, histogram.counts[bucket]});
    previous = bucket;
  }
  return numbers;
}

template <typename Row>
Json written_in_columns(const std::vector<Row>& rows) {
  Json object = Json::object();
  const Row blank;
  Form<Row>::fields(blank, [&](const char* key, const auto& /*member*/) { object[key] = Json::array(); });
  for (Json& column : object) column.get_ref<Json::array_t&>().reserve(rows.size());
  for (const Row& row : rows) {
    auto column = object.begin();
    Form<Row>::fields(row,
                      [&](const char* /*key*/, auto member) { (column++)->push_back(static_cast<Count>(member)); });
  }
  return object;
}

template <typename T>
Json written(const T& value) {
  if constexpr (std::is_same_v<T, Derived>) {
    return written(value.value);
  } else if constexpr (std::is_same_v<T, Histogram>) {
    return packed(value);
  } else if constexpr (kIsOptional<T>) {
    return value ? written(*value) : Json();
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    return value;
  } else if constexpr (kIsColumns<T>) {
    return written_in_columns(value);
  } else if constexpr (kIsList<T>) {
    Json list = Json::array();
    list.get_ref<Json::array_t&>().reserve(value.size());
    for (const auto& item : value) list.push_back(written(item));
    return list;
  } else if constexpr (std::is_enum_v<T>) {
    return Form<T>::names()[static_cast<size_t>(value)];
  } else {
    Json object = Json::object();
    size_t fields = 0;
    Form<T>::fields(value, [&](const char* /*key*/, const auto& /*member*/, Rule = kPlain) { ++fields; });
    object.get_ref<Json::object_t&>().reserve(fields);  // growing would copy the members, however large
    Form<T>::fields(value, [&](const char* key, const auto& member, Rule = kPlain) { object[key] = written(member); });
    return object;
  }
}

/// The JSON Schema of what `written` writes.
template <typename T>
Json schema_of() {
  if constexpr (std::is_same_v<T, Derived>) {
    return schema_of<Maybe>();
  } else if constexpr (std::is_same_v<T, Histogram>) {
    return schema_of<std::vector<double>>();
  } else if constexpr (kIsOptional<T>) {
    Json schema = schema_of<typename T::value_type>();
    schema["type"] = Json::array({schema["type"], "null"});
    return schema;
  } else if constexpr (std::is_arithmetic_v<T>) {
    return {{"type", std::is_same_v<T, bool> ? "boolean" : "number"}};
  } else if constexpr (std::is_same_v<T, std::string> || std::is_enum_v<T>) {
    return {{"type", "string"}};
  } else if constexpr (kIsColumns<T>) {
    Json schema = schema_of<typename T::value_type>();
    for (Json& column : schema["properties"]) column = schema_of<std::vector<double>>();
    return schema;
  } else if constexpr (kIsList<T>) {
    return {{"type", "array"}, {"items", schema_of<typename T::value_type>()}};
  } else {
    Json schema = {{"type", "object"}, {"required", Json::array()}, {"properties", Json::object()}};
    const T blank{};
    Form<T>::fields(blank, [&]<typename Member>(const char* key, const Member& /*member*/, Rule rule = kPlain) {
      schema["properties"][key] = schema_of<Member>();
      if (rule != kAddedLater) schema["required"].push_back(key);
    });
    return schema;
  }
}

/// Reads what `written` wrote, and refuses damage under the name of the field.
class Restorer {
 public:
  explicit Restorer(const std::string& file) : file_(file) {}

  void require(bool ok, std::string_view key) const {
    if (!ok)
      refuse(file_, fmt::format("damaged: \"{}\" is missing or wrong", key), "restore the file, or save it again");
  }

  template <typename T>
  void read(const Json& json, const char* key, T& value, Rule rule = kPlain) const {
    if (rule == kAddedLater && json.is_null()) return;
    if constexpr (std::is_same_v<T, Derived>) {
      return;
    } else if constexpr (std::is_same_v<T, Histogram>) {
      unpack(json, key, value);
    } else if constexpr (kIsOptional<T>) {
      if (!json.is_null()) read(json, key, value.emplace(), rule);
    } else if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, std::string>) {
      require(std::is_same_v<T, bool> ? json.is_boolean() : json.is_string(), key);
      value = json.get<T>();
    } else if constexpr (std::is_arithmetic_v<T>) {
      read_number(json, key, value, rule);
    } else if constexpr (kIsColumns<T>) {
      read_columns(json, value);
    } else if constexpr (kIsList<T>) {
      require(json.is_array(), key);
      for (const Json& item : json) read(item, key, value.emplace_back());
    } else if constexpr (std::is_enum_v<T>) {
      const Strings& names = Form<T>::names();
      const auto found = std::ranges::find(names, text_at(json, ""));
      require(found != names.end(), key);
      value = static_cast<T>(found - names.begin());
    } else {
      require(json.is_object(), key);
      Form<T>::fields(
          value, [&](const char* name, auto& member, Rule own = kPlain) { read(at(json, name), name, member, own); });
    }
  }

 private:
  template <typename Number>
  void read_number(const Json& json, const char* key, Number& value, Rule rule) const {
    const double most = std::is_same_v<Number, int> ? 1e9 : std::is_same_v<Number, Count> ? 1e12 : 1e19;
    const double least = std::is_same_v<Number, Count> || rule == kSigned ? -most : 0;
    require(json.is_number() && json.get<double>() <= most && json.get<double>() >= least, key);
    value = json.get<Number>();
  }

  template <typename Row>
  void read_columns(const Json& json, std::vector<Row>& rows) const {
    std::vector<const Json*> columns;
    const Row blank;
    Form<Row>::fields(blank, [&](const char* key, const auto& /*member*/) {
      columns.push_back(&at(json, key));
      require(columns.back()->is_array() && columns.back()->size() == columns[0]->size(), key);
    });
    rows.resize(columns[0]->size());
    for (size_t i = 0; i < rows.size(); ++i) {
      auto column = columns.begin();
      Form<Row>::fields(rows[i], [&]<typename Member>(const char* key, Member& member) {
        Count number = 0;
        read_number((**column++)[i], key, number, kSigned);
        if constexpr (std::is_enum_v<Member>) require(number >= 0 && number < std::ssize(Form<Member>::names()), key);
        member = static_cast<Member>(number);
      });
    }
  }

  void unpack(const Json& json, const char* key, Histogram& histogram) const {
    std::vector<std::uint64_t> numbers;
    read(json, key, numbers);
    require(numbers.size() >= 2 && numbers.size() % 2 == 0 && numbers[0] <= 6, key);
    histogram = {static_cast<int>(numbers[0]), numbers[1]};
    for (size_t i = 2, bucket = 0; i < numbers.size(); i += 2) {
      require(numbers[i] < (std::uint64_t{64} << histogram.bits) - bucket, key);
      bucket += numbers[i];
      histogram.counts.resize(bucket + 1);
      histogram.counts[bucket] = numbers[i + 1];
    }
  }

  const std::string& file_;
};

}  // namespace capplan::form
