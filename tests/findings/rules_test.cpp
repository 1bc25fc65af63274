#include <sstream>

#include "capplan/findings/findings.h"
#include "capplan/findings/grade.h"
#include "capplan/findings/remeasure.h"
#include "capplan/plan/load_plan.h"
#include "support.h"

namespace capplan::test {
namespace {

ResolvedConfig resolve_first_pool(const std::string& yaml) {
  std::istringstream stream(yaml);
  return load_plan(read_plan_file(InputFile::from_stream(stream)), {}).pools[0].base;
}

std::optional<Finding> review_for(const std::string& code, const std::string& yaml) {
  const ResolvedConfig pool = resolve_first_pool(yaml);
  const Result result = evaluate(pool.inputs);
  Findings findings = review_pool(pool, result);
  append(findings, review_fleet(pool, result));
  const auto found = std::ranges::find(findings, code, &Finding::code);
  if (found == findings.end()) return std::nullopt;
  return *found;
}

SpendMonth make_spend_month(double cost, double on_orders) {
  SpendMonth month;
  month.cost = cost;
  month.on_orders = on_orders;
  return month;
}

}  // namespace

TEST_CASE("each rule is silent on one side of its threshold, and speaks on the other") {
  struct Threshold {
    std::string code;
    std::string keys;  // "X" stands for the value
    std::string silent;
    std::string raised;
  };
  // The small plan has 4 replicas, which carry 32 requests/s.
  const std::string measured = "capacity.measured_with: {mean_prompt_tokens: 1000, mean_output_tokens: 100}\n";
  const std::vector<Threshold> thresholds = {
      {"low-utilization", "traffic.mean_rps: X", "6.5", "6.3"},
      {"mix-mismatch", measured + "traffic.mean_prompt_tokens: 1000\ntraffic.mean_output_tokens: X", "110", "111"},
      {"mix-lighter", measured + "traffic.mean_prompt_tokens: 500\ntraffic.mean_output_tokens: X", "91", "89"},
      {"median-for-mean", "traffic.mean_prompt_tokens: 900\ntraffic.median_prompt_tokens: X", "899", "900"},
      {"context-too-short", "traffic.mean_prompt_tokens: 900\ntraffic.mean_output_tokens: 100\nmodel.max_context: X",
       "1000", "999"},
      {"over-budget", "cost.gpu_hour: 1\ncost.max_per_month: X", "2920", "2919"},
      {"over-budget", "cost.gpu_hour: 9\ntraffic.mean_rps: 10\ncost.max_per_1k_good_requests: X", "1", "0.99"},
      {"queueing-counted-twice", "factors.target_utilization: X", "100%", "99%"},
      {"failure-counted-twice", "factors.redundancy: 2N\nfactors.zones: X", "1", "2"},
      {"node-loss-uncovered", "factors.redundancy: N+2\nfleet.gpus_per_node: X", "2", "3"},
      {"factor-without-reason", "factors.kv_overhead: X", "{value: 5%, reason: why}", "5%"},
      {"factor-without-reason", "traffic.scale: X", "1", "0.9"},
      {"refuted-in-production", "capacity.refuted_rps: X", "8.1", "8"},
      {"fleet-short", "fleet.in_service: X", "4", "3"},
      {"holding-ended", "as_of: 2026-10-01\nfleet.holdings.a: {replicas: 4, ends: X}", "2026-10-02", "2026-10-01"},
      {"models-differ",
       "model.weight_dtype: fp8\nmodel.name: m-X\nmodel.from: " + source_path("examples/from-files/config.json") +
           "\nreplica.gpus: 8",
       "chat", "1B"}};
  for (const Threshold& threshold : thresholds) {
    INFO(threshold.code << ": " << threshold.keys);
    const auto with_value = [&](const std::string& value) {
      std::string keys = threshold.keys;
      return kSmallPlan + keys.replace(keys.find('X'), 1, value);
    };
    CHECK_FALSE(review_for(threshold.code, with_value(threshold.silent)));
    CHECK(review_for(threshold.code, with_value(threshold.raised)));
  }
}

TEST_CASE("a reason makes a utilization target a note, and a large surplus is a warning") {
  const std::string target = kSmallPlan + "factors.target_utilization: ";
  CHECK(review_for("queueing-counted-twice", target + "50%")->severity == Severity::kWarning);
  CHECK(review_for("queueing-counted-twice", target + "{value: 50%, reason: why}")->severity == Severity::kNote);

  // With a margin of 1.2, rounding first gives 2 × 1.2 → 3 in place of 2, and 11 × 1.2 → 14 in place of 13.
  const std::string margin = "capacity.rps: 10\nfactors.forecast_error: 20%\ntraffic.peak_rps: ";
  CHECK(review_for("rounding-surplus", margin + "11")->severity == Severity::kWarning);
  CHECK(review_for("rounding-surplus", margin + "101")->severity == Severity::kNote);
  CHECK_FALSE(review_for("rounding-surplus", margin + "100"));
}

TEST_CASE("a budget is held against the bill, the plan and the months to come") {
  const auto judge = [](const MonthlyCosts& costs) {
    const std::optional<Finding> found = check_budget(costs, 100, "USD");
    return found ? found->code : "";
  };
  CHECK(judge({.planned = 100, .bill = 100}).empty());
  CHECK(judge({.planned = 101}) == "over-budget");
  CHECK(judge({.planned = 50, .bill = 101}) == "over-budget");
  CHECK(judge({.as_signed = {make_spend_month(101, 1)}}) == "over-budget");
  CHECK(judge({.as_signed = {make_spend_month(101, 0)}}).empty());
  CHECK(judge({.scheduled = {make_spend_month(100, 1), make_spend_month(101, 1)}}) == "spend-over-budget");
  CHECK(has(check_budget({.planned = 110, .bill = 130}, 100, "USD")->message, "$30"));
  CHECK_FALSE(check_budget({.planned = 101}, std::nullopt, "USD"));
}

TEST_CASE("an accepted finding becomes a note with its reason, and the others stay") {
  Findings findings = {finding(FindingCode::kShortLog, "", "Short."), finding(FindingCode::kMixMismatch, "", "Heavy.")};
  apply_acceptances(findings, resolve_first_pool(kSmallPlan + "accept.short-log: a pilot").settings);
  CHECK(findings[0].severity == Severity::kNote);
  CHECK(findings[0].message.ends_with("a pilot"));
  CHECK(find_withholding(findings) == &findings[1]);
}

TEST_CASE("a rate by hand is typed until it is lowered by over a tenth") {
  const auto grade_for = [](const char* output_tokens) {
    const ResolvedConfig pool = resolve_first_pool(kSmallPlan + "capacity.measured_with.mean_output_tokens: 100\n" +
                                                   "traffic.mean_output_tokens: " + output_tokens);
    return name_of(*grade_capacity(pool, evaluate(pool.inputs)));
  };
  CHECK(grade_for("110") == "typed");
  CHECK(grade_for("111") == "estimated");
}

TEST_CASE("an edit makes a benchmark stale only if it changes what was measured") {
  const auto stale_keys = [](const std::string& before, const std::string& after) {
    const UnmeasuredChanges changes =
        find_unmeasured_in_edit(resolve_first_pool(kSmallPlan + before), resolve_first_pool(kSmallPlan + after));
    return join(changes.deployment, ",") + join(changes.mix, ",");
  };
  CHECK(stale_keys("replica.gpu: H100", "replica.gpu: H200") == "replica.gpu");
  CHECK(stale_keys("slo.ttft: 1s", "slo.ttft: 2s") == "slo.ttft");
  CHECK(stale_keys("", "model.name: a").empty());
  CHECK(stale_keys("replica.gpu: H100", "replica.gpu: H200\ncapacity.source: again").empty());
  CHECK(stale_keys("traffic.mean_prompt_tokens: 100", "traffic.mean_prompt_tokens: 101") ==
        "traffic.mean_prompt_tokens");

  // Claiming that the benchmark was lighter than first stated can only make the plan larger.
  const std::string length = "traffic.mean_prompt_tokens: 100\ncapacity.measured_with.mean_prompt_tokens: ";
  CHECK(stale_keys(length + "100", length + "50").empty());
  CHECK(stale_keys(length + "50", length + "100") == "traffic.mean_prompt_tokens");
  const std::string hits = length + "100\ntraffic.prefix_cache_hit: 50%\ncapacity.measured_with.prefix_cache_hit: ";
  CHECK(stale_keys(hits + "20%", hits + "50%").empty());
  CHECK(stale_keys(hits + "50%", hits + "20%") == "traffic.prefix_cache_hit");
}

}  // namespace capplan::test
