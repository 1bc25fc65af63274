#pragma once

#include "capplan/model/replica.h"

namespace capplan {

struct LayerRange {
  size_t first = 0;
  size_t end = 0;
};

/// The layers of one pipeline stage. As in vLLM, the remainder goes to the stages just before the last.
LayerRange layers_of_stage(size_t layers, Count stages, Count stage);
/// Typed sizes are split evenly, and without a config each data-parallel rank has all of them. A config's layers are
/// placed as the engine places them.
Maybe weight_bytes_per_gpu(const Model& model, const Replica& replica, Count stage);
/// Whether the weights are those that the checkpoint states, and not a count from its config.
bool uses_checkpoint_size(const Model& model);

}  // namespace capplan
