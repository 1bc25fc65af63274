#include "capplan/measure/measure.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <cmath>
#include <iterator>

#include "capplan/util/show.h"
#include "measure/idle_prober.h"
#include "measure/load_generator.h"
#include "measure/record_checks.h"
#include "measure/run_timing.h"
#include "measure/search.h"

namespace capplan::measure {
namespace {

/// Is thrown where further runs are useless until someone mends the server or the plan.
struct ServerProblem {
  std::string problem;
  std::string fix;
};

[[noreturn]] void throw_server_problem(const std::string& what, RequestStatus status, const std::string& error) {
  throw ServerProblem{fmt::format("{}: {}", what, describe_request_failure(status, error)),
                      std::string(traits_of(status).fix)};
}

/// Returns the standard deviation of the uncached prompt lengths, over their mean.
double compute_prompt_spread(const std::vector<RequestSpec>& specs) {
  double sum = 0;
  double squares = 0;
  for (const RequestSpec& spec : specs) {
    sum += spec.uncached();
    squares += std::pow(spec.uncached(), 2);
  }
  return std::sqrt(std::max(0.0, squares * specs.size() / (sum * sum) - 1));
}

std::string describe_run_progress(const RunProgress& progress) {
  if (progress.fraction_done < 0) return fmt::format("lead-in, {} in flight", progress.in_flight);

  std::string phase = "tail";
  if (progress.fraction_done <= 1) phase = show::percent(std::floor(progress.fraction_done * 100) / 100);
  return fmt::format("{}, {} of {} missed", phase, show::count(progress.missed), show::count(progress.judged));
}

/// Gives the verdict on a run's rate, which all runs at that rate decide together.
std::string describe_run_verdict(const MeasuredRun& run, const RateBracket& bracket) {
  if (run.too_many_in_flight) return "proves nothing, since more requests were in flight than capplan can hold";
  if (run.client_late) return "proves nothing, since capplan fell behind its schedule";
  const RunGroup* pool = bracket.find_group(run.rps, run.window);
  if (pool == nullptr) return "this share had no request";

  if (pool->verdict == RunVerdict::kFail) {
    std::string text = "fails, " + pool->tally.explain_slo_miss();
    if (!run.first_error.empty()) text += "; first error: " + run.first_error;
    return text;
  }

  std::string text = fmt::format("{}, {} of {} missed", pool->verdict == RunVerdict::kPass ? "passes" : "undecided",
                                 show::count(pool->tally.missed()), show::count(pool->tally.expected()));
  if (pool->runs.size() > 1) text += fmt::format(" in {} runs", pool->runs.size());
  return text;
}

/// One measurement from start to end: the probes of the idle server, and then one run after another.
class CapacityMeasurement {
 public:
  CapacityMeasurement(Transport& transport, const Workload& workload, MeasurementRecord record, double deadline,
                      const Observer& observer)
      : transport_(transport),
        workload_(workload),
        observer_(observer),
        deadline_(deadline),
        record_(std::move(record)),
        prober_(transport, workload, record_.slo, record_.replicas, deadline) {}

  MeasurementOutcome carry_out(const std::optional<MeasurementRecord>& earlier) {
    ServerProblem stop;
    bool has_probed = false;
    try {
      probe_idle_server(earlier);
      has_probed = true;
      if (find_hopeless_probe(record_, record_.slo) == nullptr) search();
    } catch (const ServerProblem& problem) {
      stop = problem;
    } catch (const CutShort&) {
      // Running out of time is the usual end of a search, but before the search it leaves nothing to report.
      if (!has_probed && !transport_.is_interrupted()) {
        stop = {"the time ran out while the idle server was being tried",
                "give a longer --time, and check that the server is healthy"};
      }
    }

    if (transport_.is_interrupted()) stop.problem = "interrupted";
    record_.finished = stop.problem.empty();
    return {std::move(record_), resumed_, stop.problem, stop.fix};
  }

 private:
  [[nodiscard]] SearchStatus make_status(std::string activity) const {
    return {std::move(activity), passing_rps_, failing_rps_, std::max(0.0, deadline_ - transport_.now())};
  }

  void report_progress(std::string activity) const { observer_.on_progress(make_status(std::move(activity))); }
  void report_step(std::string activity) const { observer_.on_step_done(make_status(std::move(activity))); }
  void save() const { observer_.save(record_, resumed_); }

  /// Judges the runs so far, and keeps the rates that the status shows.
  RateBracket judge_runs() {
    RateBracket bracket(record_, record_.slo);
    passing_rps_.reset();
    failing_rps_.reset();
    if (const RunGroup* pass = bracket.capacity()) passing_rps_ = pass->rps;
    if (const RunGroup* failure = bracket.lowest_failure()) failing_rps_ = failure->rps;
    return bracket;
  }

  void probe_idle_server(const std::optional<MeasurementRecord>& earlier) {
    report_progress("trying the idle server");
    prober_.warm_prefix_cache();
    const InFlightRequest baseline = prober_.measure_baseline();
    if (baseline.has_failed()) {
      throw_server_problem("a request of mean length fails on the idle server", baseline.status(), baseline.error());
    }
    record_.idle_baseline = baseline.result();
    if (earlier) try_to_resume(*earlier);

    // A prompt that is too slow or too long is a result, which the report explains. Any other failure is the server's.
    record_.idle_probes = prober_.probe_lengths();
    const IdleProbe* hopeless = find_hopeless_probe(record_, record_.slo);
    if (hopeless != nullptr && hopeless->result.failed() && hopeless->result.status != RequestStatus::kRefused) {
      throw_server_problem(fmt::format("a prompt of {} tokens fails on the idle server", show::count(hopeless->prompt)),
                           hopeless->result.status, hopeless->error);
    }

    report_step(fmt::format("idle: a mean prompt has a TTFT of {}, and the longest common one of {}",
                            show::duration(record_.idle_baseline.seconds(kTtft)),
                            show::duration(record_.idle_probes[0].result.seconds(kTtft))));
  }

  void try_to_resume(const MeasurementRecord& earlier) {
    const std::string reason = explain_why_not_resumable(earlier, record_);
    if (!reason.empty()) {
      report_step("not going on from the earlier measurement, since " + reason);
      return;
    }

    // The runs in which the client was late are left out, because this machine may be less busy now.
    resumed_ = true;
    std::ranges::copy_if(earlier.runs, std::back_inserter(record_.runs), std::not_fn(&MeasuredRun::client_late));
    record_.crash_rates = earlier.crash_rates;
    record_.measured_on = earlier.measured_on;
    report_step(fmt::format("going on from {} in the file; remove it if the server's settings have changed",
                            show::plural(earlier.runs.size(), "run")));
  }

  /// A run that may not finish is still worth starting while there is no capacity, since it may also be lost soon.
  [[nodiscard]] bool is_worth_starting(double runs_left, bool is_first_run) const {
    constexpr double kNearlyWholeRun = 0.95;
    constexpr double kSmallPartOfRun = 0.1;
    if (runs_left >= kNearlyWholeRun) return true;
    if (passing_rps_) return false;
    return is_first_run || runs_left >= kSmallPartOfRun;
  }

  void search() {
    for (bool is_first_run = true;; is_first_run = false) {
      const RateBracket bracket = judge_runs();
      const RunTiming timing = estimate_run_timing(workload_, record_, bracket);
      const double runs_left = (deadline_ - transport_.now()) / timing.run_seconds;
      const std::optional<NextRun> next = choose_next_run(record_, bracket, {timing.first_rps, runs_left});
      if (!next || !is_worth_starting(runs_left, is_first_run)) return;

      std::string name = fmt::format("run {} at {} requests/s", record_.runs.size() + 1, show::number(next->rps));
      if (next->window == WindowRole::kHeaviest) name += ", heaviest window";
      record_.runs.push_back(make_run(*next, name, bracket, timing));
      stop_if_failures_are_hopeless();
      save();
      report_step(
          fmt::format("{} ({}): {}", name, next->purpose, describe_run_verdict(record_.runs.back(), judge_runs())));
      drain_after_run();
    }
  }

  MeasuredRun make_run(const NextRun& next, const std::string& name, const RateBracket& bracket,
                       const RunTiming& timing) {
    const RunSpec spec{.total_rps = next.rps * record_.replicas,
                       .window = next.window,
                       .number = record_.runs.size(),
                       .lead_in = timing.lead_in,
                       .spaced_by_tokens = record_.replicas == 1 && !record_.own_router};
    const RunRules rules{.slo = record_.slo,
                         .replicas = record_.replicas,
                         .idle_timeout = prober_.idle_timeout(),
                         .late_after = timing.late_after,
                         .deadline = deadline_};
    MissTally earlier_runs(record_.slo);
    if (const RunGroup* pool = bracket.find_group(next.rps, next.window)) earlier_runs = pool->tally;
    const auto on_progress = [&](const RunProgress& progress) {
      report_progress(name + ": " + describe_run_progress(progress));
    };

    prober_.warm_prefix_cache();
    std::optional<MeasuredRun> run = generate_load(transport_, workload_, spec, rules, earlier_runs, on_progress);
    if (!run) throw CutShort();
    run->rps = next.rps;
    return std::move(*run);
  }

  /// The runs that had such failures are dropped, so that they do not hold the rate down once the cause is mended.
  void stop_if_failures_are_hopeless() {
    const std::optional<RequestStatus> status = find_hopeless_failure(record_);
    if (!status) return;

    const std::string error = record_.runs.back().first_error;
    std::erase_if(record_.runs,
                  [](const MeasuredRun& run) { return std::ranges::any_of(run.requests, fails_at_any_load); });
    save();
    throw ServerProblem{"more requests fail than the SLO allows, and no lower rate would help: " + error,
                        std::string(traits_of(*status).fix)};
  }

  void drain_after_run() {
    report_progress("letting the server drain");
    const std::optional<InFlightRequest> failure = prober_.drain();
    if (!failure) return;

    // One crash may have any cause, so the run that it spoilt says nothing about the rate.
    record_.crash_rates.push_back(record_.runs.back().rps);
    if (!record_.runs.back().first_error.empty()) record_.runs.pop_back();
    save();
    throw_server_problem("the server no longer answers", failure->status(), failure->error());
  }

  Transport& transport_;
  const Workload& workload_;
  const Observer& observer_;
  double deadline_;
  MeasurementRecord record_;
  IdleProber prober_;
  bool resumed_ = false;
  Maybe passing_rps_;
  Maybe failing_rps_;
};

}  // namespace

MeasurementOutcome measure_capacity(Transport& transport, const Workload& workload, MeasurementRecord record,
                                    const std::optional<MeasurementRecord>& earlier, double deadline,
                                    const Observer& observer) {
  assert(record.runs.empty());
  assert(record.window_seconds == workload.window);
  return CapacityMeasurement(transport, workload, std::move(record), deadline, observer).carry_out(earlier);
}

MeasurementRecord make_blank_record(const Workload& workload, const Slo& slo) {
  MeasurementRecord record{.slo = slo,
                           .log_digest = workload.log_digest,
                           .traffic = workload.description,
                           .mix = workload.mix,
                           .window_seconds = workload.window,
                           .has_heaviest_window = workload.find_window(WindowRole::kHeaviest) != nullptr,
                           .fixed_lengths = workload.fixed_lengths,
                           .prompt_spread = compute_prompt_spread(workload.typical_requests())};
  if (workload.first_token_only) record.mix.output = 1;
  return record;
}

}  // namespace capplan::measure
