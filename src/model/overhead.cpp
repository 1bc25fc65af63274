#include "capplan/model/overhead.h"

#include <algorithm>

namespace capplan {
namespace {

/// How far the true overhead may lie below and above an estimate, in GiB.
struct OverheadSpread {
  double below;
  double above;
};

Overhead make_overhead(double gib, OverheadSpread spread) {
  constexpr double kCudaContextGib = 0.5;  // which every process has
  const double least = std::max(std::min(kCudaContextGib, gib), gib - spread.below);
  return {gib * kGiB, least * kGiB, (gib + spread.above) * kGiB};
}

/// On GPUs of this size, vLLM profiles with 1,024 sequences.
bool has_large_gpus(const Replica& replica) { return replica.gpu_memory >= 70 * kGiB; }

Overhead estimate_vllm_overhead_without_config(const Replica& replica) {
  const double gib = replica.tensor_parallel() > 1 ? 4 : 2;
  if (has_large_gpus(replica)) return make_overhead(gib, {2.5, 4});
  return make_overhead(gib, {2.5, 2.5});
}

/// Estimates vLLM's activations, CUDA graphs and, across GPUs, communication buffers.
Overhead estimate_vllm_overhead(const ModelShape& shape, const Replica& replica) {
  constexpr double kBaseGib = 1.5;
  constexpr double kVocabularyPerGib = 100'000;  // for the logits of those 1,024 sequences
  constexpr double kCommunicationGib = 1.4;
  constexpr double kLargeMoeGib = 1.45;
  constexpr double kLargeMoeParameters = 200e9;
  const bool is_moe = shape.expert_width > 0;
  const bool shares_experts = is_moe && replica.data_parallel > 1;
  const bool is_large_moe = is_moe && shape.parameters() > kLargeMoeParameters;

  double gib = kBaseGib;
  if (has_large_gpus(replica)) gib += shape.vocabulary / kVocabularyPerGib;
  if (replica.tensor_parallel() > 1 || shares_experts) gib += kCommunicationGib;
  if (is_large_moe) gib += kLargeMoeGib;

  if (shares_experts) {
    // These figures are not fitted. Three such deployments had 9.6, 17 and 39 GiB in all.
    if (is_large_moe) return make_overhead(gib + 11, {9, 24});
    return make_overhead(gib + 2, {4, 10});
  }
  if (is_large_moe) return make_overhead(gib, {4.5, 7.5});
  if (has_large_gpus(replica)) return make_overhead(gib, {4.5, 4.5});
  return make_overhead(gib, {2, 2});
}

/// SGLang's fraction is of what is free before the weights load, and leaves activations outside. The figures are not
/// fitted. One start-up on eight GPUs had 3.7 GiB in use by then.
Overhead estimate_sglang_overhead(const Replica& replica) {
  const double gib_in_use = replica.gpus > 1 ? 3.7 : 0.6;
  return make_overhead(replica.memory_utilization * gib_in_use, {2.5, 4});
}

}  // namespace

Overhead estimate_overhead(const Model& model, const Replica& replica) {
  if (replica.overhead) {
    // A stated figure is taken to be known better than any estimate, and still not exactly.
    const double stated = *replica.overhead;
    return {stated, std::max(0.0, stated - kGiB), stated + kGiB};
  }
  if (replica.engine == Engine::kSglang) return estimate_sglang_overhead(replica);
  if (!model.shape) return estimate_vllm_overhead_without_config(replica);
  return estimate_vllm_overhead(*model.shape, replica);
}

}  // namespace capplan
