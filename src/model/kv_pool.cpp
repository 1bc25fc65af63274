#include "capplan/model/kv_pool.h"

#include <fmt/format.h>

#include <cassert>
#include <cmath>

#include "capplan/model/weights.h"

namespace capplan {
namespace {

/// Returns the bytes that one token takes on each GPU in a layer of plain attention. A layer may have heads of its own.
Maybe compute_attention_bytes_per_token(const Model& model, const Replica& replica, const LayerShape& layer = {}) {
  Maybe heads = model.kv_heads;
  Maybe head_dim = model.head_dim;
  if (layer.kv_heads > 0) heads = layer.kv_heads;
  if (layer.head_dim > 0) head_dim = layer.head_dim;
  if (!heads) return std::nullopt;

  // A head is never split, so with more GPUs than heads each GPU has a copy of one. It holds a key and a value.
  const double heads_per_gpu = std::ceil(*heads / replica.tensor_parallel());
  return times(2 * heads_per_gpu * bytes_of(model.kv_dtype), head_dim);
}

/// Returns the bytes of one token's latent vector, which is whole on every GPU. Beside an index, fp8 is taken as
/// fp8_ds_mla, the larger of vLLM's two layouts.
double compute_latent_bytes_per_token(const Model& model, const LayerShape& layer) {
  Dtype dtype = model.kv_dtype;
  if (dtype == Dtype::kFp8 && layer.index_bytes > 0) dtype = Dtype::kFp8DsMla;
  return compute_latent_bytes(dtype, model.shape->latent_dim);
}

/// Returns the tokens of all ranks, from the bytes of one GPU.
Maybe count_pool_tokens(const KvPool& pool) {
  return times(safe_divide(pool.pool_bytes, times(pool.bytes_per_token, pool.padding)), pool.ranks);
}

/// Returns the pool that is left beside `bytes` of overhead.
KvPool with_overhead(KvPool pool, double bytes) {
  if (pool.measured) return pool;
  pool.overhead.bytes = bytes;
  const Maybe left = minus(pool.budget_bytes, plus(pool.weight_bytes, bytes));
  if (left) pool.pool_bytes = std::max(0.0, *left);
  pool.tokens = count_pool_tokens(pool);
  return pool;
}

/// The engine puts full and sliding layers into groups of equal size, which is the number of the rarer kind. Returns
/// the places in those groups over the layers that fill them.
double compute_group_padding(const ModelShape& shape) {
  const Count full = shape.count_layers(Cache::kFull);
  const Count sliding = shape.count_layers(Cache::kSliding);
  if (full == 0 || sliding == 0) return 1;
  const Count group_size = std::min(full, sliding);
  const Count groups = divide_up(full, group_size) + divide_up(sliding, group_size);
  return static_cast<double>(groups * group_size) / (full + sliding);
}

/// Fills in what a token and a request take in these layers of a config.
void add_cache_layout(KvPool& pool, const Model& model, const Replica& replica, LayerRange range) {
  assert(model.shape);
  const ModelShape& shape = *model.shape;
  double token_bytes = 0;
  double sliding_bytes = 0;
  double state_bytes = 0;
  for (size_t i = range.first; i < range.end; ++i) {
    const LayerShape& layer = shape.kinds[shape.layers[i]];
    const double attention_bytes = compute_attention_bytes_per_token(model, replica, layer).value_or(0);
    if (layer.cache == Cache::kFull || layer.cache == Cache::kSliding) token_bytes += attention_bytes;
    if (layer.cache == Cache::kSliding) sliding_bytes += attention_bytes;
    if (layer.cache == Cache::kLatent) token_bytes += compute_latent_bytes_per_token(model, layer);
    token_bytes += layer.index_bytes;  // an index is whole on every GPU
    state_bytes += layer.state_bytes / replica.tensor_parallel();
  }

  // A number of layers that the user entered scales the config's.
  pool.bytes_per_token = token_bytes * model.layers.value_or(shape.layers.size()) / shape.layers.size();
  pool.padding = compute_group_padding(shape);
  pool.window = shape.window;
  pool.sliding_share = safe_divide(sliding_bytes, token_bytes).value_or(0);
  pool.state_tokens = safe_divide(state_bytes, token_bytes).value_or(0);
}

KvPool compute_stage_pool(const Model& model, const Replica& replica, Count stage) {
  KvPool pool;
  pool.budget_bytes = times(replica.gpu_memory, replica.gpu_fraction * replica.memory_utilization);
  pool.overhead = estimate_overhead(model, replica);
  pool.ranks = static_cast<double>(replica.data_parallel);
  pool.weight_bytes = weight_bytes_per_gpu(model, replica, stage);
  if (model.shape) {
    const LayerRange layers = find_stage_layers(model.shape->layers.size(), replica.pipeline_parallel, stage);
    add_cache_layout(pool, model, replica, layers);
  } else if (model.layers) {
    const double layers_in_longest_stage = std::ceil(*model.layers / replica.pipeline_parallel);
    pool.bytes_per_token = times(layers_in_longest_stage, compute_attention_bytes_per_token(model, replica));
  }
  pool = with_overhead(pool, pool.overhead.bytes);

  // Without a config, weights that do not fit in one rank may be experts that the ranks share, so nothing is known.
  if (!model.shape && pool.ranks > 1 && pool.pool_bytes == 0.0) {
    pool.weight_bytes.reset();
    pool.pool_bytes.reset();
  }
  if (replica.kv_memory) pool.pool_bytes = replica.kv_memory;
  pool.tokens = count_pool_tokens(pool);
  return pool;
}

/// A stage without room is the tightest of all. One whose tokens are unknown, as it has no cache, is never the tighter.
bool is_tighter_pool(const KvPool& pool, const KvPool& other) {
  if (pool.pool_bytes == 0.0) return true;
  return pool.tokens && (!other.tokens || *pool.tokens < *other.tokens);
}

KvPool find_tightest_stage_pool(const Model& model, const Replica& replica) {
  KvPool tightest = compute_stage_pool(model, replica, 0);
  if (!model.shape) return tightest;  // without a config, all stages are alike
  for (Count stage = 1; stage < replica.pipeline_parallel; ++stage) {
    const KvPool pool = compute_stage_pool(model, replica, stage);
    if (is_tighter_pool(pool, tightest)) tightest = pool;
    if (tightest.pool_bytes == 0.0) break;
  }
  return tightest;
}

}  // namespace

Maybe KvPool::longest_context(double room) const {
  const double room_in_rank = std::max(0.0, room / ranks - state_tokens);
  if (room_in_rank <= window || sliding_share == 0) return room_in_rank;
  // Past the window, only the other layers take more room.
  return plus(window, safe_divide(room_in_rank - window, 1 - sliding_share));
}

KvPool KvPool::at_worst() const { return with_overhead(*this, overhead.most); }
KvPool KvPool::at_best() const { return with_overhead(*this, overhead.least); }

KvPool compute_kv_pool(const Model& model, const Replica& replica) {
  assert(replica.pipeline_parallel >= 1 && replica.data_parallel >= 1);
  KvPool pool = find_tightest_stage_pool(model, replica);
  pool.measured = replica.kv_tokens || replica.kv_memory;
  if (replica.kv_tokens) {
    pool.tokens = replica.kv_tokens;
    pool.pool_bytes = times(*pool.tokens / pool.ranks, times(pool.bytes_per_token, pool.padding));
  }
  if (!model.kv_cache) {
    pool.tokens.reset();
    pool.bytes_per_token.reset();
  }
  return pool;
}

Maybe find_replica_bytes_per_token(const Model& model, const Replica& replica, double pool_tokens) {
  const KvPool pool = compute_kv_pool(model, replica);
  const Maybe from_model = times(pool.bytes_per_token, replica.gpus / pool.ranks);
  return coalesce(from_model, safe_divide(times(replica.gpu_memory, replica.size()), pool_tokens));
}

std::optional<bool> fits(const Model& model, const KvPool& pool, Maybe context) {
  if (pool.tokens) {
    const double needed = pool.tokens_held(coalesce(model.max_context, context).value_or(1));
    return *pool.tokens > 0 && *pool.tokens / pool.ranks >= needed;
  }
  if (pool.pool_bytes == 0.0) return false;
  if (pool.pool_bytes && !model.kv_cache) return true;
  return std::nullopt;
}

bool may_not_fit(const Model& model, const KvPool& pool, Maybe context) {
  return fits(model, pool, context) == true && fits(model, pool.at_worst(), context) == false;
}

std::string find_parallelism_problem(const Model& model, const Replica& replica) {
  if (replica.gpus % replica.pipeline_parallel != 0) {
    return fmt::format("{} GPUs do not divide evenly into {} pipeline stages", replica.gpus, replica.pipeline_parallel);
  }
  const Count gpus_in_stage = replica.gpus / replica.pipeline_parallel;
  if (gpus_in_stage % replica.data_parallel != 0) {
    return fmt::format(
        "{} GPUs do not divide evenly into {} data-parallel ranks (replica.gpus counts the GPUs of all ranks)",
        gpus_in_stage, replica.data_parallel);
  }
  if (model.layers && *model.layers < replica.pipeline_parallel) {
    return fmt::format("{} layers are too few for {} pipeline stages", *model.layers, replica.pipeline_parallel);
  }

  const Count tp = replica.tensor_parallel();
  if (model.shape && static_cast<Count>(model.shape->heads) % tp != 0) {
    return fmt::format("tensor parallelism of {} does not divide the {} attention heads", tp, model.shape->heads);
  }
  const auto kv_heads = static_cast<Count>(model.kv_heads.value_or(1));
  if (kv_heads % tp != 0 && tp % kv_heads != 0) {
    return fmt::format(
        "tensor parallelism of {} does not suit the {} KV heads, because one number has to be a multiple of the other",
        tp, kv_heads);
  }
  return "";
}

}  // namespace capplan
