#include "capplan/simulate/fleet.h"

#include <cassert>

#include "capplan/util/random.h"
#include "simulate/replica.h"

namespace capplan::simulate {
namespace {

/// The replicas of one simulation, and the router before them.
class RoutedFleet {
 public:
  RoutedFleet(const EngineModel& engine, const Trace& trace, const FleetSpec& spec)
      : engine_(engine),
        trace_(trace),
        spec_(spec),
        outcomes_(trace.requests.size()),
        loads_(spec.replicas),
        serving_(spec.replicas),
        random_state_(splitmix64(spec.seed)) {
    replicas_.reserve(spec.replicas);
    for (Count i = 0; i < spec.replicas; ++i) replicas_.emplace_back(engine, trace, outcomes_, spec.slow_gap);
  }

  WatchedFleet serve(std::span<const double> times) {
    std::vector<FleetState> states;
    const auto watch_until = [&](double time) {
      while (states.size() < times.size() && times[states.size()] < time)
        states.push_back(find_state(times[states.size()]));
    };

    const double end = spec_.hang_up_at.value_or(std::numeric_limits<double>::max());
    for (size_t index = 0; index < trace_.requests.size(); ++index) {
      const Request& request = trace_.requests[index];
      if (request.seconds() >= end) break;
      watch_until(request.seconds());
      if (engine_.max_context && request.prompt + request.output > *engine_.max_context) continue;
      if (request.micros >= 0) serving_ = spec_.replicas - spec_.lost;

      const size_t chosen = choose_replica(request);
      outcomes_[index].replica = static_cast<std::int32_t>(chosen);
      replicas_[chosen].add(index);
      note_load(chosen);
    }
    watch_until(end);
    for (SimulatedReplica& replica : replicas_) replica.hang_up(end);
    return {std::move(outcomes_), std::move(states)};
  }

 private:
  /// What the router reads of a replica for every request. These lie side by side, so that reading them all is fast.
  struct Load {
    double busy_until = SimulatedReplica::kNever;
    Count outstanding = 0;
  };

  void note_load(size_t index) { loads_[index] = {replicas_[index].busy_until(), replicas_[index].outstanding()}; }

  FleetState find_state(double time) {
    FleetState state;
    for (size_t index = 0; index < replicas_.size(); ++index) {
      SimulatedReplica& replica = replicas_[index];
      replica.advance(time);
      note_load(index);
      state.waiting += replica.count_waiting();
      state.running += replica.outstanding() - replica.count_waiting();
      const double share = replica.find_held_share(time);
      state.mean_kv_share += share / spec_.replicas;
      state.highest_kv_share = std::max(state.highest_kv_share, share);
    }
    return state;
  }

  size_t draw_replica() { return static_cast<size_t>(to_unit_interval(splitmix64(++random_state_)) * serving_); }

  size_t choose_replica(const Request& request) {
    switch (spec_.router) {
      case Router::kRoundRobin:
        return turns_++ % serving_;
      case Router::kRandom:
        return draw_replica();
      case Router::kSticky:
        return find_home(request);
      case Router::kCacheAware:
        return find_best_cache(request);
      case Router::kDynamo:
        return find_least_loaded(request);
      case Router::kLeastBusy:
        break;
    }
    return find_least_busy(request.seconds());
  }

  /// Brings every replica up to `time`. Of equally busy ones, the first from a random place on is chosen.
  size_t find_least_busy(double time) {
    for (size_t index = 0; index < serving_; ++index) {
      if (loads_[index].busy_until > time) continue;
      replicas_[index].advance(time);
      note_load(index);
    }

    // A replica's rank has its load in the high bits, and its distance from that place in the low ones.
    constexpr int kPlaceBits = 32;
    const size_t first = draw_replica();
    std::uint64_t best = ~std::uint64_t{0};
    for (size_t index = 0; index < serving_; ++index) {
      const auto distance = static_cast<std::uint32_t>(index - first);
      best = std::min(best, static_cast<std::uint64_t>(loads_[index].outstanding) << kPlaceBits | distance);
    }
    return static_cast<std::uint32_t>(best + first);
  }

  /// A session whose replica has been lost finds a new one, as a new session does.
  size_t find_home(const Request& request) {
    if (request.session == kNoSession) return find_least_busy(request.seconds());
    if (request.session >= std::ssize(homes_)) homes_.resize(request.session + 1, replicas_.size());
    size_t& home = homes_[request.session];
    if (home >= serving_) home = find_least_busy(request.seconds());
    return home;
  }

  size_t find_best_cache(const Request& request) {
    // Real routers give up a cached prefix at different loads. docs/explanation/simulation.md says how this one was
    // chosen.
    constexpr Count kMostExtraOutstanding = 4;

    size_t best = find_least_busy(request.seconds());
    trace_.list_spans(request, spans_);
    if (spans_.empty()) return best;

    const Count most_outstanding = loads_[best].outstanding + kMostExtraOutstanding;
    Count longest = replicas_[best].count_cached(spans_);
    for (size_t index = 0; index < serving_ && longest < spans_.back().end; ++index) {
      if (loads_[index].outstanding > most_outstanding) continue;
      const Count cached = replicas_[index].count_cached(spans_);
      if (cached > longest) {
        best = index;
        longest = cached;
      }
    }
    return best;
  }

  size_t find_least_loaded(const Request& request) {
    size_t best = find_least_busy(request.seconds());
    trace_.list_spans(request, spans_);
    Count least = replicas_[best].count_load_with(request, spans_);
    for (size_t index = 0; index < serving_; ++index) {
      const Count load = replicas_[index].count_load_with(request, spans_);
      if (load < least) {
        best = index;
        least = load;
      }
    }
    return best;
  }

  const EngineModel& engine_;
  const Trace& trace_;
  const FleetSpec& spec_;
  std::vector<Outcome> outcomes_;
  std::vector<SimulatedReplica> replicas_;
  std::vector<Load> loads_;
  size_t serving_;  ///< The first so many replicas get requests.
  std::uint64_t random_state_;
  size_t turns_ = 0;
  std::vector<size_t> homes_;  ///< By session.
  std::vector<PrefixSpan> spans_;
};

}  // namespace

std::vector<Outcome> simulate_fleet(const EngineModel& engine, const Trace& trace, const FleetSpec& fleet) {
  return watch_fleet(engine, trace, fleet, {}).outcomes;
}

WatchedFleet watch_fleet(const EngineModel& engine, const Trace& trace, const FleetSpec& fleet,
                         std::span<const double> times) {
  assert(fleet.lost >= 0 && fleet.lost < fleet.replicas);
  return RoutedFleet(engine, trace, fleet).serve(times);
}

}  // namespace capplan::simulate
