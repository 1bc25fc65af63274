#include "capplan/whatif/options.h"

#include <fmt/format.h>

#include <set>
#include <tuple>

#include "capplan/findings/findings.h"
#include "capplan/findings/remeasure.h"
#include "capplan/util/show.h"
#include "whatif/offers.h"
#include "whatif/ranking.h"

namespace capplan {
namespace {

/// What an option costs, in the two measures that a ranking can use.
struct ComparedCost {
  Maybe total;
  Maybe per_good_request;

  [[nodiscard]] Maybe measure(bool by_good_request) const { return by_good_request ? per_good_request : total; }
};

ComparedCost compare_as_offer(const Offer& offer) {
  return {offer.compared_spend, safe_divide(offer.compared_spend, offer.good_requests)};
}

ComparedCost compare_candidate(const Candidate& candidate, bool as_offer) {
  if (as_offer) return compare_as_offer(candidate.offer);
  const UnitCosts& cost = candidate.result.cost.loaded;
  return {cost.per_hour, cost.per_1k_good_requests};
}

/// The one ranking, for a pool's candidates and for the offers of a whole plan. It ranks the options that are not ruled
/// out, by the cost of a good request if all of them know it, and returns whether it did so. It also gives each option
/// its break-even months against the plan's own, which is the last.
template <typename Option, typename Compare>
bool rank_by_cost(std::vector<Option>& options, Compare compare) {
  std::vector<Option*> eligible;
  for (Option& option : options) {
    if (option.ruled_out.empty()) eligible.push_back(&option);
    if (option.own) continue;
    option.offer.break_even_months =
        safe_divide(option.offer.lasting_commitment, options.back().offer.gpu_cost_per_month);
  }
  if (eligible.empty()) return false;

  const bool by_good_request = std::ranges::all_of(
      eligible, [&](const Option* option) { return compare(*option).per_good_request.has_value(); });

  // A tie is no reason to change, so the plan's own wins it. Costs are compared as floats, so that the rounding of a
  // sum does not break a tie.
  std::ranges::sort(eligible, {}, [&](const Option* option) {
    const auto cost = static_cast<float>(compare(*option).measure(by_good_request).value_or(0));
    return std::tuple(cost, !option->own, option->name);
  });
  for (size_t i = 0; i < eligible.size(); ++i) eligible[i]->rank = i + 1;
  return by_good_request;
}

bool mixes_kinds_under_erlang(const Candidate& candidate) {
  if (!candidate.result.replica_rate->uses_erlang()) return false;
  const FleetTimeline fleet = FleetTimeline::of(candidate.inputs, candidate.result);
  return std::ranges::any_of(fleet.changes(), [&](Count day) { return fleet.is_mixed(day); });
}

Findings find_unmeasured_in_option(const ResolvedConfig& base, const ResolvedConfig& option) {
  Findings findings;
  const UnmeasuredChanges changes = find_unmeasured_in_variant(base, option);
  if (changes.any()) {
    findings.push_back(make_remeasure_finding(changes, " The option is shown and not ranked."));
  } else if (const auto other_gpus = check_benchmark_gpus(option); other_gpus && !check_benchmark_gpus(base)) {
    findings.push_back(*other_gpus);
  }
  append(findings, find_new_measurement_mismatches(base, option));
  return findings;
}

/// Returns why a pool's candidate cannot be ranked whatever the others are, or "" if it can.
std::string judge_candidate(const Candidate& candidate, const Findings& findings) {
  if (std::string reason = find_reason_against(candidate.result, findings); !reason.empty()) return reason;
  if (mixes_kinds_under_erlang(candidate)) return "Erlang C cannot size a fleet with several kinds of replica";
  return candidate.result.cost.loaded.per_hour ? "" : kNoPrice;
}

void add_option(Ranking& ranking, const ResolvedConfig& base, const Variant& option) {
  Candidate candidate{.name = option.name, .inputs = build_offer_inputs(base, option.resolved)};
  const PoolEvaluation evaluation = evaluate_pool(candidate.inputs);
  candidate.result = evaluation.result;
  candidate.offer = summarize_offer(candidate.inputs, evaluation);

  const Findings findings = review_option(base, option, candidate.result);
  candidate.ruled_out = judge_candidate(candidate, findings);
  ranking.candidates.push_back(std::move(candidate));
  append(ranking.findings, findings);
}

void add_plan_as_it_stands(Ranking& ranking, const ResolvedConfig& base, const PoolEvaluation& evaluation) {
  Candidate candidate{.name = kAsPlanned,
                      .own = true,
                      .inputs = base.inputs,
                      .result = evaluation.result,
                      .offer = summarize_offer(base.inputs, evaluation)};
  candidate.ruled_out = judge_candidate(candidate, find_blocking_findings(base, evaluation.result));
  ranking.candidates.push_back(std::move(candidate));
}

/// An offer that arrives late is cheap only because nothing is paid while the fleet is short. So only the offers with
/// the fewest days short keep their place.
void rule_out_longer_shortages(std::vector<Candidate>& candidates) {
  Maybe fewest_days;
  for (const Candidate& candidate : candidates) {
    if (!candidate.ruled_out.empty()) continue;
    if (!fewest_days || candidate.offer.days_short < fewest_days) fewest_days = candidate.offer.days_short;
  }

  for (Candidate& candidate : candidates) {
    const Maybe days = candidate.offer.days_short;
    if (candidate.ruled_out.empty() && days > fewest_days) {
      candidate.ruled_out = fmt::format("leaves the fleet short for {}", show::plural(days, "day"));
    }
  }
}

/// A long term makes the first year look cheap, and nobody knows yet whether the GPUs will be needed for all of it. So
/// where the terms differ, only the candidates with the plan's own term keep their place.
void rule_out_other_terms(std::vector<Candidate>& candidates) {
  std::set<Maybe> terms;
  for (const Candidate& candidate : candidates) {
    if (candidate.ruled_out.empty()) terms.insert(candidate.offer.term_months);
  }
  if (terms.size() <= 1) return;

  const Maybe planned_term = candidates.back().offer.term_months;
  for (Candidate& candidate : candidates) {
    if (candidate.ruled_out.empty() && candidate.offer.term_months != planned_term) candidate.ruled_out = kOtherTerm;
  }
}

/// Returns the price of a GPU-hour at which the runner-up ties with the winner, or nothing if it would lose even with
/// free GPUs. Cost is linear in the price, so two evaluations give the crossing.
Maybe find_break_even_price(const Candidate& winner, Candidate runner_up, const Ranking& ranking,
                            const std::function<void(Candidate&)>& evaluate) {
  const auto ranked_cost = [&](const Candidate& candidate) {
    return compare_candidate(candidate, ranking.as_offers).measure(ranking.by_good_request);
  };

  // The price is varied only for the next GPUs, so the holdings keep the plan that they were bought under.
  Inputs& inputs = runner_up.inputs;
  if (ranking.as_offers && !inputs.fleet.bought_as) inputs.fleet.bought_as = std::make_shared<Inputs>(inputs);
  const auto cost_at = [&](double gpu_hour) {
    inputs.cost.gpu_hour = gpu_hour;
    inputs.cost.purchase = {};
    evaluate(runner_up);
    return ranked_cost(runner_up);
  };

  const Maybe with_free_gpus = cost_at(0);
  const Maybe slope = minus(cost_at(1), with_free_gpus);
  const Maybe price = safe_divide(minus(ranked_cost(winner), with_free_gpus), slope);
  if (price >= 0.0) return price;
  return std::nullopt;
}

/// Returns an empty offer for each name that an option has in a pool with holdings.
std::vector<PlanOffer> list_offer_names(const std::vector<PoolOffers>& pools) {
  std::vector<PlanOffer> offers;
  for (const PoolOffers& pool : pools) {
    if (!pool.ranking->as_offers) continue;
    for (const Candidate& candidate : pool.ranking->candidates) {
      const bool is_listed = std::ranges::find(offers, candidate.name, &PlanOffer::name) != offers.end();
      if (!candidate.own && !is_listed) offers.push_back({.name = candidate.name, .offer = make_empty_offer()});
    }
  }
  return offers;
}

/// Adds the pool's option of the same name to each sum, or else the pool as it is planned.
void add_pool_to_offers(std::vector<PlanOffer>& sums, const PoolOffers& pool) {
  const std::vector<Candidate>& candidates = pool.ranking->candidates;
  const Offer as_planned = summarize_offer(*pool.inputs, *pool.evaluation);
  const bool counts_requests = pool.inputs->capacity.writes_answers();

  for (PlanOffer& sum : sums) {
    const auto candidate = std::ranges::find(candidates, sum.name, &Candidate::name);
    if (candidate == candidates.end()) {
      sum.offer.add(as_planned, counts_requests);
    } else {
      sum.offer.add(candidate->offer, counts_requests);
      if (sum.ruled_out.empty()) sum.ruled_out = candidate->ruled_out;
    }
    if (sum.ruled_out.empty() && !sum.offer.compared_spend) sum.ruled_out = "a pool cannot be sized or has no price";
  }
}

}  // namespace

Findings review_option(const ResolvedConfig& base, const Variant& option, const Result& result) {
  Findings findings = find_blocking_findings(option.resolved, result);
  if (!result.capacity.simulated) append(findings, find_unmeasured_in_option(base, option.resolved));
  for (Finding& finding : findings) finding.variant = option.name;
  return findings;
}

std::string find_reason_against(const Result& result, const Findings& findings) {
  using enum FindingCode;
  const auto is_found = [&](FindingCode code) { return find_finding(findings, code) != nullptr; };

  if (!result.sizing) return result.obstacle();
  if (result.capacity.simulated) return "its capacity is only simulated, so measure it first";
  if (std::ranges::any_of(std::array{kCapacityNotRemeasured, kBenchmarkDiffers, kCommonPrefix, kRouterUnstated},
                          is_found)) {
    return "capacity not measured";
  }
  if (is_found(kCapacityRefuted)) return "its benchmark shows that the capacity is too high";
  if (is_found(kNoCapacity)) return "no capacity at the SLO";
  if (is_found(kOverBudget)) return kOverItsBudget;
  return "";
}

void rank_candidates(Ranking& ranking, const std::function<void(Candidate&)>& evaluate) {
  if (ranking.as_offers) rule_out_longer_shortages(ranking.candidates);
  rule_out_other_terms(ranking.candidates);
  ranking.by_good_request = rank_by_cost(
      ranking.candidates, [&](const Candidate& candidate) { return compare_candidate(candidate, ranking.as_offers); });

  if (const Candidate* runner_up = ranking.ranked(2)) {
    ranking.break_even_gpu_hour = find_break_even_price(*ranking.ranked(1), *runner_up, ranking, evaluate);
  }
}

const Candidate* Ranking::ranked(double rank) const {
  for (const Candidate& candidate : candidates) {
    if (candidate.rank == rank) return &candidate;
  }
  return nullptr;
}

Ranking rank_options(const ResolvedPool& pool, const PoolEvaluation& base) {
  Ranking ranking{.as_offers = pool.base.inputs.fleet.holds_any()};
  if (pool.options.empty()) return ranking;

  for (const Variant& option : pool.options) add_option(ranking, pool.base, option);
  add_plan_as_it_stands(ranking, pool.base, base);

  rank_candidates(ranking, [&](Candidate& candidate) {
    candidate.result = evaluate_size(candidate.inputs);
    if (ranking.as_offers) candidate.offer = summarize_offer(candidate.inputs, evaluate_pool(candidate.inputs));
  });
  return ranking;
}

std::vector<PlanOffer> rank_plan_offers(const std::vector<PoolOffers>& pools) {
  std::vector<PlanOffer> offers = list_offer_names(pools);
  if (offers.empty()) return offers;
  offers.push_back({.name = kAsPlanned, .own = true, .offer = make_empty_offer()});

  for (const PoolOffers& pool : pools) add_pool_to_offers(offers, pool);

  // Nodes and replicas do not add up.
  if (std::ranges::any_of(pools, &PoolOffers::is_cluster)) {
    for (PlanOffer& sum : offers) sum.offer.replicas.reset();
  }
  rank_by_cost(offers, [](const PlanOffer& sum) { return compare_as_offer(sum.offer); });
  return offers;
}

}  // namespace capplan
