#include "capplan/diff/diff.h"

#include <fmt/format.h>

#include <set>
#include <tuple>

#include "capplan/findings/remeasure.h"
#include "capplan/fleet/evaluate.h"
#include "capplan/fleet/holdings/fleet_timeline.h"
#include "capplan/plan/clusters.h"
#include "capplan/util/show.h"
#include "diff/linked_causes.h"
#include "diff/remarks.h"
#include "diff/weakened.h"

namespace capplan {
namespace {

const ResolvedPool* find_snapshot_pool(const Snapshot& snapshot, const std::string& name) {
  const auto found = std::ranges::find(snapshot.plan.pools, name, &ResolvedPool::name);
  return found == snapshot.plan.pools.end() ? nullptr : &*found;
}

/// Returns the step that adds a whole pool if `sign` is 1, or that removes it if `sign` is -1.
Cause make_whole_pool_step(const std::string& pool, const RecordedResult& figures, double sign) {
  Cause cause{.pool = pool,
              .change = {"pools." + pool},
              .replicas = times(sign, figures.replicas),
              .gpus = times(sign, figures.gpus),
              .cost_per_month = times(sign, round_to_cents(figures.cost_per_month))};
  for (const auto part : kPayments) cause.payments.*part = times(sign, round_to_cents(figures.payments.*part));

  if (sign > 0) {
    cause.change.new_value = pool;
  } else {
    cause.change.old_value = pool;
  }
  return cause;
}

/// Returns the findings that `others` does not have. Messages are not compared, because their figures change with any
/// edit, and neither is the key of a note, which only says where its list starts.
Findings subtract_findings(const Findings& findings, const Findings& others) {
  const auto identify = [](const Finding& item) {
    const std::string key = item.severity == Severity::kNote ? "" : item.key;
    return std::tuple(item.code, item.severity, item.pool, item.variant, key);
  };
  std::set<decltype(identify({}))> known;
  for (const Finding& item : others) known.insert(identify(item));

  Findings remaining;
  for (const Finding& item : findings) {
    if (!known.contains(identify(item))) remaining.push_back(item);
  }
  return remaining;
}

/// Forgets every change of money, since amounts in two currencies cannot be compared.
void forget_money_changes(Diff& diff) {
  diff.currency_changed = true;
  for (ComparedTotal* amount :
       {&diff.cost_per_month, &diff.bill_per_month, &diff.spend, &diff.commitment, &diff.next_commitment}) {
    amount->old_value.reset();
  }
  for (Cause& cause : diff.causes) {
    cause.cost_per_month.reset();
    for (const auto part : kPayments) (cause.payments.*part).reset();
  }
}

class PlanComparer {
 public:
  PlanComparer(const Snapshot& old_plan, const Snapshot& new_plan)
      : old_(old_plan), new_(new_plan), linked_(find_linked_causes(old_plan, new_plan)) {
    for (const ResolvedPool& pool : old_.plan.pools) {
      if (find_snapshot_pool(new_, pool.name) == nullptr) removed_pools_.push_back(&pool);
    }
  }

  Diff compare() {
    // A plan from standard input is only called "plan", so the other side may have the better name.
    const bool is_nameless = new_.plan.name_is_default && new_.plan.name == "plan";
    diff_.name = is_nameless ? old_.plan.name : new_.plan.name;
    diff_.currency = new_.plan.currency;
    diff_.has_pools = old_.plan.has_pools || new_.plan.has_pools;
    add_plan_remarks(diff_, old_.plan, new_.plan);
    diff_.causes = linked_.causes;
    for (const ResolvedPool& cluster : old_.plan.clusters) compare_cluster(cluster);

    for (const ResolvedPool* pool : removed_pools_) add_removed_pool(*pool);
    for (const ResolvedPool& pool : new_.plan.pools) {
      if (const ResolvedPool* before = find_snapshot_pool(old_, pool.name)) {
        compare_pool(*before, pool);
      } else {
        add_new_pool(pool);
      }
    }

    compare_totals();
    compare_findings();
    return std::move(diff_);
  }

 private:
  /// A cluster that is gone may only have been renamed. Returns the GPUs of a new one with the same holdings, or 0.
  [[nodiscard]] Maybe count_gpus_under_new_name(const ResolvedPool& gone) const {
    const auto count_held = [](const Inputs& inputs) {
      return std::pair(inputs.replica.gpu, FleetTimeline::of(inputs, {}).billed_gpus(0));
    };
    for (const ResolvedPool& cluster : new_.plan.clusters) {
      const bool is_new = !old_.recorded_clusters.contains(cluster.name);
      if (is_new && count_held(cluster.base.inputs) == count_held(gone.base.inputs))
        return new_.recorded_clusters.at(cluster.name).gpus;
    }
    return 0.0;
  }

  /// The steps of a cluster are among the linked ones.
  void compare_cluster(const ResolvedPool& before) {
    const RecordedResult& old_figures = old_.recorded_clusters.at(before.name);
    const auto new_figures = new_.recorded_clusters.find(before.name);
    if (new_figures == new_.recorded_clusters.end())
      return count_freed_gpus(before.base.inputs, old_figures.gpus, count_gpus_under_new_name(before));
    count_freed_gpus(before.base.inputs, old_figures.gpus, new_figures->second.gpus);

    ResolvedPool after = spell_as_cluster(find_cluster(new_.plan, before.name));
    after.name = "clusters."_key + before.name;
    add_input_remarks(diff_, spell_as_cluster(before), after);
    add_result_remarks(diff_, after.name, old_figures, new_figures->second);
  }

  void compare_pool(const ResolvedPool& before, const ResolvedPool& after) {
    const auto count_entries = [&] { return diff_.causes.size() + diff_.dates.size() + diff_.remarks.size(); };
    const size_t earlier_entries = count_entries();
    const RecordedResult& old_figures = old_.recorded.at(before.name);
    const RecordedResult& new_figures = new_.recorded.at(after.name);

    if (!linked_.pools.contains(after.name)) {
      for (Cause& cause : find_causes(before.base, old_figures, after.base, new_figures)) {
        cause.pool = after.name;
        diff_.causes.push_back(std::move(cause));
      }
    }
    add_weakened_targets(before, after);
    add_input_remarks(diff_, before, after);
    add_result_remarks(diff_, after.name, old_figures, new_figures);
    check_pool_was_remeasured(before, after);
    check_holdings_were_remeasured(before, after);
    count_freed_gpus(before.base.inputs, old_figures.gpus, new_figures.gpus);
    if (count_entries() == earlier_entries && !linked_.changed_pools.contains(after.name)) ++diff_.unchanged_pools;
  }

  void add_removed_pool(const ResolvedPool& pool) {
    const RecordedResult& figures = old_.recorded.at(pool.name);
    if (!linked_.pools.contains(pool.name)) diff_.causes.push_back(make_whole_pool_step(pool.name, figures, -1));
    count_freed_gpus(pool.base.inputs, figures.gpus, 0.0);
  }

  /// A new pool may be an old one under another name, which must not hide a weaker target or a stale benchmark.
  void add_new_pool(const ResolvedPool& pool) {
    if (!linked_.pools.contains(pool.name))
      diff_.causes.push_back(make_whole_pool_step(pool.name, new_.recorded.at(pool.name), 1));

    std::vector<const ResolvedPool*> with_same_rate;
    for (const ResolvedPool* removed : removed_pools_) {
      if (has_same_measurement(removed->base, pool.base)) with_same_rate.push_back(removed);
    }
    if (with_same_rate.empty()) {
      if (removed_pools_.size() == 1) add_weakened_targets(*removed_pools_[0], pool);
      return;
    }

    add_weakened_targets(*with_same_rate.front(), pool);
    const bool differs_from_all = std::ranges::all_of(with_same_rate, [&](const ResolvedPool* removed) {
      return find_unmeasured_in_edit(removed->base, pool.base).any();
    });
    if (differs_from_all) check_pool_was_remeasured(*with_same_rate.back(), pool);
  }

  void add_weakened_targets(const ResolvedPool& before, const ResolvedPool& after) {
    for (const KeyChange& change : find_weakened_targets(before.base, after.base)) {
      diff_.weakened.emplace_back(after.name, change);
    }
  }

  /// Counts the GPUs that the new plan no longer needs, and that are already being paid for.
  void count_freed_gpus(const Inputs& old_inputs, Maybe old_gpus, Maybe new_gpus) {
    if (!old_gpus || !new_gpus) return;
    const Count billed = FleetTimeline::of(old_inputs, compute_demand_and_capacity(old_inputs)).billed_gpus(0);
    const Count billed_and_needed = std::min(billed, to_count(*old_gpus));
    diff_.freed_gpus += std::max<Count>(0, billed_and_needed - to_count(*new_gpus));
  }

  void add_remeasure_finding(const std::string& pool, const UnmeasuredChanges& changes,
                             const std::string& consequence) {
    diff_.findings.push_back(make_remeasure_finding(changes, consequence));
    diff_.findings.back().pool = pool;
  }

  void check_pool_was_remeasured(const ResolvedPool& before, const ResolvedPool& after) {
    // A simulated rate already allows for the change, and the plan's own finding asks for a measurement.
    if (const std::optional<SimulatedRate>& simulated = after.base.digest.simulated_rate) {
      diff_.is_simulated = true;
      diff_.is_extrapolated |= simulated->is_extrapolated();
      return;
    }

    UnmeasuredChanges changes = find_unmeasured_in_edit(before.base, after.base);
    if (before.base.digest.simulated_rate) changes.mix.clear();
    if (!changes.any()) return;
    if (!changes.deployment.empty()) diff_.cost_is_unproven = true;

    std::string consequence = " No measurement supports the new plan's size and cost.";
    if (!changes.mix.empty()) {
      if (const Maybe gpus = resize_from_measured_mix(before, after)) {
        consequence = fmt::format(" If the capacity is lowered to allow for the change, the plan would need {}.",
                                  show::plural(gpus, "GPU"));
      } else {
        diff_.cost_is_unproven = true;
      }
    }
    add_remeasure_finding(after.name, changes, consequence);
  }

  /// Sizes the new pool with its capacity lowered from the old plan's request lengths, keeps what that adds, and
  /// returns its GPUs.
  Maybe resize_from_measured_mix(const ResolvedPool& before, const ResolvedPool& after) {
    Inputs inputs = with_mix_measured_at(after.base.inputs, before.base.inputs);
    inputs.capacity.measured_with = before.base.inputs.capacity.measured_with;
    const Result result = evaluate_size(inputs);

    const RecordedResult& stated = new_.recorded.at(after.name);
    const auto rise = [](Maybe from, Maybe to) { return std::max(0.0, minus(to, from).value_or(0)); };
    extra_gpus_ = extra_gpus_.value_or(0) + rise(stated.gpus, result.gpus());
    // What further replicas cost in a cluster depends on the other pools.
    if (inputs.is_in_cluster() && result.gpus() > stated.gpus) diff_.cost_is_unproven = true;
    extra_cost_ += rise(stated.cost_per_month, result.cost.loaded.per_month);
    return result.gpus();
  }

  /// Checks each holding that has its own kind of replica, and so its own capacity.
  void check_holdings_were_remeasured(const ResolvedPool& before, const ResolvedPool& after) {
    const Named<Layer> old_layers = collect_holding_layers(before.base.settings);
    for (const auto& [holding, layer] : collect_holding_layers(after.base.settings)) {
      if (!old_layers.contains(holding) || !after.base.inputs.fleet.holdings.at(holding).has_own_kind) continue;

      const ResolvedConfig old_kind{build_holding_settings(before.base.settings, old_layers.at(holding))};
      const ResolvedConfig new_kind{build_holding_settings(after.base.settings, layer)};
      UnmeasuredChanges changes;
      for (const std::string& key : find_unmeasured_in_edit(old_kind, new_kind).deployment) {
        changes.deployment.push_back(fmt::format("{}.{}", holding, key));
      }
      if (changes.any())
        add_remeasure_finding(after.name, changes,
                              " No measurement supports the capacity of the replicas in that contract.");
    }
  }

  /// Adds up one side of each total, in whole cents.
  void add_side(const Snapshot& snapshot, Maybe ComparedTotal::* side) {
    const auto add_money = [&](ComparedTotal& total, Maybe amount) {
      total.*side = round_to_cents(plus(total.*side, round_to_cents(amount)));
    };
    for (const RecordedResult& figures : list_parts_of_totals(snapshot)) {
      diff_.replicas.*side = plus(diff_.replicas.*side, figures.replicas);
      diff_.gpus.*side = plus(diff_.gpus.*side, figures.gpus);
      add_money(diff_.cost_per_month, figures.cost_per_month);
      add_money(diff_.bill_per_month, figures.payments.bill_per_month);
      add_money(diff_.spend, figures.payments.spend);
      add_money(diff_.commitment, figures.payments.commitment);
      add_money(diff_.next_commitment, figures.payments.next_commitment);

      const bool was_only_planned = side == &ComparedTotal::old_value && !figures.has_fleet_in_service;
      add_money(diff_.expected_bill, was_only_planned ? figures.cost_per_month : figures.payments.bill_per_month);
      if (figures.has_fleet_in_service) is_any_in_service_ = true;
    }
    if (!snapshot.plan.pools.empty()) {
      diff_.spend_per_month.*side =
          safe_divide(diff_.spend.*side, snapshot.plan.pools[0].base.inputs.cost.budget_months);
    }
  }

  void compare_totals() {
    add_side(old_, &ComparedTotal::old_value);
    add_side(new_, &ComparedTotal::new_value);
    if (extra_gpus_) {
      diff_.gpus_at_measured_mix = plus(diff_.gpus.new_value, extra_gpus_);
      diff_.cost_at_measured_mix = plus(diff_.cost_per_month.new_value, extra_cost_);
    }
    if (old_.plan.currency != new_.plan.currency) forget_money_changes(diff_);
    if (!is_any_in_service_) diff_.bill_per_month = {std::nullopt, std::nullopt};
  }

  void compare_findings() {
    Findings known = old_.findings;
    append(known, diff_.findings);
    append(diff_.findings, subtract_findings(new_.findings, known));
    diff_.resolved = subtract_findings(old_.findings, new_.findings);

    for (const Finding& item : diff_.findings) {
      const bool is_about_deployment = item.variant.empty() && !is_under(item.key, "traffic");
      if (item.is(FindingCode::kCapacityNotRemeasured) && is_about_deployment) diff_.cost_is_unproven = true;
    }
    sort_by_severity(diff_.findings);
  }

  const Snapshot& old_;
  const Snapshot& new_;
  LinkedCauses linked_;
  std::vector<const ResolvedPool*> removed_pools_;
  Diff diff_;
  bool is_any_in_service_ = false;
  // These add up what the pools would need beyond their stated size, at the lengths that were really measured.
  Maybe extra_gpus_;
  double extra_cost_ = 0;
};

}  // namespace

bool Diff::changed() const {
  return !causes.empty() || !dates.empty() || !remarks.empty() || !findings.empty() || !resolved.empty();
}

Diff compare_plans(const Snapshot& old_plan, const Snapshot& new_plan) {
  return PlanComparer(old_plan, new_plan).compare();
}

}  // namespace capplan
