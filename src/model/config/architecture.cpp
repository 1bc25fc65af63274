// Reads the sizes that all layers of a model share, and the type of each layer, from the fields that its config has.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "model/config/config_fields.h"
#include "model/config/layer_builder.h"

namespace capplan::model {
namespace {

bool is_feed_forward_layer(LayerType type) { return type == LayerType::kDense || type == LayerType::kSparse; }

/// Returns the type that a word, or a letter of a pattern, stands for in a list of layers.
std::optional<LayerType> parse_layer_type(const std::string& name) {
  if (is_one_of(name, {"full_attention", "attention", "deepseek_sparse_attention", "*", "1"})) return LayerType::kFull;
  if (is_one_of(name, {"sliding_attention", "chunked_attention"})) return LayerType::kSliding;
  if (name == "linear_attention") return LayerType::kLinear;
  if (is_one_of(name, {"mamba", "M"})) return LayerType::kMamba;
  if (is_one_of(name, {"mlp", "-"})) return LayerType::kDense;
  if (is_one_of(name, {"moe", "E"})) return LayerType::kSparse;
  return std::nullopt;
}

/// Fills in a ModelShape from the config of a language model.
class ArchitectureReader {
 public:
  ArchitectureReader(const Config& config, ModelShape& shape)
      : config_(config), fields_(config), family_(find_family(shape.family)), shape_(shape) {}

  void read() {
    refuse_unknown_keys(config_);
    read_model_sizes();
    read_attention_sizes();
    read_expert_width();
    read_expert_routing();
    read_layers();
    check_layers();
  }

 private:
  void read_model_sizes() {
    shape_.hidden = fields_.size(ConfigField::kHidden);
    shape_.other_parameters = shape_.hidden;  // the final norm
    shape_.vocabulary = family_.vocabulary;
    if (fields_.has(ConfigField::kVocabulary) || family_.vocabulary == 0)
      shape_.vocabulary = fields_.size(ConfigField::kVocabulary);
    shape_.tied_head = config_.flag("tie_word_embeddings", family_.tied);
    shape_.max_context = fields_.find(ConfigField::kMaxContext);
  }

  void read_attention_sizes() {
    shape_.heads = fields_.size(ConfigField::kHeads);
    if (fields_.flag(ConfigField::kUsesWindow, !family_.window_is_opt_in)) {
      shape_.window = fields_.find(ConfigField::kWindow).value_or(0);
    }
    if (family_.needs_latent || fields_.has(ConfigField::kLatentRank)) {
      read_latent_sizes();
    } else {
      read_head_sizes();
    }
  }

  void read_latent_sizes() {
    if (shape_.window > 0) config_.not_understood("it has both latent attention and a sliding window");
    const double rank = fields_.size(ConfigField::kLatentRank);
    shape_.latent_dim = rank + fields_.find(ConfigField::kRotaryKeyDim).value_or(0);
    shape_.kv_heads = 1;  // whatever num_key_value_heads says
  }

  void read_head_sizes() {
    shape_.kv_heads = shape_.heads;
    if (fields_.has(ConfigField::kKvHeads) || !family_.kv_heads_default_to_heads) {
      shape_.kv_heads = fields_.size(ConfigField::kKvHeads);
    }

    double usual_head_dim = family_.head_dim;
    if (usual_head_dim == 0) usual_head_dim = std::floor(shape_.hidden / shape_.heads);
    shape_.head_dim = fields_.find(ConfigField::kHeadDim).value_or(usual_head_dim);
    if (shape_.head_dim < 1) config_.not_understood("the size of its attention heads is 0");

    const bool has_other_value_dim = fields_.find(ConfigField::kValueDim).value_or(shape_.head_dim) != shape_.head_dim;
    if (has_other_value_dim || fields_.has(ConfigField::kQueryRank) || fields_.has(ConfigField::kIndexDim)) {
      config_.not_understood("it has some keys of latent attention, but no \"kv_lora_rank\"");
    }
  }

  void read_expert_width() {
    if (fields_.find(ConfigField::kExperts).value_or(0) == 0) {
      if (family_.needs_experts) config_.not_understood("it does not give the number of experts");
    } else if (!fields_.has(ConfigField::kExpertWidth) && family_.experts_are_as_wide) {
      shape_.expert_width = config_.size("intermediate_size");
    } else {
      shape_.expert_width = fields_.size(ConfigField::kExpertWidth);
    }
  }

  void read_expert_routing() {
    if (shape_.expert_width == 0) return;
    const Maybe share = safe_divide(fields_.find(ConfigField::kActiveExperts), fields_.size(ConfigField::kExperts));
    if (share > 0.0) shape_.routing.active_share = std::min(1.0, *share);
  }

  /// Returns the config's name for each layer, from a list or from a pattern of letters. It is empty without either.
  [[nodiscard]] Strings read_layer_names() const {
    const Json& list = fields_.value(ConfigField::kLayerList);
    Strings names;
    if (list.is_array()) {
      for (const Json& name : list) names.push_back(text_at(name, ""));
    } else {
      for (const char letter : text_at(list, "")) names.emplace_back(1, letter);
    }
    return names;
  }

  [[nodiscard]] LayerType read_listed_type(const std::string& name, size_t index) const {
    const std::optional<LayerType> type = parse_layer_type(name);
    if (!type || (type == LayerType::kSliding && shape_.window == 0)) {
      config_.not_understood(fmt::format("layer {} is of type \"{}\"", index, truncate_text(name, 40)));
    }
    return *type;
  }

  /// Finds the type of a layer where the config has no list of them all.
  [[nodiscard]] LayerType derive_layer_type(size_t index) const {
    if (fields_.has(ConfigField::kDeltaLayers)) {
      return fields_.lists(ConfigField::kDeltaLayers, index + 1) ? LayerType::kLinear : LayerType::kFull;
    }
    const bool has_linear = fields_.has(ConfigField::kLinearValueHeads) || fields_.has(ConfigField::kKernel);
    if (!has_linear && shape_.window == 0) return LayerType::kFull;

    // Of each period of layers, the last has full attention.
    const auto period = static_cast<size_t>(fields_.find(ConfigField::kFullEvery).value_or(family_.full_every));
    if (period == 0) return derive_type_without_period(index);
    if ((index + 1) % period == 0) return LayerType::kFull;
    return has_linear ? LayerType::kLinear : LayerType::kSliding;
  }

  /// Without a period, any window applies from some layer on.
  [[nodiscard]] LayerType derive_type_without_period(size_t index) const {
    if (shape_.window == 0) return LayerType::kFull;
    if (!family_.window_in_every_layer && !family_.window_is_opt_in && !fields_.has(ConfigField::kFirstWindowLayer)) {
      config_.not_understood("it has a sliding window, but does not say which layers use it");
    }
    if (index < fields_.find(ConfigField::kFirstWindowLayer).value_or(0)) return LayerType::kFull;
    return LayerType::kSliding;
  }

  [[nodiscard]] std::vector<LayerType> read_layer_types() const {
    constexpr size_t kMostLayers = 10'000;
    Strings names = read_layer_names();
    const bool is_listed = !names.empty();
    size_t layers = names.size();
    if (!is_listed || fields_.has(ConfigField::kLayers))
      layers = static_cast<size_t>(fields_.size(ConfigField::kLayers));
    if (layers > kMostLayers) config_.not_understood("it has over 10,000 layers");

    // A list that is too short gets empty names, which are refused. One that is too long is cut.
    names.resize(layers);
    std::vector<LayerType> types;
    types.reserve(layers);
    for (size_t index = 0; index < layers; ++index) {
      types.push_back(is_listed ? read_listed_type(names[index], index) : derive_layer_type(index));
    }
    return types;
  }

  void read_layers() {
    const std::vector<LayerType> types = read_layer_types();
    const bool has_separate_feed_forwards =
        fields_.value(ConfigField::kLayerList).is_string() || std::ranges::any_of(types, is_feed_forward_layer);
    const LayerBuilder builder(config_, family_, shape_, has_separate_feed_forwards);
    for (size_t index = 0; index < types.size(); ++index) shape_.add_layer(builder.build(types[index], index));
    if (shape_.count_layers(Cache::kSliding) == 0) shape_.window = 0;
  }

  void check_layers() const {
    const Count state_layers = shape_.count_layers(Cache::kState);
    if (shape_.count_layers(Cache::kNone) + state_layers == std::ssize(shape_.layers)) {
      config_.not_understood("no layer has a KV cache");
    }
    const bool says_which_layers = fields_.has(ConfigField::kLayerList) || fields_.has(ConfigField::kFullEvery);
    if (state_layers == 0 && fields_.has(ConfigField::kKernel) && !says_which_layers) {
      config_.not_understood("it has a recurrent state, but does not say which layers have one");
    }
  }

  const Config& config_;
  FieldReader fields_;
  Family family_;
  ModelShape& shape_;
};

/// Returns the size under the first of these keys that the config has. Throws InputError if it has none.
double read_first_size(const Config& config, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    if (config.contains(key)) return config.size(key);
  }
  return config.size(*keys.begin());
}

}  // namespace

void read_architecture(const Config& config, ModelShape& shape) { ArchitectureReader(config, shape).read(); }

double count_vision_parameters(const Config& vision, double hidden) {
  const double width = read_first_size(vision, {"embed_dim", "hidden_size", "vt_hidden_size"});
  const Maybe stated_inner = coalesce(vision.find("intermediate_size"), vision.find("vt_intermediate_size"));
  const double inner = stated_inner.value_or(4 * width);
  const double patch = vision.find("patch_size").value_or(16);
  const double layers = read_first_size(vision, {"num_hidden_layers", "depth", "vt_num_hidden_layers"});
  // A patch has three colours for each pixel.
  const double patches_and_projection = width * (3 * patch * patch + hidden + 2);

  // Each layer has four square matrices of attention, and a feed-forward of three matrices if it is gated, or else two.
  const bool is_gated =
      is_one_of(vision.text("model_type"), {"pixtral", "gemma4_vision"}) || vision.text("hidden_act") == "silu";
  if (is_gated) return patches_and_projection + hidden * hidden + layers * width * (4 * width + 3 * inner + 2);

  // The other towers have biases, and an embedding for each position in the image.
  const double patches_across = std::floor(vision.find("image_size").value_or(0) / std::max(1.0, patch));
  const double positions = patches_across * patches_across;
  return patches_and_projection + width * (positions + 2) + layers * (width * (4 * width + 2 * inner + 9) + inner);
}

}  // namespace capplan::model
