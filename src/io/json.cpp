#include "capplan/io/json.h"

#include <fmt/format.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "capplan/util/diagnostic.h"
#include "capplan/util/encoding.h"
#include "capplan/util/text.h"

namespace capplan {
namespace {

/// The string that follows "key": anywhere in `text`.
std::string sniff_string(std::string_view text, std::string_view key) {
  const size_t found = text.find(fmt::format("\"{}\"", key));
  if (found == std::string_view::npos) return "";
  const Strings parts = split(text.substr(found, 100), '"');
  return parts.size() > 4 && trim(parts[2]) == ":" ? parts[3] : "";
}

}  // namespace

const Json& at(const Json& json, std::string_view path) {
  static const Json null;
  if (path.empty()) return json;  // NOLINT(bugprone-return-const-ref-from-parameter): every result is a part of it
  if (!json.is_object()) return null;
  if (const auto whole = json.find(std::string(path)); whole != json.end()) return *whole;
  const size_t dot = path.find('.');
  if (dot == std::string_view::npos) return null;
  const auto first = json.find(std::string(path.substr(0, dot)));
  return first == json.end() ? null : at(*first, path.substr(dot + 1));
}

Maybe number_at(const Json& json, std::string_view path) {
  const Json& value = at(json, path);
  if (value.is_number()) return value.get<double>();
  if (!value.is_string()) return std::nullopt;
  const auto& text = value.get_ref<const std::string&>();
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  return !text.empty() && *end == '\0' && std::isfinite(number) ? Maybe(number) : std::nullopt;
}

std::string text_at(const Json& json, std::string_view path) {
  const Json& value = at(json, path);
  return value.is_string() ? value.get<std::string>() : value.is_number() || value.is_boolean() ? value.dump() : "";
}

std::string document_kind(std::string_view head) {
  if (!trim(head).starts_with('{') || !has(head, "\"format_version\"")) return "";
  // A tool that sorts keys puts a nested "kind" first, so look for the kinds by name.
  for (size_t from = 0; (from = head.find("\"kind\"", from)) != std::string_view::npos; ++from) {
    std::string kind = sniff_string(head.substr(from), "kind");
    if (is_one_of(kind, {"plan", "profile", "diff", "check", "capacity", "fit", "measurement", "headroom"}))
      return kind;
  }
  return sniff_string(head, "kind");
}

void check_document(const Json& json, const std::string& kind, const std::string& file) {
  if (const std::string found = text_at(json, "kind"); found != kind) {
    refuse(file, fmt::format("this document is of kind \"{}\", and a {} is needed", clipped(found, 40), kind),
           fmt::format("save one with `capplan {} ... -o FILE.json`", kind));
  }
  if (const std::string version = text_at(json, "format_version"); split(version, '.')[0] != "1") {
    refuse(file, fmt::format("its format_version is \"{}\", and this capplan reads 1.x", clipped(version, 40)),
           "use a newer capplan");
  }
}

}  // namespace capplan
