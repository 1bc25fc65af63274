#pragma once

#include "capplan/fleet/evaluate.h"
#include "capplan/operations/autoscaler.h"
#include "capplan/plan/resolved.h"

namespace capplan {

/// How one fleet did against one load.
struct Outcome {
  double minutes_over = 0;
  double requests_over = 0;
  double worst_minutes = 0;  ///< the longest unbroken stretch over capacity
  Count worst_start = 0;
  double gpu_hours = 0;
  Maybe cost;  ///< of the GPUs alone
};

struct ReplayedFleet {
  std::string id;
  Outcome today;
  Outcome at_horizon;
};

/// The cheapest way to buy what the log needed, beside owning the planned fleet. Costs are for a month.
struct Purchase {
  Count committed = 0;
  Count most_on_demand = 0;
  Count redundant = 0;
  Maybe committed_cost;
  Maybe on_demand_cost;
  Maybe redundant_cost;
  Maybe total;
  Maybe all_committed;  ///< the same load and redundancy, with nothing on demand or on spot
};

struct Replay {
  double seconds = 0;
  std::vector<ReplayedFleet> fleets;  ///< planned, failure, failover, autoscaled, the same on the other signal,
                                      ///< recommended; held and held-failure
  Advice advice;
  std::optional<Outcome> held_out;  ///< the policy from the first half of the log, on the second
  Maybe autoscaling_saves;          ///< the recommended policy's share of the planned fleet's GPU-hours
  double idle_gpu_hours = 0;
  std::optional<Purchase> purchase;

  // For charts: a few hundred points, each the worst of its stretch.
  Count start = 0;
  double point_seconds = 0;
  std::vector<double> demand_rps;
  std::vector<double> autoscaled_rps;

  [[nodiscard]] const ReplayedFleet& fleet(std::string_view id) const {
    return *std::ranges::find(fleets, id, &ReplayedFleet::id);
  }
};

/// `resolved` has a log with a series, and `result` a sizing.
Replay replay_of(const Resolved& resolved, const Result& result);
/// `needed` has the replicas for each tick. Commits to a replica that is needed for more than `price_ratio` of them.
Count replicas_to_commit(std::vector<Count> needed, double price_ratio);

/// The stated watermarks, in requests a second for each ready replica.
struct Watermarks {
  double scale_out_rps = 0;
  double scale_in_rps = 0;
};

Watermarks watermarks_of(const Autoscaling& settings, const Result& result);
/// The plan's settings, with a scale-in watermark that was left at its default kept below the other.
Autoscaling stated_autoscaling(const Inputs& inputs);

}  // namespace capplan
