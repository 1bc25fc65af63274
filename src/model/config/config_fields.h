#pragma once

#include "model/config/config.h"

namespace capplan::model {

/// What a config can say, whatever its family calls it.
enum class Part {
  kLayers,
  kHidden,
  kVocabulary,
  kMaxContext,
  kHeads,
  kKvHeads,
  kHeadDim,
  kGlobalKvHeads,
  kGlobalHeadDim,
  kKeyIsValue,
  kOutputGate,
  kLayerList,
  kFullEvery,
  kWindow,
  kUsesWindow,
  kFirstWindowLayer,
  kLatentRank,
  kQueryRank,
  kPlainKeyDim,
  kRotaryKeyDim,
  kValueDim,
  kIndexDim,
  kIndexHeads,
  kBlockIndexDim,
  kBlockIndexLayers,
  kLinearKeyHeads,
  kLinearValueHeads,
  kLinearKeyDim,
  kLinearValueDim,
  kKernel,
  kDeltaLayers,
  kDeltaHeads,
  kDeltaDim,
  kMambaHeads,
  kMambaHeadDim,
  kMambaState,
  kMambaGroups,
  kStateDtype,
  kDenseWidth,
  kExperts,
  kExpertWidth,
  kExpertInput,
  kSharedWidth,
  kSharedExperts,
  kDenseBesideExperts,
  kDenseLayersFirst,
  kDenseLayers,
  kExpertLayers,
  kExpertsEvery,
};

/// The name under which this config has the part, or else its usual one.
std::string key_of(const Config& config, Part part);
/// Refuses a key that looks as if it shaped the cache or the experts, and that no part has.
void refuse_unknown_keys(const Config& config);

/// What a family's code does without saying so in its config. A family that is not listed does none of it.
struct Family {
  bool tied = false;
  bool qkv_bias = false;
  bool qk_norm = false;
  int norms = 2;
  int full_every = 0;  ///< of so many layers the last has full attention
  bool gated_query = false;
  double head_dim = 0;
  double vocabulary = 0;
  bool needs_latent = false;
  bool needs_experts = false;
  bool experts_are_as_wide = false;  ///< as the dense layers, where no width of their own is given
  bool dense_beside_experts = false;
  bool sinks_and_expert_biases = false;
  bool ungated = false;  ///< a feed-forward has two matrices
  bool fp32_state = false;
  bool kv_heads_default_to_heads = false;  ///< the other families have defaults of their own
  bool window_is_opt_in = false;
  bool window_in_every_layer = false;
};

Family family_named(const std::string& model_type);

}  // namespace capplan::model
