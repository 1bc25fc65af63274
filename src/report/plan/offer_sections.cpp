// Options as offers for the next GPUs.
#include <fmt/format.h>

#include "capplan/diff/causes.h"
#include "capplan/report/phrases.h"
#include "capplan/util/show.h"
#include "report/plan/sections.h"

namespace capplan::section {
namespace {

/// The ranked ones first.
std::vector<PlanOffer> by_rank(std::vector<PlanOffer> offers) {
  std::ranges::stable_sort(offers, {}, [](const PlanOffer& one) { return one.rank.value_or(1e9); });
  return offers;
}

std::vector<PlanOffer> offers_of(const Ranking& ranking) {
  std::vector<PlanOffer> offers;
  offers.reserve(ranking.candidates.size());
  for (const Candidate& one : ranking.candidates)
    offers.push_back({one.name, one.own, one.offer, one.rank, one.ruled_out});
  return offers;
}

void add_offers(Document& document, const std::vector<PlanOffer>& offers, const std::string& currency) {
  const auto money = [&](Maybe amount) { return amount ? show::money(amount, currency) : ""; };
  Table table{{">Rank", "Offer", ">GPUs to order", "Arrives", ">Commits", ">Spend", ">Per 1,000 good",
               ">Owed after the period", ">Break-even months", ">Days short"}};
  List remarks;
  for (const PlanOffer& one : by_rank(offers)) {
    const Offer& offer = one.offer;
    table.add({one.rank ? show::count(one.rank) : "", one.name, offer.gpus ? show::count(offer.gpus) : "",
               date_or_blank(offer.arrives), money(offer.commitment), money(offer.spend),
               money(offer.per_1k_good_requests()), money(offer.committed_past_period),
               break_even_text(offer, one.ruled_out), offer.days_short > 0.0 ? show::count(offer.days_short) : ""});
    if (!one.ruled_out.empty()) remarks.items.push_back(say("{} is not ranked: {}.", one.name, one.ruled_out));
    if (in_cents(offer.cash) != in_cents(offer.spend))
      remarks.items.push_back(
          say("{} takes {} in cash within the period. What it shows as owed is paid, and not yet written off.",
              one.name, money(offer.cash)));
  }
  document.table(table);
  if (!remarks.items.empty()) document.add(std::move(remarks));
  if (std::ranges::any_of(offers, [](const PlanOffer& one) { return one.rank == 1.0 && !one.own; }))
    document.paragraph(
        "Before you move an offer's keys into the plan, give what is held its own kind and price, as holdings.");
}

/// Offers with another term than the plan's are not ranked. The two that pay off soonest are named.
Text other_terms_text(std::vector<PlanOffer> offers) {
  constexpr size_t kMostNamed = 2;
  std::erase_if(offers, [](const PlanOffer& one) { return one.ruled_out != kOtherTerm; });
  if (offers.empty()) return {};
  std::ranges::stable_sort(offers, {}, [](const PlanOffer& one) { return one.offer.break_even_months.value_or(1e9); });
  Text text = "Offers with another term are not ranked.";
  for (size_t i = 0; i < std::min(offers.size(), kMostNamed); ++i) {
    if (const Offer& offer = offers[i].offer; offer.break_even_months > 0.0 && offer.term_months)
      text += say("The offer {} runs for {}, and pays off if you need its GPUs for more than {}.",
                  short_name(offers[i].name), show::plural(offer.term_months, "month"),
                  show::number(offer.break_even_months, 3));
  }
  return text;
}

Text winning_offer_text(const std::vector<PlanOffer>& offers, const std::string& currency) {
  const auto money = [&](Maybe amount) { return show::money(amount, currency); };
  const std::vector<PlanOffer> ranked = by_rank(offers);
  const PlanOffer& best = ranked[0];
  if (!best.rank) return {};
  const PlanOffer& own = offers.back();
  const PlanOffer& rival = best.own ? ranked[1] : own;
  const bool terms_differ = std::ranges::count(offers, kOtherTerm, &PlanOffer::ruled_out) > 0;
  if (best.own && terms_differ && !rival.rank) return {};
  const char* among = terms_differ ? " with the plan's term" : "";
  Text text = best.own ? say("No offer{} beats the plan as it stands.", among)
                       : say("**The offer {} ranks first{}.**", best.name,
                             terms_differ ? " of those with the plan's term" : "");
  const Maybe saving = minus(rival.offer.spend, best.offer.spend);
  if (best.own) {
    if (rival.rank && saving > 0.0) text += say("The next, {}, costs {} more.", rival.name, money(saving));
    return text;
  }
  if (saving) {
    text += say("With it the period costs {}, which is {} {} than as planned.", money(best.offer.spend),
                money(std::abs(*saving)), saving < 0.0 ? "more" : "less");
  }
  if (best.offer.commitment > 0.0) {
    text += say("It commits {}{}.", money(best.offer.commitment),
                best.offer.committed_past_period > 0.0
                    ? fmt::format(", and leaves {} owed after the period", money(best.offer.committed_past_period))
                    : "");
  }
  return text;
}

}  // namespace

Text choice_text(const PlanResult& plan) {
  const Ranking& first = plan.pools[0].options;
  const bool one_pool = plan.pools.size() == 1 && first.as_offers;
  const std::vector<PlanOffer> all = one_pool ? offers_of(first) : plan.offers;
  Text text = all.empty() ? Text() : winning_offer_text(all, plan.plan.currency);
  text += other_terms_text(plan.pools.size() == 1 ? offers_of(first) : plan.offers);
  const auto cheapest =
      std::ranges::min_element(plan.apis, {}, [](const ApiSpend& api) { return api.spend.value_or(1e300); });
  if (cheapest != plan.apis.end() && cheapest->spend && plan.totals.spend) {
    const ApiSpend& api = *cheapest;
    text += api.spend_in_place_of_orders ? say("With an API (`{}`) in place of any order, the period costs up to {}.",
                                               api.name, show::money(api.spend_in_place_of_orders, plan.plan.currency))
                                         : say("At an API (`{}`), all requests of the period would cost {}.", api.name,
                                               show::money(api.spend, plan.plan.currency));
  }
  return text;
}

std::string break_even_text(const Offer& offer, const std::string& ruled_out) {
  return ruled_out == kOtherTerm && offer.break_even_months ? show::number(offer.break_even_months, 3) : "";
}

void pool_offers(Document& document, const PoolResult& pool) {
  document.paragraph(
      "Each is an offer for the next GPUs, ordered when it is due. What is held keeps its price. Arrival is that of an "
      "order placed today.");
  add_offers(document, offers_of(pool.options), pool.inputs().cost.currency);
}

void offers(Document& document, const PlanResult& plan) {
  if (plan.offers.empty()) return;
  document.heading("Offers for all pools");
  add_offers(document, plan.offers, plan.plan.currency);
  document.paragraph(
      "Each offer is taken in every pool that has it, and ranks by its spend for each good request. Arrival is that of "
      "an order placed today.");
}

}  // namespace capplan::section
