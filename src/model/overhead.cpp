#include "capplan/model/overhead.h"

namespace capplan {
namespace {

Overhead in_gib(double estimate, double below, double above) {
  constexpr double kContext = 0.5;  // CUDA's own, which every process has
  return {estimate * kGiB, std::max(std::min(kContext, estimate), estimate - below) * kGiB, (estimate + above) * kGiB};
}

/// Activations, CUDA graphs and, across GPUs, communication buffers. On the large GPUs vLLM profiles with 1,024
/// sequences, whose logits grow with the vocabulary.
Overhead vllm_overhead(const Model& model, const Replica& replica) {
  const bool is_large_gpu = replica.gpu_memory >= 70 * kGiB;
  if (!model.shape) return in_gib(replica.tensor_parallel() > 1 ? 4 : 2, 2.5, is_large_gpu ? 4 : 2.5);

  const ModelShape& shape = *model.shape;
  const bool shares_experts = shape.expert_width > 0 && replica.data_parallel > 1;
  const bool is_large_moe = shape.expert_width > 0 && shape.parameters() > 200e9;
  double estimate = 1.5;
  if (is_large_gpu) estimate += shape.vocabulary / 100'000;
  if (replica.tensor_parallel() > 1 || shares_experts) estimate += 1.4;
  if (is_large_moe) estimate += 1.45;
  // Not fitted: three such deployments had 9.6, 17 and 39 GiB in all.
  if (shares_experts) return is_large_moe ? in_gib(estimate + 11, 9, 24) : in_gib(estimate + 2, 4, 10);
  return is_large_moe ? in_gib(estimate, 4.5, 7.5) : is_large_gpu ? in_gib(estimate, 4.5, 4.5) : in_gib(estimate, 2, 2);
}

/// Its fraction is of what is free before the weights load, and leaves activations outside. Not fitted: one start-up
/// on eight GPUs had 3.7 GiB in use by then.
Overhead sglang_overhead(const Replica& replica) {
  return in_gib(replica.memory_utilization * (replica.gpus > 1 ? 3.7 : 0.6), 2.5, 4);
}

}  // namespace

Overhead overhead_of(const Model& model, const Replica& replica) {
  if (!replica.overhead)
    return replica.engine == Engine::kSglang ? sglang_overhead(replica) : vllm_overhead(model, replica);
  // A typed figure is taken to be known better than any estimate, and still not exactly.
  const double typed = *replica.overhead;
  return {typed, std::max(0.0, typed - kGiB), typed + kGiB};
}

}  // namespace capplan
