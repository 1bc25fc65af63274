#include "capplan/operations/autoscaler.h"

#include <algorithm>
#include <cassert>
#include <deque>
#include <iterator>
#include <numeric>
#include <utility>

namespace capplan {
namespace {

constexpr Count kHoursInDay = 24;

/// Runs one policy over a trace of demand, a tick at a time.
class AutoscalerSimulation {
 public:
  AutoscalerSimulation(const DemandTrace& demand, CachedReplicaRate& rate, const AutoscalingPolicy& policy)
      : demand_(demand),
        rate_(rate),
        policy_(policy),
        has_floors_(policy.has_floors()),
        lag_ticks_(demand.ticks_in(policy.settings.metric_lag)),
        cold_start_ticks_(demand.ticks_in(policy.settings.cold_start)),
        scale_in_ticks_(demand.ticks_in(policy.settings.scale_in_after)) {}

  FleetTrace run() {
    if (demand_.rps.empty()) return {};
    ready_ = count_wanted_replicas(demand_.rps[0], 0);
    billed_ = ready_;

    for (size_t tick = 0; tick < demand_.rps.size(); ++tick) {
      const double seen_rps = observe_demand(tick);
      const Count wanted = count_wanted_replicas(seen_rps, tick);
      scale_out(wanted, tick);
      scale_in(wanted, seen_rps);
      trace_.ready.push_back(ready_);
      trace_.billed.push_back(billed_);
    }
    return std::move(trace_);
  }

 private:
  struct StartingReplicas {
    size_t ready_tick;
    Count replicas;
  };

  /// The autoscaler sees the demand of a lag ago. If it counts completed requests, it sees no more than the fleet
  /// carried then.
  double observe_demand(size_t tick) {
    const size_t seen_tick = tick - std::min(tick, lag_ticks_);
    const double arrived_rps = demand_.rps[seen_tick];
    if (policy_.settings.signal == ScalingSignal::kArrivals) return arrived_rps;

    const Count ready_then = seen_tick < tick ? trace_.ready[seen_tick] : ready_;
    return std::min(arrived_rps, rate_.carries(ready_then));
  }

  Count count_wanted_replicas(double seen_rps, size_t tick) {
    const double target_rps = (seen_rps + policy_.headroom_rps) / policy_.settings.scale_out_at;
    Count wanted = std::max(policy_.least, rate_.needed(target_rps));
    if (!has_floors_) return wanted;

    // A floor is asked for early enough to be ready, so every hour up to a cold start from now counts.
    const size_t ticks_per_hour = std::max<size_t>(1, static_cast<size_t>(kHour / demand_.tick));
    for (size_t ahead = 0; ahead < cold_start_ticks_ + ticks_per_hour; ahead += ticks_per_hour) {
      const size_t hour = demand_.hour_at(tick + std::min(ahead, cold_start_ticks_));
      wanted = std::max(wanted, policy_.floors.at(hour));
    }
    return wanted;
  }

  void scale_out(Count wanted, size_t tick) {
    if (wanted > billed_) {
      starting_.push_back({tick + cold_start_ticks_, wanted - billed_});
      billed_ = wanted;
    }
    while (!starting_.empty() && starting_.front().ready_tick <= tick) {
      ready_ += starting_.front().replicas;
      starting_.pop_front();
    }
  }

  /// Replicas are given up once demand has stayed below the low watermark for long enough, with none starting.
  void scale_in(Count wanted, double seen_rps) {
    const double low_watermark_rps = policy_.settings.scale_in_at * rate_.carries(ready_);
    if (exceeds(low_watermark_rps, seen_rps) && starting_.empty()) {
      ++low_ticks_;
    } else {
      low_ticks_ = 0;
    }

    if (low_ticks_ > scale_in_ticks_ && wanted < ready_) {
      ready_ = wanted;
      billed_ = wanted;
      low_ticks_ = 0;
    }
  }

  const DemandTrace& demand_;
  CachedReplicaRate& rate_;
  const AutoscalingPolicy& policy_;
  bool has_floors_;
  size_t lag_ticks_;
  size_t cold_start_ticks_;
  size_t scale_in_ticks_;

  Count ready_ = 0;
  Count billed_ = 0;
  size_t low_ticks_ = 0;  ///< For how many ticks in a row demand has been below the low watermark.
  std::deque<StartingReplicas> starting_;
  FleetTrace trace_;
};

/// Returns, for each tick, the highest demand from that tick through `ticks` later.
std::vector<double> find_highest_ahead(const std::vector<double>& rps, size_t ticks) {
  std::vector<double> highest(rps.size());
  // The window slides backwards. These are the ticks in it that no earlier tick in it matches, with the highest first.
  std::deque<size_t> candidates;
  for (size_t i = rps.size(); i-- > 0;) {
    while (!candidates.empty() && rps[candidates.back()] <= rps[i]) candidates.pop_back();
    candidates.push_back(i);
    if (candidates.front() > i + ticks) candidates.pop_front();
    highest[i] = rps[candidates.front()];
  }
  return highest;
}

/// Returns, for each hour of the day, what its busiest tick needs on the median day. There are no floors for under two
/// days of demand, or for ticks of over an hour.
HourlyReplicas find_typical_floors(const DemandTrace& demand, CachedReplicaRate& rate) {
  HourlyReplicas floors{};
  if (demand.tick > kHour || demand.rps.size() * demand.tick < 2 * kDay) return floors;

  std::array<std::vector<double>, kHoursInDay> daily_peaks_by_hour;
  for (size_t i = 0; i < demand.rps.size(); ++i) {
    std::vector<double>& daily_peaks = daily_peaks_by_hour.at(demand.hour_at(i));
    const bool starts_hour = i == 0 || demand.hour_at(i) != demand.hour_at(i - 1);
    if (starts_hour) daily_peaks.push_back(0);
    daily_peaks.back() = std::max(daily_peaks.back(), demand.rps[i]);
  }

  for (size_t hour = 0; hour < floors.size(); ++hour) {
    const std::vector<double>& daily_peaks = daily_peaks_by_hour.at(hour);
    if (!daily_peaks.empty()) floors.at(hour) = rate.needed(compute_quantile(daily_peaks, 0.5));
  }
  return floors;
}

/// Returns the highest watermark, in whole percent, at which the demand of each tick asks for enough replicas for the
/// demand up to `reaction_ticks` later. Ticks that the policy's floors carry ask for nothing.
double find_safe_watermark(const DemandTrace& demand, CachedReplicaRate& rate, const AutoscalingPolicy& policy,
                           size_t reaction_ticks) {
  std::vector<double> above_floor(demand.rps.size());
  for (size_t i = 0; i < demand.rps.size(); ++i) {
    const Count floor = std::max(policy.least, policy.floors.at(demand.hour_at(i)));
    if (rate.needed(demand.rps[i]) > floor) above_floor[i] = demand.rps[i];
  }

  const std::vector<double> ahead = find_highest_ahead(above_floor, reaction_ticks);
  double watermark = 1;
  for (size_t i = 0; i < ahead.size(); ++i) {
    if (ahead[i] > 0) watermark = std::min(watermark, demand.rps[i] / ahead[i]);
  }
  return round_down(watermark * 100) / 100.0;
}

double find_steepest_rise(const DemandTrace& demand, size_t ticks) {
  const std::vector<double> ahead = find_highest_ahead(demand.rps, ticks);
  double steepest = 0;
  for (size_t i = 0; i < ahead.size(); ++i) steepest = std::max(steepest, ahead[i] - demand.rps[i]);
  return steepest;
}

/// Sets the scale-out watermark, and the scale-in watermark to three quarters of it, in whole percent.
void set_watermarks(AutoscalingPolicy& policy, double scale_out_at) {
  constexpr double kScaleInPercent = 75;
  policy.settings.scale_out_at = scale_out_at;
  policy.settings.scale_in_at = round_down(scale_out_at * kScaleInPercent) / 100.0;
}

double count_billed_ticks(const DemandTrace& demand, CachedReplicaRate& rate, const AutoscalingPolicy& policy) {
  const std::vector<Count> billed = simulate_autoscaler(demand, rate, policy).billed;
  return std::accumulate(billed.begin(), billed.end(), 0.0);
}

}  // namespace

DemandTrace DemandTrace::from_series(const Series& series, const std::vector<Maybe>& rates, double scale) {
  assert(rates.size() == series.requests.size());
  constexpr size_t kMostTicks = size_t{400} * 1440;
  constexpr Count kMinuteSeconds = 60;

  // A step of whole minutes, up to an hour, is divided into minutes.
  size_t ticks_per_step = 1;
  if (series.step <= kHour && series.step % kMinuteSeconds == 0) ticks_per_step = series.step / kMinuteSeconds;
  const size_t first_step = rates.size() - std::min(rates.size(), kMostTicks / ticks_per_step);

  DemandTrace demand{.start = series.start + static_cast<Count>(first_step) * series.step,
                     .tick = static_cast<double>(series.step) / ticks_per_step};
  double step_rps = 0;
  for (size_t step = first_step; step < rates.size(); ++step) {
    if (rates[step]) step_rps = *rates[step] * scale;
    demand.rps.insert(demand.rps.end(), ticks_per_step, step_rps);
    demand.known.insert(demand.known.end(), ticks_per_step, series.requests[step].has_value());
  }
  return demand;
}

DemandTrace DemandTrace::slice(size_t first, size_t end) const {
  assert(first <= end && end <= rps.size());
  DemandTrace part{.start = time_at(first), .tick = tick};
  part.rps.assign(rps.begin() + first, rps.begin() + end);
  part.known.assign(known.begin() + first, known.begin() + end);
  return part;
}

size_t DemandTrace::hour_at(size_t index) const {
  const Count hours_since_epoch = divide_down(time_at(index), static_cast<Count>(kHour));
  return (hours_since_epoch % kHoursInDay + kHoursInDay) % kHoursInDay;  // A time may lie before the epoch.
}

Count CachedReplicaRate::needed(double rps) {
  if (!replica_rate_.uses_erlang()) return replica_rate_.needed(rps);

  const auto above = ranges_.lower_bound(rps);
  if (above != ranges_.end() && above->second.lowest_rps <= rps) return above->second.replicas;

  // More demand never needs fewer replicas. So if a neighbouring range needs as many, it grows to include this demand.
  const Count replicas = replica_rate_.needed(rps);
  if (above != ranges_.end() && above->second.replicas == replicas) {
    above->second.lowest_rps = rps;
    return replicas;
  }
  DemandRange range{rps, replicas};
  if (above != ranges_.begin() && std::prev(above)->second.replicas == replicas) {
    range.lowest_rps = std::prev(above)->second.lowest_rps;
    ranges_.erase(std::prev(above));
  }
  ranges_.emplace(rps, range);
  return replicas;
}

double CachedReplicaRate::carries(Count replicas) {
  if (!replica_rate_.uses_erlang()) return replica_rate_.carries(replicas);

  const auto [entry, is_new] = carried_rps_.try_emplace(replicas);
  if (is_new) entry->second = replica_rate_.carries(std::min(replicas, kMaxReplicas));
  return entry->second;
}

FleetTrace simulate_autoscaler(const DemandTrace& demand, CachedReplicaRate& rate, const AutoscalingPolicy& policy) {
  assert(policy.settings.scale_out_at > 0);
  return AutoscalerSimulation(demand, rate, policy).run();
}

AutoscalingAdvice recommend_autoscaling(const DemandTrace& demand, CachedReplicaRate& rate,
                                        const AutoscalingPolicy& stated) {
  constexpr double kHighestWatermark = 0.9;  // A higher one leaves no room for a day unlike those in the log.
  constexpr double kLowestWatermark = 0.02;  // Below this, the scale-in watermark would be 0.
  const size_t reaction_ticks =
      demand.ticks_in(stated.settings.metric_lag) + demand.ticks_in(stated.settings.cold_start);

  AutoscalingAdvice advice{.reaction_seconds = reaction_ticks * demand.tick};
  advice.steepest_rise_rps = find_steepest_rise(demand, reaction_ticks);
  advice.warm_replicas = rate.needed(advice.steepest_rise_rps);
  advice.safe_watermark = find_safe_watermark(demand, rate, stated, reaction_ticks);

  // A low watermark and warm headroom each keep up by themselves, so the cheaper of the two is taken.
  AutoscalingPolicy by_watermark = stated;
  by_watermark.floors = find_typical_floors(demand, rate);
  by_watermark.settings.signal = ScalingSignal::kArrivals;
  const double watermark = find_safe_watermark(demand, rate, by_watermark, reaction_ticks);
  set_watermarks(by_watermark, std::min(kHighestWatermark, watermark));

  AutoscalingPolicy by_headroom = by_watermark;
  set_watermarks(by_headroom, kHighestWatermark);
  by_headroom.headroom_rps = advice.steepest_rise_rps;

  advice.policy = by_watermark;
  if (watermark < kLowestWatermark ||
      count_billed_ticks(demand, rate, by_headroom) < count_billed_ticks(demand, rate, by_watermark)) {
    advice.policy = by_headroom;
  }
  return advice;
}

}  // namespace capplan
