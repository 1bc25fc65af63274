// Counts the parameters and the cache of one layer, for each kind of attention and feed-forward that capplan knows.
#pragma once

#include "model/config/config_fields.h"

namespace capplan::model {

/// What a config's list of layers calls a layer.
enum class LayerType {
  kFull,     ///< attention over the whole context
  kSliding,  ///< attention over a window
  kLinear,   ///< linear attention, which keeps a state
  kMamba,
  kDense,   ///< only a feed-forward
  kSparse,  ///< only experts
};

/// Builds the layers of one model. Its arguments have to outlive it.
class LayerBuilder {
 public:
  /// `shape` must have the sizes that all layers share: its width, heads and experts' width. Usually every layer also
  /// has a feed-forward. With `has_separate_feed_forwards`, those are layers of their own, and the others have none.
  LayerBuilder(const Config& config, const Family& family, const ModelShape& shape, bool has_separate_feed_forwards);

  /// Returns layer number `index`. Throws InputError if the config lacks a size that this type of layer needs.
  [[nodiscard]] LayerShape build(LayerType type, size_t index) const;

 private:
  void add_token_mixer(LayerShape& layer, LayerType type, size_t index) const;
  void add_attention(LayerShape& layer, LayerType type) const;
  void add_latent_attention(LayerShape& layer) const;
  void add_gated_delta_net(LayerShape& layer) const;
  void add_kimi_delta_attention(LayerShape& layer) const;
  void add_mamba(LayerShape& layer) const;
  void add_state(LayerShape& layer, double convolved, double recurrent, bool is_fp32) const;
  void add_experts(LayerShape& layer) const;
  [[nodiscard]] bool has_experts(size_t index) const;
  [[nodiscard]] double count_feed_forward_matrices() const;
  [[nodiscard]] double read_shared_expert_width() const;

  const Config& config_;
  FieldReader fields_;
  const Family& family_;
  const ModelShape& shape_;
  double hidden_;
  bool has_separate_feed_forwards_;
};

}  // namespace capplan::model
