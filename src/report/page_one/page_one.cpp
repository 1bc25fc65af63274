// The page that is signed. It should fit one sheet, so whatever can grow is cut to a length here, except the orders.
#include <fmt/format.h>

#include "capplan/diff/causes.h"
#include "capplan/util/encoding.h"
#include "report/plan/sections.h"

namespace capplan::section {
namespace {

constexpr size_t kMostPoolsOnPageOne = 6;

void add_money(Document& document, const PlanResult& plan) {
  const Totals& totals = plan.totals;
  if (!totals.cost_per_month && !totals.bill_per_month()) return;
  const auto money = [&](Maybe amount) { return show::money(amount, plan.plan.currency); };
  Figures figures{{{"Today's bill, a month", totals.any_in_service ? money(totals.bill_per_month()) : "no fleet"},
                   {"The planned month", money(totals.cost_per_month)}}};
  if (!totals.spend) {
    figures.named.emplace_back(plan.plan.as_of ? "The year's spend" : "A year at that rate",
                               money(plan.plan.as_of ? Maybe() : times(totals.cost_per_month, 12)));
  } else {
    figures.named.emplace_back("Spend in " + period_text(plan.plan.as_of, plan.spend_by_month.size()),
                               money(totals.spend));
    if (in_cents(totals.cash) != in_cents(totals.spend)) figures.named.emplace_back("In cash", money(totals.cash));
  }
  document.add(std::move(figures));
}

/// The step after the first that adds the most replicas; "" if none adds any.
std::string largest_step(const PoolResult& pool) {
  const std::vector<SizingStep>& steps = pool.explanation.steps;
  std::string name;
  double most = 0;
  for (size_t i = 1; i < steps.size(); ++i) {
    if (steps[i].replicas - steps[i - 1].replicas <= most) continue;
    most = steps[i].replicas - steps[i - 1].replicas;
    name = steps[i].name;
  }
  return clipped(name, 26);
}

/// Each of the pool's orders to sign, in GPUs.
std::string own_order_text(const PoolResult& pool) {
  Strings parts;
  for (const Order& order : pool.result.order->orders_to_sign()) {
    parts.push_back(fmt::format("{} {}{}{}", show::count(order.gpus), order.place_by && !order.due_now ? "by " : "",
                                due_text(order),
                                order.is_bridge() ? ", until " + show::date(order.bridges_until) : ""));
  }
  return parts.empty() ? "none" : join(parts, "; ");
}

Table steps_of_pools(const PlanResult& plan) {
  Table table{{"Pool", ">Peak / replica", "Largest margin", ">Replicas", ">GPUs",
               plan.is_provisional() ? "Provisional order" : "GPUs to order"}};
  for (const PoolResult* pool : pools_on_page_one(plan, true)) {
    const Result& result = pool->result;
    const std::string name = short_name(pool->resolved.name);
    const std::string peak = show::number(result.demand.peak_rps);
    if (!result.sizing) {
      table.add({name, peak + " / none", result.obstacle()});
      continue;
    }
    const std::string& gpu = pool->inputs().replica.gpu;
    table.add({name, fmt::format("{} / {}", peak, show::number(result.replica_rate->rate(), 3)), largest_step(*pool),
               fmt::format("{} → {}", show::count(result.sizing->base), show::count(result.replicas())),
               show::count(result.gpus()) + (gpu.empty() ? "" : " × " + clipped(gpu, 12)), own_order_text(*pool)});
  }
  return table;
}

void add_steps(Document& document, const PlanResult& plan) {
  constexpr size_t kLongestReason = 48;
  if (plan.pools.size() == 1 && !plan.pools[0].result.sizing) return;
  document.heading("From demand to GPUs");
  if (plan.pools.size() == 1) return document.table(steps_table(plan.pools[0], kLongestReason));
  document.table(steps_of_pools(plan));
  Text text = "Rates are in requests/s. Replicas are those for the peak alone, then with all margins.";
  if (pools_on_page_one(plan, true).size() < plan.pools.size())
    text += say("Of {}, these have the orders or the largest fleets.", show::plural(plan.pools.size(), "pool"));
  document.paragraph(text);
}

/// One row of the what-if tables, over all pools.
struct CostlyChange {
  std::string label;
  std::string input;
  double gpus = 0;
  Maybe cost = 0.0;
  bool has_no_size = false;
  bool is_open_ended = false;
  bool is_unbounded = false;  ///< an estimate without an upper end
  bool is_at_most = false;

  /// With `of_spend`, a change counts for what it would really add to the orders and the spend.
  void add(const SensitivityRow& row, const Result& base, bool of_spend) {
    if (label.empty()) label = clipped(row.label, 40);
    if (!row.is_scenario() && label != row.label)
      label = "Growth 30% faster";  // the only label with a pool's own figure
    input = row.is_scenario() ? row.id : row.input;
    gpus += (of_spend ? row.ordered_gpu_change : row.gpu_change).value_or(0);
    cost = plus(cost, of_spend ? row.spend_change : row.cost_change);
    has_no_size = has_no_size || !row.result.sizing;
    is_open_ended = is_open_ended || row.is_open_ended(base);
    is_unbounded = is_unbounded || row.result.capacity.is_upper_bound();
    is_at_most = is_at_most || row.low.gpus() < row.result.gpus();
  }
  [[nodiscard]] auto weight() const { return std::tuple(has_no_size, cost.value_or(0), gpus); }
  [[nodiscard]] Text text(const std::string& currency, const std::string& period) const {
    if (has_no_size) return say("{}: no fleet can be sized", label);
    const std::string amount = cost ? whole_change(cost, currency) + period : "+" + show::plural(gpus, "GPU");
    if (is_open_ended) return say("{}: {}", label, or_more(amount));
    if (is_unbounded) return say("{}: about {}", label, amount);
    return say("{}: {}{}", label, is_at_most ? "up to " : "", amount);
  }
};

void add_costliest_changes(Document& document, const PlanResult& plan) {
  constexpr size_t kShown = 3;
  if (!plan.totals.replicas) return;
  // A fleet that is held may already carry a change, so the planned month would overstate what it costs.
  const bool of_spend =
      std::ranges::any_of(plan.pools, [](const PoolResult& pool) { return pool.inputs().fleet.holds_any(); });
  const std::string period =
      of_spend ? " in " + show::plural(plan.pools[0].inputs().cost.budget_months, "month") : " a month";
  std::map<std::pair<bool, std::string>, CostlyChange> by_id;
  for (const PoolResult& pool : plan.pools) {
    for (const SensitivityRow& row : pool.sensitivity)
      by_id[{row.is_scenario(), row.id}].add(row, pool.result, of_spend);
  }
  std::vector<CostlyChange> changes;
  for (auto& [id, change] : by_id) {
    if (!plan.totals.cost_per_month) change.cost.reset();  // one pool's cost would outrank all pools' GPUs
    if (change.weight() > CostlyChange().weight()) changes.push_back(change);
  }
  std::ranges::stable_sort(changes, std::greater(), &CostlyChange::weight);
  List list;
  std::set<std::string> inputs;
  for (const CostlyChange& change : changes) {
    if (list.items.size() < kShown && inputs.insert(change.input).second)
      list.items.push_back(change.text(plan.plan.currency, period));
  }
  if (list.items.empty()) return;
  document.add(Heading{2, "What would cost most", true});
  document.add(std::move(list));
}

/// A pool's triggers in full, or the peak's of each of several.
void add_triggers(Document& document, const PlanResult& plan) {
  constexpr size_t kMostTriggers = 5;
  List list;
  Strings peaks;
  for (const PoolResult* pool : pools_on_page_one(plan)) {
    for (const Trigger& trigger : pool->triggers) {
      const std::string sides = trigger_text(trigger, [&](Maybe value) { return traffic_value(trigger.key, value); });
      if (sides.empty() || list.items.size() == kMostTriggers) continue;
      const bool is_past = trigger.planned && trigger.is_tripped_by(*trigger.planned);
      if (plan.pools.size() == 1) {
        list.items.push_back(say(is_past ? "{}: {} (**already** {})" : "{}: {} (planned {})",
                                 clipped(traffic_label(trigger.key), 40), sides,
                                 traffic_value(trigger.key, trigger.planned)));
      } else if (trigger.key == "traffic.peak_rps"_key) {
        peaks.push_back(
            fmt::format("{} in {}{}", sides, short_name(pool->resolved.name), is_past ? " (it already is)" : ""));
      }
    }
  }
  Text text =
      plan.plan.review ? say("Review on **{}**.", plan.plan.review->text()) : say("A review date needs `as_of`.");
  if (!peaks.empty())
    text += say("Plan again when the peak in requests/s is {}. The workings have triggers for lengths too.",
                listed(peaks, "or"));
  if (!list.items.empty()) text += "Plan again at any of these:";
  document.add(Heading{2, "When to plan again", true});
  document.paragraph(text);
  if (!list.items.empty()) document.add(std::move(list));
}

}  // namespace

std::string short_name(const std::string& pool) {
  constexpr size_t kKeptAtEachEnd = 12;  // names that are alike often differ at their ends
  if (pool.size() <= 2 * kKeptAtEachEnd + 1) return pool;
  return pool.substr(0, kKeptAtEachEnd) + "…" + pool.substr(pool.size() - kKeptAtEachEnd);
}

std::vector<const PoolResult*> pools_on_page_one(const PlanResult& plan, bool with_every_order) {
  std::vector<const PoolResult*> pools;
  pools.reserve(plan.pools.size());
  for (const PoolResult& pool : plan.pools) pools.push_back(&pool);
  if (pools.size() <= kMostPoolsOnPageOne) return pools;
  std::set<std::string> at_fault;
  for (const Finding& one : plan.findings) {
    if (one.withholds_order && one.variant.empty()) at_fault.insert(one.pool);
  }
  std::set<std::string> ordering;
  for (const PoolOrder& order : plan.orders) {
    if (order.to_sign) ordering.insert(order.pool);
  }
  std::ranges::stable_sort(pools, std::greater(), [&](const PoolResult* pool) {
    const std::string& name = pool->resolved.name;
    return std::tuple(ordering.contains(name), at_fault.contains(name), pool->result.gpus());
  });
  pools.resize(std::max(kMostPoolsOnPageOne, with_every_order ? ordering.size() : 0));
  return pools;
}

void page_one(Document& document, const PlanResult& plan) {
  document.summary = decision(plan);
  document.alarm = !obstacle_text(plan).empty();
  add_money(document, plan);
  grounds(document, plan);
  add_steps(document, plan);
  demand_against_capacity(document, plan);
  add_costliest_changes(document, plan);
  add_triggers(document, plan);
}

}  // namespace capplan::section
