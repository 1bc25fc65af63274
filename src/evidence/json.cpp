#include "capplan/evidence/json.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include <cstdlib>
#include "capplan/core/diagnostic.h"
#include "capplan/core/encoding.h"
#include "capplan/core/text.h"

namespace capplan {
namespace {

/// Appends each key, where parsing into an ordered object would first search for it.
Json in_sorted_order(const nlohmann::json& json) {
  if (!json.is_object()) return json;
  Json ordered = Json::object();
  auto& members = ordered.get_ref<Json::object_t&>();
  members.reserve(json.size());
  for (const auto& entry : json.items()) members.emplace_back(entry.key(), in_sorted_order(entry.value()));
  return ordered;
}

/// The end of the string that opens at `quote`, or the end of the text.
size_t end_of_json_string(std::string_view text, size_t quote) {
  size_t i = quote + 1;
  while (i < text.size() && text[i] != '"') i += text[i] == '\\' ? 2 : 1;
  return std::min(i + 1, text.size());
}

/// Cuts a file into its top-level values, in a form that a strict parser takes.
class JsonSplitter {
 public:
  JsonSplitter(std::string_view text, const std::string& file, bool is_wide)
      : text_(text), file_(file), is_wide_(is_wide) {}

  std::vector<Json> values() {
    while (at_ < text_.size()) step();
    if (!trim(value_).empty()) finish_value();
    return std::move(values_);
  }

 private:
  void step() {
    const std::string_view rest = text_.substr(at_);
    const char c = rest[0];
    if (c == '"') return copy(end_of_json_string(rest, 0));
    if (rest.starts_with("//")) {
      at_ += std::min(rest.find('\n'), rest.size());
      return;
    }
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (c != word[0] || !rest.starts_with(word)) continue;
      value_ += fmt::format("\"{}\"", word);
      at_ += word.size();
      return;
    }
    copy(1);
    if (c == '{' || c == '[') members_.push_back(c == '{' ? 0 : -1);
    if (c == ':' && !members_.empty() && ++members_.back() > kMaxMembers && !is_wide_) {
      refuse(Place{file_, line_}, fmt::format("an object has more than {} keys", kMaxMembers),
             "check that this is the right file");
    }
    if (members_.size() > kMaxJsonDepth) {
      refuse(Place{file_, line_}, fmt::format("nested more than {} deep", kMaxJsonDepth),
             "check that this is the right file");
    }
    if ((c != '}' && c != ']') || members_.empty()) return;
    members_.pop_back();
    if (members_.empty()) finish_value();
  }

  void copy(size_t bytes) {
    value_.append(text_, at_, bytes);
    at_ += bytes;
  }

  void finish_value() {
    try {
      values_.push_back(is_wide_ ? in_sorted_order(nlohmann::json::parse(valid_utf8(value_)))
                                 : Json::parse(valid_utf8(value_)));
    } catch (const Json::parse_error& error) {
      // The parser's own message quotes the file, which may hold prompts or keys.
      const auto before = std::string_view(value_).substr(0, error.byte - 1);
      const bool cut = error.byte > value_.size();
      refuse(Place{file_, line_ + std::ranges::count(before, '\n')},
             cut ? "the JSON is cut off" : "this is not valid JSON",
             cut ? "copy or write the file again" : "look for a stray comma or quote, or a merge conflict");
    } catch (const Json::exception&) {
      refuse(Place{file_, line_}, "a number in this JSON is too large", "check that this is the right file");
    }
    line_ += std::ranges::count(value_, '\n');
    value_.clear();
  }

  static constexpr long kMaxMembers = 10'000;  // ordered objects take quadratic time
  std::string_view text_;
  const std::string& file_;
  bool is_wide_;
  size_t at_ = 0;
  long line_ = 1;
  std::vector<long> members_;  // of each open container
  std::string value_;
  std::vector<Json> values_;
};

/// The string that follows "key": anywhere in `text`.
std::string sniff_string(std::string_view text, std::string_view key) {
  const size_t found = text.find(fmt::format("\"{}\"", key));
  if (found == std::string_view::npos) return "";
  const Strings parts = split(text.substr(found, 100), '"');
  return parts.size() > 4 && trim(parts[2]) == ":" ? parts[3] : "";
}

Json only_value(std::vector<Json> values, const std::string& file) {
  if (values.size() != 1)
    refuse(file, values.empty() ? "the file is empty" : "more than one JSON value",
           "check that this is the right file");
  return std::move(values[0]);
}

}  // namespace

std::vector<Json> parse_json_values(std::string_view text, const std::string& file) {
  return JsonSplitter(text, file, false).values();
}

Json parse_json(std::string_view text, const std::string& file) {
  return only_value(parse_json_values(text, file), file);
}

Json parse_wide_json(std::string_view text, const std::string& file) {
  return only_value(JsonSplitter(text, file, true).values(), file);
}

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
