#include "capplan/sizing/replica_service.h"

#include <algorithm>
#include <cassert>

#include "capplan/sizing/demand.h"

namespace capplan {
namespace {

/// Returns how many replicas a window needs for each one that the peak would need at the mean lengths.
double relative_load(const RelativeWindow& window, const ReplicaService& at_mean, const ReplicaService& in_window) {
  return window.requests * *at_mean.rate() / *in_window.rate();
}

/// The relative loads that the measured rate already allows for, because `capplan measure` replayed such windows.
struct MeasuredLoads {
  double busiest = 1;  ///< in the window with the most requests
  double highest = 1;  ///< in any window
};

MeasuredLoads find_measured_loads(const Inputs& inputs, const RequestMix& measured, WorkEnd end) {
  MeasuredLoads loads;
  const RelativeWindows& windows = inputs.capacity.windows;
  if (windows.empty()) return loads;

  const ReplicaService at_mean = compute_service_at_mean(inputs, measured, end);
  for (size_t i = 0; i < windows.size(); ++i) {
    const ReplicaService in_window = compute_service_at_mean(inputs, windows[i].mix(measured), end);
    loads.highest = std::max(loads.highest, relative_load(windows[i], at_mean, in_window));
    if (i == 0) loads.busiest = loads.highest;
  }
  return loads;
}

}  // namespace

ReplicaService compute_service_at_mean(const Inputs& inputs, const RequestMix& mix, WorkEnd end) {
  ReplicaService service{.capacity = derate_capacity(inputs, mix, end)};
  service.kv = check_kv_cache(inputs, mix, service.capacity);

  // A model counts as fitting unless it is known not to.
  const Maybe derated_rps = service.capacity.derated_rps;
  if (!derated_rps || !service.kv.fits.value_or(true)) return service;

  service.kv_bound = service.kv.limit_rps && exceeds(*derated_rps, *service.kv.limit_rps);
  service.replica_rate.emplace(inputs, *service.rate());
  return service;
}

ReplicaService compute_replica_service(const Inputs& inputs, const RequestMix& mix, WorkEnd end) {
  ReplicaService service = compute_service_at_mean(inputs, mix, end);
  if (!service.replica_rate || inputs.traffic.windows.empty()) return service;

  service.window = find_heaviest_window(inputs, mix, service, inputs.traffic.windows, end);
  service.replica_rate.emplace(inputs, *service.rate() / service.window->factor);
  return service;
}

HeaviestWindow find_heaviest_window(const Inputs& pool, const RequestMix& mean, const ReplicaService& at_mean,
                                    const RelativeWindows& windows, WorkEnd end) {
  assert(at_mean.replica_rate && !windows.empty());

  // The benchmark's lengths are pinned, so that they do not follow those of each window.
  const RequestMix& measured = at_mean.capacity.measured_with;
  Inputs inputs{.slo = pool.slo,
                .model = pool.model,
                .replica = pool.replica,
                .capacity = pool.capacity,
                .factors = pool.factors};
  inputs.capacity.assumed_mix = measured;
  const MeasuredLoads measured_loads = find_measured_loads(inputs, measured, end);

  HeaviestWindow heaviest{.factor = 0};
  for (size_t i = 0; i < windows.size(); ++i) {
    const RequestMix mix = windows[i].mix(mean);
    const ReplicaService service = compute_service_at_mean(inputs, mix, end);
    const double allowed_for = i == 0 ? measured_loads.busiest : measured_loads.highest;
    const double factor = snap_to_whole(relative_load(windows[i], at_mean, service) / allowed_for);
    if (!exceeds(factor, heaviest.factor)) continue;

    heaviest = {.requests = windows[i].requests,
                .mix = mix,
                .capacity = service.capacity,
                .kv_bound = service.kv_bound,
                .factor = factor,
                .measured_factor = measured_loads.highest};
  }
  return heaviest;
}

Inputs with_mix_measured_at(Inputs inputs, const Inputs& base) {
  const RequestMix base_traffic = compute_demand(base.traffic).mix;
  inputs.capacity.assumed_mix = measured_mix({.assumed_mix = base.capacity.assumed_mix}, base_traffic);
  return inputs;
}

}  // namespace capplan
