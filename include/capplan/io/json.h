#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "capplan/util/numbers.h"

namespace capplan {

using Json = nlohmann::ordered_json;

constexpr int kMaxJsonDepth = 100;

/// What a reader needs of a JSON text, which bounds the memory that the text may take.
struct JsonOptions {
  /// The keys under which the reader uses large lists or objects. If any are given, a list of over 10,000 values or an
  /// object of over 100,000 under any other key is skipped, and a list of one string stands in its place.
  std::vector<std::string_view> large_keys;
  /// Whether an object may have a million keys, and not only 10,000. The keys of every object are then sorted.
  bool is_wide = false;
  /// The values may take this many times the size of the text in memory, or 256 MiB if that is more.
  size_t memory_factor = 4;
};

/// Parses the one JSON value in `text`. Takes Python's bare NaN and Infinity as strings, and ignores comments. Refuses
/// a text that is invalid or past a limit, without quoting it.
Json parse_json(std::string_view text, const std::string& file, const JsonOptions& options);
/// The same, and keeps everything.
Json parse_json(std::string_view text, const std::string& file);
/// Parses values that follow one another, as in JSON Lines. They share one limit on memory.
std::vector<Json> parse_json_values(std::string_view text, const std::string& file, const JsonOptions& options = {});
/// The same, but holds only one value at a time.
void visit_json_values(std::string_view text, const std::string& file, const JsonOptions& options,
                       const std::function<void(const Json&)>& visit);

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
