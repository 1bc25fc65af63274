#include "measure/model/simulated_sizing.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "capplan/benchmarks/measured/simulated_rates.h"
#include "capplan/util/show.h"
#include "measure/model/engine_probes.h"
#include "measure/model/model_check.h"
#include "measure/model/recovery.h"

namespace capplan::measure {
namespace {

/// More runs that agree with the model would add little.
constexpr size_t kEnoughRuns = 3;

/// Returns why the runs so far show that the model cannot predict this replica, or "".
std::string explain_misfit(const Confirmation& confirmation, const MeasurementRecord& record) {
  constexpr double kFewFailures = 2;
  // One crash may have any cause.
  if (record.crash_rates.size() > 1) return "the server has stopped responding twice under the simulated load";
  if (confirmation.failed > kFewFailures + record.slo.allowance() / 2 * confirmation.requests) {
    return "the server fails requests under load, which the performance model cannot predict";
  }
  const ModelCorrection& found = confirmation.correction;
  if (!exceeds(kMostCorrection.slowdown, found.slowdown))
    return "the replica is far slower under load than in the probes";
  if (found.kv_share <= kMostCorrection.kv_share)
    return "the replica has far fewer cache hits than the performance model predicts";

  // The first run may correct the model by any amount. After that, it has to predict.
  const auto is_surprise = [](const MeasuredRun* run) { return exceeds(run->check->speed_error(), kMostSpeedError); };
  const auto later_runs = std::span(confirmation.runs).subspan(std::min<size_t>(1, confirmation.runs.size()));
  if (std::ranges::count_if(later_runs, is_surprise) >= 2)
    return "the corrected performance model still did not predict the real runs";
  return "";
}

std::string describe_model_check(const ModelCheck& check) {
  std::string text = fmt::format("p95 TTFT {} (predicted {}), p95 TPOT {} (predicted {})",
                                 show::duration(check.real.tail_ttft), show::duration(check.predicted.tail_ttft),
                                 show::duration(check.real.tail_tpot), show::duration(check.predicted.tail_tpot));
  if (check.predicted.cache_hit > 0.0 && check.real.cache_hit) {
    text += fmt::format(", cache hits {} (predicted {})", show::percent(check.real.cache_hit, 2),
                        show::percent(check.predicted.cache_hit, 2));
  }
  return text;
}

class SimulatedSizing {
 public:
  explicit SimulatedSizing(MeasuringSession& session)
      : session_(session), workload_(session.workload()), record_(session.record()) {}

  std::string carry_out() {
    if (!record_.simulation) {
      if (std::string reason = build_engine_model(session_); !reason.empty()) return reason;
      report_model();
    }

    for (bool has_run = false;; has_run = true) {
      const Confirmation confirmation = summarize_confirmation(record_, record_.slo);
      if (std::string reason = explain_misfit(confirmation, record_); !reason.empty()) return reason;
      if (!size_fleet(confirmation))
        return "no simulated fleet meets the SLO behind a " + name_of(workload_.router()) + " router";
      if (!has_run) look_at_open_questions();

      const bool is_done = has_run && confirmation.is_confirmed && confirmation.runs.size() >= kEnoughRuns;
      const std::optional<RunPlan> plan = is_done ? std::nullopt : plan_next_run(confirmation);
      if (!plan) break;
      if (!test_model(*plan, confirmation)) break;
      if (std::ranges::count_if(record_.runs, &MeasuredRun::client_late) > 1) {
        return "capplan could not send a simulated replica's requests on schedule";
      }
    }
    finish();
    return "";
  }

 private:
  SimulationRecord& simulation() { return *record_.simulation; }

  void report_model() {
    const simulate::EngineModel& engine = simulation().engine;
    session_.report_step(fmt::format("performance model: {} tokens per step, {} at once and a KV cache of {} tokens{}",
                                     show::count(engine.step_tokens), show::plural(engine.max_sequences, "request"),
                                     show::count(engine.kv_tokens),
                                     engine.caches_prefixes ? "" : ", and the prefix cache is off"));
  }

  /// Sizes the fleet with what the runs so far have shown. Returns false if no fleet meets the SLO.
  bool size_fleet(const Confirmation& confirmation) {
    session_.report_progress("simulating the fleet");
    const double started = session_.transport().now();
    ModelCorrection correction = confirmation.correction;
    correction.slowdown *= kModelMargin;
    sizer_.emplace(workload_, SimulationSetting{
                                  .engine = apply_correction(simulation().engine, correction),
                                  .slo = record_.slo,
                                  .router = workload_.router(),
                                  .idle_timeout = session_.prober().idle_timeout(),
                                  .failed_share = safe_divide(confirmation.failed, confirmation.requests).value_or(0)});
    const std::optional<FleetLoad> load = sizer_->find_size(simulation().rps);
    if (!load) return false;

    // The next run tests this load. Until it has, the capacity stays at the highest that a real run has tested.
    wanted_load_ = *load;
    load_ = *load;
    if (load_.rps() > confirmation.highest_rps.value_or(HUGE_VAL)) lower_rate_to(*confirmation.highest_rps);

    simulation().correction = correction;
    simulation().recovery.reset();
    simulation().rps = load_.rps();
    simulation().fleets = sizer_->simulate(load_);
    sizing_seconds_ = std::max(sizing_seconds_, session_.transport().now() - started);
    session_.save();
    session_.report_step(fmt::format("simulated: {} for {} requests/s", show::plural(wanted_load_.replicas, "replica"),
                                     show::number(wanted_load_.total_rps)));
    return true;
  }

  /// A lower rate can fail by bad luck where a higher one passed, and is then lowered further.
  void lower_rate_to(double rps) {
    constexpr int kMostSteps = 10;
    constexpr double kStep = 0.98;
    load_ = sizer_->change_rate(load_, rps);
    for (int step = 0; step < kMostSteps && !sizer_->meets_slo(load_); ++step) {
      load_ = sizer_->change_rate(load_, kStep * load_.rps());
    }
  }

  /// Returns the windows with the one that has the most misses first.
  std::vector<WindowRole> rank_windows() {
    std::vector<SimulatedRun> runs = simulation().fleets;
    std::ranges::stable_sort(runs, std::greater(),
                             [](const SimulatedRun& run) { return safe_divide(run.missed, run.requests); });
    std::vector<WindowRole> windows;
    windows.reserve(runs.size());
    for (const SimulatedRun& run : runs) windows.push_back(run.window);
    return windows;
  }

  /// A run judges a whole window if there is time. The first one leaves time for a second, which tests its correction.
  std::optional<RunPlan> plan_next_run(const Confirmation& confirmation) {
    constexpr double kShortestShareOfWindow = 0.3;
    constexpr double kWarmUpAllowance = 1.3;
    constexpr double kDrainShareOfWindow = 0.05;
    // The last sizing is followed by those for other routers, and by the fleets of other sizes.
    constexpr double kSizingsToFinish = 5;

    const size_t number = confirmation.runs.size();
    const std::vector<WindowRole> windows = rank_windows();
    ReplayChoice choice{wanted_load_, windows[number % windows.size()], number, session_.transport().address_count(),
                        workload_.window};
    RunPlan plan = plan_replay(workload_, *sizer_, choice);

    const double overhead = kWarmUpAllowance * predict_warm_up_seconds(plan, sizer_->setting().engine) + plan.lead_in +
                            *plan.tail + kDrainShareOfWindow * workload_.window;
    const double left = session_.seconds_left() - kSizingsToFinish * sizing_seconds_;
    const double shortest = kShortestShareOfWindow * workload_.window;
    if (left < overhead + shortest) return std::nullopt;

    choice.seconds = std::min(choice.seconds, left - overhead);
    const double half = left / 2 - overhead;
    if (number == 0 && half >= shortest) choice.seconds = std::min(choice.seconds, half);
    if (choice.seconds < plan.seconds) plan = plan_replay(workload_, *sizer_, choice);
    plan.salt = session_.make_salt();

    const auto is_judged = [&](const Request& request) { return request.is_within(plan.seconds); };
    if (std::ranges::none_of(plan.trace.requests, is_judged)) return std::nullopt;
    return plan;
  }

  /// Returns false if the time has run out before the run has ended.
  bool test_model(const RunPlan& plan, const Confirmation& confirmation) {
    const simulate::EngineModel& engine = simulation().engine;
    ModelCheck check{.replicas = wanted_load_.replicas, .assumed = confirmation.correction};
    check.predicted = predict_replay(plan, apply_correction(engine, check.assumed), record_.slo);

    // The model has no timeouts, so a request that waits has to be left waiting.
    RunRules rules = session_.make_rules();
    rules.idle_timeout = std::max(rules.idle_timeout, plan.lead_in + plan.seconds + *plan.tail);
    const std::string name = fmt::format("run {}, with the load on one of {}", record_.runs.size() + 1,
                                         show::plural(check.replicas, "replica"));
    MeasuredRun run;
    if (!ends_in_time(
            [&] { run = session_.make_run(plan, rules, MissTally(record_.slo), wanted_load_.rps(), name); })) {
      return false;
    }

    std::string verdict = "not counted, because capplan fell behind its schedule";
    if (!run.client_late) {
      check.real = summarize_real_replay(run, record_.slo);
      check.found = find_correction(plan, engine, record_.slo, check.real);
      verdict = describe_model_check(check);
    }
    run.check = check;
    session_.keep_run(std::move(run));
    session_.report_step(fmt::format("{}: {}", name, verdict));

    // The run stands even if the time runs out while the server drains.
    ends_in_time([&] { session_.recover_from_run(); });
    return true;
  }

  /// Running out of time must not skip the last simulations, which need no server.
  template <typename Step>
  bool ends_in_time(Step step) {
    try {
      step();
      return true;
    } catch (const CutShort&) {
      if (session_.transport().is_interrupted()) throw;
      return false;
    }
  }

  /// What the plan leaves open is worth knowing before the real runs, and has to be in a file that is cut short.
  void look_at_open_questions() {
    size_with_unknown_reuse();
    if (workload_.stated_router || !workload_.has_sessions()) return;
    compare_routers();
    report_routers();
  }

  void size_with_unknown_reuse() {
    if (workload_.reuse.unknown_share == 0) return;
    SimulationSetting setting = sizer_->setting();
    setting.shares_all_cached = true;
    const std::optional<FleetLoad> load = FleetSizer(workload_, setting).find_size(load_.rps());
    if (load) simulation().rps_if_all_reused = hold_back(load->rps());
  }

  /// The real runs and the failure case may have held the rate below the simulated one, and would do so to any other.
  [[nodiscard]] double hold_back(double rps) const { return rps * load_.rps() / wanted_load_.rps(); }

  void compare_routers() {
    session_.report_progress("simulating other routers");
    std::vector<RouterNeed> needs;
    for (const Router router : std::set{workload_.router(), Router::kLeastBusy, Router::kSticky, Router::kCacheAware}) {
      needs.push_back(find_router_need(router));
    }
    simulation().routers = std::move(needs);
  }

  RouterNeed find_router_need(Router router) {
    SimulationSetting setting = sizer_->setting();
    setting.router = router;
    setting.is_rough = true;
    FleetSizer sizer(workload_, setting);
    const std::optional<FleetLoad> load = router == workload_.router() ? load_ : sizer.find_size(load_.rps());
    if (!load) return {router};
    const SimulatedRun busiest = sizer.simulate(*load).front();
    const double rps = router == workload_.router() ? load->rps() : hold_back(load->rps());
    return {router, rps, safe_divide(busiest.cached_tokens, busiest.prompt_tokens)};
  }

  void report_routers() {
    Strings needs;
    for (const RouterNeed& need : simulation().routers) {
      const Maybe replicas = safe_divide(workload_.peak_rps, need.rps);
      needs.push_back(fmt::format("{} {}", name_of(need.router), replicas ? show::count(round_up(*replicas)) : "none"));
    }
    session_.report_step("fleet.router is not set, so capplan assumes least-busy. Replicas needed with each router: " +
                         join(needs, ", "));
  }

  /// Survivors that never recover from the failure case do not survive it, so replicas are added until they do.
  void add_replicas_until_recovery() {
    constexpr double kStep = 0.95;
    constexpr double kLowestShareOfRate = 0.5;
    const FleetLoad sized = load_;
    const WindowRole window = rank_windows().front();

    FailureRecovery recovery = simulate_recovery(workload_, *sizer_, load_, window);
    while (!recovery.seconds && load_.rps() > kLowestShareOfRate * sized.rps()) {
      lower_rate_to(kStep * load_.rps());
      recovery = simulate_recovery(workload_, *sizer_, load_, window);
    }
    recovery.added = round_up(load_.total_rps / load_.rps()) - round_up(load_.total_rps / sized.rps());
    simulation().recovery = recovery;
  }

  /// Fleets of other sizes show how the latencies depend on the load, and let the file be judged for a tighter SLO.
  void simulate_other_sizes() {
    std::set<FleetLoad> loads = {load_};
    for (const double share : {0.3, 0.45, 0.6, 0.75, 0.87, 1.1, 1.25}) {
      loads.insert(sizer_->change_rate(load_, share * load_.rps()));
    }
    std::vector<SimulatedRun>& fleets = simulation().fleets;
    fleets.clear();
    for (const FleetLoad& load : loads) std::ranges::move(sizer_->simulate(load), std::back_inserter(fleets));
    std::ranges::stable_sort(fleets, {}, &SimulatedRun::rps);
  }

  void finish() {
    session_.report_progress("simulating other fleets");
    if (workload_.has_sessions() && workload_.factors.has_failure_case()) add_replicas_until_recovery();
    simulation().rps = load_.rps();
    if (sizer_->do_hits_fall_with_size())
      record_.reuse->largest_rps = std::max(load_.total_rps, std::min(workload_.forecast_rps, sizer_->find_most_rps()));
    size_with_unknown_reuse();
    if (workload_.has_sessions()) compare_routers();
    simulate_other_sizes();
  }

  MeasuringSession& session_;
  const Workload& workload_;
  MeasurementRecord& record_;
  std::optional<FleetSizer> sizer_;  ///< It has the model as it was last corrected, with the margin.
  FleetLoad wanted_load_;            ///< The highest that the simulation allows.
  FleetLoad load_;                   ///< The highest that the real runs allow too.
  double sizing_seconds_ = 0;
};

}  // namespace

std::string size_by_simulation(MeasuringSession& session) { return SimulatedSizing(session).carry_out(); }

}  // namespace capplan::measure
