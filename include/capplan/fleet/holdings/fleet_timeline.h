#pragma once

#include <limits>
#include <set>
#include <vector>

#include "capplan/fleet/days.h"
#include "capplan/sizing/balance.h"
#include "capplan/sizing/cost.h"

/// A `day` counts from the plan's `as_of` throughout.
namespace capplan {

/// Something that a fleet has to come through: its own failure case, or as 1, 2 and so on each of its failovers.
using Trial = size_t;
constexpr Trial kFailureCase = 0;

/// One kind of replica: what it takes and what it serves.
struct Deployment {
  std::string gpu;
  Count gpus = 1;
  Count gpus_per_node = 0;
  std::vector<std::optional<ReplicaRate>> rates;  ///< by trial; none where it serves nothing
  bool redeployed = false;                        ///< its GPUs are cut into replicas of the pool's own kind
  bool operator==(const Deployment&) const = default;
};

/// Replicas of one deployment that come and go together, at one price.
struct Holding {
  std::string name;
  size_t deployment = 0;  ///< 0 is the pool's own
  Count replicas = 0;
  Count starts = kAlways;  ///< the first day that they serve
  Count ends = kNever;     ///< the first that they do not
  GpuPrice price;
  bool is_order = false;  ///< capplan orders it

  [[nodiscard]] bool serves(Count day) const { return starts <= day && day < ends; }
};

/// What serves, what survives and what is billed on each day. The runway, the schedule, the spend, diffs and checks
/// all ask it, so they agree.
class FleetTimeline {
 public:
  /// The holdings of the plan. `inputs` has to outlive the timeline.
  static FleetTimeline of(const Inputs& inputs, const DemandAndCapacity& balance);
  /// So many of the pool's own kind from the start, and nothing else.
  static FleetTimeline constant(const Inputs& inputs, const DemandAndCapacity& balance, Count replicas);

  /// The same fleet with a replica on every free GPU of its nodes. Those need no order, so orders and their dates are
  /// worked out on this timeline, while triggers and checks watch the replicas that really run.
  [[nodiscard]] FleetTimeline with_nodes_filled() const;

  /// Returns its number, which is that of an equal one if there is one.
  size_t add(const Deployment& deployment);
  void add(Holding holding) { holdings_.push_back(std::move(holding)); }
  /// Adds replicas of the pool's own kind, at its price.
  void order(std::string name, Count replicas, Count starts = kAlways, Count ends = kNever);
  void resize(size_t holding, Count replicas) { holdings_[holding].replicas = replicas; }

  [[nodiscard]] const Inputs& inputs() const { return *inputs_; }
  [[nodiscard]] const std::vector<Holding>& holdings() const { return holdings_; }
  [[nodiscard]] const Deployment& deployment(size_t number) const { return deployments_[number]; }
  [[nodiscard]] size_t trials() const { return deployments_[0].rates.size(); }

  /// Day 0, and the later days on which the fleet may differ from the day before.
  [[nodiscard]] std::set<Count> changes() const;
  /// `days`, cut wherever the fleet changes.
  [[nodiscard]] std::vector<Days> steady_stretches(Days days) const;
  /// The days after `day` on which replicas that are held, and not ordered, start to serve.
  [[nodiscard]] std::set<Count> deliveries_after(Count day) const;
  [[nodiscard]] Count in_service(Count day) const;
  /// Once everything has arrived, and what ends has ended.
  [[nodiscard]] Count owned() const { return in_service(kNever - 1); }

  /// Whether replicas serve that day whose rate is not the pool's own.
  [[nodiscard]] bool is_mixed(Count day) const { return is_mixed(serving(day)); }

  /// The requests a second that the fleet carries in a trial, with `more` replicas of the pool's own kind.
  [[nodiscard]] double carries(Count day, Trial trial = kFailureCase, Count more = 0) const;
  /// The same with nothing down, at the pool's own mix.
  [[nodiscard]] double carries_unharmed(Count day) const;
  [[nodiscard]] bool holds(double rps, Count day, Trial trial = kFailureCase, Count more = 0) const;
  /// No fewer of the pool's own kind have to be added for the fleet to hold `rps`. Exact unless it is mixed.
  [[nodiscard]] Count fewest_more(double rps, Count day, Trial trial) const;

  /// The GPUs that each holding pays for. Nodes are whole for each zone and kind. Holdings that share nodes each pay
  /// for their own GPUs, and for the free ones in proportion. An order pays for the nodes that it adds.
  [[nodiscard]] std::vector<double> billed_by_holding(Count day) const;
  [[nodiscard]] Count billed_gpus(Count day) const;
  /// With the extras.
  [[nodiscard]] Maybe bill_per_hour(Count day) const;
  [[nodiscard]] Maybe gpu_bill_per_hour(Count day) const { return priced(day, &GpuPrice::bare); }

 private:
  using Counts = std::vector<Count>;  ///< replicas by deployment

  FleetTimeline(const Inputs& inputs, const DemandAndCapacity& balance);
  [[nodiscard]] Count gpus_of(size_t deployment, Count replicas) const;
  /// With the free GPUs of their nodes, where this timeline counts those.
  [[nodiscard]] Count usable(size_t deployment, Count replicas) const;
  /// Without the orders and the free GPUs.
  [[nodiscard]] Counts held(Count day) const;
  [[nodiscard]] Counts counts(Count day) const;
  /// With redeployed GPUs as the replicas that they make.
  [[nodiscard]] Counts serving(Count day) const;
  [[nodiscard]] bool is_mixed(const Counts& replicas) const;
  [[nodiscard]] double with_nothing_down(const Counts& replicas, Trial trial) const;
  [[nodiscard]] Maybe priced(Count day, Maybe GpuPrice::* price) const;

  const Inputs* inputs_;
  std::vector<Deployment> deployments_;
  std::vector<Holding> holdings_;
  bool fills_nodes_ = false;
};

}  // namespace capplan
