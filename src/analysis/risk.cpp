#include "capplan/analysis/risk.h"

#include <functional>
#include <limits>
#include "analysis/normal_points.h"
#include "capplan/core/histogram.h"
#include "capplan/plan/values.h"

namespace capplan {
namespace {

constexpr double kFifthPercentile = 1.6448536269514722;  // standard deviations from the median
constexpr Count kNoFleetHolds = std::numeric_limits<Count>::max();

/// An input with a range, and its place in the inputs that the draws change.
struct Uncertain {
  std::string key;
  const Field* field;
  Target target;
  double value;
  double low;
  double high;

  void set(double deviations) const {
    double drawn = value + deviations / kFifthPercentile * (deviations < 0 ? value - low : high - value);
    const bool is_capacity = key.starts_with("capacity."_key) && (key.ends_with("rps") || key.ends_with("_tps"));
    if (is_capacity) drawn = std::max(drawn, low / 2);
    assign(target, *field, clamp_to(*field, drawn));
  }
};

std::vector<Uncertain> uncertain_inputs(const Settings& settings, Inputs& inputs) {
  std::vector<Uncertain> all;
  for (const std::string& key : ordered_keys(settings)) {
    const Setting& setting = settings.at(key);
    if (!setting.has_range()) continue;
    Strings names;
    const Field* field = find_field(key, &names);
    const double value = std::get<double>(setting.value);
    all.push_back(
        {key, field, field->target(inputs, names), value, setting.low.value_or(value), setting.high.value_or(value)});
  }
  return all;
}

struct Need {
  Count replicas = kNoFleetHolds;
  double load = std::numeric_limits<double>::infinity();
};

Need need_of(const Inputs& inputs) {
  const DemandAndCapacity balance = demand_and_capacity_of(inputs);
  if (!balance.replica_rate) return {};
  const Sizing sizing = sizing_of(inputs, *balance.replica_rate, balance.demand.peak_rps);
  return {sizing.minimum,
          sizing.horizon_rps / balance.replica_rate->effective_rps() * sizing.after_failure / sizing.base};
}

bool moves_the_peak(const Uncertain& one, const Inputs& inputs) {
  one.set(-kFifthPercentile);
  const double low = demand_of(inputs.traffic).peak_rps;
  one.set(kFifthPercentile);
  const double high = demand_of(inputs.traffic).peak_rps;
  one.set(0);
  return low != high;
}

Maybe known_replicas(Count replicas) { return replicas > kMaxReplicas ? std::nullopt : Maybe(replicas); }

Swing swing_of(const Uncertain& one, const Inputs& inputs) {
  one.set(-kFifthPercentile);
  const Need low = need_of(inputs);
  one.set(kFifthPercentile);
  const Need high = need_of(inputs);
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

std::optional<Risk> risk_of(const Resolved& resolved, const Result& base) {
  Inputs inputs = with_mix_measured_at(resolved.inputs, resolved.inputs);
  std::vector<Uncertain> uncertain = uncertain_inputs(resolved.settings, inputs);
  if (uncertain.empty() || !base.sizing) return std::nullopt;
  Risk risk{.replaces_forecast_error =
                std::ranges::any_of(uncertain, [&](const Uncertain& one) { return moves_the_peak(one, inputs); })};
  if (risk.replaces_forecast_error) {
    std::erase_if(uncertain, [](const Uncertain& one) { return one.key == "factors.forecast_error"_key; });
    inputs.factors.forecast_error = 0;
  }
  for (const Uncertain& one : uncertain) risk.swings.push_back(swing_of(one, inputs));
  std::ranges::stable_sort(risk.swings, std::greater(), &Swing::ratio);

  const bool prices_vary = inputs.cost.gpu_hour && std::ranges::any_of(uncertain, [](const Uncertain& one) {
                             return is_under(one.key, "cost");
                           });
  const NormalPoints points(uncertain.size());
  std::vector<Count> needs;
  std::vector<double> costs;
  for (size_t draw = 0; draw < NormalPoints::kCount; ++draw) {
    for (size_t i = 0; i < uncertain.size(); ++i) uncertain[i].set(points.at(draw, i));
    needs.push_back(need_of(inputs).replicas);
    if (prices_vary) costs.push_back(*cost_per_month(inputs.cost, base.sizing->gpus));
  }
  std::ranges::sort(needs);
  risk.chance_holds =
      static_cast<double>(std::ranges::upper_bound(needs, base.sizing->replicas) - needs.begin()) / needs.size();
  risk.levels = {{{0.5}, {0.9}, {0.99}}};
  for (Assurance& level : risk.levels) {
    level.replicas = known_replicas(needs[round_up(level.share * needs.size()) - 1]);
    if (!level.replicas) continue;
    level.gpus = gpus_for(resolved.inputs, to_count(*level.replicas));
    level.cost_per_month = cost_per_month(resolved.inputs.cost, *level.gpus);
  }
  if (prices_vary) {
    risk.cost_low = quantile_of(costs, 0.05);
    risk.cost_high = quantile_of(costs, 0.95);
  }
  return risk;
}

}  // namespace capplan
