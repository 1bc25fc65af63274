// Tests of a pool's orders, its schedule, its spend, and the totals of several pools.
#include "capplan/fleet/evaluate_plan.h"
#include "figures.h"

namespace capplan::test {
namespace {

/// A pool that needs 10 replicas of one GPU at $2 an hour. Each good request has one prompt token.
Inputs make_priced_pool() {
  Inputs pool = make_pool(100, 10);
  pool.traffic.mean_rps = 50;
  pool.traffic.mix = {1, 0};
  pool.cost = {.gpu_hour = 2, .term_months = 12};
  return pool;
}

Spend compute_spend_on_holdings(const Inputs& pool) {
  const DemandAndCapacity balance = compute_demand_and_capacity(pool);
  return compute_spend(FleetTimeline::of(pool, balance), balance.demand);
}

}  // namespace

TEST_CASE("a month has 730 hours, of which a holding pays for its own days") {
  Inputs pool = make_priced_pool();
  pool.cost.budget_months = 3;
  pool.cost.extras["staff"].per_month = 1000;
  pool.fleet.holdings["a"] = make_holding(8, 46, 61);  // the second half of November
  pool.events["launch"] = {kPlanDate + 56, 4};
  const Spend spend = compute_spend_on_holdings(pool);
  REQUIRE(spend.months.size() == 3);
  check_figures({{spend.months[0].lines.size(), 0},
                 {plan_day(spend.months[1].starts), 31},
                 {spend.months[1].gpus, 4},
                 {spend.months[1].cost, 5840 + 500},
                 {spend.months[2].cost, 1000},
                 {spend.total, 7340},
                 {spend.cash, 7340},
                 {spend.on_orders, 0},
                 {spend.has_purchases, false},
                 {spend.good_requests, 50 * 3600.0 * 730 * (10 + 5 * 4) / 30.0},
                 {spend.per_1k_good_requests(), 7340 / (180.0 * 730)},
                 {hours_left_in_budget(pool, 0), 3 * 730},
                 {hours_left_in_budget(pool, 46), 1.5 * 730},
                 {hours_left_in_budget(pool, 92), 0}});
}

TEST_CASE("a purchase costs its depreciation, and takes its price in cash when it arrives") {
  Inputs pool = make_priced_pool();
  pool.cost = {.purchase = {.per_gpu = 7300, .life_months = 10, .kw_per_gpu = 1, .per_kwh = 0.1}, .budget_months = 2};
  pool.fleet.holdings = {{"paid", make_holding(1, 0)}, {"coming", make_holding(2, 31)}};
  const DemandAndCapacity balance = compute_demand_and_capacity(pool);
  FleetTimeline fleet = FleetTimeline::of(pool, balance);
  fleet.order("lasting", 4, 0);
  fleet.order("bridge", 8, 0, 31);
  const Spend spend = compute_spend(fleet, balance.demand);
  check_figures({{spend.months[0].cost, 13 * 803},
                 {spend.months[0].cash, 5 * 73 + 4 * 7300 + 8 * 803},
                 {spend.months[1].cash, 7 * 73 + 2 * 7300},
                 {spend.on_orders, 16 * 803},
                 {spend.has_purchases, true},
                 {evaluate_pool(pool).schedule->committed_past_period, 7 * 730 * 8}});
}

TEST_CASE("an API is priced for all requests, and for those that the holdings do not carry") {
  Inputs pool = make_priced_pool();
  pool.cost.apis["hosted"] = {.prompt = 100};
  pool.fleet.holdings["a"] = make_holding(4);
  const double month_at_api = 50 * 1e-4 * 3600 * 730;
  const ApiSpend api = evaluate_pool(pool).apis.at(0);
  check_figures({{api.cost_per_month, month_at_api},
                 {api.spend, 12 * month_at_api},
                 {api.spend_in_place_of_orders, 12 * (4 * 1460 + 0.6 * month_at_api)},
                 {api.break_even_mean_rps, 50 * 14'600 / month_at_api}});

  pool.fleet.holdings["a"] = make_holding(20);
  check_figures({{evaluate_pool(pool).apis.at(0).spend_in_place_of_orders, 12 * 20 * 1460}});
  pool.fleet = {};
  check_figures({{evaluate_pool(pool).apis.at(0).spend_in_place_of_orders, kUnknownFigure}});
  pool.as_of.reset();
  check_figures({{evaluate_pool(pool).apis.at(0).spend, kUnknownFigure}});
}

TEST_CASE("a short fleet gets a lasting order, a bridge to its delivery, and a forecast for its launch") {
  Inputs pool = make_priced_pool();
  pool.cost.extras["staff"].per_month = 1000;
  pool.fleet = {.lead_time = 31 * kDay, .holdings = {{"now", make_holding(5)}, {"late", make_holding(3, 92)}}};
  pool.events["launch"] = {kPlanDate + 274, 2};
  const PoolEvaluation evaluation = evaluate_pool(pool);
  const OrderPlan& plan = *evaluation.result.order;
  REQUIRE(plan.orders.size() == 3);
  const Order& bridge = *std::ranges::find_if(plan.orders, &Order::is_bridge);
  const Order& forecast = *plan.next_forecast();
  const double bridge_rent = 3 * 1460 * 61 / 30.4375;
  check_figures({{bridge.replicas, 3},
                 {bridge.late, true},
                 {plan_day(bridge.place_by), 0},
                 {plan_day(bridge.bridges_until), 92},
                 {plan.lasting_to_sign().replicas, 2},
                 {plan.to_sign().gpus, 5},
                 {evaluation.commitment(), 2 * 1460 * 12 + bridge_rent},
                 {plan_day(arrival_if_placed_today(pool, plan.to_sign())), 31},
                 {plan_day(arrival_if_placed_today(pool, {})), kUnknownFigure},
                 {forecast.replicas, 10},
                 {forecast.due_now, false},
                 {forecast.added_per_month, 14'600},
                 {plan_day(forecast.arrives), 273},
                 {plan_day(forecast.place_by), 242},
                 {plan.runway.short_now, true},
                 {plan_day(plan.after.runs_out), 273},
                 {evaluation.result.bill_per_month, 5 * 1460 + 1000},
                 {evaluation.result.average_utilization, 0.5},
                 {planned_rps_each(evaluation.result), 10}});

  const FleetSchedule& schedule = *evaluation.schedule;
  REQUIRE(schedule.months.size() == 13);
  check_figures({{schedule.days_short(), 31},
                 {schedule.moves, true},
                 {schedule.months[0].short_by(), 5},
                 {schedule.months[0].arriving, 0},
                 {schedule.months[1].arriving, 5},
                 {schedule.months[2].arriving, 0},
                 {schedule.months[3].leaving, 3},
                 {schedule.months[4].leaving, 0},
                 {schedule.months[9].short_by(), 0},
                 {schedule.months[9].carries_rps, 200},
                 {schedule.months[10].demand_rps, 200},
                 {schedule.months[10].needed, 20},
                 {schedule.curve.size(), 13 + 4},  // days 30, 91, 272 and 274
                 {schedule.committed_past_period, 1460 * (2 * 1 + 10 * 9)}});
}

TEST_CASE("orders keep the fewest replicas that the plan allows, and a steady fleet needs none") {
  Inputs pool = make_priced_pool();
  pool.cost.budget_months = 24;
  pool.fleet.holdings["a"] = make_holding(10);
  check_figures({{evaluate_pool(pool).schedule->moves, false},
                 {evaluate_pool(pool).commitment(), 0},
                 {last_forecast_day(pool), 731}});

  pool.fleet.min_replicas = 12;
  pool.fleet.holdings["b"] = make_holding(2, {}, 100);
  const Order order = evaluate(pool).order->orders.at(0);
  check_figures({{order.replicas, 2}, {plan_day(order.arrives), 99}, {order.to_sign, false}});
}

TEST_CASE("a schedule counts the need of a mixed fleet at its mean rate") {
  Inputs pool = make_priced_pool();
  pool.fleet = {.lead_time = 60 * kDay, .holdings = {{"slow", make_holding_at_rate(30, 4)}}};
  check_figures({{evaluate_pool(pool).schedule->months[0].needed, 25}});
  pool.fleet.holdings["slow"].replicas = 20;
  check_figures({{evaluate_pool(pool).schedule->months[0].needed, 22}});
}

TEST_CASE("totals count each request once, and are unknown where a pool has no size") {
  Inputs decode = make_priced_pool();
  decode.replica.gpu = "H100";
  decode.cost.apis = {{"both", {.prompt = 100}}, {"one", {.prompt = 1}}};
  decode.fleet.holdings["a"] = make_holding(10);
  Inputs prefill = make_priced_pool();
  prefill.replica.gpus = 2;
  prefill.capacity.phase = Phase::kPrefill;
  prefill.cost.apis = {{"both", {.prompt = 100}}};

  const PlanEvaluation plan = evaluate_plan({&decode, &prefill});
  const Totals& totals = plan.totals;
  REQUIRE(plan.apis.size() == 1);
  check_figures({{totals.replicas, 20},
                 {totals.gpus, 30},
                 {totals.gpus_to_order, 20},
                 {totals.commitment, 20 * 1460 * 12},
                 {totals.bill_per_month(), 14'600},
                 {totals.cash, 30 * 1460 * 12},
                 {totals.cost_per_1k_good_requests(), 60 / 180.0},
                 {totals.spend_per_1k_good_requests(), 60 / 180.0},
                 {plan.by_gpu.at("H100").gpus, 10},
                 {plan.by_gpu.at("").bill_per_month(), kUnknownFigure},
                 {plan.spend_by_month.at(11).cost, 30 * 1460},
                 {plan.apis[0].spend, 2 * 12 * 13'140},
                 {plan.apis[0].break_even_mean_rps, 50 * 43'800 / (2 * 13'140.0)}});

  prefill.traffic.peak_rps = 10.0 * kMaxReplicas;
  CHECK(evaluate_size(prefill).obstacle().empty());
  prefill.traffic.peak_rps = 10.0 * kMaxReplicas + 10;
  const PlanEvaluation unsized = evaluate_plan({&decode, &prefill});
  check_figures({{unsized.pools[1].result.too_large, true},
                 {unsized.totals.gpus_to_order, kUnknownFigure},
                 {unsized.totals.spend, kUnknownFigure},
                 {unsized.spend_by_month.size(), 0}});
}

}  // namespace capplan::test
