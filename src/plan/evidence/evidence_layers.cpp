#include "capplan/plan/evidence/evidence_layers.h"

#include "capplan/plan/keys/values.h"

#include "capplan/model/gpus.h"
#include "capplan/model/kv_pool.h"

namespace capplan {
namespace {

class EvidenceLayer {
 public:
  explicit EvidenceLayer(const Setting& from)
      : place_(from.from.place), origin_(join(std::get<Strings>(from.value), ", ")) {
    if (origin_ == kDefaultOrigin || origin_ == kTypedOrigin) origin_ = "./" + origin_;
  }

  void put(const std::string& key, Maybe number) {
    if (number) layer_.settings[key] = {.value = clamp_to(*find_field(key), *number), .from = {origin_, place_}};
  }
  void put_word(const std::string& key, const std::string& word) {
    layer_.settings[key] = {.value = word, .from = {origin_, place_}};
  }
  /// What weaker layers said about something that this evidence replaces.
  void remove(const Strings& keys) { layer_.removed = keys; }
  Layer take() { return std::move(layer_); }

 private:
  Place place_;
  std::string origin_;
  Layer layer_;
};

/// What a curve gives a plan.
struct Reading {
  Maybe rps;
  Mix mix;
  const JudgedRate* run = nullptr;  ///< whose latencies go with the rate
};

Reading reading_of(const Curve& curve, const Measurement& stated) {
  Reading reading{curve.capacity_rps(), curve.mix, curve.capacity ? &*curve.capacity : nullptr};
  if (stated.basis == Basis::kThroughput) {
    reading.rps = curve.peak_throughput_rps;
  } else if (stated.allow_closed_loop && curve.best_closed) {
    reading = {curve.estimated_rps, curve.best_closed->mix, &*curve.best_closed};
  }
  if (!(reading.rps > 0.0)) reading.rps.reset();
  return reading;
}

}  // namespace

Layer layer_of(const Profile& profile, const Setting& from) {
  EvidenceLayer layer(from);
  if (profile.prompt.mean && profile.output.mean) layer.remove({"traffic.classes"_key});
  if (profile.window != Traffic().window) layer.put("traffic.window"_key, profile.window);
  layer.put("traffic.peak_rps"_key, profile.peak_rps);
  layer.put("traffic.mean_rps"_key, profile.mean_rps);
  layer.put("traffic.mean_prompt_tokens"_key, profile.prompt.mean);
  layer.put("traffic.mean_output_tokens"_key, profile.output.mean);
  layer.put("traffic.median_prompt_tokens"_key, profile.prompt.median());
  layer.put("traffic.median_output_tokens"_key, profile.output.median());
  if (!profile.cache_from_hashes) layer.put("traffic.prefix_cache_hit"_key, profile.cache_hit);
  return layer.take();
}

Layer layer_of(const Curve& curve, const Measurement& stated, const Setting& from) {
  const Reading reading = reading_of(curve, stated);
  EvidenceLayer layer(from);
  layer.remove({"capacity.rps"_key, "capacity.output_tps"_key, "capacity.prompt_tps"_key, "capacity.mean_ttft"_key,
                "capacity.mean_tpot"_key, "capacity.peak_throughput_rps"_key});
  layer.put("capacity.rps"_key, reading.rps);
  // `capplan measure` stops an overloaded run, so it never sees the highest throughput.
  if (curve.peak_throughput_rps > 0.0 && !curve.record)
    layer.put("capacity.peak_throughput_rps"_key, curve.peak_throughput_rps);
  layer.put("capacity.measured_with.mean_prompt_tokens"_key, reading.mix.prompt);
  layer.put("capacity.measured_with.mean_output_tokens"_key, reading.mix.output);
  layer.put("capacity.measured_with.prefix_cache_hit"_key, reading.mix.cache_hit);
  if (reading.run != nullptr) {
    layer.put("capacity.mean_ttft"_key, reading.run->mean[kTtft]);
    layer.put("capacity.mean_tpot"_key, reading.run->mean[kTpot]);
  }
  return layer.take();
}

Layer layer_of(const Curve& curve, const Measurement& stated, const std::string& mix_key, const Setting& from) {
  const Reading reading = reading_of(curve, {.basis = stated.basis});
  EvidenceLayer layer(from);
  layer.put(mix_key + ".rps", reading.rps);
  layer.put(mix_key + ".mean_prompt_tokens", reading.mix.prompt);
  layer.put(mix_key + ".mean_output_tokens", reading.mix.output);
  layer.put(mix_key + ".prefix_cache_hit", reading.mix.cache_hit);
  return layer.take();
}

Layer replica_layer_of(const Curve& curve, const Setting& from) {
  EvidenceLayer layer(from);
  layer.put("replica.gpus"_key, curve.gpus);
  if (const Gpu* gpu = find_gpu(curve.gpu)) layer.put_word("replica.gpu"_key, std::string(gpu->name));
  return layer.take();
}

Layer layer_of(const ModelShape& shape, const Setting& from) {
  EvidenceLayer layer(from);
  layer.remove({"model.kv_heads"_key, "model.head_dim"_key});
  layer.put("model.parameters"_key, shape.parameters());
  layer.put("model.layers"_key, shape.layers.size());
  layer.put_word("model.weight_dtype"_key, name_of(shape.dtype));
  if (shape.fp8_cache) layer.put_word("model.kv_dtype"_key, name_of(Dtype::kFp8));
  if (shape.latent_dim == 0) {
    layer.put("model.kv_heads"_key, shape.kv_heads);
    layer.put("model.head_dim"_key, shape.head_dim);
  }
  return layer.take();
}

Layer layer_of(const EngineLog& log, const std::shared_ptr<const ModelShape>& shape, const Setting& from) {
  EvidenceLayer layer(from);
  // With windows or state, what vLLM's token count means has changed between versions. Its bytes have not, and nor
  // has the number of its longest requests that fit.
  const bool uneven = shape && shape->count_of(Cache::kSliding) + shape->count_of(Cache::kState) > 0;
  Maybe tokens = log.tokens;
  if (log.concurrency && (uneven || !tokens || log.shows_a_hybrid())) {
    const KvPool layout =
        uneven ? kv_pool_of({.kv_heads = shape->kv_heads, .head_dim = shape->head_dim, .shape = shape}, {}) : KvPool();
    tokens = *log.concurrency * layout.tokens_held(*log.concurrency_context);
  }
  const bool by_bytes = log.bytes_per_gpu && (uneven || !tokens);
  layer.put(by_bytes ? "replica.kv_memory"_key : "replica.kv_tokens"_key,
            by_bytes ? log.bytes_per_gpu : times(tokens, log.data_parallel));
  layer.put("replica.max_context"_key, log.max_context);
  layer.put("replica.gpus"_key, log.gpus);
  if (log.pipeline_parallel > 1.0) layer.put("replica.pipeline_parallel"_key, log.pipeline_parallel);
  if (log.data_parallel > 1) layer.put("replica.data_parallel"_key, log.data_parallel);
  layer.put("replica.memory_utilization"_key, log.memory_utilization);
  if (log.is_sglang) layer.put_word("replica.engine"_key, "sglang");
  if (log.kv_dtype) layer.put_word("model.kv_dtype"_key, name_of(*log.kv_dtype));
  return layer.take();
}

}  // namespace capplan
