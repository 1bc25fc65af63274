#include "capplan/operations/replay.h"
#include <functional>

#include "capplan/inputs/log_windows.h"
#include "capplan/plan/failover.h"
#include "capplan/sizing/forecast.h"

namespace capplan {
namespace {

/// `excess` gives the requests a second over capacity at a tick, or 0.
template <typename Excess>
Outcome overload(const Load& load, Excess excess) {
  Outcome outcome;
  double episode = 0;
  for (size_t i = 0; i < load.rps.size(); ++i) {
    const double rps = load.known[i] ? excess(i) : 0;
    if (rps == 0) {
      episode = 0;
      continue;
    }
    outcome.minutes_over += load.tick / kMinute;
    outcome.requests_over += rps * load.tick;
    episode += load.tick / kMinute;
    if (episode > outcome.worst_minutes) {
      outcome.worst_minutes = episode;
      outcome.worst_start = load.time_of(i + 1) - std::llround(episode * kMinute);
    }
  }
  return outcome;
}

/// A log's demand in two measures.
struct ReplayedLoad {
  Load requests;
  Load work;  ///< as the requests that would need as many replicas at the rate that the plan counts on

  [[nodiscard]] ReplayedLoad part(size_t first, size_t end) const {
    return {requests.part(first, end), work.part(first, end)};
  }
};

/// The work at each step of the log. The heaviest window comes to the log's peak.
std::vector<Maybe> work_by_step(const Resolved& resolved, const Result& result, std::vector<Maybe> rps) {
  if (!result.window) return rps;
  const Profile& log = *resolved.profile;
  const Inputs inputs = with_mix_measured_at(resolved.inputs, resolved.inputs);
  for (size_t i = 0; i < rps.size(); ++i) {
    if (!(rps[i] > 0.0)) continue;
    const Mix mix = relative_window_at(log, i).mix(result.demand.mix);
    const double heavier = *result.rate() / *service_at_mean(inputs, mix).rate();
    const double unmeasured = std::max(heavier / result.window->measured_factor, std::min(heavier, 1.0));
    rps[i] = std::min(log.peak_rps, *rps[i] * unmeasured / result.window->factor);
  }
  return rps;
}

/// The pool's own work with that of a pool that is lost, against the planned fleet with nothing down.
Outcome replay_failover(const Resolved& resolved, const Result& result, size_t number, Load own, bool at_horizon) {
  const Inflow& inflow = resolved.inputs.inflows[number];
  const Failover& failover = result.failovers[number];
  const double other_peak = failover.incoming_peak_rps * (at_horizon ? margin_of(*inflow.from).total() : 1);
  std::vector<double> other_shares = own.rps;
  if (resolved.digest.joint_loads.contains(inflow.pool)) {
    std::vector<Count> seconds(own.rps.size());
    for (size_t i = 0; i < seconds.size(); ++i) seconds[i] = own.time_of(i);
    other_shares = loads_at(*resolved.sender_profiles.at(inflow.pool), seconds);
  } else {
    // Without two logs of the same dates, both pools are taken to be busy at the same times.
    const double highest = std::ranges::max(own.rps);
    for (double& share : other_shares) share = over(share, highest).value_or(0);
  }
  const std::optional<ReplicaRate>& rate = failover.service.replica_rate;
  const double carried = rate ? rate->carries(result.sizing->replicas) : 0;
  return overload(own, [&](size_t i) {
    const double rps = own.rps[i] * result.window_factor() + other_shares[i] * other_peak;
    return exceeds(rps, carried) ? rps - carried : 0;
  });
}

/// The failover in which the fleet is over capacity for longest. It costs what the planned fleet does.
Outcome worst_failover(const Resolved& resolved, const Result& result, const Load& own, bool at_horizon,
                       const Outcome& planned) {
  Outcome worst;
  for (size_t number = 0; number < result.failovers.size(); ++number) {
    const Outcome outcome = replay_failover(resolved, result, number, own, at_horizon);
    if (outcome.minutes_over > worst.minutes_over) worst = outcome;
  }
  worst.gpu_hours = planned.gpu_hours;
  worst.cost = planned.cost;
  return worst;
}

class Replayer {
 public:
  Replayer(const Inputs& inputs, const Result& result)
      : in_(inputs), planned_(result.sizing->replicas), sizer_(*result.replica_rate) {}

  Outcome fixed(const Load& load, Count ready) {
    return judge(load, {std::vector(load.rps.size(), ready), std::vector(load.rps.size(), planned_)});
  }
  /// An autoscaler sees requests, whatever their lengths, and has to carry their work.
  Outcome scaled(const ReplayedLoad& load, const Policy& policy) {
    return judge(load.work, autoscale(load.requests, sizer_, policy));
  }

  Advice advice(const ReplayedLoad& load, const Policy& stated) {
    Load higher = load.requests;
    for (size_t i = 0; i < higher.rps.size(); ++i) higher.rps[i] = std::max(higher.rps[i], load.work.rps[i]);
    return advise(higher, sizer_, stated);
  }
  Sizer& sizer() { return sizer_; }

  std::vector<Count> needs(const Load& load) {
    std::vector<Count> needed;
    for (size_t i = 0; i < load.rps.size(); ++i) {
      if (load.known[i]) needed.push_back(sizer_.needed(load.rps[i]));
    }
    return needed;
  }

  /// A fleet of several kinds as it is on `day`, at its own prices.
  static Outcome held(const Load& load, const FleetTimeline& fleet, Count day, double carries) {
    Outcome outcome =
        overload(load, [&](size_t i) { return exceeds(load.rps[i], carries) ? load.rps[i] - carries : 0; });
    const double hours = load.rps.size() * load.tick / kHour;
    outcome.gpu_hours = fleet.billed_gpus(day) * hours;
    outcome.cost = times(fleet.gpu_bill_per_hour(day), hours);
    return outcome;
  }

  Outcome judge(const Load& load, const FleetTrace& trace) {
    Outcome outcome = overload(load, [&](size_t i) {
      return sizer_.needed(load.rps[i]) <= trace.ready[i] ? 0 : load.rps[i] - sizer_.carries(trace.ready[i]);
    });
    double gpus = 0;
    double gpu_ticks = 0;
    for (size_t i = 0; i < load.rps.size(); ++i) {
      if (i == 0 || trace.billed[i] != trace.billed[i - 1]) gpus = gpus_for(in_, trace.billed[i]);
      gpu_ticks += gpus;
    }
    outcome.gpu_hours = gpu_ticks * load.tick / kHour;
    outcome.cost = times(outcome.gpu_hours, in_.cost.hourly());
    return outcome;
  }

 private:
  const Inputs& in_;
  Count planned_;
  Sizer sizer_;
};

Purchase purchase_of(const Inputs& inputs, const std::vector<Count>& needed) {
  const Prices& prices = inputs.cost;
  const Count most = std::ranges::max(needed);
  const auto month_of = [&](double replicas, Maybe price) {
    return times(replicas * inputs.replica.gpus * kHoursPerMonth, price);
  };
  Purchase purchase{.committed = prices.on_demand_gpu_hour
                                     ? replicas_to_commit(needed, *prices.hourly() / *prices.on_demand_gpu_hour)
                                     : most};
  purchase.most_on_demand = most - purchase.committed;
  purchase.redundant = fewest_surviving(inputs.factors, most) - most;
  double rented = 0;
  for (const Count replicas : needed) rented += std::max<Count>(0, replicas - purchase.committed);
  purchase.committed_cost = month_of(purchase.committed, prices.hourly());
  purchase.on_demand_cost = month_of(rented / needed.size(), prices.on_demand_gpu_hour.value_or(0));
  purchase.redundant_cost = month_of(purchase.redundant, either(prices.spot_gpu_hour, prices.hourly()));
  purchase.total = plus(purchase.committed_cost, plus(purchase.on_demand_cost, purchase.redundant_cost));
  purchase.all_committed = month_of(most + purchase.redundant, prices.hourly());
  return purchase;
}

void add_chart_points(Replay& replay, const Load& load, Sizer& sizer, const FleetTrace& trace) {
  const size_t stretch = load.rps.size() / 400 + 1;
  replay.start = load.start;
  replay.point_seconds = stretch * load.tick;
  for (size_t first = 0; first < load.rps.size(); first += stretch) {
    size_t worst = first;
    const auto strain = [&](size_t i) { return std::pair(load.rps[i] > sizer.carries(trace.ready[i]), load.rps[i]); };
    for (size_t i = first; i < std::min(first + stretch, load.rps.size()); ++i)
      worst = strain(i) > strain(worst) ? i : worst;
    replay.demand_rps.push_back(load.rps[worst]);
    replay.autoscaled_rps.push_back(sizer.carries(trace.ready[worst]));
  }
}

}  // namespace

Count replicas_to_commit(std::vector<Count> needed, double price_ratio) {
  // The k-th replica is needed for more than that share exactly when the tick ranked just past the share needs it.
  const auto rank = static_cast<size_t>(round_down(std::min(1.0, price_ratio) * needed.size()));
  if (rank >= needed.size()) return 0;
  std::ranges::nth_element(needed, needed.begin() + rank, std::greater());
  return needed[rank];
}

Autoscaling stated_autoscaling(const Inputs& inputs) {
  Autoscaling settings = inputs.autoscaling;
  if (settings.scale_in_at >= settings.scale_out_at) settings.scale_in_at = settings.scale_out_at / 2;
  return settings;
}

Watermarks watermarks_of(const Autoscaling& settings, const Result& result) {
  const double each = planned_rps_each(result);
  return {each * settings.scale_out_at, each * settings.scale_in_at};
}

Replay replay_of(const Resolved& resolved, const Result& result) {
  const Inputs& inputs = resolved.inputs;
  const Series& series = resolved.profile->series;
  std::vector<Maybe> rps(series.requests.size());
  for (size_t i = 0; i < rps.size(); ++i) rps[i] = series.rate(i);
  const std::vector<Maybe> work = work_by_step(resolved, result, rps);
  const auto scaled_by = [&](double factor) {
    return ReplayedLoad{Load::of(series, rps, factor), Load::of(series, work, factor)};
  };
  const bool follows_log = is_from_evidence(resolved.settings, "traffic.peak_rps"_key);
  const double scale = inputs.traffic.scale * (follows_log ? resolved.grown_by : 1) *
                       (resolved.profile->coarse() ? inputs.traffic.burst : 1);
  const ReplayedLoad now = scaled_by(scale);
  const ReplayedLoad horizon = scaled_by(scale * result.sizing->margin.total());
  const Load& today = now.work;
  const Count planned = result.sizing->replicas;
  const Policy stated{stated_autoscaling(inputs), std::max<Count>(1, inputs.fleet.min_replicas)};
  Policy other = stated;
  other.settings.signal = stated.settings.signal == Signal::kArrivals ? Signal::kCompleted : Signal::kArrivals;

  Replayer replayer(inputs, result);
  Replay replay{.seconds = today.rps.size() * today.tick, .advice = replayer.advice(now, stated)};
  const auto add = [&](const char* id, const auto& run) {
    const Outcome outcome = run(now);
    replay.fleets.push_back({id, outcome, result.sizing->margin.total() == 1 ? outcome : run(horizon)});
  };
  add("planned", [&](const ReplayedLoad& load) { return replayer.fixed(load.work, planned); });
  add("failure",
      [&](const ReplayedLoad& load) { return replayer.fixed(load.work, survivors(inputs.factors, planned)); });
  if (!result.failovers.empty()) {
    const Outcome unharmed = replay.fleet("planned").today;
    replay.fleets.push_back({"failover", worst_failover(resolved, result, today, false, unharmed),
                             worst_failover(resolved, result, horizon.work, true, unharmed)});
  }
  const FleetTrace autoscaled = autoscale(now.requests, replayer.sizer(), stated);
  add("autoscaled", [&](const ReplayedLoad& load) {
    return &load == &now ? replayer.judge(today, autoscaled) : replayer.scaled(load, stated);
  });
  add(other.settings.signal == Signal::kCompleted ? "autoscaled-on-completed" : "autoscaled-on-arrivals",
      [&](const ReplayedLoad& load) { return replayer.scaled(load, other); });
  add("recommended", [&](const ReplayedLoad& load) {
    return replayer.scaled(load, &load == &now ? replay.advice.policy : replayer.advice(load, stated).policy);
  });
  if (inputs.fleet.has_own_terms()) {
    const FleetTimeline held = FleetTimeline::of(inputs, result);
    const FleetTimeline later = with_orders(held, result.order->orders_to_sign());
    const Count day = horizon_day(inputs);
    replay.fleets.push_back({"held", Replayer::held(today, held, 0, held.carries_unharmed(0)),
                             Replayer::held(horizon.work, later, day, later.carries_unharmed(day))});
    replay.fleets.push_back({"held-failure", Replayer::held(today, held, 0, held.carries(0)),
                             Replayer::held(horizon.work, later, day, later.carries(day))});
  }
  replay.autoscaling_saves =
      minus(1.0, over(replay.fleet("recommended").today.gpu_hours, replay.fleet("planned").today.gpu_hours));
  if (const size_t half = today.rps.size() / 2; replay.seconds >= 4 * kDay && half > 1)
    replay.held_out =
        replayer.scaled(now.part(half, today.rps.size()), replayer.advice(now.part(0, half), stated).policy);

  const std::vector<Count> needed = replayer.needs(today);

  for (const Count replicas : needed)
    replay.idle_gpu_hours += std::max<Count>(0, planned - replicas) * inputs.replica.gpus * today.tick / kHour;
  const Prices& prices = inputs.cost;
  if (!needed.empty() && prices.hourly() && (prices.on_demand_gpu_hour || prices.spot_gpu_hour))
    replay.purchase = purchase_of(inputs, needed);
  add_chart_points(replay, today, replayer.sizer(), autoscaled);
  return replay;
}

}  // namespace capplan
