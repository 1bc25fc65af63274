#pragma once

#include "capplan/stages/cost.h"
#include "capplan/stages/kv_check.h"
#include "capplan/stages/order.h"

namespace capplan {

/// Demand against one replica: the cheap half of an evaluation, which is all that searches need.
struct DemandAndCapacity {
  Demand demand;
  Capacity capacity;
  KvCheck kv;
  bool kv_bound = false;
  std::optional<ReplicaRate> replica_rate;  ///< none when the model does not fit or no capacity is known
};

DemandAndCapacity demand_and_capacity_of(const Inputs& inputs, WorkEnd end = WorkEnd::kHigh);

/// One pool's plan. Without a sizing, the costs are unknown and there is no order.
struct Result : DemandAndCapacity {
  std::optional<Sizing> sizing;
  bool too_large = false;
  Cost cost;
  Maybe average_utilization;
  std::optional<Order> order;

  [[nodiscard]] Maybe replicas() const { return sizing ? Maybe(sizing->replicas) : std::nullopt; }
  [[nodiscard]] Maybe gpus() const { return sizing ? Maybe(sizing->gpus) : std::nullopt; }
  /// Why there is no sizing, in a few words.
  [[nodiscard]] std::string obstacle() const;
};

/// The stages in order. Pure: every other answer is this function with other inputs.
Result evaluate(const Inputs& inputs, WorkEnd end = WorkEnd::kHigh);
/// The requests a second that the plan counts on from each replica at today's peak. `result` has a sizing.
double planned_rps_each(const Result& result);
/// Whether the survivors of `replicas` carry today's peak.
bool holds(const Inputs& inputs, Count replicas);
/// `inputs` with the unstated parts of the measured mix fixed at the traffic of `base`, so that a change of
/// lengths costs capacity.
Inputs with_mix_measured_at(Inputs inputs, const Inputs& base);

}  // namespace capplan
