#include "support.h"

namespace capplan::test {
namespace {

const std::string kLog =
    "timestamp,model,prompt_tokens,completion_tokens\n"
    "2026-10-01T00:00:00Z,a,100,10\n2026-10-01T00:00:05Z,a,300,30\n2026-10-01T00:00:10Z,a,200,20\n"
    "2026-10-01T00:00:00Z,b,900,90\n2026-10-01T00:00:10Z,b,900,90\n2026-10-01T00:00:10Z,c,1,1\n";

}  // namespace

TEST_CASE("typed values beat evidence and the artifact names the file") {
  const Folder folder;
  folder.write("logs/day/one.csv", kLog);
  const Ran ran =
      capplan_json({folder.write("p.yaml", "traffic: {from: logs, mean_output_tokens: 7}\ncapacity: {rps: 0.1}")});
  CHECK(ran["totals/replicas"] == 6);
  CHECK(ran["pools/0/demand/mean_output_tokens"] == 7);
  CHECK(ran["pools/0/inputs/traffic.peak_rps/origin"] == "logs");
  CHECK_FALSE(ran.says(folder.path()));
  CHECK_FALSE(plan("capacity.rps: 1", {"traffic.from=" + folder.path("logs/*/*.csv")}).says(folder.path()));
}

TEST_CASE("pools that share a log are checked for covering it once") {
  const Folder folder;
  folder.write("log.csv", kLog);
  const std::string path = folder.write(
      "p.yaml",
      "traffic.from: log.csv\ncapacity.rps: 0.1\npools: {a: {traffic.where.model: a}, b: {traffic.where.model: b}}");
  CHECK(capplan_json({path})["pools/a/demand/mean_prompt_tokens"] == 200);
  CHECK(capplan({path}).says("1 request in log.csv (16.7%) matched no pool"));
  CHECK(
      capplan({path, "--set", "pools.b.traffic.where.model=*"}).says("3 requests in log.csv (50%) matched two pools"));
  CHECK_FALSE(capplan_json({path, "--set", "pools.b.traffic.where.model=[b, c]"}).found("traffic-unplanned"));
  CHECK(capplan({path, "--set", "pools.b.traffic.where.model=z"}).says("matches no request"));
}

TEST_CASE("a plan from a saved profile has the figures of the plan from its log") {
  const Folder folder;
  const std::string path = source_path("examples/from-files/complete.yaml");
  REQUIRE(capplan({"profile", source_path("examples/from-files/requests.csv.gz"), "-o", folder.path("t.json")}).code ==
          kDone);
  const Strings saved = {path, "--set", "traffic.from=" + folder.path("t.json")};
  Json from_log = capplan_json({path})["pools/0"];
  Json from_profile = capplan_json(saved)["pools/0"];
  from_log.erase("inputs");
  from_profile.erase("inputs");
  CHECK(from_log == from_profile);
  for (const char* assignment : {"traffic.window=10m", "traffic.where.tenant=search"})
    CHECK(capplan({path, "--set", saved[2], "--set", assignment}).says("saved profile"));
}

TEST_CASE("a scenario with another SLO judges the same sweep again") {
  const Ran ran = plan(
      "traffic.peak_rps: 84\nslo: {ttft: 1s, percentile: 99}\nscenarios: {strict: {slo.ttft: 300ms}, absurd: "
      "{slo.ttft: 1ms}}",
      {"capacity.from=" + source_path("examples/from-files/results")});
  CHECK(ran.code == kDone);
  CHECK(ran["totals/replicas"] == 12);
  CHECK(ran["pools/0/sensitivity/strict/replicas"] == 21);
  CHECK(ran["pools/0/sensitivity/absurd/replicas"].is_null());
  CHECK_FALSE(ran.found("capacity-not-remeasured"));
}

TEST_CASE("a coarse series takes the burst and warns without one") {
  const Folder folder;
  folder.write("hours.csv", "time,requests\n2026-10-01 00:00,3600\n2026-10-01 01:00,36000\n");
  const std::string path = folder.write("p.yaml", "as_of: 2026-08-01\ntraffic.from: hours.csv\ncapacity.rps: 1");
  CHECK(capplan_json({path}).found("coarse-series"));

  CHECK(capplan_json({path, "--set", "traffic.burst=1.5"})["totals/replicas"] == 15);
  CHECK_FALSE(capplan_json({path, "--set", "traffic.burst=1.5"}).found("coarse-series"));
}

}  // namespace capplan::test
