#include "capplan/model/weights.h"

#include <algorithm>
#include <cassert>
#include <cmath>

namespace capplan {
namespace {

/// The bytes that a parameter takes in each group of a layer.
struct ParameterBytes {
  double plain;
  double attention;
  double mlp;
  double experts;
};

/// What is never quantized takes at least 16 bits.
double unquantized_bytes(Dtype dtype) { return std::max(2.0, bytes_of(dtype)); }

/// In a mixture of experts, mxfp4 is applied to the experts alone.
bool has_mxfp4_experts(const ModelShape& shape, Dtype dtype) {
  return dtype == Dtype::kMxfp4 && shape.expert_width > 0;
}

/// Returns how the weights are stored when they are served as `dtype`, which need not be the checkpoint's own.
Quantization choose_quantization(const ModelShape& shape, Dtype dtype) {
  if (!is_quantized(dtype)) return {};
  if (dtype == shape.dtype) return shape.quantization;

  constexpr double kInt4Scales = 2.5 / 128;  // a 16-bit scale and a 4-bit zero point for each group of 128
  const bool experts_only = has_mxfp4_experts(shape, dtype);
  Quantization quantization{.bytes = bytes_of(dtype), .attention = !experts_only, .mlp = !experts_only};
  if (dtype == Dtype::kInt4) quantization.bytes += kInt4Scales;
  return quantization;
}

/// Returns the factor by which mxfp4 kernels enlarge the experts' matrices, when they round them up to whole tiles.
double compute_tile_padding(const ModelShape& shape, Count tensor_parallel) {
  constexpr double kHiddenTile = 256;
  constexpr double kExpertTile = 128;
  const auto growth = [](double size, double tile) { return std::ceil(size / tile) * tile / size; };
  return growth(shape.hidden, kHiddenTile) * growth(shape.expert_width / tensor_parallel, kExpertTile);
}

ParameterBytes find_parameter_bytes(const ModelShape& shape, const LayerShape& layer, Dtype dtype) {
  const double plain = unquantized_bytes(dtype);
  ParameterBytes bytes{plain, plain, plain, plain};
  const Quantization quantization = choose_quantization(shape, dtype);
  if (quantization.bytes == 0) return bytes;

  // A checkpoint's exceptions apply only where it is served as it is stored.
  const auto quantized_bytes = [&](double exception) {
    if (dtype == shape.dtype && exception > 0) return exception;
    return quantization.bytes;
  };
  if (quantization.attention) bytes.attention = quantized_bytes(layer.stored.attention);
  if (quantization.mlp) bytes.mlp = quantized_bytes(layer.stored.mlp);
  bytes.experts = quantized_bytes(layer.stored.experts);
  return bytes;
}

/// Returns the bytes of one layer on each of its GPUs. `padding` enlarges the routed experts.
double compute_layer_weight_bytes(const ModelShape& shape, const LayerShape& layer, Dtype dtype, const Replica& replica,
                                  double padding) {
  const auto tp = static_cast<double>(replica.tensor_parallel());
  const ParameterBytes bytes = find_parameter_bytes(shape, layer, dtype);
  const double kv_heads = layer.kv_heads > 0 ? layer.kv_heads : shape.kv_heads;

  const double attention_parameters = layer.attention / tp + layer.key_value / std::min(tp, kv_heads) + layer.copied;
  const double expert_bytes = layer.experts * bytes.experts * padding / replica.data_parallel;
  const double feed_forward_bytes = (layer.mlp * bytes.mlp + expert_bytes) / tp;
  return attention_parameters * bytes.attention + feed_forward_bytes + layer.plain * bytes.plain;
}

/// Returns the bytes on each GPU of a pipeline stage, by the counts of the config.
double compute_stage_weight_bytes(const ModelShape& shape, Dtype dtype, const Replica& replica, Count stage,
                                  double padding = 1) {
  const Count stages = replica.pipeline_parallel;
  const LayerRange range = find_stage_layers(shape.layers.size(), stages, stage);
  double bytes = 0;
  for (size_t i = range.first; i < range.end; ++i) {
    bytes += compute_layer_weight_bytes(shape, shape.kinds[shape.layers[i]], dtype, replica, padding);
  }

  // The first stage has the embedding and the last has the output layer, which can share weights only in one stage.
  const auto tp = static_cast<double>(replica.tensor_parallel());
  const double plain = unquantized_bytes(dtype);
  const double embedding = shape.hidden * shape.vocabulary * plain / tp;
  if (stage == 0) bytes += embedding + shape.other_parameters * plain / tp;
  if (stage == stages - 1 && (stages > 1 || !shape.tied_head)) bytes += embedding;
  return bytes;
}

/// Splits the size that the user entered, or else the parameters times their size, over the GPUs of one rank.
Maybe split_weights_evenly(const Model& model, const Replica& replica) {
  Maybe total = model.weights;
  if (!total && model.weight_dtype) total = times(model.parameters, bytes_of(*model.weight_dtype));
  return safe_divide(total, static_cast<double>(replica.gpus) / replica.data_parallel);
}

}  // namespace

LayerRange find_stage_layers(size_t layers, Count stages, Count stage) {
  assert(stage >= 0 && stage < stages);
  const Count per_stage = static_cast<Count>(layers) / stages;
  const Count remainder = static_cast<Count>(layers) % stages;
  const Count first_longer_stage = stages - 1 - remainder;
  const auto first_layer = [&](Count index) {
    const Count longer_stages_before = std::clamp<Count>(index - first_longer_stage, 0, remainder);
    return static_cast<size_t>(index * per_stage + longer_stages_before);
  };
  return {first_layer(stage), first_layer(stage + 1)};
}

Maybe weight_bytes_per_gpu(const Model& model, const Replica& replica, Count stage) {
  if (!model.shape || (model.weights && replica.data_parallel == 1)) return split_weights_evenly(model, replica);

  // The config says how the weights are distributed. A better figure for their total then scales the result.
  const ModelShape& shape = *model.shape;
  const Dtype dtype = model.weight_dtype.value_or(shape.dtype);
  const double bytes_on_one_gpu = compute_stage_weight_bytes(shape, dtype, Replica(), 0);
  if (model.weights)
    return compute_stage_weight_bytes(shape, dtype, replica, stage) * *model.weights / bytes_on_one_gpu;
  if (!model.parameters || !model.weight_dtype) return std::nullopt;

  double padding = 1;
  if (has_mxfp4_experts(shape, dtype)) padding = compute_tile_padding(shape, replica.tensor_parallel());
  double bytes = compute_stage_weight_bytes(shape, dtype, replica, stage, padding);
  bytes *= *model.parameters / shape.parameters();
  if (uses_checkpoint_size(model)) bytes *= *shape.checkpoint_bytes / bytes_on_one_gpu;
  return bytes;
}

bool uses_checkpoint_size(const Model& model) {
  return model.shape && model.shape->checkpoint_bytes && !model.weights && model.weight_dtype == model.shape->dtype;
}

}  // namespace capplan
