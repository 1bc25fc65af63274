// Files that released versions of capplan wrote have to open whole in every later version.
#include "capplan/benchmarks/measured/measurement_json.h"
#include "capplan/benchmarks/read_sweep.h"
#include "support.h"

namespace capplan::test {
namespace {

std::string fixture(const std::string& name) { return source_path("tests/fixtures/" + name); }

/// Checks that `read` has everything that `saved` has. It may have more, since later formats add fields.
void check_nothing_is_lost(Json saved, const Json& read) {
  saved.erase("findings");
  saved.erase("format_version");
  for (const Json& change : Json::diff(saved, read)) {
    INFO(change.dump());
    CHECK(change["op"] == "add");
  }
}

}  // namespace

TEST_CASE("a saved artifact has the inputs of its plan, and the figures that were signed") {
  for (const std::string name :
       {"format-1/chat", "format-1/everything", "format-1.1/contracts", "format-1.1/measured"}) {
    INFO(name);
    const Json saved = Json::parse(contents_of(fixture(name + ".json")));
    const Ran diff = capplan_json({"diff", fixture(name + ".json"), fixture(name + ".yaml")});
    CHECK(diff["totals/gpus/old"] == saved["totals"]["gpus"]);
    CHECK(diff.number("totals/cost_per_month/old") == Approx(saved["totals"]["cost_per_month"].get<double>()));
    // A later version may correct a result, and the diff then names capplan itself as the cause.
    for (const Json& cause : diff["causes"]) CHECK(cause["key"] == "capplan");
    CHECK(diff["other_changes"].empty());
  }
}

TEST_CASE("a saved profile opens whole") {
  for (const std::string name : {"format-1/profile.json", "format-1.1/profile.json"}) {
    INFO(name);
    check_nothing_is_lost(Json::parse(contents_of(fixture(name))), capplan_json({"profile", fixture(name)}).json());
  }
}

TEST_CASE("a saved measurement opens whole, and gives the rate that it proved") {
  const std::string path = fixture("format-1.1/measurement.json");
  const Json saved = Json::parse(contents_of(path));
  const Sweep sweep = read_sweep({InputFile::at(path)}, path, {});
  REQUIRE(sweep.record != nullptr);
  check_nothing_is_lost(saved["record"], saved_json(*sweep.record));
  CHECK(capplan_json({fixture("format-1.1/measured.yaml")})["pools/0/capacity/measured_rps"] == saved["capacity_rps"]);
}

}  // namespace capplan::test
