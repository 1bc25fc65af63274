#include "plan/validation/plan_rules.h"

#include <fmt/format.h>

#include <cassert>
#include <map>

#include <set>
#include "capplan/plan/batch_jobs.h"
#include "capplan/sizing/demand.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

/// Returns the place of a key in which the two differ: in `other` if that states it, and otherwise in `first`.
Place find_differing_key(const ResolvedConfig& first, const ResolvedConfig& other, const std::string& key) {
  const ResolvedConfig& stating = is_stated(other.settings, key) ? other : first;
  return stating.settings.at(key).from.place;
}

void check_money_is_comparable(const ResolvedConfig& first, const ResolvedConfig& other, Diagnostics& errors) {
  const auto& first_cost = first.inputs.cost;
  const auto& other_cost = other.inputs.cost;
  if (other_cost.budget_months != first_cost.budget_months) {
    const std::string key = "cost.budget_months"_key;
    errors.push_back({find_differing_key(first, other, key), key,
                      "this key has different values in the plan, and spend over different periods cannot be added "
                      "up or compared",
                      "set it once, at the top level"});
  }
  if (other_cost.currency != first_cost.currency) {
    const std::string key = "cost.currency"_key;
    errors.push_back(
        {find_differing_key(first, other, key), key,
         fmt::format("amounts in {} and {} cannot be added up or compared", first_cost.currency, other_cost.currency),
         "convert all prices to one currency"});
  }
}

/// A new pool may have no traffic of its own, but what it states has to give a peak. It has to do the old pool's work.
void check_new_pools(const ResolvedPlan& plan, Diagnostics& errors) {
  for (const ResolvedPool& pool : plan.pools) {
    for (const auto& [name, migration] : pool.base.inputs.departures) {
      const ResolvedConfig& receiver = std::ranges::find(plan.pools, migration.to, &ResolvedPool::name)->base;
      const std::string key = "migrations."_key + name + ".to";
      const Place& place = pool.base.settings.at(key).from.place;

      if (receiver.inputs.capacity.phase != pool.base.inputs.capacity.phase) {
        errors.push_back({place, key,
                          fmt::format("the pool {} has a different capacity.phase, so it cannot do the work of {}",
                                      migration.to, pool.name),
                          "name a pool with the same capacity.phase"});
      }

      const Demand own = compute_demand(receiver.inputs.traffic);
      if (own.peak_rps == 0 && (own.mean_rps || receiver.inputs.traffic.observed_on)) {
        errors.push_back({place, key,
                          fmt::format("the pool {} has traffic of its own, but no peak for that traffic", migration.to),
                          "add traffic.peak_rps to that pool, or remove its mean rate and traffic.observed_on"});
      }
    }
  }
}

void check_phases_are_paired(const ResolvedPlan& plan, Diagnostics& errors) {
  std::map<Phase, const ResolvedConfig*> pool_by_phase;
  for (const ResolvedPool& pool : plan.pools) pool_by_phase[pool.base.inputs.capacity.phase] = &pool.base;

  const bool has_prefill = pool_by_phase.contains(Phase::kPrefill);
  if (has_prefill == pool_by_phase.contains(Phase::kDecode)) return;

  const ResolvedConfig& unpaired = *pool_by_phase.at(has_prefill ? Phase::kPrefill : Phase::kDecode);
  const std::string key = "capacity.phase"_key;
  errors.push_back({unpaired.settings.at(key).from.place, key,
                    "a prefill pool and a decode pool can only serve requests together, and the plan has just one "
                    "of the two",
                    fmt::format("add a pool with capacity.phase: {}", has_prefill ? "decode" : "prefill")});
}

}  // namespace

Diagnostics validate_pools_together(const ResolvedPlan& plan) {
  assert(!plan.pools.empty());
  Diagnostics errors;
  const ResolvedConfig& first = plan.pools[0].base;
  for (const ResolvedPool& pool : plan.pools) {
    check_money_is_comparable(first, pool.base, errors);
    for (const Variant& scenario : pool.scenarios) check_money_is_comparable(first, scenario.resolved, errors);
    for (const Variant& option : pool.options) check_money_is_comparable(first, option.resolved, errors);
  }
  check_new_pools(plan, errors);
  check_phases_are_paired(plan, errors);
  return errors;
}

std::optional<Diagnostic> validate_engine_log(const ResolvedConfig& resolved) {
  const std::optional<EngineLog>& log = resolved.engine_log;
  if (!log || !log->gpus) return std::nullopt;
  const bool has_same_gpus = *log->gpus == resolved.inputs.replica.gpus;
  if (has_same_gpus && log->data_parallel == resolved.inputs.replica.data_parallel) return std::nullopt;

  Diagnostic error{.key = has_same_gpus ? "replica.data_parallel"_key : "replica.gpus"_key,
                   .message = fmt::format("the log in replica.from comes from a replica with {} GPUs", *log->gpus),
                   .fix = "give the log of this deployment, or remove replica.from"};
  if (has_same_gpus || log->data_parallel > 1) {
    error.message += " in " + show::plural(log->data_parallel, "data-parallel rank");
  }
  if (const Setting* setting = find_setting(resolved.settings, error.key)) error.place = setting->from.place;
  return error;
}

Diagnostics validate_batch_has_log(const ResolvedPlan& plan) {
  std::set<std::string> clusters_with_log;
  for (const ResolvedPool& pool : plan.pools) {
    if (pool.base.profile && pool.base.inputs.is_in_cluster()) clusters_with_log.insert(pool.base.inputs.cluster);
  }

  Diagnostics errors;
  for (const ResolvedPool& pool : plan.pools) {
    if (pool.base.profile || clusters_with_log.contains(pool.base.inputs.cluster)) continue;
    const std::vector<BatchJob> jobs = list_batch_jobs({&pool});
    if (jobs.empty()) continue;

    const std::string key = fmt::format("batch.{}.gpu_hours_per_day", jobs[0].name);
    errors.push_back(
        {pool.base.settings.at(key).from.place, key,
         fmt::format("batch work needs a request log, which shows when the GPUs of the pool {} are idle", pool.name),
         "add traffic.from, or move the batch work into a pool that has a log"});
  }
  return errors;
}

}  // namespace capplan
