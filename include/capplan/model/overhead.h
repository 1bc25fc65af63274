#pragma once

#include "capplan/model/replica.h"

namespace capplan {

/// The bytes of an engine's share of a GPU that hold neither weights nor the KV pool.
struct Overhead {
  double bytes = 0;
  double least = 0;  ///< with `most`, a range that is meant to hold nine times in ten
  double most = 0;
};

/// `replica.overhead`, or an estimate. tests/bench/kv_pools.py fits its constants and scores them.
Overhead overhead_of(const Model& model, const Replica& replica);

}  // namespace capplan
