// Groups observations into periods, so that a month's log and its actuals file are checked together.
#include <fmt/format.h>

#include <algorithm>
#include <cassert>

#include "capplan/plan/evidence/actuals.h"

namespace capplan {
namespace {

/// Observations whose dates are at most so far apart may describe the same period.
constexpr Count kSamePeriodDays = 7;

void merge_pool_actuals(PoolActuals& actuals, const PoolActuals& later) {
  // What was entered by hand is applied again on top, so that it wins.
  Layer entered{actuals.layer.settings};
  std::erase_if(entered.settings, [](const auto& entry) { return entry.second.from_evidence(); });
  apply_layer(actuals.layer.settings, later.layer, kPlanTier);
  apply_layer(actuals.layer.settings, entered, kPlanTier);
  actuals.layer.removed.insert(actuals.layer.removed.end(), later.layer.removed.begin(), later.layer.removed.end());

  if (later.coarse) actuals.coarse = true;
  if (actuals.service.minutes.empty()) actuals.service = later.service;
  if (later.log) actuals.log = later.log;
  if (later.metrics) actuals.metrics = later.metrics;
  append(actuals.findings, later.findings);
}

void merge_observation(Observation& period, const Observation& later) {
  period.date = std::max(period.date, later.date);
  period.total_spend = coalesce(later.total_spend, period.total_spend);
  for (const std::string& source : later.sources) {
    if (std::ranges::find(period.sources, source) == period.sources.end()) period.sources.push_back(source);
  }
  for (const auto& [key, setting] : later.clusters) period.clusters[key] = setting;
  for (const auto& [name, actuals] : later.pools) merge_pool_actuals(period.pools[name], actuals);
}

/// Returns true if both give a key of some pool in the same way, either by hand or from evidence, so that neither wins.
bool have_competing_figures(const Observation& a, const Observation& b) {
  for (const auto& [name, actuals] : a.pools) {
    if (!b.pools.contains(name)) continue;
    for (const auto& [key, setting] : actuals.layer.settings) {
      const Setting* other = find_setting(b.pools.at(name).layer.settings, key);
      if (other != nullptr && other->from_evidence() == setting.from_evidence()) return true;
    }
  }
  return false;
}

/// Returns true if `next` is part of `period`, and false if it starts a new one. Throws InputError if that is unclear.
bool belongs_to_period(const Observation& period, const Observation& next) {
  const bool are_dated = period.date && next.date;
  if (are_dated && *next.date - *period.date > kSamePeriodDays) return false;
  if (!have_competing_figures(period, next)) return true;
  if (are_dated && next.date != period.date) return false;

  refuse(next.sources[0],
         fmt::format("this file and {} both give the same figure for the same date, so it is ambiguous which to "
                     "use",
                     period.sources[0]),
         "set a different as_of in each file");
}

}  // namespace

std::vector<Observation> group_into_periods(std::vector<Observation> observations) {
  assert(!observations.empty());
  // An observation without a date counts as part of the latest period.
  const MaybeDate latest = std::ranges::max_element(observations, {}, &Observation::date)->date;
  std::ranges::stable_sort(observations, {}, [&](const Observation& observation) {
    return std::pair(observation.date ? observation.date : latest, observation.sources);
  });

  std::vector<Observation> periods;
  for (Observation& observation : observations) {
    if (!periods.empty() && belongs_to_period(periods.back(), observation)) {
      merge_observation(periods.back(), observation);
    } else {
      periods.push_back(std::move(observation));
    }
  }
  return periods;
}

}  // namespace capplan
