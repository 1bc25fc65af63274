// Page one, the monthly check, the diff and the starter plan, for clusters and migrations.
#include "support.h"

namespace capplan::test {
namespace {

/// Two nodes hold 8 + 4 GPUs.
const std::string kClusterPlan = R"(as_of: 2026-10-01
factors.horizon_months: 3
cluster: main
clusters:
  main:
    gpus_per_node: 8
    lead_time: 4w
    cost: {gpu_hour: 3, term_months: 12}
    holdings:
      old: {nodes: 1, ends: 2026-10-20}  # the trial
      new: {nodes: 2, cost.gpu_hour: 2}
pools:
  a: {traffic.peak_rps: 40, replica.gpus: 2, capacity.rps: 10}
  b: {traffic.peak_rps: 40, capacity.rps: 10}
)";

/// All of 100 requests/s move within November.
const std::string kMigrationPlan = R"(as_of: 2026-10-01
capacity.rps: 10
factors: {horizon_months: 6, rounding: once}
cluster: main
clusters.main: {gpus_per_node: 1, lead_time: 1w, holdings.a.nodes: 11}
pools:
  old: {traffic.peak_rps: 100}
  new: {replica.gpus: 1}
migrations.m: {from: old, to: new, starts: 2026-11-01, ends: 2026-12-01}
)";

Ran check_with(const Folder& folder, const std::string& plan_text, const std::string& actuals,
               const Strings& flags = {}) {
  Strings arguments = {"check", folder.write("plan.yaml", plan_text), folder.write("actuals.yaml", actuals)};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  return capplan_json(arguments);
}

TEST_CASE("page one states a cluster's order in nodes, and the CSV has its spend once") {
  // On 6 November, 9 old replicas and 3 new ones are first more than the 11 nodes. At the end there are 1 and 13.
  const Ran page = capplan({"-", "--brief", "--set", "pools.new.capacity.rps=8", "--set", "clusters.main.gpu=H200",
                            "--set", "cost.gpu_hour=3", "--set", "cost.term_months=12"},
                           replace_all(kMigrationPlan, "2026-12-01", "2026-11-29"));
  INFO(page.out);
  CHECK(page.says("Order 3 nodes of 1 × H200 by 2026-10-29, for 12 months, committing $78,840"));
  CHECK(page.says("from old to new between 2026-11-01 and 2026-11-29"));

  const Ran csv = capplan({"-", "--format", "csv"}, kClusterPlan);
  CHECK(has(csv.out, "2026-11-01,clusters.main,new,,16,23360.00,23360.00,USD\n2026-12-01,"));
}

TEST_CASE("a check orders nodes only when the pools together outgrow the cluster") {
  const Folder folder;
  const Ran room =
      check_with(folder, kClusterPlan, "as_of: 2026-11-01\npools.b.traffic.peak_rps: 80\nactual.spend: 33000");
  CHECK(room["clusters/main/rows/nodes/actual"] == 2);
  CHECK(room["clusters/main/rows/nodes/verdict"] == "ok");
  CHECK(room["verdict"] == "drift");
  CHECK(room["clusters/main/replan/nodes_to_order"] == 0);
  CHECK(room["pools/b/replan/replicas_to_order"] == 0);
  // The trial node served for 19 of October's 31 days.
  CHECK(room.number("total_spend/planned") == Approx(730 * (16 * 2 + 8 * 3 * 19 / 31.0)));

  const Ran full = check_with(folder, kClusterPlan, "as_of: 2026-11-01\npools.b.traffic.peak_rps: 90");
  CHECK(full["clusters/main/rows/nodes/verdict"] == "tripped");
  CHECK(full["clusters/main/replan/nodes_to_order"] == 1);
  CHECK(capplan({"check", folder.path("plan.yaml"), folder.path("actuals.yaml")}).says("Order 1 node of 8 GPUs now"));

  const Ran lost = check_with(folder, kClusterPlan, "as_of: 2026-11-01\nclusters.main.holdings.new.nodes: 1");
  CHECK(lost["verdict"] == "tripped");
  CHECK(check_with(folder, kClusterPlan, "clusters.main.holdings.nwe.nodes: 1").says("no such holding"));
}

TEST_CASE("a check with --write updates a cluster's holdings, and gives its pools none") {
  const Folder folder;
  const Ran ran = check_with(folder, kClusterPlan,
                             "as_of: 2026-11-01\nclusters.main.holdings.new.nodes: 3\n"
                             "pools: {a: {traffic.peak_rps: 100, fleet.in_service: 10}, b: {traffic.peak_rps: 50}}",
                             {"--write"});
  const std::string written = contents_of(folder.path("plan.yaml"));
  INFO(ran.err << written);
  CHECK(has(written, "new: {nodes: 3, cost.gpu_hour: 2}"));
  CHECK_FALSE(has(written, "2026-10-20"));
  CHECK_FALSE(has(written, "in_service"));

  // 20 + 5 GPUs are four nodes.
  CHECK(ran["clusters/main/replan/nodes_to_order"] == 1);
  CHECK(capplan_json({folder.path("plan.yaml")})["clusters/main/nodes_to_order"] == 1);
}

TEST_CASE("a check during a migration expects each pool's part, and counts no request twice") {
  const Folder folder;
  const Ran halfway =
      check_with(folder, kMigrationPlan,
                 "as_of: 2026-11-16\npools: {old.traffic.peak_rps: 50, new.traffic.peak_rps: 50}", {"--write"});
  INFO(halfway.err << contents_of(folder.path("plan.yaml")));
  CHECK(halfway["verdict"] == "ok");
  CHECK(halfway["pools/old/rows/traffic.peak_rps/planned"] == 50);
  CHECK(halfway["pools/new/rows/traffic.peak_rps/planned"] == 50);
  CHECK(halfway["clusters/main/replan/nodes"] == 11);
  CHECK(capplan_json({folder.path("plan.yaml")})["pools/new/sizing/replicas"] == 10);

  // Afterwards only the new pool has anything to report.
  const std::string written = contents_of(folder.path("plan.yaml"));
  const Ran afterwards = check_with(folder, written, "as_of: 2026-12-16\npools.new.traffic.peak_rps: 100", {"--write"});
  INFO(afterwards.err);
  CHECK(afterwards["verdict"] == "ok");
  CHECK(capplan_json({folder.path("plan.yaml")})["clusters/main/nodes"] == 10);

  const Ran behind = check_with(folder, kMigrationPlan,
                                "as_of: 2026-12-16\npools: {old.traffic.peak_rps: 30, new.traffic.peak_rps: 70}");
  CHECK(behind.found("migration-behind"));
  CHECK(behind["provisional"] == true);
}

TEST_CASE("a log from within a migration dates its own peak") {
  // Each model has 50 requests a second on the day on which half have moved.
  std::string log = "time,model,requests\n";
  for (int minute = 0; minute < 60; ++minute)
    log += fmt::format("2026-11-16T10:{0:02}:00Z,v1,3000\n2026-11-16T10:{0:02}:00Z,v2,3000\n", minute);
  const Folder folder;
  folder.write("log.csv", log);

  const Ran ran =
      capplan_json({folder.write("plan.yaml", kMigrationPlan), "--set", "traffic.from=" + folder.path("log.csv"),
                    "--set", "pools.old.traffic.where.model=v1", "--set", "pools.new.traffic.where.model=v2"});
  INFO(ran.err);
  CHECK(ran["pools/old/sizing/replicas"] == 5);
  CHECK(ran["pools/new/sizing/replicas"] == 10);
}

TEST_CASE("a diff prices a change to one pool in the cluster's nodes") {
  const Folder folder;
  const std::string before = folder.write("old.yaml", kClusterPlan);
  const auto diff_with = [&](const std::string& old_text, const std::string& new_text) {
    return capplan_json({"diff", before, folder.write("new.yaml", replace_all(kClusterPlan, old_text, new_text)),
                         "--max-commitment-increase", "0"});
  };

  const Ran within = diff_with("b: {traffic.peak_rps: 40", "b: {traffic.peak_rps: 80");
  CHECK(within.code == 0);
  CHECK(within["causes/0/replicas"] == 4);
  CHECK(within["causes/0/gpus"] == 0);

  const Ran beyond = diff_with("b: {traffic.peak_rps: 40", "b: {traffic.peak_rps: 90");
  CHECK(beyond.code == 1);
  CHECK(beyond["causes/0/pool"] == "b");
  CHECK(beyond["causes/0/commitment"] == 8 * 3 * 8760);

  // A price is one cause, and not one for each pool.
  const Ran price = diff_with("gpu_hour: 3", "gpu_hour: 4");
  CHECK(price["causes"].size() == 1);
  CHECK(price["causes/0/key"] == "clusters.main.cost.gpu_hour");
  CHECK(price["causes/0/cost_per_month"] == 16 * 730);

  // Pools that join a cluster give up their own nodes.
  const std::string apart = "capacity.rps: 10\ntraffic.peak_rps: 10\nfleet.gpus_per_node: 8\npools: {a: {}, b: {}}\n";
  const Ran joined = capplan({"diff", folder.write("apart.yaml", apart),
                              folder.write("joined.yaml", apart + "cluster: c\nclusters.c.gpus_per_node: 8")});
  CHECK(joined.says("−8 GPUs"));
}

TEST_CASE("init gives each model of a log a pool") {
  const Folder folder;
  std::string log = "time,model,prompt_tokens,output_tokens\n";
  for (int second = 0; second < 600; ++second) {
    for (const char* model : {"meta/Llama-3.1-8B", "meta/Llama-3.1-8B", "other/llama-3_1-8b", "a: b #c"}) {
      log += fmt::format("{},{},100,10\n", 1790812800 + second, model);
    }
  }
  const std::string path = folder.path("plan.yaml");
  REQUIRE(capplan({"init", folder.write("log.csv", log), "-o", path, "--set", "capacity.rps=1"}).code == 0);

  const Ran ran = capplan_json({path});
  INFO(contents_of(path) << ran.err);
  CHECK(ran["pools"].size() == 3);
  CHECK(ran["pools/Llama-3_1-8B/sizing/base"] == 2);
  CHECK(ran["pools/llama-3_1-8b-2/sizing/base"] == 1);
  CHECK(ran["pools/a__b__c/sizing/base"] == 1);
}

}  // namespace
}  // namespace capplan::test
