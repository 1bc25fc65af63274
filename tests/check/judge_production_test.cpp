#include "capplan/check/production.h"
#include "check/planned_service.h"
#include "plan/plan_support.h"

namespace capplan::test {
namespace {

/// Two replicas that are planned for 10 requests/s each. At 90% attainment, a band needs 100 requests.
PlannedService two_replica_service() {
  return {.slo = {.attainment = 0.9},
          .mix = {.prompt = 200, .output = 10, .cache_hit = 0.5},
          .capacity_rps = 10,
          .window = 120,
          .replicas = [](Count /*second*/) { return Maybe(2); }};
}

SloCounts minute_with(Count requests, Count missed) {
  return {.requests = requests, .judged = requests, .missed = missed};
}

/// Returns the lower edge of the band that a rate falls into.
double band_edge_below(double rps) {
  double edge = 1;
  while (edge * 1.05 <= rps) edge *= 1.05;
  while (edge > rps) edge /= 1.05;
  return edge;
}

}  // namespace

TEST_CASE("the proven rate is the highest band below the first that fails") {
  SloCountsByMinute record{{{0, minute_with(240, 0)},
                            {1, minute_with(480, 48)},
                            {2, minute_with(720, 73)},
                            {3, minute_with(960, 0)},
                            {9, minute_with(99, 0)},
                            {20, minute_with(9, 9)}}};
  PlannedService planned = two_replica_service();
  const ProductionEvidence production = judge_production(record, planned);
  CHECK(production.bands.size() == 4);
  CHECK(production.proven_rps.value() == Approx(band_edge_below(4)));
  CHECK_FALSE(production.refuted_rps);
  CHECK(production.attainment.value() == Approx(1 - 130.0 / 2508));
  // The last minute has too few requests to be the worst window.
  CHECK(production.worst_attainment.value() == Approx(1 - 121.0 / 1200));
  CHECK(production.worst_start == 60);
  CHECK(judge_production({{{0, minute_with(100, 0)}}}, planned).bands.size() == 1);

  record.unseen = {kTpot};
  CHECK_FALSE(judge_production(record, planned).proven_rps);
  planned.is_mixed = true;
  CHECK(judge_production(record, planned).bands.empty());
}

TEST_CASE("lighter requests prove a lower rate, and heavier ones no higher") {
  for (const auto& [uncached, output, replicas, rps] : std::vector<std::tuple<Count, Count, Count, double>>{
           {100, 10, 0, 8}, {50, 10, 0, 4}, {100, 4, 0, 3.2}, {300, 30, 0, 8}, {100, 10, 4, 4}}) {
    SloCounts served = minute_with(960, 0);
    served.with_prompt = served.with_output = 1;
    served.uncached_tokens = uncached;
    served.output_tokens = output;
    served.replicas = replicas;
    CHECK(judge_production({{{0, served}}}, two_replica_service()).proven_rps.value() == Approx(band_edge_below(rps)));
  }
}

TEST_CASE("a capacity is refuted by two incidents below it, on requests no heavier than planned") {
  for (const auto& [gap, requests, output, refutes] : std::vector<std::tuple<Count, Count, Count, bool>>{
           {16, 600, 110, true}, {15, 600, 110, false}, {16, 600, 111, false}, {16, 1200, 100, false}}) {
    SloCounts failing = minute_with(requests, 300);
    failing.with_output = 10;
    failing.output_tokens = output;
    CHECK(judge_production({{{0, failing}, {gap, failing}}}, two_replica_service()).refuted_rps.has_value() == refutes);
  }
  // Without the worse incident, 100 misses of 1,200 pass.
  const SloCountsByMinute record{{{0, minute_with(600, 100)}, {20, minute_with(600, 600)}, {40, minute_with(600, 0)}}};
  CHECK_FALSE(judge_production(record, two_replica_service()).refuted_rps);
}

TEST_CASE("a log gets a caveat for what keeps its latencies from telling more") {
  PlannedService planned = two_replica_service();
  const auto caveats = [&](const SloCountsByMinute& record) {
    return join_keys(list_service_caveats(record, planned, {}));
  };
  CHECK(caveats({{{0, {.requests = 1000, .judged = 991}}}}).empty());
  CHECK(caveats({{{0, {.requests = 1000, .judged = 989}}}}) == "actual.attainment");
  CHECK(caveats({.unseen = {kTtft}, .columns_without_unit = {"ttft"}}) == "traffic.latency_unit");

  const SloCountsByMinute clean{{{0, minute_with(10, 0)}}};
  planned.replicas = [](Count /*second*/) { return Maybe(0); };
  CHECK(caveats(clean) == "fleet.in_service");
  planned.is_mixed = true;
  CHECK(caveats(clean) == "capacity.rps");
}

}  // namespace capplan::test
