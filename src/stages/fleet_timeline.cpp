#include "capplan/stages/fleet_timeline.h"

#include "capplan/stages/cost.h"
#include "stages/mixed_fleet.h"

namespace capplan {

Deployment Deployment::of(const Inputs& inputs, const std::optional<ReplicaRate>& replica_rate) {
  return {inputs.replica.gpus, replica_rate, inputs.cost.gpu_hour};
}

FleetTimeline FleetTimeline::constant(const Inputs& inputs, Count replicas,
                                      const std::optional<ReplicaRate>& replica_rate) {
  FleetTimeline timeline(inputs);
  timeline.add(Deployment::of(inputs, replica_rate));
  timeline.add(Holding{.replicas = replicas});
  return timeline;
}

FleetTimeline FleetTimeline::of(const Inputs& inputs, const std::optional<ReplicaRate>& replica_rate) {
  FleetTimeline timeline = constant(inputs, inputs.fleet.in_service, replica_rate);
  for (const auto& [name, delivery] : inputs.fleet.on_order)
    timeline.add(Holding{.replicas = delivery.replicas, .starts = *delivery.arrives - *inputs.as_of});
  return timeline;
}

size_t FleetTimeline::add(const Deployment& deployment) {
  deployments_.push_back(deployment);
  return deployments_.size() - 1;
}

std::set<Count> FleetTimeline::changes() const {
  std::set<Count> days;
  for (const Holding& holding : holdings_) {
    days.insert(std::max<Count>(0, holding.starts));
    if (holding.ends != Holding().ends) days.insert(std::max<Count>(0, holding.ends));
  }
  return days;
}

Count FleetTimeline::in_service(Count day, size_t deployment) const {
  Count replicas = 0;
  for (const Holding& holding : holdings_) {
    if (holding.deployment == deployment && holding.starts <= day && day < holding.ends) replicas += holding.replicas;
  }
  return replicas;
}

Count FleetTimeline::in_service(Count day) const {
  Count replicas = 0;
  for (size_t deployment = 0; deployment < deployments_.size(); ++deployment) replicas += in_service(day, deployment);
  return replicas;
}

double FleetTimeline::carries(Count day) const {
  if (!is_mixed(day)) return deployments_[0].replica_rate.value().carries(survivors(inputs_->factors, in_service(day)));
  std::vector<ReplicasAtRate> kinds;
  kinds.reserve(deployments_.size());
  for (size_t deployment = 0; deployment < deployments_.size(); ++deployment)
    kinds.push_back({deployments_[deployment].replica_rate.value().effective_rps(), in_service(day, deployment)});
  return surviving_rps(inputs_->factors, std::move(kinds));
}

bool FleetTimeline::holds(double rps, Count day) const {
  if (is_mixed(day)) return !exceeds(rps, carries(day));
  return deployments_[0].replica_rate.value().needed(rps) <= survivors(inputs_->factors, in_service(day));
}

Count FleetTimeline::billed_gpus(Count day, size_t deployment) const {
  return gpus_for(*inputs_, in_service(day, deployment), deployments_[deployment].gpus);
}

Count FleetTimeline::billed_gpus(Count day) const {
  Count gpus = 0;
  for (size_t deployment = 0; deployment < deployments_.size(); ++deployment) gpus += billed_gpus(day, deployment);
  return gpus;
}

Maybe FleetTimeline::bill_per_hour(Count day) const {
  Prices prices = inputs_->cost;
  if (is_mixed(day)) {
    // Every extra is fixed, or linear in the GPUs and in their price, so the mean price gives the same bill.
    Maybe gpus_per_hour = 0.0;
    for (size_t deployment = 0; deployment < deployments_.size(); ++deployment) {
      if (const Count gpus = billed_gpus(day, deployment); gpus > 0)
        gpus_per_hour = plus(gpus_per_hour, times(gpus, deployments_[deployment].gpu_hour));
    }
    prices.gpu_hour = over(gpus_per_hour, billed_gpus(day));
  }
  return cost_per_hour(prices, billed_gpus(day));
}

}  // namespace capplan
