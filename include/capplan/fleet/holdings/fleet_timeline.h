// The fleet of one pool over time: which replicas serve on each day, what they carry after a failure, and what is
// billed for them. The runway, the orders, the schedule, the spend, diffs and checks all ask it, so they agree.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "capplan/fleet/days.h"
#include "capplan/sizing/cost.h"
#include "capplan/sizing/demand_and_capacity.h"

namespace capplan {

/// The number of a failure that a fleet has to come through. Scenario 0 is its own failure case, in which it loses
/// zones and spares. Scenarios 1, 2 and so on are its failovers, in which it is whole and another pool is lost.
using FailureScenario = size_t;
constexpr FailureScenario kFailureCase = 0;

/// One kind of replica: the GPUs that it takes and the rate that it serves.
struct Deployment {
  std::string gpu;
  Count gpus = 1;  ///< in one replica
  Count gpus_per_node = 0;
  std::vector<std::optional<ReplicaRate>> rates;  ///< by scenario; empty where it serves nothing
  bool redeployed = false;                        ///< its GPUs are regrouped into replicas of the pool's own kind

  bool operator==(const Deployment&) const = default;
};

/// The number of the deployment that the pool's own keys describe, and that orders buy.
constexpr size_t kOwnDeployment = 0;

/// Replicas of one deployment that come and go together, at one price. It is a `StatedHolding` of the plan with its
/// dates, kind and price resolved, or an order that capplan proposes.
struct Holding {
  std::string name;
  size_t deployment = kOwnDeployment;
  Count replicas = 0;
  Count starts = kAlways;  ///< the first day on which they serve
  Count ends = kNever;     ///< the first day on which they no longer do
  GpuPrice price;
  bool is_order = false;  ///< capplan proposes it, and the plan does not state it

  /// Returns whether the replicas are in service on this day.
  [[nodiscard]] bool serves(Count day) const { return starts <= day && day < ends; }
};

/// A list of holdings, and what they add up to on any day. It refers to the `Inputs` that it was made from, which have
/// to outlive it.
class FleetTimeline {
 public:
  /// Returns the timeline of the holdings that the plan states.
  static FleetTimeline of(const Inputs& inputs, const DemandAndCapacity& balance);

  /// Returns a timeline with so many replicas of the pool's own kind on every day, and nothing else.
  static FleetTimeline constant(const Inputs& inputs, const DemandAndCapacity& balance, Count replicas);

  /// Returns the same fleet with a replica on every free GPU of its nodes. Those need no order, so orders and their
  /// dates are worked out on this timeline, while triggers and checks watch the replicas that really run.
  [[nodiscard]] FleetTimeline with_nodes_filled() const;

  /// Adds a deployment unless there is an equal one already, and returns its number.
  size_t add(const Deployment& deployment);

  /// Adds a holding of a deployment that has been added.
  void add(Holding holding) { holdings_.push_back(std::move(holding)); }

  /// Adds an order for replicas of the pool's own kind, at the pool's price.
  void order(std::string name, Count replicas, Count starts = kAlways, Count ends = kNever);

  /// Changes the replicas of the holding at this index of `holdings`.
  void resize(size_t holding, Count replicas) { holdings_[holding].replicas = replicas; }

  [[nodiscard]] const Inputs& inputs() const { return *inputs_; }
  [[nodiscard]] const std::vector<Holding>& holdings() const { return holdings_; }
  [[nodiscard]] const Deployment& deployment(size_t number) const { return deployments_[number]; }

  /// Returns the number of failure scenarios, which is one more than the pool has failovers.
  [[nodiscard]] size_t scenario_count() const { return deployments_[kOwnDeployment].rates.size(); }

  /// Returns day 0, and the later days on which the fleet may differ from the day before.
  [[nodiscard]] std::set<Count> changes() const;

  /// Cuts `days` into periods within which the fleet stays the same.
  [[nodiscard]] std::vector<Days> steady_periods(Days days) const;

  /// Returns the days after `day` on which a holding that the plan states starts to serve.
  [[nodiscard]] std::set<Count> deliveries_after(Count day) const;

  /// Returns the replicas of all kinds that serve on this day.
  [[nodiscard]] Count in_service(Count day) const;

  /// Returns the replicas that remain once everything has arrived, and everything that ends has ended.
  [[nodiscard]] Count owned() const { return in_service(kNever - 1); }

  /// Returns whether any replica that serves on this day has another rate than the pool's own kind.
  [[nodiscard]] bool is_mixed(Count day) const { return is_mixed(count_serving(day)); }

  /// Returns the requests a second that the fleet carries in a scenario, with `more` replicas of the pool's own kind.
  [[nodiscard]] double carries(Count day, FailureScenario scenario = kFailureCase, Count more = 0) const;

  /// Returns the requests a second of the pool's own traffic that the fleet carries with nothing down.
  [[nodiscard]] double carries_without_failure(Count day) const;

  /// Returns whether the fleet carries `rps` in a scenario, with `more` replicas of the pool's own kind.
  [[nodiscard]] bool can_carry(double rps, Count day, FailureScenario scenario = kFailureCase, Count more = 0) const;

  /// Returns a lower bound on the replicas of the pool's own kind that have to be added for the fleet to carry `rps`.
  /// It is exact unless the fleet is mixed.
  [[nodiscard]] Count lower_bound_to_add(double rps, Count day, FailureScenario scenario) const;

  /// Returns the GPUs that each holding pays for, in the order of `holdings`. Nodes are whole for each zone and kind.
  /// Holdings that share nodes each pay for their own GPUs, and for the free ones in proportion. An order pays for the
  /// nodes that it adds.
  [[nodiscard]] std::vector<double> billed_by_holding(Count day) const;

  /// Returns all the GPUs that are paid for on this day, including the free ones of whole nodes.
  [[nodiscard]] Count billed_gpus(Count day) const;

  /// Returns the hourly bill with the extras, or nothing if a holding that serves has no price.
  [[nodiscard]] Maybe bill_per_hour(Count day) const;

  /// Returns the hourly bill for the GPUs alone, or nothing if a holding that serves has no price.
  [[nodiscard]] Maybe gpu_bill_per_hour(Count day) const { return price_billed_gpus(day, &GpuPrice::bare); }

 private:
  using Counts = std::vector<Count>;  ///< replicas by deployment

  FleetTimeline(const Inputs& inputs, const DemandAndCapacity& balance);

  [[nodiscard]] const std::optional<ReplicaRate>& own_rate(FailureScenario scenario) const;
  [[nodiscard]] Count count_gpus(size_t deployment, Count replicas) const;

  /// Returns `replicas` and those that fit on the free GPUs of their nodes, if this timeline fills its nodes.
  [[nodiscard]] Count count_usable(size_t deployment, Count replicas) const;

  /// Counts the replicas that the plan states, without the orders and the free GPUs.
  [[nodiscard]] Counts count_stated(Count day) const;

  /// Counts the replicas that are paid for, with the orders and the free GPUs.
  [[nodiscard]] Counts count_with_orders(Count day) const;

  /// Counts the same, but with redeployed GPUs as the replicas of the pool's own kind that they make.
  [[nodiscard]] Counts count_serving(Count day) const;

  [[nodiscard]] bool is_mixed(const Counts& replicas) const;
  [[nodiscard]] double rps_with_nothing_down(const Counts& replicas, FailureScenario scenario) const;
  [[nodiscard]] double rps_in_failure_case(const Counts& replicas) const;
  [[nodiscard]] Maybe price_billed_gpus(Count day, Maybe GpuPrice::* price) const;

  const Inputs* inputs_;
  std::vector<Deployment> deployments_;
  std::vector<Holding> holdings_;
  bool fills_nodes_ = false;
};

}  // namespace capplan
