#include "capplan/sizing/demand.h"

namespace capplan {
namespace {

Mix mix_of(const Traffic& traffic) {
  const double hit = traffic.mix.cache_hit.value_or(0);
  if (traffic.classes.empty()) return {traffic.mix.prompt, traffic.mix.output, hit};
  Maybe prompt = 0.0;
  Maybe output = 0.0;
  Maybe cached = 0.0;
  double shares = 0;  // 1, unless a drawn share has moved it
  for (const auto& [name, one] : traffic.classes) {
    const double share = share_of(traffic, one);
    shares += share;
    prompt = plus(prompt, times(share, one.mix.prompt));
    output = plus(output, times(share, one.mix.output));
    cached = plus(cached, times(share * one.mix.cache_hit.value_or(hit), one.mix.prompt));
  }
  return {either(traffic.mix.prompt, over(prompt, shares)), either(traffic.mix.output, over(output, shares)),
          over(cached, prompt).value_or(hit)};
}

}  // namespace

double share_of(const Traffic& traffic, const TrafficClass& one) {
  if (one.share) return *one.share;
  double rest = 1;
  for (const auto& [name, other] : traffic.classes) rest -= other.share.value_or(0);
  return std::max(0.0, rest);
}

bool uses_burst(const Traffic& traffic) { return traffic.peak_rps ? traffic.peak_is_coarse : !traffic.peak_ratio; }

Demand demand_of(const Traffic& traffic) {
  const Maybe daily = either(traffic.requests_per_day, times(traffic.daily_users, traffic.requests_per_user));
  const Maybe mean = either(traffic.mean_rps, over(daily, kDay));
  const Maybe busiest_hour = times(times(mean, kDay / kHour), traffic.peak_hour_share);
  const double peak = either(traffic.peak_rps, either(times(mean, traffic.peak_ratio), busiest_hour)).value_or(0);
  return {peak * (uses_burst(traffic) ? traffic.burst : 1) * traffic.scale, times(mean, traffic.scale),
          mix_of(traffic)};
}

Traffic flattened(const Traffic& traffic) {
  const Demand demand = demand_of(traffic);
  return {.peak_rps = demand.peak_rps,
          .mean_rps = demand.mean_rps,
          .mix = demand.mix,
          .window = traffic.window,
          .windows = traffic.windows};
}

}  // namespace capplan
