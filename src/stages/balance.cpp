#include "capplan/stages/balance.h"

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

/// `pool` has its measured mix fixed.
Failover failover_of(const Inputs& pool, double own_margin, const DemandAndCapacity& balance, const Inflow& inflow) {
  const Demand other = demand_of(inflow.from->traffic);
  const double other_margin = margin_of(*inflow.from).total();
  Failover worst;
  std::vector<Failover::Peaks> peaks;  // in replicas' worth of work, until the worst moment is known
  double most_work = -1;
  for (const JointLoad& moment : inflow.moments) {
    const Failover::Peaks today{moment.own * balance.demand.peak_rps, moment.other * inflow.share * other.peak_rps};
    Failover one{today.own * own_margin, today.other * other_margin};
    one.mix = combined_mix(one.own_rps, balance.demand.mix, one.incoming_rps, other.mix, pool.capacity.measured_with);
    one.service = service_of(pool, one.mix, balance.end);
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

ReplicaService service_of(const Inputs& inputs, const Mix& mix, WorkEnd end) {
  ReplicaService service{capacity_of(inputs, mix, end)};
  service.kv = kv_check_of(inputs, mix, service.capacity);
  const Maybe derated = service.capacity.derated_rps;
  if (!derated || service.kv.fits == false) return service;
  service.kv_bound = service.kv.limit_rps && exceeds(*derated, *service.kv.limit_rps);
  service.replica_rate.emplace(inputs, service.kv_bound ? *service.kv.limit_rps : *derated);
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
