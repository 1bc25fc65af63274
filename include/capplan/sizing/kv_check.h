// Stage 3 of the sizing: checks that a replica's KV cache has room for the requests that it serves at once. By Little's
// law,
//
//     tokens in flight = rate × seconds that a request stays × tokens that it holds
//
// For example, at 10 requests/s, with a first token after 1 s, 100 answer tokens at 10 ms each and a prompt of 900,
// that is 10 × 2 × 1,000 = 20,000 tokens. A KV pool of 10,000 tokens then limits the replica to 5 requests/s.
#pragma once

#include <optional>

#include "capplan/model/kv_pool.h"
#include "capplan/sizing/capacity.h"

namespace capplan {

/// The tokens that a replica holds while it serves at its capacity, set against its KV pool.
struct KvCheck {
  KvPool pool;
  std::optional<bool> fits;  ///< whether the weights and one request fit at all
  Maybe seconds;             ///< that a request stays in the replica
  Maybe context;             ///< the tokens that a request holds
  Maybe sequences;           ///< the requests that are in the replica at once
  Maybe tokens_in_flight;
  Maybe share;             ///< of the pool that those tokens take
  Maybe share_by_request;  ///< the same from the mean of time × tokens, since long requests also stay longest
  double held = 0;         ///< the tokens that were in flight during the benchmark, or 0 if that is unknown
  Maybe limit_rps;         ///< the rate at which the pool is full
};

/// Runs the check for requests of the lengths `traffic`, at the derated rate of `capacity`. A figure whose inputs the
/// plan lacks stays unknown.
KvCheck check_kv_cache(const Inputs& inputs, const RequestMix& traffic, const Capacity& capacity);

/// Returns the plan keys that the check would need in order to be complete.
Strings find_missing_kv_keys(const Inputs& inputs, const KvCheck& check);

}  // namespace capplan
