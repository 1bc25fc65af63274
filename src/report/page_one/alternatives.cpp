// Page one's table of other ways to get the capacity: the plan's options, a hosted API, another rounding and another
// router. Each row compares one of them with the plan, and the recommendation above it stays the plan's own.
#include <fmt/format.h>

#include <limits>

#include "capplan/diff/causes.h"
#include "report/page_one/page_one.h"
#include "report/plan/sections.h"

namespace capplan::section {
namespace {

constexpr double kAfterAllOthers = std::numeric_limits<double>::infinity();

/// Returns, for example, "$405,646 less" for a change of −405,646.
std::string format_cost_difference(double change, const std::string& currency) {
  if (round_to_cents(change) == 0.0) return "the same";
  return fmt::format("{} {}", show::money(std::abs(change), currency), change < 0 ? "less" : "more");
}

/// Compares an offer with the plan's `own`, which has another term. The break-even is the months for which the plan's
/// own GPUs could be had for the offer's commitment, so over the offer's term it is also the ratio of their prices.
std::string compare_terms(const Offer& offer, const Offer& own) {
  const double price_ratio = *offer.break_even_months / *offer.term_months;
  std::string text =
      fmt::format("{} {} per month", show::percent(std::abs(price_ratio - 1), 2), price_ratio > 1 ? "more" : "less");
  const bool is_shorter = own.term_months && offer.term_months < own.term_months;
  if (price_ratio < 1 && !is_shorter)
    text = fmt::format("cheaper if needed for over {} months", show::number(offer.break_even_months, 3));
  return offer.is_purchase ? text + ", before running costs" : text;
}

/// Returns the options of a plan's only buyer, or the offers across several. The plan's own is the last.
std::vector<PlanOffer> list_plan_offers(const PlanResult& plan) {
  const std::vector<const PoolResult*> buyers = plan.buyers();
  return buyers.size() == 1 ? list_pool_offers(buyers[0]->options) : plan.offers;
}

class AlternativesTable {
 public:
  explicit AlternativesTable(const PlanResult& plan)
      : plan_(plan), currency_(plan.plan.currency), offers_(list_plan_offers(plan)) {
    const std::vector<const PoolResult*> buyers = plan.buyers();
    if (!plan.offers.empty() || buyers[0]->options.as_offers) {
      add_best_offer();
    } else {
      for (const PoolResult* buyer : buyers) add_best_whole_fleet_option(*buyer, buyers.size() > 1);
    }
    add_offers_with_other_terms();
    add_cheapest_api();
    add_rounding_once();
    add_better_router();
  }

  [[nodiscard]] const Table& table() const { return table_; }

 private:
  [[nodiscard]] std::string money(Maybe amount) const { return show::money(amount, currency_); }

  [[nodiscard]] std::string describe_total(const std::string& difference) const {
    return fmt::format("the {}-month total is {}", plan_.pools[0].inputs().cost.budget_months, difference);
  }

  /// Adds the best offer for the next GPUs, or the runner-up if the plan itself is best.
  void add_best_offer() {
    const std::vector<const PlanOffer*> ranked = in_rank_order(offers_);
    const auto best = std::ranges::find_if(ranked, [](const PlanOffer* one) { return one->rank && !one->own; });
    if (best == ranked.end()) return;

    const Offer& offer = (*best)->offer;
    std::string difference = "the total is unknown";
    if (const Maybe change = minus(offer.spend, offers_.back().offer.spend)) {
      difference = describe_total(format_cost_difference(*change, currency_));
    }
    Strings notes;
    if (const Maybe days = offers_.back().offer.days_short; offer.days_short < days) {
      notes.push_back(
          fmt::format("too small for {} instead of {}", show::plural(offer.days_short, "day"), show::count(days)));
    }
    if (offer.commitment > 0.0)
      notes.push_back(fmt::format("commits {} for {}", money(offer.commitment), show::plural(offer.gpus, "GPU")));
    const char* rank = (*best)->rank == 1.0 ? " (ranked first)" : "";
    table_.add({"Offer " + shorten_name((*best)->name) + rank, difference, join(notes, "; ")});
  }

  /// A pool that has no GPUs yet compares whole fleets. This adds the option that beats its plan, if one does.
  void add_best_whole_fleet_option(const PoolResult& pool, bool with_name) {
    constexpr size_t kMostRows = 2;
    const Candidate* best = pool.options.ranked(1);
    if (best == nullptr || best->own || table_.rows.size() == kMostRows) return;

    const Maybe cost = best->result.cost.loaded.per_month;
    std::string difference = money(cost) + " per month";
    if (const Maybe change = minus(cost, pool.result.cost.loaded.per_month)) {
      difference = format_cost_difference(*change, currency_) + " per month";
    }
    const std::string place = with_name ? " for " + shorten_name(pool.resolved.name) : "";
    table_.add({"Option " + shorten_name(best->name) + place, difference,
                "needs " + format_replica_hardware(*best->result.gpus(), shorten_gpu_name(best->inputs.replica.gpu))});
  }

  /// Offers with another term than the plan's cannot be ranked against it. This adds the two that pay off soonest.
  void add_offers_with_other_terms() {
    constexpr size_t kMostRows = 2;
    std::vector<PlanOffer> offers = offers_;
    std::erase_if(offers, [](const PlanOffer& one) {
      return one.ruled_out != kOtherTerm || !(one.offer.break_even_months > 0.0) || !one.offer.term_months;
    });
    std::ranges::stable_sort(offers, {}, [](const PlanOffer& one) { return one.offer.break_even_months; });
    offers.resize(std::min(offers.size(), kMostRows));

    for (const PlanOffer& one : offers) {
      const Offer& offer = one.offer;
      table_.add({"Offer " + shorten_name(one.name), compare_terms(offer, offers_.back().offer),
                  fmt::format("commits {} for {} over {}", money(offer.commitment), show::plural(offer.gpus, "GPU"),
                              show::plural(offer.term_months, "month"))});
    }
  }

  void add_cheapest_api() {
    const auto api = std::ranges::min_element(plan_.apis, {},
                                              [](const ApiSpend& one) { return one.spend.value_or(kAfterAllOthers); });
    if (api == plan_.apis.end() || !api->spend || !plan_.totals.spend) return;

    std::string label = fmt::format("A hosted API ({}) for all requests", shorten_name(api->name));
    std::string difference = format_cost_difference(*api->spend - *plan_.totals.spend, currency_);
    if (api->spend_in_place_of_orders && !plan_.orders.empty()) {
      // This spend is an upper bound.
      const double change = *api->spend_in_place_of_orders - *plan_.totals.spend;
      label = fmt::format("A hosted API ({}) and no orders", shorten_name(api->name));
      difference = format_cost_difference(change, currency_);
      if (round_to_cents(change) != 0.0) difference.insert(0, change < 0 ? "at least " : "up to ");
    }
    table_.add({label, describe_total(difference), "speed and quality are untested"});
  }

  /// Adds `factors.rounding: once` if it would make the orders smaller. It is left out while the order is withheld.
  void add_rounding_once() {
    if (!plan_.totals_rounded_once || plan_.is_provisional()) return;
    const Totals& smaller = *plan_.totals_rounded_once;
    if (!(smaller.gpus_to_order < plan_.totals.gpus_to_order)) return;

    std::string difference = fmt::format("{} instead of {}", show::plural(smaller.gpus_to_order, "GPU"),
                                         show::count(plan_.totals.gpus_to_order));
    if (const Maybe change = minus(smaller.commitment, plan_.totals.commitment)) {
      difference += ", committing " + format_cost_difference(*change, currency_);
    }
    // The next order may then come sooner, so the saving is that of the whole period where the plan has one.
    if (const Maybe change = minus(smaller.spend, plan_.totals.spend)) {
      difference += "; " + describe_total(format_cost_difference(*change, currency_));
    } else if (const Maybe monthly = minus(smaller.cost_per_month, plan_.totals.cost_per_month)) {
      difference += fmt::format(", for {} per month", format_cost_difference(*monthly, currency_));
    }
    table_.add({"A smaller order", difference,
                say("just meets the margins, and runs out sooner (plan setting `factors.rounding: once`)")});
  }

  /// Adds the router that would save the most GPUs in any pool, if one would save over 10% of that pool's.
  void add_better_router() {
    const PoolResult* pool = nullptr;
    const AlternativeRow* best = nullptr;
    double most_gpus_saved = 0;
    for (const PoolResult& candidate : plan_.pools) {
      const AlternativeRow* row = find_better_router(candidate.alternatives, candidate.result);
      if (row == nullptr || *candidate.result.gpus() - *row->result.gpus() <= most_gpus_saved) continue;
      most_gpus_saved = *candidate.result.gpus() - *row->result.gpus();
      pool = &candidate;
      best = row;
    }
    if (best == nullptr) return;

    std::string difference = show::plural(most_gpus_saved, "fewer GPU");
    if (const Maybe change = minus(best->result.cost.loaded.per_month, pool->result.cost.loaded.per_month)) {
      difference += fmt::format(", and {} per month", format_cost_difference(*change, currency_));
    }
    const std::string place = plan_.pools.size() > 1 ? " for " + shorten_name(pool->resolved.name) : "";
    table_.add({fmt::format("A {} router{}", best->alternative.label, place),
                qualify_simulated(difference, best->result), "simulated; measure it first"});
  }

  const PlanResult& plan_;
  const std::string& currency_;
  std::vector<PlanOffer> offers_;
  Table table_{{"Alternative", "Compared with this plan", "Note"}};
};

}  // namespace

Text point_to_better_offer(const PlanResult& plan) {
  const auto is_better = [](const PlanOffer& one) { return one.rank == 1.0 && !one.own; };
  if (std::ranges::none_of(list_plan_offers(plan), is_better)) return {};
  return "Before you sign, see the better offer under Alternatives.";
}

void add_alternatives(Document& document, const PlanResult& plan) {
  const AlternativesTable alternatives(plan);
  if (alternatives.table().rows.empty()) return;

  document.heading("Alternatives");
  document.table(alternatives.table());
  document.paragraph("These have not been rejected. If one suits you better, ask for a plan with it before you sign.");
}

}  // namespace capplan::section
