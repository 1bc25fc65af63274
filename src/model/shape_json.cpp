#include "capplan/model/shape_json.h"

#include "capplan/io/saved_form.h"

namespace capplan {
namespace form {

template <>
struct Form<Dtype> {
  static const Strings& names() { return dtype_names(); }
};

template <>
struct Form<Cache> {
  static const Strings& names() {
    static const Strings all = {"none", "full", "sliding", "latent", "state"};
    return all;
  }
};

template <>
struct Form<LayerShape> {
  static void fields(auto& layer, auto&& field) {
    field("cache", layer.cache);
    field("attention", layer.attention);
    field("key_value", layer.key_value);
    field("copied", layer.copied);
    field("mlp", layer.mlp);
    field("experts", layer.experts);
    field("plain", layer.plain);
    field("state_bytes", layer.state_bytes);
    field("index_bytes", layer.index_bytes, kAddedLater);
    field("kv_heads", layer.kv_heads, kAddedLater);
    field("head_dim", layer.head_dim, kAddedLater);
    field("attention_bytes", layer.stored.attention, kAddedLater);
    field("mlp_bytes", layer.stored.mlp, kAddedLater);
    field("expert_bytes", layer.stored.experts, kAddedLater);
  }
};

template <>
struct Form<ModelShape> {
  static void fields(auto& shape, auto&& field) {
    field("family", shape.family);
    field("kinds", shape.kinds);
    field("layers", shape.layers);
    field("hidden", shape.hidden);
    field("vocabulary", shape.vocabulary);
    field("expert_width", shape.expert_width);
    field("tied_head", shape.tied_head);
    field("other_parameters", shape.other_parameters);
    field("heads", shape.heads);
    field("kv_heads", shape.kv_heads);
    field("head_dim", shape.head_dim);
    field("latent_dim", shape.latent_dim);
    field("window", shape.window);
    field("max_context", shape.max_context);
    field("dtype", shape.dtype);
    field("quantized_bytes", shape.quantization.bytes);
    field("quantized_attention", shape.quantization.attention);
    field("quantized_mlp", shape.quantization.mlp);
    field("fp8_cache", shape.fp8_cache);
    field("checkpoint_bytes", shape.checkpoint_bytes, kAddedLater);
  }
};

}  // namespace form

using form::Restorer;
using form::written;

Json saved_json(const ModelShape& shape) { return written(shape); }

Json shape_schema() { return form::schema_of<ModelShape>(); }

ModelShape restore_shape(const Json& json, const std::string& file) {
  const Restorer restorer(file);
  ModelShape shape;
  restorer.read(json, "model", shape);
  const auto known = [&](int kind) { return kind < std::ssize(shape.kinds); };
  restorer.require(!shape.layers.empty() && shape.layers.size() <= 10'000 && std::ranges::all_of(shape.layers, known),
                   "layers");
  restorer.require(
      shape.heads >= 1 && shape.heads < 1e9 && shape.kv_heads >= 1 && shape.hidden >= 1 && shape.vocabulary >= 1,
      "heads");
  return shape;
}

}  // namespace capplan
