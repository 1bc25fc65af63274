#include "capplan/model/shape_json.h"

#include <algorithm>

#include "capplan/io/json_fields.h"

namespace capplan {
namespace {

constexpr size_t kMostSavedLayers = 10'000;
constexpr double kTooManySavedHeads = 1e9;

/// Returns the saved name of each `Cache`, in the order of the enum.
const Strings& saved_cache_names() {
  static const Strings names = {"none", "full", "sliding", "latent", "state"};
  return names;
}

void describe_layer_shape(JsonFields& fields, LayerShape& layer) {
  fields.add_enum("cache", layer.cache, saved_cache_names());
  fields.add("attention", layer.attention);
  fields.add("key_value", layer.key_value);
  fields.add("copied", layer.copied);
  fields.add("mlp", layer.mlp);
  fields.add("experts", layer.experts);
  fields.add("plain", layer.plain);
  fields.add("state_bytes", layer.state_bytes);
  fields.add("index_bytes", layer.index_bytes, FieldRule::kOptional);
  fields.add("kv_heads", layer.kv_heads, FieldRule::kOptional);
  fields.add("head_dim", layer.head_dim, FieldRule::kOptional);
  fields.add("attention_bytes", layer.stored.attention, FieldRule::kOptional);
  fields.add("mlp_bytes", layer.stored.mlp, FieldRule::kOptional);
  fields.add("expert_bytes", layer.stored.experts, FieldRule::kOptional);
}

void describe_model_shape(JsonFields& fields, ModelShape& shape) {
  fields.add("family", shape.family);
  fields.add_list("kinds", shape.kinds, describe_layer_shape);
  fields.add("layers", shape.layers);
  fields.add("hidden", shape.hidden);
  fields.add("vocabulary", shape.vocabulary);
  fields.add("expert_width", shape.expert_width);
  fields.add("tied_head", shape.tied_head);
  fields.add("other_parameters", shape.other_parameters);
  fields.add("heads", shape.heads);
  fields.add("kv_heads", shape.kv_heads);
  fields.add("head_dim", shape.head_dim);
  fields.add("latent_dim", shape.latent_dim);
  fields.add("window", shape.window);
  fields.add("max_context", shape.max_context);
  fields.add_enum("dtype", shape.dtype, dtype_names());
  fields.add("quantized_bytes", shape.quantization.bytes);
  fields.add("quantized_attention", shape.quantization.attention);
  fields.add("quantized_mlp", shape.quantization.mlp);
  fields.add("fp8_cache", shape.fp8_cache);
  fields.add("checkpoint_bytes", shape.checkpoint_bytes, FieldRule::kOptional);
}

}  // namespace

Json saved_json(const ModelShape& shape) { return fields_to_json(shape, describe_model_shape); }

Json shape_schema() { return fields_schema(describe_model_shape); }

ModelShape restore_shape(const Json& json, const std::string& file) {
  const SavedFile saved{file};
  ModelShape shape = fields_from_json(json, "model", saved, describe_model_shape);

  const auto is_known_kind = [&](int kind) { return kind < std::ssize(shape.kinds); };
  saved.require(!shape.layers.empty() && shape.layers.size() <= kMostSavedLayers, "layers");
  saved.require(std::ranges::all_of(shape.layers, is_known_kind), "layers");
  saved.require(shape.heads >= 1 && shape.heads < kTooManySavedHeads, "heads");
  saved.require(shape.kv_heads >= 1, "kv_heads");
  saved.require(shape.hidden >= 1, "hidden");
  saved.require(shape.vocabulary >= 1, "vocabulary");
  return shape;
}

}  // namespace capplan
