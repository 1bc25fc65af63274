// The starter plan that `capplan init` writes.
#include "support.h"

namespace capplan::test {

TEST_CASE("init writes what is set in place of its own lines, and rounds once") {
  const Ran starter =
      capplan({"init", "--set", "capacity.rps=8", "--set", "slo.attainment=95%", "--set",
               "cost.gpu_hour={value: 2, reason: a quote}", "--set", "name=a: b # c", "--set", "traffic.peak_rps=75",
               "--set", "events.launch.date=2026-11-01", "--set", "events.launch.scale=1", "--set", "as_of=2026-10-01",
               "--set", "factors.horizon_months=3"});
  CHECK_FALSE(starter.says("TODO: your price"));
  CHECK_FALSE(starter.says("percentile"));
  const Ran ran = plan(starter.out);
  CHECK(ran["name"] == "a: b # c");
  CHECK(ran.number("totals/cost_per_month") == (10 + 1) * 2 * 730);
  CHECK(ran["pools/0/inputs/factors.rounding/value"] == "once");
}

TEST_CASE("a log that is set leaves none of the made-up traffic") {
  const Ran starter = capplan({"init", "--set", "traffic.from=requests.csv"});
  CHECK(starter.says("from: requests.csv"));
  CHECK_FALSE(starter.says("made up"));
}

TEST_CASE("init asks for the columns of a log whose token counts it cannot find") {
  const Folder folder;
  const std::string log = folder.write("log.csv", "time,ctx_len,reply_len\n1790812800,5,7\n1790812801,6,8\n");
  CHECK(capplan({"init", log}).says("# columns.prompt_tokens: NAME"));

  const Ran named = capplan({"init", log, "--set", "traffic.columns.prompt_tokens=ctx_len", "--set",
                             "traffic.columns.output_tokens=reply_len", "--set", "capacity.rps=8"});
  CHECK_FALSE(named.says("no token counts"));
  CHECK(plan(named.out)["pools/0/inputs"]["traffic.mean_output_tokens"]["value"] == 7.5);
  CHECK_FALSE(capplan({"init", folder.write("known.csv", "time,prompt_tokens\n1790812800,5\n")}).says("columns."));
}

TEST_CASE("init names a folder of one kind whole, and the files of a mixed one singly") {
  const Folder folder;
  const std::string config = contents_of(source_path("examples/from-files/config.json"));
  const auto starter = [&] { return capplan({"init", folder.path("evidence")}); };
  folder.write("evidence/a.csv", "time,prompt_tokens\n1790812800,5\n");
  CHECK((starter().says("evidence") && !starter().says("a.csv")));
  folder.write("evidence/config.json", config);
  CHECK((starter().says("evidence/a.csv") && starter().says("evidence/config.json")));
  CHECK(capplan({"init", folder.path("evidence"), folder.write("other/config.json", config)}).code == kCouldNotBeDone);
  CHECK(capplan({"init", "-o", folder.path("a.yaml"), "-o", folder.path("b.yaml")}).code == kCouldNotBeDone);
}

TEST_CASE("init refuses a key or a value that a plan would, and writes nothing") {
  const Folder folder;
  for (const char* assignment : {"cost.gpu_our=2", "slo.ttft=1", "factors.zones"}) {
    CHECK(capplan({"init", "--set", assignment, "-o", folder.path("plan.yaml")}).code == kCouldNotBeDone);
    CHECK_FALSE(std::filesystem::exists(folder.path("plan.yaml")));
  }
}

TEST_CASE("init knows a multimodal config by any of the keys of its language model") {
  const Folder folder;
  const Json language = Json::parse(contents_of(source_path("examples/from-files/config.json")));
  for (const char* key : {"text_config", "llm_config", "language_config"}) {
    const Json config = {{"model_type", "multimodal"}, {key, language}};
    CHECK(capplan({"init", folder.write("model.json", config.dump())}).code == kDone);
  }
}

}  // namespace capplan::test
