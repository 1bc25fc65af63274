// Where the output of a command goes, and its exit code.
#include "support.h"

namespace capplan::test {

TEST_CASE("output files take their format from the extension and leave the summary on stdout") {
  const Folder folder;
  const Ran ran = capplan({"-", "-o", folder.path("a.json"), "-o", folder.path("a.md")}, kSmallPlan);
  CHECK(contents_of(folder.path("a.json")) == plan(kSmallPlan).out);
  CHECK(contents_of(folder.path("a.md")) == capplan({"-"}, kSmallPlan).out);
  CHECK(ran.out ==
        "**Order 4 GPUs now.**\n\nThe plan needs 4 replicas (4 GPUs). A replica is one running copy of the model.\n");
  CHECK(ran.err == "plan: 4 replicas (4 GPUs); no warnings\n");
}

TEST_CASE("no file is touched when anything fails") {
  const Folder folder;
  const std::string old = capplan({"-"}, kSmallPlan).out;
  const std::string kept = folder.write("kept.md", old);
  const std::string input = folder.write("plan.json", "{\"traffic.peak_rps\": 3, \"capacity.rps\": 1}");
  std::filesystem::create_symlink(input, folder.path("link.json"));
  for (const Strings& more : std::vector<Strings>{{"--set", "capacity.rps=0"},
                                                  {"-o", folder.path("no/such.md")},
                                                  {"-o", input},
                                                  {"-o", folder.path("link.json")},
                                                  {"-o", folder.path("a.txt")}}) {
    Strings arguments = {input, "-o", kept};
    arguments.insert(arguments.end(), more.begin(), more.end());
    CHECK(capplan(arguments).code == kCouldNotBeDone);
    CHECK(contents_of(kept) == old);
    CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 3);
  }
}

TEST_CASE("verify says how to refresh a stale artifact") {
  const Folder folder;
  const std::string artifact = folder.path("a.json");
  CHECK(capplan({"-", "-o", artifact, "--verify"}, kSmallPlan).code == kAnswerIsNo);
  CHECK_FALSE(std::filesystem::exists(artifact));
  capplan({"-", "-o", artifact}, kSmallPlan);
  CHECK(capplan({"-", "-o", artifact, "--verify"}, "# a comment\n" + kSmallPlan).code == kDone);
  const Ran stale = capplan({"-", "--verify", "-o", artifact}, kSmallPlan + "factors.zones: 2");
  CHECK(stale.code == kAnswerIsNo);
  CHECK(stale.says("refresh with: capplan - -o " + artifact));
}

TEST_CASE("the verdict says so when --strict is what fails the command") {
  const std::string warned = kSmallPlan + "factors: {target_utilization: 70%}";
  CHECK(capplan({"-", "--strict"}, warned).says("--strict fails"));
  CHECK_FALSE(capplan({"-"}, warned).says("--strict fails"));
  CHECK_FALSE(capplan({"-", "--strict"}, kSmallPlan).says("--strict fails"));
}

TEST_CASE("a mistake in usage exits with 2 and a suggestion") {
  for (const auto& [arguments, advice] :
       std::vector<std::pair<Strings, std::string>>{{{}, "Usage"},
                                                    {{"dif", "a", "b"}, "capplan diff?"},
                                                    {{"-", "--strcit"}, "--strict?"},
                                                    {{"-", "--format", "pdf"}, "--help"},
                                                    {{"-", "--set", "x"}, "KEY=VALUE"},
                                                    {{"-", "--verify"}, "-o FILE"},
                                                    {{"diff", "-", "-"}, "only once"},
                                                    {{"capacity", "-", "--ttft", "500"}, "500ms"},
                                                    {{"nowhere.yaml"}, "nowhere.yaml"}}) {
    const Ran ran = capplan(arguments, kSmallPlan);
    CHECK(ran.code == kCouldNotBeDone);
    CHECK(ran.says(advice));
  }
}

TEST_CASE("a repeated flag takes one value each time") {
  CHECK(capplan_json({"profile", "--by", "region", "-"}, "time,region\n1790812800,eu\n")["slices/region/eu/requests"] ==
        1);
}

TEST_CASE("init writes a plan that runs") {
  const std::string starter = capplan({"init"}).out;
  CHECK(capplan({"-"}, starter).code == kCouldNotBeDone);
  CHECK(capplan({"-"}, starter).says("capplan measure PLAN --url URL -o capacity.json"));
  CHECK(capplan({"measure", "-", "--url", "http://127.0.0.1:1", "--dry-run"}, starter).code == kDone);
  const Folder folder;
  const std::string examples = source_path("examples/from-files/");
  const Strings init = {"init", examples + "results", examples + "config.json", examples + "requests.csv.gz",
                        "-o",   folder.path("p.yaml")};
  REQUIRE(capplan(init).code == kDone);
  const Ran ran = capplan_json({folder.path("p.yaml")});
  CHECK(ran["as_of"] == "2026-09-30");
  CHECK(ran["pools/0/capacity/measured_rps"] == 7);
  CHECK(ran["pools/0/inputs/model.layers/value"] == 30);
  CHECK(capplan(init).says("already exists"));
  CHECK(capplan({"init", source_path("README.md")}).code == kCouldNotBeDone);
}

}  // namespace capplan::test
