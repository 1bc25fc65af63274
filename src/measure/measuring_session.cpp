#include "measure/measuring_session.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "capplan/benchmarks/measured/measured_rates.h"
#include "capplan/util/show.h"
#include "measure/record_checks.h"

namespace capplan::measure {
namespace {

[[noreturn]] void throw_server_problem(const std::string& what, RequestStatus status, const std::string& error) {
  throw ServerProblem{fmt::format("{}: {}", what, describe_request_failure(status, error)),
                      std::string(traits_of(status).fix)};
}

std::string describe_run_progress(const RunProgress& progress) {
  if (progress.warm_ups_left > 0)
    return "warming the cache, " + show::plural(progress.warm_ups_left, "prompt") + " to go";
  if (progress.fraction_done <= 0) return fmt::format("building up load, {} in flight", progress.in_flight);

  std::string phase = "finishing";
  if (progress.fraction_done <= 1) phase = show::percent(std::floor(progress.fraction_done * 100) / 100);
  return fmt::format("{}, {} of {} missed", phase, show::count(progress.missed), show::count(progress.judged));
}

}  // namespace

MeasuringSession::MeasuringSession(Transport& transport, const Workload& workload, MeasurementRecord record,
                                   double deadline, const Observer& observer)
    : transport_(transport),
      workload_(workload),
      observer_(observer),
      deadline_(deadline),
      record_(std::move(record)),
      prober_(transport, workload, record_.slo, record_.replicas, deadline) {}

SearchStatus MeasuringSession::make_status(std::string activity) const {
  return {std::move(activity), passing_rps_, failing_rps_, seconds_left()};
}

void MeasuringSession::show_rates(Maybe passing_rps, Maybe failing_rps) {
  passing_rps_ = passing_rps;
  failing_rps_ = failing_rps;
}

void MeasuringSession::probe_idle_server(const std::optional<MeasurementRecord>& earlier) {
  report_progress("testing the idle server");
  const InFlightRequest baseline = prober_.measure_baseline();
  if (baseline.has_failed()) {
    throw_server_problem("a request of mean length fails on the idle server", baseline.status(), baseline.error());
  }
  record_.idle_baseline = baseline.result();
  if (earlier) try_to_resume(*earlier);

  // A prompt that is too slow or too long is a result, which the report explains. Any other failure is the server's.
  record_.idle_probes = prober_.probe_lengths(record_.server.max_context);
  const IdleProbe* hopeless = find_hopeless_probe(record_, record_.slo);
  if (hopeless != nullptr && hopeless->result.failed() && hopeless->result.status != RequestStatus::kRefused) {
    throw_server_problem(fmt::format("a prompt of {} tokens fails on the idle server", show::count(hopeless->prompt)),
                         hopeless->result.status, hopeless->error);
  }
  if (hopeless != nullptr) return;

  report_step(fmt::format(
      "on the idle server, TTFT is {} for a prompt of mean length, and {} for the longest prompt that occurs often",
      show::duration(record_.idle_baseline.seconds(kTtft)),
      show::duration(record_.idle_probes[0].result.seconds(kTtft))));
}

void MeasuringSession::try_to_resume(const MeasurementRecord& earlier) {
  const std::string reason = explain_why_not_resumable(earlier, record_);
  if (!reason.empty()) {
    report_step("not resuming the earlier measurement, because " + reason);
    return;
  }

  // The runs in which the client was late are left out, because this machine may be less busy now.
  resumed_ = true;
  std::ranges::copy_if(earlier.runs, std::back_inserter(record_.runs), std::not_fn(&MeasuredRun::client_late));
  record_.crash_rates = earlier.crash_rates;
  record_.measured_on = earlier.measured_on;
  record_.simulation = earlier.simulation;
  // Without a run that rests on the decision, the model is worth another try.
  if (!record_.runs.empty()) record_.searched_because = earlier.searched_because;
  report_step(fmt::format("resuming from {} in the file (remove the file if the server's settings have changed)",
                          show::plural(earlier.runs.size(), "run")));
}

RunRules MeasuringSession::make_rules() const {
  const double window = workload_.window;
  const Maybe longest_wait = coalesce(record_.slo.limits[kTtft], record_.slo.limits[kE2e]);
  return {.slo = record_.slo,
          .replicas = record_.replicas,
          .idle_timeout = prober_.idle_timeout(),
          .late_after = std::min(longest_wait.value_or(window) / 4, window / 50),
          .deadline = deadline_};
}

MeasuredRun MeasuringSession::make_run(const RunPlan& plan, const RunRules& rules, const MissTally& earlier, double rps,
                                       const std::string& name) {
  const auto on_progress = [&](const RunProgress& progress) {
    report_progress(name + ": " + describe_run_progress(progress));
  };
  std::optional<MeasuredRun> run = generate_load(transport_, plan, rules, earlier, on_progress);
  if (!run) throw CutShort();
  run->rps = rps;
  return std::move(*run);
}

/// The runs that had such failures are dropped, so that they do not hold the rate down once the cause is mended.
void MeasuringSession::keep_run(MeasuredRun run) {
  const std::string error = record_.runs.emplace_back(std::move(run)).first_error;
  const std::optional<RequestStatus> status = find_hopeless_failure(record_);
  if (status) {
    std::erase_if(record_.runs,
                  [](const MeasuredRun& one) { return std::ranges::any_of(one.requests, fails_at_any_load); });
  }
  save();
  if (!status) return;
  throw ServerProblem{"more requests fail than the SLO allows, and no lower rate would help: " + error,
                      std::string(traits_of(*status).fix)};
}

void MeasuringSession::recover_from_run() {
  report_progress("waiting for the server to finish its requests");
  const std::optional<InFlightRequest> failure = prober_.drain();
  if (!failure) return check_idle_speed();

  // One crash may have any cause, so the run that it spoilt says nothing about the rate.
  record_.crash_rates.push_back(record_.runs.back().rps);
  if (!record_.runs.back().first_error.empty()) record_.runs.pop_back();
  save();
  throw_server_problem("the server no longer responds", failure->status(), failure->error());
}

/// Runs on a server of changing speed cannot be compared with each other. A few tries tell that from a hiccup.
void MeasuringSession::check_idle_speed() {
  constexpr int kTries = 3;
  Maybe seconds;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    seconds = prober_.measure_idle_seconds();
    if (!seconds || is_idle_speed_similar(record_, *seconds)) return;
  }

  record_.runs.pop_back();
  save();
  throw ServerProblem{
      fmt::format("the server's speed has changed during the measurement: an idle request took {} at first, and takes "
                  "{} now",
                  show::duration(record_.idle_baseline.seconds(kE2e)), show::duration(seconds)),
      "make sure that nothing else uses the server or its machine, and measure again"};
}

}  // namespace capplan::measure
