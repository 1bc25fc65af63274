#pragma once

#include <nlohmann/json.hpp>

#include "capplan/diff/causes.h"
#include "capplan/io/json.h"

/// The pieces that the JSON documents share. Unknown is null.
namespace capplan {

/// A result, to ten significant digits.
Json figure(Maybe value);
/// An input, which has to read back exactly.
Json exactly(Maybe value);
Json json_of(MaybeDate date);
Json json_of(const std::optional<Value>& value);
Json json_of(const Findings& findings);
Json json_of(const KeyChange& change);
Json text_or_null(const std::string& text);

/// `body` between the fields that every document has.
std::string json_document(std::string_view kind, Json body, const Findings& findings);
constexpr const char* kSchemaDialect = "http://json-schema.org/draft-07/schema#";
/// The JSON Schema of one of these documents, as a file.
std::string schema_text(std::string_view title, const Json& schema);
/// Indented, with each list of numbers and each deep row on one line, so that an edit changes few lines.
std::string json_text(const Json& json);

template <typename Range, typename Convert>
Json json_list(const Range& range, Convert convert) {
  Json list = Json::array();
  for (const auto& item : range) list.push_back(convert(item));
  return list;
}

}  // namespace capplan
