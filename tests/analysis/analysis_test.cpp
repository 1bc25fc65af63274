// The explanation of a size, the findings that need a whole plan, and snapshots.
#include <sstream>

#include "capplan/analysis/plan_result.h"
#include "capplan/analysis/snapshot.h"
#include "capplan/plan/load_plan.h"
#include "support.h"

namespace capplan::test {
namespace {

ResolvedPlan load_analysis_plan(const std::string& yaml) {
  std::istringstream text(yaml);
  return load_plan(read_plan_file(InputFile::from_stream(text)), {});
}

Explanation explain_first_pool(const std::string& yaml) {
  const ResolvedConfig pool = load_analysis_plan(yaml).pools[0].base;
  return explain_result(pool, evaluate(pool.inputs));
}

/// Returns the pool of each finding with this code. A finding about the whole plan has "".
Strings list_pools_with_finding(const PlanResult& result, FindingCode code) {
  Strings pools;
  for (const Finding& found : result.findings) {
    if (found.is(code)) pools.push_back(found.pool);
  }
  return pools;
}

}  // namespace

TEST_CASE("with either rounding, the last step rounds up to the planned fleet") {
  Random random(47);
  for (int i = 0; i < 40; ++i) {
    const std::string yaml = random.plan();
    INFO(yaml);
    for (const char* rounding : {"factors.rounding=once", "factors.rounding=each-step"}) {
      const Ran page = capplan({"-", "--brief", "--set", rounding}, yaml);
      // The plan's own row is the one after the last step, and both have the replicas in their third column.
      const Strings lines = split(page.unpadded(), '\n');
      const auto total =
          std::ranges::find_if(lines, [](const std::string& line) { return line.starts_with("| **Plan**"); });
      if (total == lines.end()) continue;
      const auto replicas_in = [](const std::string& row) {
        return std::stod(replace_all(replace_all(split(row, '|')[3], "*", ""), ",", ""));
      };
      CHECK(std::ceil(replicas_in(*(total - 1))) == replicas_in(*total));
    }
  }
}

TEST_CASE("each factor of a size is a step, with the replicas after it") {
  // The peak of 30 requests/s is 3.75 replicas of 8. The last step before the spares rounds up.
  for (const auto& [keys, steps] : std::vector<std::pair<std::string, std::string>>{
           {"", "4"},
           {"factors.kv_overhead: 25%", "3.75, Capacity held back 5"},
           {"factors: {kv_overhead: 25%, target_utilization: 50%}",
            "3.75, Capacity held back 5, Utilization target 10"},
           {"factors: {redundancy: N+2, zones: 3, zones_lost: 1}", "4, Spare replicas (N+2) 6, Losing 1 of 3 zones 9"},
           {"factors: {forecast_error: 10%, monthly_growth: 50%, horizon_months: 2}",
            "4, Forecast error 4.4, Growth 9.9"},
           {"factors: {forecast_error: 5%, rounding: once}", "3.75, Forecast error 4"},
           {"factors: {forecast_error: 20%, redundancy: N+1, zones: 3, rounding: once}",
            "3.75, Forecast error 5, Spare replicas (N+1) 6, Losing 1 of 3 zones 9"},
           {"as_of: 2026-10-01\nfactors.horizon_months: 1\nevents.launch: {date: 2026-10-20, scale: 2}",
            "4, Launches and events 8"},
           {"fleet.min_replicas: 4", "4"},
           {"fleet.min_replicas: 5", "4, Minimum fleet 5"},
           {"pools: {a: {}, b: {fails_over_to: a}}", "4, If pool b fails 8"}}) {
    Strings parts;
    for (const SizingStep& step : explain_first_pool(kSmallPlan + keys).steps) {
      parts.push_back(fmt::format("{}{:.4g}", parts.empty() ? "" : step.name + " ", step.replicas));
    }
    CHECK(join(parts, ", ") == steps);
  }
}

TEST_CASE("a step shows its arithmetic, its GPUs and the plan's reason") {
  const auto steps = explain_first_pool(kSmallPlan +
                                        "replica.gpus: 2\nfactors: {kv_overhead: 25%, zones: 2, "
                                        "zones_lost: {value: 1, reason: policy}}")
                         .steps;
  REQUIRE(steps.size() == 3);
  CHECK((steps[0].working == "30 / 8 requests/s" && steps[1].working == "/ 75%" && steps[2].working == "× 2/1"));
  CHECK((steps[1].reason == "no reason given" && steps[2].reason == "policy" && steps[2].gpus == 20));
}

TEST_CASE("the explanation shows the load on the survivors of each loss") {
  CHECK(explain_first_pool(kSmallPlan).survivors.size() == 2);
  CHECK(explain_first_pool(kSmallPlan + "factors.redundancy: N+1").survivors.size() == 2);
  const auto loads = explain_first_pool(kSmallPlan + "factors: {redundancy: N+2, forecast_error: 100%}").survivors;
  REQUIRE(loads.size() == 3);
  CHECK((loads[0].replicas == 12 && loads[1].replicas == 11 && loads[2].replicas == 10));
  CHECK((loads[2].carries_rps == 80 && loads[2].today == 0.375 && loads[2].at_horizon == 0.75));
}

TEST_CASE("the explanation says how other methods would have sized the pool") {
  const Explanation explanation = explain_first_pool(
      "traffic: {peak_rps: 30, mean_prompt_tokens: 2000, mean_output_tokens: 100, median_prompt_tokens: 500}\n"
      "capacity: {rps: 8, peak_throughput_rps: 12, measured_with.mean_prompt_tokens: 1000, "
      "measured_with.mean_output_tokens: 100}");
  CHECK((explanation.base_from_throughput == 3.0 && explanation.median_prompt_shortfall == 0.75));
  CHECK((explanation.capacity_prompt_tps == 8000.0 && explanation.capacity_output_tps == 800.0));
  CHECK((explanation.fewest_replicas == 4.0 && explanation.most_replicas == 8.0));
  REQUIRE(explanation.pooling.size() == 5);
  CHECK((explanation.pooling[3].load == 256 && !explanation.pooling[3].own && explanation.pooling[4].own));
}

TEST_CASE("an amount at the top level is reported if several pools count it") {
  const std::string pools = "\npools: {a: {}, b: {}}";
  const PlanResult shared =
      analyze(load_analysis_plan(kSmallPlan + "fleet.in_service: {value: 9, reason: counted}" + pools));
  CHECK(list_pools_with_finding(shared, FindingCode::kCountedInEachPool) == Strings{""});
  CHECK((shared.is_provisional() && shared.pools[1].is_provisional));
  for (const std::string& keys : {"fleet.in_service: 0" + pools, std::string("fleet.in_service: 9")}) {
    CHECK(list_pools_with_finding(analyze(load_analysis_plan(kSmallPlan + keys)), FindingCode::kCountedInEachPool)
              .empty());
  }
}

TEST_CASE("the budget at the top level is judged once, for all pools together") {
  // Each pool costs 4 × 730 = 2,920 a month.
  for (const auto& [budget, pools] : std::vector<std::pair<int, Strings>>{{5840, {}}, {5839, {""}}, {1000, {""}}}) {
    const std::string keys =
        fmt::format("cost: {{gpu_hour: 1, max_per_month: {}}}\npools: {{a: {{}}, b: {{}}}}", budget);
    CHECK(list_pools_with_finding(analyze(load_analysis_plan(kSmallPlan + keys)), FindingCode::kOverBudget) == pools);
  }
}

TEST_CASE("a snapshot records each pool's size and payments") {
  const Snapshot snapshot = take_snapshot(analyze(
      load_analysis_plan(kSmallPlan + "replica.gpus: 2\ncost.gpu_hour: 1\npools: {a: {fleet.in_service: 5}, b: {}}")));
  const RecordedResult& serving = snapshot.recorded.at("a");
  CHECK((snapshot.plan.pools.size() == 2 && serving.replicas == 4.0 && serving.gpus == 8.0));
  CHECK(
      (serving.cost_per_month == 5840.0 && serving.payments.bill_per_month == 7300.0 && serving.has_fleet_in_service));
  CHECK((snapshot.recorded.at("b").payments.bill_per_month == 0.0 && !snapshot.recorded.at("b").has_fleet_in_service));
}

TEST_CASE("a variant's changes are the settings that it adds, alters or removes") {
  const ResolvedConfig base = load_analysis_plan(kSmallPlan + "cost.gpu_hour: 1").pools[0].base;
  ResolvedConfig variant = base;
  CHECK(find_changed_settings(base, variant).empty());
  variant.settings.erase("cost.gpu_hour");
  variant.settings.at("capacity.rps").reason = "measured again";
  variant.settings.at("traffic.peak_rps").value = 31.0;
  const auto changes = find_changed_settings(base, variant);
  CHECK((changes.size() == 3 && changes.at("cost.gpu_hour") == nullptr));
  CHECK(find_changed_settings(variant, base).at("cost.gpu_hour") == &base.settings.at("cost.gpu_hour"));
}

}  // namespace capplan::test
