#include "capplan/check/production.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace capplan {
namespace {

constexpr Count kSecondsPerMinute = 60;
/// Each band of load starts at this many times the one below it.
constexpr double kBandWidth = 1.05;
/// A minute's mean lengths wander by about this much, so up to here they count as those of the plan.
constexpr double kLengthSlack = 1.1;
/// Failing minutes that are at most so far apart belong to one incident.
constexpr Count kIncidentGapMinutes = 15;
/// A band is judged only if it has so many requests that the SLO allows this many misses. A window needs one.
constexpr double kAllowedMissesInBand = 10;

/// One minute of the log, in its band.
struct LoadedMinute {
  Count minute = 0;
  const SloCounts* served = nullptr;
  bool can_refute = false;  ///< Its requests were no heavier than planned, and its rate was below the plan's capacity.
};

SloCounts sum_minutes(const std::vector<LoadedMinute>& minutes) {
  SloCounts sum;
  for (const LoadedMinute& minute : minutes) sum.add(*minute.served);
  return sum;
}

bool has_enough_requests(const SloCounts& served, const Slo& slo) {
  return !exceeds(kAllowedMissesInBand / slo.allowance(), served.judged);
}

bool fails_slo(const SloCounts& served, const Slo& slo) {
  return exceeds(1 - slo.allowance(), served.attainment(slo).value_or(1));
}

/// Finds the window with the lowest attainment. Of several that are equal, the first counts.
void find_worst_window(const SloCountsByMinute& record, const PlannedService& plan, ProductionEvidence& production) {
  const Count length = std::max<Count>(1, round_up(plan.window / kMinute));
  for (auto first = record.minutes.begin(); first != record.minutes.end(); ++first) {
    SloCounts window;
    for (auto next = first; next != record.minutes.end() && next->first < first->first + length; ++next) {
      window.add(next->second);
    }
    if (window.judged < 1 / plan.slo.allowance()) continue;

    const Maybe attainment = window.attainment(plan.slo);
    if (production.worst_attainment && attainment >= production.worst_attainment) continue;
    production.worst_attainment = attainment;
    production.worst_start = first->first * kSecondsPerMinute;
  }
}

/// Groups the minutes by their load, where band n starts at `kBandWidth` to the power of n. A minute of lighter
/// requests than planned counts for less than its rate, and one of heavier requests for no more.
std::map<Count, std::vector<LoadedMinute>> group_into_bands(const SloCountsByMinute& record,
                                                            const PlannedService& plan) {
  const Maybe planned_uncached = times(plan.mix.prompt, 1 - plan.mix.cache_hit.value_or(0));
  std::map<Count, std::vector<LoadedMinute>> bands;
  for (const auto& [minute, served] : record.minutes) {
    const Maybe replicas = served.replicas > 0 ? Maybe(served.replicas) : plan.replicas(minute * kSecondsPerMinute);
    const Maybe rps = safe_divide(served.requests / kMinute, replicas);
    const double prompt_ratio =
        safe_divide(safe_divide(served.uncached_tokens, served.with_prompt), planned_uncached).value_or(1);
    const double output_ratio =
        safe_divide(safe_divide(served.output_tokens, served.with_output), plan.mix.output).value_or(1);
    const double load = rps.value_or(0) * std::min({1.0, prompt_ratio, output_ratio});
    if (load <= 0) continue;

    const bool can_refute = std::max(prompt_ratio, output_ratio) <= kLengthSlack && rps < plan.capacity_rps;
    bands[round_down(std::log(load) / std::log(kBandWidth))].push_back({minute, &served, can_refute});
  }
  return bands;
}

/// Maps each failing minute to the first minute of its incident, which is a run of failing minutes at any load.
std::map<Count, Count> find_incidents(const SloCountsByMinute& record, const Slo& slo) {
  std::map<Count, Count> incidents;
  for (const auto& [minute, served] : record.minutes) {
    if (!fails_slo(served, slo)) continue;
    Count start = minute;
    if (!incidents.empty() && minute - incidents.rbegin()->first <= kIncidentGapMinutes) {
      start = incidents.rbegin()->second;
    }
    incidents.emplace(minute, start);
  }
  return incidents;
}

/// Returns true if a band still fails without its worst incident. One incident may have had another cause than load.
bool refutes_capacity(std::vector<LoadedMinute> minutes, const std::map<Count, Count>& incidents, const Slo& slo) {
  std::erase_if(minutes, [](const LoadedMinute& loaded) { return !loaded.can_refute; });
  if (!has_enough_requests(sum_minutes(minutes), slo)) return false;

  std::map<Count, Count> misses_by_incident;
  for (const LoadedMinute& loaded : minutes) {
    if (incidents.contains(loaded.minute)) misses_by_incident[incidents.at(loaded.minute)] += loaded.served->missed;
  }
  if (misses_by_incident.size() < 2) return false;

  const Count worst =
      std::ranges::max_element(misses_by_incident, {}, [](const auto& entry) { return entry.second; })->first;
  std::erase_if(minutes, [&](const LoadedMinute& loaded) {
    return incidents.contains(loaded.minute) && incidents.at(loaded.minute) == worst;
  });
  return fails_slo(sum_minutes(minutes), slo);
}

}  // namespace

ProductionEvidence judge_production(const SloCountsByMinute& record, const PlannedService& plan) {
  ProductionEvidence production{.attainment = record.total().attainment(plan.slo)};
  find_worst_window(record, plan, production);
  if (plan.is_mixed) return production;

  const std::map<Count, Count> incidents = find_incidents(record, plan.slo);
  // A limit that the log cannot show may have been missed at any load.
  bool can_prove = record.unseen.empty();
  for (const auto& [band, minutes] : group_into_bands(record, plan)) {
    const SloCounts served = sum_minutes(minutes);
    if (!has_enough_requests(served, plan.slo)) continue;

    const double lower_edge = std::pow(kBandWidth, band);
    production.bands.push_back({lower_edge, static_cast<double>(served.judged), *served.attainment(plan.slo)});
    if (fails_slo(served, plan.slo)) {
      can_prove = false;
      if (!production.refuted_rps && refutes_capacity(minutes, incidents, plan.slo))
        production.refuted_rps = lower_edge;
    } else if (can_prove) {
      production.proven_rps = lower_edge;
    }
  }
  return production;
}

}  // namespace capplan
