#include "capplan/plan/load_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <functional>

#include "capplan/fleet/evaluate.h"
#include "capplan/plan/failover.h"
#include "plan/evidence/up_to_date.h"
#include "plan/layer_stack.h"
#include "plan/shared/shared_sections.h"
#include "plan/validation/plan_rules.h"

namespace capplan {
namespace {

constexpr size_t kMaxConfigurations = 5000;
constexpr size_t kMaxLoadErrors = 200;

/// Selects the pools, the scenarios or the options of a block.
using NestedBlocks = std::vector<PlanBlock> PlanBlock::*;

/// A pool, or one of its variants, before its evidence is read.
struct Draft {
  std::string pool;
  std::string variant;  ///< "" for the pool itself.
  bool is_option = false;
  Place place;  ///< The strongest block of the file that it has.
  LayerStack stack;

  [[nodiscard]] bool is_variant() const { return !variant.empty(); }
  [[nodiscard]] VariantId variant_id() const { return {variant, is_option}; }
};

/// Returns the name of a plan that states none: that of its file, unless it came through a pipe.
std::string default_plan_name(const std::string& path) {
  if (path == "<stdin>" || path.starts_with("/dev/") || path.starts_with("/proc/")) return "plan";
  return std::filesystem::path(path).stem().string();
}

/// Loads one plan, and collects the errors of all its pools and variants on the way.
class PlanLoader {
 public:
  PlanLoader(const PlanFile& plan, const PlanFile& overrides, const LogReadTuning& machine, LoadPurpose purpose)
      : plan_(plan), overrides_(overrides), store_(machine, purpose), errors_(plan.errors) {
    add_errors(overrides.errors);
    // A plan with errors is still checked, without reading its evidence.
    reads_evidence_ = errors_.empty();
  }

  ResolvedPlan load() {
    check_overridden_pools();
    const Strings pools = list_pools();
    resolve_shared_sections(pools);
    draft_all();
    if (reads_evidence_) request_profiles();
    resolve_all();
    restore_order(pools);
    if (errors_.empty()) errors_ = validate_pools_together(result_);
    refuse_if_any(errors_);
    refuse_if_any(validate_failovers(result_));
    if (store_.purpose() == LoadPurpose::kSizing) refuse_if_any(validate_batch_has_log(result_));

    if (store_.purpose() != LoadPurpose::kMeasuring) bring_up_to_date(result_);
    // A pool that has borrowed its old pool's traffic must not get it a second time.
    if (borrows_traffic()) forget_migrations();
    link_pools(result_);
    result_.clusters = shared_->list_clusters(result_.pools[0].base);
    fill_in_summary();
    return std::move(result_);
  }

 private:
  void add_errors(const Diagnostics& errors) { errors_.insert(errors_.end(), errors.begin(), errors.end()); }

  /// Runs a step, and returns false after keeping its errors if it fails.
  bool try_step(const std::function<void()>& step) {
    try {
      step();
      return true;
    } catch (const InputError& error) {
      add_errors(error.diagnostics());
      return false;
    }
  }

  /// A misspelt pool in --set would otherwise add one, and its cost, without a word.
  void check_overridden_pools() {
    Strings known;
    for (const PlanBlock& pool : plan_.top.pools) known.push_back(pool.name);

    for (const PlanBlock& pool : overrides_.top.pools) {
      if (find_block(plan_.top.pools, pool.name) != nullptr) continue;
      const std::string meant = find_closest_name(pool.name, known);
      if (meant.empty()) continue;
      errors_.push_back(
          {pool.place, "pools." + pool.name, "the plan has no such pool", fmt::format("did you mean {}?", meant)});
    }
  }

  /// Returns true if the plan or --set makes a block null, as in `--set pools.b=null`.
  [[nodiscard]] bool is_removed(const std::string& path) const {
    const auto covers = [&](const std::string& section) { return is_under(path, section); };
    return std::ranges::any_of(plan_.top.layer.removed, covers) ||
           std::ranges::any_of(overrides_.top.layer.removed, covers);
  }

  /// Returns the names of the blocks in one section of the parents, each once, without those that are removed.
  [[nodiscard]] Strings list_names(const std::vector<const PlanBlock*>& parents, NestedBlocks nested,
                                   const char* section, const std::string& pool) const {
    Strings names;
    for (const PlanBlock* parent : parents) {
      if (parent == nullptr) continue;
      for (const PlanBlock& block : parent->*nested) {
        const std::string path = fmt::format("{}.{}", section, block.name);
        if (is_removed(path) || is_removed(fmt::format("pools.{}.{}", pool, path))) continue;
        if (std::ranges::find(names, block.name) == names.end()) names.push_back(block.name);
      }
    }
    return names;
  }

  /// Returns the blocks whose keys a pool has, in the order of `Tier`. Those that do not exist are null.
  [[nodiscard]] std::vector<const PlanBlock*> find_pool_blocks(const std::string& pool) const {
    return {&plan_.top, find_block(plan_.top.pools, pool), &overrides_.top, find_block(overrides_.top.pools, pool)};
  }

  /// Stacks the layers of a pool, or of its variant with this name among the `variants`.
  void add_draft(const std::string& pool, NestedBlocks variants = nullptr, const std::string& variant = "") {
    if (drafts_.size() == kMaxConfigurations) {
      refuse(plan_.path, "the plan has more than 5,000 pools, scenarios and options in all",
             "split it into several plans");
    }

    std::vector<const PlanBlock*> blocks = find_pool_blocks(pool);
    if (variants != nullptr) {
      for (const PlanBlock* parent : find_pool_blocks(pool)) {
        blocks.push_back(parent == nullptr ? nullptr : find_block(parent->*variants, variant));
      }
    }

    Draft draft{pool, variant, variants == &PlanBlock::options, plan_.top.place, LayerStack(plan_.folder)};
    for (int tier = 0; tier < std::ssize(blocks); ++tier) {
      const bool is_from_flag = tier == kSetPlanTier || tier == kSetPoolTier || tier >= kSetVariantTier;
      const PlanBlock* block = blocks[tier];
      draft.stack.push(block == nullptr ? empty_layer_ : block->layer, is_from_flag ? overrides_.folder : plan_.folder);
      if (block != nullptr && !is_from_flag) draft.place = block->place;
    }
    drafts_.push_back(std::move(draft));
  }

  Strings list_pools() {
    const Strings pools = list_names({&plan_.top, &overrides_.top}, &PlanBlock::pools, kPools, "");
    result_.has_pools = !pools.empty();
    return pools.empty() ? Strings{kDefaultPool} : pools;
  }

  /// No pool can be resolved without these sections, so an error in them ends the loading.
  void resolve_shared_sections(const Strings& pools) {
    for (const char* section : {"clusters"_key, "migrations"_key}) {
      const bool was_misread =
          plan_.sections_with_errors.contains(section) || overrides_.sections_with_errors.contains(section);
      if (was_misread) refuse_if_any(errors_);
    }

    std::vector<VariantId> variants;
    const std::vector<const PlanBlock*> tops = {&plan_.top, &overrides_.top};
    for (const std::string& name : list_names(tops, &PlanBlock::scenarios, kScenarios, ""))
      variants.push_back({name, false});
    for (const std::string& name : list_names(tops, &PlanBlock::options, kOptions, ""))
      variants.push_back({name, true});
    if (!try_step([&] { shared_.emplace(plan_, overrides_, pools, variants); })) refuse_if_any(errors_);
  }

  /// A command that loads or sizes one replica takes the traffic that a new pool is going to get.
  [[nodiscard]] bool borrows_traffic() const {
    return store_.purpose() == LoadPurpose::kMeasuring || store_.purpose() == LoadPurpose::kEstimating ||
           store_.purpose() == LoadPurpose::kTrial;
  }

  void forget_migrations() {
    for (ResolvedPool& pool : result_.pools) {
      pool.base.inputs.departures.clear();
      for (Variant& scenario : pool.scenarios) scenario.resolved.inputs.departures.clear();
      for (Variant& option : pool.options) option.resolved.inputs.departures.clear();
    }
  }

  /// Puts the pools back in the order of the file.
  void restore_order(const Strings& pools) {
    if (pools == shared_->pool_order()) return;
    Named<size_t> places;
    for (const std::string& pool : pools) places.emplace(pool, places.size());
    std::ranges::sort(result_.pools, {}, [&](const ResolvedPool& pool) { return places.at(pool.name); });
  }

  /// Drafts each pool, followed by its scenarios and then its options.
  void draft_all() {
    for (const std::string& pool : shared_->pool_order()) {
      add_draft(pool);
      const std::vector<const PlanBlock*> parents = find_pool_blocks(pool);
      for (const std::string& name : list_names(parents, &PlanBlock::scenarios, kScenarios, pool)) {
        add_draft(pool, &PlanBlock::scenarios, name);
      }
      for (const std::string& name : list_names(parents, &PlanBlock::options, kOptions, pool)) {
        add_draft(pool, &PlanBlock::options, name);
      }
    }
  }

  void request_profiles() {
    for (const Draft& draft : drafts_) {
      try_step([&] { draft.stack.request_profile(store_, draft.is_variant() ? "" : draft.pool); });
    }
  }

  void resolve_all() {
    // The variants of a pool that has errors would only repeat them.
    bool is_pool_valid = false;
    for (const Draft& draft : drafts_) {
      if (errors_.size() >= kMaxLoadErrors) break;
      if (!draft.is_variant()) {
        is_pool_valid = try_step([&] { resolve_pool(draft); });
      } else if (is_pool_valid) {
        try_step([&] { resolve_variant(draft); });
      }
    }
  }

  /// `pool` has the resolved settings of a variant's pool, and is null for the pool itself.
  ResolvedConfig resolve_layers(const Draft& draft, const Settings* pool = nullptr) {
    ResolvedConfig resolved = draft.stack.resolve(reads_evidence_ ? &store_ : nullptr, nullptr, pool);
    shared_->apply_to(resolved, draft.pool, draft.variant_id(), result_.pools, borrows_traffic());
    return resolved;
  }

  /// Returns the sections whose missing keys are no error: those that could not be read, or are not needed.
  [[nodiscard]] std::set<std::string> list_skipped_sections(const Draft& draft) const {
    std::set<std::string> skipped = plan_.sections_with_errors;
    skipped.insert(overrides_.sections_with_errors.begin(), overrides_.sections_with_errors.end());
    for (const auto& [key, setting] : draft.stack.entered()) {
      if (!reads_evidence_ && key.ends_with(".from")) skipped.insert(split(key, '.')[0]);
    }

    const LoadPurpose purpose = store_.purpose();
    if (purpose == LoadPurpose::kHeadroom || purpose == LoadPurpose::kEstimating) skipped.insert(kSkipPeak);
    if (shared_->has_arrivals(draft.pool, draft.variant_id())) skipped.insert(kSkipPeak);
    if (purpose == LoadPurpose::kTrial || !store_.reads_capacity()) skipped.insert("capacity");
    return skipped;
  }

  void resolve_pool(const Draft& draft) {
    ResolvedConfig pool = resolve_layers(draft);
    Diagnostics errors = validate_settings(pool.settings, pool.inputs, draft.place, list_skipped_sections(draft));
    if (const auto error = validate_engine_log(pool)) errors.push_back(*error);
    refuse_if_any(errors);
    result_.pools.push_back({draft.pool, std::move(pool)});
  }

  static void validate_variant(const Draft& draft, const Settings& settings, const Inputs& inputs,
                               const std::set<std::string>& skipped) {
    Diagnostics errors = validate_settings(settings, inputs, draft.place, skipped);
    for (Diagnostic& error : errors) {
      error.message += fmt::format(" (with the {} {})", draft.is_option ? "option" : "scenario", draft.variant);
    }
    refuse_if_any(errors);
  }

  /// An option's holdings override the pool's keys and not the option's, so they are validated over the pool.
  void validate_option(const Draft& draft, const ResolvedConfig& option, const ResolvedConfig& pool) const {
    std::set<std::string> without_holdings = list_skipped_sections(draft);
    without_holdings.insert(kSkipHoldingOverrides);
    validate_variant(draft, option.settings, option.inputs, without_holdings);

    if (collect_holding_layers(option.settings).empty()) return;
    const Settings settings = replace_fleet(pool.settings, option.settings);
    validate_variant(draft, settings, build_inputs(settings, pool.digest), list_skipped_sections(draft));
  }

  void resolve_variant(const Draft& draft) {
    assert(!result_.pools.empty() && result_.pools.back().name == draft.pool);
    ResolvedPool& pool = result_.pools.back();
    ResolvedConfig variant = resolve_layers(draft, &pool.base.settings);
    variant.inputs = with_mix_measured_at(variant.inputs, pool.base.inputs);

    if (draft.is_option) {
      validate_option(draft, variant, pool.base);
      pool.options.push_back({draft.variant, std::move(variant)});
    } else {
      validate_variant(draft, variant.settings, variant.inputs, list_skipped_sections(draft));
      pool.scenarios.push_back({draft.variant, std::move(variant)});
    }
  }

  [[nodiscard]] Maybe find_top_level_budget() const {
    Settings top;
    apply_layer(top, plan_.top.layer, kPlanTier);
    apply_layer(top, overrides_.top.layer, kSetPlanTier);
    return number_of(top, "cost.max_per_month"_key);
  }

  /// Fills in what holds for the plan as a whole. Every pool has the same values for these keys.
  void fill_in_summary() {
    const ResolvedConfig& first = result_.pools[0].base;
    result_.name_is_default = !first.settings.contains("name"_key);
    result_.name = result_.name_is_default ? default_plan_name(plan_.path) : text_of(first.settings, "name"_key);

    result_.as_of = first.inputs.as_of;
    result_.review = Date::parse(text_of(first.settings, "review"_key));
    if (!result_.review && result_.as_of) result_.review = result_.as_of->plus_months(1);

    result_.currency = first.inputs.cost.currency;
    if (result_.pools.size() > 1 || !result_.clusters.empty()) result_.max_per_month = find_top_level_budget();
    result_.findings = store_.check_log_coverage();
    result_.files_read = store_.files_read();
  }

  const PlanFile& plan_;
  const PlanFile& overrides_;
  const Layer empty_layer_;  ///< Fills a tier that the plan does not use.
  EvidenceStore store_;
  Diagnostics errors_;
  bool reads_evidence_ = true;
  std::optional<SharedSections> shared_;
  std::vector<Draft> drafts_;
  ResolvedPlan result_;
};

}  // namespace

ResolvedPlan load_plan(const PlanFile& plan, const PlanFile& overrides, const LogReadTuning& machine,
                       LoadPurpose purpose) {
  return PlanLoader(plan, overrides, machine, purpose).load();
}

void check_pools_are_labelled(const ResolvedPlan& plan) {
  if (plan.pools.size() == 1) return;

  std::set<std::pair<std::string, LabelFilter>> selectors;
  for (const ResolvedPool& pool : plan.pools) {
    const LabelFilter labels = map_of(pool.base.settings, "monitoring.labels"_key);
    const bool is_new = selectors.emplace(text_of(pool.base.settings, "monitoring.engine"_key), labels).second;
    if (labels.empty() || !is_new) {
      refuse("",
             fmt::format("the plan has nothing that distinguishes the metrics of the pool {} from those of the other "
                         "pools",
                         pool.name),
             "give each pool its own monitoring.labels, such as model_name");
    }
  }
}

ResolvedConfig load_part(const std::vector<const PlanFile*>& layers, std::shared_ptr<const ModelShape> shape) {
  LayerStack stack("");
  Diagnostics errors;
  for (const PlanFile* file : layers) {
    errors.insert(errors.end(), file->errors.begin(), file->errors.end());
    stack.push(file->top.layer, file->folder);
  }
  refuse_if_any(errors);

  EvidenceStore store({});
  stack.request_profile(store, "");
  ResolvedConfig resolved = stack.resolve(&store, std::move(shape));
  if (const auto error = validate_engine_log(resolved)) throw InputError({*error});
  return resolved;
}

}  // namespace capplan
