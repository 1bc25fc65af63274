// Splits the replicas that a log needed between a commitment, on-demand rental and spot capacity.
#pragma once

#include <vector>

#include "capplan/inputs/inputs.h"

namespace capplan {

/// The cheapest way to buy what the log needed. Counts are of replicas, and costs are for a month.
struct Purchase {
  Count committed = 0;
  Count most_on_demand = 0;  ///< The replicas that are rented at the peak.
  Count redundant = 0;       ///< The spares for the failure case, which are on spot if the plan has a spot price.
  Maybe committed_cost;
  Maybe on_demand_cost;
  Maybe redundant_cost;
  Maybe total;
  Maybe all_committed;  ///< The cost of the same peak and spares, with nothing on demand or on spot.
};

/// Returns how many replicas to commit to, given the number `needed` at each tick. `price_ratio` is the committed price
/// over the on-demand price, and a replica is worth committing to if it is needed for more than that share of the
/// ticks.
Count replicas_to_commit(std::vector<Count> needed, double price_ratio);

/// Returns the cheapest split for the replicas `needed` at each tick. There has to be at least one tick, and the inputs
/// have to have a committed price.
Purchase split_purchase(const Inputs& inputs, const std::vector<Count>& needed);

}  // namespace capplan
