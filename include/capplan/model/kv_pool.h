#pragma once

#include "capplan/model/overhead.h"

namespace capplan {

/// The memory of a replica's tightest GPU.
struct KvPool {
  Maybe budget_bytes;
  Maybe weight_bytes;
  Overhead overhead;
  Maybe pool_bytes;
  Maybe bytes_per_token;  ///< for a context shorter than any sliding window
  double padding = 1;     ///< the engine groups unlike layers, and pays for the empty places in the last group
  Maybe tokens;           ///< of all ranks
  double ranks = 1;       ///< a request has to fit in one
  bool measured = false;  ///< from the engine and not from the estimate

  double sliding_share = 0;  ///< of bytes_per_token, in layers that forget past `window`
  double window = 0;
  double state_tokens = 0;  ///< a request's fixed state, as tokens of the pool

  /// What a request with this context takes of `tokens`.
  [[nodiscard]] double tokens_held(double context) const {
    return context - sliding_share * std::max(0.0, context - window) + state_tokens;
  }
  /// The longest context that takes no more than a rank's part of `room`; unknown when windows hold any context in it.
  [[nodiscard]] Maybe longest_context(double room) const;
  /// The ends of an estimate's range. A measured pool is both.
  [[nodiscard]] KvPool at_worst() const;
  [[nodiscard]] KvPool at_best() const;
};

KvPool kv_pool_of(const Model& model, const Replica& replica);
/// Whether the weights fit and the pool holds one request of `context` tokens; unknown without the inputs.
std::optional<bool> fits(const Model& model, const KvPool& pool, Maybe context);
/// It fits by the estimate, and not at the low end of its range.
bool may_not_fit(const Model& model, const KvPool& pool, Maybe context);
/// Why these GPUs cannot split this model, or "".
std::string parallelism_problem(const Model& model, const Replica& replica);

}  // namespace capplan
