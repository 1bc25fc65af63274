#include "capplan/diff/diff.h"

#include <fmt/format.h>

#include <tuple>
#include "capplan/findings/remeasure.h"
#include "capplan/fleet/evaluate.h"
#include "capplan/fleet/holdings/fleet_timeline.h"
#include "capplan/plan/keys/values.h"
#include "capplan/util/show.h"
#include "diff/promises.h"

namespace capplan {
namespace {

const ResolvedPool* pool_named(const Snapshot& snapshot, const std::string& name) {
  const auto found = std::ranges::find(snapshot.plan.pools, name, &ResolvedPool::name);
  return found == snapshot.plan.pools.end() ? nullptr : &*found;
}

std::string stated_range(const std::string& key, const Setting& setting) {
  if (!setting.has_range()) return "";
  const double value = std::get<double>(setting.value);
  return fmt::format("{} to {}", show_value(key, setting.low.value_or(value)),
                     show_value(key, setting.high.value_or(value)));
}

/// What each scenario and option changes, by "scenarios.NAME" and then by key.
std::map<std::string, std::map<std::string, const Setting*>> variant_changes(const ResolvedPool& pool) {
  std::map<std::string, std::map<std::string, const Setting*>> all;
  for (const Variant& one : pool.scenarios) all["scenarios." + one.name] = changes_of(pool.base, one.resolved);
  for (const Variant& one : pool.options) all["options." + one.name] = changes_of(pool.base, one.resolved);
  return all;
}

std::string changes_text(const std::map<std::string, const Setting*>& changes) {
  Strings parts;
  for (const auto& [key, setting] : changes) {
    parts.push_back(setting == nullptr ? "no " + key : fmt::format("{} {}", key, show_value(key, setting->value)));
    if (setting != nullptr && !setting->reason.empty()) parts.back() += fmt::format(" ({})", setting->reason);
  }
  return parts.empty() ? "as the plan" : join(parts, ", ");
}

/// Why the rise of `amount` is not allowed, or "".
std::string breach(const Diff& diff, std::string_view what, const Moved& amount, const Allowance& allowance,
                   std::string_view condition) {
  if (!diff.changed()) return "";
  if (diff.cost_is_unproven) return "the deployment changed without a new measurement, so its cost is unknown";
  if (diff.currency_changed) return "the two sides are in different currencies, so no rise can be ruled out";
  const Maybe rise = minus(amount.new_value, amount.old_value);
  if (!rise) return fmt::format("{} of one side is unknown, so no rise can be ruled out", what);
  const double limit = allowance.is_share ? allowance.amount * *amount.old_value : allowance.amount;
  if (!exceeds(*rise, limit)) return "";
  return fmt::format("{} rises by {}{}, past the {} allowed", what, show::money(rise, diff.currency), condition,
                     show::money(limit, diff.currency));
}

class Differ {
 public:
  Differ(const Snapshot& old_plan, const Snapshot& new_plan) : old_(old_plan), new_(new_plan) {}

  Diff diff() {
    diff_ = {.name = new_.plan.name_is_default && new_.plan.name == "plan" ? old_.plan.name : new_.plan.name,
             .currency = new_.plan.currency,
             .has_pools = old_.plan.has_pools || new_.plan.has_pools};
    if (!old_.plan.name_is_default && !new_.plan.name_is_default)
      note(diff_.remarks, "", "name", old_.plan.name, new_.plan.name);
    note(diff_.remarks, "", "review", date_text(old_.plan.review), date_text(new_.plan.review));
    for (const ResolvedPool& pool : old_.plan.pools) {
      if (pool_named(new_, pool.name) == nullptr) add_whole_pool(pool, false);
    }
    for (const ResolvedPool& pool : new_.plan.pools) {
      const ResolvedPool* before = pool_named(old_, pool.name);
      if (before == nullptr) {
        add_whole_pool(pool, true);
      } else {
        compare(*before, pool);
      }
    }
    add_totals(old_, &Moved::old_value);
    add_totals(new_, &Moved::new_value);
    if (extra_gpus_at_measured_mix_) {
      diff_.gpus_at_measured_mix = plus(diff_.gpus.new_value, extra_gpus_at_measured_mix_);
      diff_.cost_at_measured_mix = plus(diff_.cost_per_month.new_value, extra_cost_at_measured_mix_);
    }
    if (old_.plan.currency != new_.plan.currency) {
      diff_.currency_changed = true;
      for (Moved* amount :
           {&diff_.cost_per_month, &diff_.bill_per_month, &diff_.spend, &diff_.commitment, &diff_.next_commitment})
        amount->old_value.reset();
      for (Cause& cause : diff_.causes) {
        cause.cost_per_month.reset();
        cause.payments = {std::nullopt, std::nullopt, std::nullopt, std::nullopt};
      }
    }
    if (!any_in_service_) diff_.bill_per_month = {std::nullopt, std::nullopt};
    compare_findings();
    return std::move(diff_);
  }

 private:
  static std::string date_text(MaybeDate date) { return date ? date->text() : ""; }

  static void note(std::vector<Remark>& to, const std::string& pool, std::string what, std::string before,
                   std::string after) {
    if (before != after) to.push_back({pool, std::move(what), std::move(before), std::move(after)});
  }

  void add_totals(const Snapshot& snapshot, Maybe Moved::* side) {
    for (const auto& [name, recorded] : snapshot.recorded) {
      diff_.replicas.*side = plus(diff_.replicas.*side, recorded.replicas);
      diff_.gpus.*side = plus(diff_.gpus.*side, recorded.gpus);
      const auto add = [&](Moved& total, Maybe amount) { total.*side = in_cents(plus(total.*side, in_cents(amount))); };
      add(diff_.cost_per_month, recorded.cost_per_month);
      add(diff_.bill_per_month, recorded.payments.bill_per_month);
      add(diff_.spend, recorded.payments.spend);
      add(diff_.commitment, recorded.payments.commitment);
      add(diff_.next_commitment, recorded.payments.next_commitment);
      const bool is_awaited = side == &Moved::old_value && !recorded.has_fleet_in_service;
      add(diff_.expected_bill, is_awaited ? recorded.cost_per_month : recorded.payments.bill_per_month);
      any_in_service_ = any_in_service_ || recorded.has_fleet_in_service;
    }
    if (!snapshot.plan.pools.empty())
      diff_.spend_per_month.*side = over(diff_.spend.*side, snapshot.plan.pools[0].base.inputs.cost.budget_months);
  }

  void add_freed(const Inputs& inputs, Maybe before, Maybe after) {
    if (!before || !after) return;
    const Count held = FleetTimeline::of(inputs, demand_and_capacity_of(inputs)).billed_gpus(0);
    diff_.freed_gpus += std::max<Count>(0, std::min(held, to_count(*before)) - to_count(*after));
  }

  void add_weakened(const ResolvedPool& before, const ResolvedPool& after) {
    for (const KeyChange& change : weakened_promises(before.base, after.base))
      diff_.weakened.emplace_back(after.name, change);
  }

  /// The pool that a new one seems to take the place of: one that is gone and has its measurement, or the only one
  /// gone.
  [[nodiscard]] const ResolvedPool* former_self_of(const ResolvedPool& added) const {
    std::vector<const ResolvedPool*> gone;
    for (const ResolvedPool& pool : old_.plan.pools) {
      if (pool_named(new_, pool.name) != nullptr) continue;
      if (same_measurement(pool.base, added.base)) return &pool;
      gone.push_back(&pool);
    }
    return gone.size() == 1 ? gone[0] : nullptr;
  }

  void add_whole_pool(const ResolvedPool& pool, bool added) {
    const Recorded& recorded = (added ? new_ : old_).recorded.at(pool.name);
    const double sign = added ? 1 : -1;
    KeyChange change{"pools." + pool.name};
    if (added) {
      change.new_value = pool.name;
    } else {
      change.old_value = pool.name;
    }
    diff_.causes.push_back({pool.name,
                            change,
                            {},
                            times(sign, recorded.replicas),
                            times(sign, recorded.gpus),
                            times(sign, in_cents(recorded.cost_per_month))});
    for (const auto part : kPayments)
      diff_.causes.back().payments.*part = times(sign, in_cents(recorded.payments.*part));
    if (!added) return add_freed(pool.base.inputs, recorded.gpus, 0.0);
    if (const ResolvedPool* former = former_self_of(pool)) add_weakened(*former, pool);
    // A new name does not make a new measurement.
    const auto changed = [&](const ResolvedPool& gone) { return unmeasured_in_edit(gone.base, pool.base).any(); };
    const ResolvedPool* origin = nullptr;
    for (const ResolvedPool& gone : old_.plan.pools) {
      if (pool_named(new_, gone.name) != nullptr || !same_measurement(gone.base, pool.base)) continue;
      if (!changed(gone)) return;
      origin = &gone;
    }
    if (origin != nullptr) check_remeasured(*origin, pool);
  }

  void compare_settings(const std::string& pool, const Settings& before, const Settings& after) {
    for (const std::string& key : ordered_keys(after)) {
      if (is_plan_wide(key)) continue;
      const Setting& now = after.at(key);
      const Setting* was = find_setting(before, key);
      if (same_value(was, &now) && !now.is_default()) ++diff_.unchanged_inputs;
      note(diff_.remarks, pool, "reason for " + key, reason_of(before, key), now.reason);
      if (was == nullptr ? now.has_range() : was->low != now.low || was->high != now.high) {
        diff_.remarks.push_back(
            {pool, "range of " + key, was == nullptr ? "" : stated_range(key, *was), stated_range(key, now)});
      }
    }
  }

  void compare_variants(const ResolvedPool& before, const ResolvedPool& after) {
    const auto was = variant_changes(before);
    const auto now = variant_changes(after);
    for (const auto& [name, changes] : was) {
      if (!now.contains(name)) note(diff_.remarks, after.name, name, changes_text(changes), "");
    }
    for (const auto& [name, changes] : now)
      note(diff_.remarks, after.name, name, was.contains(name) ? changes_text(was.at(name)) : "",
           changes_text(changes));
  }

  void check_remeasured(const ResolvedPool& before, const ResolvedPool& after) {
    const Unmeasured changes = unmeasured_in_edit(before.base, after.base);
    if (!changes.any()) return;
    std::string consequence = " The new plan's size and cost are unproven.";
    diff_.cost_is_unproven = diff_.cost_is_unproven || !changes.deployment.empty();
    if (!changes.mix.empty()) {
      const Inputs& old_inputs = before.base.inputs;
      Inputs at_measured_mix = with_mix_measured_at(after.base.inputs, old_inputs);
      at_measured_mix.capacity.measured_with = old_inputs.capacity.measured_with;
      const Result result = evaluate_size(at_measured_mix);
      const Recorded& stated = new_.recorded.at(after.name);
      consequence = result.sizing ? fmt::format(" Carried over from the old mix, the plan would need {}.",
                                                show::plural(result.gpus(), "GPU"))
                                  : consequence;
      diff_.cost_is_unproven = diff_.cost_is_unproven || !result.sizing;
      extra_gpus_at_measured_mix_ =
          extra_gpus_at_measured_mix_.value_or(0) + std::max(0.0, minus(result.gpus(), stated.gpus).value_or(0));
      extra_cost_at_measured_mix_ +=
          std::max(0.0, minus(result.cost.loaded.per_month, stated.cost_per_month).value_or(0));
    }
    diff_.findings.push_back(remeasure_finding(changes, consequence));
    diff_.findings.back().pool = after.name;
  }

  void check_holdings_remeasured(const ResolvedPool& before, const ResolvedPool& after) {
    const Named<Layer> was = holding_layers(before.base.settings);
    for (const auto& [holding, own] : holding_layers(after.base.settings)) {
      if (!was.contains(holding) || !after.base.inputs.fleet.holdings.at(holding).has_own_kind) continue;
      const Resolved old_kind{holding_settings(before.base.settings, was.at(holding))};
      const Resolved new_kind{holding_settings(after.base.settings, own)};
      Unmeasured changes{unmeasured_in_edit(old_kind, new_kind).deployment};
      for (std::string& key : changes.deployment) key = fmt::format("{}.{}", holding, key);
      if (!changes.any()) continue;
      diff_.findings.push_back(remeasure_finding(changes, " What that holding carries is unproven."));
      diff_.findings.back().pool = after.name;
    }
  }

  void compare(const ResolvedPool& before, const ResolvedPool& after) {
    const size_t entries = diff_.causes.size() + diff_.dates.size() + diff_.remarks.size();
    const Recorded& was = old_.recorded.at(before.name);
    const Recorded& now = new_.recorded.at(after.name);
    for (Cause& cause : causes_of(before.base, was, after.base, now)) {
      cause.pool = after.name;
      diff_.causes.push_back(std::move(cause));
    }
    add_weakened(before, after);
    note(diff_.dates, after.name, "order by", date_text(was.order_by), date_text(now.order_by));
    note(diff_.dates, after.name, "runs out", date_text(was.runs_out), date_text(now.runs_out));
    compare_settings(after.name, before.base.settings, after.base.settings);
    compare_variants(before, after);
    for (const auto& [id, minutes] : now.minutes_over) {
      if (was.minutes_over.contains(id))
        note(diff_.remarks, after.name, fmt::format("minutes over capacity in replay ({})", id),
             show::count(was.minutes_over.at(id)), show::count(minutes));
    }
    check_remeasured(before, after);
    check_holdings_remeasured(before, after);
    add_freed(before.base.inputs, was.gpus, now.gpus);
    if (entries == diff_.causes.size() + diff_.dates.size() + diff_.remarks.size()) ++diff_.unchanged_pools;
  }

  void compare_findings() {
    const auto identity = [](const Finding& one) {
      return std::tuple(one.code, one.severity, one.pool, one.variant, one.severity == Severity::kNote ? "" : one.key);
    };
    const auto add_missing = [&](const Findings& from, const Findings& other, Findings& to) {
      std::set<decltype(identity({}))> known;
      for (const Finding& one : other) known.insert(identity(one));
      std::ranges::copy_if(from, std::back_inserter(to),
                           [&](const Finding& one) { return !known.contains(identity(one)); });
    };
    Findings known = old_.findings;
    append(known, diff_.findings);
    add_missing(new_.findings, known, diff_.findings);
    add_missing(old_.findings, new_.findings, diff_.resolved);
    for (const Finding& one : diff_.findings) {
      if (one.is(FindingCode::kCapacityNotRemeasured) && one.variant.empty() && !is_under(one.key, "traffic"))
        diff_.cost_is_unproven = true;
    }
    sort_by_severity(diff_.findings);
  }

  const Snapshot& old_;
  const Snapshot& new_;
  Diff diff_;
  bool any_in_service_ = false;
  Maybe extra_gpus_at_measured_mix_;
  double extra_cost_at_measured_mix_ = 0;
};

}  // namespace

std::string Diff::breach_of(const Allowance& allowance) const {
  const Moved month{cost_per_month.old_value, either(cost_at_measured_mix, cost_per_month.new_value)};
  std::string why =
      breach(*this, "the monthly cost", month, allowance, cost_at_measured_mix ? " at the measured mix" : "");
  if (why.empty()) why = breach(*this, "today's bill", expected_bill, allowance, " a month");
  // A plan without a date has no spend.
  if (why.empty() && spend_per_month.change())
    why = breach(*this, "the period's spend", spend_per_month, allowance, " a month");
  return why;
}

std::string Diff::commitment_breach_of(const Allowance& allowance) const {
  if (changed() && gpus_at_measured_mix > gpus.new_value)
    return "the mix changed without a new measurement, so the order may commit more than it shows";
  const std::string why = breach(*this, "the commitment", commitment, allowance, "");
  return why.empty() ? breach(*this, "the commitment of the next forecast order", next_commitment, allowance, "") : why;
}

Diff diff_of(const Snapshot& old_plan, const Snapshot& new_plan) { return Differ(old_plan, new_plan).diff(); }

}  // namespace capplan
