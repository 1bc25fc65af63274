#include "measure/simulated_fleet.h"

namespace capplan::test {

using measure::StreamEvent;

void SimulatedFleet::send(size_t request, size_t address, const measure::RequestSpec& spec) {
  if (const std::optional<RequestStatus> status = fault(sent.emplace_back(Sent{now_, address, spec}))) {
    if (status != RequestStatus::kTimedOut) pending_.push_back({request, StreamEvent::Kind::kEnd, now_, *status});
    return;
  }
  Server& server = replicas_[address];
  server.jobs.push_back({request, spec, spec.prompt - spec.cached});
  if (!server.step_ends) start_step(server, now_);
}

void SimulatedFleet::hang_up(size_t request) {
  std::erase_if(pending_, [&](const StreamEvent& event) { return event.request == request; });
  for (Server& server : replicas_) {
    if (engine_.obeys_hang_up) std::erase_if(server.jobs, [&](const Job& job) { return job.request == request; });
    for (Job& job : server.jobs) {
      if (job.request == request) job.request.reset();
    }
  }
}

void SimulatedFleet::start_step(Server& server, double time) const {
  server.step_ends.reset();
  if (server.jobs.empty()) return;
  double seconds = engine_.step_seconds;
  Count budget = engine_.prompt_tokens_per_step;
  for (size_t i = 0; i < std::min(server.jobs.size(), engine_.slots); ++i) {
    Job& job = server.jobs[i];
    const Count tokens = std::min(budget, job.prompt_left);
    budget -= tokens;
    job.prompt_left -= tokens;
    job.yields = job.prompt_left == 0;
    seconds += tokens * engine_.seconds_per_prompt_token + (job.yields ? engine_.seconds_per_sequence : 0);
  }
  server.step_ends = time + seconds;
}

void SimulatedFleet::end_step(Server& server) {
  const double time = *server.step_ends;
  const auto is_done = [](const Job& job) { return job.yields && job.generated >= job.spec.output; };
  for (Job& job : server.jobs) {
    if (!job.yields) continue;
    if (job.generated++ < job.spec.output && job.request)
      pending_.push_back({*job.request, StreamEvent::Kind::kText, time});
    if (!is_done(job) || !job.request) continue;
    const measure::Usage usage{job.spec.prompt, job.spec.output, job.spec.cached};
    pending_.push_back({*job.request, StreamEvent::Kind::kEnd, time, RequestStatus::kAnswered, usage});
  }
  std::erase_if(server.jobs, is_done);
  start_step(server, time);
}

void SimulatedFleet::wait(double until, std::vector<StreamEvent>& events) {
  double next = pending_.empty() ? until : now_;
  for (const Server& server : replicas_) next = std::min(next, server.step_ends.value_or(next));
  now_ = std::max(now_ + client_pause(now_), next);
  for (Server& server : replicas_) {
    while (server.step_ends && *server.step_ends <= now_) end_step(server);
  }
  events.insert(events.end(), pending_.begin(), pending_.end());
  pending_.clear();
}

double true_attainment(const Engine& engine, size_t replicas, const std::vector<TrueRequest>& traffic, double from,
                       double until, double ttft, double tpot) {
  const std::vector<TrueOutcome> outcomes = serve(engine, replicas, traffic);
  double judged = 0;
  double good = 0;
  for (size_t id = 0; id < traffic.size(); ++id) {
    if (traffic[id].time < from || traffic[id].time >= until) continue;
    judged += 1;
    if (outcomes[id].ttft <= ttft && outcomes[id].e2e - outcomes[id].ttft <= tpot * (traffic[id].output - 1)) good += 1;
  }
  return good / judged;
}

std::vector<TrueOutcome> serve(const Engine& engine, size_t replicas, const std::vector<TrueRequest>& traffic) {
  SimulatedFleet fleet(engine, replicas);
  std::vector<StreamEvent> events;
  std::vector<TrueOutcome> outcomes(traffic.size());
  const auto run_until = [&](double time) {
    while (fleet.now() < time) fleet.wait(time, events);
    for (const StreamEvent& event : std::exchange(events, {})) {
      TrueOutcome& outcome = outcomes[event.request];
      outcome.e2e = event.time - traffic[event.request].time;
      if (outcome.ttft == 0) outcome.ttft = outcome.e2e;
    }
  };
  for (size_t id = 0; id < traffic.size(); ++id) {
    run_until(traffic[id].time);
    size_t emptiest = id % replicas;
    for (size_t other = 0; other < replicas; ++other) {
      if (fleet.outstanding(other) < fleet.outstanding(emptiest)) emptiest = other;
    }
    fleet.send(id, emptiest, {traffic[id].prompt, 0, traffic[id].output});
  }
  run_until(1e9);
  return outcomes;
}

Count true_fleet_size(const Engine& engine, const std::vector<TrueRequest>& traffic, double from, double until,
                      double ttft, double tpot, double attainment) {
  size_t too_few = 0;
  size_t enough = 64;
  while (enough - too_few > 1) {
    const size_t middle = (too_few + enough) / 2;
    if (true_attainment(engine, middle, traffic, from, until, ttft, tpot) >= attainment) {
      enough = middle;
    } else {
      too_few = middle;
    }
  }
  return static_cast<Count>(enough);
}

}  // namespace capplan::test
