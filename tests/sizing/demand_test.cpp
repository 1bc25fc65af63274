// Tests of today's demand and of its forecast.
#include "capplan/sizing/demand.h"

#include "capplan/sizing/forecast.h"
#include "capplan/sizing/replicas.h"
#include "figures.h"

namespace capplan::test {

TEST_CASE("the burst applies only to a peak that is an average over a long step") {
  const auto peak = [](const Traffic& traffic) { return compute_demand(traffic).peak_rps; };
  check_figures({{peak({.peak_rps = 6, .mean_rps = 1, .peak_ratio = 3, .burst = 2, .scale = 10}), 60},
                 {peak({.peak_rps = 6, .peak_is_coarse = true, .burst = 2}), 12},
                 {peak({.mean_rps = 20, .peak_ratio = 3, .peak_hour_share = 0.5, .burst = 2}), 60},
                 {peak({.requests_per_day = 1'080'000, .peak_hour_share = 0.1, .burst = 2}), 60},
                 {peak({.daily_users = 54'000, .requests_per_user = 20, .peak_hour_share = 0.1}), 30},
                 {peak({.mean_rps = 20}), 0},
                 {compute_demand({.requests_per_day = 864'000, .scale = 2}).mean_rps, 20},
                 {compute_demand({.peak_rps = 6}).mean_rps, kUnknownFigure}});
}

TEST_CASE("classes are weighted by requests, and their cache hits by prompt tokens") {
  Traffic traffic{.peak_rps = 5, .scale = 2, .mix = {.cache_hit = 0.1}, .window = 60, .windows = {{}}};
  traffic.classes = {{"long", {0.25, {5000, 400, 0.5}}}, {"short", {.mix = {1000, 80}}}};
  const Demand demand = compute_demand(traffic);
  const Traffic flat = flatten_traffic(traffic);
  check_figures({{demand.mix.prompt, 2000},
                 {demand.mix.output, 160},
                 {demand.mix.cache_hit, (625 + 75) / 2000.0},
                 {demand.prompt_tps(), 20'000},
                 {demand.uncached_prompt_tps(), 13'000},
                 {demand.output_tps(), 1600},
                 {demand.total_tps(), 21'600},
                 {compute_demand(flat).peak_rps, 10},
                 {flat.mix.prompt, 2000},
                 {flat.window, 60},
                 {flat.windows.size(), 1}});

  traffic.classes["long"].share = 1.25;  // as a risk draw can leave it
  traffic.mix.output = 7;
  check_figures({{class_share(traffic, traffic.classes["short"]), 0},
                 {compute_demand(traffic).mix.prompt, 5000},
                 {compute_demand(traffic).mix.output, 7}});
}

TEST_CASE("an event counts from its own day, and never before as_of") {
  Inputs pool = make_pool(10, 1);
  pool.factors.monthly_growth = 0.1;
  pool.events = {{"past", {kPlanDate - 1, 7}}, {"today", {kPlanDate, 2}}, {"later", {kPlanDate + 487, 3}}};
  check_figures({{growth_over(pool, 2), 1.21},
                 {event_scale(pool, 0), 2},
                 {event_scale(pool, 486), 2},
                 {event_scale(pool, 487), 6},
                 {forecast_scale(pool, 487), 6 * std::pow(1.1, 16)}});  // 16 months are exactly 487 days
}

TEST_CASE("the margin covers the highest demand before the horizon") {
  Inputs pool = make_pool(10, 1);
  pool.factors = {.forecast_error = 0.2, .monthly_growth = 0.1, .horizon_months = 20};
  pool.events = {{"launch", {kPlanDate + 10, 2}}, {"sunset", {kPlanDate + 487, 0.1}}};
  const double before_sunset = 2 * std::pow(1.1, 16);
  check_figures({{highest_scale(pool, 0.3), std::pow(1.1, 0.3)},
                 {highest_scale(pool, 2), 2.42},
                 {highest_scale(pool, 16), before_sunset},
                 {compute_margin(pool).growth, std::pow(1.1, 20)},
                 {compute_margin(pool).total(), 1.2 * before_sunset}});

  pool.factors.monthly_growth = -0.1;
  check_figures({{compute_margin(pool).growth, 1}, {compute_margin(pool).events, 2}});
  pool.events = {{"sunset", {kPlanDate, 0.5}}};
  check_figures({{highest_scale(pool, 3), 1}});
}

TEST_CASE("the horizon is never before an order can arrive") {
  Inputs pool = make_pool(10, 1);
  check_figures({{lead_days(pool.fleet), 0}, {horizon_day(pool), 0}});
  pool.fleet.lead_time = 69.5 * kDay;
  pool.factors.horizon_months = 2;
  check_figures({{lead_days(pool.fleet), 70}, {horizon_months(pool), 70 / 30.4375}, {horizon_day(pool), 70}});
  pool.factors.horizon_months = 3;
  check_figures({{horizon_day(pool), 91}});
}

TEST_CASE("advancing a plan folds past events into its demand and drops the holdings that have ended") {
  Inputs pool = make_pool(10, 1);
  pool.cost.good_rps = 4;
  pool.events = {{"due", {kPlanDate + 10, 2}}, {"next", {kPlanDate + 11, 5}}};
  pool.fleet.holdings = {{"ended", make_holding(1, {}, 10)}, {"b", make_holding(1, {}, 11)}, {"c", make_holding(1)}};
  pool.inflows = {{.from = make_inflow_source(pool)}};
  const Inputs later = advance_inputs(pool, 10);
  check_figures({{plan_day(later.as_of), 10},
                 {later.traffic.scale, 2},
                 {later.cost.good_rps, 8},
                 {later.inflows[0].from->traffic.scale, 2},
                 {later.events.size(), 1},
                 {forecast_scale(later, 1), 5},
                 {later.fleet.holdings.size(), 2},
                 {later.fleet.holdings.contains("ended"), false}});
}

}  // namespace capplan::test
