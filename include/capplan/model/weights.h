// Computes how many bytes of a model's weights each GPU of a replica holds.
#pragma once

#include "capplan/model/replica.h"

namespace capplan {

/// The layers from `first` up to, and not including, `end`.
struct LayerRange {
  size_t first = 0;
  size_t end = 0;
};

/// Returns the layers of one pipeline stage, which counts from 0. As in vLLM, the remainder goes to the stages just
/// before the last.
LayerRange find_stage_layers(size_t layers, Count stages, Count stage);

/// Returns the bytes of weights on each GPU of a pipeline stage, or nothing if the model's size is unknown. A config's
/// layers are placed as the engine places them. A size that the user entered is split evenly, and without a config
/// each data-parallel rank has all of it.
Maybe weight_bytes_per_gpu(const Model& model, const Replica& replica, Count stage);

/// Returns whether the size of the weights is the one that the checkpoint states, and not a count from its config.
bool uses_checkpoint_size(const Model& model);

}  // namespace capplan
