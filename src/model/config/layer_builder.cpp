#include "model/config/layer_builder.h"

#include <algorithm>
#include <cmath>

namespace capplan::model {

LayerBuilder::LayerBuilder(const Config& config, const Family& family, const ModelShape& shape,
                           bool has_separate_feed_forwards)
    : config_(config),
      fields_(config),
      family_(family),
      shape_(shape),
      hidden_(shape.hidden),
      has_separate_feed_forwards_(has_separate_feed_forwards) {}

LayerShape LayerBuilder::build(LayerType type, size_t index) const {
  const int norms = has_separate_feed_forwards_ ? 1 : family_.norms;
  LayerShape layer{.plain = norms * hidden_};
  add_token_mixer(layer, type, index);

  const bool has_usual_feed_forward = !has_separate_feed_forwards_;
  if (type == LayerType::kSparse || (has_usual_feed_forward && has_experts(index))) {
    add_experts(layer);
  } else if (type == LayerType::kDense || has_usual_feed_forward) {
    layer.mlp = count_feed_forward_matrices() * hidden_ * fields_.size(ConfigField::kDenseWidth);
  }
  return layer;
}

/// Adds the part of a layer that looks at earlier tokens, if it has one.
void LayerBuilder::add_token_mixer(LayerShape& layer, LayerType type, size_t index) const {
  if (type == LayerType::kMamba) {
    add_mamba(layer);
  } else if (type == LayerType::kLinear && fields_.has(ConfigField::kDeltaLayers)) {
    add_kimi_delta_attention(layer);
  } else if (type == LayerType::kLinear) {
    add_gated_delta_net(layer);
  } else if (type == LayerType::kFull || type == LayerType::kSliding) {
    if (shape_.latent_dim > 0) {
      add_latent_attention(layer);
    } else {
      add_attention(layer, type);
    }
    if (fields_.has(ConfigField::kBlockIndexDim) && fields_.marks_layer(ConfigField::kBlockIndexLayers, index)) {
      layer.index_bytes = 2 * fields_.size(ConfigField::kBlockIndexDim);  // in 16 bits
    }
  }
}

void LayerBuilder::add_attention(LayerShape& layer, LayerType type) const {
  layer.cache = Cache::kSliding;
  if (type == LayerType::kFull) {
    // The layers without a window may have heads of their own.
    layer.cache = Cache::kFull;
    if (fields_.flag(ConfigField::kKeyIsValue, true))
      layer.kv_heads = fields_.find(ConfigField::kGlobalKvHeads).value_or(0);
    layer.head_dim = fields_.find(ConfigField::kGlobalHeadDim).value_or(0);
  }
  const double head_dim = layer.head_dim > 0 ? layer.head_dim : shape_.head_dim;
  const double kv_heads = layer.kv_heads > 0 ? layer.kv_heads : shape_.kv_heads;
  const double query_width = shape_.heads * head_dim;
  const double key_width = kv_heads * head_dim;

  // The queries, the output and any gate are matrices of one size, and the keys and the values of another.
  const double wide_matrices = fields_.flag(ConfigField::kOutputGate, family_.gated_query) ? 3 : 2;
  layer.attention = hidden_ * query_width * wide_matrices;
  layer.key_value = 2 * hidden_ * key_width;

  if (family_.qkv_bias) {
    layer.plain += query_width + 2 * key_width;
  } else if (config_.flag("attention_bias")) {
    layer.plain += query_width + 2 * key_width + hidden_;  // the output has a bias too
  }
  if (family_.qk_norm) layer.plain += 2 * head_dim;
  if (family_.sinks_and_expert_biases) layer.plain += shape_.heads;  // attention sinks
}

void LayerBuilder::add_latent_attention(LayerShape& layer) const {
  const double rank = fields_.size(ConfigField::kLatentRank);
  const double query_rank = fields_.find(ConfigField::kQueryRank).value_or(0);
  const double key_dim = fields_.size(ConfigField::kPlainKeyDim);
  const double value_dim = fields_.size(ConfigField::kValueDim);
  const double rotary_dim = shape_.latent_dim - rank;
  const double query_width = shape_.heads * (key_dim + rotary_dim);
  const double query_input = query_rank > 0 ? query_rank : hidden_;
  const double output_matrices = fields_.flag(ConfigField::kOutputGate) ? 2 : 1;

  // Every GPU has the projections down to the latent vectors. Those back up to the heads are split.
  const double per_head = rank * (key_dim + value_dim) + value_dim * hidden_ * output_matrices;
  layer.cache = Cache::kLatent;
  layer.copied = hidden_ * (query_rank + shape_.latent_dim);
  layer.attention = query_input * query_width + shape_.heads * per_head;
  layer.plain += rank + query_rank;  // their norms
  if (!fields_.has(ConfigField::kIndexDim)) return;

  // A sparse indexer keeps an entry for each token, in fp8 with a 32-bit scale for each 128 values.
  const double index_dim = fields_.size(ConfigField::kIndexDim);
  const double index_heads = fields_.size(ConfigField::kIndexHeads);
  layer.index_bytes = index_dim + 4 * std::ceil(index_dim / 128);
  layer.copied += query_input * index_heads * index_dim + hidden_ * (index_dim + index_heads);
}

/// Adds a state of `recurrent` values. The `convolved` inputs of the last few tokens are kept beside it, in 16 bits.
void LayerBuilder::add_state(LayerShape& layer, double convolved, double recurrent, bool is_fp32) const {
  const Dtype usual_dtype = is_fp32 ? Dtype::kFp32 : Dtype::kBf16;
  const Dtype dtype = parse_dtype(text_at(fields_.value(ConfigField::kStateDtype), "")).value_or(usual_dtype);
  const double kernel = fields_.size(ConfigField::kKernel);
  layer.cache = Cache::kState;
  layer.attention += convolved * kernel;
  layer.state_bytes = convolved * (kernel - 1) * 2 + recurrent * bytes_of(dtype);
}

void LayerBuilder::add_gated_delta_net(LayerShape& layer) const {
  const double heads = fields_.size(ConfigField::kLinearValueHeads);
  const double key_dim = fields_.size(ConfigField::kLinearKeyDim);
  const double value_dim = fields_.size(ConfigField::kLinearValueDim);
  // Queries, keys and values are convolved. Beside them are a gate, the output, and two numbers for each head.
  const double convolved = 2 * fields_.size(ConfigField::kLinearKeyHeads) * key_dim + heads * value_dim;
  layer.attention = hidden_ * (convolved + 2 * heads * value_dim + 2 * heads);
  layer.plain += 2 * heads + value_dim;
  add_state(layer, convolved, heads * key_dim * value_dim, family_.fp32_state);
}

void LayerBuilder::add_kimi_delta_attention(LayerShape& layer) const {
  const double head_dim = fields_.size(ConfigField::kDeltaDim);
  const double heads = fields_.size(ConfigField::kDeltaHeads);
  const double inner = heads * head_dim;
  // Queries, keys, values and the output are full matrices. The decay is of low rank, and so is the gate by default.
  const double low_rank = head_dim * (hidden_ + inner);
  const double gate = config_.flag("linear_attn_config.use_full_rank_gate") ? hidden_ * inner : low_rank;
  layer.attention = hidden_ * (4 * inner + heads) + low_rank + gate;
  add_state(layer, 3 * inner, inner * head_dim, true);
}

void LayerBuilder::add_mamba(LayerShape& layer) const {
  const double heads = fields_.size(ConfigField::kMambaHeads);
  const double inner = heads * fields_.size(ConfigField::kMambaHeadDim);
  const double groups = fields_.size(ConfigField::kMambaGroups);
  const double state_dim = fields_.size(ConfigField::kMambaState);
  const double convolved = inner + 2 * groups * state_dim;
  layer.attention = hidden_ * (2 * inner + convolved + heads) + convolved;
  layer.plain += 3 * heads + inner;
  add_state(layer, convolved, inner * state_dim, family_.fp32_state);
}

bool LayerBuilder::has_experts(size_t index) const {
  if (shape_.expert_width == 0) return false;
  if (fields_.value(ConfigField::kExpertLayers).is_array())
    return fields_.marks_layer(ConfigField::kExpertLayers, index);
  if (index < fields_.find(ConfigField::kDenseLayersFirst).value_or(0)) return false;

  // Some families put the experts in the first layer of each period, and others in the last.
  const auto period = [&](ConfigField field) {
    return std::max<size_t>(1, static_cast<size_t>(fields_.find(field).value_or(1)));
  };
  if (index % period(ConfigField::kExpertLayers) != 0 || (index + 1) % period(ConfigField::kExpertsEvery) != 0)
    return false;
  return !fields_.lists(ConfigField::kDenseLayers, index);
}

/// A gated feed-forward has three matrices, and one with a plain activation has two.
double LayerBuilder::count_feed_forward_matrices() const {
  const std::string activation = config_.text(config_.contains("mlp_hidden_act") ? "mlp_hidden_act" : "hidden_act");
  if (family_.ungated || is_one_of(activation, {"relu2", "gelu_new", "gelu_fast"})) return 2;
  return 3;
}

/// Returns the width of the feed-forward that every token passes through beside its routed experts, or 0.
double LayerBuilder::read_shared_expert_width() const {
  if (fields_.flag(ConfigField::kDenseBesideExperts, family_.dense_beside_experts))
    return config_.size("intermediate_size");
  const Maybe stated_width = fields_.find(ConfigField::kSharedWidth);
  const double shared_experts = fields_.find(ConfigField::kSharedExperts).value_or(0);
  return stated_width.value_or(shared_experts * shape_.expert_width);
}

void LayerBuilder::add_experts(LayerShape& layer) const {
  const double experts = fields_.size(ConfigField::kExperts);
  const Maybe narrow_input = fields_.find(ConfigField::kExpertInput);  // which takes a projection down, and one back up
  const double shared_width = read_shared_expert_width();
  const double matrices = count_feed_forward_matrices();
  layer.experts = matrices * narrow_input.value_or(hidden_) * shape_.expert_width * experts;
  layer.mlp = hidden_ * (matrices * shared_width + 2 * narrow_input.value_or(0));

  layer.plain += hidden_ * experts;                                                   // the router
  if (config_.find("shared_expert_intermediate_size") > 0.0) layer.plain += hidden_;  // the shared expert's gate
  if (config_.text("topk_method") == "noaux_tc") layer.plain += experts;              // the router's bias
  if (family_.sinks_and_expert_biases) layer.plain += experts * (1 + 2 * shape_.expert_width + hidden_);
}

}  // namespace capplan::model
