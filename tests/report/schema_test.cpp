// The schemas against what is written, and files of earlier releases against today's reader.
#include <set>

#include "support.h"

namespace capplan::test {
namespace {

constexpr const char* kNoFault = "";

/// Appends the paths in `json` that the schema does not describe. `with_absent` adds those that it alone has.
void compare_with_schema(const Json& json, const Json& schema, const std::string& path, bool with_absent,
                         Strings& faults) {
  if (schema.is_boolean()) return;
  if (json.is_array()) {
    for (const Json& item : json) compare_with_schema(item, at(schema, "items"), path + "[]", with_absent, faults);
  }
  if (!json.is_object()) return;
  const Json& properties = at(schema, "properties");
  for (const auto& entry : json.items()) {
    const Json& own = properties.contains(entry.key()) ? properties[entry.key()] : at(schema, "additionalProperties");
    if (own.is_null()) faults.push_back(path + "." + entry.key());
    compare_with_schema(entry.value(), own, path + "." + entry.key(), with_absent, faults);
  }
  for (const auto& entry : properties.items()) {
    if (with_absent && !json.contains(entry.key()) && !is_one_of(entry.key(), {"low", "high"}))
      faults.push_back("no " + path + "." + entry.key());
  }
}

/// As one text, which a failing check shows.
std::string faults_of(const Json& json, const std::string& kind, bool with_absent = true) {
  Strings faults;
  compare_with_schema(json, Json::parse(capplan({"schema", kind}).out), "", with_absent, faults);
  return join(faults, " ");
}

}  // namespace

TEST_CASE("every field that is written is in the schema, and the other way round") {
  for (const char* name : {"plans/fleet.yaml", "plans/hardware.yaml", "plans/launch.yaml", "plans/renewal.yaml",
                           "examples/from-files/complete.yaml"})
    CHECK(faults_of(capplan_json({source_path(name)}).json(), "artifact") == kNoFault);
  CHECK(faults_of(capplan_json({"profile", source_path("examples/from-files/requests.csv.gz")}).json(), "profile") ==
        kNoFault);
  Json more = plan(kSmallPlan).json();
  more["pools"][0]["kv"]["unheard_of"] = 1;
  CHECK(faults_of(more, "artifact") == ".pools[].kv.unheard_of");
}

TEST_CASE("the schema describes an older artifact, except for the fields that are no longer written") {
  const std::set<std::string> removed = {".orders[].projected", ".pools[].capacity.from_closed_loops",
                                         ".pools[].capacity.is_estimate", ".pools[].capacity.may_be_lower"};
  for (const std::string name : {"format-1/chat", "format-1/everything", "format-1.1/contracts"}) {
    const Json old = Json::parse(contents_of(source_path("tests/fixtures/" + name + ".json")));
    for (const std::string& path : split(faults_of(old, "artifact", false), ' ')) {
      INFO(name << ": " << path);
      CHECK(removed.contains(path));
    }
  }
}

TEST_CASE("the artifact's schema requires only what is read back") {
  const Json schema = Json::parse(capplan({"schema", "artifact"}).out);
  const Json& pool = at(schema, "properties.pools.items");
  CHECK(schema["required"] == Json({"kind", "format_version", "as_of", "review", "totals", "pools", "findings"}));
  CHECK(pool["required"] == Json({"inputs", "overlays", "sizing", "cost", "order", "replay"}));
  CHECK(at(pool, "properties.sizing.required") == Json::array({"replicas", "gpus"}));
  CHECK(at(schema, "properties.kind.const") == "plan");
}

TEST_CASE(
    "a signed artifact opens without the fields that are not read, and in spite of a rule that it would now break") {
  Json artifact = plan(kSmallPlan + "factors: {monthly_growth: 4%, horizon_months: 3}").json();
  for (const char* part : {"kv", "risk", "demand", "sensitivity", "admission"}) artifact["pools"][0].erase(part);
  artifact["pools"][0]["inputs"].erase("factors.horizon_months");
  CHECK(capplan({"export", "-", "prometheus-rules"}, artifact.dump()).code == kDone);
  artifact["pools"][0]["inputs"].erase("traffic.peak_rps");
  CHECK(capplan({"export", "-", "prometheus-rules"}, artifact.dump()).says("damaged"));
}

}  // namespace capplan::test
