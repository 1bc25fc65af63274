#pragma once

#include "capplan/fleet/evaluate_plan.h"
#include "capplan/plan/resolved.h"

namespace capplan {

/// Why an offer has no rank where that is the only reason.
constexpr const char* kOtherTerm = "commits for another term";

/// What follows from buying the next GPUs in one way, with the holdings as they are.
struct Offer {
  Maybe replicas;  ///< to order
  Maybe gpus;
  MaybeDate arrives;  ///< if it is ordered on `as_of`
  Maybe commitment;
  Maybe spend;  ///< this and the next two are unknown without `as_of`
  Maybe cash;
  Maybe committed_past_period;
  Maybe days_short;
  Maybe term_months;  ///< that an order commits to; for a purchase, the life of the GPUs
  // Of the lasting orders to sign: what they commit, and what their GPUs cost a month.
  Maybe lasting_commitment;
  Maybe gpu_cost_per_month;
  /// How long the same capacity, bought as planned, takes to cost as much as this offer commits.
  Maybe break_even_months;
  // What it ranks by. A plan without a date takes any year, and one without the price of its holdings only the orders.
  Maybe compared_spend;
  Maybe good_requests;

  [[nodiscard]] Maybe per_1k_good_requests() const { return times(over(spend, good_requests), 1e3); }
  void add(const Offer& other, bool counts_requests);
};

/// A deployment for the pool's traffic: the plan's own, or one of its options.
struct Candidate {
  std::string name;
  bool own = false;
  Inputs inputs;
  Result result;  ///< as if the whole fleet were of this kind
  Offer offer;
  Maybe rank;
  std::string ruled_out;  ///< why it has no rank
};

struct Ranking {
  std::vector<Candidate> candidates;  ///< the options as they are written, then the plan's own; none without options
  bool as_offers = false;             ///< something is held, so they rank by their spend
  bool by_good_request = false;
  Maybe break_even_gpu_hour;  ///< the price at which the runner-up ties with the winner
  Findings findings;

  [[nodiscard]] const Candidate* ranked(double rank) const;
};

/// `base` is the pool's own evaluation. An option with an error, or an unmeasured capacity, has no rank.
Ranking rank_options(const ResolvedPool& pool, const PoolEvaluation& base);

/// An option taken in every pool that has it.
struct PlanOffer {
  std::string name;
  bool own = false;
  Offer offer;
  Maybe rank;
  std::string ruled_out;
};

struct PoolOffers {
  const Inputs* inputs;
  const PoolEvaluation* own;
  const Ranking* ranking;
};

/// None unless some pool ranks its options as offers.
std::vector<PlanOffer> plan_offers(const std::vector<PoolOffers>& pools);

}  // namespace capplan
