#include "whatif/offers.h"

#include <algorithm>
#include <array>

namespace capplan {
namespace {

/// The figures that are summed when the offers of several pools are added.
constexpr std::array kSummedFigures = {&Offer::replicas,
                                       &Offer::gpus,
                                       &Offer::commitment,
                                       &Offer::spend,
                                       &Offer::cash,
                                       &Offer::committed_past_period,
                                       &Offer::compared_spend,
                                       &Offer::lasting_commitment,
                                       &Offer::gpu_cost_per_month};

bool has_unpriced_holding(const Inputs& inputs, const Result& result) {
  const FleetTimeline fleet = FleetTimeline::of(inputs, result);
  return std::ranges::any_of(fleet.holdings(), [](const Holding& holding) { return !holding.price.loaded; });
}

}  // namespace

void Offer::add(const Offer& other, bool counts_requests) {
  for (Maybe Offer::* figure : kSummedFigures) this->*figure = plus(this->*figure, other.*figure);
  if (counts_requests) good_requests = plus(good_requests, other.good_requests);

  arrives = std::max(arrives, other.arrives);
  term_months = std::max(term_months, other.term_months);
  is_purchase |= other.is_purchase;
  days_short = std::max(days_short, other.days_short);
}

Offer make_empty_offer() {
  Offer offer{.days_short = 0.0, .good_requests = 0.0};
  for (Maybe Offer::* figure : kSummedFigures) offer.*figure = 0.0;
  return offer;
}

Inputs build_offer_inputs(const ResolvedConfig& base, const ResolvedConfig& option) {
  Inputs inputs = option.inputs;
  if (!inputs.fleet.holds_any()) return inputs;

  // The option may change what is held, but what is held keeps the kind and the price of the pool's own keys.
  const Settings settings_of_purchase = replace_fleet(base.settings, option.settings);
  inputs.fleet.bought_as = std::make_shared<Inputs>(build_inputs(settings_of_purchase, base.digest));
  inputs.fleet.holdings = inputs.fleet.bought_as->fleet.holdings;
  return inputs;
}

Offer summarize_offer(const Inputs& inputs, const PoolEvaluation& pool) {
  if (!pool.result.order) return {};
  const OrderSum to_sign = pool.result.order->to_sign();
  const OrderSum lasting = pool.result.order->lasting_to_sign();
  const Prices& prices = inputs.cost;
  Offer offer{.replicas = to_sign.replicas,
              .gpus = to_sign.gpus,
              .arrives = arrival_if_placed_today(inputs, to_sign),
              .commitment = to_sign.commitment,
              .term_months = prices.term_months,
              .lasting_commitment = lasting.commitment,
              .gpu_cost_per_month = times(lasting.gpus * kHoursPerMonth, prices.hourly())};
  offer.is_purchase = prices.purchase.per_gpu.has_value();
  if (offer.is_purchase) offer.term_months = prices.purchase.life_months;

  if (pool.schedule) {
    offer.spend = pool.schedule->spend.total;
    offer.cash = pool.schedule->spend.cash;
    offer.committed_past_period = pool.schedule->committed_past_period;
  }

  // A plan without a date shows no spend, but its offers are still compared over an ordinary year.
  const FleetSchedule schedule =
      pool.schedule || pool.undated_schedule ? pool.any_schedule() : build_schedule(inputs, pool.result);
  offer.compared_spend = schedule.spend.total;
  if (has_unpriced_holding(inputs, pool.result)) offer.compared_spend = schedule.spend.on_orders;
  offer.good_requests = schedule.spend.good_requests;
  offer.days_short = schedule.days_short();
  return offer;
}

}  // namespace capplan
