#include "capplan/whatif/options.h"

#include <fmt/format.h>

#include "capplan/findings/findings.h"
#include "capplan/findings/remeasure.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

constexpr const char* kAsPlanned = "(as planned)";

/// The option as the next GPUs, beside what was bought under the pool's own keys.
Inputs as_offer(const Resolved& base, const Resolved& option) {
  Inputs inputs = option.inputs;
  if (!inputs.fleet.holds_any()) return inputs;
  const auto held = std::make_shared<Inputs>(inputs_of(with_fleet_of(base.settings, option.settings), base.digest));
  inputs.fleet.holdings = held->fleet.holdings;
  inputs.fleet.bought_as = held;
  return inputs;
}

Offer offer_from(const Inputs& inputs, const PoolEvaluation& pool) {
  if (!pool.result.order) return {};
  const OrderSum to_sign = pool.result.order->to_sign();
  const OrderSum lasting = pool.result.order->lasting_to_sign();
  const Prices& prices = inputs.cost;
  Offer offer{.replicas = to_sign.replicas,
              .gpus = to_sign.gpus,
              .arrives = arrival_if_placed_today(inputs, to_sign),
              .commitment = to_sign.commitment,
              .term_months = prices.purchase.per_gpu ? prices.purchase.life_months : prices.term_months,
              .lasting_commitment = lasting.commitment,
              .gpu_cost_per_month = times(lasting.gpus * kHoursPerMonth, prices.hourly())};
  const Schedule schedule = pool.schedule ? *pool.schedule : schedule_of(inputs, pool.result);
  if (pool.schedule) {
    offer.spend = schedule.spend.total;
    offer.cash = schedule.spend.cash;
    offer.committed_past_period = schedule.committed_past_period;
  }

  const auto is_unpriced = [](const Holding& holding) { return !holding.price.loaded; };
  const bool holdings_unpriced = std::ranges::any_of(FleetTimeline::of(inputs, pool.result).holdings(), is_unpriced);
  offer.compared_spend = holdings_unpriced ? schedule.spend.on_orders : schedule.spend.total;
  offer.good_requests = schedule.spend.good_requests;
  offer.days_short = schedule.days_short();
  return offer;
}

Offer offer_of(const Inputs& inputs) { return offer_from(inputs, evaluate_pool(inputs)); }

Maybe offer_cost(const Offer& offer, bool by_good_request) {
  return by_good_request ? over(offer.compared_spend, offer.good_requests) : offer.compared_spend;
}

Maybe ranked_cost(const Candidate& one, bool as_offer, bool by_good_request) {
  if (as_offer) return offer_cost(one.offer, by_good_request);
  return by_good_request ? one.result.cost.loaded.per_1k_good_requests : one.result.cost.loaded.per_hour;
}

std::string why_ruled_out(const Candidate& one, const Findings& findings) {
  const auto found = [&](FindingCode code) { return find_finding(findings, code) != nullptr; };
  if (!one.result.sizing) return one.result.obstacle();
  if (found(FindingCode::kCapacityNotRemeasured) || found(FindingCode::kBenchmarkDiffers))
    return "capacity not measured";
  if (found(FindingCode::kCapacityRefuted)) return "capacity refuted by its benchmark";
  if (found(FindingCode::kNoCapacity)) return "no capacity at the SLO";
  if (found(FindingCode::kOverBudget)) return "over budget";
  if (one.result.replica_rate->by_erlang()) {
    const FleetTimeline fleet = FleetTimeline::of(one.inputs, one.result);
    if (std::ranges::any_of(fleet.changes(), [&](Count day) { return fleet.is_mixed(day); }))
      return "kinds do not mix under Erlang C";
  }
  return one.result.cost.loaded.per_hour ? "" : "no GPU price";
}

/// Those without a reason against them. As offers, one that is short for longer than another gets that reason.
template <typename Entry>
std::vector<Entry*> eligible_among(std::vector<Entry>& entries, bool as_offers) {
  Maybe fewest_days;
  for (const Entry& one : entries) {
    if (one.ruled_out.empty()) fewest_days = std::min(either(fewest_days, one.offer.days_short), one.offer.days_short);
  }
  std::vector<Entry*> eligible;
  for (Entry& one : entries) {
    if (as_offers && one.ruled_out.empty() && one.offer.days_short > fewest_days)
      one.ruled_out = fmt::format("leaves the fleet short for {}", show::plural(one.offer.days_short, "day"));
    if (one.ruled_out.empty()) eligible.push_back(&one);
  }
  return eligible;
}

/// A long term makes the first year look cheap, and nobody knows yet whether the GPUs will be needed for all of it.
/// So only those with the plan's own term keep their place. `own` is the plan's offer.
template <typename Entry>
void keep_one_term(std::vector<Entry*>& eligible, const Offer& own) {
  const auto has_first_term = [&](const Entry* one) {
    return one->offer.term_months == eligible[0]->offer.term_months;
  };
  if (std::ranges::all_of(eligible, has_first_term)) return;
  for (Entry* one : eligible) {
    if (one->offer.term_months != own.term_months) one->ruled_out = kOtherTerm;
  }
  std::erase_if(eligible, [](const Entry* one) { return !one->ruled_out.empty(); });
}

/// The plan's own entry is the last.
template <typename Entry>
void add_break_even_months(std::vector<Entry>& entries) {
  for (Entry& one : entries) {
    if (!one.own)
      one.offer.break_even_months = over(one.offer.lasting_commitment, entries.back().offer.gpu_cost_per_month);
  }
}

/// `cost(entry, by_good_request)` may be unknown for a good request. Returns whether it ranked by that.
template <typename Entry, typename CostOf>
bool give_ranks(std::vector<Entry*>& eligible, CostOf cost) {
  const bool by_good_request = !eligible.empty() && std::ranges::all_of(eligible, [&](const Entry* one) {
    return cost(*one, true).has_value();
  });
  // A tie is no reason to change, and neither is the rounding of a sum.
  const auto rounded = [&](const Entry* one) { return static_cast<float>(cost(*one, by_good_request).value_or(0)); };
  std::ranges::sort(eligible, {}, [&](const Entry* one) { return std::tuple(rounded(one), !one->own, one->name); });
  for (size_t i = 0; i < eligible.size(); ++i) eligible[i]->rank = i + 1;
  return by_good_request;
}

/// Cost is linear in the price, so two evaluations give the crossing.
Maybe break_even(const Candidate& winner, Candidate runner_up, const Ranking& ranking) {
  const auto cost = [&](const Candidate& one) { return ranked_cost(one, ranking.as_offers, ranking.by_good_request); };
  Inputs& inputs = runner_up.inputs;
  if (ranking.as_offers && !inputs.fleet.bought_as) inputs.fleet.bought_as = std::make_shared<Inputs>(inputs);
  const auto cost_at = [&](double price) {
    inputs.cost.gpu_hour = price;
    inputs.cost.purchase = {};
    runner_up.result = evaluate_size(inputs);
    if (ranking.as_offers) runner_up.offer = offer_of(inputs);
    return cost(runner_up);
  };
  const Maybe free = cost_at(0);
  const Maybe price = over(minus(cost(winner), free), minus(cost_at(1), free));
  return price >= 0.0 ? price : std::nullopt;
}

}  // namespace

void Offer::add(const Offer& other, bool counts_requests) {
  for (Maybe Offer::* sum :
       {&Offer::replicas, &Offer::gpus, &Offer::commitment, &Offer::spend, &Offer::cash, &Offer::committed_past_period,
        &Offer::compared_spend, &Offer::lasting_commitment, &Offer::gpu_cost_per_month})
    this->*sum = plus(this->*sum, other.*sum);
  if (counts_requests) good_requests = plus(good_requests, other.good_requests);
  arrives = std::max(arrives, other.arrives);
  term_months = std::max(term_months, other.term_months);
  days_short = std::max(days_short, other.days_short);
}

const Candidate* Ranking::ranked(double rank) const {
  const auto found = std::ranges::find(candidates, Maybe(rank), &Candidate::rank);
  return found == candidates.end() ? nullptr : &*found;
}

Ranking rank_options(const ResolvedPool& pool, const PoolEvaluation& base) {
  Ranking ranking{.as_offers = pool.base.inputs.fleet.holds_any()};
  if (pool.options.empty()) return ranking;
  for (const auto& [name, resolved] : pool.options) {
    Candidate one{name, false, as_offer(pool.base, resolved)};
    const PoolEvaluation evaluation = evaluate_pool(one.inputs);
    one.result = evaluation.result;
    one.offer = offer_from(one.inputs, evaluation);
    Findings findings = blocking_findings(resolved, one.result);
    if (const Unmeasured changes = unmeasured_in_variant(pool.base, resolved); changes.any()) {
      findings.push_back(remeasure_finding(changes, " The option is shown and not ranked."));
    } else if (const auto other = other_gpus_finding(resolved); other && !other_gpus_finding(pool.base)) {
      findings.push_back(*other);
    }
    one.ruled_out = why_ruled_out(one, findings);
    ranking.candidates.push_back(std::move(one));
    for (Finding& finding : findings) finding.variant = name;
    append(ranking.findings, findings);
  }
  Candidate own{kAsPlanned, true, pool.base.inputs, base.result, offer_from(pool.base.inputs, base)};
  own.ruled_out = why_ruled_out(own, blocking_findings(pool.base, base.result));
  ranking.candidates.push_back(std::move(own));

  std::vector<Candidate*> eligible = eligible_among(ranking.candidates, ranking.as_offers);
  keep_one_term(eligible, ranking.candidates.back().offer);
  add_break_even_months(ranking.candidates);
  ranking.by_good_request = give_ranks(eligible, [&](const Candidate& one, bool by_good_request) {
    return ranked_cost(one, ranking.as_offers, by_good_request);
  });
  if (eligible.size() > 1) ranking.break_even_gpu_hour = break_even(*eligible[0], *eligible[1], ranking);
  return ranking;
}

std::vector<PlanOffer> plan_offers(const std::vector<PoolOffers>& pools) {
  std::vector<PlanOffer> all;
  const Offer nothing{.replicas = 0.0,
                      .gpus = 0.0,
                      .commitment = 0.0,
                      .spend = 0.0,
                      .cash = 0.0,
                      .committed_past_period = 0.0,
                      .days_short = 0.0,
                      .lasting_commitment = 0.0,
                      .gpu_cost_per_month = 0.0,
                      .compared_spend = 0.0,
                      .good_requests = 0.0};
  for (const PoolOffers& pool : pools) {
    for (const Candidate& one : pool.ranking->candidates) {
      if (pool.ranking->as_offers && !one.own && std::ranges::count(all, one.name, &PlanOffer::name) == 0)
        all.push_back({one.name, false, nothing});
    }
  }
  if (all.empty()) return all;
  all.push_back({kAsPlanned, true, nothing});

  for (const PoolOffers& pool : pools) {
    const std::vector<Candidate>& candidates = pool.ranking->candidates;
    const Offer own = offer_from(*pool.inputs, *pool.own);
    for (PlanOffer& sum : all) {
      const auto taken = std::ranges::find(candidates, sum.name, &Candidate::name);
      sum.offer.add(taken == candidates.end() ? own : taken->offer, pool.inputs->capacity.writes_answers());
      if (sum.ruled_out.empty() && taken != candidates.end()) sum.ruled_out = taken->ruled_out;
      if (sum.ruled_out.empty() && !sum.offer.compared_spend) sum.ruled_out = "a pool has no size or no price";
    }
  }
  add_break_even_months(all);
  std::vector<PlanOffer*> eligible = eligible_among(all, false);
  give_ranks(eligible,
             [](const PlanOffer& one, bool by_good_request) { return offer_cost(one.offer, by_good_request); });
  return all;
}

}  // namespace capplan
