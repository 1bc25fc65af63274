#include "capplan/whatif/risk.h"

#include <fmt/format.h>
#include <functional>
#include <limits>

#include "capplan/plan/keys/values.h"
#include "capplan/sizing/forecast.h"
#include "capplan/util/histogram.h"
#include "whatif/normal_points.h"

namespace capplan {
namespace {

constexpr double kFifthPercentile = 1.6448536269514722;  // standard deviations from the median
constexpr Count kNoFleetHolds = std::numeric_limits<Count>::max();

/// An input with a range, and its places in the inputs that the draws change.
struct Uncertain {
  std::string key;
  const Field* field;
  std::vector<Target> targets;
  double value;
  double low;
  double high;

  void set(double deviations) const {
    double drawn = value + deviations / kFifthPercentile * (deviations < 0 ? value - low : high - value);
    const bool is_capacity = field->key.starts_with("capacity."_key) && (key.ends_with("rps") || key.ends_with("_tps"));
    if (is_capacity) drawn = std::max(drawn, low / 2);
    for (const Target& target : targets) assign(target, *field, clamp_to(*field, drawn));
  }
};

Uncertain uncertain_of(const std::string& name, const std::string& key, const Setting& setting, Inputs& inputs) {
  Strings names;
  const Field* field = find_field(key, &names);
  const double value = std::get<double>(setting.value);
  return {
      name, field, {field->target(inputs, names)}, value, setting.low.value_or(value), setting.high.value_or(value)};
}

/// Replaces the inputs behind `shared` with a copy that draws may change.
Inputs& own_copy(std::shared_ptr<const Inputs>& shared) {
  const auto copy = std::make_shared<Inputs>(*shared);
  shared = copy;
  return *copy;
}

std::vector<Uncertain> uncertain_inputs(const Settings& settings, Inputs& inputs) {
  Settings ranged;
  std::ranges::copy_if(settings, std::inserter(ranged, ranged.end()),
                       [](const auto& entry) { return entry.second.has_range(); });
  std::vector<Uncertain> all;
  Named<Inputs*> overlays;
  for (const std::string& key : ordered_keys(ranged)) {
    const auto [prefix, inner] = held_key(key);
    Inputs*& owner = overlays[prefix];
    if (owner == nullptr)
      owner = prefix.empty() ? &inputs : &own_copy(inputs.fleet.holdings.at(held_key(key).holding()).overlay);
    all.push_back(uncertain_of(key, inner, ranged.at(key), *owner));
  }
  return all;
}

bool moves_the_peak(const Uncertain& one, const Inputs& inputs) {
  one.set(-kFifthPercentile);
  const double low = demand_of(inputs.traffic).peak_rps;
  one.set(kFifthPercentile);
  const double high = demand_of(inputs.traffic).peak_rps;
  one.set(0);
  return low != high;
}

/// A range of demand takes the place of the forecast error. Returns whether there is one.
bool replace_forecast_error(std::vector<Uncertain>& uncertain, Inputs& inputs) {
  if (std::ranges::none_of(uncertain, [&](const Uncertain& one) { return moves_the_peak(one, inputs); })) return false;
  std::erase_if(uncertain, [](const Uncertain& one) { return one.field->key == "factors.forecast_error"_key; });
  inputs.factors.forecast_error = 0;
  return true;
}

/// Adds the ranges of demand in a pool that fails over to this one. A range that both take from the top level is one
/// doubt, and is drawn once.
void add_sender(std::vector<Uncertain>& all, const Settings& own, Inflow& inflow, const Settings& sender) {
  Inputs& from = own_copy(inflow.from);
  std::vector<Uncertain> theirs = uncertain_inputs(sender, from);
  replace_forecast_error(theirs, from);
  for (Uncertain& one : theirs) {
    const auto same = std::ranges::find(all, one.key, &Uncertain::key);
    if (same != all.end() && own.at(one.key).from.tier == kPlanTier && sender.at(one.key).from.tier == kPlanTier) {
      same->targets.push_back(one.targets[0]);
    } else {
      one.key = fmt::format("pools.{}.{}", inflow.pool, one.key);
      all.push_back(std::move(one));
    }
  }
}

/// What one draw takes: the fewest replicas that keep the promise, or with holdings the fewest to add.
struct Drawn {
  Count replicas = kNoFleetHolds;
  double load = std::numeric_limits<double>::infinity();
};

/// `bridges` are those that the plan signs, which every draw has.
Drawn need_of(const Inputs& inputs, const std::vector<Order>& bridges) {
  const DemandAndCapacity balance = demand_and_capacity_of(inputs);
  if (!balance.replica_rate) return {};
  const Sizing sizing = sizing_of(inputs, balance);
  const double rate = balance.replica_rate->effective_rps();
  Drawn drawn{std::max(sizing.minimum, balance.failover_replicas().value_or(0)),
              sizing.horizon_rps / rate * sizing.after_failure / sizing.base};
  for (const Failover& failover : balance.failovers) {
    if (!failover.service.replica_rate) return {};
    drawn.load = std::max(drawn.load, failover.rps() / failover.service.replica_rate->effective_rps());
  }
  if (!inputs.fleet.has_own_terms()) return drawn;
  const FleetTimeline held = with_orders(FleetTimeline::of(inputs, balance), bridges);
  const Days days = days_to_cover(inputs);
  drawn.replicas = fewest_to_add(held, Promise(inputs, balance).needs(held, days));
  drawn.load = std::max(1.0, drawn.load - held.carries_unharmed(days.last) / rate);
  return drawn;
}

/// The fleet that a draw's replicas stand for.
FleetTimeline fleet_with(const Inputs& inputs, const Result& base, Count replicas) {
  if (!inputs.fleet.has_own_terms()) return FleetTimeline::constant(inputs, base, replicas);
  return with_orders(FleetTimeline::of(inputs, base), {{.replicas = replicas}});
}

Maybe known_replicas(Count replicas) { return replicas > kMaxReplicas ? std::nullopt : Maybe(replicas); }

Swing swing_of(const Uncertain& one, const Inputs& inputs, const std::vector<Order>& bridges) {
  one.set(-kFifthPercentile);
  const Drawn low = need_of(inputs, bridges);
  one.set(kFifthPercentile);
  const Drawn high = need_of(inputs, bridges);
  one.set(0);
  const double ratio = low.load == high.load ? 1 : std::max(low.load / high.load, high.load / low.load);
  return {one.key,
          one.low,
          one.high,
          known_replicas(std::min(low.replicas, high.replicas)),
          known_replicas(std::max(low.replicas, high.replicas)),
          ratio};
}

}  // namespace

bool is_price(const std::string& key) { return is_under(held_key(key).inner, "cost"_key); }

std::optional<Risk> risk_of(const Resolved& resolved, const Result& base) {
  if (!base.sizing) return std::nullopt;
  Inputs inputs = with_mix_measured_at(resolved.inputs, resolved.inputs);
  std::vector<Uncertain> uncertain = uncertain_inputs(resolved.settings, inputs);
  Risk risk{.replaces_forecast_error = replace_forecast_error(uncertain, inputs)};
  for (Inflow& inflow : inputs.inflows)
    add_sender(uncertain, resolved.settings, inflow, resolved.sender_ranges.at(inflow.pool));
  if (uncertain.empty()) return std::nullopt;
  std::vector<Order> bridges = base.order->orders_to_sign();
  std::erase_if(bridges, [](const Order& order) { return !order.is_bridge(); });
  for (const Uncertain& one : uncertain) risk.swings.push_back(swing_of(one, inputs, bridges));
  std::ranges::stable_sort(risk.swings, std::greater(), &Swing::ratio);

  const bool has_holdings = inputs.fleet.has_own_terms();
  const Count planned = has_holdings ? base.order->lasting_to_sign().replicas : base.sizing->replicas;
  const Count horizon = horizon_day(resolved.inputs);
  const auto month_of = [&](const FleetTimeline& fleet) { return times(fleet.bill_per_hour(horizon), kHoursPerMonth); };
  const bool prices_vary =
      std::ranges::any_of(uncertain, is_price, &Uncertain::key) && month_of(fleet_with(inputs, base, planned));
  const NormalPoints points(uncertain.size());
  std::vector<Count> needs;
  std::vector<double> costs;
  for (size_t draw = 0; draw < NormalPoints::kCount; ++draw) {
    for (size_t i = 0; i < uncertain.size(); ++i) uncertain[i].set(points.at(draw, i));
    needs.push_back(need_of(inputs, bridges).replicas);
    if (!prices_vary) continue;
    const Maybe cost =
        has_holdings ? month_of(fleet_with(inputs, base, planned)) : cost_per_month(inputs.cost, base.sizing->gpus);
    if (cost) costs.push_back(*cost);
  }

  std::ranges::sort(needs);
  risk.chance_holds = static_cast<double>(std::ranges::upper_bound(needs, planned) - needs.begin()) / needs.size();
  risk.levels = {{{0.5}, {0.9}, {0.99}}};
  const Count owned = FleetTimeline::of(resolved.inputs, base).with_nodes_filled().owned();
  for (Assurance& level : risk.levels) {
    const Count replicas = needs[round_up(level.share * needs.size()) - 1];
    if (!known_replicas(replicas)) continue;
    const FleetTimeline fleet = fleet_with(resolved.inputs, base, replicas);
    level = {level.share, fleet.in_service(horizon), fleet.billed_gpus(horizon), month_of(fleet),
             has_holdings ? replicas : std::max<Count>(0, replicas - owned)};
  }
  if (!costs.empty()) {
    risk.cost_low = quantile_of(costs, 0.05);
    risk.cost_high = quantile_of(costs, 0.95);
  }
  return risk;
}

}  // namespace capplan
