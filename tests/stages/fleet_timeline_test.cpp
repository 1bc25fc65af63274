#include "capplan/stages/fleet_timeline.h"

#include <numeric>

#include "support.h"

namespace capplan::test {
namespace {

/// Places and loses the replicas one at a time.
double carried_by_brute_force(const Factors& factors, std::vector<double> rates) {
  const auto sum = [](const std::vector<double>& some) { return std::accumulate(some.begin(), some.end(), 0.0); };
  std::ranges::sort(rates, std::greater());
  std::vector<std::vector<double>> zones(factors.zones);
  for (const double rate : rates) std::ranges::min_element(zones, {}, sum)->push_back(rate);
  std::ranges::sort(zones, {}, sum);
  std::vector<double> left;
  for (Count zone = 0; zone < factors.zones - factors.lost(); ++zone)
    left.insert(left.end(), zones[zone].begin(), zones[zone].end());
  std::ranges::sort(left);
  const Count kept = factors.redundancy.doubled ? std::ssize(left) / 2 : std::ssize(left) - factors.redundancy.spares;
  left.resize(std::max<Count>(0, kept));
  return sum(left);
}

}  // namespace

TEST_CASE("a mixed fleet carries what placing and losing its replicas one by one leaves") {
  Random random(12);
  for (int trial = 0; trial < 300; ++trial) {
    Inputs inputs;
    inputs.factors = {.zones = random.whole(1, 5),
                      .zones_lost = random.whole(0, 2),
                      .redundancy = {random.whole(0, 3), random.chance(0.2)}};
    FleetTimeline fleet = FleetTimeline::constant(inputs, 0, ReplicaRate(inputs, 1));
    std::vector<double> rates;
    for (Count kinds = random.whole(1, 3); kinds > 0; --kinds) {
      const double rate = random.real(0.5, 12);
      const Count replicas = random.whole(1, 25);
      fleet.add(Holding{fleet.add(Deployment{1, ReplicaRate(inputs, rate)}), replicas});
      rates.insert(rates.end(), replicas, rate);
    }
    CHECK(fleet.carries(0) == Approx(carried_by_brute_force(inputs.factors, rates)).margin(1e-9));
  }
}

TEST_CASE("a holding serves and is billed from its start up to the day before its end") {
  const Inputs inputs = inputs_from(kSmallPlan + R"(as_of: 2026-10-01
replica.gpus: 2
fleet: {in_service: 3, gpus_per_node: 8, on_order.more: {replicas: 2, arrives: 2026-10-11}}
cost: {gpu_hour: 3, extras: {staff.per_month: 730, network.share: 10%}})");
  FleetTimeline fleet = FleetTimeline::of(inputs, ReplicaRate(inputs, 8));
  fleet.add(Holding{fleet.add(Deployment{8, ReplicaRate(inputs, 20), 1.5}), 2, 5, 20});
  CHECK(fleet.changes() == std::set<Count>{0, 5, 10, 20});
  CHECK(fleet.owned() == 5);
  for (const auto& [day, replicas, rps, gpus, gpus_per_hour] :
       std::vector<std::tuple<Count, Count, double, Count, double>>{
           {4, 3, 24, 8, 24}, {5, 5, 64, 24, 48}, {10, 7, 80, 32, 72}, {19, 7, 80, 32, 72}, {20, 5, 40, 16, 48}}) {
    CHECK(fleet.in_service(day) == replicas);
    CHECK((fleet.holds(rps, day) && !fleet.holds(rps + 0.01, day)));
    CHECK(fleet.billed_gpus(day) == gpus);
    CHECK(*fleet.bill_per_hour(day) == Approx(1.1 * gpus_per_hour + 1));
  }
}

}  // namespace capplan::test
