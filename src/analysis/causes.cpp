#include "capplan/analysis/causes.h"

#include "capplan/plan/fields.h"
#include "capplan/stages/evaluate.h"

namespace capplan {
namespace {

/// Keys that are applied together. The first names the step.
using KeyGroup = Strings;

Recorded figures_of(const Inputs& inputs) {
  const Result result = evaluate(inputs);
  return {result.replicas(), result.gpus(), result.cost.loaded.per_month};
}

class Stepper {
 public:
  Stepper(const Resolved& old_plan, const Resolved& new_plan)
      : old_(old_plan), new_(new_plan), state_{old_plan.settings, old_plan.digest} {
    for (auto& [key, setting] : state_.settings) setting.from.tier = kNoTier;
    group_changes();
  }

  std::vector<Cause> steps(const Recorded& old_result, const Recorded& new_result) {
    Recorded before = figures_of(old_.inputs);
    Cause tool = difference(old_result, before);
    std::vector<Cause> causes;
    while (!pending_.empty()) {
      const KeyGroup keys = take_step();
      const Recorded after = figures_of(pending_.empty() ? new_.inputs : inputs_of(state_.settings, state_.digest));
      Cause& cause = causes.emplace_back(difference(before, after));
      cause.change = change_of(keys[0]);
      for (size_t i = 1; i < keys.size(); ++i) cause.with.push_back(change_of(keys[i]));
      before = after;
    }
    const Cause rest = difference(before, new_result);
    tool = {"",
            {kToolCause},
            {},
            plus(tool.replicas, rest.replicas),
            plus(tool.gpus, rest.gpus),
            in_cents(plus(tool.cost_per_month, rest.cost_per_month))};
    if (tool.replicas.value_or(0) != 0 || tool.gpus.value_or(0) != 0 || tool.cost_per_month.value_or(0) != 0)
      causes.push_back(tool);
    return causes;
  }

 private:
  struct State {
    Settings settings;
    EvidenceDigest digest;
  };

  static Cause difference(const Recorded& before, const Recorded& after) {
    return {.replicas = minus(after.replicas, before.replicas),
            .gpus = minus(after.gpus, before.gpus),
            .cost_per_month = in_cents(minus(in_cents(after.cost_per_month), in_cents(before.cost_per_month)))};
  }

  [[nodiscard]] KeyChange change_of(const std::string& key) const {
    const auto value = [&](const Resolved& plan) {
      return plan.settings.contains(key) ? std::optional(plan.settings.at(key).value) : std::nullopt;
    };
    return {key, value(old_), value(new_)};
  }

  [[nodiscard]] bool evidence_changed(const std::string& from) const {
    const EvidenceDigest& a = old_.digest;
    const EvidenceDigest& b = new_.digest;
    if (!same_value(find_setting(old_.settings, from), find_setting(new_.settings, from))) return true;
    if (from == "traffic.from"_key) return a.series != b.series || a.coarse != b.coarse;
    if (from == "model.from"_key) return a.shape && b.shape && *a.shape != *b.shape;
    return from == "capacity.from"_key && a.sweep != b.sweep;
  }

  /// The key that names the step which `key` belongs to.
  [[nodiscard]] std::string leader_of(const std::string& key) const {
    const Setting* before = find_setting(old_.settings, key);
    const Setting* after = find_setting(new_.settings, key);
    const auto read = [](const Setting* one) { return one != nullptr && one->from_evidence(); };
    const auto typed = [](const Setting* one) { return one != nullptr && one->is_typed(); };
    std::string from = evidence_key_for(key);
    if ((read(before) || read(after)) && (evidence_changed(from) || (!typed(before) && !typed(after)))) {
      if (after != nullptr || rivals_of(key, new_.settings).empty()) return from;
    }
    if (const Strings rivals = rivals_of(key, new_.settings); after == nullptr && !rivals.empty())
      return leader_of(rivals[0]);
    return key;
  }

  void group_changes() {
    Settings all = new_.settings;
    all.insert(old_.settings.begin(), old_.settings.end());
    for (const std::string& key : ordered_keys(all)) {
      const Setting* before = find_setting(old_.settings, key);
      const Setting* after = find_setting(new_.settings, key);
      const bool new_files = key.ends_with(".from") && evidence_changed(key);
      // The burst applies to a coarse series' peak and not to a typed one of the same value.
      const bool new_meaning =
          key == "traffic.peak_rps"_key && old_.inputs.traffic.peak_is_coarse != new_.inputs.traffic.peak_is_coarse;
      if (is_plan_wide(key) || (same_value(before, after) && !new_files && !new_meaning)) continue;
      const std::string leader = leader_of(key);
      auto group = std::ranges::find(pending_, leader, [](const KeyGroup& keys) { return keys[0]; });
      if (group == pending_.end()) group = pending_.insert(group, {leader});
      if (key != leader) group->push_back(key);
    }
  }

  [[nodiscard]] State with(State state, const KeyGroup& keys) const {
    for (const std::string& key : keys) {
      state.settings.erase(key);
      if (const Setting* setting = find_setting(new_.settings, key))
        (state.settings[key] = *setting).from.tier = kNoTier;
      if (key == "traffic.from"_key) state.digest.coarse = new_.digest.coarse;
      if (key == "model.from"_key) state.digest.shape = new_.digest.shape;
    }
    return state;
  }

  [[nodiscard]] bool stands_alone(const State& state) const {
    const Inputs inputs = inputs_of(state.settings, state.digest);
    return problems_of(state.settings, inputs, {}).empty() && (!both_sized_ || evaluate(inputs).sizing);
  }

  /// Takes the next group, with as few of the later ones as it needs to make a plan that has a size.
  KeyGroup take_step() {
    KeyGroup keys;
    const auto take = [&](std::vector<KeyGroup>::iterator group) {
      state_ = with(std::move(state_), *group);
      keys.insert(keys.end(), group->begin(), group->end());
      pending_.erase(group);
    };
    take(pending_.begin());
    while (!pending_.empty() && !stands_alone(state_)) {
      const auto completes =
          std::ranges::find_if(pending_, [&](const KeyGroup& group) { return stands_alone(with(state_, group)); });
      take(completes == pending_.end() ? pending_.begin() : completes);
    }
    return keys;
  }

  const Resolved& old_;
  const Resolved& new_;
  State state_;
  std::vector<KeyGroup> pending_;
  bool both_sized_ = evaluate(old_.inputs).sizing && evaluate(new_.inputs).sizing;
};

}  // namespace

Maybe in_cents(Maybe amount) { return amount ? Maybe(std::round(*amount * 100) / 100) : std::nullopt; }

bool is_plan_wide(const std::string& key) { return has_trait(key, kAboutThePlan); }

std::vector<Cause> causes_of(const Resolved& old_plan, const Recorded& old_result, const Resolved& new_plan,
                             const Recorded& new_result) {
  return Stepper(old_plan, new_plan).steps(old_result, new_result);
}

}  // namespace capplan
