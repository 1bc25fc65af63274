// Looks up values in parsed JSON by a dotted path. json_parser.cpp and document_kind.cpp have the rest of json.h.
#include "capplan/io/json.h"

#include <cmath>
#include <cstdlib>
#include <nlohmann/json.hpp>

namespace capplan {

const Json& at(const Json& json, std::string_view path) {
  static const Json null;
  if (path.empty()) return json;  // NOLINT(bugprone-return-const-ref-from-parameter): every result is a part of it
  if (!json.is_object()) return null;

  const auto whole_path = json.find(std::string(path));
  if (whole_path != json.end()) return *whole_path;

  const size_t dot = path.find('.');
  if (dot == std::string_view::npos) return null;
  const auto first_part = json.find(std::string(path.substr(0, dot)));
  if (first_part == json.end()) return null;
  return at(*first_part, path.substr(dot + 1));
}

Maybe number_at(const Json& json, std::string_view path) {
  const Json& value = at(json, path);
  if (value.is_number()) return value.get<double>();
  if (!value.is_string()) return std::nullopt;

  const auto& text = value.get_ref<const std::string&>();
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  if (text.empty() || *end != '\0' || !std::isfinite(number)) return std::nullopt;
  return number;
}

std::string text_at(const Json& json, std::string_view path) {
  const Json& value = at(json, path);
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number() || value.is_boolean()) return value.dump();
  return "";
}

}  // namespace capplan
