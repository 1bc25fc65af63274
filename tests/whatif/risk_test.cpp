// Tests of the risk simulation against the normal distribution's closed forms.
#include "capplan/whatif/risk.h"

#include "figures.h"
#include "whatif/normal_points.h"
#include "whatif/uncertain_inputs.h"

namespace capplan::test {
namespace {

std::optional<Risk> simulate_yaml(const std::string& yaml) {
  const ResolvedConfig resolved = resolve_yaml(yaml).pools.at(0).base;
  return simulate_risk(resolved, evaluate(resolved.inputs));
}

}  // namespace

TEST_CASE("the points of the simulation are standard normal, and independent between dimensions") {
  constexpr size_t kDimensions = 5;
  const NormalPoints points(kDimensions);
  for (size_t a = 0; a < kDimensions; ++a) {
    for (size_t b = a; b < kDimensions; ++b) {
      double sum = 0;
      double products = 0;
      for (size_t i = 0; i < NormalPoints::kCount; ++i) {
        sum += points.at(i, b);
        products += points.at(i, a) * points.at(i, b);
      }
      CHECK(std::abs(sum) < 1e-9);  // each slice is taken once, and they are symmetric
      CHECK(products / NormalPoints::kCount == Approx(a == b ? 1 : 0).margin(0.005));
    }
  }
}

TEST_CASE("a draw scales each side of a range by itself, and stays within bounds") {
  const ResolvedPlan plan = resolve_yaml(R"(traffic.peak_rps: {value: 100, low: 90, high: 140}
traffic.prefix_cache_hit: {value: 0.2, low: 0.1, high: 0.3}
capacity.rps: {value: 10, low: 6, high: 11}
factors.forecast_error: {value: 0.1, low: 0, high: 0.2})");
  Inputs inputs = plan.pools[0].base.inputs;
  const UncertainInputs uncertain = bind_uncertain_inputs(plan.pools[0].base, inputs);
  check_figures({{uncertain.replaces_forecast_error, true}, {uncertain.ranges.size(), 3}});

  for (const UncertainInput& input : uncertain.ranges) input.set(1.6448536269514722 / 2);
  check_figures({{inputs.traffic.peak_rps, 120}, {inputs.capacity.rps, 10.5}, {inputs.factors.forecast_error, 0}});
  for (const UncertainInput& input : uncertain.ranges) input.set(-6 * kRangeEndDeviations);
  check_figures({{inputs.traffic.peak_rps, 40}, {inputs.capacity.rps, 3}, {inputs.traffic.mix.cache_hit, 0}});
}

TEST_CASE("a range that two pools inherit is drawn once, and their own ranges apart") {
  const std::string yaml = "traffic.peak_rps: {value: 10, low: 5, high: 20}\ncapacity.rps: 1\n";
  for (const std::string peak_of_b : {"", ", traffic.peak_rps: {value: 10, low: 5, high: 30}"}) {
    const ResolvedConfig pool =
        resolve_yaml(yaml + "pools: {a: {}, b: {fails_over_to: a" + peak_of_b + "}}").pools[0].base;
    Inputs inputs = pool.inputs;
    const std::vector<UncertainInput> ranges = bind_uncertain_inputs(pool, inputs).ranges;
    ranges.back().set(kRangeEndDeviations);
    const bool is_shared = peak_of_b.empty();
    CHECK(ranges.back().key == (is_shared ? "traffic.peak_rps" : "pools.b.traffic.peak_rps"));
    check_figures({{inputs.traffic.peak_rps, is_shared ? 20 : 10},
                   {inputs.inflows[0].from->traffic.peak_rps, is_shared ? 20 : 30},
                   {pool.inputs.inflows[0].from->traffic.peak_rps, 10}});
  }
}

TEST_CASE("the risk levels are quantiles of the peak, and the swings are its two ends") {
  // The peak's standard deviation is 20, so its 90th and 99th percentiles are 125.6 and 146.5.
  const Risk risk = *simulate_yaml(R"(traffic.peak_rps: {value: 100, low: 67.103, high: 132.897}
capacity.rps: 8
replica.gpus: 2
fleet.in_service: 14
cost.gpu_hour: {value: 2, low: 1, high: 4})");
  CHECK(risk.chance_holds == Approx(0.5793).margin(0.001));  // 104 is 0.2 deviations up
  CHECK(*risk.cost_low == Approx(26 * 730).epsilon(0.005));
  CHECK(*risk.cost_high == Approx(26 * 730 * 4).epsilon(0.005));
  check_figures({{risk.levels[0].replicas, 13},
                 {risk.levels[0].replicas_to_order, 0},
                 {risk.levels[1].gpus, 32},
                 {risk.levels[1].replicas_to_order, 2},
                 {risk.levels[2].cost_per_month, 19 * 2 * 1460},
                 {risk.swings.at(0).fewest, 9},
                 {risk.swings.at(0).most, 17},
                 {risk.swings.at(0).ratio, 132.897 / 67.103},
                 {risk.swings.at(1).ratio, 1},
                 {risk.moves_size(), true},
                 {simulate_yaml(kSmallPlan).has_value(), false}});
}

TEST_CASE("with holdings of their own kind, the risk counts the replicas to order") {
  // The holding carries 40 of the peak of 100, so the plan orders 8 replicas.
  const Risk risk = *simulate_yaml(R"(traffic.peak_rps: 100
capacity.rps: 8
fleet.holdings.old: {replicas: 10, capacity.rps: {value: 4, low: 3.5, high: 7.2897}})");
  CHECK(risk.chance_holds ==
        Approx(0.9059).margin(0.001));  // 8 more need a rate of 3.6, which is 1.316 deviations down
  check_figures({{risk.replaces_forecast_error, false},
                 {risk.levels[1].replicas_to_order, 8},
                 {risk.levels[2].replicas, 19},
                 {risk.swings.at(0).fewest, 4},
                 {risk.swings.at(0).ratio, 65 / 27.103},
                 {risk.cost_low, kUnknownFigure},
                 {is_price("fleet.holdings.old.cost.gpu_hour"), true}});
}

}  // namespace capplan::test
