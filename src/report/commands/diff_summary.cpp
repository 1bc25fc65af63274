// The sentences at the top of a diff's report: how the fleet and the money change.
#include <fmt/format.h>

#include <cmath>
#include <map>

#include "capplan/plan/clusters.h"
#include "capplan/plan/keys/values.h"
#include "capplan/plan/plan_file.h"
#include "capplan/report/phrases.h"
#include "capplan/util/encoding.h"
#include "report/commands/diff_parts.h"

namespace capplan::diff_parts {
namespace {

bool has_moved(const ComparedTotal& amount) { return amount.change().value_or(0) != 0; }

std::string format_gpu_change(double gpus) {
  if (gpus == 0) return "The same number of GPUs";
  return show::signed_count(gpus) + (std::abs(gpus) == 1 ? " GPU" : " GPUs");
}

/// Returns a clause, with a comma before it, for each amount that has moved.
std::string format_money_changes(const Diff& diff) {
  std::string text;
  const auto add_if_moved = [&](const ComparedTotal& amount, std::string_view what) {
    if (has_moved(amount)) text += fmt::format(", {} {}", show::signed_money(amount.change(), diff.currency), what);
  };
  add_if_moved(diff.cost_per_month, "per month");
  add_if_moved(diff.commitment, "committed");

  // The other amounts usually follow from those two, so they are named only if the monthly cost does not change.
  if (!has_moved(diff.cost_per_month)) {
    add_if_moved(diff.bill_per_month, "on today's bill");
    add_if_moved(diff.spend, "in the period's spend");
    add_if_moved(diff.next_commitment, "in the next forecast order");
  }

  const bool is_priced = diff.cost_per_month.change().has_value();
  if (is_priced && text.empty()) return ", the same cost";
  return text;
}

std::string describe_weakening_edit(const KeyChange& change) {
  const std::string old_value = format_side(change, change.old_value);
  if (!change.new_value) return fmt::format("{} (previously {}) is removed", change.key, old_value);
  return fmt::format("{} goes from {} to {}", change.key, old_value, format_side(change, change.new_value));
}

/// Names the edits after which the plan promises less. Pools with the same edit share a mention.
Text describe_weakened_promises(const Diff& diff) {
  constexpr size_t kMostEdits = 12;
  constexpr size_t kMostPools = 3;
  if (diff.weakened.empty()) return {};

  Strings edits;
  std::map<std::string, Strings> pools_by_edit;
  for (const auto& [pool, change] : diff.weakened) {
    const std::string edit = describe_weakening_edit(change);
    if (!pools_by_edit.contains(edit)) edits.push_back(edit);
    pools_by_edit[edit].push_back(pool);
  }
  if (diff.has_pools) {
    for (std::string& edit : edits) edit += fmt::format(" ({})", format_short_list(pools_by_edit[edit], kMostPools));
  }
  return say("**The plan now promises less**: {}.", format_short_list(edits, kMostEdits));
}

Text describe_moved_amounts(const Diff& diff) {
  Text text;
  const auto add = [&](std::string_view pattern, const ComparedTotal& amount) {
    text += say(pattern, show::money(amount.old_value, diff.currency), show::money(amount.new_value, diff.currency));
  };
  const auto add_if_moved = [&](std::string_view pattern, const ComparedTotal& amount) {
    if (has_moved(amount)) add(pattern, amount);
  };

  add_if_moved("The monthly cost of the planned fleet goes from {} to {}.", diff.cost_per_month);
  add_if_moved("**The commitment goes from {} to {}.**", diff.commitment);
  const bool is_known_on_one_side = diff.commitment.old_value.has_value() != diff.commitment.new_value.has_value();
  if (is_known_on_one_side && !diff.currency_changed) {
    add("The commitment was {} and is now {}. It is known only with a price and `cost.term_months`.", diff.commitment);
  }
  add_if_moved("The commitment of the next forecast order goes from {} to {}.", diff.next_commitment);
  add_if_moved("Today's monthly bill goes from {} to {}.", diff.bill_per_month);
  add_if_moved("The total spend over the budget period goes from {} to {}.", diff.spend);
  return text;
}

/// Says how large the new plan would be with the capacity derated from the old request lengths, if that is larger.
Text describe_size_from_old_mix(const Diff& diff) {
  if (diff.gpus_at_measured_mix <= diff.gpus.new_value) return {};

  std::string cost;
  if (diff.cost_at_measured_mix) {
    cost = fmt::format(" for {} per month", show::money(diff.cost_at_measured_mix, diff.currency));
  }
  return say(
      "If the capacity is lowered to allow for the new request lengths and cache hit rate, the plan needs **{}{}**.",
      show::plural(diff.gpus_at_measured_mix, "GPU"), cost);
}

}  // namespace

std::string format_side(const KeyChange& change, const std::optional<Value>& value) {
  constexpr size_t kLongestValue = 120;
  if (change.key == kToolCause) return "";
  const bool is_whole_cluster = change.key == "clusters."_key + find_cluster_name(change.key);
  if (is_under(change.key, kPools) || is_whole_cluster) return value ? "present" : "absent";
  if (change.key == kFailoverCause) {
    if (!change.old_value && !change.new_value) return "";
    if (!value) return "none";
    return truncate_text(std::get<std::string>(*value), kLongestValue);
  }
  if (!value) return "not set";
  return truncate_text(show_value(change.key, *value), kLongestValue);
}

std::string describe_change(const Diff& diff) {
  if (!diff.changed()) return "No changes";
  if (!diff.gpus.new_value) return "The new plan cannot be sized";
  if (!diff.gpus.old_value) {
    return "The plan can now be sized: " + format_fleet(diff.replicas.new_value, diff.gpus.new_value);
  }

  std::string text = format_gpu_change(*diff.gpus.change()) + format_money_changes(diff);
  if (diff.cost_is_unproven || diff.gpus_at_measured_mix) return text + ", but the capacity was not measured again";
  if (diff.is_extrapolated) return text + ", based on a rough simulation that goes beyond what was measured";
  if (diff.is_simulated) return text + ", based on a simulation";
  return text;
}

std::vector<Text> summarize_diff(const Diff& diff, const std::string& breach) {
  Text text = say("**{}.**", describe_change(diff));
  if (!diff.changed()) {
    text += say("Both plans have the same {} and results.", show::plural(diff.unchanged_inputs, "input"));
    return {text};
  }

  text += describe_weakened_promises(diff);
  if (has_moved(diff.gpus)) {
    text += say("The fleet goes from {} to {}.", format_fleet(diff.replicas.old_value, diff.gpus.old_value),
                format_fleet(diff.replicas.new_value, diff.gpus.new_value));
  }
  text += describe_moved_amounts(diff);
  text += describe_size_from_old_mix(diff);
  if (diff.freed_gpus > 0) {
    text +=
        say("The GPUs that are no longer needed include {} already in service. That frees capacity, but it only saves "
            "money if you can return GPUs.",
            show::count(diff.freed_gpus));
  }

  if (breach.empty()) return {text};
  return {text, say("**This change fails the cost limit**: {}.", breach)};
}

}  // namespace capplan::diff_parts
