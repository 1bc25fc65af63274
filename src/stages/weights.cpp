#include "capplan/stages/weights.h"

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

Widths widths_of(const ModelShape& shape, Dtype dtype, Count tp) {
  const double plain = std::max(2.0, bytes_of(dtype));
  const Quantization packed = quantization_for(shape, dtype);
  if (packed.bytes == 0) return {plain, plain, plain, plain};
  const double padding = dtype == Dtype::kMxfp4 && shape.expert_width > 0 ? tile_padding(shape, tp) : 1;
  return {plain, packed.attention ? packed.bytes : plain, packed.mlp ? packed.bytes : plain, packed.bytes * padding};
}

double placed_bytes(const ModelShape& shape, Dtype dtype, const Replica& replica, Count stage) {
  const Count stages = replica.pipeline_parallel;
  const auto tp = static_cast<double>(replica.tensor_parallel());
  const Widths width = widths_of(shape, dtype, replica.tensor_parallel());
  const LayerRange range = layers_of_stage(shape.layers.size(), stages, stage);
  double bytes = 0;
  for (size_t i = range.first; i < range.end; ++i) {
    const LayerShape& layer = shape.kinds[shape.layers[i]];
    bytes += (layer.attention / tp + layer.key_value / std::min(tp, shape.kv_heads) + layer.copied) * width.attention +
             (layer.mlp * width.mlp + layer.experts * width.experts) / tp + layer.plain * width.plain;
  }
  const double table = shape.hidden * shape.vocabulary * width.plain / tp;
  if (stage == 0) bytes += table + shape.other_parameters * width.plain / tp;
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
  if (model.weights) return *model.weights / replica.gpus;
  if (!model.parameters || !model.weight_dtype) return std::nullopt;
  if (!model.shape) return *model.parameters * bytes_of(*model.weight_dtype) / replica.gpus;
  return placed_bytes(*model.shape, *model.weight_dtype, replica, stage) *
         (*model.parameters / model.shape->parameters());
}

}  // namespace capplan
