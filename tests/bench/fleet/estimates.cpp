// Holds the range of `capplan estimate` against public sweeps on real GPUs. Each sweep is scored with the efficiency
// that the others give.
#include <fmt/format.h>

#include <cmath>
#include <sstream>

#include "bench/fleet/cases.h"
#include "capplan/estimate/estimate.h"
#include "capplan/plan/load_plan.h"

namespace capplan::test {
namespace {

/// A sweep at an SLO that one of its rates meets, and the next misses.
struct PublicSweep {
  const char* name;
  double passing_rps;
  double failing_rps;
  const char* plan;
  bool is_tuned = true;  ///< One that is not is scored, and left out of every fit.
};

// docs/explanation/accuracy-and-speed.md credits these. The first does not state its hit rate, which is what its idle
// TTFT implies.
const std::vector<PublicSweep> kPublicSweeps = {
    {"Llama 3.1 70B fp8, 1 × H200, vLLM", 2, 2.5,
     "model: {name: Llama 70B FP8, kv_dtype: fp8}\nreplica: {gpu: H200, gpus: 1}\nslo: {ttft: 2s, tpot: 60ms}\n"
     "traffic: {mean_prompt_tokens: 5806, mean_output_tokens: 513, prefix_cache_hit: 84%, peak_rps: 0.1}"},
    {"Llama 3.3 70B, 4 × H200, SGLang", 4, 8,
     "model.name: Llama 70B\nreplica: {gpu: H200, gpus: 4}\nslo: {ttft: 2s, tpot: 50ms, percentile: 50}\n"
     "traffic: {mean_prompt_tokens: 509, median_prompt_tokens: 509, mean_output_tokens: 534, peak_rps: 0.1}"},
    {"Llama 3.1 8B, 1 × H100, vLLM", 92.19, 122.6,
     "model.name: Llama 8B\nreplica: {gpu: H100, gpus: 1}\nslo: {ttft: 1s, tpot: 50ms}\n"
     "traffic: {mean_prompt_tokens: 204, median_prompt_tokens: 204, mean_output_tokens: 62, median_output_tokens: 62,"
     " peak_rps: 1}"},
    {"CodeLlama 34B, 1 × H100, vLLM", 2.897, 3.842,
     "model: {parameters: 33.7B, weight_dtype: bf16, layers: 48, kv_heads: 8, head_dim: 128}\n"
     "replica: {gpu: H100, gpus: 1, memory_utilization: 95%}\nslo: {ttft: 2s, tpot: 100ms, percentile: 50}\n"
     "traffic: {mean_prompt_tokens: 3072, median_prompt_tokens: 3050, shared_prefix_tokens: 1024, mean_output_tokens: "
     "32,"
     " peak_rps: 0.1}"},
    {"the same, with 64 tokens in a step", 0.9225, 1.086,
     "model: {parameters: 33.7B, weight_dtype: bf16, layers: 48, kv_heads: 8, head_dim: 128}\n"
     "replica: {gpu: H100, gpus: 1, memory_utilization: 95%}\nslo: {ttft: 1.2s, tpot: 100ms, percentile: 50}\n"
     "traffic: {mean_prompt_tokens: 3072, median_prompt_tokens: 3050, shared_prefix_tokens: 1024, mean_output_tokens: "
     "32,"
     " peak_rps: 0.1}",
     false}};

/// Returns the lowest and the highest rate of the estimate. A rate is 0 where no fleet meets the SLO.
std::pair<double, double> estimate_rates(const PublicSweep& sweep, const Efficiency& low, const Efficiency& high) {
  std::istringstream in(sweep.plan);
  const ResolvedPlan plan = load_plan(read_plan_file(InputFile::from_stream(in)), {}, {}, LoadPurpose::kEstimating);
  const Estimate estimate = estimate_pool(plan, plan.pools[0], low, high);
  return {estimate.at_worst.capacity.measured_rps.value_or(0), estimate.at_best.capacity.measured_rps.value_or(0)};
}

/// Returns the share of the peak arithmetic, in percent, at which the estimate reaches the sweep's passing rate.
double fit_arithmetic(const PublicSweep& sweep) {
  const double bandwidth = std::midpoint(kLowEfficiency.bandwidth, kHighEfficiency.bandwidth);
  return find_smallest_passing(5, 100, [&](Count percent) {
    const Efficiency efficiency{bandwidth, percent / 100.0};
    return estimate_rates(sweep, efficiency, efficiency).second >= sweep.passing_rps;
  });
}

/// Returns the middle of the fitted shares, apart from that of one sweep.
double find_middle_share(const std::vector<double>& percents, size_t left_out) {
  std::vector<double> others;
  for (size_t index = 0; index < percents.size(); ++index) {
    if (index != left_out && kPublicSweeps[index].is_tuned) others.push_back(percents[index] / 100);
  }
  return std::sqrt(std::ranges::min(others) * std::ranges::max(others));
}

}  // namespace

int score_estimates() {
  std::vector<double> percents;
  percents.reserve(kPublicSweeps.size());
  for (const PublicSweep& sweep : kPublicSweeps) percents.push_back(fit_arithmetic(sweep));

  fmt::print(
      "| Sweep | Passes, fails | Its own efficiency | Left out | Holds | As shipped |\n|---|--:|--:|--:|---|--:|\n");
  const double spread = std::sqrt(kHighEfficiency.arithmetic / kLowEfficiency.arithmetic);
  for (size_t index = 0; index < percents.size(); ++index) {
    const PublicSweep& sweep = kPublicSweeps[index];
    const double middle = find_middle_share(percents, index);
    const auto [low, high] = estimate_rates(sweep, {kLowEfficiency.bandwidth, middle / spread},
                                            {kHighEfficiency.bandwidth, middle * spread});
    const auto [shipped_low, shipped_high] = estimate_rates(sweep, kLowEfficiency, kHighEfficiency);
    fmt::print("| {} | {:.3g}, {:.3g} | {}% | {:.3g} to {:.3g} | {} | {:.3g} to {:.3g} |\n", sweep.name,
               sweep.passing_rps, sweep.failing_rps, percents[index], low, high,
               low <= sweep.passing_rps && sweep.passing_rps <= high ? "yes" : "no", shipped_low, shipped_high);
  }
  fmt::print("\nThe middle of all is {:.1f}%.\n", 100 * find_middle_share(percents, percents.size()));
  return 0;
}

}  // namespace capplan::test
