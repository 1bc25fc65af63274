#include "capplan/model/model_shape.h"

#include <algorithm>
#include <cmath>

namespace capplan {

void ModelShape::add_layer(const LayerShape& layer) {
  const auto kind = static_cast<int>(std::ranges::find(kinds, layer) - kinds.begin());
  if (kind == std::ssize(kinds)) kinds.push_back(layer);
  layers.push_back(kind);
}

double ModelShape::parameters() const {
  const double embeddings = tied_head ? 1 : 2;  // for the input, and for the output
  double total = hidden * vocabulary * embeddings + other_parameters;
  for (const int kind : layers) total += kinds[kind].parameters();
  return total;
}

Count ModelShape::count_layers(Cache cache) const {
  return std::ranges::count_if(layers, [&](int kind) { return kinds[kind].cache == cache; });
}

bool EngineLog::shows_a_hybrid() const {
  constexpr double kRoundingError = 0.05;
  const Maybe ratio = safe_divide(times(concurrency, concurrency_context), tokens);
  return ratio && std::abs(*ratio - 1) > kRoundingError;
}

}  // namespace capplan
