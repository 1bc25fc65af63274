// Tests of whole plans with several pools, options and ranges, through the command.
#include "support.h"

namespace capplan::test {

TEST_CASE("a pool's result is that of the same inputs planned alone") {
  Random random(9);
  for (int i = 0; i < 10; ++i) {
    const Strings plans = {random.plan(), random.plan(), random.plan()};
    std::string together = "as_of: 2026-10-01\npools:";
    for (size_t k = 0; k < plans.size(); ++k)
      together += fmt::format("\n  p{}:{}", k, replace_all(plans[k].substr(plans[k].find('\n')), "\n", "\n    "));
    const Json all = plan(together).json();
    double gpus = 0;
    for (size_t k = 0; k < plans.size(); ++k) {
      Json alone = plan(plans[k])["pools/0"];
      alone["name"] = fmt::format("p{}", k);
      CHECK(all["pools"][k] == alone);
      gpus += alone["sizing"]["gpus"].get<double>();
    }
    CHECK(all["totals"]["gpus"] == gpus);
  }
}

TEST_CASE("a prefill pool adds cost and no requests and holds only prompts") {
  const Ran ran = plan(
      "traffic: {peak_rps: 20, mean_rps: 10, mean_prompt_tokens: 1000, mean_output_tokens: 100}\ncost.gpu_hour: 3.6\n"
      "capacity: {mean_ttft: 500ms, mean_tpot: 10ms}\n"
      "pools: {p: {capacity: {phase: prefill, rps: 10}}, d: {capacity: {phase: decode, rps: 5}}}");
  CHECK(ran.number("totals/cost_per_1k_good_requests") == Approx(0.6));
  CHECK(ran["pools/p/kv/tokens_in_flight"] == 5000);
  CHECK(ran["pools/p/sensitivity/output-x2/replicas"] == 2);
  CHECK(ran["pools/d/sensitivity/output-x2/replicas"] == 8);
}

TEST_CASE("options are ranked by the cost of a good request") {
  const Ran ran = plan(
      "traffic: {peak_rps: 40, mean_rps: 20}\ncapacity.rps: 10\ncost.gpu_hour: 3\noptions:\n"
      "  faster: {capacity.rps: 20, cost.gpu_hour: 5}\n"
      "  worse: {capacity.rps: 40, cost: {gpu_hour: 7, quality: 50%}}\n"
      "  guessed: {replica.gpu: L4, cost.gpu_hour: 1}\n"
      "  small: {capacity.rps: 50, replica.gpu: L4, model.weights: 99GB}\n");
  CHECK(ran.code == kDone);
  CHECK(ran["pools/0/options/faster/rank"] == 1);
  CHECK(ran["pools/0/options/worse/rank"] == 3);
  CHECK(ran["pools/0/options/guessed/ruled_out"] == "capacity not measured");
  CHECK(ran["pools/0/options/small/ruled_out"] == "does not fit");
  CHECK(ran["pools/0/break_even_gpu_hour"] == 2.5);  // four GPUs for the winner's 10 an hour
}

TEST_CASE("other mixes count only for the deployment and the lengths that they were measured on") {
  const std::string yaml =
      "traffic: {peak_rps: 100, mean_prompt_tokens: 500, mean_output_tokens: 100}\n"
      "capacity: {rps: 10, measured_with: {mean_prompt_tokens: 1000, mean_output_tokens: 200}}\n"
      "capacity.other_mixes.half: {rps: 20, mean_prompt_tokens: 500, mean_output_tokens: 100}\n";
  CHECK(plan(yaml)["totals/replicas"] == 5);
  CHECK(plan(yaml + "options.small: {replica.gpu: L4, capacity.rps: 2}")["pools/0/options/small/replicas"] == 50);
  CHECK(plan(yaml + "capacity.other_mixes.long: {rps: 1, mean_prompt_tokens: 4000}")
            .found("mix-mismatch"));  // linear work gives 2.5 at least
}

TEST_CASE("a delivery that comes too late is bridged") {
  const Ran ran = plan(
      "as_of: 2026-10-01\ntraffic.peak_rps: 100\ncapacity.rps: 10\nfactors: {monthly_growth: 5%, horizon_months: 6}\n"
      "fleet: {in_service: 11, lead_time: 4w, on_order.late: {replicas: 10, arrives: 2027-09-01}}");
  CHECK(ran.found("delivery-too-late"));
  for (const Json& month : ran["pools/0/schedule"]) CHECK(month["in_service"] >= month["needed"]);
}

TEST_CASE("an amount that every pool inherits is pointed out") {
  for (const std::string key :
       {"cost.extras.staff.per_month: 9", "fleet.on_order.a: {replicas: 1, arrives: 2026-11-01}"}) {
    const std::string yaml = kSmallPlan + "as_of: 2026-10-01\n";
    CHECK(plan(yaml + key + "\npools: {a: {}, b: {}}").found("counted-in-each-pool"));
    CHECK_FALSE(plan(yaml + "pools: {a: {" + key + "}, b: {}}").found("counted-in-each-pool"));
  }
}

TEST_CASE("a passing event is sized with the growth up to its end") {
  const Ran ran = plan(
      "as_of: 2026-10-01\ntraffic.peak_rps: 100\ncapacity.rps: 1\nfactors: {monthly_growth: 10%, horizon_months: 6}\n"
      "events: {up: {date: 2026-11-01, scale: 2}, down: {date: 2026-12-01, scale: 0.5}}");
  CHECK(ran["totals/replicas"] == 243);  // 200 × 1.1 ^ (61 / 30.4375) is 242.1
}

TEST_CASE("a range on the price alone claims no chance of holding") {
  const Ran ran = capplan({"-"}, kSmallPlan + "cost.gpu_hour: {value: 3, low: 2, high: 5}");
  CHECK_FALSE(ran.says("chance"));
  CHECK(ran.says("Nine times in ten, the fleet costs"));
}

TEST_CASE("risk agrees with closed forms within one point") {
  const auto normal = [](double z) { return 0.5 * std::erfc(-z / std::sqrt(2.0)); };
  Random random(10);
  for (int i = 0; i < 6; ++i) {
    const double rate = random.real(5, 15);
    const double deviation = random.real(5, 20);
    const double carried = std::ceil(100 / rate) * rate;
    const std::string peak = fmt::format("traffic.peak_rps: {{value: 100, low: {}, high: {}}}\n",
                                         100 - 1.644854 * deviation, 100 + 1.644854 * deviation);
    const Ran one = plan(peak + fmt::format("capacity.rps: {}", rate));
    CHECK(one.number("pools/0/risk/chance_holds") == Approx(normal((carried - 100) / deviation)).margin(0.01));
    CHECK(one.number("pools/0/risk/replicas_p90") == std::ceil((100 + 1.281552 * deviation) / rate));
    // The fleet's capacity less the peak is normal too.
    const Ran two = plan(peak + fmt::format("capacity.rps: {{value: {}, low: {}, high: {}}}", rate,
                                            rate * (1 - 0.0328971), rate * (1 + 0.0328971)));
    CHECK(two.number("pools/0/risk/chance_holds") ==
          Approx(normal((carried - 100) / std::hypot(deviation, carried * 0.02))).margin(0.01));
    CHECK(two["pools/0/risk/narrow_first"] == "traffic.peak_rps");
  }
  CHECK(plan("traffic.peak_rps: {value: 100, low: 99, high: 101}\ncapacity.rps: 7\nfactors.forecast_error: 50%")
            ["pools/0/risk/replicas_p50"] == 15);
}

TEST_CASE("the schedule is never short once an order could have arrived") {
  Random random(11);
  for (int i = 0; i < 40; ++i) {
    const std::string yaml = random.plan();
    INFO(yaml);
    const Json all = plan(yaml).json();
    const Json& pool = all["pools"][0];
    for (size_t month = 2; month < pool["schedule"].size(); ++month)
      CHECK(pool["schedule"][month]["in_service"] >= pool["schedule"][month]["needed"]);
    if (pool["order"]["replicas_to_order"] > 0)
      CHECK(all["orders"][0]["replicas"] == pool["order"]["replicas_to_order"]);
  }
}

}  // namespace capplan::test
