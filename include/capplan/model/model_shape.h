#pragma once

#include <string>
#include <vector>

#include "capplan/model/dtype.h"
#include "capplan/util/numbers.h"

namespace capplan {

/// What a layer keeps for each request.
enum class Cache { kNone, kFull, kSliding, kLatent, kState };

/// The bytes of a parameter, where a checkpoint treats a layer unlike the rest; otherwise 0.
struct StoredBytes {
  double attention = 0;
  double mlp = 0;
  double experts = 0;

  bool operator==(const StoredBytes&) const = default;
};

/// One kind of layer. Parameters are grouped by how tensor parallelism and quantization treat them.
struct LayerShape {
  Cache cache = Cache::kNone;
  double attention = 0;    ///< split over the GPUs
  double key_value = 0;    ///< split, but no further than the KV heads
  double copied = 0;       ///< attention weights that every GPU holds whole
  double mlp = 0;          ///< dense and shared experts; split
  double experts = 0;      ///< routed experts; split over the data-parallel ranks too
  double plain = 0;        ///< norms, biases and routers: never quantized, on every GPU
  double state_bytes = 0;  ///< for each sequence, before the split
  double index_bytes = 0;  ///< for each token, on every GPU
  double kv_heads = 0;     ///< where they differ from the model's
  double head_dim = 0;     ///< likewise
  StoredBytes stored;

  [[nodiscard]] double parameters() const { return attention + key_value + copied + mlp + experts + plain; }
  bool operator==(const LayerShape&) const = default;
};

/// How a checkpoint's linear layers are stored.
struct Quantization {
  double bytes = 0;  ///< a parameter with its share of the scales; 0 when nothing is quantized
  bool attention = true;
  bool mlp = true;

  bool operator==(const Quantization&) const = default;
};

/// A model's config, reduced to what decides its memory.
struct ModelShape {
  std::string family;
  std::vector<LayerShape> kinds;
  std::vector<int> layers;  ///< an index into `kinds` for each layer
  double hidden = 0;
  double vocabulary = 0;
  double expert_width = 0;
  bool tied_head = false;
  double other_parameters = 0;  ///< the final norm and any vision tower
  double heads = 0;
  double kv_heads = 0;
  double head_dim = 0;
  double latent_dim = 0;  ///< values that an MLA layer keeps for a token
  double window = 0;
  Maybe max_context;
  Dtype dtype = Dtype::kBf16;
  Quantization quantization;
  bool fp8_cache = false;
  Maybe checkpoint_bytes;  ///< where the checkpoint itself was there to tell

  void add_layer(const LayerShape& layer);
  [[nodiscard]] double parameters() const;
  [[nodiscard]] Count count_of(Cache cache) const;
  bool operator==(const ModelShape&) const = default;
};

/// What an engine said about its KV pool when it started.
struct EngineLog {
  bool is_sglang = false;
  std::string model;
  Maybe tokens;         ///< of one data-parallel rank
  Maybe bytes_per_gpu;  ///< 0 where it had no room
  Maybe concurrency;    ///< of requests with `concurrency_context` tokens, in one rank
  Maybe concurrency_context;
  Maybe gpus;
  Maybe pipeline_parallel;
  double data_parallel = 1;
  Maybe max_context;
  Maybe memory_utilization;
  std::optional<Dtype> weight_dtype;
  std::optional<Dtype> kv_dtype;
  bool kv_dtype_is_auto = false;

  /// The requests that fit do not add up to the count of tokens, so the layers are not all alike.
  [[nodiscard]] bool shows_a_hybrid() const;
};

}  // namespace capplan
