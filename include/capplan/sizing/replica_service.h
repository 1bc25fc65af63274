// Joins derating and the KV check into the one rate that a plan credits a replica with. With a request log, both are
// repeated for each heavy window of the log, and the worst window decides:
//
//     factor = the window's share of the peak × rate at the mean lengths / rate at the window's lengths
//
// For example, a window with 80% of the peak's requests, whose long prompts halve a replica's rate, has a factor of
// 1.6. The fleet is then sized as if each replica served 1 / 1.6 of its rate at the peak.
#pragma once

#include <optional>

#include "capplan/sizing/kv_check.h"
#include "capplan/sizing/replicas.h"

namespace capplan {

/// The window of a log that needs the most replicas.
struct HeaviestWindow {
  double requests = 1;  ///< as a share of the peak
  RequestMix mix;
  Capacity capacity;  ///< at the window's lengths
  bool kv_bound = false;

  /// The replicas that the window needs, divided by those that the peak would need at the mean lengths.
  double factor = 1;

  /// How many times heavier than the mean a window may be at no cost, because the measurement included such a window.
  double measured_factor = 1;
};

/// What one replica serves of some traffic. The first three members are for the traffic's mean lengths.
struct ReplicaService {
  Capacity capacity;
  KvCheck kv;
  bool kv_bound = false;  ///< the KV pool, and not the derated rate, is the limit

  /// The rate to size the peak with, which allows for `window`. It is empty when the model does not fit or no capacity
  /// is known.
  std::optional<ReplicaRate> replica_rate;

  std::optional<HeaviestWindow> window;  ///< empty without a log

  /// Returns the requests of mean length that a replica serves in a second, after the KV check.
  [[nodiscard]] Maybe rate() const { return kv_bound ? kv.limit_rps : capacity.derated_rps; }

  /// Returns the factor of the heaviest window, or 1 without a log.
  [[nodiscard]] double window_factor() const { return window ? window->factor : 1; }
};

/// Returns what a replica serves of requests whose mean lengths are `mix` at all times.
ReplicaService compute_service_at_mean(const Inputs& inputs, const RequestMix& mix, WorkEnd end = WorkEnd::kHigh);

/// Returns what a replica serves of traffic with the mean lengths `mix`, which vary over time as
/// `inputs.traffic.windows` says.
ReplicaService compute_replica_service(const Inputs& inputs, const RequestMix& mix, WorkEnd end = WorkEnd::kHigh);

/// Returns the window that needs the most of the pool's replicas, or the first of several that need as many. `at_mean`
/// is the service at the lengths `mean` and has to have a rate, and `windows` must not be empty.
HeaviestWindow find_heaviest_window(const Inputs& pool, const RequestMix& mean, const ReplicaService& at_mean,
                                    const RelativeWindows& windows, WorkEnd end);

/// Returns `inputs` with the unstated parts of the measured mix fixed at the traffic of `base`. Without this, a
/// benchmark of unstated lengths is taken to match any traffic, so a what-if with longer requests would cost nothing.
Inputs with_mix_measured_at(Inputs inputs, const Inputs& base);

}  // namespace capplan
