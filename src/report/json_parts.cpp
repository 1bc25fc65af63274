#include "capplan/report/json_parts.h"

#include <fmt/format.h>

#include <cstdlib>
#include "capplan/report/artifact/finding_record.h"
#include "capplan/util/encoding.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

/// Numbers bypass `dump`, which is slow for as many as a profile has.
void write_scalar(std::string& out, const Json& json) {
  if (json.is_number_unsigned()) {
    const fmt::format_int digits(json.get<std::uint64_t>());
    out.append(digits.data(), digits.size());
  } else if (json.is_number_integer()) {
    const fmt::format_int digits(json.get<Count>());
    out.append(digits.data(), digits.size());
  } else if (json.is_number_float()) {
    out += std::isfinite(json.get<double>()) ? show::exact(json.get<double>()) : "null";
  } else {
    out += json.is_string() ? double_quoted(json.get_ref<const std::string&>()) : json.dump();
  }
}

void write_json(std::string& out, const Json& json, size_t depth, bool one_line) {
  if (!json.is_structured()) return write_scalar(out, json);
  const auto holds_object = [](const Json& item) {
    return item.is_object() || (item.is_array() && !item.empty() && item[0].is_structured());
  };
  one_line = one_line || json.empty() ||
             (std::none_of(json.begin(), json.end(), holds_object) && (json.is_array() || depth >= 4));
  const std::string indent = "\n" + std::string(2 * depth, ' ');
  const std::string_view separator = one_line && (json.is_object() || json.size() <= 32) ? ", " : ",";
  bool is_first = true;
  const auto start_item = [&] {
    if (!std::exchange(is_first, false)) out += separator;
    if (!one_line) out += indent + "  ";
  };
  out += json.is_array() ? '[' : '{';
  if (json.is_array()) {
    for (const Json& item : json.get_ref<const Json::array_t&>()) {
      start_item();
      write_json(out, item, depth + 1, one_line);
    }
  } else {
    for (const auto& [key, value] : json.get_ref<const Json::object_t&>()) {
      start_item();
      out += double_quoted(key) + ": ";
      write_json(out, value, depth + 1, one_line);
    }
  }
  out += (one_line ? "" : indent) + (json.is_array() ? ']' : '}');
}

}  // namespace

Json figure(Maybe value) {
  return value && std::isfinite(*value) ? Json(std::strtod(fmt::format("{:.10g}", *value).c_str(), nullptr)) : Json();
}

Json exactly(Maybe value) { return value ? Json(*value) : Json(); }

Json json_of(MaybeDate date) { return date ? Json(date->text()) : Json(); }

Json json_of(const std::optional<Value>& value) {
  return value ? std::visit([](const auto& held) { return Json(held); }, *value) : Json();
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

const record::Record<Finding, SavedFinding>& finding_record() {
  static const auto fields = [] {
    record::Record<Finding, SavedFinding> all;
    all.add("code", &Finding::code).into(&SavedFinding::code);
    all.add("severity", [](const Finding& one) { return name_of(one.severity); }).into(&SavedFinding::severity);
    all.add("pool", &Finding::pool).into(&SavedFinding::pool);
    all.add("variant", &Finding::variant).into(&SavedFinding::variant);
    all.add("key", &Finding::key).into(&SavedFinding::key);
    all.add("message", &Finding::message).into(&SavedFinding::message);
    all.add("withholds_order", &Finding::withholds_order).into(&SavedFinding::withholds_order).added_later(false);
    return all;
  }();
  return fields;
}

Json json_of(const Findings& findings) {
  return json_list(findings, [](const Finding& one) { return finding_record().write(one); });
}

Json json_of(const KeyChange& change) {
  return {{"key", change.key}, {"old", json_of(change.old_value)}, {"new", json_of(change.new_value)}};
}

std::string json_text(const Json& json) {
  std::string out;
  write_json(out, json, 0, false);
  return std::move(out) + "\n";
}

std::string schema_text(std::string_view title, const Json& schema) {
  Json whole = {
      {"$schema", kSchemaDialect},
      {"title", title},
      {"description", "Numbers are in seconds, bytes and shares of 1. Null is unknown. A minor version adds fields."}};
  whole.update(schema);
  return json_text(whole);
}

std::string json_document(std::string_view kind, Json body, const Findings& findings) {
  Json document = {{"kind", kind}, {"format_version", kJsonFormatVersion}};
  document.get_ref<Json::object_t&>().reserve(body.size() + 3);  // growing would copy the members, however large
  for (auto& [key, value] : body.get_ref<Json::object_t&>()) document[key] = std::move(value);
  document["findings"] = json_of(findings);
  return json_text(document);
}

}  // namespace capplan
