// Compares the options of a plan, such as another GPU or a longer contract, with the plan as it stands.
//
// A pool that holds nothing compares whole fleets by their hourly cost. A pool that holds something cannot swap it, so
// each option is an offer for the next GPUs only, and the offers are compared by the spend over the budget's period.
// In both cases the cheapest good request wins, or the lowest cost where the good requests are unknown.
#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "capplan/fleet/evaluate_plan.h"
#include "capplan/plan/resolved.h"

namespace capplan {

/// The reason that is given for an option that lacks a rank only because its term differs from the plan's.
constexpr const char* kOtherTerm = "its contract term differs from the plan's";

/// What follows from buying the next GPUs in one way, with the holdings as they are.
struct Offer {
  Maybe replicas;     ///< in the orders to sign
  Maybe gpus;         ///< in the orders to sign
  MaybeDate arrives;  ///< if it is ordered on `as_of`
  Maybe commitment;
  Maybe spend;  ///< this and the next two are unknown without `as_of`
  Maybe cash;
  Maybe committed_past_period;
  Maybe days_short;
  Maybe term_months;         ///< that an order commits to; for a purchase, the life of the GPUs
  Maybe lasting_commitment;  ///< of the orders to sign, without the bridges
  Maybe gpu_cost_per_month;  ///< of the same orders

  /// The months that the same capacity, bought as planned, takes to cost as much as this offer commits.
  Maybe break_even_months;

  /// The spend that the offer is ranked by. A plan without a date takes an ordinary year, and a plan that lacks the
  /// price of a holding counts only the orders.
  Maybe compared_spend;

  Maybe good_requests;       ///< over the same period
  bool is_purchase = false;  ///< its commitment is a price, which leaves out power and hosting

  /// Returns the spend for each 1,000 good requests of the period.
  [[nodiscard]] Maybe per_1k_good_requests() const { return times(safe_divide(spend, good_requests), 1e3); }

  /// Adds another pool's offer. Amounts are summed, and of the arrival, the term and the days short the larger is kept.
  /// `counts_requests` is false for a prefill pool, whose requests another pool counts.
  void add(const Offer& other, bool counts_requests);
};

/// One way to serve a pool's traffic: as the plan states it, or as one of its options does.
struct Candidate {
  std::string name;
  bool own = false;  ///< it is the plan as it stands
  Inputs inputs;
  Result result;  ///< sized as if the whole fleet were of this kind
  Offer offer;
  Maybe rank;             ///< from 1, for the cheapest
  std::string ruled_out;  ///< why it has no rank
};

/// The options of one pool, compared.
struct Ranking {
  std::vector<Candidate> candidates;  ///< the options as they are written, then the plan's own; empty without options
  bool as_offers = false;             ///< something is held, so they rank by their spend
  bool by_good_request = false;       ///< every ranked candidate knows its good requests
  Maybe break_even_gpu_hour;          ///< the price at which the runner-up ties with the winner
  Findings findings;

  /// Returns the candidate with this rank, or null if there is none.
  [[nodiscard]] const Candidate* ranked(double rank) const;
};

/// Evaluates and ranks the pool's options. `base` is the pool's own evaluation. An option gets no rank if it has an
/// error, an unmeasured capacity or another term than the plan, or if it leaves the fleet short for longer than
/// another.
Ranking rank_options(const ResolvedPool& pool, const PoolEvaluation& base);

/// One option, taken in every pool that has it. The other pools stay as planned.
struct PlanOffer {
  std::string name;
  bool own = false;  ///< it is the plan as it stands
  Offer offer;
  Maybe rank;
  std::string ruled_out;  ///< why it has no rank
};

/// What `rank_plan_offers` needs to know of one cluster, or of one pool outside clusters. None of the pointers is null.
struct PoolOffers {
  const Inputs* inputs;
  const PoolEvaluation* evaluation;
  const Ranking* ranking;
  bool is_cluster = false;
};

/// Adds up each offer over the pools and ranks the sums. An offer that any pool has ruled out gets no rank. The plan's
/// own comes last. Returns nothing unless some pool ranks its options as offers.
std::vector<PlanOffer> rank_plan_offers(const std::vector<PoolOffers>& pools);

/// Returns pointers to candidates or plan offers in the order to show them in: by rank, and then those without one as
/// they are written.
template <typename Option>
std::vector<const Option*> in_rank_order(const std::vector<Option>& options) {
  std::vector<const Option*> ordered;
  ordered.reserve(options.size());
  for (const Option& option : options) ordered.push_back(&option);
  std::ranges::stable_sort(ordered, {}, [](const Option* option) { return std::pair(!option->rank, option->rank); });
  return ordered;
}

}  // namespace capplan
