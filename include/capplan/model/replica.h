#pragma once

#include <algorithm>
#include <memory>
#include <string>

#include "capplan/model/dtype.h"
#include "capplan/model/model_shape.h"

namespace capplan {

/// Typed figures win over those of `shape`.
struct Model {
  std::string name;
  Maybe weights;
  Maybe parameters;
  std::optional<Dtype> weight_dtype;
  Maybe layers;
  Maybe kv_heads;
  Maybe head_dim;
  Dtype kv_dtype = Dtype::kBf16;
  bool kv_cache = true;
  Maybe max_context;
  std::shared_ptr<const ModelShape> shape;
  bool operator==(const Model&) const = default;
};

enum class Engine { kVllm, kSglang };

/// One copy of the model on its GPUs. A KV pool in tokens or bytes is what the engine reported.
struct Replica {
  Count gpus = 1;
  std::string gpu;
  Maybe gpu_memory;
  Count pipeline_parallel = 1;
  Count data_parallel = 1;
  Engine engine = Engine::kVllm;
  double memory_utilization = 0.9;
  Maybe overhead;
  Maybe kv_tokens;
  Maybe max_context;
  Maybe kv_memory;
  bool operator==(const Replica&) const = default;

  [[nodiscard]] Count tensor_parallel() const { return std::max<Count>(1, gpus / pipeline_parallel / data_parallel); }
};

}  // namespace capplan
