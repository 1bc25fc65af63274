#include "capplan/whatif/risk.h"

#include <functional>
#include <limits>

#include "capplan/sizing/forecast.h"
#include "capplan/util/histogram.h"
#include "whatif/normal_points.h"
#include "whatif/uncertain_inputs.h"

// The draws count replicas in one of two ways. Where the fleet is only a count, they are its whole size. Where holdings
// have terms of their own, the holdings stay as they are and the replicas are those to order beside them.

namespace capplan {
namespace {

/// What the inputs of one draw need. The defaults stand for a draw that no fleet can serve.
struct DrawnNeed {
  Count replicas = std::numeric_limits<Count>::max();
  double load = std::numeric_limits<double>::infinity();  ///< the same before rounding, to compare swings by
};

/// `bridges` are those that the plan signs, which every draw has.
DrawnNeed compute_drawn_need(const Inputs& inputs, const std::vector<Order>& bridges) {
  const DemandAndCapacity balance = compute_demand_and_capacity(inputs);
  if (!balance.replica_rate) return {};

  const Sizing sizing = size_fleet(inputs, balance);
  const double rate = balance.replica_rate->effective_rps();
  DrawnNeed need{.replicas = std::max(sizing.minimum, balance.failover_replicas().value_or(0)),
                 .load = sizing.horizon_rps / rate * sizing.after_failure / sizing.base};
  for (const Failover& failover : balance.failovers) {
    if (!failover.service.replica_rate) return {};
    need.load = std::max(need.load, failover.rps() / failover.service.replica_rate->effective_rps());
  }
  if (!inputs.fleet.has_own_terms()) return need;

  const FleetTimeline fleet = with_orders(FleetTimeline::of(inputs, balance), bridges);
  const Days days = days_to_cover(inputs);
  const double load_on_holdings = fleet.carries_without_failure(days.last) / rate;
  return {.replicas = fewest_to_add(fleet, RequiredCapacity(inputs, balance).needs(fleet, days)),
          .load = std::max(1.0, need.load - load_on_holdings)};
}

/// Returns the fleet that a draw's replicas stand for.
FleetTimeline build_drawn_fleet(const Inputs& inputs, const Result& base, Count replicas) {
  if (!inputs.fleet.has_own_terms()) return FleetTimeline::constant(inputs, base, replicas);
  return with_orders(FleetTimeline::of(inputs, base), {{.replicas = replicas}});
}

/// Returns the plan's own answer, counted as the draws count.
Count count_planned_replicas(const Inputs& inputs, const Result& base) {
  if (inputs.fleet.has_own_terms()) return base.order->lasting_to_sign().replicas;
  return base.sizing->replicas;
}

Maybe replicas_if_plannable(Count replicas) {
  if (replicas > kMaxReplicas) return std::nullopt;
  return replicas;
}

Maybe monthly_bill(const FleetTimeline& fleet, Count day) { return times(fleet.bill_per_hour(day), kHoursPerMonth); }

Swing measure_swing(const UncertainInput& input, const Inputs& inputs, const std::vector<Order>& bridges) {
  input.set(-kRangeEndDeviations);
  const DrawnNeed at_low = compute_drawn_need(inputs, bridges);
  input.set(kRangeEndDeviations);
  const DrawnNeed at_high = compute_drawn_need(inputs, bridges);
  input.set(0);

  Swing swing{.key = input.key,
              .low = input.low,
              .high = input.high,
              .fewest = replicas_if_plannable(std::min(at_low.replicas, at_high.replicas)),
              .most = replicas_if_plannable(std::max(at_low.replicas, at_high.replicas))};
  if (at_low.load != at_high.load) swing.ratio = std::max(at_low.load / at_high.load, at_high.load / at_low.load);
  return swing;
}

/// What all the draws came to.
struct Draws {
  std::vector<Count> replicas;  ///< that each draw needs, in rising order
  std::vector<double> costs;    ///< of the planned fleet's month; empty unless a price has a range
};

/// `ranges` point into `inputs`, which therefore changes with each draw.
Draws run_draws(const std::vector<UncertainInput>& ranges, const Inputs& inputs, const Result& base,
                const std::vector<Order>& bridges, Count horizon) {
  const Count planned = count_planned_replicas(inputs, base);
  const auto price_planned_fleet = [&] {
    if (!inputs.fleet.has_own_terms()) return cost_per_month(inputs.cost, base.sizing->gpus);
    return monthly_bill(build_drawn_fleet(inputs, base, planned), horizon);
  };
  const bool prices_vary = std::ranges::any_of(ranges, is_price, &UncertainInput::key);

  Draws draws;
  const NormalPoints points(ranges.size());
  for (size_t draw = 0; draw < NormalPoints::kCount; ++draw) {
    for (size_t i = 0; i < ranges.size(); ++i) ranges[i].set(points.at(draw, i));
    draws.replicas.push_back(compute_drawn_need(inputs, bridges).replicas);
    if (!prices_vary) continue;
    if (const Maybe cost = price_planned_fleet()) draws.costs.push_back(*cost);
  }
  std::ranges::sort(draws.replicas);
  return draws;
}

/// Returns the smallest fleet that is enough for this share of the draws, priced at the plan's own inputs.
ConfidenceLevel find_confidence_level(double share, const Draws& draws, const Inputs& inputs, const Result& base) {
  const Count replicas = draws.replicas[round_up(share * draws.replicas.size()) - 1];
  if (replicas > kMaxReplicas) return {.share = share};

  Count to_order = replicas;
  if (!inputs.fleet.has_own_terms()) {
    const Count owned = FleetTimeline::of(inputs, base).with_nodes_filled().owned();
    to_order = std::max<Count>(0, replicas - owned);
  }

  const FleetTimeline fleet = build_drawn_fleet(inputs, base, replicas);
  const Count horizon = horizon_day(inputs);
  return {.share = share,
          .replicas = fleet.in_service(horizon),
          .gpus = fleet.billed_gpus(horizon),
          .cost_per_month = monthly_bill(fleet, horizon),
          .replicas_to_order = to_order};
}

}  // namespace

bool is_price(const std::string& key) { return is_under(split_holding_key(key).inner, "cost"_key); }

std::optional<Risk> simulate_risk(const ResolvedConfig& resolved, const Result& base) {
  if (!base.sizing) return std::nullopt;
  const Inputs& planned = resolved.inputs;
  Inputs drawn = with_mix_measured_at(planned, planned);
  const UncertainInputs uncertain = bind_uncertain_inputs(resolved, drawn);
  if (uncertain.ranges.empty()) return std::nullopt;

  std::vector<Order> bridges = base.order->orders_to_sign();
  std::erase_if(bridges, [](const Order& order) { return !order.is_bridge(); });

  // One input at a time.
  Risk risk{.replaces_forecast_error = uncertain.replaces_forecast_error};
  for (const UncertainInput& input : uncertain.ranges) risk.swings.push_back(measure_swing(input, drawn, bridges));
  std::ranges::stable_sort(risk.swings, std::greater(), &Swing::ratio);

  // All inputs together.
  const Draws draws = run_draws(uncertain.ranges, drawn, base, bridges, horizon_day(planned));
  const auto first_too_large = std::ranges::upper_bound(draws.replicas, count_planned_replicas(planned, base));
  risk.chance_holds = static_cast<double>(first_too_large - draws.replicas.begin()) / draws.replicas.size();

  constexpr std::array kShares = {0.5, 0.9, 0.99};
  for (size_t i = 0; i < kShares.size(); ++i) risk.levels[i] = find_confidence_level(kShares[i], draws, planned, base);

  if (!draws.costs.empty()) {
    risk.cost_low = compute_quantile(draws.costs, 0.05);
    risk.cost_high = compute_quantile(draws.costs, 0.95);
  }
  return risk;
}

}  // namespace capplan
