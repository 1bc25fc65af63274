#include "capplan/core/model_shape.h"

namespace capplan {

double ModelShape::parameters() const {
  double total = hidden * vocabulary * (tied_head ? 1 : 2) + other_parameters;
  for (const int kind : layers) total += kinds[kind].parameters();
  return total;
}

Count ModelShape::count_of(Cache cache) const {
  return std::ranges::count_if(layers, [&](int kind) { return kinds[kind].cache == cache; });
}

}  // namespace capplan
