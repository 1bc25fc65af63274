#pragma once

#include "capplan/catalog/finding.h"
#include "capplan/catalog/keys.h"
#include "capplan/model/kv_pool.h"

namespace capplan {

/// One way to place a model on GPUs.
struct Placement {
  Replica replica;
  KvPool pool;
  bool fits = false;
  bool may_not_fit = false;
};

struct Fit {
  Model model;
  Placement asked;
  Maybe longest_context;
  std::vector<Placement> smallest;  ///< the fewest GPUs that work, and the next few
  Findings findings;
};

/// Up to `most` placements that hold a request of `context` tokens, by rising GPU count.
std::vector<Placement> placements_that_fit(const Model& model, const Replica& replica, Maybe context, size_t most);
Finding does_not_fit_finding(const Model& model, const Replica& replica, const KvPool& pool, Maybe context);
Finding may_not_fit_finding(const KvPool& pool);
/// For a small pool that is only an estimate.
std::optional<Finding> small_pool_finding(const KvPool& pool);
Fit fit_of(const Model& model, const Replica& replica, Maybe context);

}  // namespace capplan
