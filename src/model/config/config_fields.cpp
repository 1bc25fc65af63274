// The tables that drive the reader of configs. The manual's list of what is known is made from them.
#include "model/config/config_fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <map>

#include "capplan/model/config/read_model.h"

namespace capplan {
namespace model {
namespace {

struct FieldNames {
  ConfigField field;
  std::string_view names;  ///< the first that a config has counts
  std::string_view meaning;
};

const std::vector<FieldNames>& known_fields() {
  using enum ConfigField;
  static const std::vector<FieldNames> rows = {
      {kLayers, "num_hidden_layers", "The number of layers"},
      {kHidden, "hidden_size", "The width of the model (hidden size)"},
      {kVocabulary, "vocab_size", "The size of the vocabulary"},
      {kMaxContext, "max_position_embeddings", "The longest context, in tokens"},
      {kHeads, "num_attention_heads", "The number of attention heads"},
      {kKvHeads, "num_key_value_heads", "The number of KV heads"},
      {kHeadDim, "head_dim attention_head_dim", "The size of an attention head"},
      {kGlobalKvHeads, "num_global_key_value_heads", "The number of KV heads in layers with full attention"},
      {kGlobalHeadDim, "global_head_dim", "The size of a head in layers with full attention"},
      {kKeyIsValue, "attention_k_eq_v",
       "Whether layers with full attention have their own number of KV heads (vLLM still stores both keys and values)"},
      {kOutputGate, "attn_output_gate attention_output_gate mla_use_output_gate",
       "Whether attention has an output gate"},
      {kLayerList, "layer_types layers_block_type hybrid_override_pattern attn_type_list", "The type of each layer"},
      {kFullEvery, "full_attention_interval sliding_window_pattern _sliding_window_pattern",
       "The interval between layers with full attention"},
      {kWindow, "sliding_window sliding_window_size attention_chunk_size", "The size of the sliding window, in tokens"},
      {kUsesWindow, "use_sliding_window", "Whether the sliding window is used"},
      {kFirstWindowLayer, "max_window_layers", "The number of layers before the first layer with a sliding window"},
      {kLatentRank, "kv_lora_rank", "Latent attention: the rank of the KV cache"},
      {kQueryRank, "q_lora_rank", "Latent attention: the rank of the queries"},
      {kPlainKeyDim, "qk_nope_head_dim", "Latent attention: the size of the part of a key without position encoding"},
      {kRotaryKeyDim, "qk_rope_head_dim", "Latent attention: the size of the part of a key with position encoding"},
      {kValueDim, "v_head_dim", "Latent attention: the size of a value"},
      {kIndexDim, "index_head_dim", "Sparse indexer: the size of an entry, stored in fp8 with a scale in every layer"},
      {kIndexHeads, "index_n_heads", "Sparse indexer: the number of heads"},
      {kBlockIndexDim, "sparse_attention_config.sparse_index_dim",
       "Block-sparse index: the size of an entry, stored in 16 bits"},
      {kBlockIndexLayers, "sparse_attention_config.sparse_attention_freq",
       "Block-sparse index: which layers have an index"},
      {kLinearKeyHeads, "linear_num_key_heads", "Gated DeltaNet: the number of key heads"},
      {kLinearValueHeads, "linear_num_value_heads", "Gated DeltaNet: the number of value heads"},
      {kLinearKeyDim, "linear_key_head_dim", "Gated DeltaNet: the size of a key head"},
      {kLinearValueDim, "linear_value_head_dim", "Gated DeltaNet: the size of a value head"},
      {kDeltaLayers, "linear_attn_config.kda_layers", "Kimi delta attention: which layers use it, counted from 1"},
      {kDeltaHeads, "linear_attn_config.num_heads", "Kimi delta attention: the number of heads"},
      {kDeltaDim, "linear_attn_config.head_dim", "Kimi delta attention: the size of a head"},
      {kMambaHeads, "mamba_num_heads mamba_n_heads", "Mamba-2: the number of heads"},
      {kMambaHeadDim, "mamba_head_dim mamba_d_head", "Mamba-2: the size of a head"},
      {kMambaState, "ssm_state_size mamba_d_state mamba_state_dim", "Mamba-2: the size of the state"},
      {kMambaGroups, "n_groups mamba_n_groups mamba_num_groups", "Mamba-2: the number of groups"},
      {kKernel, "linear_conv_kernel_dim linear_attn_config.short_conv_kernel_size conv_kernel mamba_d_conv",
       "The size of the convolution kernel in a recurrent layer (DeltaNet, delta attention or Mamba-2)"},
      {kStateDtype, "mamba_ssm_dtype mamba_ssm_cache_dtype", "The data type of a recurrent state"},
      {kDenseWidth, "dense_intermediate_size intermediate_size_mlp intermediate_size",
       "The width of a dense feed-forward layer"},
      {kExperts, "num_local_experts num_experts n_routed_experts num_routed_experts moe_num_experts n_experts",
       "The number of routed experts"},
      {kActiveExperts, "num_experts_per_tok num_experts_per_token experts_per_token top_k_experts moe_top_k moe_k",
       "The number of routed experts that each token passes through"},
      {kExpertWidth, "moe_intermediate_size expert_intermediate_size expert_ffn_hidden_size moe_ffn_hidden_size",
       "The width of a routed expert"},
      {kExpertInput, "moe_latent_size routed_expert_hidden_size",
       "The input width of a routed expert, if it is narrower than the model"},
      {kSharedWidth,
       "shared_expert_intermediate_size moe_shared_expert_intermediate_size shared_intermediate_size share_expert_dim",
       "The width of the shared experts"},
      {kSharedExperts, "n_shared_experts num_shared_experts moe_num_shared_experts",
       "The number of shared experts, as an alternative to their width"},
      {kDenseBesideExperts, "enable_moe_block", "Whether a layer has a dense feed-forward as well as experts"},
      {kDenseLayersFirst, "first_k_dense_replace num_dense_layers moe_layer_start_index",
       "The number of layers before the first layer with experts"},
      {kDenseLayers, "mlp_only_layers", "Any other layers that have no experts"},
      {kExpertLayers, "mlp_layer_types moe_layer_freq", "Which layers have experts"},
      {kExpertsEvery, "decoder_sparse_step interleave_moe_layer_step", "The interval between layers with experts"}};
  return rows;
}

/// A key with one of these words may shape the cache.
constexpr std::string_view kCacheWords =
    "attention attentions attn kv key value query head heads cache window windows sliding swa local global chunk mla "
    "lora latent linear mamba ssm conv recurrent lightning hybrid index indexer sparse compress compression pattern "
    "loop loops";
/// It does not if it has one of these words too.
constexpr std::string_view kHarmlessWords =
    "flash dropout pdrop bias softcap softcapping scale scalar scaling multiplier norm layernorm eps implementation "
    "init initializer rope rotary theta temperature mtp nextn token act activation kernels topk loss gate sink sinks "
    "clip lm router moe";
/// Nor do these keys, which choose among what is stored, or repeat what a known field says.
constexpr std::string_view kHarmlessKeys =
    "use_cache ignore_index output_attentions chunk_size mamba_chunk_size mamba_expand chunk_size_feed_forward "
    "qk_head_dim use_bidirectional_attention indexer_types mla_use_nope attn_res_block_size full_attn_layers "
    "sparse_block_size sparse_disable_index_value sparse_local_block sparse_num_index_heads sparse_score_type "
    "use_sparse_attention dual_chunk_attention_config full_attn_mod";

const std::map<std::string, Family>& known_families() {
  static const Family gemma3{
      .tied = true, .qk_norm = true, .norms = 4, .full_every = 6, .head_dim = 256, .vocabulary = 262208};
  static const Family gemma4{.tied = true, .qk_norm = true, .norms = 4, .full_every = 6};
  static const Family whole_window{.window_in_every_layer = true};
  static const Family qwen3{.qk_norm = true, .head_dim = 128, .window_is_opt_in = true};
  static const Family qwen3_moe{.qk_norm = true, .needs_experts = true, .window_is_opt_in = true};
  static const Family qwen3_next{
      .qk_norm = true, .full_every = 4, .gated_query = true, .needs_experts = true, .window_is_opt_in = true};
  static const Family deepseek_v3{.needs_latent = true, .needs_experts = true};
  static const std::map<std::string, Family> all = {
      {"llama", {.kv_heads_default_to_heads = true, .window_in_every_layer = true}},
      {"llama4_text", {.full_every = 4, .experts_are_as_wide = true, .dense_beside_experts = true}},
      {"mistral", whole_window},
      {"mixtral", {.needs_experts = true, .experts_are_as_wide = true, .window_in_every_layer = true}},
      {"phi3", whole_window},
      {"qwen2", {.qkv_bias = true, .window_is_opt_in = true}},
      {"qwen2_moe", {.qkv_bias = true, .needs_experts = true, .window_is_opt_in = true}},
      {"qwen3", qwen3},
      {"qwen3_vl_text", qwen3},
      {"qwen3_moe", qwen3_moe},
      {"qwen3_vl_moe_text", qwen3_moe},
      {"qwen3_next", qwen3_next},
      {"qwen3_5_text", {.qk_norm = true, .full_every = 4, .gated_query = true}},
      {"qwen3_5_moe_text", qwen3_next},
      {"gemma", {.tied = true, .head_dim = 256}},
      {"gemma2", {.tied = true, .norms = 4, .full_every = 2, .head_dim = 256}},
      {"gemma3", gemma3},
      {"gemma3_text", gemma3},
      {"gemma4_text", gemma4},
      {"gpt_oss",
       {.full_every = 2, .needs_experts = true, .experts_are_as_wide = true, .sinks_and_expert_biases = true}},
      {"glm4_moe", {.needs_experts = true}},
      {"deepseek_v2", {.needs_latent = true}},
      {"deepseek_v3", deepseek_v3},
      {"deepseek_v32", deepseek_v3},
      {"kimi_k2", deepseek_v3},
      {"nemotron_h", {.ungated = true, .fp32_state = true}}};
  return all;
}

/// Returns whether a key needs no closer look, because its feature is switched off or because it is known.
bool is_known_or_off(const std::string& path, const std::string& key, const Json& value) {
  if (value.empty() || value == false || value == 0) return true;
  if (has_word({key}, kHarmlessKeys)) return true;
  return std::ranges::any_of(known_fields(), [&](const FieldNames& row) { return has_word({path}, row.names); });
}

/// Returns whether a key at the top of a config suggests that it shapes the cache, or that the layers differ.
bool may_shape_cache(const std::string& key, const Strings& words, const Json& value) {
  if (has_word(words, kCacheWords) || key == "block_configs") return true;
  return has_word(words, "layer layers") && value.is_array() && key != "moe_layers";
}

/// Checks the top of a config, where `prefix` is empty, or an object in it that may shape the cache. In such an
/// object, every key is suspect.
void refuse_unknown_keys_in(const Config& config, const Json& object, const std::string& prefix, bool has_experts) {
  const bool is_top = prefix.empty();
  for (const auto& entry : object.items()) {
    const std::string path = prefix + entry.key();
    const Json& value = entry.value();
    if (is_known_or_off(path, entry.key(), value)) continue;

    const Strings words = split_words(entry.key());
    if (!has_experts && has_word(words, "expert experts moe") && value.is_number_integer()) {
      config.not_understood(
          fmt::format("it has \"{}\", but does not give the number of experts", truncate_text(path, 60)));
    }
    if (is_top && !may_shape_cache(path, words, value)) continue;
    if (has_word(words, kHarmlessWords)) continue;
    if (!is_top || !value.is_object()) {
      config.not_understood(
          fmt::format("\"{}\" may change the KV cache in a way that capplan does not know", truncate_text(path, 60)));
    }
    refuse_unknown_keys_in(config, value, path + ".", has_experts);
  }
}

}  // namespace

std::string FieldReader::key(ConfigField field) const {
  const auto row = std::ranges::find(known_fields(), field, &FieldNames::field);
  assert(row != known_fields().end());
  const Strings names = split(row->names, ' ');
  for (const std::string& name : names) {
    if (config_.contains(name)) return name;
  }
  return names[0];
}

bool FieldReader::lists(ConfigField field, size_t number) const {
  const Json& list = value(field);
  return std::find(list.begin(), list.end(), Json(number)) != list.end();
}

bool FieldReader::marks_layer(ConfigField field, size_t index) const {
  const Json& list = value(field);
  if (!list.is_array() || index >= list.size()) {
    config_.not_understood(fmt::format("\"{}\" has no entry for layer {}", key(field), index));
  }
  return list[index] != 0 && list[index] != "dense";
}

void refuse_unknown_keys(const Config& config) {
  refuse_unknown_keys_in(config, config.json(), "", FieldReader(config).has(ConfigField::kExperts));
}

Family find_family(const std::string& model_type) {
  const auto found = known_families().find(model_type);
  if (found == known_families().end()) return {.experts_are_as_wide = true};
  return found->second;
}

}  // namespace model

KnownConfigs list_known_configs() {
  KnownConfigs known{.cache_words = split(model::kCacheWords, ' '),
                     .harmless_words = split(model::kHarmlessWords, ' '),
                     .harmless_keys = split(model::kHarmlessKeys, ' ')};
  for (const model::FieldNames& row : model::known_fields())
    known.fields.emplace_back(split(row.names, ' '), row.meaning);
  for (const auto& [name, family] : model::known_families()) known.families.push_back(name);
  return known;
}

}  // namespace capplan
