// How capplan spells values in the JSON that it writes, and how it lays that JSON out. Unknown is always null.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "capplan/io/json.h"
#include "capplan/util/date.h"

namespace capplan {

/// Returns a computed number, rounded to ten significant digits so that floating-point noise does not show. An unknown
/// or infinite number becomes null.
Json rounded_json(Maybe number);

/// Returns a number with all of its digits, or null. It is for inputs and money, which have to read back exactly.
Json exact_json(Maybe number);

/// Returns the text, or null if it is empty.
Json text_json(std::string_view text);

/// Returns the date as YYYY-MM-DD, or null.
Json date_json(MaybeDate date);

/// Returns a JSON list of what `convert` makes of each item.
template <typename Range, typename Convert>
Json list_json(const Range& items, Convert convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

/// Returns the text of a JSON file, with a final newline. It is indented, but each list of plain values and each deeply
/// nested row stays on one line, so that an edit to a plan changes few lines of its artifact.
std::string format_json(const Json& json);

}  // namespace capplan
