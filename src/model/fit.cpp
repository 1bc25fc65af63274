#include "capplan/model/fit.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "capplan/util/show.h"

namespace capplan {
namespace {

Placement evaluate_placement(const Model& model, const Replica& replica, Maybe context) {
  const KvPool pool = compute_kv_pool(model, replica);
  return {replica, pool, fits(model, pool, context).value_or(false), may_not_fit(model, pool, context)};
}

/// Spreads a replica over `gpus`, with tensor parallelism within a node, and pipeline stages beyond it or where the
/// heads do not divide. Returns nothing if no such split works.
std::optional<Replica> spread_over_gpus(const Model& model, Replica replica, Count gpus) {
  constexpr Count kGpusInNode = 8;
  replica.gpus = gpus;
  replica.gpu_fraction = 1;
  replica.data_parallel = 1;
  // A pool that the engine reported holds only for the GPUs that it was started on.
  replica.kv_tokens.reset();
  replica.kv_memory.reset();

  for (Count stages = std::max<Count>(1, gpus / kGpusInNode); stages <= gpus; stages *= 2) {
    replica.pipeline_parallel = stages;
    if (find_parallelism_problem(model, replica).empty()) return replica;
  }
  return std::nullopt;
}

std::string explain_lack_of_memory(const Model& model, const KvPool& pool, Maybe context) {
  if (pool.pool_bytes != 0.0) {
    return fmt::format("The KV cache holds {} tokens{}, which is too few for one request of {} tokens.",
                       show::count(safe_divide(pool.tokens, pool.ranks)), pool.ranks > 1 ? " in each rank" : "",
                       show::count(coalesce(model.max_context, context)));
  }
  if (pool.measured) return "The engine had no memory left for a KV cache.";
  return fmt::format("Each GPU would need {} for weights and {} for overhead, but has only {} available.",
                     show::gib(pool.weight_bytes), show::gib(pool.overhead.bytes), show::gib(pool.budget_bytes));
}

std::string advise_on_fitting(const Model& model, const Replica& replica, Maybe context) {
  const std::vector<Placement> smallest = find_placements(model, replica, context, 1);
  if (smallest.empty() || smallest[0].replica.size() <= replica.size()) {
    return "Use more or larger GPUs, smaller weights or a shorter context.";
  }
  return fmt::format("The model fits on {} of these GPUs. Use that many per replica, and measure the capacity again.",
                     smallest[0].replica.gpus);
}

}  // namespace

std::vector<Placement> find_placements(const Model& model, const Replica& replica, Maybe context, size_t most) {
  constexpr Count kMostGpus = 256;
  std::vector<Placement> placements;
  for (Count gpus = 1; gpus <= kMostGpus && placements.size() < most; gpus *= 2) {
    const std::optional<Replica> candidate = spread_over_gpus(model, replica, gpus);
    if (!candidate) continue;
    const Placement placement = evaluate_placement(model, *candidate, context);
    if (placement.fits) placements.push_back(placement);
  }
  return placements;
}

Finding make_does_not_fit_finding(const Model& model, const Replica& replica, const KvPool& pool, Maybe context) {
  return finding(FindingCode::kModelDoesNotFit, "replica.gpus"_key,
                 fmt::format("The model does not fit on {}. {} {}", show::plural(replica.size(), "GPU"),
                             explain_lack_of_memory(model, pool, context), advise_on_fitting(model, replica, context)));
}

std::optional<Finding> check_small_pool(const KvPool& pool) {
  constexpr double kRoomyPoolBytes = 10 * kGiB;
  if (pool.measured || !pool.tokens || pool.pool_bytes >= kRoomyPoolBytes) return std::nullopt;
  return finding(
      FindingCode::kKvTight, "replica.kv_tokens"_key,
      fmt::format("The KV cache is estimated at only {} per GPU, so its size is uncertain. It may hold anything from "
                  "{} to {} tokens. For the exact size, give the engine's start-up log as replica.from.",
                  show::gib(pool.pool_bytes), show::count(pool.at_worst().tokens), show::count(pool.at_best().tokens)));
}

Finding make_may_not_fit_finding(const KvPool& pool) {
  return finding(FindingCode::kMayNotFit, "replica.gpus"_key,
                 fmt::format("The model may not fit in the GPUs' memory. It fits with the estimated overhead of {} per "
                             "GPU, but not with the highest likely overhead of {}. Start one replica before you order, "
                             "and give its start-up log as replica.from.",
                             show::gib(pool.overhead.bytes), show::gib(pool.overhead.most)));
}

Fit compute_fit(const Model& model, const Replica& replica, Maybe context) {
  constexpr size_t kListedPlacements = 3;
  Fit fit{model, evaluate_placement(model, replica, context)};
  const KvPool& pool = fit.asked.pool;
  if (pool.tokens) fit.longest_context = pool.longest_context(*pool.tokens);
  fit.smallest = find_placements(model, replica, context, kListedPlacements);

  if (!fit.asked.fits) {
    fit.findings.push_back(make_does_not_fit_finding(model, replica, pool, context));
    return fit;
  }
  if (fit.asked.may_not_fit) fit.findings.push_back(make_may_not_fit_finding(pool));
  if (const auto small = check_small_pool(pool)) fit.findings.push_back(*small);
  return fit;
}

}  // namespace capplan
