#include "capplan/model/kv_pool.h"

#include <fmt/format.h>

#include "capplan/model/weights.h"

namespace capplan {
namespace {

/// Of plain attention. A layer may have heads of its own.
Maybe layer_bytes_per_token(const Model& model, const Replica& replica, const LayerShape& layer = {}) {
  const Maybe heads = layer.kv_heads > 0 ? layer.kv_heads : model.kv_heads;
  if (!heads) return std::nullopt;
  return times(2 * std::ceil(*heads / replica.tensor_parallel()) * bytes_of(model.kv_dtype),
               layer.head_dim > 0 ? layer.head_dim : model.head_dim);
}

/// From the bytes of one GPU.
Maybe tokens_in(const KvPool& pool) {
  return times(over(pool.pool_bytes, times(pool.bytes_per_token, pool.padding)), pool.ranks);
}

KvPool with_overhead(KvPool pool, double bytes) {
  if (pool.measured) return pool;
  pool.overhead.bytes = bytes;
  if (const Maybe left = minus(pool.budget_bytes, plus(pool.weight_bytes, bytes)))
    pool.pool_bytes = std::max(0.0, *left);
  pool.tokens = tokens_in(pool);
  return pool;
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
  double bytes = 0;
  double sliding = 0;
  double state = 0;
  for (size_t i = range.first; i < range.end; ++i) {
    const LayerShape& layer = shape.kinds[shape.layers[i]];
    const double per_layer = layer_bytes_per_token(model, replica, layer).value_or(0);
    if (layer.cache == Cache::kFull || layer.cache == Cache::kSliding) bytes += per_layer;
    if (layer.cache == Cache::kSliding) sliding += per_layer;
    // A latent vector and an index are whole on every GPU. Beside an index, fp8 is taken as fp8_ds_mla, the larger of
    // vLLM's two.
    const bool is_ds_mla = model.kv_dtype == Dtype::kFp8 && layer.index_bytes > 0;
    if (layer.cache == Cache::kLatent)
      bytes += latent_bytes_of(is_ds_mla ? Dtype::kFp8DsMla : model.kv_dtype, shape.latent_dim);
    bytes += layer.index_bytes;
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
  pool.overhead = overhead_of(model, replica);
  pool.ranks = static_cast<double>(replica.data_parallel);
  pool.weight_bytes = weight_bytes_per_gpu(model, replica, stage);
  if (model.shape) {
    add_cache_layout(pool, model, replica,
                     layers_of_stage(model.shape->layers.size(), replica.pipeline_parallel, stage));
  } else if (model.layers) {
    pool.bytes_per_token =
        times(std::ceil(*model.layers / replica.pipeline_parallel), layer_bytes_per_token(model, replica));
  }
  pool = with_overhead(pool, pool.overhead.bytes);
  // Without a config, weights that do not fit in one rank may be experts that the ranks share.
  if (!model.shape && pool.ranks > 1 && pool.pool_bytes == 0.0) pool.weight_bytes = pool.pool_bytes = std::nullopt;
  if (replica.kv_memory) pool.pool_bytes = replica.kv_memory;
  pool.tokens = tokens_in(pool);
  return pool;
}

}  // namespace

Maybe KvPool::longest_context(double room) const {
  room = std::max(0.0, room / ranks - state_tokens);
  return room <= window || sliding_share == 0 ? room : plus(window, over(room - window, 1 - sliding_share));
}

KvPool KvPool::at_worst() const { return with_overhead(*this, overhead.most); }
KvPool KvPool::at_best() const { return with_overhead(*this, overhead.least); }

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
    pool.pool_bytes = times(*pool.tokens / pool.ranks, times(pool.bytes_per_token, pool.padding));
  }
  if (!model.kv_cache) pool.tokens = pool.bytes_per_token = std::nullopt;
  return pool;
}

std::optional<bool> fits(const Model& model, const KvPool& pool, Maybe context) {
  if (pool.tokens)
    return *pool.tokens / pool.ranks >= pool.tokens_held(either(model.max_context, context).value_or(1)) &&
           *pool.tokens > 0;
  if (pool.pool_bytes == 0.0) return false;
  if (pool.pool_bytes && !model.kv_cache) return true;
  return std::nullopt;
}

bool may_not_fit(const Model& model, const KvPool& pool, Maybe context) {
  return fits(model, pool, context) == true && fits(model, pool.at_worst(), context) == false;
}

std::string parallelism_problem(const Model& model, const Replica& replica) {
  if (replica.gpus % replica.pipeline_parallel != 0) {
    return fmt::format("{} GPUs do not divide into {} pipeline stages", replica.gpus, replica.pipeline_parallel);
  }
  if (const Count stage = replica.gpus / replica.pipeline_parallel; stage % replica.data_parallel != 0) {
    return fmt::format("replica.gpus counts all ranks, and {} GPUs do not divide into {} data-parallel ranks", stage,
                       replica.data_parallel);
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
