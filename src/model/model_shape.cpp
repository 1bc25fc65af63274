#include "capplan/model/model_shape.h"

namespace capplan {

void ModelShape::add_layer(const LayerShape& layer) {
  layers.push_back(static_cast<int>(std::ranges::find(kinds, layer) - kinds.begin()));
  if (layers.back() == std::ssize(kinds)) kinds.push_back(layer);
}

double ModelShape::parameters() const {
  double total = hidden * vocabulary * (tied_head ? 1 : 2) + other_parameters;
  for (const int kind : layers) total += kinds[kind].parameters();
  return total;
}

Count ModelShape::count_of(Cache cache) const {
  return std::ranges::count_if(layers, [&](int kind) { return kinds[kind].cache == cache; });
}

bool EngineLog::shows_a_hybrid() const {
  const Maybe ratio = over(times(concurrency, concurrency_context), tokens);
  return ratio && std::abs(*ratio - 1) > 0.05;
}

}  // namespace capplan
