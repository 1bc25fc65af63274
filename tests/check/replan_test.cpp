#include "capplan/check/replan.h"

#include "check/check_rows.h"
#include "check/planned_service.h"
#include "plan/plan_support.h"

namespace capplan::test {
namespace {

PoolActuals actuals_from_yaml(const std::string& yaml) {
  const PlanFile file = read_plan_text(yaml, kInActuals);
  refuse_if_any(file.errors);
  return {file.top.layer};
}

/// Makes the rows for a plan with a peak of 30 and a mean of 10, which was signed for 10 replicas at 7,300 a month.
std::vector<CheckRow> rows_for_actuals(const Strings& assignments, const PoolActuals& actuals) {
  const ResolvedConfig pool =
      load_plan_text(
          "traffic: {peak_rps: 30, mean_rps: 10, mean_prompt_tokens: 100, mean_output_tokens: 100, "
          "prefix_cache_hit: 80%}\ncapacity.rps: 8\nslo: {ttft: 1s, attainment: 95%}",
          assignments)
          .pools[0]
          .base;
  const Replan replan = build_replan(pool, 10, std::nullopt, actuals);
  return build_check_rows(pool, {.replicas = 10, .cost_per_month = 7300}, replan, actuals, {}, {});
}

CheckRow row_with_key(const std::vector<CheckRow>& rows, const std::string& key) {
  const auto row = std::ranges::find(rows, key, &CheckRow::key);
  REQUIRE(row != rows.end());
  return *row;
}

}  // namespace

TEST_CASE("the forecast takes in the launches, deliveries and ends up to its day") {
  const ResolvedConfig pool = small_pool_with({"as_of=2026-03-01", "review=2026-04-01", "cost.good_rps=5",
                                               "events.a={date: 2026-03-10, scale: 2}",
                                               "fleet={in_service: 4, on_order.a: {replicas: 3, arrives: 2026-03-10}}",
                                               "fleet.holdings.a={replicas: 2, ends: 2026-03-10}"});
  for (const auto& [date, has_passed] : std::map<std::string, bool>{{"2026-03-09", false}, {"2026-03-10", true}}) {
    const Replan replan = build_replan(pool, 99, iso_day(date), {});
    const Settings& forecast = replan.forecast.settings;
    CHECK(number_of(forecast, "traffic.peak_rps") == (has_passed ? 60 : 30));
    CHECK(number_of(forecast, "cost.good_rps") == (has_passed ? 10 : 5));
    CHECK(stated_in_service(forecast) == (has_passed ? 7 : 4));
    for (const char* key : {"events.a.date", "fleet.on_order.a.replicas", "fleet.holdings.a.replicas"}) {
      CHECK(forecast.contains(key) != has_passed);
    }
    CHECK((text_of(forecast, "as_of") == date && !forecast.contains("review") && replan.fleet_is_assumed));
  }
  CHECK(build_replan(pool, 99, iso_day("2026-01-01"), {}).forecast.inputs.as_of == pool.inputs.as_of);
  CHECK(stated_in_service(build_replan(small_pool_with({}), 99, {}, {}).forecast.settings) == 99);
}

TEST_CASE("an observed rate is restated before the plan's scale, and with the rejected requests") {
  const ResolvedConfig sampled = small_pool_with({"traffic.scale=10"});
  for (const auto& [yaml, origin, peak] : std::vector<std::tuple<std::string, std::string, double>>{
           {"traffic.peak_rps: 400", kTypedOrigin, 40},
           {"traffic.peak_rps: 400", kPrometheusOrigin, 40},
           {"traffic.peak_rps: 400", "log.csv", 400},
           {"traffic: {peak_rps: 400, scale: 2}", "log.csv", 80},
           {"traffic.peak_rps: 400\nactual.rejected: 50%", kTypedOrigin, 80},
           {"traffic.peak_rps: 400\nactual.rejected: 50%", "log.csv", 640},
           {"traffic.peak_rps: 400\nactual.rejected: 10%", "log.csv", 400},
           {"traffic.mean_rps: 400", kTypedOrigin, 40},
           {"traffic.mean_rps: 200", kTypedOrigin, 30}}) {
    INFO(yaml << " from " << origin);
    PoolActuals actuals = actuals_from_yaml(yaml);
    actuals.log = ActualsLog{.rejected_share = 0.2};
    for (auto& [key, setting] : actuals.layer.settings) setting.from.origin = origin;
    CHECK(build_replan(sampled, {}, {}, actuals).actual.inputs.traffic.peak_rps.value() == Approx(peak));
  }
}

TEST_CASE("a count that equals the whole fleet is not added to the holdings") {
  const ResolvedConfig pool = small_pool_with({"fleet={in_service: 4, holdings.a.replicas: 2}"});
  for (const auto& [count, outside_holdings] : std::map<int, int>{{6, 4}, {5, 5}}) {
    const Replan replan = build_replan(pool, {}, {}, actuals_from_yaml(fmt::format("fleet.in_service: {}", count)));
    CHECK(stated_in_service(replan.actual.settings) == outside_holdings);
    CHECK_FALSE(replan.fleet_is_assumed);
  }
}

TEST_CASE("a delivery counts from its day, and is what is missing where fewer replicas were observed") {
  const ResolvedConfig pool =
      small_pool_with({"as_of=2026-03-01", "fleet={in_service: 4, on_order.a: {replicas: 3, arrives: 2026-03-10}}"});
  for (const auto& [observed, before] : std::map<int, int>{{7, 4}, {5, 4}, {3, 3}, {9, 6}}) {
    const PoolActuals actuals = actuals_from_yaml(fmt::format("fleet.in_service: {}", observed));
    const PlannedService planned = build_planned_service(pool, build_replan(pool, {}, iso_day("2026-03-31"), actuals));
    CHECK(planned.replicas(iso_day("2026-03-09").seconds()) == before);
    CHECK(planned.replicas(iso_day("2026-03-10").seconds()) == observed);
  }
}

TEST_CASE("each row drifts or trips just past its limit") {
  using enum Verdict;
  const Strings plain;
  for (const auto& [assignments, yaml, key, verdict] :
       std::vector<std::tuple<Strings, std::string, std::string, Verdict>>{
           {plain, "traffic.peak_rps: 33", "traffic.peak_rps", kOk},
           {plain, "traffic.peak_rps: 33.1", "traffic.peak_rps", kDrift},
           {plain, "traffic.peak_rps: 27.3", "traffic.peak_rps", kOk},
           {plain, "traffic.peak_rps: 27.2", "traffic.peak_rps", kDrift},
           {{"factors.forecast_error=20%"}, "traffic.peak_rps: 36", "traffic.peak_rps", kOk},
           {{"triggers.peak_rps.above=31"}, "traffic.peak_rps: 32", "traffic.peak_rps", kTripped},
           {plain, "traffic.peak_ratio: 4", "traffic.peak_rps", kDrift},
           {plain, "traffic.mean_prompt_tokens: 90", "traffic.mean_prompt_tokens", kOk},
           {plain, "traffic.mean_prompt_tokens: 89", "traffic.mean_prompt_tokens", kDrift},
           {plain, "traffic.prefix_cache_hit: 82%", "traffic.prefix_cache_hit", kOk},
           {plain, "traffic.prefix_cache_hit: 83%", "traffic.prefix_cache_hit", kDrift},
           {plain, "actual.attainment: 95%", "actual.attainment", kOk},
           {plain, "actual.attainment: 94.9%", "actual.attainment", kTripped},
           {plain, "actual.rejected: 5%", "actual.rejected", kOk},
           {plain, "actual.rejected: 5.1%", "actual.rejected", kDrift},
           {{"slo=null"}, "actual.rejected: 10%", "actual.rejected", kOk},
           {{"cost.quality=50%"}, "cost.good_rps: 9.5", "cost.good_rps", kOk},
           {plain, "cost.good_rps: 8", "cost.good_rps", kDrift},
           {plain, "actual.spend: 8030", "actual.spend", kOk},
           {plain, "actual.spend: 8031", "actual.spend", kDrift},
           {{"cost.max_per_month=7000"}, "actual.spend: 7001", "actual.spend", kTripped},
           // 7,300 a month is 10 an hour, and 10 good requests a second are 36,000 an hour: 0.278 for 1,000.
           {{"cost.max_per_1k_good_requests=0.28"},
            "{actual.spend: 7300, cost.good_rps: 10}",
            "cost.per_1k_good_requests",
            kOk},
           {{"cost.max_per_1k_good_requests=0.27"},
            "{actual.spend: 7300, cost.good_rps: 10}",
            "cost.per_1k_good_requests",
            kTripped},
           {plain, "fleet.in_service: 4", "fleet", kOk},
           {plain, "fleet.in_service: 3", "fleet", kTripped},
           {{"factors.redundancy=N+1"}, "fleet.in_service: 4", "fleet", kTripped}}) {
    INFO(yaml);
    CHECK(row_with_key(rows_for_actuals(assignments, actuals_from_yaml(yaml)), key).verdict == verdict);
  }
  CHECK(join_keys(rows_for_actuals({}, actuals_from_yaml("actual.spend: 1"))) == "actual.spend");
}

TEST_CASE("bounds on the attainment trip only if both are below the target") {
  for (const auto& [low, high, verdict] : std::vector<std::tuple<double, double, Verdict>>{
           {0.95, 1, Verdict::kOk}, {0.9, 0.95, Verdict::kDrift}, {0.9, 0.94, Verdict::kTripped}}) {
    const PoolActuals actuals{.metrics = ObservedMetrics{.attainment_low = low, .attainment_high = high}};
    CHECK(row_with_key(rows_for_actuals({}, actuals), "actual.attainment").verdict == verdict);
  }
}

TEST_CASE("the planned spend of holdings is their mean bill over the month before the date") {
  const Inputs inputs = small_pool_with({"as_of=2026-03-01", "cost.gpu_hour=1",
                                         "fleet.holdings.a={replicas: 3, ends: 2026-04-11, cost.gpu_hour: 2}"})
                            .inputs;
  CHECK(compute_planned_spend(inputs, {}, iso_day("2026-03-01")).value() == Approx(6 * 730));
  CHECK(compute_planned_spend(inputs, {}, iso_day("2026-05-01")).value() == Approx(6 * 730 * 10.0 / 30));
}

TEST_CASE("the order's row trips the day after the order was due") {
  const Date due = iso_day("2026-03-01");
  Result result;
  CHECK_FALSE(build_order_row({}, result, due));
  CHECK(build_order_row({.order_by = due}, result, due + 1).value().verdict == Verdict::kOk);
  result.order.emplace().runway.order_by = due;
  CHECK(build_order_row({}, result, due).value().verdict == Verdict::kOk);
  CHECK(build_order_row({}, result, due + 1).value().verdict == Verdict::kTripped);
}

}  // namespace capplan::test
