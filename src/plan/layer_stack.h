// Stacks the layers of one pool, scenario or option, reads the evidence that they name, and resolves them into one
// set of settings.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "capplan/plan/evidence/evidence_store.h"

namespace capplan {

/// The layers of one pool, scenario or option, the weakest first. A layer's position is its `Tier`.
class LayerStack {
 public:
  explicit LayerStack(std::filesystem::path plan_folder) : plan_folder_(std::move(plan_folder)) {}

  /// Adds the next stronger layer, whose relative paths start at `folder`. The layer has to outlive the stack.
  void push(const Layer& layer, const std::filesystem::path& folder);

  /// Returns the values that were entered by hand, without defaults or anything that is read from evidence.
  [[nodiscard]] const Settings& entered() const { return entered_; }

  /// Tells the store which profile `resolve` will ask for. `pool` is "" for a scenario or an option.
  void request_profile(EvidenceStore& store, const std::string& pool) const;

  /// Applies the layers and the defaults. Each piece of evidence enters just below the layer that names it, so that a
  /// value beside a `from` key wins over the files. Without a store, no evidence is read. Throws one InputError for all
  /// the evidence that cannot be read. A scenario or an option is given the resolved settings of its `pool`.
  [[nodiscard]] ResolvedConfig resolve(EvidenceStore* store, std::shared_ptr<const ModelShape> known_shape = nullptr,
                                       const Settings* pool = nullptr) const;

 private:
  class EvidenceReader;

  struct StackedLayer {
    const Layer* layer;
    std::filesystem::path folder;
  };

  [[nodiscard]] EvidencePaths paths_for(const std::string& from_key) const;

  std::filesystem::path plan_folder_;
  std::vector<StackedLayer> layers_;
  Settings entered_;
};

}  // namespace capplan
