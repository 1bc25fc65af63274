#include "capplan/plan/load_plan.h"

#include <fmt/format.h>

#include "capplan/fleet/evaluate.h"
#include "capplan/plan/failover.h"
#include "capplan/plan/keys/fields.h"
#include "capplan/plan/keys/values.h"
#include "plan/layer_stack.h"

#include "capplan/util/show.h"
#include "plan/evidence/up_to_date.h"

namespace capplan {
namespace {

constexpr size_t kMaxEvaluated = 5000;
using Levels = std::vector<Level> Level::*;

/// A pool, or one of its variants, before its evidence is read.
struct Draft {
  std::string pool;
  std::string variant;
  bool is_option = false;
  Place place;
  LayerStack stack;
};

/// A scenario or option that differs from its pool in anything that sizes the KV pool gets the estimate, unless it
/// states a KV pool of its own.
void drop_inherited_kv_pool(Resolved& variant, const Resolved& base) {
  const auto differs = [&](const auto& entry) {
    return has_trait(entry.first, kSizesTheKvPool) &&
           !same_value(&entry.second, find_setting(base.settings, entry.first));
  };
  if (std::ranges::none_of(variant.settings, differs)) return;
  std::erase_if(variant.settings, [&](const auto& entry) {
    const Setting* in_base = find_setting(base.settings, entry.first);
    return has_trait(entry.first, kMeasuredKvPool) && same_value(&entry.second, in_base) &&
           entry.second.from.tier == in_base->from.tier;
  });
  variant.inputs = inputs_of(variant.settings, variant.digest);
}

std::optional<Diagnostic> engine_log_problem(const Resolved& resolved) {
  const std::optional<EngineLog>& log = resolved.engine_log;
  if (!log || !log->gpus) return std::nullopt;
  const bool has_gpus = *log->gpus == resolved.inputs.replica.gpus;
  if (has_gpus && log->data_parallel == resolved.inputs.replica.data_parallel) return std::nullopt;
  const std::string key = has_gpus ? "replica.data_parallel"_key : "replica.gpus"_key;
  const Setting* setting = find_setting(resolved.settings, key);
  return Diagnostic{
      setting != nullptr ? setting->from.place : Place(), key,
      fmt::format(
          "the log in replica.from is of a replica with {} GPUs{}", *log->gpus,
          has_gpus || log->data_parallel > 1 ? " in " + show::plural(log->data_parallel, "data-parallel rank") : ""),
      "give the log of this deployment, or remove replica.from"};
}

class PlanLoader {
 public:
  PlanLoader(const PlanFile& plan, const PlanFile& overrides, const Machine& machine, Purpose purpose)
      : plan_(plan), overrides_(overrides), store_(machine, purpose), errors_(plan.errors), unsure_(plan.unsure) {
    errors_.insert(errors_.end(), overrides.errors.begin(), overrides.errors.end());
    unsure_.insert(overrides.unsure.begin(), overrides.unsure.end());
    // A plan with errors is still checked, without reading its evidence.
    reads_evidence_ = errors_.empty();
  }

  ResolvedPlan load() {
    check_overridden_pools();
    const Strings pools = names_in({&plan_.top, &overrides_.top}, &Level::pools, kPools, "");
    result_.has_pools = !pools.empty();
    for (const std::string& pool : pools.empty() ? Strings{kDefaultPool} : pools) draft_pool(pool);
    for (const Draft& draft : drafts_) {
      if (reads_evidence_) collect([&] { draft.stack.announce(store_, draft.variant.empty() ? draft.pool : ""); });
    }
    for (const Draft& draft : drafts_) {
      if (errors_.size() < 200 && (draft.variant.empty() || base_is_sound_)) collect([&] { resolve(draft); });
    }
    if (errors_.empty()) check_together();
    refuse_if_any(errors_);
    refuse_if_any(failover_problems(result_));
    if (store_.purpose() != Purpose::kMeasuring) bring_up_to_date(result_);
    link_pools(result_);
    describe();
    return std::move(result_);
  }

 private:
  void collect(const std::function<void()>& step) {
    try {
      step();
    } catch (const InputError& error) {
      errors_.insert(errors_.end(), error.diagnostics().begin(), error.diagnostics().end());
    }
  }

  /// A misspelt pool in --set would otherwise add one, and its cost, without a word.
  void check_overridden_pools() {
    Strings known;
    for (const Level& pool : plan_.top.pools) known.push_back(pool.name);
    for (const Level& pool : overrides_.top.pools) {
      const std::string meant = closest(pool.name, known);
      if (find_level(plan_.top.pools, pool.name) == nullptr && !meant.empty()) {
        errors_.push_back(
            {pool.place, "pools." + pool.name, "the plan has no such pool", fmt::format("did you mean {}?", meant)});
      }
    }
  }

  [[nodiscard]] bool is_removed(const std::string& path) const {
    const auto covers = [&](const std::string& section) { return is_under(path, section); };
    return std::ranges::any_of(plan_.top.layer.removed, covers) ||
           std::ranges::any_of(overrides_.top.layer.removed, covers);
  }

  [[nodiscard]] Strings names_in(const std::vector<const Level*>& parents, Levels member, const char* section,
                                 const std::string& pool) const {
    Strings names;
    for (const Level* parent : parents) {
      if (parent == nullptr) continue;
      for (const Level& level : parent->*member) {
        const std::string path = fmt::format("{}.{}", section, level.name);
        if (std::ranges::count(names, level.name) == 0 && !is_removed(path) &&
            !is_removed(fmt::format("pools.{}.{}", pool, path)))
          names.push_back(level.name);
      }
    }
    return names;
  }

  void draft(const std::string& pool, Levels member, const std::string& variant) {
    if (drafts_.size() == kMaxEvaluated)
      refuse(plan_.path, "more than 5,000 pools, scenarios and options in all", "split the plan");
    Draft draft{pool, variant, member == &Level::options, plan_.top.place, LayerStack(plan_.folder)};
    const auto push = [&](const Level* level, const PlanFile* file) {
      draft.stack.push(level == nullptr ? nothing_ : level->layer, file->folder);
      if (level != nullptr && file == &plan_) draft.place = level->place;
    };
    const auto variant_in = [&](const Level* parent) {
      return parent == nullptr || member == nullptr ? nullptr : find_level(parent->*member, variant);
    };
    for (const PlanFile* file : {&plan_, &overrides_}) {
      push(&file->top, file);
      push(find_level(file->top.pools, pool), file);
    }
    for (const PlanFile* file : {&plan_, &overrides_}) {
      push(variant_in(&file->top), file);
      push(variant_in(find_level(file->top.pools, pool)), file);
    }

    drafts_.push_back(std::move(draft));
  }

  void draft_pool(const std::string& pool) {
    draft(pool, nullptr, "");
    const std::vector parents = {&plan_.top, find_level(plan_.top.pools, pool), &overrides_.top,
                                 find_level(overrides_.top.pools, pool)};
    for (const std::string& name : names_in(parents, &Level::scenarios, kScenarios, pool))
      draft(pool, &Level::scenarios, name);
    for (const std::string& name : names_in(parents, &Level::options, kOptions, pool))
      draft(pool, &Level::options, name);
  }

  void check(const Draft& draft, const Resolved& resolved, bool with_overlays) const {
    std::set<std::string> unsure = unsure_;
    for (const auto& [key, setting] : draft.stack.typed()) {
      if (!reads_evidence_ && key.ends_with(".from")) unsure.insert(split(key, '.')[0]);
    }
    if (store_.purpose() == Purpose::kHeadroom) {
      unsure.insert(kThePeak);
    } else if (store_.purpose() != Purpose::kSizing) {
      unsure.insert("capacity");
    }
    if (!with_overlays) unsure.insert(kTheOverlays);
    Diagnostics problems = problems_of(resolved.settings, resolved.inputs, draft.place, unsure);
    if (draft.variant.empty()) {
      if (const auto problem = engine_log_problem(resolved)) problems.push_back(*problem);
    }
    for (Diagnostic& problem : problems) {
      if (!draft.variant.empty())
        problem.message += fmt::format(" (with the {} {})", draft.is_option ? "option" : "scenario", draft.variant);
    }
    refuse_if_any(problems);
  }

  /// An option's holdings lie over the pool's keys, and not over its own.
  void check_holdings_of_offer(const Draft& draft, const Resolved& option) const {
    if (holding_layers(option.settings).empty()) return;
    const Resolved& base = result_.pools.back().base;
    Resolved held{with_fleet_of(base.settings, option.settings), base.digest};
    held.inputs = inputs_of(held.settings, held.digest);
    check(draft, held, true);
  }

  void resolve(const Draft& draft) {
    if (draft.variant.empty()) base_is_sound_ = false;
    Resolved resolved = draft.stack.resolve(reads_evidence_ ? &store_ : nullptr);
    if (!draft.variant.empty()) {
      drop_inherited_kv_pool(resolved, result_.pools.back().base);
      resolved.inputs = with_mix_measured_at(resolved.inputs, result_.pools.back().base.inputs);
    }
    check(draft, resolved, !draft.is_option);
    if (draft.is_option) check_holdings_of_offer(draft, resolved);
    if (draft.variant.empty()) {
      result_.pools.push_back({draft.pool, std::move(resolved)});
      base_is_sound_ = true;
    } else {
      ResolvedPool& pool = result_.pools.back();
      std::vector<Variant>& variants = draft.is_option ? pool.options : pool.scenarios;
      variants.push_back({draft.variant, std::move(resolved)});
    }
  }

  void check_together() {
    const Resolved& first = result_.pools[0].base;
    const auto check_money = [&](const Resolved& other) {
      if (other.inputs.cost.budget_months != first.inputs.cost.budget_months) {
        const std::string key = "cost.budget_months"_key;
        errors_.push_back({(other.settings.contains(key) ? other : first).settings.at(key).from.place, key,
                           "spends over different periods cannot be added up or compared",
                           "state it once, at the top level"});
      }
      if (other.inputs.cost.currency == first.inputs.cost.currency) return;
      errors_.push_back(
          {(is_stated(other.settings, "cost.currency"_key) ? other : first).settings.at("cost.currency"_key).from.place,
           "cost.currency"_key,
           fmt::format("{} and {} cannot be added up or compared", first.inputs.cost.currency,
                       other.inputs.cost.currency),
           "convert all prices to one currency"});
    };
    std::map<Phase, const Resolved*> phases;
    for (const ResolvedPool& pool : result_.pools) {
      phases[pool.base.inputs.capacity.phase] = &pool.base;
      check_money(pool.base);
      for (const auto* variants : {&pool.scenarios, &pool.options}) {
        for (const Variant& variant : *variants) check_money(variant.resolved);
      }
    }
    if (phases.contains(Phase::kPrefill) == phases.contains(Phase::kDecode)) return;
    const bool prefill = phases.contains(Phase::kPrefill);
    errors_.push_back({phases[prefill ? Phase::kPrefill : Phase::kDecode]->settings.at("capacity.phase"_key).from.place,
                       "capacity.phase"_key, "a prefill pool and a decode pool serve requests only together",
                       fmt::format("add a pool with capacity.phase: {}", prefill ? "decode" : "prefill")});
  }

  [[nodiscard]] Maybe top_level_budget() const {
    Settings top;
    apply_layer(top, plan_.top.layer, kPlanTier);
    apply_layer(top, overrides_.top.layer, kSetPlanTier);
    return number_of(top, "cost.max_per_month"_key);
  }

  void describe() {
    const Resolved& first = result_.pools[0].base;
    result_.name_is_default = !first.settings.contains("name");
    const bool piped = plan_.path == "<stdin>" || plan_.path.starts_with("/dev/") || plan_.path.starts_with("/proc/");
    result_.name = !result_.name_is_default ? text_of(first.settings, "name")
                   : piped                  ? "plan"
                                            : std::filesystem::path(plan_.path).stem().string();
    result_.as_of = first.inputs.as_of;
    result_.review = Date::parse(text_of(first.settings, "review"));
    if (!result_.review && result_.as_of) result_.review = result_.as_of->months_on(1);
    result_.currency = first.inputs.cost.currency;
    result_.findings = store_.coverage_findings();
    if (result_.pools.size() > 1) result_.max_per_month = top_level_budget();
    result_.files_read = store_.files_read();
  }

  const PlanFile& plan_;
  const PlanFile& overrides_;
  const Layer nothing_;  ///< fills a tier that the plan does not use
  EvidenceStore store_;
  Diagnostics errors_;

  std::set<std::string> unsure_;
  bool reads_evidence_ = true;
  bool base_is_sound_ = false;
  std::vector<Draft> drafts_;
  ResolvedPlan result_;
};

}  // namespace

ResolvedPlan load_plan(const PlanFile& plan, const PlanFile& overrides, const Machine& machine, Purpose purpose) {
  return PlanLoader(plan, overrides, machine, purpose).load();
}

void check_pools_are_labelled(const ResolvedPlan& plan) {
  std::set<std::pair<std::string, Where>> seen;
  for (const ResolvedPool& pool : plan.pools) {
    const Where labels = map_of(pool.base.settings, "monitoring.labels"_key);
    if (plan.pools.size() == 1 ||
        (!labels.empty() && seen.emplace(text_of(pool.base.settings, "monitoring.engine"_key), labels).second))
      continue;
    refuse("", fmt::format("nothing tells the metrics of the pool {} from those of the others", pool.name),
           "give each pool its own monitoring.labels, such as model_name");
  }
}

Resolved load_part(const std::vector<const PlanFile*>& layers, std::shared_ptr<const ModelShape> shape) {
  LayerStack stack("");
  Diagnostics errors;
  for (const PlanFile* file : layers) {
    errors.insert(errors.end(), file->errors.begin(), file->errors.end());
    stack.push(file->top.layer, file->folder);
  }
  refuse_if_any(errors);
  EvidenceStore store({});
  stack.announce(store, "");
  Resolved resolved = stack.resolve(&store, std::move(shape));
  if (const auto problem = engine_log_problem(resolved)) refuse_if_any({*problem});
  return resolved;
}

}  // namespace capplan
