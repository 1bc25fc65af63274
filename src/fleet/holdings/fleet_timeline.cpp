#include "capplan/fleet/holdings/fleet_timeline.h"

#include <numeric>

#include "fleet/holdings/mixed_fleet.h"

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
    deployment.rates.push_back(service_at_mean(served, failover.mix, balance.end).replica_rate);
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
  const Prices& usual_prices = fleet.held_prices ? *fleet.held_prices : bought_as.cost;
  for (const auto& [key, contract] : fleet.holdings) {
    if (contract.replicas == 0) continue;
    const Inputs& kind = contract.has_own_kind ? *contract.overlay : bought_as;
    const Prices& prices = contract.has_own_price ? contract.overlay->cost : usual_prices;
    timeline.add(Holding{.name = holding_name(key),
                         .deployment = timeline.add(deployment_of(inputs, balance, kind, timeline.deployments_[0])),
                         .replicas = contract.replicas,
                         .starts = contract.starts ? *contract.starts - *inputs.as_of : kAlways,
                         .ends = contract.ends ? *contract.ends - *inputs.as_of : kNever,
                         .price = GpuPrice::of(prices, bought_as.cost)});
  }
  // They are sorted by their terms, so that no result depends on their names.
  std::ranges::stable_sort(timeline.holdings_, {}, [&](const Holding& one) {
    return std::tuple(one.starts, one.ends, one.replicas, one.price.bare, timeline.deployments_[one.deployment].gpus);
  });
  return timeline;
}

FleetTimeline FleetTimeline::with_nodes_filled() const {
  FleetTimeline filled = *this;
  filled.fills_nodes_ = true;
  return filled;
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

Count FleetTimeline::gpus_of(size_t deployment, Count replicas) const {
  const Deployment& kind = deployments_[deployment];
  return gpus_for(replicas, kind.gpus, kind.gpus_per_node, inputs_->factors.zones);
}

Count FleetTimeline::usable(size_t deployment, Count replicas) const {
  const Deployment& kind = deployments_[deployment];
  if (!fills_nodes_ || kind.gpus_per_node == 0) return replicas;
  return replicas_that_fill(replicas, kind.gpus, kind.gpus_per_node, inputs_->factors.zones);
}

FleetTimeline::Counts FleetTimeline::held(Count day) const {
  Counts replicas(deployments_.size());
  for (const Holding& holding : holdings_) {
    if (!holding.is_order && holding.serves(day)) replicas[holding.deployment] += holding.replicas;
  }
  return replicas;
}

FleetTimeline::Counts FleetTimeline::counts(Count day) const {
  Counts replicas = held(day);
  for (size_t kind = 0; kind < replicas.size(); ++kind) replicas[kind] = usable(kind, replicas[kind]);
  for (const Holding& order : holdings_) {
    if (order.is_order && order.serves(day)) replicas[0] = usable(0, replicas[0] + order.replicas);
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

std::vector<double> FleetTimeline::billed_by_holding(Count day) const {
  const Counts replicas = held(day);
  Count before_order = usable(0, replicas[0]);
  std::vector<double> billed(holdings_.size());
  for (size_t i = 0; i < holdings_.size(); ++i) {
    const Holding& holding = holdings_[i];
    if (!holding.serves(day) || holding.replicas == 0) continue;
    if (holding.is_order) {
      const Count after_order = usable(0, before_order + holding.replicas);
      billed[i] = gpus_of(0, after_order) - gpus_of(0, before_order);
      before_order = after_order;
    } else {
      const Count of_its_kind = replicas[holding.deployment];
      billed[i] = static_cast<double>(gpus_of(holding.deployment, of_its_kind)) * holding.replicas / of_its_kind;
    }
  }
  return billed;
}

Count FleetTimeline::billed_gpus(Count day) const {
  const Counts replicas = counts(day);
  Count gpus = 0;
  for (size_t kind = 0; kind < replicas.size(); ++kind) gpus += gpus_of(kind, replicas[kind]);
  return gpus;
}

Maybe FleetTimeline::priced(Count day, Maybe GpuPrice::* price) const {
  const std::vector<double> billed = billed_by_holding(day);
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
