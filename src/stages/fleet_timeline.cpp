#include "capplan/stages/fleet_timeline.h"

#include <numeric>

#include "stages/mixed_fleet.h"

namespace capplan {
namespace {

Count sum_of(const std::vector<Count>& counts) { return std::accumulate(counts.begin(), counts.end(), Count{0}); }

/// What replicas of `kind` are in a pool, which may be an offer to the plan `bought_as`.
Deployment deployment_of(const Inputs& pool, const DemandAndCapacity& balance, const Inputs& kind,
                         const Deployment& own) {
  const Inputs& bought_as = pool.fleet.bought_as ? *pool.fleet.bought_as : pool;
  Deployment deployment{kind.replica.gpu, kind.replica.gpus, bought_as.fleet.gpus_per_node, own.rates};
  if (&kind == &pool) return deployment;
  if (pool.fleet.bought_as && kind.replica.gpu == own.gpu && !same_kind(pool, bought_as)) {
    deployment.redeployed = deployment.gpus != own.gpus;
    return deployment;
  }
  Inputs served = served_by(pool, kind);
  deployment.rates = {service_of(served, balance.demand.mix, balance.end).replica_rate};
  if (!balance.failovers.empty()) served = with_mix_measured_at(std::move(served), pool);
  for (const Failover& failover : balance.failovers)
    deployment.rates.push_back(service_of(served, failover.mix, balance.end).replica_rate);
  return deployment;
}

}  // namespace

FleetTimeline::FleetTimeline(const Inputs& inputs, const DemandAndCapacity& balance) : inputs_(&inputs) {
  Deployment own{inputs.replica.gpu, inputs.replica.gpus, inputs.fleet.gpus_per_node, {balance.replica_rate}};
  for (const Failover& failover : balance.failovers) own.rates.push_back(failover.service.replica_rate);
  deployments_.push_back(std::move(own));
}

FleetTimeline FleetTimeline::constant(const Inputs& inputs, const DemandAndCapacity& balance, Count replicas) {
  FleetTimeline timeline(inputs, balance);
  timeline.order("planned", replicas);
  return timeline;
}

FleetTimeline FleetTimeline::of(const Inputs& inputs, const DemandAndCapacity& balance) {
  FleetTimeline timeline(inputs, balance);
  const Fleet& fleet = inputs.fleet;
  const Inputs& bought_as = fleet.bought_as ? *fleet.bought_as : inputs;
  const auto hold = [&](const std::string& name, const Contract& contract) {
    if (contract.replicas == 0) return;
    const Inputs& kind = contract.has_own_kind ? *contract.overlay : bought_as;
    timeline.add(Holding{name, timeline.add(deployment_of(inputs, balance, kind, timeline.deployments_[0])),
                         contract.replicas, contract.starts ? *contract.starts - *inputs.as_of : kAlways,
                         contract.ends ? *contract.ends - *inputs.as_of : kNever,
                         GpuPrice::of((contract.has_own_price ? *contract.overlay : bought_as).cost, bought_as.cost)});
  };
  hold("in service", {fleet.in_service});
  for (const auto& [name, delivery] : fleet.on_order) hold(name, {delivery.replicas, delivery.arrives});
  for (const auto& [name, contract] : fleet.holdings) hold(name, contract);
  // Whoever comes later fills the nodes of those before.
  std::ranges::stable_sort(timeline.holdings_, {}, &Holding::starts);
  return timeline;
}

size_t FleetTimeline::add(const Deployment& deployment) {
  const auto number = static_cast<size_t>(std::ranges::find(deployments_, deployment) - deployments_.begin());
  if (number == deployments_.size()) deployments_.push_back(deployment);
  return number;
}

void FleetTimeline::order(std::string name, Count replicas, Count starts, Count ends) {
  add(Holding{std::move(name), 0, replicas, starts, ends, GpuPrice::of(inputs_->cost, inputs_->cost), true});
}

std::set<Count> FleetTimeline::changes() const {
  std::set<Count> days = {0};
  for (const Holding& holding : holdings_) {
    if (holding.starts > 0) days.insert(holding.starts);
    if (holding.ends > 0 && holding.ends != kNever) days.insert(holding.ends);
  }
  return days;
}

std::vector<Days> FleetTimeline::steady_stretches(Days days) const {
  std::vector<Days> stretches;
  while (days.count() > 0) {
    Days steady = days;
    for (const Holding& holding : holdings_) {
      for (const Count change : {holding.starts, holding.ends}) {
        if (change > days.first) steady.last = std::min(steady.last, change - 1);
      }
    }
    stretches.push_back(steady);
    days.first = steady.last + 1;
  }
  return stretches;
}

std::set<Count> FleetTimeline::deliveries_after(Count day) const {
  std::set<Count> days;
  for (const Holding& holding : holdings_) {
    if (!holding.is_order && holding.starts > day) days.insert(holding.starts);
  }
  return days;
}

FleetTimeline::Counts FleetTimeline::counts(Count day) const {
  Counts replicas(deployments_.size());
  for (const Holding& holding : holdings_) {
    if (holding.serves(day)) replicas[holding.deployment] += holding.replicas;
  }
  return replicas;
}

FleetTimeline::Counts FleetTimeline::serving(Count day) const {
  Counts replicas = counts(day);
  Count gpus = 0;
  for (size_t kind = 1; kind < deployments_.size(); ++kind) {
    if (deployments_[kind].redeployed) gpus += std::exchange(replicas[kind], 0) * deployments_[kind].gpus;
  }
  replicas[0] += gpus / deployments_[0].gpus;
  return replicas;
}

Count FleetTimeline::in_service(Count day) const { return sum_of(serving(day)); }

bool FleetTimeline::is_mixed(const Counts& replicas) const {
  for (size_t kind = 1; kind < deployments_.size(); ++kind) {
    if (replicas[kind] > 0 && deployments_[kind].rates != deployments_[0].rates) return true;
  }
  return false;
}

double FleetTimeline::with_nothing_down(const Counts& replicas, Trial trial) const {
  const std::optional<ReplicaRate>& own = deployments_[0].rates[trial];
  if (!is_mixed(replicas)) return own ? own->carries(sum_of(replicas)) : 0;
  // A plan may not mix kinds under Erlang C, but a what-if can. Each kind then queues by itself, which errs low.
  double rps = 0;
  for (size_t kind = 0; kind < deployments_.size(); ++kind) {
    if (const auto& rate = deployments_[kind].rates[trial]) rps += rate->carries(replicas[kind]);
  }
  return rps;
}

double FleetTimeline::carries_unharmed(Count day) const { return with_nothing_down(serving(day), kFailureCase); }

double FleetTimeline::carries(Count day, Trial trial, Count more) const {
  Counts replicas = serving(day);
  replicas[0] += more;
  if (trial != kFailureCase) return with_nothing_down(replicas, trial);
  if (!is_mixed(replicas)) {
    const std::optional<ReplicaRate>& own = deployments_[0].rates[trial];
    return own ? own->carries(survivors(inputs_->factors, sum_of(replicas))) : 0;
  }
  std::vector<ReplicasAtRate> kinds;
  kinds.reserve(deployments_.size());
  for (size_t kind = 0; kind < deployments_.size(); ++kind) {
    if (const auto& rate = deployments_[kind].rates[trial]; rate && replicas[kind] > 0)
      kinds.push_back({rate->carries(replicas[kind]) / replicas[kind], replicas[kind]});
  }
  return surviving_rps(inputs_->factors, std::move(kinds));
}

bool FleetTimeline::holds(double rps, Count day, Trial trial, Count more) const {
  const Counts replicas = serving(day);
  const std::optional<ReplicaRate>& own = deployments_[0].rates[trial];
  if (!own || is_mixed(replicas)) return !exceeds(rps, carries(day, trial, more));
  const Count all = sum_of(replicas) + more;
  return own->needed(rps) <= (trial == kFailureCase ? survivors(inputs_->factors, all) : all);
}

Count FleetTimeline::fewest_more(double rps, Count day, Trial trial) const {
  const Counts replicas = serving(day);
  const Factors& factors = inputs_->factors;
  const std::optional<ReplicaRate>& own = deployments_[0].rates[trial];
  if (!own) return 0;
  if (!is_mixed(replicas)) {
    const Count up = own->needed(rps);
    return std::max<Count>(0, (trial == kFailureCase ? fewest_surviving(factors, up) : up) - sum_of(replicas));
  }
  if (own->by_erlang()) return 0;
  // A failure takes the fullest zones and the fastest replicas, so at least their even share of the whole.
  if (trial == kFailureCase)
    rps *= (factors.redundancy.doubled ? 2.0 : 1.0) * factors.zones / (factors.zones - factors.lost());
  return std::max<Count>(0, round_down((rps - with_nothing_down(replicas, trial)) / own->effective_rps()));
}

std::vector<Count> FleetTimeline::billed_by_holding(Count day) const {
  Counts so_far(deployments_.size());
  std::vector<Count> billed(holdings_.size());
  for (size_t i = 0; i < holdings_.size(); ++i) {
    if (!holdings_[i].serves(day)) continue;
    const Deployment& kind = deployments_[holdings_[i].deployment];
    const auto gpus = [&](Count replicas) {
      return gpus_for(replicas, kind.gpus, kind.gpus_per_node, inputs_->factors.zones);
    };
    Count& replicas = so_far[holdings_[i].deployment];
    billed[i] = gpus(replicas + holdings_[i].replicas) - gpus(replicas);
    replicas += holdings_[i].replicas;
  }
  return billed;
}

Count FleetTimeline::billed_gpus(Count day) const { return sum_of(billed_by_holding(day)); }

Maybe FleetTimeline::priced(Count day, Maybe GpuPrice::* price) const {
  const std::vector<Count> billed = billed_by_holding(day);
  Maybe total = 0.0;
  for (size_t i = 0; i < holdings_.size(); ++i) {
    if (billed[i] > 0) total = plus(total, times(billed[i], holdings_[i].price.*price));
  }
  return total;
}

Maybe FleetTimeline::bill_per_hour(Count day) const {
  return plus(priced(day, &GpuPrice::loaded), fixed_cost_per_hour(inputs_->cost));
}

}  // namespace capplan
