#include "support.h"

namespace capplan::test {
namespace {

std::string vllm_run(double rate, double p99_ttft_ms, const Json& more = Json::object()) {
  Json run = {{"model_id", "m"},
              {"num_prompts", 1000},
              {"request_rate", rate},
              {"completed", 1000},
              {"duration", 1000 / rate},
              {"total_input_tokens", 500'000},
              {"total_output_tokens", 101'000},
              {"mean_ttft_ms", 100},
              {"p95_ttft_ms", 200},
              {"p99_ttft_ms", p99_ttft_ms},
              {"mean_tpot_ms", 10},
              {"p99_tpot_ms", 20}};
  run.update(more);
  return run.dump() + "\n";
}

Ran judged(const std::string& results, const std::string& target = "--percentile=99") {
  return capplan_json({"capacity", "-", "--ttft", "1s", "--tpot", "50ms", target}, results);
}

}  // namespace

TEST_CASE("capacity is the last rate of the first unbroken passing series") {
  const Ran ran = judged(vllm_run(3, 1500) + vllm_run(1, 300) + vllm_run(4, 900) + vllm_run(2, 900));
  CHECK(ran["capacity_rps"] == 2);
  CHECK(ran["next_rps"] == 3);
  CHECK(ran["peak_throughput_rps"] == 4);
  CHECK(ran["mean_prompt_tokens"] == 500);
  CHECK_FALSE(ran.found("sweep-not-monotonic"));
  CHECK(ran.found("benchmark-caveat"));
  CHECK(judged(vllm_run(1, 300)).found("cliff-not-reached"));
  CHECK(judged(vllm_run(200, 300)).found("short-runs"));
}

TEST_CASE("a capacity above a failing rate is in doubt") {
  const Ran ran = judged(vllm_run(1, 4000) + vllm_run(2, 6000) + vllm_run(4, 800));
  CHECK(ran["capacity_rps"] == 4);
  CHECK(ran.found("sweep-not-monotonic"));
  CHECK_FALSE(judged(vllm_run(1, 300) + vllm_run(2, 6000)).found("sweep-not-monotonic"));
}

TEST_CASE("lengths count as fixed only in the runs that give the capacity") {
  const Folder folder;
  std::string log = "timestamp,prompt_tokens,output_tokens\n";
  for (int i = 0; i < 1000; ++i) log += fmt::format("{},{},101\n", 1'790'812'800 + i, i % 10 == 0 ? 4100 : 100);
  const auto plan_with = [&](const std::string& results) {
    return plan(fmt::format("slo.ttft: 1s\ntraffic.from: {}\ncapacity.from: {}", folder.write("log.csv", log),
                            folder.write("runs.jsonl", results)));
  };
  const Json even = {{"input_lens", {500, 500}}};
  CHECK(plan_with(vllm_run(1, 300) + vllm_run(2, 300, even)).found("fixed-lengths"));
  CHECK_FALSE(plan_with(vllm_run(1, 300, even) + vllm_run(2, 300)).found("fixed-lengths"));
}

TEST_CASE("a run that outlasts its arrivals and its slowest request fell behind") {
  CHECK(judged(vllm_run(10, 300, {{"duration", 300}}))["runs/0/verdict"] == "fail");
  CHECK(judged(vllm_run(10, 300, {{"duration", 300}, {"p99_e2el_ms", 90'000}}))["runs/0/verdict"] == "pass");
}

TEST_CASE("summaries only bound attainment and failures are misses") {
  const Ran ran = judged(vllm_run(1, 1500), "--attainment=95%");
  CHECK(ran["runs/0/attainment_low"] == 0.94);
  CHECK(ran["runs/0/attainment_high"] == 0.99);
  CHECK(ran["runs/0/verdict"] == "undecided");
  CHECK(ran.code == kAnswerIsNo);
  CHECK(judged(vllm_run(1, 300, {{"completed", 980}}))["runs/0/verdict"] == "fail");
  CHECK(judged(vllm_run(1, 300) + vllm_run(1, 1500), "--attainment=95%")["runs/0/attainment_low"] == 0.96);
}

TEST_CASE("per-request arrays give the exact attainment") {
  const Json arrays = Json::parse(
      R"({"num_prompts": 5, "completed": 5, "output_lens": [3, 3, 3, 1, 0], "ttfts": [0.5, 1.5, 0.5, 0.5, 0.5],
                                      "itls": [[0.09], [0.01, 0.01], [0.06, 0.06], [], []]})");
  const Ran ran = judged(vllm_run(1, 300, arrays), "--attainment=40%");
  CHECK(ran["runs/0/attainment_low"] == 0.4);
  CHECK(ran["runs/0/attainment_high"] == 0.4);
  CHECK(ran["runs/0/verdict"] == "pass");
}

TEST_CASE("a closed loop or a binding client cap gives no capacity") {
  for (const char* more :
       {R"({"request_rate": "inf"})", R"({"max_concurrency": 4})", R"({"ramp_up_strategy": "linear"})"}) {
    const Ran ran = judged(vllm_run(10, 300, Json::parse(more)));
    CHECK(ran["capacity_rps"].is_null());
    CHECK(ran.found("closed-loop"));
  }
  CHECK(judged(vllm_run(10, 300, {{"max_concurrency", 500}}))["capacity_rps"] == 10);
  CHECK(judged(R"({"request_rate": Infinity, "completed": 9, "duration": 3})")["peak_throughput_rps"] == 3);
}

TEST_CASE("different benchmarks are not mixed") {
  const std::string two_models = vllm_run(1, 300) + vllm_run(2, 300, {{"model_id", "other"}});
  CHECK(judged(two_models).says("model=other"));
  CHECK(judged(two_models, "--where=model=m")["capacity_rps"] == 1);
  CHECK(judged(vllm_run(1, 300) + vllm_run(2, 300, {{"total_input_tokens", 700'000}})).says("700 prompt"));
}

TEST_CASE("each tool's own name for TPOT is understood") {
  // In each, the true TPOT is 40 ms.
  for (
      const std::string results : {
          R"({"benchmarks": [{"config": {"strategy": {"type_": "poisson", "rate": 2}}, "metrics": {"request_totals": {"successful": 900, "errored": 0},
              "time_to_first_token_ms": {"successful": {"mean": 90, "percentiles": {"p99": 300}}},
              "inter_token_latency_ms": {"successful": {"mean": 40, "percentiles": {"p99": 40}}},
              "time_per_output_token_ms": {"successful": {"mean": 99, "percentiles": {"p99": 99}}}}}]})",
          R"({"input_config": {"loadgen": {"request_rate": 2}, "endpoint": {"api_key": "secret"}}, "request_count": {"avg": 900},
              "request_latency": {"unit": "sec", "avg": 4}, "time_to_first_token": {"unit": "ms", "p99": 300}, "inter_token_latency": {"unit": "ms", "avg": 40, "p99": 40}})",
          R"({"input_config": {"perf_analyzer": {"stimulus": {"request_rate": 2}}}, "request_latency": {"unit": "ms", "avg": 4000},
              "time_to_first_token": {"unit": "ms", "p99": 300}, "inter_token_latency": {"unit": "us", "avg": 40000, "p99": 40000}})",
          R"({"load_summary": {"requested_rate": 2}, "failures": {"count": 0}, "successes": {"count": 900, "output_len": {"mean": 101}, "latency": {
              "request_latency": {"mean": 4.1}, "time_to_first_token": {"mean": 0.1, "p99": 0.3}, "time_per_output_token": {"mean": 0.02, "p99": 0.02}}}})",
          R"({"input_config": {"phases": [{"kind": "warmup", "type": "poisson", "rate": 9}, {"kind": "profiling", "type": "poisson", "rate": 2}]}, "request_count": {"avg": 900},
              "request_latency": {"unit": "sec", "avg": 4}, "time_to_first_token": {"unit": "ms", "p99": 300}, "inter_token_latency": {"unit": "ms", "avg": 40, "p99": 40}})",
          "My sweep\r\nRate;TTFT p99 (s);mean_tpot_ms;p99_tpot_ms\r\n2,0;0,3;40;40\r\n;;;\r\n"}) {
    INFO(results);
    const Ran ran = judged(results);
    CHECK(ran["capacity_rps"] == 2);
    CHECK(ran.number("mean_tpot") == Approx(0.04));
    CHECK(ran.number("runs/0/tail_tpot") == Approx(0.04));
    CHECK_FALSE(ran.says("secret"));
  }
}

TEST_CASE("a run that fell behind its schedule fails") {
  CHECK(capplan_json({"capacity", "-", "--ttft", "1s"},
                     R"({"load_summary": {"requested_rate": 2, "schedule_delay": {"p99": 9}},
      "successes": {"count": 900, "latency": {"time_to_first_token": {"p99": 0.3}}}})")["runs/0/verdict"] == "fail");
}

TEST_CASE("a table of runs hides no failure and no second deployment") {
  const std::string header =
      "offered_rps,achieved_rps,completed,failures,gpu,p99_ttft_ms,p99_tpot_ms\n2,2,900,0,a,300,20\n";
  CHECK(judged(header + "4,1,900,0,a,300,20")["capacity_rps"] == 2);
  CHECK(judged(header + "4,4,500,500,a,300,20")["capacity_rps"] == 2);
  CHECK(judged(header + "4,4,900,0,b,300,20").says("gpu=b"));
  CHECK(judged(header + "#REF!,4,900,0,a,300,20").code == kCouldNotBeDone);
  CHECK(judged(vllm_run(1, 300, {{"tensor_parallel_size", 1}}) + vllm_run(2, 300, {{"tensor_parallel_size", 4}}))
            .says("tensor_parallel_size=4"));
}

TEST_CASE("a truncated or foreign result is refused") {
  CHECK(judged(vllm_run(1, 300).substr(0, 70)).says("cut off"));
  CHECK(judged(R"({"model_type": "llama"})").says("no benchmark run"));
  CHECK(judged("rate,p99_ttft\n1,300\n").says("its name has no unit"));
  const Folder folder;
  folder.write("a/good.json", vllm_run(1, 300));
  folder.write("notes.txt", "remember the warm-up");
  CHECK(capplan_json({"capacity", folder.path(), "--ttft", "1s"})["capacity_rps"] == 1);
  folder.write("b/bad.json", vllm_run(2, 300).substr(0, 70));
  CHECK(capplan({"capacity", folder.path(), "--ttft", "1s"}).says("bad.json"));
}

TEST_CASE("a TPOT of 0 from a server that does not stream meets no limit") {
  CHECK(judged(vllm_run(1, 300, {{"mean_tpot_ms", 0}, {"p99_tpot_ms", 0}}))["capacity_rps"].is_null());
}

TEST_CASE("a client cap that random arrivals reach closes the loop, though the mean is below it") {
  // 10 requests/s of 1.1 s are 11 in flight, and 21 at three standard deviations.
  CHECK(judged(vllm_run(10, 300, {{"max_concurrency", 20}}))["capacity_rps"].is_null());
  CHECK(judged(vllm_run(10, 300, {{"max_concurrency", 22}}))["capacity_rps"] == 10);
}

}  // namespace capplan::test
