#include "capplan/stages/inputs.h"

namespace capplan {

std::shared_ptr<Inputs> as_sender(const Inputs& pool) {
  return std::make_shared<Inputs>(
      Inputs{.as_of = pool.as_of, .traffic = pool.traffic, .factors = pool.factors, .events = pool.events});
}

bool same_kind(const Inputs& a, const Inputs& b) {
  Measurement measured = b.capacity;
  measured.assumed_mix = a.capacity.assumed_mix;
  return a.model == b.model && a.replica == b.replica && a.capacity == measured;
}

Inputs served_by(const Inputs& pool, const Inputs& kind) {
  Inputs inputs{pool.as_of, pool.slo, pool.traffic, kind.model, kind.replica, kind.capacity, pool.factors};
  inputs.capacity.assumed_mix = pool.capacity.assumed_mix;
  return inputs;
}

}  // namespace capplan
