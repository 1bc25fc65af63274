// Runs with too few requests to show the SLO's target.
#include "support.h"

namespace capplan::test {
namespace {

Ran judge_counted_runs(const std::string& rows, const std::string& target = "--percentile=99") {
  return capplan_json({"capacity", "-", "--ttft", "1s", target},
                      "offered_rps,completed,failed,p50_ttft_ms,p99_ttft_ms\n" + rows);
}

}  // namespace

TEST_CASE("a rate passes only with enough requests for one of them to miss") {
  CHECK(judge_counted_runs("5,99,0,100,500")["runs/0/verdict"] == "undecided");
  CHECK(judge_counted_runs("5,100,0,100,500")["runs/0/verdict"] == "pass");
  CHECK(judge_counted_runs("5,19,0,100,500", "--attainment=95%")["runs/0/verdict"] == "undecided");
  CHECK(judge_counted_runs("5,20,0,100,500", "--attainment=95%")["runs/0/verdict"] == "pass");
  CHECK(judge_counted_runs("5,50,0,100,500\n5,50,0,100,500")["capacity_rps"] == 5);
  CHECK(judge_counted_runs("5,50,0,50,200\n5,50,0,100,900")["capacity_rps"] == 5);
}

TEST_CASE("a short run neither raises the capacity nor lowers it") {
  const Ran above = judge_counted_runs("5,3000,0,100,500\n50,10,0,100,800");
  CHECK(above["capacity_rps"] == 5);
  CHECK(above["run_next_rps"] == 50);
  CHECK(above.found("short-runs"));
  const Ran between = judge_counted_runs("5,3000,0,100,500\n10,10,0,100,500\n20,3000,0,100,800");
  CHECK(between["capacity_rps"] == 20);
  CHECK_FALSE(between.found("short-runs"));
  const Ran cold_start = judge_counted_runs("1,10,0,100,5000\n20,3000,0,100,800");
  CHECK(cold_start["capacity_rps"] == 20);
  CHECK(cold_start.found("short-runs"));
  CHECK_FALSE(cold_start.found("sweep-not-monotonic"));
}

TEST_CASE("a short run fails with more misses than a long enough one may have") {
  CHECK(judge_counted_runs("5,9,1,100,500")["runs/0/verdict"] == "undecided");
  CHECK(judge_counted_runs("5,8,2,100,500")["runs/0/verdict"] == "fail");
  // A median past the limit means five misses in ten.
  CHECK(judge_counted_runs("5,10,0,2000,5000")["runs/0/verdict"] == "fail");
  CHECK(judge_counted_runs("5,10,0,2000,5000", "--attainment=95%")["runs/0/verdict"] == "fail");
  CHECK(judge_counted_runs("2,3000,0,100,500\n5,10,0,2000,5000\n9,3000,0,100,500")["capacity_rps"] == 2);
}

TEST_CASE("with only short runs, the message says how many requests to send") {
  const Ran ran = judge_counted_runs("1,40,0,100,500\n2,40,0,100,600\n3,40,0,2000,5000");
  CHECK(ran.code == kAnswerIsNo);
  CHECK(ran["run_next_rps"] == 2);
  CHECK(ran.says("at least 100 requests"));
}

TEST_CASE("a duration stands in for a count, and a run without either is taken as it is") {
  const Strings command = {"capacity", "-", "--ttft", "1s"};
  CHECK(capplan_json(command, "offered_rps,duration,p99_ttft_ms\n2,30,500")["capacity_rps"].is_null());
  CHECK(capplan_json(command, "offered_rps,duration,p99_ttft_ms\n2,50,500")["capacity_rps"] == 2);
  const Ran uncounted = capplan_json(command, "offered_rps,p99_ttft_ms\n2,500");
  CHECK(uncounted["capacity_rps"] == 2);
  CHECK(uncounted.says("do not say how many requests were sent"));
}

TEST_CASE("a short closed loop gives a throughput and no estimate") {
  const Ran ran =
      capplan_json({"capacity", "-", "--ttft", "1s"}, "concurrency,achieved_rps,completed,p99_ttft_ms\n8,4,64,500");
  CHECK(ran["estimated_rps"].is_null());
  CHECK(ran["peak_throughput_rps"] == 4);
  CHECK(ran.says("at least 100 requests"));
}

}  // namespace capplan::test
