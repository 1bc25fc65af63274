// Holdings and failovers in diffs, what-ifs, checks and exports.
#include "random_plan.h"

namespace capplan::test {

TEST_CASE("a diff's causes add up to every total, through a failover too") {
  Random random(24);
  const auto two_regions = [&] {
    RandomPlan both{{RandomPlan::draw(random).pools[0], RandomPlan::draw(random).pools[0]}};
    both.pools[0].fails_over_to = 1;
    both.pools[1].fails_over_to.reset();
    return both.yaml();
  };

  for (int i = 0; i < 4; ++i) {
    const Folder folder;
    const std::string old_plan = two_regions();
    const std::string saved = folder.write("old.json", plan(old_plan).out);
    CHECK(capplan_json({"diff", saved, "-"}, old_plan)["changed"] == false);
    const Json diff = capplan_json({"diff", saved, "-"}, two_regions()).json();
    for (const char* total : {"gpus", "cost_per_month", "bill_per_month", "spend", "commitment", "next_commitment"}) {
      double sum = 0;
      for (const Json& cause : diff["causes"]) {
        sum += cause[total].get<double>();
        CHECK(cause["key"] != "capplan");
      }
      CHECK(sum == Approx(diff["totals"][total]["change"].get<double>()).margin(0.001));
    }
  }
}

TEST_CASE("regions are sized on the peak of their sum, from the plan and from its artifact") {
  Random random(25);
  for (int i = 0; i < 5; ++i) {
    const Folder folder;
    std::string log = "time,region,rps\n";
    double highest = 0;
    for (int hour = 0; hour < 48; ++hour) {
      const Count us = random.whole(1, 100);
      const Count eu = random.whole(1, 100);
      highest = std::max(highest, us * 1.1 + eu * 1.5);
      log += fmt::format("{0},us,{1}\n{0},eu,{2}\n", kPlanDate.seconds() + hour * Count{3600}, us, eu);
    }
    folder.write("log.csv", log);
    const std::string path =
        folder.write("plan.yaml",
                     "capacity.rps: 1\ntraffic.from: log.csv\npools:\n"
                     "  us: {traffic.where.region: us, factors.forecast_error: 10%}\n"
                     "  eu: {traffic.where.region: eu, factors.forecast_error: 50%, fails_over_to: us}\n");
    const Ran ran = capplan_json({path});
    CHECK(ran["pools/us/sizing/failover_replicas"] == std::ceil(highest - 1e-7));
    CHECK(capplan_json({"diff", "-", path}, ran.out)["changed"] == false);
  }
}

const std::string kMixedPlan = R"(as_of: 2026-10-01
traffic: {peak_rps: 50, mean_rps: 20}
capacity.rps: 10
cost.gpu_hour: 3
fleet.holdings.old: {replicas: 12, ends: 2027-05-01, capacity.rps: 5, cost.gpu_hour: 1}
)";

TEST_CASE("what-ifs, risk and alerts see each kind at its own rate and price") {
  const Ran ran = plan(kMixedPlan);
  CHECK(ran["pools/0/sensitivity/capacity-30/replicas_to_order"] == 2);  // 12 × 3.5 + 2 × 7
  CHECK(ran["pools/0/triggers/traffic.peak_rps/above_in_service"] == 60);
  // The contract keeps its price: seven months of it, and five months and a day of the five that replace it.
  CHECK(ran.number("pools/0/sensitivity/price+30/spend") == Approx(730 * (12 * 7 + 5 * 3.9 * (5 + 1.0 / 30))));
  // Twelve carry 50 above a rate of 4.17, which is the fifth percentile.
  CHECK(plan(kMixedPlan, {"fleet.holdings.old.capacity.rps={value: 5, low: 4.1667}"})
            .number("pools/0/risk/chance_holds") == Approx(0.95).margin(0.01));
  CHECK(capplan({"export", "-", "prometheus-rules"}, kMixedPlan).says("} > 60"));
}

TEST_CASE("a check follows the holdings, and the other region") {
  const Folder folder;
  const std::string mixed = folder.write("mixed.yaml", kMixedPlan);
  const auto check = [](const std::string& path, const std::string& actuals) {
    return capplan_json({"check", path, "-"}, actuals);
  };
  const Ran busy = check(mixed, "{as_of: 2026-11-01, traffic.peak_rps: 65, actual.spend: 8760, fleet.in_service: 12}");
  CHECK(busy["pools/0/rows/fleet/verdict"] == "tripped");
  CHECK(busy["pools/0/rows/actual.spend/planned"] == 8760);
  CHECK(check(mixed, "{as_of: 2027-05-01, traffic.peak_rps: 5}")["pools/0/rows/fleet/planned"] == 0);

  const std::string regions = folder.write(
      "regions.yaml",
      "{capacity.rps: 1, traffic.peak_rps: 10, pools: {eu: {fails_over_to: us, fleet.in_service: 15}, us: {}}}");
  const Ran grown = check(regions, "pools.eu.traffic.peak_rps: 14");
  CHECK(grown["pools/us/rows/failover/verdict"] == "tripped");
  CHECK(grown["pools/us/replan/replicas"] == 24);
}

TEST_CASE("a holding's capacity can come from its own benchmark") {
  const std::string path = source_path("examples/from-files/complete.yaml");
  const Ran ran = capplan_json(
      {path, "--set", "capacity.rps=1", "--set", "fleet.in_service=null", "--set",
       "fleet.holdings.a={replicas: 3, capacity.from: " + source_path("examples/from-files/results") + "}"});
  CHECK(ran["pools/0/inputs/fleet.holdings.a.capacity.rps/value"] ==
        capplan_json({path})["pools/0/capacity/measured_rps"]);
}

TEST_CASE("the CSV adds up, and no cell of it is a formula") {
  const Ran ran = capplan({"-", "--format", "csv", "--set",
                           "fleet.holdings.-x={replicas: 1, capacity.rps: 1, replica: {gpu: '=A1,B', gpu_memory: 9GB}}",
                           "--set", "cost={budget_months: 1, extras.staff.per_month: 100}"},
                          kMixedPlan);
  CHECK(ran.out ==
        "month,pool,holding,gpu,gpus,cost,cash,currency\n2026-10-01,default,old,,12,8760.00,8760.00,USD\n"
        "2026-10-01,default,'-x,\"'=A1,B\",1,2190.00,2190.00,USD\n2026-10-01,default,fixed "
        "extras,,0,100.00,100.00,USD\n");
  CHECK(capplan({"-", "--format", "csv"}, kSmallPlan).says("as_of"));
}

TEST_CASE("the gate sees a commitment that a lower month hides") {
  const Folder folder;
  const std::string yaml = kSmallPlan + "cost: {gpu_hour: 3, term_months: 12}";
  const Strings diff = {"diff", folder.write("old.yaml", yaml),
                        folder.write("new.yaml", replace_all(replace_all(yaml, "12", "36"), ": 3,", ": 2,"))};
  const auto with = [&](const std::string& flag, const std::string& limit) {
    Strings arguments = diff;
    arguments.insert(arguments.end(), {flag, limit});
    return capplan(arguments);
  };
  CHECK(with("--max-increase", "0").code == kDone);
  CHECK(with("--max-commitment-increase", "100%").code == kDone);
  CHECK(with("--max-commitment-increase", "105k").says("the commitment rises by $105,120"));
}

}  // namespace capplan::test
