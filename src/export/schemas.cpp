#include <fmt/format.h>

#include "capplan/export/exports.h"
#include "capplan/logs/profile/profile_json.h"
#include "capplan/model/gpus.h"
#include "capplan/plan/keys/values.h"
#include "capplan/plan/plan_file.h"
#include "capplan/render/document.h"
#include "capplan/report/json_document.h"

namespace capplan {
namespace {

constexpr const char* kNamePattern = "[A-Za-z0-9_-]+";

Json reference_to(const std::string& name) { return {{"$ref", "#/definitions/" + name}}; }

Json closed_object() {
  return {{"type", Json::array({"object", "null"})},
          {"additionalProperties", false},
          {"properties", Json::object()},
          {"patternProperties", Json::object()}};
}

/// Quantities may be text with a unit, and words ignore case, so the schema suggests and capplan judges.
Json value_schema(const Field& field) {
  Json schema = {{"description", fmt::format("{} Takes {}.", field.help, describe(field))}};
  if (!field.fallback.empty()) schema["default"] = field.fallback;
  schema["anyOf"] = Json::array({reference_to(field.type == Type::kList   ? "list"
                                              : field.type == Type::kFlag ? "flag"
                                                                          : "scalar"),
                                 reference_to("explained")});
  Strings examples = field.type == Type::kDtype  ? dtype_names()
                     : field.type == Type::kWord ? split(field.rules.words, ' ')
                                                 : Strings();
  for (const Gpu& gpu : gpu_catalogue()) {
    if (field.key == "replica.gpu"_key) examples.emplace_back(gpu.name);
  }
  if (!examples.empty()) schema["examples"] = examples;
  return schema;
}

void add_field(Json& object, const Strings& parts, size_t first, const Field& field) {
  if (parts[first] == "**") {
    object["additionalProperties"] = true;
    object["description"] = field.help;
    return;
  }
  const bool is_any_name = parts[first] == "*";
  const std::string name = is_any_name ? kNamePattern : parts[first];
  const bool is_value = first + 1 == parts.size();
  // The dotted spelling of anything below is allowed, and left for capplan to check.
  if (!is_value) object["patternProperties"][fmt::format("^{}\\.", name)] = true;
  Json& child = is_any_name ? object["patternProperties"][fmt::format("^{}$", name)] : object["properties"][name];
  if (is_value) {
    child = value_schema(field);
    return;
  }
  if (child.is_null()) child = closed_object();
  add_field(child, parts, first + 1, field);
}

void add_levels(Json& object, const std::string& section, const std::string& definition, const std::string& help) {
  Json levels = closed_object();
  levels["description"] = help;
  levels["patternProperties"] = {{fmt::format("^{}$", kNamePattern), reference_to(definition)},
                                 {fmt::format("^{}\\.", kNamePattern), true}};
  object["properties"][section] = levels;
  object["patternProperties"][fmt::format("^{}\\.", section)] = true;
}

}  // namespace

std::string plan_schema() {
  Json overlay = closed_object();
  for (const Field& field : fields()) {
    if ((field.rules.scope & kInPlan) != 0 && (field.rules.scope & kTopOnly) == 0 && field.key != "fails_over_to.*"_key)
      add_field(overlay, split(field.key, '.'), 0, field);
  }
  overlay["properties"]["fails_over_to"]["anyOf"].push_back({{"type", "object"}});
  overlay["patternProperties"]["^fails_over_to\\."] = true;
  overlay["properties"]["triggers"]["properties"]["traffic"] = true;
  overlay["properties"]["triggers"]["patternProperties"]["^traffic\\."] = true;
  Json definitions = {{"scalar", {{"type", Json::array({"number", "string", "null"})}}},
                      {"flag", {{"type", Json::array({"boolean", "string", "null"})}}},
                      {"list", {{"type", Json::array({"number", "string", "array", "null"})}}},
                      {"explained",
                       {{"type", "object"},
                        {"required", Json::array({"value"})},
                        {"additionalProperties", false},
                        {"properties",
                         {{"value", true},
                          {"reason", reference_to("scalar")},
                          {"low", reference_to("scalar")},
                          {"high", reference_to("scalar")}}}}}};
  for (const auto& section : overlay["properties"].items())
    definitions[section.key()] = std::exchange(section.value(), reference_to(section.key()));
  Json pool = overlay;
  add_levels(pool, kScenarios, "overlay", "Each is one more row of the sensitivity table.");
  add_levels(pool, kOptions, "overlay", "Each is another deployment for the same traffic.");
  Json schema = {{"$schema", kSchemaDialect}, {"title", "capplan plan"}};
  schema.update(pool);
  add_levels(schema, kPools, "pool", "The plan is the sum of its pools, and the top level holds what they share.");
  for (const Field& field : fields()) {
    if ((field.rules.scope & kTopOnly) != 0) add_field(schema, {field.key}, 0, field);
  }
  definitions.update({{"overlay", overlay}, {"pool", pool}});
  schema["definitions"] = definitions;
  return format_json(schema);
}

std::string profile_schema() { return format_document_schema("profile", "capplan profile", saved_profile_schema()); }

std::string key_reference() {
  Document document{.title = "Plan keys",
                    .summary = {say("Written by `capplan schema keys`. Only a peak and a capacity are required. A † "
                                    "marks a key that an actuals file may have too.")}};
  std::vector<std::pair<std::string, Table>> sections;
  for (const Field& field : fields()) {
    if (field.restates != nullptr) continue;
    const bool in_section = has(field.key, ".") && !is_under(field.key, "fails_over_to"_key);
    const std::string section = in_section            ? split(field.key, '.')[0]
                                : sections.size() > 1 ? "In a pool"
                                                      : "The top level";
    if (sections.empty() || sections.back().first != section)
      sections.emplace_back(section, Table{{"Key", "Takes", "Default", "Meaning"}});
    const std::string key =
        replaced(replaced(field.key.substr(in_section ? section.size() + 1 : 0), "**", "KEY"), "*", "NAME");
    const bool both = (field.rules.scope & kInActuals) != 0 && (field.rules.scope & kInPlan) != 0;
    sections.back().second.add({say("`{}`{}", key, both ? " †" : ""), describe(field), field.fallback, field.help});
  }
  for (const auto& [section, table] : sections) {
    document.heading(section == "actual" ? "actual (only in an actuals file)" : section);
    document.table(table);
  }
  Table gpus{{"replica.gpu"_key, ">GiB that CUDA reports"}};
  for (const Gpu& gpu : gpu_catalogue()) gpus.add({gpu.name, fmt::format("{:.2f}", gpu.gib)});
  document.heading("The GPU catalogue");
  document.table(gpus);
  return markdown_of(document);
}

}  // namespace capplan
