// The what-ifs of a measured plan, against the fleets that the plain engine really needs for the changed traffic.
#include "capplan/util/show.h"
#include "measure/talks.h"

namespace capplan::test {
namespace {

constexpr const char* kPricedAndSticky = "fleet.router: sticky\nreplica.gpu: T4\ncost.gpu_hour: 1\n";

void check_simulated_size(const Json& row, Count needed) {
  INFO("needs " << needed << ": " << row.dump());
  CHECK(std::abs(row["replicas"].get<double>() - needed) <= std::max(1.0, 0.2 * needed));
}

/// Returns what the plain engine needs for the talks with longer requests.
Count find_need_of_longer(Talks& talks, Count prompt_factor, Count output_factor) {
  const std::vector<TrueRequest> original = talks.traffic;
  for (TrueRequest& request : talks.traffic) {
    request.prompt *= prompt_factor;
    request.output *= output_factor;
    for (PrefixSpan& span : request.spans) span = {span.prefix, span.start * prompt_factor, span.end * prompt_factor};
  }
  const Count needed = talks.find_need(Router::kSticky);
  talks.traffic = original;
  return needed;
}

}  // namespace

TEST_CASE("the rows and the alternatives of a measured plan are what the changed traffic needs", "[slow]") {
  Talks talks(kPricedAndSticky);
  talks.measure();
  const Ran ran = plan(talks.yaml);
  REQUIRE(ran["provisional"] == false);
  CHECK(plan(talks.yaml).out == ran.out);

  check_simulated_size(ran["pools/0/sensitivity/output-x2"], find_need_of_longer(talks, 1, 2));
  check_simulated_size(ran["pools/0/alternatives/router:least-busy"], talks.find_need(Router::kLeastBusy));
  check_simulated_size(ran["pools/0/alternatives/router:cache-aware"], talks.find_need(Router::kCacheAware));
  talks.fleet.engine.kv_tokens /= 2;
  check_simulated_size(ran["pools/0/alternatives/kv-pool-halved"], talks.find_need(Router::kSticky));
  talks.fleet.engine = kTalkEngine;

  CHECK(ran["pools/0/sensitivity/output-x2/method"] == "simulated");
  CHECK(ran["pools/0/sensitivity/peak+30/method"] == "arithmetic");
  CHECK(ran["pools/0/alternatives/kv-pool-x2/method"] == "extrapolated");
  CHECK(ran["pools/0/alternatives/router:sticky/replicas"] == ran["totals/replicas"]);
  CHECK(ran["pools/0/alternatives/router:least-busy/prefix_cache_hit"] < ran["pools/0/demand/prefix_cache_hit"]);
  CHECK(ran["pools/0/sensitivity/latency-30/replicas"] >= ran["pools/0/sensitivity/latency+30/replicas"]);

  // A scenario and --set ask the same question as the row, and no order rests on the answer.
  const std::string longer = show::exact(2 * ran.number("pools/0/demand/mean_output_tokens"));
  const Json row = ran["pools/0/sensitivity/output-x2"];
  const Ran asked = plan(talks.yaml, {"traffic.mean_output_tokens=" + longer});
  CHECK(std::abs(asked.number("totals/replicas") - row["replicas"].get<double>()) <= 1);
  CHECK((asked["provisional"] == true && asked.found("simulated-capacity") && !asked.found("mix-mismatch")));
  CHECK(asked["pools/0/capacity/grade"] == "simulated");

  const Ran variants = plan(talks.yaml + "scenarios: {long: {traffic.mean_output_tokens: " + longer +
                            "}, dear: {cost.gpu_hour: 2}, other: {replica.gpu: L4}}\n"
                            "options.plain.fleet.router: least-busy");
  CHECK(variants["provisional"] == false);
  CHECK(variants["pools/0/sensitivity/long/replicas"] == row["replicas"]);
  CHECK(variants["pools/0/sensitivity/dear/method"] == "arithmetic");
  CHECK((variants["pools/0/sensitivity/other/method"] == "arithmetic" && variants.found("capacity-not-remeasured")));
  CHECK(variants["pools/0/options/plain/replicas"] == ran["pools/0/alternatives/router:least-busy/replicas"]);
  CHECK(variants["pools/0/options/plain/rank"].is_null());

  // Shorter prompts in the file keep the measured rate. A smaller pool does not, unless it is as good.
  const std::string shorter = "traffic.mean_prompt_tokens: 2000";
  CHECK(plan(talks.yaml + shorter)["pools/0/capacity/derated_rps"] == ran["pools/0/capacity/derated_rps"]);
  CHECK(plan(talks.yaml, {replace_all(shorter, ": ", "=")})["totals/replicas"] < ran["totals/replicas"]);
  CHECK(plan(talks.yaml + "replica.kv_tokens: 20000").found("simulated-capacity"));
  CHECK(plan(talks.yaml + "replica.kv_tokens: 79000")["provisional"] == false);
  CHECK(plan(talks.yaml + "replica.kv_offload: {size: 80GiB, rate: 0.05GB/s}").found("simulated-capacity"));
  CHECK(plan(talks.yaml + "scenarios.small.replica.kv_memory: 1GB").says("or set replica.kv_tokens"));
  CHECK(plan(talks.yaml, {"slo.ttft=2s"})["provisional"] == false);
}

TEST_CASE("triggers follow the simulation, and a saved plan has them without its log", "[slow]") {
  Talks talks(std::string(kPricedAndSticky) + "factors.forecast_error: 50%\n");
  talks.measure();
  const Ran ran = plan(talks.yaml);
  const Json trigger = ran["pools/0/triggers/traffic.mean_output_tokens"];
  CHECK(trigger["simulated"] == true);

  // These answers are a small part of the work, so they may grow far more than the fleet's room of 50%.
  const double planned = ran.number("pools/0/demand/mean_output_tokens");
  const Count factor = round_down(trigger["above"].get<double>() / planned);
  CHECK(factor >= 2);
  CHECK(find_need_of_longer(talks, 1, factor) <= ran.number("totals/replicas"));

  const std::string rules = capplan({"export", "-", "prometheus-rules"}, talks.yaml).out;
  const std::string signed_plan = talks.folder.write("signed.json", ran.out);
  const Ran asked = plan(talks.yaml, {"fleet.router=least-busy"});
  const std::string asked_plan = talks.folder.write("asked.json", asked.out);
  const Ran longer = plan(talks.yaml, {"traffic.mean_prompt_tokens=9000"});
  const std::string longer_plan = talks.folder.write("longer.json", longer.out);
  std::filesystem::remove(talks.folder.path("log.jsonl"));
  std::filesystem::remove(talks.folder.path("capacity.json"));

  CHECK(capplan({"export", signed_plan, "prometheus-rules"}).out == rules);
  const Ran check =
      capplan_json({"check", signed_plan, "-"}, fmt::format("traffic.mean_output_tokens: {}", 1.9 * planned));
  CHECK(check["pools/0/rows/traffic.mean_output_tokens/verdict"] == "drift");
  const Ran diff = capplan_json({"diff", signed_plan, asked_plan});
  REQUIRE(diff["causes"].size() == 1);
  CHECK(diff["causes/fleet.router/replicas"] == asked.number("totals/replicas") - ran.number("totals/replicas"));
  for (const Ran& text : {capplan({"diff", signed_plan, longer_plan}), capplan({"diff", longer_plan, signed_plan})}) {
    CHECK_FALSE(text.says("If the capacity is lowered"));
  }
  CHECK(capplan({"diff", signed_plan, asked_plan}).says(", based on a simulation"));

  // The plan for another router expects that router's hits, and a check keeps its rate.
  CHECK(asked["pools/0/demand/prefix_cache_hit"] == ran["pools/0/alternatives/router:least-busy/prefix_cache_hit"]);
  const Ran kept =
      capplan_json({"check", asked_plan, "-"}, fmt::format("traffic.mean_output_tokens: {}", 0.99 * planned));
  CHECK(kept["pools/0/replan/replicas"] == asked["totals/replicas"]);
}

TEST_CASE("page one names a better router, and rough figures never look firm", "[slow]") {
  Talks talks("fleet.router: least-busy\nreplica.gpu: T4\n");
  talks.measure({.max_context = 14'000});
  const Ran text = capplan({"-"}, talks.yaml);
  CHECK(text.out.find("simulated; measure it first") < text.out.find("## Workings"));
  CHECK(text.says("Twice the KV cache: the KV cache is larger"));

  const Ran ran = plan(talks.yaml);
  CHECK(ran["pools/0/sensitivity/traffic-x1.5/method"] == "simulated");
  CHECK(ran["pools/0/sensitivity/prompt-x2/method"] == "extrapolated");
  CHECK(has(ran["pools/0/sensitivity/prompt-x2/extrapolation"].get<std::string>(), "limit of 14,000 tokens"));
  CHECK(
      capplan({"-", "--set", "replica.kv_tokens=200000"}, talks.yaml).says("**Provisional:** the plan needs roughly"));

  // Without a model, the rows stay bounds, and the report says why.
  talks.yaml = replace_all(talks.yaml, "least-busy", "sticky");
  talks.measure({.seconds = 20 * kTalkWindow, .has_model = false});
  CHECK(plan(talks.yaml)["pools/0/sensitivity/output-x2/method"] == "estimated");
  CHECK(plan(talks.yaml)["pools/0/alternatives"].empty());
  CHECK(capplan({"-"}, talks.yaml)
            .says("No row is simulated, because the measurement has no performance model of the replica, since the "
                  "test says so"));
  CHECK(capplan({"simulate", "-"}, talks.yaml).says("since the test says so"));
}

TEST_CASE("a cache in CPU memory is simulated as an option, and found where it is there", "[slow]") {
  Talks talks(kPricedAndSticky, {.sessions = true},
              {.sessions_a_second = 1.6,
               .turns = 10,
               .think_seconds = 10,
               .first_prompt = 6000,
               .added_tokens = 200,
               .output = 12,
               .longest_prompt = 12'000});
  CHECK(talks.measure().outcome.record.simulation.value().engine.offload_tokens == 0);
  // The pool of 80,000 tokens stands for a T4's 14.56 GiB, so this has six times as many, and copies each in 10 µs.
  const std::string offload = "replica.kv_offload: {size: 87.36GiB, rate: 19.5GB/s}";
  const Ran without = plan(talks.yaml + "options.offload: {" + offload + "}");
  talks.fleet.engine.offload_tokens = 480'000;
  talks.fleet.engine.seconds_per_loaded_token = 1e-5;
  const Count needed = talks.find_need(Router::kSticky);
  CHECK(needed < 0.8 * without.number("totals/replicas"));
  check_simulated_size(without["pools/0/options/offload"], needed);

  const simulate::EngineModel found =
      talks.measure({.seconds = 12 * kTalkWindow}).outcome.record.simulation.value().engine;
  CHECK((found.offload_tokens > 100'000 && found.offload_tokens <= 480'000));
  CHECK(found.times.per_loaded_token == Approx(1e-5).epsilon(0.2));
  const Ran with = plan(talks.yaml + offload);
  CHECK(with["provisional"] == false);
  CHECK((with.number("totals/replicas") >= needed && with["totals/replicas"] < without["totals/replicas"]));
  CHECK(with["pools/0/alternatives/no-kv-offload/replicas"] > with["totals/replicas"]);

  CHECK(plan(kSmallPlan + offload).says("add model.from, or at least replica.gpu"));
  CHECK(plan(kSmallPlan + "replica.gpu: T4\ncost.gpu_hour: 1\noptions.more: {" + offload +
             "}")["pools/0/options/more/ruled_out"] == "capacity not measured");
}

TEST_CASE("capplan simulate shows a fleet as the plain engine would serve it", "[slow]") {
  Talks talks(kPricedAndSticky);
  talks.measure();
  const auto simulate = [&](Strings flags) {
    flags.insert(flags.begin(), {"simulate", "-"});
    return capplan_json(flags, talks.yaml);
  };
  const Ran planned = simulate({});
  CHECK((planned.code == 0 && planned["meets_slo"] == true && planned["findings"].empty()));
  CHECK(planned["replicas"] == plan(talks.yaml)["totals/replicas"]);
  CHECK(planned["ttft/p50"] < planned["ttft/p99"]);
  CHECK(planned["over_time"].size() == 10);

  const double from = pool_to_measure(talks.yaml).profile->peak_start - kTrafficStart;
  const Ran plain = simulate({"--replicas", "5", "--set", "fleet.router=round-robin", "--strict"});
  const double attainment =
      true_attainment(kTalkEngine, {5, Router::kRoundRobin}, talks.traffic, {from, from + kTalkWindow, 2, 0.15});
  CHECK((plain.code == 1 && plain.found("fleet-short")));
  CHECK(plain.number("windows/0/attainment") == Approx(attainment).margin(0.1));
  CHECK(simulate({"--set", "fleet.router=least-busy"})["replicas"] ==
        plan(talks.yaml, {"fleet.router=least-busy"})["totals/replicas"]);
  CHECK(simulate({"--set", "model.max_context=2000"}).found("context-too-short"));
  CHECK(simulate({"--replicas", "1"})["over_time/9/waiting"] > 10);
  CHECK(simulate({"--replicas", "1000000"})["simulated_replicas"] == 4096);
  CHECK(capplan({"simulate", "-", "--format", "html"}, talks.yaml).says("KV cache use, fullest replica"));
  CHECK(capplan({"simulate", "-"}, kSmallPlan).says("capplan estimate PLAN"));
}

TEST_CASE("a little traffic has what-ifs, a trial and an estimate too") {
  // This is small enough for the sanitizers.
  const Folder folder;
  const std::string yaml = fmt::format(
      "slo: {{ttft: 2s, tpot: 150ms, attainment: 90%}}\ncapacity.from: {}\nfleet.router: sticky\nreplica.gpu: T4\n"
      "traffic: {{window: 30s, from: {}}}\n",
      folder.path("capacity.json"),
      folder.write(
          "log.jsonl",
          write_json_log(
              make_up_sessions(
                  {.sessions_a_second = 0.2, .turns = 5, .think_seconds = 4, .first_prompt = 3000, .output = 12}, 1,
                  120),
              {.sessions = true})));
  SimulatedFleet fleet(kTalkEngine, 1);
  folder.write("capacity.json", measure_on(fleet, pool_to_measure(yaml), {.seconds = 180}).json);
  CHECK(plan(yaml + "scenarios.long.traffic.mean_output_tokens: 30")["pools/0/sensitivity/long/method"] == "simulated");
  CHECK(capplan_json({"simulate", "-", "--replicas", "2"}, yaml)["meets_slo"] == true);
  CHECK(capplan_json({"estimate", "-", "--model", "Llama 8B", "--gpu", "H100", "--gpus", "1"}, yaml)["gpus_low"] == 1);
}

}  // namespace capplan::test
