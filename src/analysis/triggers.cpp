#include "capplan/analysis/triggers.h"

#include "capplan/analysis/sensitivity.h"
#include "capplan/plan/fields.h"

namespace capplan {
namespace {

/// The last value, on the way from the planned one to `far`, at which the fleet holds.
Maybe last_holding(Inputs inputs, Maybe Mix::* figure, double far, Count replicas) {
  double near = *(inputs.traffic.mix.*figure);
  const auto holds_at = [&](double value) {
    inputs.traffic.mix.*figure = value;
    return holds(inputs, replicas);
  };
  if (holds_at(far)) return std::nullopt;
  for (int step = 0; step < 64; ++step) {
    const double middle = (near + far) / 2;
    if (holds_at(middle)) {
      near = middle;
    } else {
      far = middle;
    }
  }
  // `holds` forgives one part in a billion, which is no part of the answer.
  const double scale = std::pow(10.0, 7 - std::floor(std::log10(std::max(near, 1e-3))));
  return std::round(near * scale) / scale;
}

}  // namespace

Maybe traffic_figure(const Resolved& resolved, const std::string& key) {
  const Demand demand = demand_of(resolved.inputs.traffic);
  if (key == "traffic.peak_rps"_key) return demand.peak_rps;
  if (key == "traffic.mean_rps"_key) return demand.mean_rps;
  if (key == "traffic.requests_per_day"_key) return times(demand.mean_rps, kDay);
  if (key == "traffic.peak_ratio"_key) return over(demand.peak_rps, demand.mean_rps);
  if (key == "traffic.mean_prompt_tokens"_key) return demand.mix.prompt;
  if (key == "traffic.mean_output_tokens"_key) return demand.mix.output;
  return key == "traffic.prefix_cache_hit"_key ? demand.mix.cache_hit : number_of(resolved.settings, key);
}

std::vector<Trigger> triggers_of(const Resolved& resolved, Maybe replicas) {
  constexpr double kLongestMean = 1e9;
  std::vector<Trigger> triggers;
  const Inputs inputs = ready_to_vary(resolved.inputs);
  if (const DemandAndCapacity balance = demand_and_capacity_of(inputs); balance.replica_rate && replicas) {
    const Count fleet = to_count(*replicas);
    const Mix& mix = inputs.traffic.mix;
    const auto longest = [&](Maybe Mix::* length) {
      return mix.*length > 0.0 ? last_holding(inputs, length, kLongestMean, fleet) : std::nullopt;
    };
    triggers = {
        {.key = "traffic.peak_rps"_key, .above = balance.replica_rate->carries(survivors(inputs.factors, fleet))},
        {.key = "traffic.mean_prompt_tokens"_key, .above = longest(&Mix::prompt)},
        {.key = "traffic.mean_output_tokens"_key, .above = longest(&Mix::output)},
        {.key = "traffic.prefix_cache_hit"_key, .below = last_holding(inputs, &Mix::cache_hit, 0, fleet)}};
  }
  for (const std::string& key : ordered_keys(resolved.settings)) {
    if (!is_under(key, "triggers")) continue;
    const std::string name = split(key, '.')[1];
    const Trigger own{"traffic."_key + name, std::nullopt, number_of(resolved.settings, "triggers." + name + ".above"),
                      number_of(resolved.settings, "triggers." + name + ".below"), true};
    const auto known = std::ranges::find(triggers, own.key, &Trigger::key);
    if (known == triggers.end()) {
      triggers.push_back(own);
    } else {
      *known = own;
    }
  }
  for (Trigger& trigger : triggers) trigger.planned = traffic_figure(resolved, trigger.key);
  return triggers;
}

}  // namespace capplan
