// Estimates the GPU memory that an engine uses for itself, which is the least certain part of a KV pool's size.
#pragma once

#include "capplan/model/replica.h"

namespace capplan {

/// The bytes of an engine's share of a GPU that hold neither weights nor the KV pool.
struct Overhead {
  double bytes = 0;
  double least = 0;  ///< with `most`, a range that is meant to hold nine times in ten
  double most = 0;
};

/// Returns the overhead on each GPU. That is `replica.overhead` where the plan states it, and otherwise an estimate.
/// tests/bench/kv_pools.py fits the constants of the estimate to public start-up logs, and scores them.
Overhead estimate_overhead(const Model& model, const Replica& replica);

}  // namespace capplan
