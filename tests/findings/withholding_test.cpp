// Each reason to withhold an order, and what settles it.
#include "rollups.h"

namespace capplan::test {
namespace {

struct WithheldPlan {
  std::string code;
  std::string yaml;
  Strings settled_by;  ///< assignments that answer the question; without any, the plan accepts the finding
  std::string mended;  ///< the plan to settle it in, where that takes an edit
};

const std::string kTypedTraffic = "traffic: {peak_rps: 100, mean_prompt_tokens: 1000, mean_output_tokens: 200}\n";
const std::string kTypedRate =
    "capacity: {rps: 10, measured_with: {mean_prompt_tokens: 1000, mean_output_tokens: 200}}\n";
const std::string kSweep = "slo: {ttft: 1s, tpot: 60ms, percentile: 99}\ncapacity.from: sweep.csv\n";

void write_evidence(const Folder& folder) {
  folder.write("week.csv", week_csv("2026-09-30"));
  folder.write("hours.csv", rollup_csv("2026-09-30", 276, 300, [](Count i) { return Step{20.0 + i % 3}; }));
  folder.write("days.csv", rollup_csv("2026-09-30", 14, 86400, [](Count i) { return Step{20.0 + i % 3}; }));
  folder.write("growing.csv", rollup_csv("2026-09-30", Count{16} * 168, 3600,
                                         [](Count i) { return Step{(50.0 + i % 3) * std::pow(1.1, i / 730.0)}; }));
  folder.write("huge.csv", week_csv("2026-09-30", 100, {20, 1'000'000'000}));
  folder.write(
      "sweep.csv",
      "model,gpu,gpus,offered_rps,completed,failed,mean_prompt_tokens,mean_output_tokens,p99_ttft_ms,p99_tpot_ms\n"
      "Llama-3.1-8B-FP8,H100,8,10,6000,0,1000,200,800,30\nLlama-3.1-8B-FP8,H100,8,11,6600,0,1000,200,3000,30\n");
  folder.write("lucky.csv",
               "offered_rps,completed,failed,p99_ttft_ms,p99_tpot_ms\n5,3000,0,4000,30\n20,12000,0,800,30\n");
  std::string models = "time,model,rps\n";
  for (Count step = 0; step < 300; ++step) {
    for (const char* model : {"a", "b", "c"})
      models += fmt::format("{},{},{}\n", 1'790'000'100 + step * 300, model, 5 + step % 3);
  }
  folder.write("models.csv", models);
}

std::vector<WithheldPlan> withheld_plans() {
  const std::string two_pools = kTypedTraffic + kTypedRate + "pools: {a: {}, b: {}}\n";
  const std::string small_cache = "slo: {ttft: 1s, tpot: 60ms}\nreplica.kv_tokens: 60k\ncapacity.rps: 10\n";
  return {
      {"short-log", kTypedRate + "traffic.from: hours.csv"},
      {"coarse-series", kTypedRate + "traffic.from: days.csv", {"traffic.burst=2"}},
      {"growth-unstated", kTypedRate + "traffic.from: growing.csv", {"factors.monthly_growth=0%"}},
      {"log-doubtful",
       "capacity.rps: 1M\ntraffic.from: huge.csv",
       {"accept.log-doubtful=it is so", "traffic.from=week.csv"}},
      {"replay-over-capacity", kTypedRate + "traffic: {from: week.csv, peak_rps: 70}"},
      {"peak-below-log", kTypedRate + "traffic: {from: week.csv, peak_rps: 70}\nfactors.redundancy: 2N"},
      {"peak-below-mean", two_pools + "pools.a.traffic.mean_rps: 120"},
      {"traffic-unplanned",
       kTypedRate + "traffic.from: models.csv\npools: {a: {traffic.where.model: a}, b: {traffic.where.model: b}}"},
      {"counted-in-each-pool", two_pools + "fleet.in_service: {value: 10, reason: the inventory}"},
      {"benchmark-differs", kTypedTraffic + kSweep + "replica.gpu: L4", {"replica.gpu=H100"}, kTypedTraffic + kSweep},
      {"benchmark-differs",
       kTypedTraffic + kSweep + "replica.gpus: 4",
       {"replica.gpus=8"},
       kTypedTraffic + kSweep + "replica.gpus: 8"},
      {"models-differ",
       kTypedTraffic + kSweep + "model.name: Llama-3.1-70B",
       {"model.name=Llama-3.1-8B"},
       kTypedTraffic + kSweep},
      {"models-differ",
       kTypedTraffic + kSweep + "model.weight_dtype: bf16",
       {"model.weight_dtype=fp8"},
       kTypedTraffic + kSweep},
      {"sweep-not-monotonic", kTypedTraffic + replace_all(kSweep, "sweep", "lucky")},
      {"capacity-not-remeasured",
       two_pools + "replica.gpu: H100\npools.b.replica.gpu: L40S",
       {"pools.b.capacity.rps=3"}},
      {"context-too-short", kTypedTraffic + kTypedRate + "replica.max_context: 1100", {"replica.max_context=1200"}},
      {"kv-bound", kTypedTraffic + small_cache, {"capacity.mean_ttft=900ms", "capacity.mean_tpot=50ms"}},
      {"mix-mismatch",
       kTypedRate + "traffic: {peak_rps: 50, mean_prompt_tokens: 10000, prefix_cache_hit: 90%, mean_output_tokens: "
                    "200}\ncapacity.measured_with.prefix_cache_hit: 0%",
       {"capacity.measured_with={mean_prompt_tokens: 10000, prefix_cache_hit: 90%}"}},
      {"refuted-in-production", kTypedTraffic + kTypedRate + "capacity.refuted_rps: 8", {"capacity.rps=7"}},
      {"made-up-figures",
       capplan({"init", "--set", "capacity.rps=5", "--set", "traffic.peak_rps=90"}).out,
       {"traffic={mean_rps: 12, mean_prompt_tokens: 900, mean_output_tokens: 100}"}}};
}

}  // namespace

TEST_CASE("an order is withheld in one way for every reason, until the question is settled") {
  const Folder folder;
  write_evidence(folder);
  for (const WithheldPlan& one : withheld_plans()) {
    INFO(one.code << "\n" << one.yaml);
    const std::string path = folder.write("plan.yaml", one.yaml);
    const Ran ran = capplan_json({path});
    CHECK(ran.code == 0);
    CHECK(ran["provisional"] == true);
    CHECK(ran["totals/replicas"] > 0);
    CHECK(ran["totals/gpus_to_order"].is_number());
    const Json findings = ran["findings"];
    CHECK(std::any_of(findings.begin(), findings.end(), [&](const Json& found) {
      return found["code"] == one.code && found["withholds_order"] == true;
    }));
    const Ran page = capplan({path, "--brief", "--strict"});
    CHECK(page.code == 1);
    CHECK(page.says("Not ready to sign"));
    CHECK(page.says("Provisional:"));
    CHECK_FALSE(page.says("**Order"));
    CHECK(capplan({"diff", folder.write("signed.json", ran.out), path}).says("No changes"));

    Strings settled = {one.mended.empty() ? path : folder.write("mended.yaml", one.mended)};
    for (const std::string& assignment : one.settled_by)
      settled.insert(settled.end(), {"--set", replace_all(assignment, "week.csv", folder.path("week.csv"))});
    if (one.settled_by.empty()) {
      CHECK(page.says("accept." + one.code));
      settled.insert(settled.end(), {"--set", "accept." + one.code + "=we know"});
      CHECK(capplan(settled).says("**Accepted risk**"));
      CHECK(capplan(settled).says("The plan's reason is \"we know\""));
    }
    CHECK(capplan_json(settled)["provisional"] == false);
  }
}

TEST_CASE("a mild case of a finding only warns") {
  const Folder folder;
  write_evidence(folder);
  folder.write("day.csv", rollup_csv("2026-09-30", 288, 300, [](Count i) { return Step{20.0 + i % 3}; }));
  folder.write("hourly.csv", rollup_csv("2026-09-30", 168, 3600, [](Count i) { return Step{20.0 + i % 3}; }));
  for (const auto& [code, yaml] : std::map<std::string, std::string>{
           {"short-log", "traffic.from: day.csv"},
           {"coarse-series", "traffic.from: hourly.csv"},
           {"counted-in-each-pool", kTypedTraffic + "pools: {a: {}, b: {}}\ncost.extras.staff.per_month: 100"}}) {
    const Ran ran = capplan_json({folder.write("plan.yaml", kTypedRate + yaml)});
    CHECK(ran.found(code));
    CHECK(ran["provisional"] == false);
  }
  // A short log still gives the lengths for a peak that is known otherwise.
  CHECK(capplan_json({folder.write("plan.yaml",
                                   kTypedRate + "traffic: {from: hours.csv, peak_rps: 90}")})["provisional"] == false);
}

TEST_CASE("only some findings can be accepted, and a diff says that one now is") {
  CHECK(plan(kSmallPlan + "accept.mix-mismatch: fine").says("cannot be accepted"));
  CHECK(plan(kSmallPlan + "accept.short-logs: fine").says("no finding has this code"));
  const Folder folder;
  const Ran diff =
      capplan_json({"diff", folder.write("old.yaml", kSmallPlan), "-"}, kSmallPlan + "accept.short-log: fine");
  CHECK(diff["weakened/0/key"] == "accept.short-log");
}

TEST_CASE("a plan and a starter take their GPUs from the benchmark") {
  const Folder folder;
  write_evidence(folder);
  const Ran ran = capplan_json({folder.write("plan.yaml", kTypedTraffic + kSweep)});
  CHECK(ran["totals/gpus"] == 80);
  CHECK(ran["gpu_types/0/name"] == "H100");
  CHECK(ran["provisional"] == false);
  REQUIRE(capplan({"init", folder.path("week.csv"), folder.path("sweep.csv"), "-o", folder.path("new.yaml")}).code ==
          0);
  CHECK(capplan_json({folder.path("new.yaml")})["totals/gpus"] == 88);  // with one spare
}

TEST_CASE("the share of a log's requests past the context limit is held against the SLO") {
  const Folder folder;
  std::string log = "time,prompt_tokens,output_tokens\n";
  for (int i = 0; i < 1000; ++i)
    log += fmt::format("{},{},100\n", 1'790'000'000 + i * 97 + i * i % 7, i % 50 == 0 ? 9000 : 500);
  folder.write("log.csv", log);
  const std::string path =
      folder.write("plan.yaml", "traffic.from: log.csv\ncapacity.rps: 1\nreplica.max_context: 4096");
  CHECK(capplan_json({path, "--set", "slo.attainment=99%"}).found("context-too-short"));
  CHECK_FALSE(capplan_json({path, "--set", "slo.attainment=95%"}).found("context-too-short"));
}

TEST_CASE("a log of which a large share is not demand says so") {
  std::string log = "time,path,prompt_tokens\n";
  for (int i = 0; i < 100; ++i)
    log += fmt::format("{},{}\n", 1'790'000'000 + i * 7 + i % 3, i % 2 == 0 ? "/v1/completions,50" : "/health,");
  CHECK(capplan_json({"profile", "-"}, log).found("rows-left-out"));
}

}  // namespace capplan::test
