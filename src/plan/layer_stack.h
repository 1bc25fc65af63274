#pragma once

#include "capplan/plan/evidence/evidence_store.h"

namespace capplan {

/// The layers of one pool, scenario or option, weakest first, each with the folder that its paths start from.
class LayerStack {
 public:
  explicit LayerStack(std::filesystem::path home) : home_(std::move(home)) {}

  void push(const Layer& layer, const std::filesystem::path& folder);
  /// What was typed, with nothing read.
  [[nodiscard]] const Settings& typed() const { return typed_; }
  /// Tells the store which profile `resolve` will ask for.
  void announce(EvidenceStore& store, const std::string& pool) const;
  /// Each piece of evidence enters just below the layer that names it. Without a store, none is read.
  [[nodiscard]] Resolved resolve(EvidenceStore* store, std::shared_ptr<const ModelShape> known_shape = nullptr) const;

 private:
  using Inserted = std::multimap<int, Layer>;
  [[nodiscard]] Sources sources_of(const std::string& key) const;
  [[nodiscard]] Setting shown_setting(const std::string& key) const;
  /// The GPUs that a benchmark states, as far as the plan does not state them itself.
  [[nodiscard]] Layer replica_layer(const Curve& curve, const std::string& from_key) const;
  void read_capacity(EvidenceStore& store, Resolved& resolved, Inserted& inserted) const;
  Inserted read_evidence(EvidenceStore& store, Resolved& resolved) const;

  std::filesystem::path home_;
  std::vector<std::pair<const Layer*, std::filesystem::path>> layers_;
  Settings typed_;
};

}  // namespace capplan
