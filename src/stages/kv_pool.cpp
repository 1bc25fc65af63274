#include "capplan/stages/kv_pool.h"

#include <fmt/format.h>

#include "capplan/stages/weights.h"

namespace capplan {
namespace {

/// Activations, CUDA graphs and, across GPUs, communication buffers. On the large GPUs vLLM profiles with 1,024
/// sequences, whose logits grow with the vocabulary.
double estimated_overhead(const Model& model, const Replica& replica) {
  constexpr double kLeast = 2 * kGiB;
  constexpr double kBesideLogits = 0.75 * kGiB;
  constexpr double kBytesPerVocabularyEntry = 12.0 * 1024;
  constexpr double kAcrossGpus = 2 * kGiB;
  const bool large = model.shape && replica.gpu_memory >= 70 * kGiB;
  const double one =
      large ? std::max(kLeast, kBesideLogits + kBytesPerVocabularyEntry * model.shape->vocabulary) : kLeast;
  return one + (replica.tensor_parallel() > 1 ? kAcrossGpus : 0);
}

Maybe layer_bytes_per_token(const Model& model, const Replica& replica) {
  if (!model.kv_heads) return std::nullopt;
  return times(2 * std::ceil(*model.kv_heads / replica.tensor_parallel()) * bytes_of(model.kv_dtype), model.head_dim);
}

double padding_of(const ModelShape& shape) {
  const Count full = shape.count_of(Cache::kFull);
  const Count sliding = shape.count_of(Cache::kSliding);
  if (full == 0 || sliding == 0) return 1;
  const Count group = std::min(full, sliding);
  return static_cast<double>((divide_up(full, group) + divide_up(sliding, group)) * group) / (full + sliding);
}

void add_cache_layout(KvPool& pool, const Model& model, const Replica& replica, LayerRange range) {
  const ModelShape& shape = *model.shape;
  const double per_layer = layer_bytes_per_token(model, replica).value_or(0);
  double bytes = 0;
  double sliding = 0;
  double state = 0;
  for (size_t i = range.first; i < range.end; ++i) {
    const LayerShape& layer = shape.kinds[shape.layers[i]];
    if (layer.cache == Cache::kFull || layer.cache == Cache::kSliding) bytes += per_layer;
    if (layer.cache == Cache::kSliding) sliding += per_layer;
    if (layer.cache == Cache::kLatent)
      bytes += latent_bytes_of(model.kv_dtype, shape.latent_dim);  // whole on every GPU
    state += layer.state_bytes / replica.tensor_parallel();
  }
  pool.bytes_per_token = bytes * model.layers.value_or(shape.layers.size()) / shape.layers.size();
  pool.padding = padding_of(shape);
  pool.window = shape.window;
  pool.sliding_share = over(sliding, bytes).value_or(0);
  pool.state_tokens = over(state, bytes).value_or(0);
}

KvPool stage_pool(const Model& model, const Replica& replica, Count stage) {
  KvPool pool;
  pool.budget_bytes = times(replica.gpu_memory, replica.memory_utilization);
  pool.overhead_bytes = replica.overhead.value_or(estimated_overhead(model, replica));
  pool.weight_bytes = weight_bytes_per_gpu(model, replica, stage);
  if (model.shape) {
    add_cache_layout(pool, model, replica,
                     layers_of_stage(model.shape->layers.size(), replica.pipeline_parallel, stage));
  } else if (model.layers) {
    pool.bytes_per_token =
        times(std::ceil(*model.layers / replica.pipeline_parallel), layer_bytes_per_token(model, replica));
  }
  if (const Maybe left = minus(pool.budget_bytes, plus(pool.weight_bytes, pool.overhead_bytes))) {
    pool.pool_bytes = std::max(0.0, *left);
  }
  if (replica.kv_memory) pool.pool_bytes = replica.kv_memory;
  pool.tokens = pool.tokens_with(0);
  return pool;
}

}  // namespace

Maybe KvPool::longest_context(double room) const {
  room = std::max(0.0, room - state_tokens);
  return room <= window || sliding_share == 0 ? room : plus(window, over(room - window, 1 - sliding_share));
}

Maybe KvPool::tokens_with(double more_overhead) const {
  if (!pool_bytes) return std::nullopt;
  return over(std::max(0.0, *pool_bytes - more_overhead), times(bytes_per_token, padding));
}

KvPool kv_pool_of(const Model& model, const Replica& replica) {
  KvPool pool = stage_pool(model, replica, 0);
  for (Count stage = 1; model.shape && stage < replica.pipeline_parallel; ++stage) {
    const KvPool other = stage_pool(model, replica, stage);
    if (other.pool_bytes == 0.0 || (other.tokens && (!pool.tokens || other.tokens < pool.tokens))) pool = other;
    if (pool.pool_bytes == 0.0) break;
  }
  pool.measured = replica.kv_tokens || replica.kv_memory;
  if (replica.kv_tokens) {
    pool.tokens = replica.kv_tokens;
    pool.pool_bytes = times(pool.tokens, times(pool.bytes_per_token, pool.padding));
  }
  if (!model.kv_cache) pool.tokens = pool.bytes_per_token = std::nullopt;
  return pool;
}

std::optional<bool> fits(const Model& model, const KvPool& pool, Maybe context) {
  if (pool.tokens)
    return *pool.tokens >= pool.tokens_held(either(model.max_context, context).value_or(1)) && *pool.tokens > 0;
  if (pool.pool_bytes == 0.0) return false;
  if (pool.pool_bytes && !model.kv_cache) return true;
  return std::nullopt;
}

std::string parallelism_problem(const Model& model, const Replica& replica) {
  if (replica.gpus % replica.pipeline_parallel != 0) {
    return fmt::format("{} GPUs do not divide into {} pipeline stages", replica.gpus, replica.pipeline_parallel);
  }
  if (model.layers && *model.layers < replica.pipeline_parallel) {
    return fmt::format("{} layers do not fill {} pipeline stages", *model.layers, replica.pipeline_parallel);
  }
  const Count tp = replica.tensor_parallel();
  if (model.shape && static_cast<Count>(model.shape->heads) % tp != 0) {
    return fmt::format("tensor parallelism of {} does not divide the {} attention heads", tp, model.shape->heads);
  }
  const auto kv_heads = static_cast<Count>(model.kv_heads.value_or(1));
  if (kv_heads % tp != 0 && tp % kv_heads != 0) {
    return fmt::format("of tensor parallelism {} and the {} KV heads, one has to divide the other", tp, kv_heads);
  }
  return "";
}

}  // namespace capplan
