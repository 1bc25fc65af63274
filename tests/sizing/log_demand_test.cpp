// The demand that a plan takes from its log: the heaviest window, and growth since the log's end.
#include "capplan/sizing/demand_and_capacity.h"
#include "rollups.h"

namespace capplan::test {
namespace {

const std::string kOnTheLog = R"(as_of: 2026-09-30
traffic.from: log.csv
capacity: {rps: 10, measured_with: {mean_prompt_tokens: 1000, mean_output_tokens: 200}}
)";

Ran plan_on_log(const std::string& csv, const std::string& yaml = kOnTheLog) {
  const Folder folder;
  folder.write("log.csv", csv);
  return capplan_json({folder.write("plan.yaml", yaml)});
}

}  // namespace

TEST_CASE("a fleet is sized on the window that needs the most replicas") {
  CHECK(plan_on_log(week_csv("2026-09-30"))["totals/replicas"] == 10);
  CHECK(plan_on_log(week_csv("2026-09-30", 100, {40, 8000}))["totals/replicas"] == 32);
  CHECK(plan_on_log(week_csv("2026-09-30", 100, {40, 1000, 700}))["totals/replicas"] == 14);
  // Half of the work is in the prompts: 40 × (8 + 1) / 2 / 10.
  CHECK(plan_on_log(week_csv("2026-09-30", 100, {40, 8000}),
                    kOnTheLog + "capacity.prefill_share: 50%")["totals/replicas"] == 18);
  const Ran slightly = plan_on_log(week_csv("2026-09-30", 1000, {1000, 1080}));
  CHECK(slightly["totals/replicas"] == 108);
  CHECK(slightly["provisional"] == false);
  CHECK(plan_on_log(week_csv("2026-09-30", 100, {40, 8000}))["provisional"] == true);
}

TEST_CASE("the size is the most that any step of a random rollup needs") {
  Random random(31);
  for (int i = 0; i < 10; ++i) {
    const double share = random.chance(0.5) ? random.real(0, 1) : -1;
    double most = 0;
    const std::string csv = rollup_csv("2026-09-30", 300, 300, [&](Count /*number*/) {
      const Step step{static_cast<double>(random.whole(10, 900)), random.whole(200, 3000), random.whole(50, 500)};
      const double prompt = step.prompt / 1000.0;
      const double output = step.output / 200.0;
      const double work = share < 0 ? std::max(prompt, output) : share * prompt + (1 - share) * output;
      most = std::max(most, step.rps * std::max(1.0, work) / 10);
      return step;
    });
    const Ran ran = plan_on_log(csv, kOnTheLog + (share < 0 ? "" : fmt::format("capacity.prefill_share: {}", share)));
    CHECK(ran["totals/replicas"] == std::ceil(most - 1e-7));
    CHECK(ran["pools/0/replay/planned/minutes_over"] == 0);
  }
}

TEST_CASE("the replay, a holding, a failover and a check all see the heavy hour") {
  const Folder folder;
  const std::string log = folder.write("log.csv", week_csv("2026-09-30", 100, {40, 8000}));
  const auto run = [&](const std::string& more) { return capplan_json({folder.write("plan.yaml", kOnTheLog + more)}); };
  // Twenty replicas carry the peak of requests, and not that hour.
  const Ran held = run("fleet.holdings.big: {replicas: 10, capacity.rps: 20}");
  CHECK(held["pools/0/replay/held/minutes_over"] == 60);
  CHECK(held["pools/0/order/replicas_to_order"] == 12);

  const Ran regions = run("pools: {us: {}, eu: {fails_over_to: us}}");
  CHECK(regions["pools/us/sizing/replicas"] == 64);
  CHECK(regions["pools/us/replay/failover/minutes_over"] == 0);

  const std::string signed_plan =
      folder.write("signed.yaml", replace_all(kOnTheLog, "from: log.csv", "peak_rps: 100") + "fleet.in_service: 11");
  const Ran check = capplan_json({"check", signed_plan, log});
  CHECK(check["pools/0/rows/fleet/actual"] == 32);
  CHECK(check["verdict"] == "tripped");

  const std::string artifact = folder.write("signed.json", run("").out);
  CHECK(capplan_json({"diff", artifact, folder.path("plan.yaml")})["changed"] == false);
}

TEST_CASE("the replay of a failover adds the other pool's demand") {
  // The plan takes the other pool's word for a peak of 30, and that pool's log reaches 100 when this one does.
  const Ran ran =
      plan_on_log(week_csv("2026-09-30"),
                  kOnTheLog + "pools: {us: {traffic.peak_rps: 90}, eu: {traffic.peak_rps: 30, fails_over_to: us}}");
  CHECK(ran["pools/us/sizing/replicas"] == 12);
  CHECK(ran["pools/us/replay/planned/minutes_over"] == 0);
  CHECK(ran["pools/us/replay/failover/minutes_over"] == 5);
}

TEST_CASE("a window that the measurement replayed is not counted twice") {
  Inputs inputs =
      inputs_from("traffic: {peak_rps: 100, mean_prompt_tokens: 1000, mean_output_tokens: 200}\ncapacity.rps: 10");
  const auto rate = [&] { return compute_demand_and_capacity(inputs).replica_rate->rate(); };
  inputs.traffic.windows = {{1, 1.05, 1}, {0.5, 4, 1}};
  CHECK(rate() == Approx(5));
  inputs.capacity.windows = inputs.traffic.windows;
  CHECK(rate() == 10);
  inputs.traffic.windows[1].prompt = 5;
  CHECK(rate() == Approx(8));
  // A flatter month earns nothing, because the busiest window was not tried at a higher rate.
  inputs.traffic.windows[1].prompt = 1;
  CHECK(rate() == 10);
  CHECK(capplan_json({source_path("tests/fixtures/format-1.1/measured.yaml")})["totals/replicas"] == 16);
}

TEST_CASE("a log's demand is grown from its end to as_of") {
  const std::string growing = kOnTheLog + "factors: {monthly_growth: 10%, horizon_months: 4, rounding: once}\n";
  const Ran old_log = plan_on_log(week_csv("2026-04-01"), growing);
  CHECK(old_log.number("pools/0/demand/peak_rps") == Approx(100 * std::pow(1.1, 182 / 30.4375)));
  CHECK(old_log["totals/replicas"] == 26);
  CHECK(plan_on_log(week_csv("2026-04-01"), growing + "traffic.peak_rps: 110").found("peak-below-log"));
  CHECK(plan_on_log(week_csv("2026-04-01"))["totals/replicas"] == 10);
  // Only the launch after the log's end is still to be added.
  const std::string launches = "events: {a: {date: 2026-03-01, scale: 3}, b: {date: 2026-06-01, scale: 2}}";
  CHECK(plan_on_log(week_csv("2026-04-01"), kOnTheLog + launches)["totals/replicas"] == 20);
}

TEST_CASE("with a log that is newer than as_of, dates count from its end") {
  const std::string yaml =
      kOnTheLog + "factors: {monthly_growth: 10%, horizon_months: 4}\nfleet: {in_service: 12, lead_time: 2w}\n";
  const Ran moved = plan_on_log(week_csv("2026-12-31"), yaml);
  const Ran stated = plan_on_log(week_csv("2026-12-31"), replace_all(yaml, "2026-09-30", "2026-12-31"));
  CHECK(moved["as_of"] == "2026-12-31");
  CHECK(moved["orders"] == stated["orders"]);
  // A peak that was entered for the old date grows to the new one.
  const Ran two =
      plan_on_log(week_csv("2026-12-31"), yaml + "pools: {a: {}, b: {traffic: {from: null, peak_rps: 50}}}");
  CHECK(two.number("pools/b/demand/peak_rps") == Approx(50 * std::pow(1.1, 92 / 30.4375)));
}

}  // namespace capplan::test
