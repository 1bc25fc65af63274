// The members of `FleetTimeline` that say which GPUs are paid for on a day, and what they cost.
#include "capplan/fleet/holdings/fleet_timeline.h"

namespace capplan {

Count FleetTimeline::count_gpus(size_t deployment, Count replicas) const {
  const Deployment& kind = deployments_[deployment];
  return gpus_for(replicas, kind.gpus, kind.gpus_per_node, inputs_->factors.zones);
}

std::vector<double> FleetTimeline::billed_by_holding(Count day) const {
  const Counts stated = count_stated(day);
  Count before_order = count_usable(kOwnDeployment, stated[kOwnDeployment]);

  std::vector<double> billed(holdings_.size());
  for (size_t i = 0; i < holdings_.size(); ++i) {
    const Holding& holding = holdings_[i];
    if (!holding.serves(day) || holding.replicas == 0) continue;

    if (holding.is_order) {
      const Count after_order = count_usable(kOwnDeployment, before_order + holding.replicas);
      billed[i] = count_gpus(kOwnDeployment, after_order) - count_gpus(kOwnDeployment, before_order);
      before_order = after_order;
    } else {
      const Count replicas_of_kind = stated[holding.deployment];
      const auto gpus_of_kind = static_cast<double>(count_gpus(holding.deployment, replicas_of_kind));
      billed[i] = gpus_of_kind * holding.replicas / replicas_of_kind;
    }
  }
  return billed;
}

Count FleetTimeline::billed_gpus(Count day) const {
  const Counts replicas = count_with_orders(day);
  Count gpus = 0;
  for (size_t kind = 0; kind < replicas.size(); ++kind) gpus += count_gpus(kind, replicas[kind]);
  return gpus;
}

Maybe FleetTimeline::price_billed_gpus(Count day, Maybe GpuPrice::* price) const {
  const std::vector<double> billed = billed_by_holding(day);
  Maybe total = 0.0;
  for (size_t i = 0; i < holdings_.size(); ++i) {
    if (billed[i] > 0) total = plus(total, times(billed[i], holdings_[i].price.*price));
  }
  return total;
}

Maybe FleetTimeline::bill_per_hour(Count day) const {
  return plus(price_billed_gpus(day, &GpuPrice::loaded), fixed_cost_per_hour(inputs_->cost));
}

}  // namespace capplan
