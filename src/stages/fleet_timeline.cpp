#include "capplan/stages/fleet_timeline.h"

#include <limits>

#include "capplan/stages/replicas.h"

namespace capplan {

FleetTimeline FleetTimeline::constant(const Inputs& inputs, Count replicas) {
  FleetTimeline timeline(inputs.factors);
  timeline.add({replicas, std::numeric_limits<Count>::min()});
  return timeline;
}

FleetTimeline FleetTimeline::of(const Inputs& inputs) {
  FleetTimeline timeline = constant(inputs, inputs.fleet.in_service);
  for (const auto& [name, delivery] : inputs.fleet.on_order)
    timeline.add({delivery.replicas, *delivery.arrives - *inputs.as_of});
  return timeline;
}

Count FleetTimeline::in_service(Count day) const {
  Count replicas = 0;
  for (const Holding& holding : holdings_) {
    if (holding.starts <= day) replicas += holding.replicas;
  }
  return replicas;
}

Count FleetTimeline::surviving(Count day) const { return survivors(factors_, in_service(day)); }

Count FleetTimeline::owned() const { return in_service(std::numeric_limits<Count>::max()); }

std::set<Count> FleetTimeline::changes() const {
  std::set<Count> days;
  for (const Holding& holding : holdings_) days.insert(std::max<Count>(0, holding.starts));
  return days;
}

}  // namespace capplan
