// Recognises the ways in which records are laid out in a JSON log: one on each line, behind a container's prefix, in an
// array, in the page of an API's reply, or as the spans of a trace.
#pragma once

#include <string_view>

#include "capplan/io/text_stream.h"

namespace capplan::logs {

/// Returns whether a file that starts with `head` holds JSON objects, in any of these layouts.
bool looks_like_json(std::string_view head);

/// Returns the length of what a container's runtime or a logger has put before the JSON of a line, as in
/// `2026-10-01T00:00:00Z stdout F {"model": "a"}`. For such a line without JSON, that is all of it. Returns 0 for a
/// line that does not start like that.
size_t measure_json_prefix(std::string_view line);

/// Returns a transform that puts each record on a line of its own, or null if the file is JSON Lines already. It reads
/// an array, pretty-printed objects, and a page such as {"data": [...]}. Spans and usage buckets become flat records.
Transform choose_json_reflow(std::string_view head);

}  // namespace capplan::logs
