// Decides whether a model fits on some GPUs, and finds the fewest on which it does. This is what `capplan fit` shows.
#pragma once

#include <optional>
#include <vector>

#include "capplan/catalog/finding.h"
#include "capplan/catalog/keys.h"
#include "capplan/model/kv_pool.h"

namespace capplan {

/// One way to place a model on GPUs.
struct Placement {
  Replica replica;
  KvPool pool;
  bool fits = false;
  bool may_not_fit = false;  ///< it fits by the estimate, and not at the low end of the estimate's range
};

/// How a model fits on the GPUs that the user asked about, and on other numbers of them.
struct Fit {
  Model model;
  Placement asked;
  Maybe longest_context;            ///< of one request on those GPUs
  std::vector<Placement> smallest;  ///< the fewest GPUs that work, and the next few
  Findings findings;
};

/// Returns up to `most` placements that hold a request of `context` tokens, by rising number of GPUs. It tries the
/// powers of two up to 256, with the kind of GPU and the settings of `replica`.
std::vector<Placement> find_placements(const Model& model, const Replica& replica, Maybe context, size_t most);

/// Returns the error for a model that does not fit, which says why, and on how many GPUs it would.
Finding make_does_not_fit_finding(const Model& model, const Replica& replica, const KvPool& pool, Maybe context);

/// Returns the warning for a pool of which `may_not_fit` holds.
Finding make_may_not_fit_finding(const KvPool& pool);

/// Returns a finding if the pool is only an estimate and is under 10 GiB a GPU, where an error in the overhead matters
/// much. Otherwise it returns nothing.
std::optional<Finding> check_small_pool(const KvPool& pool);

/// Places a model on the GPUs of `replica`, and checks it for requests of `context` tokens. A model that does not fit
/// is reported in the findings.
Fit compute_fit(const Model& model, const Replica& replica, Maybe context);

}  // namespace capplan
