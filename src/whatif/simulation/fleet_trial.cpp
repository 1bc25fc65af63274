#include "capplan/whatif/fleet_trial.h"

#include <fmt/format.h>

#include "capplan/benchmarks/measured/miss_tally.h"
#include "capplan/benchmarks/measured/simulated_rates.h"
#include "capplan/findings/findings.h"
#include "capplan/util/show.h"
#include "capplan/whatif/simulated_what_ifs.h"
#include "whatif/simulation/fitted_model.h"

namespace capplan {
namespace {

constexpr size_t kSlicesInTrial = 10;
constexpr size_t kStatesInSlice = 10;

const MeasurementRecord& require_fitted_model(const ResolvedConfig& resolved) {
  const MeasurementRecord* record = resolved.curve ? resolved.curve->record.get() : nullptr;
  if (record != nullptr && record->simulation) return *record;

  const Setting* from = find_setting(resolved.settings, "capacity.from"_key);
  Diagnostic error{
      from != nullptr ? from->from.place : Place(), "capacity.from"_key,
      "a simulation needs the performance model that `capplan measure` fits to a replica, and the plan has none",
      "run `capplan measure PLAN --url URL`, or run `capplan estimate PLAN` if you have no server"};
  if (record != nullptr && !record->searched_because.empty()) {
    error.message =
        "the measurement has no performance model of the replica to simulate, since " + record->searched_because;
    error.fix = "run `capplan capacity` on the measurement to see the rates that were tried";
  }
  throw InputError({error});
}

/// The planned fleet may itself be based on a simulation, as it does behind another router.
Count choose_trial_replicas(const ResolvedPool& pool) {
  const Count in_service = evaluate(pool.base.inputs).replicas_in_service;
  if (in_service > 0) return in_service;

  const Result result = evaluate_size(simulate_planned_rate(pool).inputs);
  if (!result.sizing) refuse("", "the plan has no fleet to simulate", "give --replicas");
  return result.sizing->replicas;
}

/// Adds up the requests that arrive in one slice.
class SliceTally {
 public:
  void add(const Request& request, const simulate::Outcome& outcome, const MeasuredRequest& measured, const Slo& slo) {
    if (!misses(measured, slo)) ++good_;
    ttfts_.push_back(measured.seconds(kTtft));
    tpots_.push_back(measured.seconds(kTpot));
    prompt_tokens_ += request.prompt;
    cached_tokens_ += outcome.cached;
  }

  [[nodiscard]] TrialSlice summarize(double start, double seconds) const {
    TrialSlice slice{.start = start, .rps = ttfts_.size() / seconds};
    if (ttfts_.empty()) return slice;
    slice.attainment = good_ / ttfts_.size();
    slice.cache_hit = cached_tokens_ / prompt_tokens_;
    slice.tail_ttft = compute_quantile(ttfts_, ReplaySummary::kTailPercentile / 100);
    slice.tail_tpot = compute_quantile(tpots_, ReplaySummary::kTailPercentile / 100);
    return slice;
  }

 private:
  std::vector<double> ttfts_;
  std::vector<double> tpots_;
  double good_ = 0;
  double prompt_tokens_ = 0;
  double cached_tokens_ = 0;
};

std::vector<TrialSlice> watch_window(const FleetSizer& sizer, const Trace& trace, Count replicas, double window) {
  const SimulationSetting& setting = sizer.setting();
  std::vector<double> moments(kSlicesInTrial * kStatesInSlice);
  for (size_t index = 0; index < moments.size(); ++index) moments[index] = (index + 0.5) * window / moments.size();
  const auto [outcomes, states] = watch_fleet(setting.engine, trace, {replicas, setting.router}, moments);

  const double seconds = window / kSlicesInTrial;
  std::array<SliceTally, kSlicesInTrial> tallies;
  for (size_t index = 0; index < outcomes.size(); ++index) {
    const Request& request = trace.requests[index];
    if (!request.is_within(window)) continue;
    const size_t slice = std::min(static_cast<size_t>(request.seconds() / seconds), kSlicesInTrial - 1);
    tallies.at(slice).add(request, outcomes[index], sizer.to_measured(request, outcomes[index]), setting.slo);
  }

  std::vector<TrialSlice> slices;
  for (size_t index = 0; index < kSlicesInTrial; ++index) {
    TrialSlice& slice = slices.emplace_back(tallies.at(index).summarize(index * seconds, seconds));
    for (const simulate::FleetState& state : std::span(states).subspan(index * kStatesInSlice, kStatesInSlice)) {
      slice.waiting += static_cast<double>(state.waiting) / kStatesInSlice;
      slice.mean_kv_share += state.mean_kv_share / kStatesInSlice;
      slice.highest_kv_share = std::max(slice.highest_kv_share, state.highest_kv_share);
    }
  }
  return slices;
}

Histogram count_request_lengths(const Trace& trace) {
  Histogram lengths;
  for (const Request& request : trace.requests) lengths.add(request.prompt + request.output);
  return lengths;
}

Findings review_trial(const FleetTrial& trial) {
  Findings findings;
  if (!trial.extrapolation.empty()) {
    findings.push_back(finding(FindingCode::kSimulatedCapacity, "capacity.from"_key,
                               fmt::format("The figures are only rough, because {}.", trial.extrapolation)));
  }
  if (!trial.meets_slo()) {
    findings.push_back(finding(FindingCode::kFleetShort, "slo"_key,
                               fmt::format("In simulation, a fleet of {} misses the SLO at the peak.",
                                           show::plural(trial.replicas, "replica"))));
  }
  return findings;
}

}  // namespace

FleetTrial try_fleet(const ResolvedPlan& plan, const ResolvedPool& pool, std::optional<Count> replicas) {
  const ResolvedConfig& resolved = pool.base;
  const MeasurementRecord& record = require_fitted_model(resolved);
  require_kv_pool_in_tokens(resolved);
  const Workload workload = build_planned_workload(resolved, record);
  SimulationSetting setting = build_planned_setting(resolved, record);
  setting.engine.max_context.reset();
  FleetSizer sizer(workload, setting);

  FleetTrial trial{.plan = plan.name,
                   .pool = plan.has_pools ? pool.name : "",
                   .slo = setting.slo,
                   .router = setting.router,
                   .replicas = replicas ? *replicas : choose_trial_replicas(pool),
                   .peak_rps = workload.peak_rps,
                   .traffic = workload.description};
  const double rps_each = workload.peak_rps / trial.replicas;
  trial.simulated_replicas =
      std::min({trial.replicas, round_down(sizer.find_most_rps() / rps_each), kMostSimulatedReplicas});
  if (trial.simulated_replicas < 1) {
    refuse("--replicas",
           fmt::format("{} requests/s per replica is more than capplan can simulate", show::number(rps_each)),
           "give more replicas, or shorten traffic.window");
  }

  const FleetLoad load{trial.simulated_replicas, rps_each * trial.simulated_replicas};
  for (const SimulatedRun& run : sizer.simulate(load)) {
    TrialWindow& window = trial.windows.emplace_back(run);
    window.meets_slo = judge_simulated_run(run, setting.slo, setting.slo, &window.because) == RunVerdict::kPass;
  }
  const auto rank = [](const TrialWindow& window) { return std::pair(window.meets_slo, window.attainment()); };
  trial.hardest = std::ranges::min_element(trial.windows, {}, rank) - trial.windows.begin();

  const Trace trace = sizer.make_traffic(load.total_rps, trial.windows[trial.hardest].run.window, 0,
                                         kWindowsAfterRequests * workload.window);
  trial.slices = watch_window(sizer, trace, load.replicas, workload.window);
  trial.extrapolation = explain_unusable_model(resolved, record);
  if (trial.extrapolation.empty()) {
    trial.extrapolation = explain_extrapolation(record, setting.engine, count_request_lengths(trace));
  }
  trial.findings = review_trial(trial);
  append(trial.findings, review_context_limit(resolved));
  return trial;
}

}  // namespace capplan
