#pragma once

#include "capplan/model/kv_pool.h"
#include "capplan/sizing/capacity.h"

namespace capplan {

/// Little's law: the tokens that a replica holds while it serves at its capacity.
struct KvCheck {
  KvPool pool;
  std::optional<bool> fits;
  Maybe seconds;  ///< that a request stays
  Maybe context;  ///< tokens that it holds
  Maybe sequences;
  Maybe tokens_in_flight;
  Maybe share;
  Maybe share_by_request;  ///< from the mean of time × tokens, since long requests stay longest
  double held = 0;         ///< tokens in flight during the benchmark
  Maybe limit_rps;
};

/// Whatever lacks its inputs stays unknown; `kv_check_needs` names them.
KvCheck kv_check_of(const Inputs& inputs, const Mix& traffic, const Capacity& capacity);
/// The keys that the check lacks.
Strings kv_check_needs(const Inputs& inputs, const KvCheck& check);

}  // namespace capplan
