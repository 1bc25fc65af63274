#include "support.h"

namespace capplan::test {
namespace {

/// The diff of `shared` with `before` against `shared` with `after`.
Ran diff_of_edit(const Folder& folder, const std::string& shared, const std::string& before, const std::string& after) {
  return capplan_json({"diff", folder.write("old.yaml", shared + before), folder.write("new.yaml", shared + after)});
}

}  // namespace

TEST_CASE("a rate that another SLO reads from the same runs is put down to the SLO") {
  const Folder folder;
  folder.write("runs.csv", "offered_rps,achieved_rps,p99_ttft_ms,p99_tpot_ms\n4,4,200,30\n6,6,300,45\n8,8,900,70\n");
  const std::string shared = "traffic: {peak_rps: 120}\ncapacity: {from: runs.csv}\n";
  const Ran ran = diff_of_edit(folder, shared, "slo: {tpot: 50ms}", "slo: {tpot: 40ms}");
  CHECK(ran["causes"].size() == 1);
  CHECK(ran["causes/0/key"] == "slo.tpot");
  CHECK(ran["causes/0/gpus"] == 120 / 4 - 120 / 6);
  CHECK(ran["weakened"].empty());
  // Which of two limits did it cannot be told from an artifact, so they are one step.
  diff_of_edit(folder, shared, "slo: {ttft: 1s, tpot: 50ms}", "slo: {ttft: 950ms, tpot: 40ms}");
  CHECK(capplan({"diff", folder.path("old.yaml"), folder.path("new.yaml")}).says("slo.ttft and slo.tpot"));
}

TEST_CASE("a peak that is read from the same log in another way is put down to that way") {
  const Folder folder;
  std::string log = "time,model,prompt_tokens,completion_tokens\n";
  for (int i = 0; i < 1800; ++i) log += fmt::format("{},{},100,10\n", 1'790'812'800 + i / 3, i % 3 == 0 ? "a" : "b");
  folder.write("log.csv", log);
  const Ran ran = diff_of_edit(folder, "traffic.from: log.csv\ncapacity.rps: 1\n", "traffic.where.model: a",
                               "traffic.where.model: b");
  CHECK(ran["causes"].size() == 1);
  CHECK(ran["causes/0/key"] == "traffic.where.model");
  CHECK(ran["causes/0/gpus"] == 1);
}

TEST_CASE("a diff opens with each promise that an edit weakens, and with none that it keeps") {
  const Folder folder;
  const auto weakened = [&](const std::string& before, const std::string& after) {
    const Ran ran = diff_of_edit(folder, kSmallPlan, before, after);
    return ran["weakened"].empty() ? "" : ran["weakened/0/key"].get<std::string>();
  };
  for (const auto& [key, stronger, weaker] :
       std::initializer_list<std::array<std::string, 3>>{{"slo.ttft", "1s", "2s"},
                                                         {"slo.tpot", "40ms", "null"},
                                                         {"slo.attainment", "99%", "95%"},
                                                         {"factors.zones", "3", "1"},
                                                         {"factors.redundancy", "N+2", "N+1"},
                                                         {"factors.redundancy", "2N", "N+3"},
                                                         {"factors.forecast_error", "20%", "10%"},
                                                         {"factors.horizon_months", "6", "3"},
                                                         {"factors.target_utilization", "70%", "90%"},
                                                         {"fleet.min_replicas", "9", "null"}}) {
    INFO(key);
    CHECK(weakened(key + ": " + stronger, key + ": " + weaker) == key);
    CHECK(weakened(key + ": " + weaker, key + ": " + stronger).empty());
  }
  // Four replicas carry the peak, so 2N has four spares.
  CHECK(weakened("factors.redundancy: N+5", "factors.redundancy: 2N") == "factors.redundancy");
  CHECK(weakened("slo: {ttft: 1s, tpot: 50ms, attainment: 99%}", "slo: {ttft: 1s, tpot: 50ms, percentile: 99}") ==
        "slo.attainment");
  CHECK(weakened("slo: {ttft: 1s, attainment: 99%}", "slo: {ttft: 1s, percentile: 99}").empty());
  const std::string launch =
      "events.launch: {date: 2026-11-01, scale: 3}\nfactors.horizon_months: 6\nas_of: 2026-10-01";
  CHECK(weakened(launch, "factors.horizon_months: 6\nas_of: 2026-10-01") == "events.launch.scale");
  CHECK(weakened(launch, "factors.horizon_months: 6\nas_of: 2026-12-01").empty());
  CHECK(weakened("pools: {old: {factors.zones: 3}}", "pools: {new: {}}") == "factors.zones");
  CHECK(weakened("factors.zones: 3", "factors.zones: 4").empty());
  CHECK(weakened("factors.rounding: each-step", "factors.rounding: once").empty());
  CHECK(weakened("pools: {a: {fails_over_to: b}, b: {}}", "pools: {a: {}, b: {}}") == "fails_over_to");
  diff_of_edit(folder, kSmallPlan, "factors.zones: 3", "");
  const Ran text = capplan({"diff", folder.path("old.yaml"), folder.path("new.yaml")});
  CHECK(text.says("**−2 GPUs.** **The plan now promises less**: factors.zones goes from 3 to 1."));
}

}  // namespace capplan::test
