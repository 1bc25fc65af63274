// Findings about figures of demand that contradict each other or the log, or that nobody has observed.
#include <fmt/format.h>

#include "capplan/findings/findings.h"
#include "capplan/findings/made_up.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

std::optional<Finding> made_up_finding(const Settings& settings) {
  Strings unchanged;
  Strings marked;
  for (const auto& [key, value] : kMadeUpFigures) {
    if (number_of(settings, key) != value) continue;
    unchanged.emplace_back(key);
    if (reason_of(settings, key) == kMadeUpReason) marked.emplace_back(key);
  }
  // All four together are the starter's, whether or not they are marked.
  const Strings& keys = unchanged.size() == kMadeUpFigures.size() ? unchanged : marked;
  if (keys.empty()) return std::nullopt;
  return finding(FindingCode::kMadeUpFigures, keys[0],
                 fmt::format("The plan still has what capplan init made up for {}. Put your own figures there, or read "
                             "a log with traffic.from.",
                             listed(keys)));
}

std::optional<Finding> low_peak_finding(const Resolved& resolved, const Demand& demand) {
  constexpr double kRoundedByHand = 1.005;
  const Traffic& traffic = resolved.inputs.traffic;
  if (const Profile* log = resolved.profile.get();
      log != nullptr && !is_from_evidence(resolved.settings, "traffic.peak_rps"_key)) {
    const double logged = log->peak_rps * (log->coarse() ? traffic.burst : 1) * traffic.scale;
    // Growth is only a forecast, so a peak that has been observed since may be somewhat below it.
    constexpr double kForecastSlack = 1.1;
    const double grown = logged * resolved.grown_by;
    if (logged > demand.peak_rps * kRoundedByHand || grown > demand.peak_rps * kForecastSlack) {
      return finding(
          FindingCode::kPeakBelowLog, "traffic.peak_rps"_key,
          fmt::format("The plan states a peak of {} requests/s, and its log reached {}{}. Remove the stated "
                      "peak to plan on the log's.",
                      show::number(demand.peak_rps), show::number(logged),
                      grown > logged ? fmt::format(", which has grown to {} since", show::number(grown)) : ""));
    }
  }
  if (!exceeds(demand.mean_rps.value_or(0), demand.peak_rps)) return std::nullopt;
  return finding(FindingCode::kPeakBelowMean, "traffic.peak_rps"_key,
                 fmt::format("The plan is sized for a peak of {} requests/s, which is below its mean of {}. Correct "
                             "traffic.peak_rps or the mean. To change both, use traffic.scale.",
                             show::number(demand.peak_rps), show::number(demand.mean_rps)));
}

std::optional<Finding> growth_finding(const Resolved& resolved) {
  if (!resolved.profile || is_stated(resolved.settings, "factors.monthly_growth"_key)) return std::nullopt;
  const std::optional<Growth>& fitted = resolved.profile->growth;
  if (!fitted || fitted->monthly <= 0) return std::nullopt;
  return finding(FindingCode::kGrowthUnstated, "factors.monthly_growth"_key,
                 fmt::format("The log's weekly peaks grow by {} a month, and the plan states no growth. State "
                             "factors.monthly_growth, or set it to 0% if you expect the growth to stop.",
                             show::percent(fitted->monthly, 2)));
}

}  // namespace

Findings demand_findings(const Resolved& resolved, const Result& result) {
  Findings findings;
  for (const std::optional<Finding>& one :
       {made_up_finding(resolved.settings), low_peak_finding(resolved, result.demand), growth_finding(resolved)}) {
    if (one) findings.push_back(*one);
  }
  return findings;
}

}  // namespace capplan
