#pragma once

#include "capplan/evidence/text_stream.h"

namespace capplan::logs {

bool looks_like_json(std::string_view head);
/// What puts each record on a line of its own: for an array, for pretty-printed objects, and for an array inside a
/// page such as {"data": [...]}. Nothing for JSON Lines.
Transform json_reflow_for(std::string_view head);

}  // namespace capplan::logs
