// Writes the JSON Schemas of a plan file and of a saved profile.
//
// The plan's schema comes from the table of keys. It is loose about values, because a quantity may be text with a unit
// and words ignore case. So the schema catches misspelt keys and suggests values, and capplan judges them.
#include <fmt/format.h>

#include <span>

#include "capplan/export/exports.h"
#include "capplan/logs/profile/profile_json.h"
#include "capplan/model/gpus.h"
#include "capplan/plan/keys/values.h"
#include "capplan/plan/plan_file.h"
#include "capplan/report/json_document.h"

namespace capplan {
namespace {

/// What the name of a pool, a scenario or a holding may be.
constexpr const char* kNamePattern = "[A-Za-z0-9_-]+";

Json refer_to_definition(const std::string& name) { return {{"$ref", "#/definitions/" + name}}; }

/// Returns the schema of a section that has no keys yet, and allows no others.
Json make_closed_section() {
  return {{"type", Json::array({"object", "null"})},
          {"additionalProperties", false},
          {"properties", Json::object()},
          {"patternProperties", Json::object()}};
}

/// Allows the dotted spelling of anything below the name, as in `traffic.peak_rps: 30`, and leaves it to capplan.
void allow_dotted_keys(Json& section, std::string_view name_pattern) {
  section["patternProperties"][fmt::format("^{}\\.", name_pattern)] = true;
}

Strings list_example_values(const KeySpec& field) {
  if (field.type == ValueType::kDtype) return dtype_names();
  if (field.type == ValueType::kWord) return split(field.rules.words, ' ');

  Strings examples;
  if (field.key == "replica.gpu"_key) {
    for (const Gpu& gpu : gpu_catalogue()) examples.emplace_back(gpu.name);
  }
  return examples;
}

const char* name_value_definition(const KeySpec& field) {
  if (field.type == ValueType::kList) return "list";
  if (field.type == ValueType::kFlag) return "flag";
  return "scalar";
}

Json make_key_schema(const KeySpec& field) {
  Json schema = {{"description", fmt::format("{} Allowed values: {}.", field.help, describe_allowed_values(field))}};
  if (!field.default_text.empty()) schema["default"] = field.default_text;
  schema["anyOf"] = Json::array({refer_to_definition(name_value_definition(field)), refer_to_definition("explained")});

  const Strings examples = list_example_values(field);
  if (!examples.empty()) schema["examples"] = examples;
  return schema;
}

/// Adds a key to a section, with the sections between them. `path` is what is left of the key below that section. In
/// it, `*` stands for any name, and `**` for any key of a map.
void add_key_schema(Json& section, std::span<const std::string> path, const KeySpec& field) {
  const std::string& name = path.front();
  if (name == "**") {
    section["additionalProperties"] = true;
    section["description"] = field.help;
    return;
  }

  const bool is_any_name = name == "*";
  const bool is_value = path.size() == 1;
  if (!is_value) allow_dotted_keys(section, is_any_name ? kNamePattern : name);

  Json& child =
      is_any_name ? section["patternProperties"][fmt::format("^{}$", kNamePattern)] : section["properties"][name];
  if (is_value) {
    child = make_key_schema(field);
    return;
  }
  if (child.is_null()) child = make_closed_section();
  add_key_schema(child, path.subspan(1), field);
}

/// Adds a section such as `pools`, whose keys are names and whose values each follow the definition.
void add_named_levels(Json& parent, const std::string& key, const std::string& definition, const std::string& help) {
  Json section = make_closed_section();
  section["description"] = help;
  section["patternProperties"][fmt::format("^{}$", kNamePattern)] = refer_to_definition(definition);
  allow_dotted_keys(section, kNamePattern);

  parent["properties"][key] = section;
  allow_dotted_keys(parent, key);
}

/// Returns the schema of the keys that any level of a plan may have: the top, a pool, a scenario or an option.
Json make_overlay_schema() {
  Json overlay = make_closed_section();
  for (const KeySpec& field : key_table()) {
    const bool is_at_any_level =
        (field.rules.scope & kInPlan) != 0 && (field.rules.scope & (kTopOnly | kAcrossPools)) == 0;
    if (is_at_any_level && field.key != "fails_over_to.*"_key) add_key_schema(overlay, split(field.key, '.'), field);
  }

  // `fails_over_to` is one pool's name, or a map from several names to their shares.
  overlay["properties"]["fails_over_to"]["anyOf"].push_back({{"type", "object"}});
  allow_dotted_keys(overlay, "fails_over_to");

  return overlay;
}

/// Returns the definitions of the ways to write a value: plainly, or as a map with its reason and its range.
Json make_value_definitions() {
  const Json scalar = refer_to_definition("scalar");
  const Json explained = {{"type", "object"},
                          {"required", Json::array({"value"})},
                          {"additionalProperties", false},
                          {"properties", {{"value", true}, {"reason", scalar}, {"low", scalar}, {"high", scalar}}}};
  return {{"scalar", {{"type", Json::array({"number", "string", "null"})}}},
          {"flag", {{"type", Json::array({"boolean", "string", "null"})}}},
          {"list", {{"type", Json::array({"number", "string", "array", "null"})}}},
          {"explained", explained}};
}

}  // namespace

std::string plan_schema() {
  // Each section is defined once, and every level refers to it.
  Json definitions = make_value_definitions();
  Json overlay = make_overlay_schema();
  for (auto& [name, section] : overlay["properties"].get_ref<Json::object_t&>()) {
    definitions[name] = std::exchange(section, refer_to_definition(name));
  }
  definitions["overlay"] = overlay;

  Json pool = overlay;
  add_named_levels(pool, kScenarios, "overlay",
                   "Named what-if cases. Each scenario adds a row to the sensitivity table.");
  add_named_levels(pool, kOptions, "overlay",
                   "Alternatives to compare. Each option is another deployment that could serve the same traffic.");
  definitions["pool"] = pool;

  // Clusters and migrations may stand at the top level, and in its scenarios and options.
  Json across_pools = make_closed_section();
  for (const KeySpec& field : key_table()) {
    if ((field.rules.scope & kAcrossPools) != 0) add_key_schema(across_pools, split(field.key, '.'), field);
  }
  for (auto& [name, section] : across_pools["properties"].get_ref<Json::object_t&>()) {
    definitions[name] = std::exchange(section, refer_to_definition(name));
  }
  definitions["overlay"].merge_patch(across_pools);
  pool.merge_patch(across_pools);

  Json schema = {{"$schema", kSchemaDialect}, {"title", "capplan plan"}};
  schema.update(pool);
  add_named_levels(schema, kPools, "pool",
                   "The pools of the plan. A pool is the replicas that serve one stream of traffic. The plan adds up "
                   "its pools, and keys at the top level are shared by all of them.");
  for (const KeySpec& field : key_table()) {
    if ((field.rules.scope & kTopOnly) != 0) add_key_schema(schema, Strings{field.key}, field);
  }
  schema["definitions"] = definitions;
  return format_json(schema);
}

std::string profile_schema() { return format_document_schema("profile", "capplan profile", saved_profile_schema()); }

}  // namespace capplan
