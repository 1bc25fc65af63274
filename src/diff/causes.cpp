#include "capplan/diff/causes.h"

#include "capplan/fleet/evaluate.h"
#include "capplan/plan/keys/fields.h"

#include <fmt/format.h>

#include "capplan/util/show.h"

namespace capplan {
namespace {

/// Keys that are applied together. The first names the step.
using KeyGroup = Strings;

Recorded figures_of(const Inputs& inputs) {
  const PoolEvaluation pool = evaluate_pool(inputs, Detail::kOrdersAndSpend);
  const Result& result = pool.result;
  // GCC 12 crashes when it optimizes a designated initializer here.
  Recorded figures;
  figures.replicas = result.replicas();
  figures.gpus = result.gpus();
  figures.cost_per_month = result.cost.loaded.per_month;
  figures.payments = Payments::of(pool);
  return figures;
}

/// "60 requests/s from eu", with each pool's margin; nothing without inflows.
std::optional<Value> inflows_value(const std::vector<Inflow>& inflows) {
  Strings parts;
  parts.reserve(inflows.size());
  for (const Inflow& inflow : inflows) {
    const double rps = inflow.share * demand_of(inflow.from->traffic).peak_rps * margin_of(*inflow.from).total();
    parts.push_back(fmt::format("{} requests/s from {}", show::number(rps), inflow.pool));
  }
  return parts.empty() ? std::nullopt : std::optional<Value>(listed(parts));
}

bool moves_anything(const Cause& cause) {
  return cause.replicas.value_or(0) != 0 || cause.gpus.value_or(0) != 0 || cause.moves_money();
}

/// Whether the key says how the files in `from` are read or judged.
bool steers_reading(const std::string& key, const std::string& from) {
  if (from == "capacity.from"_key && has_trait(key, kOfTheSlo)) return true;
  return evidence_key_for(key) == from && has_trait(key, kSteersReading);
}

/// Whether the key says how a log's figures are brought up to the plan's date.
bool steers_growth(const std::string& key) {
  return is_one_of(key, {"as_of"_key, "factors.monthly_growth"_key}) || is_under(key, "events"_key) ||
         is_under(key, "recent_peaks"_key);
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
      Inputs inputs = pending_.empty() ? new_.inputs : inputs_of(state_.settings, state_.digest);
      inputs.inflows = inflows_as_of(old_.inputs.inflows, inputs.as_of);
      Cause& cause = causes.emplace_back(step_to(figures_of(inputs), before));
      cause.change = change_of(keys[0]);
      for (size_t i = 1; i < keys.size(); ++i) cause.with.push_back(change_of(keys[i]));
    }
    if (!old_.inputs.inflows.empty() || !new_.inputs.inflows.empty()) {
      Cause cause = step_to(figures_of(new_.inputs), before);
      cause.change = {kFailoverCause, inflows_value(old_.inputs.inflows), inflows_value(new_.inputs.inflows)};
      if (moves_anything(cause) || cause.change.old_value != cause.change.new_value) causes.push_back(cause);
    }

    const Cause rest = difference(before, new_result);
    tool = {"",
            {kToolCause},
            {},
            plus(tool.replicas, rest.replicas),
            plus(tool.gpus, rest.gpus),
            in_cents(plus(tool.cost_per_month, rest.cost_per_month)),
            tool.payments};
    for (const auto part : kPayments) tool.payments.*part = in_cents(plus(tool.payments.*part, rest.payments.*part));
    if (moves_anything(tool)) causes.push_back(tool);
    return causes;
  }

 private:
  /// A plan has one date, so the other pools move with it.
  static std::vector<Inflow> inflows_as_of(std::vector<Inflow> inflows, MaybeDate as_of) {
    for (Inflow& inflow : inflows) {
      const auto sender = as_sender(*inflow.from);
      if (as_of) sender->as_of = as_of;
      inflow.from = sender;
    }
    return inflows;
  }

  /// Moves `before` on. A payment that is unknown on the way is counted in the step that makes it known again.
  static Cause step_to(const Recorded& after, Recorded& before) {
    Cause cause = difference(before, after);
    const Payments known = before.payments;
    before = after;
    for (const auto part : kPayments) before.payments.*part = either(after.payments.*part, known.*part);
    return cause;
  }

  struct State {
    Settings settings;
    EvidenceDigest digest;
  };

  static Cause difference(const Recorded& before, const Recorded& after) {
    const auto moved = [](Maybe from, Maybe to) { return in_cents(minus(in_cents(to), in_cents(from))); };
    Cause cause{.replicas = minus(after.replicas, before.replicas),
                .gpus = minus(after.gpus, before.gpus),
                .cost_per_month = moved(before.cost_per_month, after.cost_per_month)};
    for (const auto part : kPayments) cause.payments.*part = moved(before.payments.*part, after.payments.*part);
    return cause;
  }

  [[nodiscard]] KeyChange change_of(const std::string& key) const {
    return KeyChange::of(key, old_.settings, new_.settings);
  }

  [[nodiscard]] bool evidence_changed(const std::string& from) const {
    const EvidenceDigest& a = old_.digest;
    const EvidenceDigest& b = new_.digest;
    if (!same_value(find_setting(old_.settings, from), find_setting(new_.settings, from))) return true;
    if (from == "traffic.from"_key) return a.series != b.series || a.coarse != b.coarse;
    if (from == "model.from"_key) return a.shape && b.shape && *a.shape != *b.shape;
    return from == "capacity.from"_key && a.sweep != b.sweep;
  }

  /// The key to blame for other values from the evidence that `from` names. Where it names the same files as before,
  /// that is the first edit to how they are read.
  [[nodiscard]] std::string cause_of_reading(const std::string& from) const {
    const Setting* files = find_setting(new_.settings, from);
    if (files == nullptr || !same_value(find_setting(old_.settings, from), files)) return from;
    if (from == "capacity.from"_key && evidence_changed(from) &&
        map_of(old_.settings, "capacity.where"_key) == map_of(new_.settings, "capacity.where"_key))
      return from;
    const auto edit = std::ranges::find_if(edited_, [&](const std::string& key) { return steers_reading(key, from); });
    if (edit != edited_.end()) return *edit;
    const auto growth = std::ranges::find_if(edited_, steers_growth);
    return from == "traffic.from"_key && !evidence_changed(from) && growth != edited_.end() ? *growth : from;
  }

  /// The key that names the step which `key` belongs to.
  [[nodiscard]] std::string leader_of(const std::string& key) const {
    const Setting* before = find_setting(old_.settings, key);
    const Setting* after = find_setting(new_.settings, key);
    const auto read = [](const Setting* one) { return one != nullptr && one->from_evidence(); };
    const auto typed = [](const Setting* one) { return one != nullptr && one->is_typed(); };
    // A holding that comes or goes is one step.
    if (is_under(key, "fleet.holdings"_key)) {
      std::string count = fmt::format("fleet.holdings.{}.replicas", split(key, '.')[2]);
      if (old_.settings.contains(count) != new_.settings.contains(count)) return count;
    }
    const std::string from = evidence_key_for(key, new_.settings);
    if ((read(before) || read(after)) && (evidence_changed(from) || (!typed(before) && !typed(after)))) {
      if (after != nullptr || rivals_of(key, new_.settings).empty()) return cause_of_reading(from);
    }
    for (const std::string files : {"traffic.from"_key, "capacity.from"_key}) {
      if ((key == files || steers_reading(key, files)) && cause_of_reading(files) != files)
        return cause_of_reading(files);
    }
    if (const Strings rivals = rivals_of(key, new_.settings); after == nullptr && !rivals.empty())
      return leader_of(rivals[0]);
    return key;
  }

  void group_changes() {
    Settings all = new_.settings;
    all.insert(old_.settings.begin(), old_.settings.end());
    const Strings all_keys = ordered_keys(all);
    std::ranges::copy_if(all_keys, std::back_inserter(edited_), [&](const std::string& key) {
      const Setting* before = find_setting(old_.settings, key);
      const Setting* after = find_setting(new_.settings, key);
      return !same_value(before, after) &&
             ((before != nullptr && before->is_typed()) || (after != nullptr && after->is_typed()));
    });
    for (const std::string& key : all_keys) {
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
      if (key == "traffic.from"_key) {
        state.digest.coarse = new_.digest.coarse;
        state.digest.windows = new_.digest.windows;
      }
      if (key == "capacity.from"_key) state.digest.replayed_windows = new_.digest.replayed_windows;
      if (key == "model.from"_key) state.digest.shape = new_.digest.shape;
    }
    return state;
  }

  [[nodiscard]] bool stands_alone(const State& state) const {
    const Inputs inputs = inputs_of(state.settings, state.digest);
    return problems_of(state.settings, inputs, {}).empty() && (!both_sized_ || evaluate_size(inputs).sizing);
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
  Strings edited_;  ///< the typed keys that differ
  std::vector<KeyGroup> pending_;
  bool both_sized_ = evaluate_size(old_.inputs).sizing && evaluate_size(new_.inputs).sizing;
};

}  // namespace

KeyChange KeyChange::of(const std::string& key, const Settings& before, const Settings& after) {
  const auto value = [&](const Settings& settings) {
    return settings.contains(key) ? std::optional(settings.at(key).value) : std::nullopt;
  };
  return {key, value(before), value(after)};
}

Maybe in_cents(Maybe amount) { return amount ? Maybe(std::round(*amount * 100) / 100) : std::nullopt; }

bool is_plan_wide(const std::string& key) { return has_trait(key, kAboutThePlan); }

std::vector<Cause> causes_of(const Resolved& old_plan, const Recorded& old_result, const Resolved& new_plan,
                             const Recorded& new_result) {
  return Stepper(old_plan, new_plan).steps(old_result, new_result);
}

}  // namespace capplan
