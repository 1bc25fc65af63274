#pragma once

#include "capplan/fleet/orders/order.h"
#include "capplan/sizing/cost.h"
#include "capplan/sizing/kv_check.h"

namespace capplan {

/// One pool's plan. Without a sizing, the costs are unknown and there is no order.
struct Result : DemandAndCapacity {
  std::optional<Sizing> sizing;
  bool too_large = false;
  Cost cost;
  Maybe average_utilization;
  std::optional<OrderPlan> order;
  Count replicas_in_service = 0;  ///< on `as_of`, of every kind
  Maybe bill_per_month;           ///< of those

  [[nodiscard]] Maybe replicas() const { return sizing ? Maybe(sizing->replicas) : std::nullopt; }
  [[nodiscard]] Maybe gpus() const { return sizing ? Maybe(sizing->gpus) : std::nullopt; }
  /// Why there is no sizing, in a few words.
  [[nodiscard]] std::string obstacle() const;
};

/// The stages in order. Pure: every other answer is this function with other inputs.
Result evaluate(const Inputs& inputs, WorkEnd end = WorkEnd::kHigh);
/// The same without the order and the bill, which take most of the time where there are holdings.
Result evaluate_size(const Inputs& inputs, WorkEnd end = WorkEnd::kHigh);

/// The requests a second that the plan counts on from each replica at today's peak. `result` has a sizing.
double planned_rps_each(const Result& result);

}  // namespace capplan
