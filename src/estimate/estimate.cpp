#include "capplan/estimate/estimate.h"

#include <fmt/format.h>

#include "capplan/findings/findings.h"
#include "capplan/model/fit.h"
#include "capplan/plan/described_reuse.h"
#include "capplan/util/parallel.h"
#include "capplan/util/show.h"
#include "capplan/workload/fleet_sizer.h"
#include "estimate/assumptions.h"

namespace capplan {
namespace {

Maybe find_mean_context(const Inputs& inputs) {
  const RequestMix mix = compute_demand(inputs.traffic).mix;
  return plus(mix.prompt, mix.output);
}

/// Returns the workload with no more traffic than is quick to simulate.
Workload build_estimated_workload(ResolvedConfig resolved) {
  constexpr double kMostRequests = 50'000;
  // A system prompt is the same in every request, so only the rest of a prompt varies.
  Traffic& traffic = resolved.inputs.traffic;
  const DescribedReuse described = read_described_reuse(resolved.settings);
  if (traffic.mix.prompt && !traffic.median_prompt && !described.think_time) {
    const double fixed =
        std::max<double>(described.shared_prefix_tokens, *traffic.mix.prompt * traffic.mix.cache_hit.value_or(0));
    traffic.median_prompt = std::lerp(std::min(fixed, *traffic.mix.prompt), *traffic.mix.prompt, kAssumedMedianShare);
  }

  Workload workload = build_workload(resolved);
  const double seconds = workload.history_seconds() + (1 + kWindowsAfterRequests) * workload.window;
  workload.peak_rps = std::min(workload.peak_rps, kMostRequests / seconds);
  workload.forecast_rps = workload.peak_rps;
  return workload;
}

/// One size of a replica at one efficiency.
struct EstimateCase {
  Inputs inputs;
  KvPool pool;
  Efficiency efficiency;
  Result result;
};

SimulatedRate simulate_roofline_rate(const EstimateCase& one, const Workload& workload) {
  const Inputs& inputs = one.inputs;
  SimulatedRate rate{.mix = workload.mix};
  if (fits(inputs.model, one.pool, find_mean_context(inputs)) != true) return rate;

  // A part of a GPU has that part of its arithmetic and its bandwidth.
  Gpu gpu = *find_gpu(inputs.replica.gpu);
  const double part = std::min(1.0, inputs.replica.size());
  gpu.speed.tflops *= part;
  gpu.speed.fp8_tflops *= part;
  gpu.speed.memory_gbps *= part;
  const simulate::EngineModel engine =
      build_roofline_engine(inputs.model, inputs.replica, gpu, one.pool, workload.mix, one.efficiency);
  FleetSizer sizer(workload, {.engine = engine,
                              .slo = inputs.slo,
                              .router = workload.router(),
                              .idle_timeout = HUGE_VAL,
                              .shares_all_cached = workload.reuse.unknown_share > 0,
                              .is_rough = true});
  // Half of what the prompts alone would allow is a fair place to start.
  const double prompt_seconds = workload.mean_request().prompt * engine.times.per_prompt_token.back();
  const std::optional<FleetLoad> load = sizer.find_size(safe_divide(0.5, prompt_seconds));
  if (!load) return rate;

  constexpr double kNearTheMost = 0.95;
  if (load->total_rps > kNearTheMost * sizer.find_most_rps())
    rate.extrapolation = "the load is at the limit of what capplan can simulate";

  const SimulatedRun run = sizer.simulate(*load).front();
  rate.rps = load->rps() * count_engines(inputs.replica);
  rate.mean_ttft = safe_divide(run.micros[kTtft].mean(), kMeasuredMicrosPerSecond);
  rate.mean_tpot = safe_divide(run.micros[kTpot].mean(), kMeasuredMicrosPerSecond);
  return rate;
}

void size_cases(std::vector<EstimateCase>& cases, const Workload& workload) {
  for_each_in_parallel(cases.size(), [&](size_t index) {
    EstimateCase& one = cases[index];
    Inputs inputs = one.inputs;
    adopt_simulated_rate(inputs, simulate_roofline_rate(one, workload));
    // The simulation has already had the log's heavy windows.
    inputs.capacity.windows = inputs.traffic.windows;
    one.result = evaluate_size(inputs);
    // A pool in a cluster is priced by the GPUs that it takes, because the other pools may have no size yet.
    if (one.result.sizing && inputs.is_in_cluster())
      one.result.cost = compute_cost(inputs, one.result.demand, one.result.sizing->gpus);
  });
}

/// Returns the plan's replica, or if it does not say how many GPUs that has, the few smallest that hold the model.
std::vector<Replica> list_replica_sizes(const ResolvedConfig& resolved) {
  constexpr size_t kSizesTried = 3;
  const Inputs& inputs = resolved.inputs;
  if (is_stated(resolved.settings, "replica.gpus"_key)) return {inputs.replica};

  std::vector<Replica> replicas;
  for (const Placement& placement :
       find_placements(inputs.model, inputs.replica, find_mean_context(inputs), kSizesTried)) {
    replicas.push_back(placement.replica);
  }
  if (replicas.empty()) replicas.push_back(inputs.replica);
  return replicas;
}

Findings review_estimate(const Estimate& estimate, const Workload& workload) {
  const Inputs& inputs = estimate.inputs;
  const KvPool pool = compute_kv_pool(inputs.model, inputs.replica);
  Findings findings;
  if (fits(inputs.model, pool, find_mean_context(inputs)) == false) {
    findings.push_back(make_does_not_fit_finding(inputs.model, inputs.replica, pool, find_mean_context(inputs)));
  } else if (!estimate.at_best.sizing) {
    findings.push_back(finding(FindingCode::kNoCapacity, "slo"_key,
                               "No fleet of these replicas would meet the SLO, even at the optimistic end of the "
                               "estimate. Loosen the SLO, or give each replica more or faster GPUs."));
  } else if (may_not_fit(inputs.model, pool, find_mean_context(inputs))) {
    findings.push_back(make_may_not_fit_finding(pool));
  }

  if (workload.reuse.unknown_share > kReuseThatMatters) {
    findings.push_back(
        finding(FindingCode::kReuseUnknown, "traffic.prefix_cache_hit"_key,
                fmt::format("{} of the prompt tokens are given as cached, and the estimate assumes that they are one "
                            "shared system prompt. If they are earlier turns of conversations, you may need a fleet "
                            "several times larger. Describe the conversations with traffic.session and fleet.router.",
                            show::percent(workload.reuse.unknown_share, 2))));
  }
  return findings;
}

}  // namespace

Estimate estimate_pool(const ResolvedPlan& plan, const ResolvedPool& pool, const Efficiency& low,
                       const Efficiency& high) {
  ResolvedConfig resolved = pool.base;
  Estimate estimate{
      .plan = plan.name, .pool = plan.has_pools ? pool.name : "", .assumptions = add_assumptions(resolved)};
  resolved.inputs.inflows = pool.base.inputs.inflows;
  resolved.inputs.capacity = {};
  const Workload workload = build_estimated_workload(resolved);

  // Each size has its case at the high efficiency first, and then the one at the low.
  std::vector<EstimateCase> cases;
  for (const Replica& replica : list_replica_sizes(resolved)) {
    Inputs inputs = resolved.inputs;
    inputs.replica = replica;
    const KvPool kv_pool = compute_kv_pool(inputs.model, replica);
    cases.push_back({inputs, kv_pool.at_best(), high});
    cases.push_back({inputs, kv_pool.at_worst(), low});
  }
  size_cases(cases, workload);

  const auto rank = [&](size_t first) {
    return std::pair(cases[first + 1].result.gpus().value_or(HUGE_VAL), cases[first].result.gpus().value_or(HUGE_VAL));
  };
  size_t best = 0;
  for (size_t first = 0; first < cases.size(); first += 2) {
    if (rank(first) < rank(best)) best = first;
  }
  estimate.inputs = cases[best].inputs;
  estimate.at_best = cases[best].result;
  estimate.at_worst = cases[best + 1].result;
  estimate.is_upper_bound = estimate.at_best.capacity.simulated->is_extrapolated();
  if (!is_stated(resolved.settings, "replica.gpus"_key)) {
    estimate.assumptions.push_back(
        {"replica.gpus"_key, show::count(estimate.inputs.replica.gpus),
         "Of the smallest replica sizes that fit the model, this size needs the fewest GPUs in total."});
  }
  estimate.findings = review_estimate(estimate, workload);
  append(estimate.findings, review_context_limit(resolved));
  return estimate;
}

}  // namespace capplan
