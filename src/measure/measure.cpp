#include "capplan/measure/measure.h"

#include <algorithm>
#include <cassert>
#include <cmath>

#include "capplan/benchmarks/measured/measured_rates.h"
#include "measure/model/simulated_sizing.h"
#include "measure/search/plain_search.h"

namespace capplan::measure {
namespace {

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

/// Returns why the simulator cannot stand for these replicas, or "" if it is worth a try.
std::string explain_why_not_simulated(const Workload& workload, const MeasurementRecord& record) {
  if (record.own_router) return "the replicas are behind your own router";
  if (workload.embeddings || workload.first_token_only)
    return "the requests have no output tokens that capplan could time";
  if (record.server.engines > 1) return "the server has several engines behind one address";
  if (record.server.has_fixed_slots && workload.has_sessions()) return "the server caches prompts in fixed slots";
  return "";
}

void find_capacity(MeasuringSession& session) {
  MeasurementRecord& record = session.record();
  if (record.searched_because.empty()) record.searched_because = explain_why_not_simulated(session.workload(), record);
  if (record.searched_because.empty()) record.searched_because = size_by_simulation(session);
  if (record.searched_because.empty()) return;

  record.simulation.reset();
  session.report_step("searching for the capacity without a performance model, because " + record.searched_because);
  search_for_capacity(session);
}

}  // namespace

MeasurementOutcome measure_capacity(Transport& transport, const Workload& workload, MeasurementRecord record,
                                    const std::optional<MeasurementRecord>& earlier, double deadline,
                                    const Observer& observer) {
  assert(record.runs.empty());
  assert(record.window_seconds == workload.window);
  MeasuringSession session(transport, workload, std::move(record), deadline, observer);

  ServerProblem stop;
  bool has_probed = false;
  try {
    session.probe_idle_server(earlier);
    has_probed = true;
    if (find_hopeless_probe(session.record(), session.record().slo) == nullptr) find_capacity(session);
  } catch (const ServerProblem& problem) {
    stop = problem;
  } catch (const CutShort&) {
    // Running out of time is a usual end of a measurement, but this early it leaves nothing to report.
    if (!has_probed && !transport.is_interrupted()) {
      stop = {"the time ran out while capplan was testing the idle server",
              "give a longer --time, and check that the server is healthy"};
    }
  }

  if (transport.is_interrupted()) stop.problem = "interrupted";
  session.record().finished = stop.problem.empty();
  return {std::move(session.record()), session.is_resumed(), stop.problem, stop.fix};
}

MeasurementRecord make_blank_record(const Workload& workload, const Slo& slo) {
  MeasurementRecord record{.router = workload.router(),
                           .slo = slo,
                           .log_digest = workload.log_digest,
                           .traffic = workload.description,
                           .mix = workload.mix,
                           .reuse = workload.reuse,
                           .window_seconds = workload.window,
                           .has_heaviest_window = workload.has_large_token_peak,
                           .has_most_context_window = workload.has_window(WindowRole::kMostContext),
                           .fixed_lengths = workload.fixed_lengths,
                           .prompt_spread = compute_prompt_spread(workload.typical_requests())};
  if (workload.first_token_only) record.mix.output = 1;
  return record;
}

}  // namespace capplan::measure
