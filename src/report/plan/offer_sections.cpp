// The sections that compare a plan's options. For a pool that holds nothing, each option is a whole fleet. For one
// that holds something, each is an offer for the next GPUs.
#include <fmt/format.h>

#include "capplan/diff/causes.h"
#include "report/plan/sections.h"

namespace capplan::section {
namespace {

std::string format_count_or_blank(Maybe count) { return count ? show::count(count) : ""; }

/// Returns the months after which an offer with another term pays off, or "" for any other offer.
std::string format_break_even_months(const Offer& offer, const std::string& ruled_out) {
  if (ruled_out != kOtherTerm || !offer.break_even_months) return "";
  return show::number(offer.break_even_months, 3);
}

void add_offers_table(Document& document, const std::vector<PlanOffer>& offers, const std::string& currency) {
  const auto money = [&](Maybe amount) { return amount ? show::money(amount, currency) : ""; };
  Table table{{">Rank", "Offer", ">GPUs to order", "Earliest arrival", ">Commitment", ">Total spend",
               ">Per 1,000 requests", ">Owed after the period", ">Break-even months", ">Days too small"}};
  List notes;
  bool does_an_offer_win = false;
  for (const PlanOffer* candidate : in_rank_order(offers)) {
    const Offer& offer = candidate->offer;
    const std::string days_short = offer.days_short > 0.0 ? show::count(offer.days_short) : "";
    table.add({format_count_or_blank(candidate->rank), candidate->name, format_count_or_blank(offer.gpus),
               format_date_or_blank(offer.arrives), money(offer.commitment), money(offer.spend),
               money(offer.per_1k_good_requests()), money(offer.committed_past_period),
               format_break_even_months(offer, candidate->ruled_out), days_short});

    if (!candidate->ruled_out.empty()) {
      notes.items.push_back(say("{} is not ranked: {}.", candidate->name, candidate->ruled_out));
    }
    if (round_to_cents(offer.cash) != round_to_cents(offer.spend)) {
      notes.items.push_back(
          say("{} takes {} in cash within the period. The amount shown as owed has been paid by then, but not yet "
              "depreciated.",
              candidate->name, money(offer.cash)));
    }
    if (candidate->rank == 1.0 && !candidate->own) does_an_offer_win = true;
  }

  document.table(table);
  if (!notes.items.empty()) document.add(std::move(notes));
  if (does_an_offer_win) {
    document.paragraph(
        "To take an offer, move its keys into the plan. First list the GPUs that you already have in fleet.holdings, "
        "with their own GPU type, capacity and price, so that the offer's keys do not change them.");
  }
}

Table make_whole_fleet_options_table(const Ranking& ranking, const std::string& currency) {
  Table table{{">Rank", "Option", "Replica", ">Replicas", ">GPUs", ">Cost per month", ">Per 1,000 requests",
               ">Commitment", ">Break-even months", "Why it is not ranked"}};
  for (const Candidate* option : in_rank_order(ranking.candidates)) {
    const Result& result = option->result;
    const auto if_sized = [&](const std::string& text) { return result.sizing ? qualify_simulated(text, result) : ""; };
    std::string replicas = show::count(result.replicas());
    if (result.capacity.is_estimate()) replicas += " (estimate)";

    table.add({format_count_or_blank(option->rank), option->name,
               format_replica_hardware(option->inputs.replica.size(), option->inputs.replica.gpu), if_sized(replicas),
               if_sized(show::count(result.gpus())), if_sized(show::money(result.cost.loaded.per_month, currency)),
               if_sized(show::money(result.cost.loaded.per_1k_good_requests, currency)),
               if_sized(show::money(option->offer.commitment, currency)),
               format_break_even_months(option->offer, option->ruled_out), option->ruled_out});
  }
  return table;
}

/// Says at which price the second option would win. The price of an offer that orders nothing does not matter.
Text describe_runner_up(const Ranking& ranking, const std::string& currency) {
  const Candidate* second = ranking.ranked(2);
  if (second == nullptr) return {};
  if (ranking.as_offers && second->offer.gpus.value_or(0) == 0) return {};

  const std::string name = second->own ? "the plan as it stands" : second->name;
  if (!ranking.break_even_gpu_hour) return say("The runner-up, {}, would not win even with free GPUs.", name);
  return say("The runner-up, {}, would win at a price below {} per GPU-hour. Its price is {}.", name,
             show::money(ranking.break_even_gpu_hour, currency), show::money(second->inputs.cost.hourly(), currency));
}

Text explain_ranking(const PoolResult& pool) {
  const Ranking& ranking = pool.options;
  if (ranking.ranked(1) == nullptr) return "None of the options can be ranked.";

  Text text = "The options are ranked by their cost, because the number of requests is unknown.";
  if (ranking.by_good_request) text = "The options are ranked by their cost per request that is served on time.";
  if (ranking.as_offers && !pool.inputs().as_of) {
    text += say("That cost is for the coming months. Add `as_of` to see the total spend.");
  }
  return text += describe_runner_up(ranking, pool.inputs().cost.currency);
}

}  // namespace

std::vector<PlanOffer> list_pool_offers(const Ranking& ranking) {
  std::vector<PlanOffer> offers;
  offers.reserve(ranking.candidates.size());
  for (const Candidate& option : ranking.candidates) {
    offers.push_back({option.name, option.own, option.offer, option.rank, option.ruled_out});
  }
  return offers;
}

void add_options_section(Document& document, const PoolResult& pool) {
  const Ranking& ranking = pool.options;
  if (ranking.candidates.empty()) return;

  const std::string& currency = pool.inputs().cost.currency;
  document.heading("Options");
  if (ranking.as_offers) {
    document.paragraph(
        "Each option is an offer for the next GPUs, which are ordered when they are due. The GPUs that you have keep "
        "their price. The earliest arrival is for an order that is placed today.");
    add_offers_table(document, list_pool_offers(ranking), currency);
  } else {
    document.table(make_whole_fleet_options_table(ranking, currency));
  }
  document.paragraph(explain_ranking(pool));
}

void add_all_offers_section(Document& document, const PlanResult& plan) {
  if (plan.offers.empty()) return;

  document.heading(plan.clusters.empty() ? "Offers for all pools" : "Offers for the whole plan");
  add_offers_table(document, plan.offers, plan.plan.currency);
  document.paragraph(
      "Each row takes an offer in every pool that has it. The offers are ranked by their cost per request that is "
      "served on time. The earliest arrival is for an order that is placed today.");
}

}  // namespace capplan::section
