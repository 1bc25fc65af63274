#include "measure/search/plain_search.h"

#include <fmt/format.h>

#include "capplan/util/show.h"
#include "measure/search/next_run.h"
#include "measure/search/run_timing.h"

namespace capplan::measure {
namespace {

/// Gives the verdict on a run's rate, which all runs at that rate decide together.
std::string describe_run_verdict(const MeasuredRun& run, const RateBracket& bracket) {
  if (run.too_many_in_flight) return "not counted, because more requests were in flight than capplan can track";
  if (run.client_late) return "not counted, because capplan fell behind its schedule";
  const RunGroup* group = bracket.find_group(run.rps, run.window);
  if (group == nullptr) return "this sample had no requests";

  if (group->verdict == RunVerdict::kFail) {
    std::string text = "fails, " + group->tally.explain_slo_miss();
    if (!run.first_error.empty()) text += "; first error: " + run.first_error;
    return text;
  }

  std::string text = fmt::format("{}, {} of {} missed", group->verdict == RunVerdict::kPass ? "passes" : "undecided",
                                 show::count(group->tally.missed()), show::count(group->tally.expected()));
  if (group->runs.size() > 1) text += fmt::format(" in {} runs", group->runs.size());
  return text;
}

/// Judges the runs so far, and shows the rates that have passed and failed.
RateBracket judge_runs(MeasuringSession& session) {
  RateBracket bracket(session.record(), session.record().slo);
  const auto rate_of = [](const RunGroup* group) { return group != nullptr ? Maybe(group->rps) : std::nullopt; };
  session.show_rates(rate_of(bracket.capacity()), rate_of(bracket.lowest_failure()));
  return bracket;
}

/// A run that may not finish is still worth starting while there is no capacity, since it may also be lost soon.
bool is_worth_starting(double runs_left, bool has_capacity, bool is_first_run) {
  constexpr double kNearlyWholeRun = 0.95;
  constexpr double kSmallPartOfRun = 0.1;
  if (runs_left >= kNearlyWholeRun) return true;
  if (has_capacity) return false;
  return is_first_run || runs_left >= kSmallPartOfRun;
}

/// The tested replicas stand for a few of a larger fleet, so they get the sample that its router would give them.
/// Behind a router that ignores sessions, a replica sees only some turns of each, and finds as little in its cache as
/// it would in production.
simulate::Sampling choose_sampling(const Workload& workload, const MeasurementRecord& record) {
  if (workload.has_sessions() && keeps_sessions_together(record.router)) return simulate::Sampling::kSessions;
  // An even sample of Poisson arrivals would be smoother than they are.
  if (workload.router() == Router::kRandom || (workload.has_poisson_arrivals && workload.has_sessions())) {
    return simulate::Sampling::kRandom;
  }
  return simulate::Sampling::kEven;
}

RunPlan plan_searched_run(MeasuringSession& session, const NextRun& next, const RunTiming& timing) {
  const Workload& workload = session.workload();
  const MeasurementRecord& record = session.record();
  RunPlan plan{
      .window = next.window, .lead_in = timing.lead_in, .seconds = workload.window, .salt = session.make_salt()};
  plan.trace = workload.make_traffic({.rps = next.rps * record.replicas,
                                      .window = next.window,
                                      .sampling = choose_sampling(workload, record),
                                      .number = record.runs.size(),
                                      .seconds = workload.window,
                                      .lead_in = timing.history,
                                      .tail = timing.tail});
  plan.addresses = assign_addresses(plan.trace, workload.router(), session.transport().address_count());

  // The pool that a server states bounds its cache only if there is one such pool behind each address.
  const ServerFacts& server = record.server;
  const bool is_one_pool = !record.own_router && !server.has_fixed_slots && server.engines == 1;
  const double pools = plan.addresses.empty() ? record.replicas : 1;
  turn_history_into_warm_up(plan, is_one_pool ? times(server.kv_tokens, pools) : std::nullopt);
  return plan;
}

}  // namespace

void search_for_capacity(MeasuringSession& session) {
  const Workload& workload = session.workload();
  MeasurementRecord& record = session.record();
  if (workload.has_sessions()) {
    if (record.own_router && !workload.stated_router) record.router = Router::kSticky;
    if (!keeps_sessions_together(record.router)) record.reuse->largest_rps = workload.windows[0].log_rps;
  }

  for (bool is_first_run = true;; is_first_run = false) {
    const RateBracket bracket = judge_runs(session);
    const RunTiming timing = estimate_run_timing(workload, record, bracket);
    const double runs_left = session.seconds_left() / timing.run_seconds;
    const std::optional<NextRun> next =
        choose_next_run(record, bracket, {timing.first_rps, runs_left, timing.most_rps});
    if (!next || !is_worth_starting(runs_left, bracket.capacity() != nullptr, is_first_run)) return;

    std::string name = fmt::format("run {} at {} requests/s", record.runs.size() + 1, show::number(next->rps));
    if (next->window != WindowRole::kBusiest) name += fmt::format(", {} window", name_of(next->window));
    MissTally earlier_runs(record.slo);
    if (const RunGroup* group = bracket.find_group(next->rps, next->window)) earlier_runs = group->tally;

    const RunPlan plan = plan_searched_run(session, *next, timing);
    session.keep_run(session.make_run(plan, session.make_rules(), earlier_runs, next->rps, name));
    const std::string verdict = describe_run_verdict(record.runs.back(), judge_runs(session));
    session.report_step(fmt::format("{} ({}): {}", name, next->purpose, verdict));
    session.recover_from_run();
  }
}

}  // namespace capplan::measure
