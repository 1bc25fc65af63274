#include "support.h"

namespace capplan::test {
namespace {

Ran diffed(const std::string& old_text, const std::string& new_text, Strings flags = {"--format", "json"}) {
  const Folder folder;
  flags.insert(flags.begin(), {"diff", folder.write("old", old_text), "-"});
  return capplan(flags, new_text);
}

}  // namespace

TEST_CASE("causes add up exactly and a plan never differs from its own artifact") {
  Random random(12);
  for (int i = 0; i < 40; ++i) {
    const std::string before = random.plan();
    const std::string after = random.plan();
    INFO(before << "\n" << after);
    const std::string artifact = plan(before).out;
    CHECK(diffed(artifact, before, {"--exit-code"}).code == kDone);
    const Json diff = diffed(artifact, after).json();
    double gpus = 0;
    double cents = 0;
    for (const Json& cause : diff["causes"]) {
      CHECK(cause["key"] != "capplan");
      gpus += cause["gpus"].get<double>();
      cents += std::round(cause["cost_per_month"].get<double>() * 100);
    }
    CHECK(gpus == plan(after).number("totals/gpus") - Json::parse(artifact)["totals"]["gpus"].get<double>());
    CHECK(cents == std::round(diff["totals"]["cost_per_month"]["change"].get<double>() * 100));
  }
}

TEST_CASE("each step is priced on top of those before it") {
  const std::string before = kSmallPlan + "cost.gpu_hour: 2\n";
  const std::string after = "cost: {gpu_hour: 3}\ntraffic: {mean_rps: 20, peak_ratio: 4}\ncapacity: {rps: 8}\n";
  CHECK(diffed(before, after)["causes/traffic.peak_ratio/cost_per_month"] == 6 * 2 * 730);
  CHECK(diffed(before, after)["causes/cost.gpu_hour/cost_per_month"] == 10 * 1 * 730);
  CHECK(diffed(before, after, {}).says("**+6 GPUs, +$16,060 per month.**"));
  CHECK(diffed(before, after, {"--max-increase", "16060"}).code == kDone);
  CHECK(diffed(before, after, {"--max-increase", "270%"}).code == kAnswerIsNo);
  CHECK(
      diffed(before, "capplan: 1\ncost.gpu_hour: $2.00\ncapacity.rps: 8e0\ntraffic.peak_rps: 30\ntraffic.scale: 1", {})
          .says("No changes"));
}

TEST_CASE("a change that leaves the capacity alone never passes as free") {
  const std::string before = kSmallPlan + "cost.gpu_hour: 2\nreplica.gpus: 2\ntraffic.mean_prompt_tokens: 1000\n";
  const std::string measured = before + "capacity.measured_with.mean_prompt_tokens: 1000\n";
  for (const auto& [old_text, new_text] : std::vector<std::pair<std::string, std::string>>{
           {before, replace_all(before, "1000", "2000")},
           {measured, replace_all(measured, "1000", "2000")},
           {before, replace_all(before, "gpus: 2", "gpus: 1")},
           {before, replace_all(before, "1000", "2000") + "pools: {renamed: {}}\n"},
           {before + "model.name: small\n", before + "model.name: large\n"}}) {
    INFO(new_text);
    CHECK(diffed(old_text, new_text).found("capacity-not-remeasured"));
    CHECK(diffed(old_text, new_text, {"--max-increase", "50%"}).code == kAnswerIsNo);
    CHECK_FALSE(diffed(old_text, new_text + "capacity.source: measured again\n").found("capacity-not-remeasured"));
  }
  CHECK(diffed(before, replace_all(before, "1000", "2000"))["at_old_mix/gpus"] == 16);
  CHECK_FALSE(diffed(before, measured).found("capacity-not-remeasured"));
}

TEST_CASE("pools and reasons and dates and findings come and go") {
  const Ran pools =
      diffed(kSmallPlan + "pools: {a: {}, b: {}}", kSmallPlan + "pools: {b: {}, c: {traffic.peak_rps: 80}}");
  CHECK(pools["causes/pools.a/gpus"] == -4);
  CHECK(pools["causes/pools.c/gpus"] == 10);
  const Ran ran = diffed(
      chat_plan(), replace_all(replace_all(chat_plan(), "in_service: 33", "in_service: 30"), "six months", "a year"));
  CHECK(ran["dates/0/new"] == "2026-09-17");
  CHECK(ran["other_changes/0/new"] == "the trend over a year");
  CHECK(ran.found("order-overdue"));
  CHECK(diffed(chat_plan(), replace_all(chat_plan(), "3M", "2M"))["freed_gpus"] == 80);  // 33 replicas become 23
}

TEST_CASE("a result that its inputs no longer give is put down to capplan itself") {
  Json artifact = plan(kSmallPlan).json();
  artifact["totals"]["gpus"] = artifact["pools"][0]["sizing"]["gpus"] = 3;
  CHECK(diffed(artifact.dump(), kSmallPlan)["causes/capplan/gpus"] == 1);
}

TEST_CASE("a damaged or foreign or newer artifact gets a clear error") {
  const std::string artifact = plan(kSmallPlan).out;
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {artifact.substr(0, 900), "cut off"},
           {replace_all(artifact, "\"1.2\"", "\"2.0\""), "newer version of capplan"},
           {replace_all(artifact, "\"value\": 30,", "\"value\": -30,"), "traffic.peak_rps"},
           {replace_all(artifact, "\"sizing\"", "\"x\""), "damaged"},
           {diffed(kSmallPlan, kSmallPlan).out, "kind \"diff\""},
           {"{\"dependencies\": {}}", "unknown key"}}) {
    CHECK(diffed(text, kSmallPlan).code == kCouldNotBeDone);
    CHECK(diffed(text, kSmallPlan).says(cause));
  }
  CHECK(diffed(replace_all(artifact, "\"1.2\",", "\"1.7\", \"later\": 1,"), kSmallPlan, {"--exit-code"}).code == kDone);
}

TEST_CASE("a diff of many pools fits a pull request comment") {
  std::string pools = "pools:\n";
  for (int i = 0; i < 140; ++i)
    pools += fmt::format("  pool-{}: {{traffic.scale: {{value: @, reason: {}@}}}}\n", i, std::string(400, 'x'));
  const Ran ran = diffed(kSmallPlan + replace_all(pools, "@", "1"), kSmallPlan + replace_all(pools, "@", "2"), {});
  CHECK(ran.out.size() < 65'000);
  CHECK(ran.out.starts_with("<!-- capplan-diff"));
  CHECK(ran.says("+560 GPUs"));
  CHECK(ran.says("<details>"));
}

}  // namespace capplan::test
