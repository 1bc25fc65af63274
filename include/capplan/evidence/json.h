#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "capplan/core/numbers.h"

namespace capplan {

using Json = nlohmann::ordered_json;

constexpr int kMaxJsonDepth = 100;

/// The JSON values in `text`, one after another. Takes Python's bare NaN and Infinity as strings, and ignores comments.
std::vector<Json> parse_json_values(std::string_view text, const std::string& file);
Json parse_json(std::string_view text, const std::string& file);
/// Takes objects of any number of keys, and sorts those.
Json parse_wide_json(std::string_view text, const std::string& file);

/// The value at a dotted path, or null.
const Json& at(const Json& json, std::string_view path);
/// A finite number at the path, or a string that holds one.
Maybe number_at(const Json& json, std::string_view path);
/// A string at the path, another scalar as it is written, or "".
std::string text_at(const Json& json, std::string_view path);

/// The version of the JSON documents that capplan writes. A minor version adds fields.
constexpr const char* kJsonFormatVersion = "1.2";
/// The `kind` of a document that capplan wrote, from the start of its text, or "".
std::string document_kind(std::string_view head);
/// Refuses a document of another kind, or of a major version that this build does not know.
void check_document(const Json& json, const std::string& kind, const std::string& file);

}  // namespace capplan
