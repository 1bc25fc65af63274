#include "capplan/report/json_document.h"

#include <cassert>
#include <utility>
#include <variant>

namespace capplan {
namespace {

const Strings& saved_severity_names() {
  static const Strings names = {std::string(name_of(Severity::kError)), std::string(name_of(Severity::kWarning)),
                                std::string(name_of(Severity::kNote))};
  return names;
}

}  // namespace

Json make_json_document(std::string_view kind, Json body, const Findings& findings) {
  assert(body.is_object());
  constexpr size_t kSharedFields = 3;

  Json document = Json::object();
  // An object that grows copies all of its members, however large.
  document.get_ref<Json::object_t&>().reserve(body.size() + kSharedFields);
  document["kind"] = kind;
  document["format_version"] = kJsonFormatVersion;
  for (auto& [key, value] : body.get_ref<Json::object_t&>()) document[key] = std::move(value);
  document["findings"] = findings_json(findings);
  return document;
}

std::string format_json_document(std::string_view kind, Json body, const Findings& findings) {
  return format_json(make_json_document(kind, std::move(body), findings));
}

std::string format_document_schema(std::string_view kind, std::string_view title, const Json& body_schema) {
  Json properties = {{"kind", {{"const", kind}}}, {"format_version", {{"type", "string"}, {"pattern", "^1\\."}}}};
  properties.update(body_schema.at("properties"));
  properties["findings"] = list_schema(fields_schema(describe_finding_fields));

  Json required = Json::array({"kind", "format_version"});
  for (const Json& key : at(body_schema, "required")) required.push_back(key);

  return format_json({{"$schema", kSchemaDialect},
                      {"title", title},
                      {"description",
                       "Durations are in seconds, sizes are in bytes, and percentages are fractions of 1. Null means "
                       "unknown. A minor version of the format adds fields."},
                      {"type", "object"},
                      {"required", required},
                      {"properties", properties}});
}

void describe_finding_fields(JsonFields& fields, Finding& finding) {
  fields.add_text("code", finding.code);
  fields.add_enum("severity", finding.severity, saved_severity_names());
  fields.add_text("pool", finding.pool);
  fields.add_text("variant", finding.variant);
  fields.add_text("key", finding.key);
  fields.add_text("message", finding.message);
  fields.add("withholds_order", finding.withholds_order, FieldRule::kOptional);
  if (fields.is_reading()) fields.require(!finding.code.empty(), "code");
}

Json findings_json(const Findings& findings) {
  return list_json(findings, [](const Finding& finding) { return fields_to_json(finding, describe_finding_fields); });
}

Json key_value_json(const std::optional<Value>& value) {
  if (!value) return nullptr;
  return std::visit([](const auto& alternative) { return Json(alternative); }, *value);
}

Json key_change_json(const KeyChange& change) {
  return {{"key", change.key}, {"old", key_value_json(change.old_value)}, {"new", key_value_json(change.new_value)}};
}

}  // namespace capplan
