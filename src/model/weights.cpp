#include "capplan/model/weights.h"

namespace capplan {
namespace {

/// Bytes that a parameter takes in each group.
struct Widths {
  double plain;
  double attention;
  double mlp;
  double experts;
};

Quantization quantization_for(const ModelShape& shape, Dtype dtype) {
  if (!is_quantized(dtype)) return {};
  if (dtype == shape.dtype) return shape.quantization;
  constexpr double kInt4Scales = 2.5 / 128;  // a 16-bit scale and a 4-bit zero point for each group of 128
  const bool experts_only = dtype == Dtype::kMxfp4 && shape.expert_width > 0;
  return {bytes_of(dtype) + (dtype == Dtype::kInt4 ? kInt4Scales : 0), !experts_only, !experts_only};
}

/// mxfp4 kernels round the experts' matrices up to whole tiles.
double tile_padding(const ModelShape& shape, Count tp) {
  const auto growth = [](double size, double tile) { return std::ceil(size / tile) * tile / size; };
  return growth(shape.hidden, 256) * growth(shape.expert_width / tp, 128);
}

Widths widths_of(const ModelShape& shape, const LayerShape& layer, Dtype dtype) {
  const double plain = std::max(2.0, bytes_of(dtype));
  const Quantization packed = quantization_for(shape, dtype);
  if (packed.bytes == 0) return {plain, plain, plain, plain};
  const auto width = [&](bool is_packed, double stored) {
    return !is_packed ? plain : dtype == shape.dtype && stored > 0 ? stored : packed.bytes;
  };
  return {plain, width(packed.attention, layer.stored.attention), width(packed.mlp, layer.stored.mlp),
          width(true, layer.stored.experts)};
}

double placed_bytes(const ModelShape& shape, Dtype dtype, const Replica& replica, Count stage, double padding) {
  const Count stages = replica.pipeline_parallel;
  const auto tp = static_cast<double>(replica.tensor_parallel());
  const LayerRange range = layers_of_stage(shape.layers.size(), stages, stage);
  double bytes = 0;
  for (size_t i = range.first; i < range.end; ++i) {
    const LayerShape& layer = shape.kinds[shape.layers[i]];
    const Widths width = widths_of(shape, layer, dtype);
    const double kv_heads = layer.kv_heads > 0 ? layer.kv_heads : shape.kv_heads;
    bytes += (layer.attention / tp + layer.key_value / std::min(tp, kv_heads) + layer.copied) * width.attention +
             (layer.mlp * width.mlp + layer.experts * width.experts * padding / replica.data_parallel) / tp +
             layer.plain * width.plain;
  }
  const double plain = widths_of(shape, {}, dtype).plain;
  const double table = shape.hidden * shape.vocabulary * plain / tp;
  if (stage == 0) bytes += table + shape.other_parameters * plain / tp;
  if (stage == stages - 1 && (stages > 1 || !shape.tied_head)) bytes += table;
  return bytes;
}

}  // namespace

LayerRange layers_of_stage(size_t layers, Count stages, Count stage) {
  const auto all = static_cast<Count>(layers);
  const Count first_longer = stages - 1 - all % stages;
  const auto start = [&](Count s) {
    return static_cast<size_t>(s * (all / stages) + std::clamp<Count>(s - first_longer, 0, all % stages));
  };
  return {start(stage), start(stage + 1)};
}

Maybe weight_bytes_per_gpu(const Model& model, const Replica& replica, Count stage) {
  if (!model.shape || (model.weights && replica.data_parallel == 1)) {
    const Maybe by_count = model.weight_dtype ? times(model.parameters, bytes_of(*model.weight_dtype)) : std::nullopt;
    return over(either(model.weights, by_count), static_cast<double>(replica.gpus) / replica.data_parallel);
  }
  const ModelShape& shape = *model.shape;
  const Dtype dtype = model.weight_dtype.value_or(shape.dtype);
  const double whole = placed_bytes(shape, dtype, {}, 0, 1);
  if (model.weights) return placed_bytes(shape, dtype, replica, stage, 1) * *model.weights / whole;
  if (!model.parameters || !model.weight_dtype) return std::nullopt;
  const bool is_tiled = dtype == Dtype::kMxfp4 && shape.expert_width > 0;
  const double padding = is_tiled ? tile_padding(shape, replica.tensor_parallel()) : 1;
  return placed_bytes(shape, dtype, replica, stage, padding) * (*model.parameters / shape.parameters()) *
         (uses_checkpoint_size(model) ? *shape.checkpoint_bytes / whole : 1);
}

bool uses_checkpoint_size(const Model& model) {
  return model.shape && model.shape->checkpoint_bytes && !model.weights && model.weight_dtype == model.shape->dtype;
}

}  // namespace capplan
