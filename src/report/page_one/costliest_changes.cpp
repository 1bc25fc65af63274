// The part of page one that names the changes of the inputs which would cost most.
#include <map>
#include <set>
#include <tuple>

#include "capplan/util/encoding.h"
#include "report/page_one/page_one.h"
#include "report/plan/sections.h"

namespace capplan::section {
namespace {

/// One row of the what-if tables, added up over all pools.
struct CostlyChange {
  std::string label;
  std::string input;  ///< what the row varies, so that one input is not named twice
  double gpus = 0;
  Maybe cost = 0.0;
  bool has_no_size = false;    ///< some pool cannot be sized after the change
  bool is_open_ended = false;  ///< the change itself makes the cost a lower bound
  bool is_unbounded = false;   ///< the cost is an estimate without an upper end
  bool is_at_most = false;     ///< the cost is the top of a range
  bool is_simulated = false;
  bool is_extrapolated = false;  ///< the simulation goes beyond what was probed

  /// Adds one pool's row. With `by_spend`, it counts for what it would really add to the orders and the spend.
  void add(const SensitivityRow& row, const Result& base, bool by_spend) {
    constexpr size_t kLongestLabel = 40;
    if (label.empty()) label = truncate_text(row.label, kLongestLabel);
    // The row for growth is the only built-in one whose label has a pool's own figure.
    if (!row.is_scenario() && label != row.label) label = "Growth 30% faster";
    input = row.is_scenario() ? row.id : row.input;

    if (by_spend) {
      gpus += row.ordered_gpu_change.value_or(0);
      cost = plus(cost, row.spend_change);
    } else {
      gpus += row.gpu_change.value_or(0);
      cost = plus(cost, row.cost_change);
    }
    has_no_size |= !row.result.sizing;
    is_open_ended |= row.is_open_ended(base);
    is_unbounded |= row.result.capacity.is_upper_bound();
    is_at_most |= has_size_range(row);
    if (const auto& simulated = row.result.capacity.simulated) {
      is_simulated = true;
      is_extrapolated |= simulated->is_extrapolated();
    }
  }

  /// Orders the changes. One that leaves no fleet at all is worse than any cost, and of two that cost the same,
  /// the one without an upper bound is worse.
  [[nodiscard]] std::tuple<bool, double, double, bool> weight() const {
    return {has_no_size, cost.value_or(0), gpus, is_open_ended};
  }
};

/// Returns the changes that cost anything, the costliest first.
std::vector<CostlyChange> rank_costly_changes(const PlanResult& plan, bool by_spend) {
  // A scenario may have the same id as a built-in row.
  std::map<std::pair<bool, std::string>, CostlyChange> changes_by_id;
  for (const PoolResult* buyer : plan.buyers()) {
    for (const SensitivityRow& row : buyer->sensitivity) {
      changes_by_id[{row.is_scenario(), row.id}].add(row, buyer->result, by_spend);
    }
  }

  std::vector<CostlyChange> changes;
  for (auto& [id, change] : changes_by_id) {
    // If only some pools have a price, the cost of one of them would outrank the GPUs of all.
    if (!plan.totals.cost_per_month) change.cost.reset();
    const bool costs_more = change.has_no_size || std::pair(change.cost.value_or(0), change.gpus) > std::pair(0.0, 0.0);
    if (costs_more) changes.push_back(change);
  }
  std::ranges::stable_sort(changes, std::greater(), &CostlyChange::weight);
  return changes;
}

Text describe_costly_change(const CostlyChange& change, const std::string& currency) {
  const char* method = change.is_simulated ? " (simulated)" : "";
  if (change.has_no_size) return say("{}: no fleet can be sized{}", change.label, method);

  std::string amount = "+" + show::plural(change.gpus, "GPU");
  if (change.cost == 0.0) amount += ", paid for later";
  if (change.cost && change.cost != 0.0) amount = format_whole_money_change(change.cost, currency);
  if (change.is_open_ended) return say("{}: at least {}", change.label, amount);
  if (change.is_unbounded) return say("{}: about {}", change.label, amount);
  if (change.is_at_most) return say("{}: up to {}", change.label, amount);
  if (change.is_extrapolated) return say("{}: roughly {} (simulated, beyond what was tested)", change.label, amount);
  return say("{}: {}{}", change.label, amount, method);
}

}  // namespace

void add_costliest_changes(Document& document, const PlanResult& plan) {
  constexpr size_t kChangesShown = 3;
  if (!plan.totals.replicas) return;

  // A fleet that is held may already carry a change, so the cost of the planned fleet would overstate what it costs.
  const bool by_spend =
      std::ranges::any_of(plan.buyers(), [](const PoolResult* buyer) { return buyer->inputs().fleet.holds_any(); });
  Text effect = say("In each of these cases, the **monthly cost** would rise:");
  if (by_spend) {
    effect = say("In each of these cases, the **{}-month total** would rise:",
                 show::count(plan.pools[0].inputs().cost.budget_months));
  }
  if (!plan.totals.cost_per_month) effect = "In each of these cases, the fleet would grow:";

  List list;
  std::set<std::string> named_inputs;
  for (const CostlyChange& change : rank_costly_changes(plan, by_spend)) {
    if (list.items.size() == kChangesShown) break;
    if (!named_inputs.insert(change.input).second) continue;
    list.items.push_back(describe_costly_change(change, plan.plan.currency));
  }
  if (list.items.empty()) return;

  document.add(Heading{.text = "If things go differently", .is_half = true});
  document.paragraph(effect);
  document.add(std::move(list));
}

}  // namespace capplan::section
