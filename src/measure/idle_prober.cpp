#include "measure/idle_prober.h"

#include "capplan/benchmarks/measured/measured_rates.h"

namespace capplan::measure {
namespace {

/// Enough for a steady TPOT, and little enough to be over soon.
constexpr Count kShortAnswer = 32;
constexpr int kTries = 3;  // the first may meet a cold cache or a compiler

}  // namespace

IdleServer::IdleServer(Transport& transport, const Workload& workload, const Slo& slo, Count replicas, double deadline)
    : transport_(transport), workload_(workload), slo_(slo), replicas_(replicas), deadline_(deadline) {}

double IdleServer::patience() const {
  const double longest_limit = std::max(slo_.limits[kTtft], slo_.limits[kE2e]).value_or(0);
  return std::max({workload_.window / 10, 3 * longest_limit, 3 * slowest_first_token_});
}

Flight IdleServer::ask_at(size_t address, const Ask& ask, double patience) {
  Flight flight = call(transport_, address, ask, patience, deadline_);
  if (!flight.ended()) throw CutShort();
  return flight;
}

Ask IdleServer::with_short_answer(Ask ask) const {
  ask.output = std::min(kShortAnswer, workload_.mean_ask().output);
  return ask;
}

void IdleServer::pause(double seconds) {
  std::vector<Signal> none;
  for (const double until = std::min(deadline_, transport_.now() + seconds); transport_.now() < until;) {
    if (transport_.interrupted()) throw CutShort();
    transport_.wait(until, none);
  }
}

Flight IdleServer::baseline() {
  const Ask ask = with_short_answer(workload_.mean_ask());
  std::optional<Flight> slowest;
  const auto seconds_of = [](const Flight& flight) { return flight.result(0).seconds(kE2e); };
  for (size_t address = 0; address < transport_.addresses(); ++address) {
    std::optional<Flight> best;
    for (int attempt = 0; attempt < kTries; ++attempt) {
      const Flight flight = ask_at(address, ask, std::max(patience(), workload_.window));
      const bool failed = flight.result(0).failed();
      if (!best || best->result(0).failed() || (!failed && seconds_of(flight) < seconds_of(*best))) best = flight;
    }
    if (best->result(0).failed()) return *best;
    idle_seconds_.push_back(seconds_of(*best));
    if (!slowest || seconds_of(*best) > seconds_of(*slowest)) slowest = best;
  }
  slowest_first_token_ = slowest->result(0).seconds(kTtft);
  return *slowest;
}

void IdleServer::probe_by(bool by_output, std::vector<IdleProbe>& probes) {
  std::vector<Ask> asks = workload_.typical_asks();
  const auto length_of = [&](const Ask& ask) { return by_output ? ask.output : ask.prompt - ask.cached; };
  std::ranges::stable_sort(asks, {}, length_of);
  const Count shortest_prompt = std::ranges::min(asks, {}, &Ask::prompt).prompt;

  const auto misses_at = [&](size_t index) {
    const Ask ask = by_output ? Ask{shortest_prompt, 0, asks[index].output} : with_short_answer(asks[index]);
    const auto as_long = asks.end() - std::ranges::lower_bound(asks, length_of(asks[index]), {}, length_of);
    IdleProbe& probe =
        probes.emplace_back(IdleProbe{by_output, ask.prompt, static_cast<double>(as_long) / asks.size()});
    for (int attempt = 0; attempt < kTries; ++attempt) {
      const Flight flight = ask_at(attempt % transport_.addresses(), ask, std::max(patience(), workload_.window));
      probe.result = flight.result(0);
      probe.error = flight.error();
      if (!probe.result.failed()) slowest_first_token_ = std::max(slowest_first_token_, probe.result.seconds(kTtft));
      if (!misses_when_idle(probe, slo_)) return false;
    }
    return true;
  };
  // If this one misses, so do all that are longer, and they are one more than the SLO allows.
  size_t missing = asks.size() - 1 - std::min<size_t>(asks.size() - 1, round_down(slo_.allowance() * asks.size()));
  if (!misses_at(missing)) return;
  for (size_t lowest = 0; lowest < missing && length_of(asks[missing]) > 1.02 * length_of(asks[lowest]);) {
    const size_t middle = (lowest + missing) / 2;
    if (misses_at(middle)) {
      missing = middle;
    } else {
      lowest = middle + 1;
    }
  }
}

std::vector<IdleProbe> IdleServer::probe_lengths() {
  std::vector<IdleProbe> probes;
  probe_by(false, probes);
  const bool long_answers_can_miss = slo_.limits[kE2e] && workload_.mean_ask().output > 1;
  if (long_answers_can_miss && probes.size() == 1 && !misses_when_idle(probes[0], slo_)) probe_by(true, probes);
  return probes;
}

std::optional<Flight> IdleServer::drain_one(size_t address) {
  const Ask ask = with_short_answer(workload_.mean_ask());
  const double started = transport_.now();
  // A server that ignores hanging up has to finish what was queued, which a lost run limits to about two windows.
  const double longest_wait = std::max(patience(), 2 * workload_.window);
  for (int failures = 0;;) {
    Flight flight = ask_at(address, ask, longest_wait);
    const MeasuredRequest result = flight.result(0);
    const double waited = transport_.now() - started;
    if (!result.failed()) {
      const double about_idle = 1.3 * idle_seconds_[address] + workload_.window / 1000;
      if (result.seconds(kE2e) <= about_idle || waited > workload_.window / 2) return std::nullopt;
      continue;
    }
    const bool still_busy = result.ending == Ending::kTooManyRequests || result.ending == Ending::kServerError;
    if (result.ending == Ending::kTimedOut ||
        (++failures >= kTries && waited > (still_busy ? longest_wait : patience())))
      return flight;
    pause(patience() / 20);
  }
}

std::optional<Flight> IdleServer::drain() {
  for (Count replica = 0; replica < replicas_; ++replica) {
    if (auto failure = drain_one(replica % transport_.addresses())) return failure;
  }
  return std::nullopt;
}

void IdleServer::warm_prefix() {
  const Count longest = std::ranges::max(workload_.typical_asks(), {}, &Ask::cached).cached;
  if (longest == 0) return;
  const Ask ask{longest + 1, longest, std::min<Count>(1, workload_.mean_ask().output)};
  for (Count replica = 0; replica < replicas_; ++replica)
    ask_at(replica % transport_.addresses(), ask, std::max(patience(), workload_.window));
}

}  // namespace capplan::measure
