#include "capplan/model/fit.h"

#include <fmt/format.h>

#include "capplan/util/show.h"

namespace capplan {
namespace {

Placement placement_of(const Model& model, const Replica& replica, Maybe context) {
  const KvPool pool = kv_pool_of(model, replica);
  return {replica, pool, fits(model, pool, context).value_or(false), may_not_fit(model, pool, context)};
}

}  // namespace

std::vector<Placement> placements_that_fit(const Model& model, const Replica& replica, Maybe context, size_t most) {
  std::vector<Placement> found;
  Replica other = replica;
  other.kv_tokens = other.kv_memory = std::nullopt;
  other.data_parallel = 1;
  for (other.gpus = 1; other.gpus <= 256 && found.size() < most; other.gpus *= 2) {
    // Tensor parallelism within a node of eight, and pipeline stages beyond it or where the heads do not divide.
    other.pipeline_parallel = std::max<Count>(1, other.gpus / 8);
    while (other.pipeline_parallel < other.gpus && !parallelism_problem(model, other).empty())
      other.pipeline_parallel *= 2;
    if (!parallelism_problem(model, other).empty()) continue;
    if (const Placement placement = placement_of(model, other, context); placement.fits) found.push_back(placement);
  }
  return found;
}

Finding does_not_fit_finding(const Model& model, const Replica& replica, const KvPool& pool, Maybe context) {
  const std::string why =
      pool.pool_bytes != 0.0
          ? fmt::format("The KV pool holds {} tokens{}, too few for one request of {}.",
                        show::count(over(pool.tokens, pool.ranks)), pool.ranks > 1 ? " in each rank" : "",
                        show::count(either(model.max_context, context)))
      : pool.measured
          ? "The engine had no memory left for a KV pool."
          : fmt::format("Each GPU would hold {} of weights and {} of overhead, and has {} for them.",
                        show::gib(pool.weight_bytes), show::gib(pool.overhead.bytes), show::gib(pool.budget_bytes));
  const auto others = placements_that_fit(model, replica, context, 1);
  const std::string advice =
      others.empty() || others[0].replica.gpus <= replica.gpus
          ? "Use more or larger GPUs, smaller weights or a shorter context."
          : fmt::format("It fits on {} of these GPUs; measure the capacity there.", others[0].replica.gpus);
  return finding(FindingCode::kModelDoesNotFit, "replica.gpus"_key,
                 fmt::format("The model does not fit on {}. {} {}", show::plural(replica.gpus, "GPU"), why, advice));
}

std::optional<Finding> small_pool_finding(const KvPool& pool) {
  if (pool.measured || !pool.tokens || pool.pool_bytes >= 10 * kGiB) return std::nullopt;
  return finding(
      FindingCode::kKvTight, "replica.kv_tokens"_key,
      fmt::format("The KV pool is only {} a GPU, and an estimate: it may be anything from {} to {} tokens. "
                  "Give the engine's start-up log as replica.from.",
                  show::gib(pool.pool_bytes), show::count(pool.at_worst().tokens), show::count(pool.at_best().tokens)));
}

Finding may_not_fit_finding(const KvPool& pool) {
  return finding(
      FindingCode::kMayNotFit, "replica.gpus"_key,
      fmt::format("The model may not fit. It does with the estimated {} of overhead a GPU, and not with {}, "
                  "the top of that range. Start one replica before ordering, and give its log as replica.from.",
                  show::gib(pool.overhead.bytes), show::gib(pool.overhead.most)));
}

Fit fit_of(const Model& model, const Replica& replica, Maybe context) {
  Fit fit{model, placement_of(model, replica, context)};
  const KvPool& pool = fit.asked.pool;
  if (pool.tokens) fit.longest_context = pool.longest_context(*pool.tokens);
  fit.smallest = placements_that_fit(model, replica, context, 3);
  if (!fit.asked.fits) {
    fit.findings.push_back(does_not_fit_finding(model, replica, pool, context));
    return fit;
  }
  if (fit.asked.may_not_fit) fit.findings.push_back(may_not_fit_finding(pool));
  if (const auto small = small_pool_finding(pool)) fit.findings.push_back(*small);
  return fit;
}

}  // namespace capplan
