#include "capplan/io/json_output.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "capplan/util/encoding.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

/// An object of plain values takes one line when it is nested this deeply. The rows of a pool's tables are.
constexpr size_t kDepthOfOneLineObjects = 4;
/// A longer list has no spaces after its commas, which keeps profiles and measurements small.
constexpr size_t kLongestSpacedList = 32;

/// Numbers bypass `Json::dump`, which is too slow for as many of them as a profile has.
void append_json_scalar(std::string& out, const Json& json) {
  if (json.is_number_unsigned()) {
    const fmt::format_int digits(json.get<std::uint64_t>());
    out.append(digits.data(), digits.size());
  } else if (json.is_number_integer()) {
    const fmt::format_int digits(json.get<Count>());
    out.append(digits.data(), digits.size());
  } else if (json.is_number_float()) {
    const auto number = json.get<double>();
    out += std::isfinite(number) ? show::exact(number) : "null";
  } else if (json.is_string()) {
    out += double_quoted(json.get_ref<const std::string&>());
  } else {
    out += json.dump();
  }
}

/// Returns whether the value is an object, or a list of objects or lists.
bool has_json_structure(const Json& json) {
  return json.is_object() || (json.is_array() && !json.empty() && json[0].is_structured());
}

bool fits_one_json_line(const Json& container, size_t depth) {
  if (container.empty()) return true;
  if (container.is_object() && depth < kDepthOfOneLineObjects) return false;
  return std::none_of(container.begin(), container.end(), has_json_structure);
}

std::string_view json_separator(const Json& container, bool is_one_line) {
  const bool is_long_list = container.is_array() && container.size() > kLongestSpacedList;
  return is_one_line && !is_long_list ? ", " : ",";
}

void append_json(std::string& out, const Json& json, size_t depth, bool is_inside_one_line) {
  if (!json.is_structured()) return append_json_scalar(out, json);

  const bool is_one_line = is_inside_one_line || fits_one_json_line(json, depth);
  const std::string new_line = is_one_line ? "" : "\n" + std::string(2 * depth, ' ');
  const std::string_view separator = json_separator(json, is_one_line);
  bool is_first = true;
  const auto start_item = [&] {
    if (!std::exchange(is_first, false)) out += separator;
    if (!is_one_line) out += new_line + "  ";
  };

  if (json.is_array()) {
    out += '[';
    for (const Json& item : json.get_ref<const Json::array_t&>()) {
      start_item();
      append_json(out, item, depth + 1, is_one_line);
    }
    out += new_line + ']';
  } else {
    out += '{';
    for (const auto& [key, value] : json.get_ref<const Json::object_t&>()) {
      start_item();
      out += double_quoted(key) + ": ";
      append_json(out, value, depth + 1, is_one_line);
    }
    out += new_line + '}';
  }
}

}  // namespace

Json rounded_json(Maybe number) {
  if (!number || !std::isfinite(*number)) return nullptr;
  return std::strtod(fmt::format("{:.10g}", *number).c_str(), nullptr);
}

Json exact_json(Maybe number) {
  if (!number) return nullptr;
  return *number;
}

Json text_json(std::string_view text) {
  if (text.empty()) return nullptr;
  return std::string(text);
}

Json date_json(MaybeDate date) {
  if (!date) return nullptr;
  return date->text();
}

std::string format_json(const Json& json) {
  std::string out;
  append_json(out, json, 0, false);
  out += '\n';
  return out;
}

}  // namespace capplan
