#include "random_plan.h"

#include <cmath>
#include <map>
#include <numeric>
#include <utility>

namespace capplan::test {
namespace {

std::string format_day(Count day) { return (kPlanDate + day).text(); }

Lot draw_lot(Random& random) {
  Lot lot{.replicas = random.whole(1, 15)};
  if (random.chance(0.5)) lot.starts = random.whole(1, 300);
  if (random.chance(0.5)) return lot;  // without terms of its own

  if (random.chance(0.7)) lot.ends = lot.starts + random.whole(1, 400);
  if (random.chance(0.4)) lot.rps = random.real(2, 25);
  if (random.chance(0.6)) lot.gpu_hour = random.real(1, 4);
  return lot;
}

RandomPool draw_pool(Random& random) {
  RandomPool pool{.peak_rps = random.real(20, 90),
                  .rps = random.real(4, 12),
                  .gpus = Count{1} << random.whole(0, 3),
                  .gpus_per_node = random.chance(0.3) ? 8 : 0,
                  .gpu_hour = random.real(1, 4),
                  .lead_days = random.whole(1, 120),
                  .factors = {.zones = random.whole(1, 4),
                              .redundancy = {random.whole(0, 2), random.chance(0.2)},
                              .forecast_error = random.real(0, 0.2),
                              .monthly_growth = random.chance(0.3) ? 0 : random.real(-0.02, 0.08),
                              .horizon_months = random.whole(0, 14),
                              .rounding = random.chance(0.5) ? Rounding::kOnce : Rounding::kEachStep}};
  for (Count left = random.whole(0, 4); left > 0; --left) pool.lots.push_back(draw_lot(random));
  for (Count left = random.whole(-1, 2); left > 0; --left) {
    pool.launches.push_back({random.whole(1, 400), random.real(0.6, 1.8)});
  }
  return pool;
}

std::string format_fleet(const RandomPool& pool, const Spelling& spelling) {
  std::string text;
  bool has_in_service = false;
  for (size_t i = 0; i < pool.lots.size(); ++i) {
    const Lot& lot = pool.lots[i];
    const std::string name = spelling.name("lot", i);
    const bool is_short_form = lot.is_plain() && !spelling.only_holdings;
    if (is_short_form && lot.starts > 0) {
      text += fmt::format("    fleet.on_order.{}: {{replicas: {}, arrives: {}}}\n", name, lot.replicas,
                          format_day(lot.starts));
    } else if (is_short_form && !std::exchange(has_in_service, true)) {
      text += fmt::format("    fleet.in_service: {}\n", lot.replicas);
    } else {
      text += fmt::format("    fleet.holdings.{}:\n      replicas: {}\n", name, lot.replicas);
      if (lot.starts > 0) text += fmt::format("      starts: {}\n", format_day(lot.starts));
      if (lot.ends) text += fmt::format("      ends: {}\n", format_day(*lot.ends));
      if (lot.rps) text += fmt::format("      capacity.rps: {}\n", *lot.rps);
      if (lot.gpu_hour) text += fmt::format("      cost.gpu_hour: {}\n", *lot.gpu_hour);
    }
  }
  return text;
}

std::string format_pool(const RandomPool& pool, const Spelling& spelling) {
  const Factors& factors = pool.factors;
  std::string text = fmt::format(
      "    traffic.peak_rps: {}\n    capacity.rps: {}\n    replica.gpus: {}\n    cost.gpu_hour: {}\n    "
      "fleet.lead_time: {}d\n",
      pool.peak_rps, pool.rps, pool.gpus, pool.gpu_hour, pool.lead_days);
  text += fmt::format(
      "    factors: {{zones: {}, redundancy: {}, forecast_error: {}, monthly_growth: {}, horizon_months: {}, rounding: "
      "{}}}\n",
      factors.zones, factors.redundancy.doubled ? "2N" : fmt::format("N+{}", factors.redundancy.spares),
      factors.forecast_error, factors.monthly_growth, *factors.horizon_months,
      factors.rounding == Rounding::kOnce ? "once" : "each-step");
  if (pool.gpus_per_node > 0) text += fmt::format("    fleet.gpus_per_node: {}\n", pool.gpus_per_node);
  if (pool.fails_over_to) text += fmt::format("    fails_over_to: {}\n", spelling.name("pool", *pool.fails_over_to));
  for (size_t i = 0; i < pool.launches.size(); ++i) {
    text += fmt::format("    events.{}: {{date: {}, scale: {}}}\n", spelling.name("launch", i),
                        format_day(pool.launches[i].day), pool.launches[i].scale);
  }
  return text + format_fleet(pool, spelling);
}

/// Adds replicas of one kind for as long as the next, placed in the emptiest zone, finds room on a node.
Count fill_nodes(const RandomPool& pool, Count replicas) {
  if (pool.gpus_per_node == 0) return replicas;
  while ((replicas / pool.factors.zones) % (pool.gpus_per_node / pool.gpus) != 0) ++replicas;
  return replicas;
}

}  // namespace

double RandomPool::demand(Count day) const {
  double demand = peak_rps * (1 + factors.forecast_error) * std::pow(1 + factors.monthly_growth, day / 30.4375);
  for (const Launch& launch : launches) {
    if (launch.day <= day) demand *= launch.scale;
  }
  return demand;
}

std::vector<double> RandomPool::rates(Count day) const {
  std::map<double, Count> replicas_by_rate;
  for (const Lot& lot : lots) {
    if (lot.serves(day)) replicas_by_rate[lot.rps.value_or(rps)] += lot.replicas;
  }
  std::vector<double> all;
  for (const auto& [rate, replicas] : replicas_by_rate) all.insert(all.end(), fill_nodes(*this, replicas), rate);
  return all;
}

std::string Spelling::name(std::string_view kind, size_t number) const {
  if (other_names) return fmt::format("x{}-{}", 9 - number, kind);
  return fmt::format("{}{}", kind, number);
}

RandomPlan RandomPlan::draw(Random& random) {
  RandomPlan plan;
  const Count pool_count = random.chance(0.5) ? 1 : random.whole(2, 3);
  for (Count i = 0; i < pool_count; ++i) plan.pools.push_back(draw_pool(random));
  if (plan.pools.size() > 1 && random.chance(0.5)) plan.pools[0].fails_over_to = 1;
  return plan;
}

std::string RandomPlan::yaml(const Spelling& spelling) const {
  std::string text = fmt::format("as_of: {}\ncost.term_months: 12\npools:\n", kPlanDate.text());
  for (size_t i = 0; i < pools.size(); ++i) {
    text += fmt::format("  {}:\n{}", spelling.name("pool", i), format_pool(pools[i], spelling));
  }
  return text;
}

bool RandomPlan::is_short(size_t pool, Count day) const {
  const RandomPool& target = pools[pool];
  const std::vector<double> rates = target.rates(day);
  const double with_nothing_down = std::accumulate(rates.begin(), rates.end(), 0.0);
  for (const RandomPool& other : pools) {
    if (other.fails_over_to == pool && target.demand(day) + other.demand(day) > with_nothing_down) return true;
  }
  return target.demand(day) > carried_by_brute_force(target.factors, rates);
}

}  // namespace capplan::test
