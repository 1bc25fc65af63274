// Parses JSON from other programs within limits on depth and memory, looks up values by path, and recognises the JSON
// documents that capplan itself writes.
#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "capplan/util/numbers.h"

namespace capplan {

struct InputFile;

/// A JSON value whose objects keep the order of their keys.
using Json = nlohmann::ordered_json;

/// The deepest nesting of lists and objects that is accepted.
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

/// Parses the one JSON value in `text`. It also accepts comments, Windows-1252, and Python's bare NaN and Infinity,
/// which become strings. Of equal keys, the last counts.
///
/// Throws InputError with `file` and the line if the text is invalid or past a limit. The error never quotes the text,
/// which may hold prompts or keys.
Json parse_json(std::string_view text, const std::string& file, const JsonOptions& options);

/// Parses one JSON value in the same way, and skips nothing.
Json parse_json(std::string_view text, const std::string& file);

/// Parses values that follow one another, as in JSON Lines. They share one limit on memory.
std::vector<Json> parse_json_values(std::string_view text, const std::string& file, const JsonOptions& options = {});

/// Calls `visit` with each of the values that follow one another. Only one is in memory at a time.
void visit_json_values(std::string_view text, const std::string& file, const JsonOptions& options,
                       const std::function<void(const Json&)>& visit);

/// Parses as much of the first JSON value as there is in the head of a file, so that the file's format can be told from
/// its keys. It never fails: where the text ends or stops being JSON, the open lists and objects are closed. For
/// example, `{"a": [1, 2], "b": "te` gives `{"a": [1, 2], "b": null}`. Returns null if no JSON starts the text.
Json parse_json_head(std::string_view head);

/// Does the same for values that follow one another, as in JSON Lines. Only the last one may be incomplete.
std::vector<Json> parse_json_head_values(std::string_view head);

/// Returns the value at a dotted path such as "data.result", or null if there is none. A key that itself has dots is
/// found if it ends the path. The empty path gives `json` itself.
const Json& at(const Json& json, std::string_view path);

/// Returns the number at the path, which may also be a string that holds a finite number. Otherwise returns nothing.
Maybe number_at(const Json& json, std::string_view path);

/// Returns the string at the path, or a number or boolean as JSON writes it. Otherwise returns "".
std::string text_at(const Json& json, std::string_view path);

/// The version of the JSON documents that capplan writes. A minor version adds fields.
constexpr const char* kJsonFormatVersion = "1.2";

/// Returns the `kind` of a JSON document that capplan wrote, such as "plan" or "profile", or "" for any other file.
/// Such a document is an object with the keys `kind` and `format_version` at its top level, in any order among the
/// others.
///
/// It keeps no values, and for most files it reads only the head. It never looks further than 64 MiB, which is the most
/// that such a document may have. Throws InputError if the file cannot be read.
std::string read_document_kind(const InputFile& file);

/// Returns the same for a text that is already in memory. If that is only the head of a file, a document whose keys
/// were reordered may be missed, so prefer `read_document_kind`.
std::string document_kind(std::string_view text);

/// Throws InputError if the document is of another kind, or of a major version that this build does not know.
void check_document(const Json& json, const std::string& kind, const std::string& file);

}  // namespace capplan
