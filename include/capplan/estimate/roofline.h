// Builds the model of a replica from the model's config and the GPU's data sheet, without any measurement.
//
// Each step reads the weights and the KV cache once, which is bound by memory bandwidth. Each token takes two
// operations for every parameter that it passes through, which is bound by arithmetic. For example, Llama 70B in fp8 on
// one H200 reads 71 GB at 85% of 4.8 TB/s, which takes 17 ms, and a prompt token takes 137 GFLOP at 45% of 1,979
// TFLOPS, or 0.15 ms.
#pragma once

#include "capplan/model/gpus.h"
#include "capplan/model/kv_pool.h"
#include "capplan/requests/slo.h"
#include "capplan/simulate/engine_model.h"

namespace capplan {

/// The shares of a GPU's peak rates that an engine reaches.
struct Efficiency {
  double bandwidth = 1;
  double arithmetic = 1;  ///< It applies to the links between the GPUs too.
};

/// The two ends of an estimate. docs/explanation/accuracy-and-speed.md says where they come from.
constexpr Efficiency kLowEfficiency{.bandwidth = 0.8, .arithmetic = 0.29};
constexpr Efficiency kHighEfficiency{.bandwidth = 0.9, .arithmetic = 0.72};

/// Returns how many batches a replica runs side by side: one in each data-parallel rank, and one for each pipeline
/// stage.
inline Count count_engines(const Replica& replica) { return replica.data_parallel * replica.pipeline_parallel; }

/// Returns one of those engines, for requests whose mean lengths are `mix`. The model's parameters and layers have to
/// be known, and so do the tokens of `pool`, which is the replica's.
simulate::EngineModel build_roofline_engine(const Model& model, const Replica& replica, const Gpu& gpu,
                                            const KvPool& pool, const RequestMix& mix, const Efficiency& efficiency);

}  // namespace capplan
