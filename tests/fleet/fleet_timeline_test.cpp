// Tests of what a fleet timeline says serves, survives and is billed on a day.
#include "capplan/fleet/holdings/fleet_timeline.h"

#include "support.h"

namespace capplan::test {
TEST_CASE("a mixed fleet carries what placing and losing its replicas one by one leaves") {
  Random random(12);
  for (int trial = 0; trial < 300; ++trial) {
    Inputs inputs;
    inputs.factors = {.zones = random.whole(1, 5),
                      .zones_lost = random.whole(0, 2),
                      .redundancy = {random.whole(0, 3), random.chance(0.2)}};
    FleetTimeline fleet = FleetTimeline::constant(inputs, {}, 0);
    std::vector<double> rates;
    for (Count kinds = random.whole(1, 3); kinds > 0; --kinds) {
      const double rate = random.real(0.5, 12);
      const Count replicas = random.whole(1, 25);
      fleet.add(Holding{"", fleet.add(Deployment{.rates = {ReplicaRate(inputs, rate)}}), replicas});
      rates.insert(rates.end(), replicas, rate);
    }
    CHECK(fleet.carries(0) == Approx(carried_by_brute_force(inputs.factors, rates)).margin(1e-9));
  }
}

TEST_CASE("a holding serves and is billed from its start up to the day before its end") {
  const Inputs inputs = inputs_from(kSmallPlan + R"(as_of: 2026-10-01
replica.gpus: 2
fleet: {in_service: 3, gpus_per_node: 8, on_order.more: {replicas: 2, arrives: 2026-10-11}}
fleet.holdings.big: {replicas: 2, starts: 2026-10-06, ends: 2026-10-21, replica.gpus: 8, capacity.rps: 20, cost.gpu_hour: 1.5}
cost: {gpu_hour: 3, extras: {staff.per_month: 730, network.share: 10%}})");
  const FleetTimeline fleet = FleetTimeline::of(inputs, compute_demand_and_capacity(inputs));
  CHECK(fleet.changes() == std::set<Count>{0, 5, 10, 20});
  CHECK(fleet.owned() == 5);
  for (const auto& [day, replicas, rps, gpus, gpus_per_hour] :
       std::vector<std::tuple<Count, Count, double, Count, double>>{
           {4, 3, 24, 8, 24}, {5, 5, 64, 24, 48}, {10, 7, 80, 32, 72}, {19, 7, 80, 32, 72}, {20, 5, 40, 16, 48}}) {
    CHECK(fleet.in_service(day) == replicas);
    CHECK((fleet.can_carry(rps, day) && !fleet.can_carry(rps + 0.01, day)));
    CHECK(fleet.billed_gpus(day) == gpus);
    CHECK(*fleet.bill_per_hour(day) == Approx(1.1 * gpus_per_hour + 1));
  }
}

}  // namespace capplan::test
