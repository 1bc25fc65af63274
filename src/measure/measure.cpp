#include "capplan/measure/measure.h"

#include <fmt/format.h>

#include "capplan/util/show.h"
#include "measure/idle_prober.h"
#include "measure/load_generator.h"
#include "measure/search.h"

namespace capplan::measure {
namespace {

/// Thrown where going on is useless until someone mends something.
struct Obstacle {
  std::string problem;
  std::string fix;
};

/// Whether two idle requests could have met the same deployment.
bool are_alike(const MeasuredRequest& a, const MeasuredRequest& b, double window) {
  constexpr double kJitterSeconds = 0.02;
  const double shorter = std::min(a.seconds(kE2e), b.seconds(kE2e));
  return std::max(a.seconds(kE2e), b.seconds(kE2e)) <= 1.3 * shorter + std::min(window / 50, kJitterSeconds);
}

bool fails_at_any_load(const MeasuredRequest& request) { return traits_of(request.ending).at_any_load; }

/// The commonest failure that no lower rate would cure, once such failures are clearly more than the SLO allows.
std::optional<Ending> hopeless_failure(const MeasurementRecord& record) {
  std::map<Ending, double> counts;
  double failures = 0;
  double ended = 0;
  for (const MeasuredRun& run : record.runs) {
    for (const MeasuredRequest& request : run.requests) {
      if (request.ending != Ending::kHungUp) ended += 1;
      if (!fails_at_any_load(request)) continue;
      counts[request.ending] += 1;
      failures += 1;
    }
  }
  const double allowed = record.slo.allowance() * ended;
  if (failures <= allowed + 3 * std::sqrt(allowed) + 1) return std::nullopt;
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
}

double prompt_spread_of(const std::vector<Ask>& asks) {
  double sum = 0;
  double squares = 0;
  for (const Ask& ask : asks) {
    sum += ask.prompt - ask.cached;
    squares += std::pow(ask.prompt - ask.cached, 2);
  }
  return std::sqrt(std::max(0.0, squares * asks.size() / (sum * sum) - 1));
}

class Measurer {
 public:
  Measurer(Transport& transport, const Workload& workload, MeasurementRecord record, double deadline,
           const Observer& observer)
      : transport_(transport),
        workload_(workload),
        observer_(observer),
        deadline_(deadline),
        idle_(transport, workload, record.slo, record.replicas, deadline),
        outcome_{std::move(record)} {}

  Outcome measure(const std::optional<MeasurementRecord>& earlier) {
    bool searched = false;
    try {
      meet_the_idle_server(earlier);
      searched = true;
      if (hopeless_probe(record_, record_.slo) == nullptr) search();
    } catch (const Obstacle& obstacle) {
      outcome_.problem = obstacle.problem;
      outcome_.fix = obstacle.fix;
    } catch (const CutShort&) {
      if (!searched && !transport_.interrupted()) {
        outcome_.problem = "the time ran out while the idle server was being tried";
        outcome_.fix = "give a longer --time, and check that the server is healthy";
      }
    }
    if (transport_.interrupted()) outcome_.problem = "interrupted";
    record_.finished = outcome_.problem.empty();
    return std::move(outcome_);
  }

 private:
  [[nodiscard]] Status status(std::string doing) const {
    return {std::move(doing), passes_, fails_, std::max(0.0, deadline_ - transport_.now())};
  }

  [[noreturn]] static void give_up(const std::string& what, const Flight& flight) {
    throw Obstacle{fmt::format("{}: {}", what, flight.failure()), std::string(traits_of(flight.result(0).ending).fix)};
  }

  void meet_the_idle_server(const std::optional<MeasurementRecord>& earlier) {
    observer_.working(status("trying the idle server"));
    idle_.warm_prefix();
    const Flight baseline = idle_.baseline();
    if (baseline.result(0).failed()) give_up("a request of mean length fails on the idle server", baseline);
    record_.idle_baseline = baseline.result(0);
    if (earlier) go_on_from(*earlier);
    record_.idle_probes = idle_.probe_lengths();
    const IdleProbe* hopeless = hopeless_probe(record_, record_.slo);
    if (hopeless != nullptr && hopeless->result.failed() && hopeless->result.ending != Ending::kRefused) {
      const EndingTraits& ending = traits_of(hopeless->result.ending);
      throw Obstacle{fmt::format("a prompt of {} tokens fails on the idle server: {}{}", show::count(hopeless->prompt),
                                 ending.meaning, hopeless->error.empty() ? "" : " (" + hopeless->error + ")"),
                     std::string(ending.fix)};
    }
    observer_.done(status(fmt::format("idle: a mean prompt has a TTFT of {}, and the longest common one of {}",
                                      show::duration(record_.idle_baseline.seconds(kTtft)),
                                      show::duration(record_.idle_probes[0].result.seconds(kTtft)))));
  }

  /// A server that comes back after a crash may have a new address. After a finished measurement, a new address is
  /// more likely to be a new deployment.
  void go_on_from(const MeasurementRecord& earlier) {
    std::string changed;
    if (earlier.settings_digest != record_.settings_digest) {
      changed = "the plan, the model or the number of replicas is not the same";
    } else if (earlier.finished && earlier.urls_digest != record_.urls_digest) {
      changed = "it was made at another address";
    } else if (!are_alike(earlier.idle_baseline, record_.idle_baseline, workload_.window)) {
      changed = "the idle server is now faster or slower";
    }
    outcome_.went_on = changed.empty();
    if (outcome_.went_on) {
      // This machine may be less busy now.
      std::ranges::copy_if(earlier.runs, std::back_inserter(record_.runs), std::not_fn(&MeasuredRun::client_late));
      record_.crash_rates = earlier.crash_rates;
      record_.measured_on = earlier.measured_on;
    }
    observer_.done(status(outcome_.went_on ? fmt::format("going on from {} in the file; remove it if the server's "
                                                         "settings have changed",
                                                         show::plural(earlier.runs.size(), "run"))
                                           : "not going on from the earlier measurement, since " + changed));
  }

  /// How long a request stays: in the runs that passed, or else as the idle server suggests.
  [[nodiscard]] double usual_seconds(const Bracket& bracket) const {
    const MeasuredRequest& idle = record_.idle_baseline;
    double seconds = 2 * (idle.seconds(kTtft) + idle.seconds(kTpot) * workload_.mean_ask().output);
    for (const WindowRole window : bracket.windows) {
      if (const RunPool* pass = bracket.highest_pass(window))
        seconds = std::max(seconds, judged(*pass, record_, record_.slo).mean_seconds.value_or(0));
    }
    return seconds;
  }

  /// Long enough to fill the batch, and for a queue to reach the wait that the SLO allows.
  [[nodiscard]] double lead_in(const Bracket& bracket) const {
    const double for_the_queue = 4 * either(record_.slo.limits[kTtft], record_.slo.limits[kE2e]).value_or(0);
    return std::max(3 * usual_seconds(bracket),
                    std::clamp(for_the_queue, 0.1 * workload_.window, 0.6 * workload_.window));
  }

  /// Of a run that is not stopped.
  [[nodiscard]] double run_seconds(const Bracket& bracket) const {
    std::vector<double> whole;
    for (const MeasuredRun& run : record_.runs) {
      if (!run.stopped) whole.push_back(run.seconds);
    }
    return whole.empty() ? lead_in(bracket) + workload_.window + usual_seconds(bracket) : quantile_of(whole, 0.5);
  }

  /// One prompt after another would keep the replica busy at this rate. Long answers keep it from starting too high.
  [[nodiscard]] double first_guess(const Bracket& bracket) const {
    constexpr double kManyInFlight = 128;
    const double guess = std::min(1 / record_.idle_baseline.seconds(kTtft), kManyInFlight / usual_seconds(bracket));
    return std::clamp(guess, 2 / workload_.window, 1000.0);
  }

  [[nodiscard]] RunRules rules() const {
    const auto& limits = record_.slo.limits;
    const double first_limit = either(limits[kTtft], limits[kE2e]).value_or(workload_.window);
    return {record_.slo, record_.replicas, idle_.patience(), std::min(first_limit / 4, workload_.window / 50),
            deadline_};
  }

  void search() {
    for (bool first = true;; first = false) {
      const Bracket bracket(record_, record_.slo);
      note(bracket);
      const double runs_left = (deadline_ - transport_.now()) / run_seconds(bracket);
      const std::optional<Step> step = next_step(record_, bracket, {first_guess(bracket), runs_left});
      // A run that may not finish is still worth starting while there is no capacity, since it may also be lost soon.
      if (!step || (runs_left < 0.95 && (bracket.capacity() != nullptr || (!first && runs_left < 0.1)))) return;
      run(*step, bracket);
    }
  }

  void note(const Bracket& bracket) {
    passes_ = bracket.capacity() != nullptr ? Maybe(bracket.capacity()->rps) : std::nullopt;
    fails_ = bracket.lowest_failure() != nullptr ? Maybe(bracket.lowest_failure()->rps) : std::nullopt;
  }

  void run(const Step& step, const Bracket& bracket) {
    const std::string name = fmt::format("run {} at {} requests/s{}", record_.runs.size() + 1, show::number(step.rps),
                                         step.window == WindowRole::kHeaviest ? ", heaviest window" : "");
    const Share share{.total_rps = step.rps * record_.replicas,
                      .window = step.window,
                      .number = record_.runs.size(),
                      .lead_in = lead_in(bracket),
                      .by_tokens = record_.replicas == 1 && !record_.own_router};
    const RunPool* pool = bracket.pool_at(step.rps, step.window);
    idle_.warm_prefix();
    std::optional<MeasuredRun> run =
        play(transport_, workload_, share, rules(), pool == nullptr ? MissTally(record_.slo) : pool->tally,
             [&](const RunProgress& progress) { observer_.working(status(name + ": " + progress_text(progress))); });
    if (!run) throw CutShort();
    run->rps = step.rps;
    keep(std::move(*run), fmt::format("{} ({})", name, step.purpose));
  }

  static std::string progress_text(const RunProgress& progress) {
    if (progress.share_done < 0) return fmt::format("lead-in, {} in flight", progress.in_flight);
    return fmt::format("{}, {} of {} missed",
                       progress.share_done > 1 ? "tail" : show::percent(std::floor(progress.share_done * 100) / 100),
                       show::count(progress.missed), show::count(progress.judged));
  }

  void keep(MeasuredRun run, const std::string& name) {
    const double rps = run.rps;
    const bool had_failures = !run.first_error.empty();
    record_.runs.push_back(std::move(run));
    refuse_hopeless_failures();
    observer_.save(record_, outcome_.went_on);
    const Bracket bracket(record_, record_.slo);
    note(bracket);
    observer_.done(status(name + ": " + verdict_text(record_.runs.back(), bracket)));
    try {
      drain();
    } catch (const Obstacle&) {
      // One crash may have any cause, so the run that it spoilt says nothing about the rate.
      if (had_failures) record_.runs.pop_back();
      record_.crash_rates.push_back(rps);
      observer_.save(record_, outcome_.went_on);
      throw;
    }
  }

  /// The runs that had them are dropped, so that they do not hold the rate down once the cause is mended.
  void refuse_hopeless_failures() {
    const std::optional<Ending> ending = hopeless_failure(record_);
    if (!ending) return;
    const std::string error = record_.runs.back().first_error;
    std::erase_if(record_.runs,
                  [](const MeasuredRun& run) { return std::ranges::any_of(run.requests, fails_at_any_load); });
    observer_.save(record_, outcome_.went_on);
    throw Obstacle{"more requests fail than the SLO allows, and no lower rate would help: " + error,
                   std::string(traits_of(*ending).fix)};
  }

  void drain() {
    observer_.working(status("letting the server drain"));
    if (const auto failure = idle_.drain()) give_up("the server no longer answers", *failure);
  }

  [[nodiscard]] static std::string verdict_text(const MeasuredRun& run, const Bracket& bracket) {
    if (run.too_many_in_flight) return "proves nothing, since more requests were in flight than capplan can hold";
    if (run.client_late) return "proves nothing, since capplan fell behind its schedule";
    const RunPool* pool = bracket.pool_at(run.rps, run.window);
    if (pool == nullptr) return "this share had no request";
    if (pool->verdict == RunVerdict::kFail)
      return "fails, " + pool->tally.why_lost() + (run.first_error.empty() ? "" : "; first error: " + run.first_error);
    return fmt::format("{}, {} of {} missed{}", pool->verdict == RunVerdict::kPass ? "passes" : "undecided",
                       show::count(pool->tally.missed()), show::count(pool->tally.expected()),
                       pool->runs.size() > 1 ? fmt::format(" in {} runs", pool->runs.size()) : "");
  }

  Transport& transport_;
  const Workload& workload_;
  const Observer& observer_;
  double deadline_;
  IdleServer idle_;
  Outcome outcome_;
  MeasurementRecord& record_ = outcome_.record;
  Maybe passes_;
  Maybe fails_;
};

}  // namespace

Outcome measure(Transport& transport, const Workload& workload, MeasurementRecord record,
                const std::optional<MeasurementRecord>& earlier, double deadline, const Observer& observer) {
  return Measurer(transport, workload, std::move(record), deadline, observer).measure(earlier);
}

MeasurementRecord blank_record(const Workload& workload, const Slo& slo) {
  return {.slo = slo,
          .log_digest = workload.log_digest,
          .traffic = workload.description,
          .mix = {workload.mix.prompt, workload.first_token_only ? 1.0 : workload.mix.output, workload.mix.cache_hit},
          .window_seconds = workload.window,
          .has_heaviest_window = workload.stretch_of(WindowRole::kHeaviest) != nullptr,
          .fixed_lengths = workload.fixed_lengths,
          .prompt_spread = prompt_spread_of(workload.typical_asks())};
}

}  // namespace capplan::measure
