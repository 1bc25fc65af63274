#pragma once

#include "capplan/io/text_stream.h"

namespace capplan::logs {

bool looks_like_json(std::string_view head);

/// What a container's runtime or a logger has put before the JSON of a line: all of a line that has none.
/// 0 for a line that does not start like that.
size_t json_prefix_bytes(std::string_view line);
/// What puts each record on a line of its own: for an array, for pretty-printed objects, and for an array inside a
/// page such as {"data": [...]}. Spans and usage buckets become flat records. Nothing for JSON Lines.
Transform json_reflow_for(std::string_view head);

}  // namespace capplan::logs
