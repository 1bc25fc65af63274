#include "capplan/operations/autoscaler.h"

#include <deque>
#include <numeric>

namespace capplan {
namespace {

/// The highest demand from each tick through `ticks` later.
std::vector<double> highest_ahead(const std::vector<double>& rps, size_t ticks) {
  std::vector<double> highest(rps.size());
  std::deque<size_t> candidates;
  for (size_t i = rps.size(); i-- > 0;) {
    while (!candidates.empty() && rps[candidates.back()] <= rps[i]) candidates.pop_back();
    candidates.push_back(i);
    if (candidates.front() > i + ticks) candidates.pop_front();
    highest[i] = rps[candidates.front()];
  }
  return highest;
}

/// For each hour of the day, what its busiest tick needs on the median day. None for under two days, or long ticks.
std::array<Count, 24> typical_floors(const Load& load, Sizer& sizer) {
  std::array<Count, 24> floors{};
  if (load.tick > kHour || load.rps.size() * load.tick < 2 * kDay) return floors;
  std::array<std::vector<double>, 24> peaks;
  for (size_t i = 0; i < load.rps.size(); ++i) {
    std::vector<double>& hour = peaks.at(load.hour_of(i));
    if (i == 0 || load.hour_of(i) != load.hour_of(i - 1)) hour.push_back(0);
    hour.back() = std::max(hour.back(), load.rps[i]);
  }
  for (size_t hour = 0; hour < floors.size(); ++hour) {
    if (!peaks.at(hour).empty()) floors.at(hour) = sizer.needed(quantile_of(peaks.at(hour), 0.5));
  }
  return floors;
}

/// The highest watermark at which what was seen always asked for enough, wherever the floor was not enough.
double highest_safe_watermark(const Load& load, Sizer& sizer, const Policy& policy, size_t reaction) {
  std::vector<double> above_floor(load.rps.size());
  for (size_t i = 0; i < load.rps.size(); ++i) {
    above_floor[i] =
        sizer.needed(load.rps[i]) > std::max(policy.least, policy.floors.at(load.hour_of(i))) ? load.rps[i] : 0;
  }
  const std::vector<double> ahead = highest_ahead(above_floor, reaction);
  double watermark = 1;
  for (size_t i = 0; i < ahead.size(); ++i) {
    if (ahead[i] > 0) watermark = std::min(watermark, load.rps[i] / ahead[i]);
  }
  return round_down(watermark * 100) / 100.0;
}

}  // namespace

Load Load::of(const Series& series, const std::vector<Maybe>& rates, double scale) {
  constexpr size_t kMostTicks = size_t{400} * 1440;
  const size_t repeats = series.step <= 3600 && series.step % 60 == 0 ? series.step / 60 : 1;
  const size_t first = series.requests.size() - std::min(series.requests.size(), kMostTicks / repeats);
  Load load{series.start + static_cast<Count>(first) * series.step, static_cast<double>(series.step) / repeats};
  double rps = 0;
  for (size_t i = first; i < series.requests.size(); ++i) {
    rps = times(rates[i], scale).value_or(rps);
    load.rps.insert(load.rps.end(), repeats, rps);
    load.known.insert(load.known.end(), repeats, series.requests[i].has_value());
  }
  return load;
}

Load Load::part(size_t first, size_t end) const {
  return {time_of(first), tick, {rps.begin() + first, rps.begin() + end}, {known.begin() + first, known.begin() + end}};
}

Count Sizer::needed(double rps) {
  if (!replica_rate_.by_erlang()) return replica_rate_.needed(rps);
  const auto above = spans_.lower_bound(rps);
  if (above != spans_.end() && above->second.least <= rps) return above->second.replicas;
  Span span{rps, replica_rate_.needed(rps)};
  if (above != spans_.end() && above->second.replicas == span.replicas) {
    above->second.least = rps;
    return span.replicas;
  }
  if (above != spans_.begin() && std::prev(above)->second.replicas == span.replicas) {
    span.least = std::prev(above)->second.least;
    spans_.erase(std::prev(above));
  }
  return spans_.emplace(rps, span).first->second.replicas;
}

double Sizer::carries(Count replicas) {
  if (!replica_rate_.by_erlang()) return replica_rate_.carries(replicas);
  const auto [entry, fresh] = carried_.try_emplace(replicas);
  if (fresh) entry->second = replica_rate_.carries(std::min(replicas, kMaxReplicas));
  return entry->second;
}

FleetTrace autoscale(const Load& load, Sizer& sizer, const Policy& policy) {
  const Autoscaling& settings = policy.settings;
  const size_t lag = load.ticks_in(settings.metric_lag);
  const size_t cold = load.ticks_in(settings.cold_start);
  const size_t patience = load.ticks_in(settings.scale_in_after);
  const size_t stride = std::max<size_t>(1, static_cast<size_t>(kHour / load.tick));
  const bool has_floors = policy.has_floors();
  const auto wanted_for = [&](double seen, size_t tick) {
    Count wanted = std::max(policy.least, sizer.needed((seen + policy.headroom_rps) / settings.scale_out_at));
    // A floor is asked for early enough to be ready.
    for (size_t ahead = 0; has_floors && ahead < cold + stride; ahead += stride)
      wanted = std::max(wanted, policy.floors.at(load.hour_of(tick + std::min(ahead, cold))));
    return wanted;
  };

  FleetTrace trace;
  std::deque<std::pair<size_t, Count>> starting;
  Count ready = load.rps.empty() ? 0 : wanted_for(load.rps[0], 0);
  Count billed = ready;
  size_t low_for = 0;
  for (size_t tick = 0; tick < load.rps.size(); ++tick) {
    const size_t then = tick - std::min(tick, lag);
    double seen = load.rps[then];
    if (settings.signal == Signal::kCompleted)
      seen = std::min(seen, sizer.carries(then < tick ? trace.ready[then] : ready));
    const Count wanted = wanted_for(seen, tick);
    if (wanted > billed) starting.emplace_back(tick + cold, wanted - std::exchange(billed, wanted));
    for (; !starting.empty() && starting.front().first <= tick; starting.pop_front()) ready += starting.front().second;
    low_for = exceeds(settings.scale_in_at * sizer.carries(ready), seen) && starting.empty() ? low_for + 1 : 0;
    if (low_for > patience && wanted < ready) {
      ready = billed = wanted;
      low_for = 0;
    }
    trace.ready.push_back(ready);
    trace.billed.push_back(billed);
  }
  return trace;
}

Advice advise(const Load& load, Sizer& sizer, const Policy& stated) {
  constexpr double kHighestWatermark = 0.9;  // a higher one leaves no room for a day unlike those in the log
  const size_t reaction = load.ticks_in(stated.settings.metric_lag) + load.ticks_in(stated.settings.cold_start);
  Advice advice{.reaction_seconds = reaction * load.tick, .policy = stated};
  const std::vector<double> ahead = highest_ahead(load.rps, reaction);
  for (size_t i = 0; i < ahead.size(); ++i)
    advice.steepest_rise_rps = std::max(advice.steepest_rise_rps, ahead[i] - load.rps[i]);
  advice.warm_replicas = sizer.needed(advice.steepest_rise_rps);
  advice.safe_watermark = highest_safe_watermark(load, sizer, stated, reaction);

  Policy& policy = advice.policy;
  policy.floors = typical_floors(load, sizer);
  policy.settings.signal = Signal::kArrivals;
  policy.settings.scale_out_at = std::min(kHighestWatermark, highest_safe_watermark(load, sizer, policy, reaction));

  // A low watermark and warm headroom each hold by themselves, so the cheaper one is taken.
  Policy with_headroom = policy;
  with_headroom.settings.scale_out_at = kHighestWatermark;
  with_headroom.headroom_rps = advice.steepest_rise_rps;
  const auto replica_ticks = [&](Policy& one) {
    one.settings.scale_in_at = round_down(one.settings.scale_out_at * 75) / 100.0;
    const std::vector<Count> billed = autoscale(load, sizer, one).billed;
    return std::accumulate(billed.begin(), billed.end(), 0.0);
  };
  const double by_headroom = replica_ticks(with_headroom);
  if (policy.settings.scale_out_at < 0.02 || by_headroom < replica_ticks(policy)) policy = with_headroom;
  return advice;
}

}  // namespace capplan
