// Tests of the ranking of options, in one pool and across a plan.
#include "capplan/whatif/options.h"

#include "figures.h"

namespace capplan::test {
namespace {

/// A pool that needs 10 replicas of one GPU at $2 an hour.
const std::string kPoolToRank = R"(as_of: 2026-10-01
traffic: {peak_rps: 100, mean_rps: 50}
capacity.rps: 10
cost: {gpu_hour: 2, term_months: 12}
)";

Ranking rank_yaml(const std::string& yaml) {
  const ResolvedPool pool = resolve_yaml(yaml).pools.at(0);
  return rank_options(pool, evaluate_pool(pool.base.inputs));
}

/// Returns each option's name in the order of the ranks, with the reason after it if it has no rank.
template <typename Option>
Strings list_standings(const std::vector<Option>& options) {
  Strings standings;
  for (const Option* option : in_rank_order(options)) {
    standings.push_back(option->rank ? option->name : option->name + ": " + option->ruled_out);
  }
  return standings;
}

}  // namespace

TEST_CASE("whole fleets rank by the cost of a good request, and the plan wins a tie") {
  const Ranking ranking = rank_yaml(kPoolToRank + R"(options:
  dear: {cost: {gpu_hour: 9, max_per_month: 20000}}
  long: {cost: {gpu_hour: 1, term_months: 36}}
  sloppy: {cost: {gpu_hour: 1.5, quality: 50%}}
  b-same: {cost.gpu_hour: 2}
  a-same: {cost.gpu_hour: 2}
  fast: {capacity.rps: 20})");
  CHECK(list_standings(ranking.candidates) == Strings{"fast", "(as planned)", "a-same", "b-same", "sloppy",
                                                      "dear: over budget", std::string("long: ") + kOtherTerm});
  check_figures({{ranking.as_offers, false},
                 {ranking.by_good_request, true},
                 {ranking.break_even_gpu_hour, 1},
                 {ranking.candidates[1].offer.break_even_months, 18},
                 {ranking.candidates.back().offer.break_even_months, kUnknownFigure},
                 {ranking.ranked(6) == nullptr, true}});
  CHECK(ranking.findings.at(0).variant == "dear");
}

TEST_CASE("without a mean rate options rank by their cost, and without a price not at all") {
  const Ranking ranking = rank_yaml(kSmallPlan + "options: {a: {cost.gpu_hour: 3}, b: {cost.gpu_hour: 1}}");
  CHECK(list_standings(ranking.candidates) == Strings{"b", "a", "(as planned): no GPU price"});
  check_figures({{ranking.by_good_request, false}, {rank_yaml(kSmallPlan).candidates.size(), 0}});
}

TEST_CASE("an offer prices only the next GPUs, and loses its rank by arriving late") {
  const Ranking ranking = rank_yaml(kPoolToRank + R"(fleet: {in_service: 6, lead_time: 31d}
options:
  cheap: {cost.gpu_hour: 1}
  slow: {cost.gpu_hour: 0.1, fleet.lead_time: 61d}
  bought: {cost.purchase: {per_gpu: 26280, life_months: 12}})");
  CHECK(list_standings(ranking.candidates) ==
        Strings{"cheap", "(as planned)", "bought", "slow: leaves the fleet short for 61 days"});
  const Offer& cheap = ranking.candidates[0].offer;
  check_figures({{ranking.as_offers, true},
                 {ranking.break_even_gpu_hour, 1},
                 {cheap.replicas, 4},
                 {plan_day(cheap.arrives), 31},
                 {cheap.commitment, 4 * 730 * 12},
                 {cheap.spend, 6 * 1460 * 12 + 4 * 730 * 11},
                 {cheap.committed_past_period, 4 * 730},
                 {cheap.days_short, 31},
                 {cheap.per_1k_good_requests(), (144 + 44) / (12 * 180.0)},
                 {ranking.candidates[2].offer.cash, 6 * 1460 * 12 + 4 * 26'280}});
}

TEST_CASE("an offer for the whole plan adds the pools that lack it as they are planned") {
  const ResolvedPlan plan = resolve_yaml(kPoolToRank + R"(pools:
  a: {fleet: {in_service: 6, lead_time: 31d}, options: {cheap: {cost.gpu_hour: 1}, long: {cost.term_months: 24}}}
  b: {fleet: {in_service: 8, lead_time: 61d}})");
  const std::array evaluations = {evaluate_pool(plan.pools[0].base.inputs), evaluate_pool(plan.pools[1].base.inputs)};
  const std::array rankings = {rank_options(plan.pools[0], evaluations[0]),
                               rank_options(plan.pools[1], evaluations[1])};
  std::vector<PoolOffers> pools(2);
  for (size_t i = 0; i < pools.size(); ++i) pools[i] = {&plan.pools[i].base.inputs, &evaluations[i], &rankings[i]};

  const std::vector<PlanOffer> offers = rank_plan_offers(pools);
  CHECK(list_standings(offers) == Strings{"cheap", "(as planned)", std::string("long: ") + kOtherTerm});
  const Offer& cheap = offers.at(0).offer;
  check_figures({{cheap.gpus, 6},
                 {cheap.commitment, 12 * (4 * 730 + 2 * 1460)},
                 {cheap.break_even_months, 12 * 8 / 12.0},
                 {cheap.good_requests, 2 * 50 * 3600.0 * 8760},
                 {cheap.days_short, 61},
                 {plan_day(cheap.arrives), 61},
                 {offers.at(1).offer.term_months, 24},
                 {rank_plan_offers({pools[1]}).size(), 0}});
}

}  // namespace capplan::test
