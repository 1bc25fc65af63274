#include "capplan/analysis/explanation.h"

#include <fmt/format.h>

#include "capplan/findings/grade.h"
#include "capplan/sizing/erlang.h"
#include "capplan/sizing/forecast.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

class StepWriter {
 public:
  StepWriter(const Resolved& resolved, const Result& result)
      : resolved_(resolved), in_(resolved.inputs), result_(result), sizing_(*result.sizing) {}

  std::vector<SizingStep> steps() {
    add_base();
    add_failure();
    add_margins();
    if (in_.factors.rounding == Rounding::kOnce && sizing_.minimum != sizing_.chain) {
      steps_.push_back({"Round once", "the fewest that survive", static_cast<double>(sizing_.minimum),
                        reason("factors.rounding"_key)});
    } else if (sizing_.minimum > sizing_.chain) {
      steps_.push_back({"Survive in whole replicas", "the fewest that do", static_cast<double>(sizing_.minimum),
                        "the steps alone fall short"});
    }
    add_failover();
    if (sizing_.replicas > round_up(steps_.back().replicas)) {
      steps_.push_back({"Smallest fleet", fmt::format("at least {}", in_.fleet.min_replicas),
                        static_cast<double>(sizing_.replicas), reason("fleet.min_replicas"_key)});
    }
    for (SizingStep& step : steps_) step.gpus = step.replicas * in_.replica.gpus;
    return std::move(steps_);
  }

 private:
  [[nodiscard]] std::string reason(const std::string& key, const std::string& other = "") const {
    const std::string text = reason_of(resolved_.settings, key);
    return !text.empty() ? text : other.empty() ? "no reason given" : reason(other);
  }

  [[nodiscard]] const char* origin_text() const {
    if (result_.kv_bound) return "limited by the KV cache";
    if (result_.capacity.is_estimate()) return "capacity estimated for this mix";
    if (in_.capacity.basis == Basis::kThroughput) return "raw throughput, not at the SLO";
    switch (*grade_of(resolved_, result_)) {
      case Grade::kReplayed:
        return "capacity at the SLO, replayed on this log";
      case Grade::kBenchmarked:
        return "capacity at the SLO, benchmarked";
      case Grade::kTyped:
        return "capacity at the SLO, as typed";
      case Grade::kEstimated:
        break;
    }
    return "capacity estimated from closed loops";
  }

  [[nodiscard]] std::string window_text() const {
    const HeaviestWindow& window = *result_.window;
    return fmt::format("{}/s of {} + {} tokens", show::number(window.requests * result_.demand.peak_rps, 3),
                       show::count(window.mix.prompt), show::count(window.mix.output));
  }

  void add_base() {
    const ReplicaRate& replica_rate = *result_.replica_rate;
    const double peak = result_.demand.peak_rps;
    const double held_back = result_.kv_bound ? 1 : 1 - in_.factors.kv_overhead;
    const double heavier = result_.window_factor();
    const double rate = *result_.rate();
    const bool more = heavier != 1 || held_back < 1 || replica_rate.by_erlang() || in_.factors.target_utilization;
    steps_.push_back({in_.traffic.peak_is_coarse && in_.traffic.burst == 1
                          ? "Busiest step of the log"
                          : "Busiest " + show::duration(in_.traffic.window),
                      fmt::format("{} / {} requests/s", show::number(peak), show::number(rate / held_back)),
                      more ? peak / rate * held_back : sizing_.base, origin_text()});
    if (heavier != 1)
      multiply("Heaviest " + show::duration(in_.traffic.window), "× " + show::number(heavier, 3), heavier,
               window_text());
    if (held_back < 1)
      multiply("Capacity held back", "/ " + show::percent(held_back), 1 / held_back, reason("factors.kv_overhead"_key));
    if (in_.factors.target_utilization)
      steps_.push_back({"Utilization target", "/ " + show::percent(in_.factors.target_utilization), 0,
                        reason("factors.target_utilization"_key)});
    if (replica_rate.by_erlang())
      steps_.push_back({"Queueing", "Erlang C", 0,
                        fmt::format("at most {} of requests wait", show::percent(in_.factors.max_wait_probability))});
    steps_.back().replicas = sizing_.base;
  }

  void add_failure() {
    const Factors& factors = in_.factors;
    if (sizing_.with_redundancy > sizing_.base) {
      const bool doubled = factors.redundancy.doubled;
      steps_.push_back({"Redundancy " + text_of(resolved_.settings, "factors.redundancy"_key),
                        doubled ? "× 2" : fmt::format("+ {}", factors.redundancy.spares),
                        static_cast<double>(sizing_.with_redundancy), reason("factors.redundancy"_key)});
    }
    if (factors.lost() > 0) {
      steps_.push_back({fmt::format("Lose {} of {} zones", factors.lost(), factors.zones),
                        fmt::format("× {}/{}", factors.zones, factors.zones - factors.lost()),
                        static_cast<double>(sizing_.after_failure),
                        reason("factors.zones"_key, "factors.zones_lost"_key)});
    }
  }

  [[nodiscard]] std::string horizon_text() const {
    if (horizon_months(in_) == in_.factors.horizon_months) return show::plural(in_.factors.horizon_months, "month");
    return "the lead time of " + show::duration(in_.fleet.lead_time);
  }

  void add_margins() {
    const Margin& margin = sizing_.margin;
    const auto by = [](double factor) { return "× " + show::number(factor, 3); };
    if (margin.forecast > 1)
      multiply("Forecast error", by(margin.forecast), margin.forecast, reason("factors.forecast_error"_key));
    if (margin.growth > 1) {
      multiply(
          "Growth",
          fmt::format("{} ({} for {})", by(margin.growth), show::percent(in_.factors.monthly_growth), horizon_text()),
          margin.growth, reason("factors.monthly_growth"_key));
    }
    if (margin.events == 1) return;
    Strings launches;
    for (const auto& [name, event] : in_.events) {
      const Count day = *event.date - *in_.as_of;
      if (day < 0 || day > horizon_day(in_)) continue;
      const std::string why = reason_of(resolved_.settings, "events."_key + name + ".scale");
      launches.push_back(why.empty() ? fmt::format("{} on {}", name, event.date->text()) : why);
    }
    const bool falls = std::ranges::any_of(in_.events, [](const auto& event) { return event.second.scale < 1; });
    multiply("Events", by(margin.events) + (falls ? " at the highest point" : ""), margin.events, join(launches, "; "));
  }

  void add_failover() {
    const auto worst = std::ranges::max_element(result_.failovers, {}, &Failover::replicas);
    if (worst == result_.failovers.end() || worst->replicas() <= round_up(steps_.back().replicas)) return;
    steps_.push_back({"Take over from " + in_.inflows[worst - result_.failovers.begin()].pool,
                      fmt::format("{} / {} requests/s", show::number(worst->rps()),
                                  show::number(worst->service.replica_rate->effective_rps())),
                      static_cast<double>(*worst->replicas()), "that pool is lost, and nothing else"});
  }

  void multiply(std::string name, std::string working, double factor, std::string why) {
    steps_.push_back({std::move(name), std::move(working), steps_.back().replicas * factor, std::move(why)});
  }

  const Resolved& resolved_;
  const Inputs& in_;
  const Result& result_;
  const Sizing& sizing_;
  std::vector<SizingStep> steps_;
};

std::vector<SurvivorLoad> survivor_loads(const Inputs& inputs, const Result& result) {
  std::vector<SurvivorLoad> loads;
  const auto add = [&](const char* lost, Count replicas) {
    const double capacity = replicas * result.replica_rate->rate();
    loads.push_back({lost, replicas, result.replica_rate->carries(replicas), over(result.demand.peak_rps, capacity),
                     over(result.sizing->horizon_rps, capacity)});
  };
  add("Nothing", result.sizing->replicas);
  const Count left = survivors(inputs.factors, result.sizing->replicas);
  const bool same = left == result.sizing->replicas - 1;
  add(same ? "One replica, the failure case" : "One replica", result.sizing->replicas - 1);
  if (inputs.factors.has_failure_case() && !same) add("The failure case", left);
  return loads;
}

}  // namespace

Explanation explanation_of(const Resolved& resolved, const Result& result) {
  const Inputs& inputs = resolved.inputs;
  Explanation explanation;
  const Capacity& capacity = result.capacity;
  explanation.capacity_prompt_tps = times(capacity.measured_rps, capacity.measured_with.prompt);
  explanation.capacity_output_tps = times(capacity.measured_rps, capacity.measured_with.output);
  explanation.median_prompt_shortfall = minus(1.0, over(inputs.traffic.median_prompt, result.demand.mix.prompt));
  explanation.median_output_shortfall = minus(1.0, over(inputs.traffic.median_output, result.demand.mix.output));
  const auto pool = [&](double load, bool own) {
    explanation.pooling.push_back({load, erlang_servers(load, inputs.factors.max_wait_probability), own});
  };
  for (const double load : {4, 16, 64, 256}) pool(load, false);
  if (!result.sizing) return explanation;

  pool(std::max(result.demand.peak_rps / result.replica_rate->rate(), 1e-12), true);
  explanation.steps = StepWriter(resolved, result).steps();
  explanation.survivors = survivor_loads(inputs, result);
  Inputs unsplit = inputs;  // whatever the split of the work between prompts and output
  unsplit.capacity.prefill_share.reset();
  explanation.fewest_replicas = evaluate_size(unsplit, WorkEnd::kLow).replicas();
  explanation.most_replicas = evaluate_size(unsplit).replicas();
  if (inputs.capacity.basis == Basis::kSlo && inputs.capacity.peak_throughput_rps > capacity.measured_rps) {
    explanation.base_from_throughput = round_up(result.demand.peak_rps / *inputs.capacity.peak_throughput_rps);
  }
  if (resolved.curve && resolved.curve->next_run && resolved.curve->next_run->rps > capacity.measured_rps) {
    Inputs faster = inputs;
    faster.capacity.rps = resolved.curve->next_run->rps;
    explanation.gpus_saved_at_next_rate = minus(result.gpus(), evaluate_size(faster).gpus());
  }
  return explanation;
}

}  // namespace capplan
