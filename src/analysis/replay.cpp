#include "capplan/analysis/replay.h"
#include <functional>

#include "capplan/stages/forecast.h"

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

class Replayer {
 public:
  Replayer(const Inputs& inputs, const Result& result)
      : in_(inputs), planned_(result.sizing->replicas), sizer_(*result.replica_rate) {}

  Outcome fixed(const Load& load, Count ready) {
    return judge(load, {std::vector(load.rps.size(), ready), std::vector(load.rps.size(), planned_)});
  }
  Outcome scaled(const Load& load, const Policy& policy) { return judge(load, autoscale(load, sizer_, policy)); }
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

Replay replay_of(const Inputs& inputs, const Result& result, const Series& series, bool coarse) {
  const double scale = inputs.traffic.scale * (coarse ? inputs.traffic.burst : 1);
  const Load today = Load::of(series, scale);
  const Load horizon = Load::of(series, scale * result.sizing->margin.total());
  const Count planned = result.sizing->replicas;
  const Policy stated{stated_autoscaling(inputs), std::max<Count>(1, inputs.fleet.min_replicas)};
  Policy other = stated;
  other.settings.signal = stated.settings.signal == Signal::kArrivals ? Signal::kCompleted : Signal::kArrivals;

  Replayer replayer(inputs, result);
  Replay replay{.seconds = today.rps.size() * today.tick, .advice = advise(today, replayer.sizer(), stated)};
  const auto add = [&](const char* id, const auto& run) {
    const Outcome now = run(today);
    replay.fleets.push_back({id, now, result.sizing->margin.total() == 1 ? now : run(horizon)});
  };
  add("planned", [&](const Load& load) { return replayer.fixed(load, planned); });
  add("failure", [&](const Load& load) { return replayer.fixed(load, survivors(inputs.factors, planned)); });
  const FleetTrace autoscaled = autoscale(today, replayer.sizer(), stated);
  add("autoscaled", [&](const Load& load) {
    return &load == &today ? replayer.judge(today, autoscaled) : replayer.scaled(load, stated);
  });
  add(other.settings.signal == Signal::kCompleted ? "autoscaled-on-completed" : "autoscaled-on-arrivals",
      [&](const Load& load) { return replayer.scaled(load, other); });
  add("recommended", [&](const Load& load) {
    return replayer.scaled(load,
                           &load == &today ? replay.advice.policy : advise(load, replayer.sizer(), stated).policy);
  });
  if (!inputs.fleet.holdings.empty()) {
    const FleetTimeline now = FleetTimeline::of(inputs, result);
    const FleetTimeline later = with_order(now, *result.order);
    const Count day = horizon_day(inputs);
    replay.fleets.push_back({"held", Replayer::held(today, now, 0, now.carries_unharmed(0)),
                             Replayer::held(horizon, later, day, later.carries_unharmed(day))});
    replay.fleets.push_back({"held-failure", Replayer::held(today, now, 0, now.carries(0)),
                             Replayer::held(horizon, later, day, later.carries(day))});
  }
  replay.autoscaling_saves =
      minus(1.0, over(replay.fleet("recommended").today.gpu_hours, replay.fleet("planned").today.gpu_hours));
  if (const size_t half = today.rps.size() / 2; replay.seconds >= 4 * kDay && half > 1) {
    replay.held_out = replayer.scaled(today.part(half, today.rps.size()),
                                      advise(today.part(0, half), replayer.sizer(), stated).policy);
  }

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
