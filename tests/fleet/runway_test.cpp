// Tests of what a fleet carries against what is required of it, and of how long it lasts.
#include "capplan/fleet/holdings/runway.h"

#include "figures.h"
#include "fleet/holdings/mixed_fleet.h"

namespace capplan::test {
namespace {

Runway find_runway_of_holdings(const Inputs& pool, Count first_day = 0) {
  const DemandAndCapacity balance = compute_demand_and_capacity(pool);
  return find_runway(FleetTimeline::of(pool, balance), balance, first_day);
}

}  // namespace

TEST_CASE("a mixture loses its fullest zones, and then its fastest replicas") {
  check_figures({{surviving_rps({.zones = 2}, {{4, 3}, {10, 1}}), 10},
                 {surviving_rps({.redundancy = {2}}, {{4, 3}, {10, 1}}), 8},
                 {surviving_rps({.redundancy = {.doubled = true}}, {{4, 4}, {10, 1}}), 8}});
}

TEST_CASE("the replicas to add to a mixed fleet are the fewest that trying each count finds") {
  Random random(22);
  for (int i = 0; i < 60; ++i) {
    Inputs pool = make_pool(random.real(20, 300), random.real(2, 10));
    pool.factors = {.zones = random.whole(1, 4), .redundancy = {random.whole(0, 2), random.chance(0.3)}};
    const double held_rps = random.real(1, 30);
    const Count held_replicas = random.whole(1, 12);
    pool.fleet.holdings["old"] = make_holding_at_rate(held_replicas, held_rps);

    Count added = 0;
    std::vector<double> rates(held_replicas, held_rps);
    for (; carried_by_brute_force(pool.factors, rates) < *pool.traffic.peak_rps; ++added) {
      rates.push_back(*pool.capacity.rps);
    }
    const FleetTimeline fleet = FleetTimeline::of(pool, compute_demand_and_capacity(pool));
    check_figures({{fewest_to_add(fleet, {{.rps = *pool.traffic.peak_rps}}), added},
                   {fleet.carries_without_failure(0), held_replicas * held_rps}});
  }

  // Losing the one fast replica takes the answer far beyond the lower bound.
  Inputs pool = make_pool(700, 1);
  pool.factors.redundancy.spares = 1;
  pool.fleet.holdings["fast"] = make_holding_at_rate(1, 600);
  check_figures({{fewest_to_add(FleetTimeline::of(pool, compute_demand_and_capacity(pool)), {{.rps = 700}}), 700}});
}

TEST_CASE("the required capacity finds each short day, even inside a passing event") {
  Inputs pool = make_pool(80, 10);
  pool.factors.forecast_error = 0.25;
  pool.events = {{"up", {kPlanDate + 10, 2}}, {"down", {kPlanDate + 20, 0.5}}};
  pool.fleet.holdings = {{"a", make_holding(10, {}, 30)}, {"b", make_holding(10, 32)}};
  const DemandAndCapacity balance = compute_demand_and_capacity(pool);
  const FleetTimeline fleet = FleetTimeline::of(pool, balance);
  const RequiredCapacity required(pool, balance);

  const std::vector<Days> periods = required.find_short_periods(fleet, {0, 50});
  REQUIRE(periods.size() == 2);
  check_figures({{periods[0].first, 10},
                 {periods[0].last, 19},
                 {periods[1].first, 30},
                 {periods[1].last, 31},
                 {required.rps(9), 100},
                 {required.find_first_short_day(fleet, {0, 9}), kUnknownFigure},
                 {required.find_first_short_day(fleet, {0, 10}), 10},
                 {required.needs(fleet, {0, 50}).size(), 3},
                 {fewest_to_add(fleet, required.needs(fleet, {0, 29})), 10},
                 {fewest_to_add(fleet, required.needs(fleet, {20, 29})), 0},
                 {fewest_to_add(fleet, required.needs(fleet, {20, 29}), 13), 3},
                 {fleet.deliveries_after(31).size(), 1},
                 {fleet.deliveries_after(32).size(), 0}});
}

TEST_CASE("under steady growth the runway is a logarithm, which deliveries and ends interrupt") {
  Inputs pool = make_pool(80, 11);
  pool.factors = {.forecast_error = 0.25, .monthly_growth = 0.1};
  pool.fleet = {.lead_time = 10 * kDay, .holdings = {{"a", make_holding(11)}}};
  const Runway steady = find_runway_of_holdings(pool);
  check_figures({{steady.months_left, 2},
                 {plan_day(steady.runs_out), 60},
                 {plan_day(steady.order_by), 50},
                 {steady.short_now, false}});

  pool.fleet.holdings["b"] = make_holding(11, 61);
  check_figures({{find_runway_of_holdings(pool).months_left, std::log(2.42) / std::log(1.1)}});
  pool.fleet.holdings["b"] = make_holding(11, 62, 100);
  check_figures({{plan_day(find_runway_of_holdings(pool).runs_out), 60},
                 {plan_day(find_runway_of_holdings(pool, 62).runs_out), 99}});

  pool.fleet = {.holdings = {{"a", make_holding(9)}}};
  check_figures({{find_runway_of_holdings(pool).short_now, true},
                 {find_runway_of_holdings(pool).months_left, 0},
                 {plan_day(find_runway_of_holdings(pool).order_by), kUnknownFigure}});
  pool.fleet = {.holdings = {{"a", make_holding(11)}}};
  pool.factors.monthly_growth = 0.001;
  check_figures({{find_runway_of_holdings(pool).months_left, std::log(1.21) / std::log(1.001)},
                 {plan_day(find_runway_of_holdings(pool).runs_out), kUnknownFigure}});
  pool.factors.monthly_growth = 0;
  check_figures({{find_runway_of_holdings(pool).months_left, kUnknownFigure}});
  pool.capacity.rps.reset();
  check_figures({{find_runway_of_holdings(pool).short_now, true}});
}

TEST_CASE("a fleet meets a failover whole, and runs out when the other pool outgrows it") {
  Inputs other = make_pool(40, 10);
  other.events = {{"up", {kPlanDate + 20, 2}}, {"down", {kPlanDate + 25, 0.5}}};
  Inputs pool = make_pool(50, 10);
  pool.factors.zones = 2;
  pool.inflows = {{.from = make_inflow_source(other)}};
  pool.fleet.holdings["a"] = make_holding(10);
  const DemandAndCapacity balance = compute_demand_and_capacity(pool);
  const FleetTimeline fleet = FleetTimeline::of(pool, balance);
  check_figures({{fleet.carries(0), 50},
                 {fleet.carries(0, 1, 2), 120},
                 {fleet.can_carry(100, 0, 1), true},
                 {fleet.can_carry(101, 0, 1), false},
                 {fleet.lower_bound_to_add(130, 0, 1), 3},
                 {fleet.lower_bound_to_add(130, 0, kFailureCase), 16},
                 {can_carry_today(fleet, balance), true},
                 {plan_day(find_runway(fleet, balance).runs_out), 19}});

  pool.inflows[0].share = 1.5;
  check_figures({{can_carry_today(fleet, compute_demand_and_capacity(pool)), false}});
}

TEST_CASE("an offer for the same type of GPU regroups the GPUs that are held") {
  Inputs bought = make_pool(50, 10);
  bought.replica = {.gpus = 4, .gpu = "H100"};
  Inputs offer = make_pool(50, 9);
  offer.replica = {.gpus = 3, .gpu = "H100"};
  offer.fleet = {.holdings = {{"a", make_holding(5)}}, .bought_as = std::make_shared<Inputs>(bought)};
  const auto fleet = [&] { return FleetTimeline::of(offer, compute_demand_and_capacity(offer)); };
  check_figures({{fleet().in_service(0), 6}, {fleet().carries(0), 54}, {fleet().billed_gpus(0), 20}});

  offer.replica.gpu = "L4";
  check_figures({{fleet().in_service(0), 5}, {fleet().carries(0), 50}, {fleet().is_mixed(0), true}});
}

}  // namespace capplan::test
