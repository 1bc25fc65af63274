#include "capplan/inputs/inputs.h"

#include "capplan/catalog/keys.h"

namespace capplan {

std::shared_ptr<Inputs> as_sender(const Inputs& pool) {
  return std::make_shared<Inputs>(Inputs{.as_of = pool.as_of,
                                         .traffic = pool.traffic,
                                         .factors = pool.factors,
                                         .fleet = {.lead_time = pool.fleet.lead_time},
                                         .events = pool.events});
}

bool Fleet::holds_any() const {
  return std::ranges::any_of(holdings, [](const auto& entry) { return entry.second.replicas > 0; });
}

bool Fleet::has_own_terms() const {
  return std::ranges::any_of(holdings, [](const auto& entry) { return entry.second.has_own_terms(); });
}

std::string holding_name(const std::string& key) {
  return key == "fleet.in_service"_key ? "in service" : key.substr(key.rfind('.') + 1);
}

bool same_kind(const Inputs& a, const Inputs& b) {
  Measurement measured = b.capacity;
  measured.assumed_mix = a.capacity.assumed_mix;
  measured.windows = a.capacity.windows;
  return a.model == b.model && a.replica == b.replica && a.capacity == measured;
}

Inputs served_by(const Inputs& pool, const Inputs& kind) {
  Inputs inputs{pool.as_of, pool.slo, pool.traffic, kind.model, kind.replica, kind.capacity, pool.factors};
  inputs.capacity.assumed_mix = pool.capacity.assumed_mix;
  return inputs;
}

}  // namespace capplan
