#include <sstream>

#include "capplan/analysis/plan_result.h"
#include "capplan/diff/diff.h"
#include "capplan/plan/load_plan.h"
#include "diff/key_groups.h"
#include "support.h"

namespace capplan::test {
namespace {

Snapshot take_test_snapshot(const std::string& yaml) {
  std::istringstream stream(yaml);
  return take_snapshot(analyze(load_plan(read_plan_file(InputFile::from_stream(stream)), {})));
}

Diff compare_plan_texts(const std::string& before, const std::string& after) {
  return compare_plans(take_test_snapshot(before), take_test_snapshot(after));
}

std::vector<KeyGroup> group_keys_of_texts(const std::string& before, const std::string& after) {
  return group_changed_keys(take_test_snapshot(before).plan.pools[0].base,
                            take_test_snapshot(after).plan.pools[0].base);
}

/// A diff with one change, in which only the planned month moves.
Diff make_diff_of_month(double before, double after) {
  Diff diff;
  diff.currency = "USD";
  diff.causes.emplace_back();
  diff.cost_per_month = {before, after};
  return diff;
}

}  // namespace

TEST_CASE("amounts are rounded to the nearest cent, and unknown stays unknown") {
  CHECK(round_to_cents(1.006) == 1.01);
  CHECK(round_to_cents(-1.004) == -1.0);
  CHECK_FALSE(round_to_cents(std::nullopt));
  CHECK(ComparedTotal{0.1, 0.3}.change() == 0.2);

  Cause cause;
  CHECK_FALSE(cause.moves_money());
  cause.payments.next_commitment = 5;
  CHECK(cause.moves_money());
}

TEST_CASE("a diff applies demand before capacity, and capacity before the price") {
  // The replicas go from 30/10 = 3 to 60/10 = 6 and then to 60/5 = 12, at 730 hours a month.
  const Diff diff = compare_plan_texts("traffic.peak_rps: 30\ncapacity.rps: 10\ncost.gpu_hour: 1",
                                       "cost.gpu_hour: 2\ncapacity: {rps: 5, source: new}\ntraffic.peak_rps: 60");
  std::vector<std::tuple<std::string, double, double>> steps;
  for (const Cause& cause : diff.causes) {
    if (cause.moves_money()) steps.emplace_back(cause.change.key, *cause.replicas, *cause.cost_per_month);
  }
  CHECK(steps == std::vector<std::tuple<std::string, double, double>>{
                     {"traffic.peak_rps", 3, 3 * 730}, {"capacity.rps", 6, 6 * 730}, {"cost.gpu_hour", 0, 12 * 730}});
  CHECK(diff.replicas.change() == 9);
}

TEST_CASE("a holding is one step, and so is a key with the rival that it replaces") {
  const std::string dated = kSmallPlan + "as_of: 2026-10-01\n";
  CHECK(group_keys_of_texts(dated, dated + "fleet.holdings.a: {replicas: 2, ends: 2027-01-01}") ==
        std::vector<KeyGroup>{{"fleet.holdings.a.replicas", "fleet.holdings.a.ends"}});

  const std::string traffic = "traffic: {peak_rps: 30, mean_output_tokens: 100}\n";
  CHECK(group_keys_of_texts(traffic + "capacity.rps: 8", traffic + "capacity.output_tps: 800") ==
        std::vector<KeyGroup>{{"capacity.output_tps", "capacity.rps"}});
  CHECK(group_keys_of_texts(kSmallPlan + "name: a", kSmallPlan + "name: b").empty());
}

TEST_CASE("what a log gives is put down to the key that changed how it is read") {
  const Folder folder;
  const std::string log = folder.write("log.csv",
                                       "date,model,rps\n2026-10-01,a,9\n2026-10-02,a,5\n2026-10-01,b,30\n"
                                       "2026-10-02,b,20\n");
  const std::string yaml = "capacity.rps: 8\ntraffic.from: " + log + "\ntraffic.where.model: ";
  const std::vector<KeyGroup> groups = group_keys_of_texts(yaml + "a", yaml + "b");
  REQUIRE(groups.size() == 1);
  CHECK(groups[0][0] == "traffic.where.model");
  CHECK(std::ranges::count(groups[0], "traffic.peak_rps") == 1);
}

TEST_CASE("a pool that comes or goes is one step, and only GPUs in service are freed") {
  const std::string one = kSmallPlan + "cost.gpu_hour: 1\npools: {a: {}";
  const Diff added = compare_plan_texts(one + "}", one + ", b: {fleet.in_service: 3}}");
  REQUIRE(added.causes.size() == 1);
  CHECK(added.causes[0].change.new_value == Value(std::string("b")));
  CHECK(added.causes[0].cost_per_month == 4 * 730);
  CHECK(added.unchanged_pools == 1);

  const Diff removed = compare_plan_texts(one + ", b: {fleet.in_service: 3}}", one + "}");
  CHECK(removed.causes[0].gpus == -4);
  CHECK(removed.causes[0].payments.bill_per_month == -3 * 730);
  CHECK(removed.freed_gpus == 3);
}

TEST_CASE("reasons, ranges and variants are remarks, and no causes") {
  const Diff diff = compare_plan_texts(
      "name: a\ntraffic.peak_rps: 30\ncapacity.rps: 8\nscenarios: {gone: {traffic.scale: 2}, same: {traffic.scale: 3}}",
      "name: b\ntraffic.peak_rps: {value: 30, high: 40, reason: why}\ncapacity.rps: 8\n"
      "scenarios: {same: {traffic.scale: 3}}");
  Strings remarks;
  for (const Remark& remark : diff.remarks)
    remarks.push_back(remark.what + "|" + remark.old_text + "|" + remark.new_text);
  CHECK(remarks == Strings{"name|a|b", "reason for traffic.peak_rps||why", "range of traffic.peak_rps||30 to 40",
                           "scenarios.gone|traffic.scale 2|"});
  CHECK(diff.causes.empty());
  CHECK(diff.unchanged_inputs == 2);
}

TEST_CASE("the gate on the monthly cost allows a rise up to its limit, and nothing unknown") {
  CHECK(make_diff_of_month(1000, 1100).find_cost_breach({100}).empty());
  CHECK(make_diff_of_month(1000, 1100).find_cost_breach({0.1, true}).empty());
  CHECK_FALSE(make_diff_of_month(1000, 1101).find_cost_breach({100}).empty());
  CHECK_FALSE(make_diff_of_month(1000, 1101).find_cost_breach({0.1, true}).empty());

  const std::vector<void (*)(Diff&)> breaches = {[](Diff& diff) { diff.cost_per_month.old_value.reset(); },
                                                 [](Diff& diff) { diff.cost_is_unproven = true; },
                                                 [](Diff& diff) { diff.currency_changed = true; },
                                                 [](Diff& diff) { diff.cost_at_measured_mix = 1200; },
                                                 [](Diff& diff) { diff.expected_bill.new_value = 101; },
                                                 [](Diff& diff) { diff.spend_per_month.new_value = 101; }};
  for (const auto apply : breaches) {
    Diff diff = make_diff_of_month(1000, 1000);
    apply(diff);
    CHECK_FALSE(diff.find_cost_breach({100}).empty());
    diff.causes.clear();
    CHECK(diff.find_cost_breach({100}).empty());
  }
}

TEST_CASE("the gate on commitments judges the orders to sign and the next order apart") {
  Diff diff = make_diff_of_month(0, 0);
  diff.commitment.new_value = 100;
  diff.next_commitment.new_value = 100;
  CHECK(diff.find_commitment_breach({100}).empty());
  diff.next_commitment.new_value = 101;
  CHECK_FALSE(diff.find_commitment_breach({100}).empty());
  diff.gpus_at_measured_mix = 1;
  CHECK_FALSE(diff.find_commitment_breach({1000}).empty());
}

}  // namespace capplan::test
