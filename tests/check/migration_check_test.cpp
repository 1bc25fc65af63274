// What becomes of a migration's orders when they are late, checked, or shared with other pools.
#include "support.h"

namespace capplan::test {
namespace {

const std::string kOneCluster = R"(as_of: 2026-10-01
factors.horizon_months: 9
capacity.rps: 10
cluster: main
clusters.main: {gpus_per_node: 1, lead_time: 8w}
)";

/// The new cluster has nothing yet, and needs its first node on 2 March. Its order is thus due on 4 January.
const std::string kTwoClusters = R"(as_of: 2026-10-01
factors.horizon_months: 9
fleet: {lead_time: 8w, gpus_per_node: 1}
clusters: {h: {holdings.a.nodes: 10}, b: {gpu: B200}}
pools:
  old: {cluster: h, traffic.peak_rps: 100, capacity.rps: 10}
  new: {cluster: b, capacity.rps: 20}
migrations.m: {from: old, to: new, starts: 2027-03-01, ends: 2027-03-29}
)";

const std::string kTwoFleets = R"(as_of: 2026-10-01
factors.horizon_months: 9
fleet.lead_time: 8w
pools:
  old: {fleet.in_service: 10, traffic.peak_rps: 100, capacity.rps: 10}
  new: {capacity.rps: 20}
migrations.m: {from: old, to: new, starts: 2027-03-01, ends: 2027-03-29}
)";

Ran check_migration(const Folder& folder, const std::string& actuals) {
  return capplan_json({"check", folder.path("plan.yaml"), folder.write("actuals.yaml", actuals), "--write"});
}

TEST_CASE("requests keep their growth and forecast error once they are observed in the new pool") {
  const Folder folder;
  const std::string path = folder.write("plan.yaml", kOneCluster + R"(clusters.main.holdings.a.nodes: 24
factors.rounding: once
pools:
  old: {traffic.peak_rps: 100, factors: {monthly_growth: 8%, forecast_error: 20%}}
  new: {replica.gpus: 1}
migrations.m: {from: old, to: new, starts: 2026-10-10, ends: 2026-11-10}
)");
  // In nine months at 8%, and with a fifth on top, a peak of 108 becomes 259, and one of 116.5 becomes 279.
  check_migration(folder, "as_of: 2026-11-01\npools: {old: {traffic.peak_rps: 31.4}, new: {traffic.peak_rps: 76.5}}");
  CHECK(capplan_json({path})["clusters/main/nodes"] == 26);
  check_migration(folder, "as_of: 2026-12-01\npools.new.traffic.peak_rps: 116.5");
  CHECK(capplan_json({path})["clusters/main/nodes"] == 28);
}

TEST_CASE("the month's true peaks of two pools in a migration are not added up") {
  const Folder folder;
  const std::string path = folder.write("plan.yaml", kOneCluster + R"(clusters.main.holdings.a.nodes: 12
pools: {old: {traffic: {peak_rps: 100, mean_rps: 50}}, new: {replica.gpus: 1}}
migrations.m: {from: old, to: new, starts: 2026-10-05, ends: 2026-11-04}
)");
  const Ran ran = check_migration(
      folder, "as_of: 2026-11-01\npools: {old: {traffic: {peak_rps: 100, mean_rps: 30}}, new: {traffic.peak_rps: 90}}");
  CHECK(ran["verdict"] == "ok");
  CHECK(capplan_json({path})["totals/gpus_to_order"] == 0);
}

TEST_CASE("the first order of a fleet that a migration goes to can be overdue, in a plan and in a check") {
  for (const std::string& plan_text : {kTwoClusters, kTwoFleets}) {
    CHECK(!plan(plan_text).found("order-overdue"));
    const Ran late = plan(plan_text, {"as_of=2027-02-01"});
    CHECK((late.found("order-overdue") && late.says("An order placed now arrives on 2027-03-29, 28 days after")));

    const Folder folder;
    folder.write("plan.yaml", plan_text);
    CHECK(check_migration(folder, "as_of: 2027-02-01\npools.old.traffic.peak_rps: 100")["verdict"] == "tripped");
  }
}

TEST_CASE("the report of several clusters can replace itself, and renaming one frees nothing") {
  const Folder folder;
  const std::string path = folder.write("plan.yaml", kTwoClusters);
  for (int time = 0; time < 2; ++time)
    CHECK(capplan({path, "-o", folder.path("plan.md"), "-o", folder.path("plan.html")}).code == 0);

  const std::string renamed = replace_all(replace_all(kTwoClusters, "{h:", "{g:"), "cluster: h", "cluster: g");
  const Ran diff = capplan({"diff", path, folder.write("renamed.yaml", renamed)});
  CHECK((diff.code == 0 && !diff.says("freed")));
}

TEST_CASE("the other pools keep their rounding on the fullest day of a migration") {
  // Each step gives the pool a 6 replicas, where 5 would carry its peak. Early in June, old has 20 and new has 1.
  const Ran ran = plan(kOneCluster + R"(pools:
  old: {traffic.peak_rps: 200}
  new: {capacity.rps: 20}
  a: {traffic.peak_rps: 11, factors: {zones: 3, redundancy: N+1, forecast_error: 20%}}
migrations.m: {from: old, to: new, starts: 2027-06-01, ends: 2027-06-29}
)");
  CHECK((ran["clusters/main/nodes"] == 27 && ran["clusters/main/nodes_to_order"] == 27));
}

TEST_CASE("keys that have no effect on moved requests, or count them twice, withhold the order") {
  CHECK(plan(kTwoFleets, {"factors.monthly_growth=5%"})["provisional"] == false);
  for (const char* assignment : {"pools.new.factors.monthly_growth=5%", "pools.new.traffic.scale=2",
                                 "pools.new.events.x={date: 2027-04-15, scale: 2}", "traffic.peak_rps=100"}) {
    INFO(assignment);
    CHECK(plan(kTwoFleets, {assignment})["provisional"] == true);
  }
  CHECK(plan(kTwoFleets, {"pools.old.traffic.observed_on=2027-03-15"}).says("this date is after as_of"));
  CHECK(capplan({"-"}, kTwoFleets).says("The peak is 100 requests/s (all from other pools)"));
}

TEST_CASE("long requests that move into a pool with a log of short ones raise its mean lengths") {
  const Folder folder;
  folder.write("log.csv",
               "time,requests,prompt_tokens,completion_tokens\n2026-09-30 10:00,6000,1800000,300000\n"
               "2026-09-30 10:05,6000,1800000,300000\n");
  const std::string lengths = "pools.old.traffic: {mean_prompt_tokens: 2100, mean_output_tokens: 20}\n";
  const Ran ran = capplan_json({folder.write("plan.yaml", kTwoFleets + lengths + "pools.new.traffic.from: log.csv")});
  CHECK(ran["pools/new/demand/mean_prompt_tokens"] == 1800);  // 100 requests/s of 2,100, and 20 of 300
  CHECK(ran["pools/new/demand/mean_output_tokens"] == 50);
}

}  // namespace
}  // namespace capplan::test
