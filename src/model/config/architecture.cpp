// From the parts that a config has, to the parameters and the cache of each layer.
#include <fmt/format.h>

#include <map>

#include "model/config/config_fields.h"

namespace capplan::model {
namespace {

using enum Part;

/// What a config's list calls a layer. In a list that has feed-forward layers of their own, the others have none.
enum class Block { kFull, kSliding, kLinear, kMamba, kDense, kSparse };

class ArchitectureReader {
 public:
  ArchitectureReader(const Config& config, ModelShape& shape)
      : config_(config), family_(family_named(shape.family)), shape_(shape) {}

  void read() {
    refuse_unknown_keys(config_);
    hidden_ = shape_.hidden = shape_.other_parameters = size(kHidden);
    shape_.vocabulary = has(kVocabulary) || family_.vocabulary == 0 ? size(kVocabulary) : family_.vocabulary;
    shape_.tied_head = config_.flag("tie_word_embeddings", family_.tied);
    shape_.max_context = find(kMaxContext);
    read_attention_sizes();
    if (find(kExperts) > 0.0) {
      shape_.expert_width =
          has(kExpertWidth) || !family_.experts_are_as_wide ? size(kExpertWidth) : config_.size("intermediate_size");
    } else if (family_.needs_experts) {
      config_.not_understood("it lacks the number of experts");
    }

    const std::vector<Block> blocks = read_blocks();
    const bool are_single = value(kLayerList).is_string() ||
                            std::ranges::any_of(blocks, [](Block block) { return block >= Block::kDense; });
    for (size_t index = 0; index < blocks.size(); ++index) shape_.add_layer(layer_of(blocks[index], index, are_single));
    if (shape_.count_of(Cache::kSliding) == 0) shape_.window = 0;
    if (shape_.count_of(Cache::kNone) + shape_.count_of(Cache::kState) == std::ssize(blocks))
      config_.not_understood("no layer has a KV cache");
    if (shape_.count_of(Cache::kState) == 0 && has(kKernel) && !has(kLayerList) && !has(kFullEvery))
      config_.not_understood("it has a recurrent state, and does not say in which layers");
  }

 private:
  [[nodiscard]] const Json& value(Part part) const { return config_[key_of(config_, part)]; }
  [[nodiscard]] bool has(Part part) const { return !value(part).is_null(); }
  [[nodiscard]] Maybe find(Part part) const { return config_.find(key_of(config_, part)); }
  [[nodiscard]] double size(Part part) const { return config_.size(key_of(config_, part)); }
  [[nodiscard]] bool flag(Part part, bool otherwise = false) const {
    return config_.flag(key_of(config_, part), otherwise);
  }
  [[nodiscard]] bool lists(Part part, size_t number) const {
    return std::find(value(part).begin(), value(part).end(), Json(number)) != value(part).end();
  }
  /// Whether the part's list has anything but 0 or "dense" for this layer.
  [[nodiscard]] bool marks(Part part, size_t index) const {
    const Json& list = value(part);
    if (!list.is_array() || index >= list.size())
      config_.not_understood(fmt::format("\"{}\" lacks layer {}", key_of(config_, part), index));
    return list[index] != 0 && list[index] != "dense";
  }

  void read_attention_sizes() {
    shape_.heads = size(kHeads);
    if (flag(kUsesWindow, !family_.window_is_opt_in)) shape_.window = find(kWindow).value_or(0);
    if (family_.needs_latent || has(kLatentRank)) {
      if (shape_.window > 0) config_.not_understood("it has both latent attention and a window");
      shape_.latent_dim = size(kLatentRank) + find(kRotaryKeyDim).value_or(0);
      shape_.kv_heads = 1;  // whatever num_key_value_heads says
      return;
    }
    shape_.kv_heads = has(kKvHeads) || !family_.kv_heads_default_to_heads ? size(kKvHeads) : shape_.heads;
    shape_.head_dim =
        find(kHeadDim).value_or(family_.head_dim > 0 ? family_.head_dim : std::floor(hidden_ / shape_.heads));
    if (shape_.head_dim < 1) config_.not_understood("its heads have no size");
    if (find(kValueDim).value_or(shape_.head_dim) != shape_.head_dim || has(kQueryRank) || has(kIndexDim))
      config_.not_understood("it has parts of latent attention, and no \"kv_lora_rank\"");
  }

  [[nodiscard]] Block block_named(const std::string& name, size_t index) const {
    using enum Block;
    static const std::map<std::string, Block> blocks = {{"full_attention", kFull},
                                                        {"attention", kFull},
                                                        {"deepseek_sparse_attention", kFull},
                                                        {"*", kFull},
                                                        {"1", kFull},
                                                        {"sliding_attention", kSliding},
                                                        {"chunked_attention", kSliding},
                                                        {"linear_attention", kLinear},
                                                        {"mamba", kMamba},
                                                        {"M", kMamba},
                                                        {"mlp", kDense},
                                                        {"-", kDense},
                                                        {"moe", kSparse},
                                                        {"E", kSparse}};
    const auto found = blocks.find(name);
    if (found == blocks.end() || (found->second == kSliding && shape_.window == 0))
      config_.not_understood(fmt::format("layer {} is of type \"{}\"", index, clipped(name, 40)));
    return found->second;
  }

  [[nodiscard]] Block unlisted_block(size_t index) const {
    if (has(kDeltaLayers)) return lists(kDeltaLayers, index + 1) ? Block::kLinear : Block::kFull;
    const bool has_linear = has(kLinearValueHeads) || has(kKernel);
    if (!has_linear && shape_.window == 0) return Block::kFull;
    if (const auto every = static_cast<size_t>(find(kFullEvery).value_or(family_.full_every)); every > 0)
      return (index + 1) % every == 0 ? Block::kFull : has_linear ? Block::kLinear : Block::kSliding;
    if (shape_.window == 0) return Block::kFull;
    if (!family_.window_in_every_layer && !family_.window_is_opt_in && !has(kFirstWindowLayer))
      config_.not_understood("it has a window, and does not say in which layers");
    return index >= find(kFirstWindowLayer).value_or(0) ? Block::kSliding : Block::kFull;
  }

  [[nodiscard]] std::vector<Block> read_blocks() const {
    Strings names;
    if (const Json& list = value(kLayerList); list.is_array()) {
      for (const Json& name : list) names.push_back(text_at(name, ""));
    } else {
      for (const char letter : text_at(list, "")) names.emplace_back(1, letter);
    }
    const auto layers = static_cast<size_t>(has(kLayers) || names.empty() ? size(kLayers) : names.size());
    if (layers > 10'000) config_.not_understood("it has over 10,000 layers");
    if (!names.empty()) names.resize(layers);
    std::vector<Block> blocks;
    blocks.reserve(layers);
    for (size_t index = 0; index < layers; ++index)
      blocks.push_back(names.empty() ? unlisted_block(index) : block_named(names[index], index));
    return blocks;
  }

  [[nodiscard]] LayerShape layer_of(Block block, size_t index, bool is_single) const {
    LayerShape layer{.plain = (is_single ? 1 : family_.norms) * hidden_};
    if (block == Block::kMamba) {
      add_mamba(layer);
    } else if (block == Block::kLinear) {
      has(kDeltaLayers) ? add_delta_attention(layer) : add_linear_attention(layer);
    } else if (block < Block::kLinear) {
      shape_.latent_dim > 0 ? add_latent_attention(layer) : add_attention(layer, block);
      if (has(kBlockIndexDim) && marks(kBlockIndexLayers, index)) layer.index_bytes = 2 * size(kBlockIndexDim);
    }
    if (block == Block::kSparse || (!is_single && has_experts(index))) {
      add_experts(layer);
    } else if (block == Block::kDense || !is_single) {
      layer.mlp = matrices() * hidden_ * size(kDenseWidth);
    }
    return layer;
  }

  void add_attention(LayerShape& layer, Block block) const {
    const bool is_full = block == Block::kFull;
    layer.cache = is_full ? Cache::kFull : Cache::kSliding;
    if (is_full && flag(kKeyIsValue, true)) layer.kv_heads = find(kGlobalKvHeads).value_or(0);
    if (is_full) layer.head_dim = find(kGlobalHeadDim).value_or(0);
    const double head_dim = layer.head_dim > 0 ? layer.head_dim : shape_.head_dim;
    const double query = shape_.heads * head_dim;
    const double key = (layer.kv_heads > 0 ? layer.kv_heads : shape_.kv_heads) * head_dim;
    layer.attention = hidden_ * query * (flag(kOutputGate, family_.gated_query) ? 3 : 2);
    layer.key_value = 2 * hidden_ * key;
    if (family_.qkv_bias || config_.flag("attention_bias"))
      layer.plain += query + 2 * key + (family_.qkv_bias ? 0 : hidden_);
    if (family_.qk_norm) layer.plain += 2 * head_dim;
    if (family_.sinks_and_expert_biases) layer.plain += shape_.heads;  // attention sinks
  }

  void add_latent_attention(LayerShape& layer) const {
    const double rank = size(kLatentRank);
    const double query_rank = find(kQueryRank).value_or(0);
    const double key = size(kPlainKeyDim);
    const double value = size(kValueDim);
    const double query = shape_.heads * (key + shape_.latent_dim - rank);
    const double query_input = query_rank > 0 ? query_rank : hidden_;
    layer.cache = Cache::kLatent;
    layer.copied = hidden_ * (query_rank + shape_.latent_dim);
    layer.attention =
        query_input * query + shape_.heads * (rank * (key + value) + value * hidden_ * (flag(kOutputGate) ? 2 : 1));
    layer.plain += rank + query_rank;
    if (!has(kIndexDim)) return;
    const double entry = size(kIndexDim);
    layer.index_bytes = entry + 4 * std::ceil(entry / 128);
    layer.copied += query_input * size(kIndexHeads) * entry + hidden_ * (entry + size(kIndexHeads));
  }

  /// What is convolved is kept in 16 bits for the last few tokens, beside the recurrent state itself.
  void add_state(LayerShape& layer, double convolved, double recurrent, bool is_fp32) const {
    const auto stated = parse_dtype(text_at(value(kStateDtype), ""));
    layer.cache = Cache::kState;
    layer.attention += convolved * size(kKernel);
    layer.state_bytes = convolved * (size(kKernel) - 1) * 2 + recurrent * (stated    ? bytes_of(*stated)
                                                                           : is_fp32 ? 4
                                                                                     : 2);
  }

  /// Gated DeltaNet.
  void add_linear_attention(LayerShape& layer) const {
    const double heads = size(kLinearValueHeads);
    const double key_dim = size(kLinearKeyDim);
    const double value_dim = size(kLinearValueDim);
    const double convolved = 2 * size(kLinearKeyHeads) * key_dim + heads * value_dim;
    layer.attention = hidden_ * (convolved + 2 * heads * value_dim + 2 * heads);
    layer.plain += 2 * heads + value_dim;
    add_state(layer, convolved, heads * key_dim * value_dim, family_.fp32_state);
  }

  void add_delta_attention(LayerShape& layer) const {
    const double dim = size(kDeltaDim);
    const double inner = size(kDeltaHeads) * dim;
    const double low_rank = dim * (hidden_ + inner);
    const double gate = config_.flag("linear_attn_config.use_full_rank_gate") ? hidden_ * inner : low_rank;
    layer.attention = hidden_ * (4 * inner + size(kDeltaHeads)) + low_rank + gate;
    add_state(layer, 3 * inner, inner * dim, true);
  }

  void add_mamba(LayerShape& layer) const {
    const double heads = size(kMambaHeads);
    const double inner = heads * size(kMambaHeadDim);
    const double convolved = inner + 2 * size(kMambaGroups) * size(kMambaState);
    layer.attention = hidden_ * (2 * inner + convolved + heads) + convolved;
    layer.plain += 3 * heads + inner;
    add_state(layer, convolved, inner * size(kMambaState), family_.fp32_state);
  }

  [[nodiscard]] bool has_experts(size_t index) const {
    if (shape_.expert_width == 0) return false;
    if (value(kExpertLayers).is_array()) return marks(kExpertLayers, index);
    const auto every = [&](Part part) { return std::max<size_t>(1, static_cast<size_t>(find(part).value_or(1))); };
    return index >= find(kDenseLayersFirst).value_or(0) && index % every(kExpertLayers) == 0 &&
           (index + 1) % every(kExpertsEvery) == 0 && !lists(kDenseLayers, index);
  }

  [[nodiscard]] double matrices() const {
    const std::string activation = config_.text(config_["mlp_hidden_act"].is_null() ? "hidden_act" : "mlp_hidden_act");
    return family_.ungated || is_one_of(activation, {"relu2", "gelu_new", "gelu_fast"}) ? 2 : 3;
  }

  void add_experts(LayerShape& layer) const {
    const double experts = size(kExperts);
    const Maybe input = find(kExpertInput);
    const double shared = flag(kDenseBesideExperts, family_.dense_beside_experts)
                              ? config_.size("intermediate_size")
                              : find(kSharedWidth).value_or(find(kSharedExperts).value_or(0) * shape_.expert_width);
    layer.experts = matrices() * input.value_or(hidden_) * shape_.expert_width * experts;
    layer.mlp = hidden_ * (matrices() * shared + 2 * input.value_or(0));
    layer.plain += hidden_ * (experts + (config_.find("shared_expert_intermediate_size") > 0.0 ? 1 : 0));
    if (config_.text("topk_method") == "noaux_tc") layer.plain += experts;
    if (family_.sinks_and_expert_biases) layer.plain += experts * (1 + 2 * shape_.expert_width + hidden_);
  }

  const Config& config_;
  const Family family_;
  ModelShape& shape_;
  double hidden_ = 0;
};

}  // namespace

void read_architecture(const Config& config, ModelShape& shape) { ArchitectureReader(config, shape).read(); }

double vision_parameters(const Config& vision, double hidden) {
  const auto first_of = [&](std::initializer_list<const char*> keys) {
    const auto* found = std::ranges::find_if(keys, [&](const char* key) { return vision.find(key).has_value(); });
    return vision.size(found == keys.end() ? *keys.begin() : *found);
  };
  const std::string type = vision.text("model_type");
  const double width = first_of({"embed_dim", "hidden_size", "vt_hidden_size"});
  const double inner =
      either(vision.find("intermediate_size"), vision.find("vt_intermediate_size")).value_or(4 * width);
  const double patch = vision.find("patch_size").value_or(16);
  const double layers = first_of({"num_hidden_layers", "depth", "vt_num_hidden_layers"});
  const double patches_and_projection = width * (3 * patch * patch + hidden + 2);
  if (is_one_of(type, {"pixtral", "gemma4_vision"}) || vision.text("hidden_act") == "silu")  // gated
    return patches_and_projection + hidden * hidden + layers * width * (4 * width + 3 * inner + 2);
  const double positions = std::pow(std::floor(vision.find("image_size").value_or(0) / std::max(1.0, patch)), 2);
  return patches_and_projection + width * (positions + 2) + layers * (width * (4 * width + 2 * inner + 9) + inner);
}

}  // namespace capplan::model
