#include "support.h"

namespace capplan::test {

TEST_CASE("a careful plan has no warnings and each fault has its finding") {
  const Ran careful = capplan_json({"-", "--strict"}, chat_plan());
  CHECK(careful.code == kDone);
  for (const auto& [code, assignments] : std::vector<std::pair<std::string, Strings>>{
           {"over-budget", {"cost.max_per_1k_good_requests=5"}},
           {"model-does-not-fit", {"replica.gpus=1"}},
           {"queueing-counted-twice", {"factors.target_utilization=70%"}},
           {"failure-counted-twice", {"factors.redundancy=2N"}},
           {"median-for-mean", {"traffic.median_output_tokens=254.194"}},
           {"mix-unstated", {"capacity.measured_with=null"}},
           {"mix-lighter", {"traffic.mean_prompt_tokens=9", "traffic.mean_output_tokens=9"}},
           {"no-burst", {"traffic.burst=null"}},
           {"capacity-not-remeasured", {"replica.gpu=H200"}},
           {"context-too-short", {"replica.max_context=2048"}},
           {"lengths-unknown", {"traffic=null", "traffic.peak_rps=100"}},
           {"kv-tight", {"replica.kv_tokens=90k"}},
           {"fleet-short", {"fleet.in_service=20", "fleet.lead_time=null"}},
           {"order-overdue", {"fleet.in_service=30"}},

           {"node-loss-uncovered", {"factors.zones=1", "factors.redundancy=N+1", "fleet.gpus_per_node=16"}},
           {"factor-without-reason", {"factors.zones=4"}},
           {"factor-unused", {"traffic.peak_rps=100"}},
           {"no-failure-margin", {"factors.zones=1"}},
           {"rounding-surplus", {"traffic.requests_per_day=200k"}},
           {"raised-to-survive", {"traffic.peak_rps=15", "factors.monthly_growth=0"}}}) {
    INFO(code);
    CHECK(plan(chat_plan(), assignments).found(code));
    CHECK_FALSE(careful.found(code));
  }
  CHECK(plan(chat_plan(), {"factors.target_utilization=70%"}).says("adds 120 GPUs"));  // 48 replicas instead of 33
}

TEST_CASE("a typed mean above the peak of the log is not passed over") {
  const Folder folder;
  const std::string yaml =
      "capacity.rps: 8\ntraffic.from: " + folder.write("log", "date,rps\n2026-10-01,9\n2026-10-02,5\n");
  CHECK(plan(yaml + "\ntraffic.mean_rps: 10").found("peak-below-mean"));
  CHECK_FALSE(plan(yaml + "\ntraffic.mean_rps: 8").found("peak-below-mean"));
}

TEST_CASE("every finding code has an entry in the manual, and a test that names it") {
  const std::string manual = contents_of(source_path("docs/reference/findings.md"));
  std::string tests;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(source_path("tests"))) {
    const std::string name = entry.path().filename();
    if (name.ends_with("_test.cpp") || name.ends_with(".txt")) tests += contents_of(entry.path());
  }
  for (const FindingKind& kind : finding_kinds()) {
    INFO(kind.name);
    CHECK(has(manual, fmt::format("| `{}`", kind.name)));
    CHECK(has(tests, fmt::format("\"{}\"", kind.name)));
  }
}

TEST_CASE("a sensitivity row is the plan run again with that change") {
  const Ran base = plan(chat_plan());
  for (const auto& [id, assignment] :
       std::vector<std::pair<std::string, std::string>>{{"capacity-30", "capacity.rps=5.25"},
                                                        {"traffic-x1.5", "traffic.scale=1.5"},
                                                        {"growth+30", "factors.monthly_growth=5.2%"},
                                                        {"prompt-x2", "traffic.mean_prompt_tokens=5443.42"},
                                                        {"price-30", "cost.gpu_hour=2.1"}}) {
    CHECK(base["pools/0/sensitivity/" + id + "/cost_per_month"] ==
          plan(chat_plan(), {assignment})["totals/cost_per_month"]);
  }
}

TEST_CASE("a trigger is where the survivors stop carrying the peak") {
  const std::string yaml =
      "traffic: {peak_rps: 30, mean_prompt_tokens: 1500, mean_output_tokens: 0, prefix_cache_hit: 70%}\ncapacity.rps: "
      "8\n";
  CHECK(plan(yaml)["pools/0/triggers/traffic.peak_rps/above"] == 32);
  CHECK(plan(yaml)["pools/0/triggers/traffic.mean_prompt_tokens/above"] == 1600);
  CHECK(plan(yaml)["pools/0/triggers/traffic.mean_output_tokens/above"].is_null());
  CHECK(plan(yaml)["pools/0/triggers/traffic.prefix_cache_hit/below"] == 0.68);
  CHECK(plan(yaml + "triggers.peak_rps.above: 31")["pools/0/triggers/traffic.peak_rps/above"] == 31);
}

}  // namespace capplan::test
