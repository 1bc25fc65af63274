// How far a plan trusts its capacity.
#include "capplan/util/statistics.h"
#include "measure/measuring.h"

namespace capplan::test {
namespace {

const std::string kGradedSlo = "slo: {ttft: 1s, tpot: 50ms, percentile: 99}\n";
const std::string kGradedTraffic = "traffic: {peak_rps: 120, mean_prompt_tokens: 1800, mean_output_tokens: 250}\n";
const std::string kThreeRates =
    "offered_rps,completed,failed,mean_prompt_tokens,mean_output_tokens,p99_ttft_ms,p99_tpot_ms\n"
    "4,2400,0,1800,250,410,31\n6,3600,0,1800,250,780,44\n8,4800,0,1800,250,2900,71\n";

/// One run of vLLM's benchmark at 4 requests/s, with `more` fields.
std::string vllm_run(const std::string& more) {
  return R"({"num_prompts": 1500, "request_rate": 4, "duration": 378, "completed": 1500, "total_input_tokens": 1500000,
    "total_output_tokens": 21000, "p99_ttft_ms": 200, "p99_tpot_ms": 20, )" +
         more + "}";
}

}  // namespace

TEST_CASE("a replay of the plan's own log is graded so, is not derated, and can be judged under another SLO") {
  const Folder folder;
  const std::string log = folder.write("log.csv", log_of(made_up_traffic(2, 30, 90, 40, 30)));
  const std::string yaml =
      fmt::format("slo: {{ttft: 2s, attainment: 95%}}\ntraffic: {{from: {}, window: 30s}}\ncapacity.from: {}\n", log,
                  folder.path("capacity.json"));
  CHECK(plan(yaml).says("capplan measure"));
  SimulatedFleet fleet({}, 3);
  const Measured measured = search_on(fleet, pool_to_measure(yaml), 500);
  folder.write("capacity.json", measured.json);
  const double rate = *measured.curve.capacity_rps();

  const Ran ran = plan(yaml);
  CHECK(ran["pools/0/capacity/grade"] == "replayed");
  CHECK(plan(yaml, {"accept.short-log=a test"})["provisional"] == false);
  CHECK(ran["pools/0/capacity/effective_rps"] == rate);
  CHECK(ran["pools/0/capacity/derated_rps"] == rate);
  CHECK_FALSE(ran.found("fewer-than-tested"));
  CHECK(capplan({"-"}, yaml).says("behind a least-busy router"));
  CHECK(plan(yaml, {"traffic.scale=0.2"}).found("fewer-than-tested"));
  CHECK(plan(yaml, {"traffic.scale=0.2", "accept.short-log=a test"})["provisional"] == true);
  CHECK(plan(yaml, {"traffic.from=" +
                    folder.write("next.csv", log_of(made_up_traffic(3, 30, 90, 40, 30)))})["pools/0/capacity/grade"] ==
        "benchmarked");
  CHECK(plan(yaml, {"traffic.mean_prompt_tokens=3000"})["pools/0/capacity/grade"] == "estimated");

  const Ran file = capplan_json({"capacity", folder.path("capacity.json"), "--ttft", "2s", "--attainment", "95%"});
  CHECK(file["capacity_rps"] == rate);
  CHECK(capplan_json({"capacity", folder.path("capacity.json")})["capacity_rps"] == rate);
  CHECK(file["replicas_tested"] == 3);
  CHECK(file.number("attainment_interval/0") < file.number("attainment"));
  // A stopped run is no proof under a looser SLO, and no failure either.
  const Ran loose = capplan_json({"capacity", folder.path("capacity.json"), "--ttft", "1000s"});
  CHECK(loose.number("capacity_rps") >= rate);
  CHECK(loose["next_rps"].is_null());
  CHECK(loose["runs"].back()["verdict"] == "undecided");
  const Json tight = capplan_json(
      {"capacity", folder.path("capacity.json"), "--ttft", "800ms", "--attainment", "95%"})["capacity_rps"];
  CHECK((tight.is_null() || tight < rate));

  Json damaged = Json::parse(measured.json);
  damaged["record"]["runs"][0]["requests"]["ending"].erase(0);
  CHECK(capplan({"capacity", "-"}, damaged.dump()).says("damaged"));
}

TEST_CASE("a measurement of format 1.1 that rests on a common prefix opens, and is signable only for a system prompt") {
  const Folder folder;
  Json saved = Json::parse(contents_of(source_path("tests/fixtures/format-1.1/measurement.json")));
  const auto plan_with = [&](double hit, const std::string& traffic) {
    saved["record"]["prefix_cache_hit"] = hit;
    return plan(
        fmt::format("slo: {{ttft: 300ms, tpot: 50ms, attainment: 90%}}\ncapacity.from: {}\naccept.short-log: a test\n"
                    "traffic: {{prefix_cache_hit: {}, {}}}",
                    folder.write("old.json", saved.dump()), hit, traffic));
  };
  const std::string typed = "peak_rps: 100, mean_prompt_tokens: 50, mean_output_tokens: 9";
  const std::string logged =
      typed + ", from: " + folder.write("log.csv", "timestamp,session_id\n1790812800,a\n1790812801,b\n");
  for (const auto& [hit, traffic, is_withheld] :
       std::vector<std::tuple<double, std::string, bool>>{{0, logged, false},
                                                          {0.05, logged, true},
                                                          {0.05, typed, false},
                                                          {0.6, typed, true},
                                                          {0.6, typed + ", shared_prefix_tokens: 30", false}}) {
    const Ran ran = plan_with(hit, traffic);
    INFO(hit << " " << traffic << ran.err);
    CHECK(ran["pools/0/capacity/measured_rps"] == 19.3);
    CHECK(ran.found("common-prefix") == is_withheld);
    if (is_withheld) CHECK(ran["provisional"] == true);
  }
}

TEST_CASE("a measurement's attainment has Wilson's interval, and errors count against a percentile") {
  const auto curve_with = [](int late, int failed) {
    MeasuredRun run{.rps = 5, .planned = 1000};
    run.requests.assign(1000, {RequestStatus::kAnswered, 100, 200, 2});
    for (int i = 0; i < late; ++i) run.requests[i] = {RequestStatus::kAnswered, 2'000'000, 2'000'100, 2};
    for (int i = 0; i < failed; ++i) run.requests[999 - i].status = RequestStatus::kServerError;
    const MeasurementRecord record{.window_seconds = 200, .runs = {run}};
    return build_curve({.record = std::make_shared<MeasurementRecord>(record)}, {},
                       {.limits = {1.0}, .percentile = 99});
  };
  const auto [low, high] = *curve_with(6, 4).capacity->interval;
  CHECK(low == Approx(0.98169).margin(1e-5));
  CHECK(high == Approx(0.99456).margin(1e-5));
  CHECK_FALSE(curve_with(6, 5).capacity);
}

TEST_CASE("a typed rate at or above a failing one is refuted, unless the benchmark is another deployment's") {
  const Folder folder;
  const std::string yaml =
      kGradedSlo + kGradedTraffic + "replica.gpu: H100\ncapacity.from: " + folder.write("runs.csv", kThreeRates) + "\n";
  CHECK(plan(yaml)["pools/0/capacity/grade"] == "benchmarked");
  CHECK(plan(yaml, {"capacity.rps=7.9"})["pools/0/capacity/grade"] == "typed");
  CHECK_FALSE(plan(yaml, {"capacity.rps=7.9"}).found("capacity-refuted"));
  for (const Strings& typed :
       {Strings{"capacity.rps=8"}, {"capacity.output_tps=2500"}, {"capacity.rps=9", "replica.gpu=h100"}}) {
    CHECK(plan(yaml, typed).found("capacity-refuted"));
    CHECK(plan(yaml, typed).code == kAnswerIsNo);
  }
  CHECK_FALSE(plan(yaml, {"capacity.rps=9", "replica.gpu=B200"}).found("capacity-refuted"));
  CHECK_FALSE(plan(yaml, {"capacity.rps=9", "replica.gpus=2"}).found("capacity-refuted"));
  CHECK_FALSE(plan(yaml, {"capacity.rps=9", "capacity.basis=throughput"}).found("capacity-refuted"));
  const Ran option = plan(yaml + "cost.gpu_hour: 2\noptions.hopeful.capacity.rps: 9");
  CHECK(option.code == kDone);
  CHECK(option["pools/0/options/hopeful/rank"].is_null());
}

TEST_CASE("an estimate is provisional, has no upper bound for longer prompts, and is never a bold order") {
  const std::string yaml =
      kGradedSlo + kGradedTraffic +
      "as_of: 2026-10-01\ncapacity: {rps: 10, measured_with: {mean_prompt_tokens: 900, mean_output_tokens: 250}}\n";
  CHECK(plan(yaml)["provisional"] == true);
  CHECK(plan(yaml)["totals/replicas"] == 24);
  for (const std::string& text : {yaml, yaml + "pools: {a: {}, b: {}}"}) {
    const Ran ran = capplan({"-"}, text);
    CHECK(ran.says("**Provisional:**"));
    CHECK(ran.says("(24 or more replicas)"));
    CHECK(ran.says("--url URL -o capacity"));
    CHECK_FALSE(ran.says("**Order"));
  }
  CHECK(capplan({"-", "--set", "traffic.mean_prompt_tokens=900"}, yaml).says("| 24 or more |"));
  CHECK(capplan({"-", "--set", "traffic.mean_prompt_tokens=900", "--set", "traffic.mean_output_tokens=500"}, yaml)
            .says("(12 to 24 replicas)"));
  CHECK(plan(yaml, {"traffic.mean_prompt_tokens=990"})["provisional"] == false);

  const Folder folder;
  const Ran check = capplan({"check", folder.write("plan.yaml", yaml), "-"}, "traffic.peak_rps: 200");
  CHECK(check.says("provisional"));
  CHECK_FALSE(check.says("**Order"));
}

TEST_CASE("mixes that vary one length are no help beyond the other") {
  const auto replicas = [](const std::string& other, int prompt, int output) {
    return plan(fmt::format(
        "traffic: {{peak_rps: 100, mean_prompt_tokens: {}, mean_output_tokens: {}}}\ncapacity: {{rps: 10, "
        "measured_with: {{mean_prompt_tokens: 1000, mean_output_tokens: 200}}, other_mixes.x: {{rps: 8, {}}}}}",
        prompt, output, other))["totals/replicas"];
  };
  CHECK(replicas("mean_output_tokens: 400", 1000, 400) == 13);
  CHECK(replicas("mean_output_tokens: 400", 2000, 200) == 20);
  CHECK(replicas("mean_output_tokens: 400", 1500, 400) == 20);
  CHECK(replicas("mean_prompt_tokens: 2000", 2000, 200) == 13);
  CHECK(replicas("mean_prompt_tokens: 2000", 1000, 600) == 30);
}

TEST_CASE("a hit rate from prefix hashes is shown, and credited only when typed") {
  const Folder folder;
  const std::string yaml = "capacity.rps: 1\ntraffic.from: " +
                           folder.write("log.jsonl",
                                        "{\"timestamp\": 0, \"input_length\": 1024, \"hash_ids\": [0, "
                                        "1]}\n{\"timestamp\": 9, \"input_length\": 1536, \"hash_ids\": [0, 1, 2]}");
  CHECK(plan(yaml)["pools/0/demand/prefix_cache_hit"] == 0);
  CHECK(capplan({"-"}, yaml).says("hit rate of 40%"));
  CHECK(plan(yaml, {"traffic.prefix_cache_hit=7%"})["pools/0/demand/prefix_cache_hit"] == 0.07);
}

TEST_CASE("fixed lengths get a warning for a log whose lengths vary, and the next run is a measurement") {
  const Folder folder;
  const auto ran_with = [&](const std::string& log, const std::string& more) {
    return capplan({"-"}, fmt::format("{}traffic.from: {}\ncapacity.from: {}", kGradedSlo, log,
                                      folder.write("run.json", vllm_run(more))));
  };
  const std::string varied = folder.write("varied.csv", log_of(made_up_traffic(1, 5, 100, 0, 0)));
  const std::string even = folder.write("even.csv", log_of({{0, 1000, 14}, {1, 1000, 14}, {3, 1000, 14}}));
  CHECK(ran_with(varied, R"("input_lens": [1000, 999, 1001])").says("fixed-lengths"));
  CHECK(ran_with(varied, R"("dataset_name": "random")").says("fixed-lengths"));
  CHECK_FALSE(ran_with(varied, R"("input_lens": [1000, 999, 1001])").says("Next, run"));
  CHECK_FALSE(ran_with(varied, R"("input_lens": [100, 2500, 400])").says("fixed-lengths"));
  CHECK_FALSE(ran_with(even, R"("input_lens": [1000, 999, 1001])").says("fixed-lengths"));
  CHECK(ran_with(even, R"("input_lens": [1000, 999, 1001])").says("Next, run the benchmark at 6 requests/s"));
}

TEST_CASE("closed loops give a table and an estimate, which a plan takes only when it says so") {
  // P(N ≥ 1) = 1 − e^−L; and half of χ² at 0.001 with 20 degrees of freedom, 5.921.
  CHECK(poisson_mean_for_tail(1, 0.001) == Approx(-std::log(0.999)));
  CHECK(poisson_mean_for_tail(10, 0.001) == Approx(5.921 / 2).epsilon(1e-3));
  const Folder folder;
  const std::string runs = folder.write(
      "closed.csv",
      "concurrency,achieved_rps,completed,failed,mean_prompt_tokens,mean_output_tokens,p99_ttft_ms,p99_tpot_ms\n"
      "4,2,900,0,1800,250,300,20\n10,4,900,0,1800,250,900,44\n32,6,900,0,1800,250,3000,75\n");
  const Ran ran = capplan_json({"capacity", runs, "--ttft", "1s", "--tpot", "50ms"});
  CHECK(ran.code == kAnswerIsNo);
  CHECK(ran["capacity_rps"].is_null());
  CHECK(ran.number("estimated_rps") == Approx(5.921 / 2 * 4 / 10).epsilon(1e-3));
  CHECK(ran["closed_runs/2/verdict"] == "fail");
  const std::string yaml = kGradedSlo + kGradedTraffic + "capacity.from: " + runs;
  CHECK(plan(yaml).says("capacity.allow_closed_loop"));
  CHECK(plan(yaml).code == kAnswerIsNo);
  CHECK(plan(yaml, {"capacity.allow_closed_loop=true"})["totals/replicas"] == 102);
  CHECK(plan(yaml, {"capacity.allow_closed_loop=true"})["provisional"] == true);
}

TEST_CASE("a load test needs no capacity, and spans the range of an estimate") {
  const std::string yaml = kGradedSlo + kGradedTraffic;
  for (const std::string& text : {yaml, yaml + "capacity.from: not-yet.json"}) {
    const Ran ran = capplan({"export", "-", "load-test"}, text);
    CHECK((ran.says("--request-rate 0.5 ") && ran.says("--request-rate 32 ") && ran.says("cannot show")));
  }
  // Answers five times as long: between 2 and 10 requests/s. 2 × 1.5⁴ is the first step past 10.
  const std::string estimated =
      "capacity: {rps: 10, measured_with: {mean_prompt_tokens: 1800, mean_output_tokens: 50}}";
  CHECK(capplan({"export", "-", "load-test"}, yaml + estimated).says("--request-rate 10.2 "));
}

}  // namespace capplan::test
