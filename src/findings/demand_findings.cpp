// The rules about figures of demand that contradict each other or the log, or that nobody has observed.
#include "capplan/findings/placeholders.h"
#include "capplan/sizing/migrations.h"
#include "capplan/util/show.h"
#include "findings/rules.h"

namespace capplan {
namespace {

/// Reports the placeholders of `capplan init` that are still in the plan. One counts if it still has its reason. If
/// all of them have their first values, they count with or without it.
void review_placeholders(Findings& findings, const Settings& settings) {
  Strings unchanged;
  Strings marked;
  for (const auto& [key, value] : kPlaceholderFigures) {
    if (number_of(settings, key) != value) continue;
    unchanged.emplace_back(key);
    if (reason_of(settings, key) == kPlaceholderReason) marked.emplace_back(key);
  }

  const Strings& keys = unchanged.size() == kPlaceholderFigures.size() ? unchanged : marked;
  if (keys.empty()) return;
  add_finding(findings, FindingCode::kMadeUpFigures, keys[0],
              "The plan still has the example figures that capplan init made up for {}. The result therefore does not "
              "describe your service. Enter your own figures, or set traffic.from to a request log.",
              format_list(keys));
}

/// Returns a finding if a peak that was entered by hand is below the peak of the plan's own log.
std::optional<Finding> find_peak_below_log(const ResolvedConfig& resolved, const Demand& demand) {
  // Somebody who copies the log's peak may round it.
  constexpr double kRoundingSlack = 1.005;
  // Growth is only a forecast, so a peak that has been observed since may be somewhat below it.
  constexpr double kForecastSlack = 1.1;

  const Profile* log = resolved.profile.get();
  if (log == nullptr || is_from_evidence(resolved.settings, "traffic.peak_rps"_key)) return std::nullopt;

  const Traffic& traffic = resolved.inputs.traffic;
  const double burst = log->coarse() ? traffic.burst : 1;
  const double logged_peak = log->peak_rps * burst * traffic.scale;
  const double grown_peak = logged_peak * resolved.grown_by;
  const bool is_below = logged_peak > demand.peak_rps * kRoundingSlack || grown_peak > demand.peak_rps * kForecastSlack;
  if (!is_below) return std::nullopt;

  std::string growth;
  if (grown_peak > logged_peak) growth = fmt::format(", or {} with the growth since then", show::number(grown_peak));
  return finding(FindingCode::kPeakBelowLog, "traffic.peak_rps"_key,
                 fmt::format("The plan sets a peak of {} requests/s, but its log reached {}{}. The fleet may therefore "
                             "be too small. Remove the peak that was entered by hand, and capplan uses the log's peak.",
                             show::number(demand.peak_rps), show::number(logged_peak), growth));
}

/// Reports a peak that is below the log's, or else one that is below the plan's own mean.
void review_peak(Findings& findings, const ResolvedConfig& resolved, const Demand& demand) {
  if (const auto below_log = find_peak_below_log(resolved, demand)) {
    findings.push_back(*below_log);
  } else if (exceeds(demand.mean_rps.value_or(0), demand.peak_rps)) {
    add_finding(findings, FindingCode::kPeakBelowMean, "traffic.peak_rps"_key,
                "The plan is sized for a peak of {} requests/s, which is below its mean of {}. A peak cannot be below "
                "the mean, so the fleet may be too small. Correct traffic.peak_rps or the mean. To change both "
                "together, use traffic.scale.",
                show::number(demand.peak_rps), show::number(demand.mean_rps));
  }
}

/// Reports a log that shows growth, in a plan that says nothing about growth.
void review_unstated_growth(Findings& findings, const ResolvedConfig& resolved) {
  if (!resolved.profile || is_stated(resolved.settings, "factors.monthly_growth"_key)) return;
  const std::optional<Growth>& growth = resolved.profile->growth;
  if (!growth || growth->monthly <= 0) return;

  add_finding(findings, FindingCode::kGrowthUnstated, "factors.monthly_growth"_key,
              "The log's weekly peaks grow by {} per month, but the plan assumes no growth. If the growth continues, "
              "the fleet will be too small. Set factors.monthly_growth to the growth that you expect, or to 0% if you "
              "expect the growth to stop.",
              show::percent(growth->monthly, 2));
}

/// Reports a burst that is missing where the peak is an hourly mean, or that is stated where it has no effect.
void review_burst(Findings& findings, const ResolvedConfig& resolved) {
  const Traffic& traffic = resolved.inputs.traffic;
  const bool is_hourly_peak = !traffic.peak_rps && traffic.peak_hour_share;
  if (is_hourly_peak && !is_stated(resolved.settings, "traffic.burst"_key)) {
    add_finding(findings, FindingCode::kNoBurst, "traffic.burst"_key,
                "The plan uses the mean of the busiest hour as its peak, but traffic is higher in that hour's busiest "
                "{}. The fleet may therefore be too small for bursts. Run capplan profile on a request log, and set "
                "traffic.burst from the result.",
                show::duration(traffic.window));
  }
  if (traffic.burst != 1 && !uses_burst(traffic)) {
    add_finding(findings, FindingCode::kFactorUnused, "traffic.burst"_key,
                "traffic.burst has no effect, because this plan's peak is already the rate of its busiest {}. You can "
                "remove the key.",
                show::duration(traffic.window));
  }
}

/// Reports a mean length that equals the median, which suggests that the median was copied. `part` is "prompt" or
/// "output".
void review_median_for_mean(Findings& findings, const Settings& settings, std::string_view part) {
  const std::string mean_key = fmt::format("traffic.mean_{}_tokens", part);
  const std::string median_key = fmt::format("traffic.median_{}_tokens", part);
  const Maybe mean = number_of(settings, mean_key);
  if (mean > 0.0 && !is_from_evidence(settings, mean_key) && mean == number_of(settings, median_key)) {
    add_finding(findings, FindingCode::kMedianForMean, mean_key,
                "The mean {} length equals the median, so the median may have been entered as the mean. A few long "
                "requests usually put the mean well above the median, and the fleet would then be too small. Check "
                "that the figure is the mean.",
                part);
  }
}

}  // namespace

std::optional<Finding> check_migration_progress(const Inputs& inputs) {
  const MaybeDate observed_on = inputs.traffic.observed_on;
  if (!observed_on || share_remaining(inputs, *observed_on) > 0) return std::nullopt;

  const auto last =
      std::ranges::max_element(inputs.departures, {}, [](const auto& entry) { return entry.second.ends; });
  const std::string key = "migrations."_key + last->first + ".ends";
  return finding(
      FindingCode::kMigrationBehind, key,
      fmt::format("The pool still had a peak of {} requests/s on {}, but the plan moves all of its requests away by "
                  "{}. The pool therefore gets no replicas. Set {} to the day on which the migration will really end. "
                  "If the peak was observed earlier, set traffic.observed_on to that day.",
                  show::number(compute_demand(inputs.traffic).peak_rps), observed_on->text(), last->second.ends->text(),
                  key));
}

Findings review_demand(const ResolvedConfig& resolved, const Result& result) {
  Findings findings;
  review_placeholders(findings, resolved.settings);
  review_peak(findings, resolved, resolved.inputs.migrates() ? compute_demand(resolved.inputs.traffic) : result.demand);
  if (const auto behind = check_migration_progress(resolved.inputs)) findings.push_back(*behind);
  review_unstated_growth(findings, resolved);
  return findings;
}

void review_traffic_settings(Findings& findings, const ResolvedConfig& resolved) {
  review_burst(findings, resolved);
  review_median_for_mean(findings, resolved.settings, "prompt");
  review_median_for_mean(findings, resolved.settings, "output");
}

}  // namespace capplan
