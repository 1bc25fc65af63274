#include "capplan/analysis/explanation.h"

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "capplan/findings/grade.h"
#include "capplan/sizing/erlang.h"
#include "capplan/sizing/forecast.h"
#include "capplan/sizing/migrations.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

std::string format_step_factor(double factor) { return "× " + show::number(factor); }

/// Retells a finished sizing as a list of steps. A step that changes nothing is left out.
class StepWriter {
 public:
  StepWriter(const ResolvedConfig& resolved, const Result& result)
      : resolved_(resolved), inputs_(resolved.inputs), result_(result), sizing_(*result.sizing) {}

  std::vector<SizingStep> write_steps() {
    if (sizing_.margin.migration == 0) {
      add_step("No requests", "", 0, "all its requests have moved to other pools");
    } else if (inputs_.factors.rounding == Rounding::kOnce) {
      // The margins multiply the load, and the spares come on top of the result.
      add_load();
      add_margins();
      add_events();
      round_load_up(result_.replica_rate->needed(sizing_.horizon_rps));
      add_failure_case();
      add_uneven_zones();
    } else {
      add_load();
      round_load_up(sizing_.base);
      add_failure_case();
      add_margins();
      add_events();
      add_uneven_zones();
    }
    add_failover();
    add_smallest_fleet();
    for (SizingStep& step : steps_) step.gpus = step.replicas * inputs_.replica.size();
    return std::move(steps_);
  }

 private:
  void add_step(std::string name, std::string working, double replicas, std::string reason) {
    steps_.push_back({std::move(name), std::move(working), replicas, std::move(reason)});
  }

  [[nodiscard]] double replicas_so_far() const { return steps_.back().replicas; }

  /// Returns the reason that the plan gives for the first of the keys that has one.
  [[nodiscard]] std::string find_reason(std::initializer_list<std::string> keys) const {
    for (const std::string& key : keys) {
      std::string reason = reason_of(resolved_.settings, key);
      if (!reason.empty()) return reason;
    }
    return "no reason given";
  }

  [[nodiscard]] const char* describe_rate_origin() const {
    if (result_.kv_bound) return "capacity limited by GPU memory (the KV cache)";
    if (result_.capacity.is_estimate()) return "capacity adjusted for these request lengths";
    if (inputs_.capacity.basis == Basis::kThroughput) return "capacity at full load, ignoring the SLO";
    switch (*grade_capacity(resolved_, result_)) {
      case Grade::kReplayed:
        return "capacity measured on this log";
      case Grade::kBenchmarked:
        return "capacity from a benchmark";
      case Grade::kTyped:
        return "capacity entered by hand";
      case Grade::kSimulated:
        return "capacity from a simulation";
      case Grade::kEstimated:
        break;
    }
    return "capacity estimated from a closed-loop benchmark";
  }

  [[nodiscard]] std::string name_peak_step() const {
    if (inputs_.traffic.peak_is_coarse && inputs_.traffic.burst == 1) return "Busiest interval of the log";
    return "Busiest " + show::duration(inputs_.traffic.window);
  }

  [[nodiscard]] std::string describe_heaviest_window() const {
    const HeaviestWindow& window = *result_.window;
    return fmt::format("{}/s of {} prompt + {} output tokens",
                       show::number(window.requests * result_.demand.peak_rps, 3), show::count(window.mix.prompt),
                       show::count(window.mix.output));
  }

  /// Adds the steps that lead to the replicas that today's peak keeps busy, which need not be a whole number.
  void add_load() {
    const Factors& factors = inputs_.factors;
    const double peak_rps = result_.demand.peak_rps * sizing_.margin.migration;
    const double usable_rps = *result_.rate();
    // The result's rate already lacks the capacity that is held back, which is shown as a step of its own.
    const double usable_share = result_.kv_bound ? 1 : 1 - factors.kv_overhead;
    add_step(name_peak_step(),
             fmt::format("{} / {} requests/s", show::number(peak_rps), show::number(usable_rps / usable_share)),
             peak_rps / usable_rps * usable_share, describe_rate_origin());

    if (const double factor = result_.window_factor(); factor != 1) {
      add_step("Heaviest " + show::duration(inputs_.traffic.window), format_step_factor(factor),
               replicas_so_far() * factor, describe_heaviest_window());
    }
    if (usable_share < 1) {
      add_step("Capacity held back", "/ " + show::percent(usable_share), replicas_so_far() * (1 / usable_share),
               find_reason({"factors.kv_overhead"_key}));
    }
    if (factors.target_utilization) {
      add_step("Utilization target", "/ " + show::percent(factors.target_utilization),
               replicas_so_far() / *factors.target_utilization, find_reason({"factors.target_utilization"_key}));
    }
  }

  /// Turns the load so far into the whole replicas that it `needs`.
  void round_load_up(Count needs) {
    if (result_.replica_rate->uses_erlang()) {
      add_step("Room for queueing", "Erlang C formula", needs,
               fmt::format("at most {} of requests wait", show::percent(inputs_.factors.max_wait_probability)));
    } else if (exceeds(needs, replicas_so_far())) {
      steps_.back().working += ", rounded up";
    }
    steps_.back().replicas = needs;
  }

  /// The replicas so far have to be a whole number.
  void add_failure_case() {
    const Factors& factors = inputs_.factors;
    const Count needed = to_count(replicas_so_far());
    const Count with_spares = add_redundancy(factors.redundancy, needed);
    if (with_spares > needed) {
      const std::string working = factors.redundancy.doubled ? "× 2" : fmt::format("+ {}", factors.redundancy.spares);
      const std::string name =
          fmt::format("Spare replicas ({})", text_of(resolved_.settings, "factors.redundancy"_key));
      add_step(name, working, with_spares, find_reason({"factors.redundancy"_key}));
    }
    if (factors.lost() > 0) {
      const Count zones_left = factors.zones - factors.lost();
      const bool is_rounded = with_spares * factors.zones % zones_left != 0;
      add_step(fmt::format("Losing {} of {} zones", factors.lost(), factors.zones),
               fmt::format("× {}/{}{}", factors.zones, zones_left, is_rounded ? ", rounded up" : ""),
               divide_up(with_spares * factors.zones, zones_left),
               find_reason({"factors.zones"_key, "factors.zones_lost"_key}));
    }
  }

  /// A plan looks at least as far ahead as its lead time, even if its horizon is shorter.
  [[nodiscard]] std::string describe_horizon() const {
    const auto stated_months = inputs_.factors.horizon_months;
    if (horizon_months(inputs_) == stated_months) return show::plural(stated_months, "month");
    return "the lead time of " + show::duration(inputs_.fleet.lead_time);
  }

  /// A pool that migrates is sized for its busiest day, and requests that move keep the margins of their old pool.
  void add_margins_of_migration() {
    const Margin& margin = sizing_.margin;
    const std::string reason = inputs_.arrivals.empty() ? "" : "includes that of the requests that move here";
    if (margin.forecast != 1) {
      add_step("Forecast error", format_step_factor(margin.forecast), replicas_so_far() * margin.forecast,
               reason.empty() ? find_reason({"factors.forecast_error"_key}) : reason);
    }
    if (margin.growth != 1) {
      const Date busiest = *inputs_.as_of + find_busiest_day(inputs_, horizon_day(inputs_));
      add_step("Growth and events", fmt::format("{} by {}", format_step_factor(margin.growth), busiest.text()),
               replicas_so_far() * margin.growth,
               reason.empty() ? find_reason({"factors.monthly_growth"_key}) : reason);
    }
  }

  void add_margins() {
    const Margin& margin = sizing_.margin;
    if (inputs_.migrates()) return add_margins_of_migration();

    if (margin.forecast > 1) {
      add_step("Forecast error", format_step_factor(margin.forecast), replicas_so_far() * margin.forecast,
               find_reason({"factors.forecast_error"_key}));
    }
    if (margin.growth > 1) {
      const std::string working = fmt::format("{} ({} per month for {})", format_step_factor(margin.growth),
                                              show::percent(inputs_.factors.monthly_growth), describe_horizon());
      add_step("Growth", working, replicas_so_far() * margin.growth, find_reason({"factors.monthly_growth"_key}));
    }
  }

  void add_events() {
    const double factor = sizing_.margin.events;
    if (factor == 1) return;

    Strings reasons;
    bool has_fall = false;
    for (const auto& [name, event] : inputs_.events) {
      if (event.scale < 1) has_fall = true;
      const Count day = *event.date - *inputs_.as_of;
      if (day < 0 || day > horizon_day(inputs_)) continue;

      std::string reason = reason_of(resolved_.settings, "events."_key + name + ".scale");
      if (reason.empty()) reason = fmt::format("{} on {}", name, event.date->text());
      reasons.push_back(std::move(reason));
    }

    std::string working = format_step_factor(factor);
    if (has_fall) working += " at the highest point";
    add_step("Launches and events", working, replicas_so_far() * factor, join(reasons, "; "));
  }

  /// The steps can fall short where the replicas do not divide evenly among the zones.
  void add_uneven_zones() {
    if (sizing_.minimum <= round_up(replicas_so_far())) return;
    add_step("Whole replicas in each zone", "raised", sizing_.minimum, "fewer would not be enough after a failure");
  }

  void add_failover() {
    const auto worst = std::ranges::max_element(result_.failovers, {}, &Failover::replicas);
    if (worst == result_.failovers.end() || worst->replicas() <= round_up(replicas_so_far())) return;

    const Inflow& inflow = inputs_.inflows[worst - result_.failovers.begin()];
    const std::string working = fmt::format("{} / {} requests/s", show::number(worst->rps()),
                                            show::number(worst->service.replica_rate->effective_rps()));
    add_step(fmt::format("If pool {} fails", inflow.pool), working, *worst->replicas(),
             "its requests then come to this pool");
  }

  void add_smallest_fleet() {
    if (sizing_.replicas <= round_up(replicas_so_far())) return;
    add_step("Minimum fleet", fmt::format("at least {}", inputs_.fleet.min_replicas), sizing_.replicas,
             find_reason({"fleet.min_replicas"_key}));
  }

  const ResolvedConfig& resolved_;
  const Inputs& inputs_;
  const Result& result_;
  const Sizing& sizing_;
  std::vector<SizingStep> steps_;
};

SurvivorLoad compute_survivor_load(const Result& result, const char* lost, Count replicas) {
  const double capacity_rps = replicas * result.replica_rate->rate();
  return {.lost = lost,
          .replicas = replicas,
          .carries_rps = result.replica_rate->carries(replicas),
          .today = safe_divide(result.demand.peak_rps * result.sizing->margin.migration, capacity_rps),
          .at_horizon = safe_divide(result.sizing->horizon_rps, capacity_rps)};
}

std::vector<SurvivorLoad> list_survivor_loads(const Inputs& inputs, const Result& result) {
  const Count replicas = result.sizing->replicas;
  if (replicas == 0) return {};
  const Count after_failure = survivors(inputs.factors, replicas);

  std::vector<SurvivorLoad> loads = {compute_survivor_load(result, "Nothing", replicas)};
  if (after_failure == replicas - 1) {
    loads.push_back(compute_survivor_load(result, "One replica, as the plan covers", after_failure));
    return loads;
  }
  loads.push_back(compute_survivor_load(result, "One replica", replicas - 1));
  if (inputs.factors.has_failure_case())
    loads.push_back(compute_survivor_load(result, "The most that the plan covers", after_failure));
  return loads;
}

std::vector<PoolingRow> list_pooling_rows(const Inputs& inputs, const Result& result) {
  const double max_wait = inputs.factors.max_wait_probability;
  std::vector<PoolingRow> rows;
  for (const double load : {4, 16, 64, 256}) rows.push_back({load, erlang_servers(load, max_wait), false});

  if (result.sizing) {
    constexpr double kLeastLoad = 1e-12;  // Even a pool without traffic has one server.
    const double load = std::max(result.demand.peak_rps / result.replica_rate->rate(), kLeastLoad);
    rows.push_back({load, erlang_servers(load, max_wait), true});
  }
  return rows;
}

/// Adds the sizes that the pool would have had with other rates for a replica.
void add_other_sizes(Explanation& explanation, const ResolvedConfig& resolved, const Result& result) {
  const Inputs& inputs = resolved.inputs;
  const Maybe measured_rps = result.capacity.measured_rps;

  // The range has to hold however the work is split between prompts and output, so a stated split is dropped.
  Inputs any_split = inputs;
  any_split.capacity.prefill_share.reset();
  explanation.fewest_replicas = evaluate_size(any_split, WorkEnd::kLow).replicas();
  explanation.most_replicas = evaluate_size(any_split).replicas();

  explanation.replicas_at_measured_rate = result.replicas();
  if (result.capacity.is_estimate()) {
    Inputs as_measured = inputs;
    as_measured.capacity.rps = measured_rps;
    as_measured.capacity.measured_with = result.demand.mix;
    as_measured.capacity.other_mixes.clear();
    explanation.replicas_at_measured_rate = evaluate_size(as_measured).replicas();
  }

  if (inputs.capacity.basis == Basis::kSlo && inputs.capacity.peak_throughput_rps > measured_rps) {
    explanation.base_from_throughput = round_up(result.demand.peak_rps / *inputs.capacity.peak_throughput_rps);
  }
  if (resolved.curve && resolved.curve->next_run && resolved.curve->next_run->rps > measured_rps) {
    Inputs faster = inputs;
    faster.capacity.rps = resolved.curve->next_run->rps;
    explanation.gpus_saved_at_next_rate = minus(result.gpus(), evaluate_size(faster).gpus());
  }
}

}  // namespace

Explanation explain_result(const ResolvedConfig& resolved, const Result& result) {
  const Inputs& inputs = resolved.inputs;
  const Capacity& capacity = result.capacity;

  Explanation explanation;
  explanation.capacity_prompt_tps = times(capacity.measured_rps, capacity.measured_with.prompt);
  explanation.capacity_output_tps = times(capacity.measured_rps, capacity.measured_with.output);
  explanation.median_prompt_shortfall = minus(1.0, safe_divide(inputs.traffic.median_prompt, result.demand.mix.prompt));
  explanation.median_output_shortfall = minus(1.0, safe_divide(inputs.traffic.median_output, result.demand.mix.output));
  explanation.pooling = list_pooling_rows(inputs, result);
  if (!result.sizing) return explanation;

  explanation.steps = StepWriter(resolved, result).write_steps();
  explanation.survivors = list_survivor_loads(inputs, result);
  add_other_sizes(explanation, resolved, result);
  return explanation;
}

}  // namespace capplan
