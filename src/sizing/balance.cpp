#include "capplan/sizing/balance.h"

namespace capplan {
namespace {

/// Lengths by requests and the hit rate by prompt tokens. A length that one side lacks is taken to be that of `known`.
Mix combined_mix(double own_rps, const Mix& own, double other_rps, const Mix& other, const Mix& known) {
  const double share = over(other_rps, own_rps + other_rps).value_or(0);
  const auto mean = [&](Maybe mine, Maybe theirs) { return plus(times(1 - share, mine), times(share, theirs)); };
  const Maybe own_prompt = either(own.prompt, known.prompt);
  const Maybe other_prompt = either(other.prompt, own_prompt);
  const Maybe own_output = either(own.output, known.output);
  const Maybe prompt = mean(own_prompt, other_prompt);
  const Maybe cached = mean(times(own_prompt, own.cache_hit), times(other_prompt, other.cache_hit));
  return {prompt, mean(own_output, either(other.output, own_output)),
          either(over(cached, prompt), mean(own.cache_hit, other.cache_hit))};
}

/// How many replicas a window needs for each one that the peak would need at the mean lengths.
double relative_load(const RelativeWindow& window, const ReplicaService& at_mean, const ReplicaService& in_window) {
  return window.requests * *at_mean.rate() / *in_window.rate();
}

/// The loads that the measured rate already allows for: in the busiest window, and in any window.
std::pair<double, double> loads_in_measurement(const Inputs& inputs, const Mix& measured, WorkEnd end) {
  double busiest = 1;
  double any = 1;
  const RelativeWindows& windows = inputs.capacity.windows;
  for (const RelativeWindow& window : windows) {
    const double load = relative_load(window, service_at_mean(inputs, measured, end),
                                      service_at_mean(inputs, window.mix(measured), end));
    any = std::max(any, load);
    if (&window == windows.data()) busiest = any;
  }
  return {busiest, any};
}

/// `at_mean` is the service at the lengths `mean`, and has a rate. `windows` is not empty.
HeaviestWindow find_heaviest_window(const Inputs& pool, const Mix& mean, const ReplicaService& at_mean,
                                    const RelativeWindows& windows, WorkEnd end) {
  Inputs inputs{.slo = pool.slo,
                .model = pool.model,
                .replica = pool.replica,
                .capacity = pool.capacity,
                .factors = pool.factors};
  inputs.capacity.assumed_mix = at_mean.capacity.measured_with;
  const auto [measured_busiest, measured_any] = loads_in_measurement(inputs, at_mean.capacity.measured_with, end);
  HeaviestWindow heaviest{.factor = 0};
  for (const RelativeWindow& window : windows) {
    const ReplicaService service = service_at_mean(inputs, window.mix(mean), end);
    const double allowed_for = &window == windows.data() ? measured_busiest : measured_any;
    const double factor = snapped(relative_load(window, at_mean, service) / allowed_for);
    if (exceeds(factor, heaviest.factor))
      heaviest = {window.requests, window.mix(mean), service.capacity, service.kv_bound, factor, measured_any};
  }
  return heaviest;
}

/// `pool` has its measured mix fixed. Each side's peak counts as the requests of mean length that would be as much
/// work as its heaviest window.
Failover failover_of(const Inputs& pool, double own_margin, const DemandAndCapacity& balance, const Inflow& inflow) {
  const Demand other = demand_of(inflow.from->traffic);
  const RelativeWindows& windows = inflow.from->traffic.windows;
  const ReplicaService alone = windows.empty() ? ReplicaService() : service_at_mean(pool, other.mix, balance.end);
  const double other_factor =
      alone.replica_rate ? find_heaviest_window(pool, other.mix, alone, windows, balance.end).factor : 1;
  const double other_peak = inflow.share * other.peak_rps * other_factor;
  const double other_margin = margin_of(*inflow.from).total();
  Failover worst;
  std::vector<Failover::Peaks> peaks;  // in replicas' worth of work, until the worst moment is known
  double most_work = -1;
  for (const JointLoad& moment : inflow.moments) {
    const Failover::Peaks today{moment.own * balance.demand.peak_rps * balance.window_factor(),
                                moment.other * other_peak};
    Failover one{today.own * own_margin, today.other * other_margin, other_peak};
    one.mix = combined_mix(one.own_rps, balance.demand.mix, one.incoming_rps, other.mix, pool.capacity.measured_with);
    one.service = service_at_mean(pool, one.mix, balance.end);
    if (!one.service.replica_rate) return one;
    const double rate = one.service.replica_rate->rate();
    peaks.push_back({today.own / rate, today.other / rate});
    if (one.rps() / rate > most_work) {
      most_work = one.rps() / rate;
      worst = one;
    }
  }
  const double rate = worst.service.replica_rate->rate();
  for (const Failover::Peaks& work : peaks) worst.peaks.push_back({work.own * rate, work.other * rate});
  return worst;
}

}  // namespace

ReplicaService service_at_mean(const Inputs& inputs, const Mix& mix, WorkEnd end) {
  ReplicaService service{capacity_of(inputs, mix, end)};
  service.kv = kv_check_of(inputs, mix, service.capacity);
  const Maybe derated = service.capacity.derated_rps;
  if (!derated) return service;
  const bool fits = service.kv.fits != false;
  service.kv_bound = fits && service.kv.limit_rps && exceeds(*derated, *service.kv.limit_rps);
  if (fits) service.replica_rate.emplace(inputs, *service.rate());
  return service;
}

ReplicaService service_of(const Inputs& inputs, const Mix& mix, WorkEnd end) {
  ReplicaService service = service_at_mean(inputs, mix, end);
  if (!service.replica_rate || inputs.traffic.windows.empty()) return service;
  service.window = find_heaviest_window(inputs, mix, service, inputs.traffic.windows, end);
  service.replica_rate.emplace(inputs, *service.rate() / service.window->factor);
  return service;
}

std::optional<Count> Failover::replicas() const {
  if (!service.replica_rate) return std::nullopt;
  return service.replica_rate->needed(rps());
}

double Failover::rps_at(double own_scale, double other_scale) const {
  double highest = 0;
  for (const Peaks& one : peaks) highest = std::max(highest, one.own * own_scale + one.other * other_scale);
  return highest;
}

std::optional<Count> DemandAndCapacity::failover_replicas() const {
  std::optional<Count> most;
  for (const Failover& failover : failovers) most = std::max(most, failover.replicas());
  return most;
}

DemandAndCapacity demand_and_capacity_of(const Inputs& inputs, WorkEnd end) {
  const Demand demand = demand_of(inputs.traffic);
  DemandAndCapacity balance{service_of(inputs, demand.mix, end), demand, {}, end};
  if (inputs.inflows.empty() || !balance.replica_rate) return balance;
  const Inputs fixed = with_mix_measured_at(served_by(inputs, inputs), inputs);
  const double margin = margin_of(inputs).total();
  for (const Inflow& inflow : inputs.inflows) balance.failovers.push_back(failover_of(fixed, margin, balance, inflow));
  return balance;
}

Sizing sizing_of(const Inputs& inputs, const DemandAndCapacity& balance) {
  return sizing_of(inputs, *balance.replica_rate, balance.demand.peak_rps, balance.failover_replicas().value_or(0));
}

Inputs with_mix_measured_at(Inputs inputs, const Inputs& base) {
  inputs.capacity.assumed_mix = measured_mix({.assumed_mix = base.capacity.assumed_mix}, demand_of(base.traffic).mix);
  return inputs;
}

}  // namespace capplan
