#pragma once

#include "capplan/sizing/demand.h"
#include "capplan/sizing/kv_check.h"
#include "capplan/sizing/replicas.h"

namespace capplan {

/// The window of a log that needs the most replicas.
struct HeaviestWindow {
  double requests = 1;  ///< as a share of the peak
  Mix mix;
  Capacity capacity;  ///< at its lengths
  bool kv_bound = false;
  /// The replicas that it needs, over those that the peak would need at the mean lengths.
  double factor = 1;
  /// How many times heavier than the mean a window may be at no cost, because the measurement included such a one.
  double measured_factor = 1;
};

/// What one replica serves of some traffic.
struct ReplicaService {
  Capacity capacity;
  KvCheck kv;
  bool kv_bound = false;
  /// In requests of the peak, so that it allows for `window`. None when the model does not fit or no capacity is known.
  std::optional<ReplicaRate> replica_rate;
  std::optional<HeaviestWindow> window;  ///< none without a log; the members above it are for the mean lengths

  /// The requests of mean length that a replica serves in a second, after the KV check.
  [[nodiscard]] Maybe rate() const { return kv_bound ? kv.limit_rps : capacity.derated_rps; }
  [[nodiscard]] double window_factor() const { return window ? window->factor : 1; }
};

/// For requests whose lengths are `mix` at all times.
ReplicaService service_at_mean(const Inputs& inputs, const Mix& mix, WorkEnd end = WorkEnd::kHigh);
/// For traffic with the mean lengths `mix`, which vary over time as `inputs.traffic.windows` says.

ReplicaService service_of(const Inputs& inputs, const Mix& mix, WorkEnd end = WorkEnd::kHigh);

/// The demand on a pool while another one is lost, at the moment that needs the most replicas. Nothing else is down.
struct Failover {
  /// Today's two peaks at one of `Inflow::moments`, as requests of `mix` that would be as much work.
  struct Peaks {
    double own = 0;
    double other = 0;
  };
  double own_rps = 0;  ///< each with its own pool's margin
  double incoming_rps = 0;
  double incoming_peak_rps = 0;  ///< today, without a margin
  Mix mix;
  ReplicaService service;
  std::vector<Peaks> peaks;

  [[nodiscard]] double rps() const { return own_rps + incoming_rps; }
  /// Nothing where the model does not fit that mix.
  [[nodiscard]] std::optional<Count> replicas() const;
  /// The highest demand when each pool's peak is so many times today's.
  [[nodiscard]] double rps_at(double own_scale, double other_scale) const;
};

/// Demand against one replica: the cheap half of an evaluation, which is all that searches need.
struct DemandAndCapacity : ReplicaService {
  Demand demand;
  std::vector<Failover> failovers;  ///< one for each of `Inputs::inflows`, where there is a replica rate
  WorkEnd end = WorkEnd::kHigh;

  /// The most that any failover needs; nothing without one.
  [[nodiscard]] std::optional<Count> failover_replicas() const;
};

DemandAndCapacity demand_and_capacity_of(const Inputs& inputs, WorkEnd end = WorkEnd::kHigh);

/// `balance` has a replica rate.
Sizing sizing_of(const Inputs& inputs, const DemandAndCapacity& balance);

/// `inputs` with the unstated parts of the measured mix fixed at the traffic of `base`, so that a change of
/// lengths costs capacity.
Inputs with_mix_measured_at(Inputs inputs, const Inputs& base);

}  // namespace capplan
