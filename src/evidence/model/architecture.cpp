#include <fmt/format.h>

#include <map>
#include "evidence/model/config.h"

namespace capplan::model {
namespace {

/// How a family mixes the tokens of a request.
enum class Mixer {
  kAttention,
  kLatentAttention,
  kLinearAndFull,  ///< gated DeltaNet, with full attention in every so many layers
  kByPattern,      ///< each layer is Mamba, attention or feed-forward alone, as hybrid_override_pattern says
};

/// What a family's code does without saying so in its config.
struct Family {
  bool tied = false;
  bool qkv_bias = false;
  bool qk_norm = false;
  int norms = 2;
  int full_every = 0;  ///< of so many layers the last has full attention, and the rest a window
  bool gated_query = false;
  double head_dim = 0;
  double vocabulary = 0;
  Mixer mixer = Mixer::kAttention;
  bool needs_experts = false;
  const char* expert_width_key = "moe_intermediate_size";
  bool sinks_and_expert_biases = false;
  bool kv_heads_default_to_heads = false;  ///< the other families have defaults of their own
  bool window_is_opt_in = false;           ///< with use_sliding_window
};

const std::map<std::string, Family>& families() {
  static const Family gemma3{
      .tied = true, .qk_norm = true, .norms = 4, .full_every = 6, .head_dim = 256, .vocabulary = 262208};
  static const std::map<std::string, Family> all = {
      {"llama", {.kv_heads_default_to_heads = true}},
      {"mistral", {}},
      {"mixtral", {.needs_experts = true, .expert_width_key = "intermediate_size"}},
      {"phi3", {}},
      {"granite", {}},
      {"olmo2", {}},
      {"qwen2", {.qkv_bias = true, .window_is_opt_in = true}},
      {"qwen2_moe", {.qkv_bias = true, .needs_experts = true, .window_is_opt_in = true}},
      {"qwen3", {.qk_norm = true, .head_dim = 128, .window_is_opt_in = true}},
      {"qwen3_moe", {.qk_norm = true, .needs_experts = true, .window_is_opt_in = true}},
      {"qwen3_next",
       {.qk_norm = true,
        .gated_query = true,
        .mixer = Mixer::kLinearAndFull,
        .needs_experts = true,
        .window_is_opt_in = true}},
      {"gemma", {.tied = true, .head_dim = 256}},
      {"gemma2", {.tied = true, .norms = 4, .full_every = 2, .head_dim = 256}},
      {"gemma3", gemma3},
      {"gemma3_text", gemma3},
      {"gpt_oss",
       {.full_every = 2,
        .needs_experts = true,
        .expert_width_key = "intermediate_size",
        .sinks_and_expert_biases = true}},
      {"glm4_moe", {.needs_experts = true}},
      {"deepseek_v2", {.mixer = Mixer::kLatentAttention}},
      {"deepseek_v3", {.mixer = Mixer::kLatentAttention, .needs_experts = true}},
      {"kimi_k2", {.mixer = Mixer::kLatentAttention, .needs_experts = true}},
      {"nemotron_h", {.norms = 1, .mixer = Mixer::kByPattern}}};
  return all;
}

class LayerReader {
 public:
  LayerReader(const Config& config, const Family& family, const ModelShape& shape)
      : config_(config), family_(family), shape_(shape), hidden_(shape.hidden) {}

  [[nodiscard]] LayerShape layer(size_t index) const {
    LayerShape layer{.plain = family_.norms * hidden_};
    if (family_.mixer == Mixer::kByPattern) {
      add_nemotron_part(layer, index);
      return layer;
    }
    layer.cache = cache_of(index);
    if (layer.cache == Cache::kLatent) {
      add_latent_attention(layer);
    } else if (layer.cache == Cache::kState) {
      add_linear_attention(layer);
    } else {
      add_attention(layer);
    }
    add_feed_forward(layer, index);
    return layer;
  }

 private:
  [[nodiscard]] Cache cache_of(size_t index) const {
    if (shape_.latent_dim > 0) return Cache::kLatent;
    if (const Json& types = config_["layer_types"]; types.is_array()) {
      const std::string type = index < types.size() ? text_at(types[index], "") : "";
      if (type == "full_attention") return Cache::kFull;
      if (type == "sliding_attention" && shape_.window > 0) return Cache::kSliding;
      if (type == "linear_attention" && family_.mixer == Mixer::kLinearAndFull) return Cache::kState;
      config_.not_understood(fmt::format("layer {} is of type \"{}\"", index, type));
    }
    const auto ends_group = [&](double size) {
      return (index + 1) % std::max<size_t>(1, static_cast<size_t>(size)) == 0;
    };
    if (family_.mixer == Mixer::kLinearAndFull)
      return ends_group(config_.find("full_attention_interval").value_or(4)) ? Cache::kFull : Cache::kState;
    if (shape_.window == 0) return Cache::kFull;
    if (family_.full_every > 0)
      return ends_group(config_.find("sliding_window_pattern").value_or(family_.full_every)) ? Cache::kFull
                                                                                             : Cache::kSliding;
    return index >= config_.find("max_window_layers").value_or(0) ? Cache::kSliding : Cache::kFull;
  }

  void add_attention(LayerShape& layer) const {
    const double query = shape_.heads * shape_.head_dim;
    const double key = shape_.kv_heads * shape_.head_dim;
    layer.attention = hidden_ * query * (family_.gated_query ? 3 : 2);
    layer.key_value = 2 * hidden_ * key;
    if (family_.qkv_bias || config_.flag("attention_bias"))
      layer.plain += query + 2 * key + (family_.qkv_bias ? 0 : hidden_);
    if (family_.qk_norm) layer.plain += 2 * shape_.head_dim;
    if (family_.sinks_and_expert_biases) layer.plain += shape_.heads;  // attention sinks
  }

  void add_latent_attention(LayerShape& layer) const {
    const double rank = config_.size("kv_lora_rank");
    const double query_rank = config_.find("q_lora_rank").value_or(0);
    const double key = config_.size("qk_nope_head_dim");
    const double value = config_.size("v_head_dim");
    const double query = shape_.heads * (key + config_.size("qk_rope_head_dim"));
    layer.copied = hidden_ * (query_rank + shape_.latent_dim);
    layer.attention =
        (query_rank > 0 ? query_rank : hidden_) * query + shape_.heads * (rank * (key + value) + value * hidden_);
    layer.plain += rank + query_rank;
  }

  /// Gated DeltaNet.
  void add_linear_attention(LayerShape& layer) const {
    const double heads = config_.size("linear_num_value_heads");
    const double key_dim = config_.size("linear_key_head_dim");
    const double value_dim = config_.size("linear_value_head_dim");
    const double kernel = config_.size("linear_conv_kernel_dim");
    const double convolved = 2 * config_.size("linear_num_key_heads") * key_dim + heads * value_dim;
    layer.attention = hidden_ * (convolved + 2 * heads * value_dim + 2 * heads) + convolved * kernel;
    layer.plain += 2 * heads + value_dim;
    layer.state_bytes = (convolved * (kernel - 1) + heads * key_dim * value_dim) * 2;
  }

  /// Mamba-2, whose state vLLM keeps in fp32 for this family.
  void add_mamba(LayerShape& layer) const {
    const double heads = config_.size("mamba_num_heads");
    const double inner = heads * config_.size("mamba_head_dim");
    const double state = config_.size("ssm_state_size");
    const double kernel = config_.size("conv_kernel");
    const double convolved = inner + 2 * config_.size("n_groups") * state;
    layer.cache = Cache::kState;
    layer.attention = hidden_ * (2 * inner + convolved + heads) + convolved * (kernel + 1);
    layer.plain += 3 * heads + inner;
    layer.state_bytes = convolved * (kernel - 1) * 2 + inner * state * 4;
  }

  void add_nemotron_part(LayerShape& layer, size_t index) const {
    const std::string pattern = config_.text("hybrid_override_pattern");
    const char part = index < pattern.size() ? pattern[index] : '?';
    if (part == 'M') return add_mamba(layer);
    if (part == '-') {
      layer.mlp = 2 * hidden_ * config_.size("intermediate_size");
      return;
    }
    if (part != '*')
      config_.not_understood(fmt::format("layer {} in \"hybrid_override_pattern\" is not M, * or -", index));
    layer.cache = Cache::kFull;
    add_attention(layer);
  }

  [[nodiscard]] bool has_experts(size_t index) const {
    const Json& dense = config_["mlp_only_layers"];
    const auto every = [&](const char* key) {
      return std::max<size_t>(1, static_cast<size_t>(config_.find(key).value_or(1)));
    };
    return shape_.expert_width > 0 && index >= config_.find("first_k_dense_replace").value_or(0) &&
           index % every("moe_layer_freq") == 0 && (index + 1) % every("decoder_sparse_step") == 0 &&
           std::find(dense.begin(), dense.end(), Json(index)) == dense.end();
  }

  void add_feed_forward(LayerShape& layer, size_t index) const {
    if (!has_experts(index)) {
      layer.mlp = 3 * hidden_ * config_.size("intermediate_size");
      return;
    }
    const double experts = expert_count(config_);
    const double shared = config_.find("shared_expert_intermediate_size").value_or(0);
    layer.experts = 3 * hidden_ * shape_.expert_width * experts;
    layer.mlp = 3 * hidden_ * (shared + config_.find("n_shared_experts").value_or(0) * shape_.expert_width);
    layer.plain += hidden_ * (experts + (shared > 0 ? 1 : 0));
    if (config_.text("topk_method") == "noaux_tc") layer.plain += experts;
    if (family_.sinks_and_expert_biases) layer.plain += experts * (1 + 2 * shape_.expert_width + hidden_);
  }

 public:
  static double expert_count(const Config& config) {
    return either(config.find("num_local_experts"), either(config.find("num_experts"), config.find("n_routed_experts")))
        .value_or(0);
  }

 private:
  const Config& config_;
  const Family& family_;
  const ModelShape& shape_;
  double hidden_;
};

void read_attention_sizes(const Config& config, const Family& family, ModelShape& shape) {
  shape.heads = config.size("num_attention_heads");
  if (family.mixer == Mixer::kLatentAttention) {
    shape.latent_dim = config.size("kv_lora_rank") + config.size("qk_rope_head_dim");
    shape.kv_heads = 1;  // whatever num_key_value_heads says
    return;
  }
  shape.kv_heads = config.find("num_key_value_heads") || !family.kv_heads_default_to_heads
                       ? config.size("num_key_value_heads")
                       : shape.heads;
  shape.head_dim = either(config.find("head_dim"), config.find("attention_head_dim"))
                       .value_or(family.head_dim > 0 ? family.head_dim : std::floor(shape.hidden / shape.heads));
  if (shape.head_dim < 1) config.not_understood("its heads have no size");
  if (config.flag("use_sliding_window", !family.window_is_opt_in))
    shape.window = config.find("sliding_window").value_or(0);
}

}  // namespace

void read_architecture(const Config& config, ModelShape& shape) {
  const auto known = families().find(shape.family);
  if (known == families().end()) config.not_understood(fmt::format("the architecture \"{}\" is unknown", shape.family));
  const Family& family = known->second;
  shape.hidden = shape.other_parameters = config.size("hidden_size");
  shape.vocabulary =
      config.find("vocab_size") || family.vocabulary == 0 ? config.size("vocab_size") : family.vocabulary;
  shape.tied_head = config.flag("tie_word_embeddings", family.tied);
  shape.max_context = config.find("max_position_embeddings");
  read_attention_sizes(config, family, shape);
  if (LayerReader::expert_count(config) > 0) {
    shape.expert_width = config.size(family.expert_width_key);
  } else if (family.needs_experts) {
    config.not_understood("it lacks the number of experts");
  }

  const double layers = config.size("num_hidden_layers");
  if (layers > 10'000) config.not_understood("it has over 10,000 layers");
  const LayerReader reader(config, family, shape);
  for (size_t index = 0; index < static_cast<size_t>(layers); ++index) {
    const LayerShape layer = reader.layer(index);
    shape.layers.push_back(static_cast<int>(std::ranges::find(shape.kinds, layer) - shape.kinds.begin()));
    if (shape.layers.back() == std::ssize(shape.kinds)) shape.kinds.push_back(layer);
  }
  if (shape.count_of(Cache::kSliding) == 0) shape.window = 0;
  if (shape.count_of(Cache::kNone) + shape.count_of(Cache::kState) == layers)
    config.not_understood("no layer has a KV cache");
}

double vision_parameters(const Config& vision, double hidden) {
  const std::string type = vision.text("model_type");
  if (!is_one_of(type, {"siglip_vision_model", "clip_vision_model", "pixtral"}))
    vision.not_understood(fmt::format("the vision tower \"{}\" is unknown", type));
  const double width = vision.size("hidden_size");
  const double inner = vision.size("intermediate_size");
  const double patch = vision.size("patch_size");
  const double layers = vision.size("num_hidden_layers");
  const double patches_and_projection = width * (3 * patch * patch + hidden + 2);
  if (type == "pixtral") return patches_and_projection + hidden * hidden + layers * width * (4 * width + 3 * inner + 2);
  const double positions = std::pow(std::floor(vision.size("image_size") / patch), 2);
  return patches_and_projection + width * (positions + 2) + layers * (width * (4 * width + 2 * inner + 9) + inner);
}

}  // namespace capplan::model
