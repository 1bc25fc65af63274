#include "capplan/whatif/triggers.h"

#include "capplan/plan/keys/fields.h"
#include "capplan/whatif/sensitivity.h"

namespace capplan {
namespace {

/// The planned fleet, or without `replicas` the one in service.
struct WatchedFleet {
  Inputs inputs;
  std::optional<Count> replicas;

  [[nodiscard]] FleetTimeline timeline(const Inputs& at, const DemandAndCapacity& balance) const {
    return replicas ? FleetTimeline::constant(at, balance, *replicas) : FleetTimeline::of(at, balance);
  }

  /// The last value of one figure, on the way from the `easy` end to the `hard` one, at which the fleet holds.
  /// Nothing if it holds throughout or nowhere. `figure` gives its place in the traffic.
  template <typename Figure>
  [[nodiscard]] Maybe last_holding(Figure figure, double easy, double hard) const {
    Inputs varied = inputs;
    const auto holds_at = [&](double value) {
      figure(varied.traffic) = value;
      const DemandAndCapacity balance = demand_and_capacity_of(varied);
      return holds_today(timeline(varied, balance), balance);
    };
    const double planned = *figure(varied.traffic);
    if (holds_at(hard)) return std::nullopt;
    if (holds_at(planned)) {
      easy = planned;
    } else if (!holds_at(easy)) {
      return std::nullopt;
    }
    for (int step = 0; step < 64; ++step) {
      const double middle = (easy + hard) / 2;
      if (holds_at(middle)) {
        easy = middle;
      } else {
        hard = middle;
      }
    }
    // The test forgives one part in a billion, which is no part of the answer.
    const double scale = std::pow(10.0, 7 - std::floor(std::log10(std::max(easy, 1e-3))));
    return std::round(easy * scale) / scale;
  }

  [[nodiscard]] double highest_peak(const DemandAndCapacity& balance) const {
    const double alone = timeline(inputs, balance).carries(0);
    if (inputs.inflows.empty()) return alone;
    return last_holding([](Traffic& traffic) -> Maybe& { return traffic.peak_rps; }, 0, 2 * alone + 1).value_or(0);
  }

  [[nodiscard]] std::vector<Trigger> triggers() const {
    constexpr double kLongestMean = 1e9;
    const DemandAndCapacity balance = demand_and_capacity_of(inputs);
    if (!balance.replica_rate) return {};
    const auto of_mix = [&](Maybe Mix::* part, double easy, double hard) {
      return last_holding([part](Traffic& traffic) -> Maybe& { return traffic.mix.*part; }, easy, hard);
    };
    const auto longest = [&](Maybe Mix::* length) {
      return inputs.traffic.mix.*length > 0.0 ? of_mix(length, 1, kLongestMean) : std::nullopt;
    };
    return {
        {.key = "traffic.peak_rps"_key, .above = highest_peak(balance)},
        {.key = "traffic.mean_prompt_tokens"_key, .above = longest(&Mix::prompt)},
        {.key = "traffic.mean_output_tokens"_key, .above = longest(&Mix::output)},
        {.key = "traffic.prefix_cache_hit"_key, .below = of_mix(&Mix::cache_hit, *inputs.traffic.mix.cache_hit, 0)}};
  }
};

void add_limits_in_service(std::vector<Trigger>& triggers, Inputs planned, const Inputs& now) {
  planned.as_of = now.as_of;
  planned.fleet = now.fleet;
  planned.inflows = now.inflows;
  if (triggers.empty() || !planned.fleet.holds_any() || FleetTimeline::of(planned, {}).in_service(0) == 0) return;
  const std::vector<Trigger> limits = WatchedFleet{std::move(planned)}.triggers();
  for (size_t i = 0; i < triggers.size(); ++i) {
    triggers[i].in_service = true;
    triggers[i].above_in_service = limits[i].above;
    triggers[i].below_in_service = limits[i].below;
  }
}

}  // namespace

double highest_peak(const Inputs& inputs, std::optional<Count> replicas) {
  const WatchedFleet fleet{ready_to_vary(inputs), replicas};
  return fleet.highest_peak(demand_and_capacity_of(fleet.inputs));
}

Maybe traffic_figure(const Resolved& resolved, const std::string& key) {
  const Demand demand = demand_of(resolved.inputs.traffic);
  if (key == "traffic.peak_rps"_key) return demand.peak_rps;
  if (key == "traffic.mean_rps"_key) return demand.mean_rps;
  if (key == "traffic.requests_per_day"_key) return times(demand.mean_rps, kDay);
  if (key == "traffic.daily_users"_key)
    return over(times(demand.mean_rps, kDay), resolved.inputs.traffic.requests_per_user);
  if (key == "traffic.peak_ratio"_key) return over(demand.peak_rps, demand.mean_rps);
  if (key == "traffic.mean_prompt_tokens"_key) return demand.mix.prompt;
  if (key == "traffic.mean_output_tokens"_key) return demand.mix.output;
  return key == "traffic.prefix_cache_hit"_key ? demand.mix.cache_hit : number_of(resolved.settings, key);
}

std::vector<Trigger> triggers_of(const Resolved& resolved, Maybe replicas, const Inputs* now) {
  std::vector<Trigger> triggers;
  if (replicas) {
    const Inputs inputs = ready_to_vary(resolved.inputs);
    triggers = WatchedFleet{inputs, to_count(*replicas)}.triggers();
    add_limits_in_service(triggers, inputs, now == nullptr ? inputs : *now);
  }
  const bool in_service = !triggers.empty() && triggers[0].in_service;
  for (const std::string& key :
       ordered_keys({resolved.settings.lower_bound("triggers."), resolved.settings.lower_bound("triggers/")})) {
    const std::string name = split(key, '.')[1];
    Trigger own{"traffic."_key + name,
                std::nullopt,
                number_of(resolved.settings, "triggers." + name + ".above"),
                number_of(resolved.settings, "triggers." + name + ".below"),
                true,
                in_service};
    if (in_service) {
      own.above_in_service = own.above;
      own.below_in_service = own.below;
    }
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
