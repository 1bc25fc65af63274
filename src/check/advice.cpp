#include "check/advice.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "capplan/findings/findings.h"
#include "capplan/findings/grade.h"
#include "capplan/fleet/holdings/fleet_timeline.h"
#include "capplan/sizing/forecast.h"
#include "capplan/sizing/migrations.h"
#include "capplan/util/line_fit.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

/// Over fewer days than this, a change of the peak says nothing about monthly growth.
constexpr Count kFewestDaysForGrowth = 14;
/// A mean of more than this many times its forecast puts the forecast peak in doubt.
constexpr double kSuspiciousMeanRatio = 1.1;

/// The part of the fleet in service that is not needed.
struct Surplus {
  Count replicas = 0;
  Count gpus = 0;
  Maybe per_month;
};

/// Returns the indices of the holdings, those that cost most for the requests that they carry first.
std::vector<size_t> sort_by_cost_per_request(const FleetTimeline& fleet) {
  const auto cost_per_request = [&](size_t index) -> double {
    const Holding& holding = fleet.holdings()[index];
    const Deployment& deployment = fleet.deployment(holding.deployment);
    if (!deployment.rates[kFailureCase]) return HUGE_VAL;
    return holding.price.loaded.value_or(1) * deployment.gpus / deployment.rates[kFailureCase]->effective_rps();
  };

  std::vector<size_t> order(fleet.holdings().size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), cost_per_request);
  return order;
}

/// Finds what the fleet could do without through the horizon, by shrinking each holding in turn as far as it can go.
Surplus find_surplus(const Inputs& now, const Result& result) {
  const FleetTimeline whole = FleetTimeline::of(now, result);
  FleetTimeline reduced = whole;
  const auto suffices = [&] {
    return replicas_to_buy(reduced, RequiredCapacity(now, result), {0, horizon_day(now)}, result, *result.sizing) == 0;
  };
  if (!suffices()) return {};

  for (const size_t index : sort_by_cost_per_request(whole)) {
    const Holding& holding = whole.holdings()[index];
    if (!holding.serves(0)) continue;
    const Count fewest = find_smallest_passing(0, holding.replicas, [&](Count replicas) {
      reduced.resize(index, replicas);
      return suffices();
    });
    reduced.resize(index, fewest);
  }
  return {.replicas = whole.in_service(0) - reduced.in_service(0),
          .gpus = whole.billed_gpus(0) - reduced.billed_gpus(0),
          .per_month = times(minus(whole.bill_per_hour(0), reduced.bill_per_hour(0)), kHoursPerMonth)};
}

std::string describe_surplus(const PoolCheck& check, const Surplus& surplus, const std::string& currency) {
  std::string gpus = show::plural(surplus.gpus, "GPU");
  if (surplus.per_month) gpus += fmt::format(" ({} per month)", show::money(surplus.per_month, currency));
  const std::string sizes = fmt::format("{} are in service, and {} would be enough until the end of the horizon",
                                        show::plural(check.in_service, "replica"), check.in_service - surplus.replicas);

  if (check.may_reduce) {
    return fmt::format(
        "The fleet is larger than it needs to be: {}. That is based on the highest peak of three months. Postpone the "
        "next order, or use {} for other work.",
        sizes, gpus);
  }
  return fmt::format(
      "The fleet may have {} more than it needs: {}. Keep the GPUs until three months of peaks confirm this. Run each "
      "check with --write to record its peak in the plan.",
      gpus, sizes);
}

void add_actuals_warning(Findings& findings, const std::string& key, const std::string& message) {
  findings.push_back(finding(FindingCode::kActualsCaveat, key, message));
  findings.back().severity = Severity::kWarning;
}

/// `fleet.in_service` is added to the holdings, so a count that is higher than forecast may have been meant as the
/// total.
void warn_of_replica_count(const Replan& replan, Findings& findings) {
  if (!has_holdings(replan.actual.settings)) return;
  const Count stated = to_count(stated_in_service(replan.actual.settings));
  const Count in_holdings = FleetTimeline::of(replan.actual.inputs, {}).in_service(0) - stated;
  if (in_holdings == 0 || stated <= stated_in_service(replan.forecast.settings)) return;

  add_actuals_warning(
      findings, "fleet.in_service"_key,
      fmt::format(
          "capplan adds the {} of fleet.in_service to the {} in fleet.holdings, as it does in a plan. If you meant "
          "fleet.in_service as the whole fleet, set fleet.holdings.NAME.replicas for each contract instead.",
          show::plural(stated, "replica"), in_holdings));
}

void warn_of_earlier_trips(const PoolCheck& check, Findings& findings) {
  std::map<MaybeDate, Strings> keys_by_date;
  for (const EarlierTrip& trip : check.earlier) keys_by_date[trip.date].push_back(trip.row.key);

  for (const auto& [date, keys] : keys_by_date) {
    findings.push_back(finding(
        FindingCode::kEarlierPeriodTripped, keys[0],
        fmt::format("In the period ending {}, {} tripped. When capplan updates the plan, it takes only the peak from "
                    "earlier periods. If anything else that tripped can happen again, allow for it in the plan.",
                    show::date(date), format_list(keys))));
  }
}

/// Without an observed peak, the fleet's row is based on the forecast one, which a higher mean puts in doubt.
void warn_of_unobserved_peak(const PoolCheck& check, const Replan& replan, Findings& findings) {
  if (has_row(check.rows, "traffic.peak_rps"_key)) return;
  const Demand forecast = compute_pool_demand(replan.forecast.inputs);
  const Maybe rise = safe_divide(check.replan.demand.mean_rps, forecast.mean_rps);
  if (!(rise > kSuspiciousMeanRatio)) return;
  const double risen_peak = forecast.peak_rps * *rise;
  if (!exceeds(risen_peak, check.replan.demand.peak_rps)) return;

  Inputs risen = replan.actual.inputs;
  risen.traffic.scale *= risen_peak / check.replan.demand.peak_rps;
  add_actuals_warning(
      findings, "traffic.peak_rps"_key,
      fmt::format("The mean request rate is {} above the forecast, but the actuals have no peak. If the peak rose by "
                  "the same percentage, the plan needs {}. Measure the peak before you order.",
                  show::percent(*rise - 1, 2), show::plural(evaluate(risen).replicas(), "replica")));
}

}  // namespace

Maybe fit_observed_growth(const Inputs& plan, const std::vector<TrendPoint>& trend) {
  if (!plan.as_of || plan.migrates()) return std::nullopt;

  // Steady growth is a straight line through the logarithms of the peaks.
  std::vector<LinePoint> points = {{0, std::log(compute_demand(plan.traffic).peak_rps)}};
  for (const TrendPoint& point : trend) {
    const Count days = point.date.value_or(*plan.as_of) - *plan.as_of;
    if (days < kFewestDaysForGrowth) continue;
    points.push_back({days / kDaysPerMonth, std::log(point.actual_rps / event_scale(plan, days))});
  }

  const Maybe slope = fit_median_slope(points);
  if (!slope) return std::nullopt;
  return std::expm1(*slope);
}

void add_observed_growth(PoolCheck& check, const Inputs& plan, const Inputs& now) {
  check.stated_growth = plan.factors.monthly_growth;
  check.stated_error = plan.factors.forecast_error;
  for (const TrendPoint& point : check.trend) {
    check.observed_error = std::max(check.observed_error.value_or(0), std::abs(point.deviation()));
  }

  check.observed_growth = fit_observed_growth(plan, check.trend);
  if (!check.observed_growth) return;
  Inputs at_observed_growth = now;
  at_observed_growth.factors.monthly_growth = *check.observed_growth;
  check.at_observed_growth = evaluate(at_observed_growth);
}

void add_surplus(PoolCheck& check, const Inputs& now, Findings& findings) {
  if (!check.replan.sizing || now.is_in_cluster() || !has_row(check.rows, "traffic.peak_rps"_key)) return;
  // A peak can be low because the fleet was failing.
  if (std::ranges::count(check.rows, Verdict::kTripped, &CheckRow::verdict) > 0 || !check.earlier.empty()) return;

  const Surplus surplus = find_surplus(now, check.replan);
  const Count needed = check.in_service - surplus.replicas;
  if (check.in_service <= kOversizedRatio * needed || surplus.gpus == 0) return;

  check.surplus_gpus = surplus.gpus;
  check.surplus_per_month = surplus.per_month;
  findings.push_back(finding(FindingCode::kFleetOversized, "fleet.in_service"_key,
                             describe_surplus(check, surplus, now.cost.currency)));
}

void add_proven_saving(PoolCheck& check, const Inputs& now) {
  const Maybe gain = safe_divide(check.production.proven_rps, check.capacity_rps);
  if (!(gain > 1.0) || check.production.refuted_rps) return;

  Inputs proven = now;
  for (Maybe* rate : {&proven.capacity.rps, &proven.capacity.output_tps, &proven.capacity.prompt_tps}) {
    *rate = times(*rate, gain);
  }
  const Maybe saved = minus(check.replan.gpus(), evaluate_size(proven).gpus());
  check.gpus_saved = std::max<Count>(0, to_count(saved.value_or(0)));
}

Findings list_check_warnings(const PoolCheck& check, const Replan& replan) {
  Findings findings;
  warn_of_replica_count(replan, findings);
  warn_of_earlier_trips(check, findings);
  warn_of_unobserved_peak(check, replan, findings);
  return findings;
}

std::optional<Finding> find_obstacle_to_order(const Snapshot& plan, const PoolCheck& check,
                                              const Findings& actuals_findings) {
  const std::string fix = "Run capplan measure on this traffic before you order.";
  if (check.production.refuted_rps) {
    return finding(FindingCode::kRefutedInProduction, "capacity.rps"_key,
                   "Production shows that the plan's capacity per replica is too high. " + fix);
  }
  const bool is_unlike_benchmark =
      check.replan.capacity.is_far_from_measured() || is_window_far_from_measured(check.replan);
  if (is_unlike_benchmark || check.planned.from_closed_loops) {
    return finding(FindingCode::kMixMismatch, "capacity.rps"_key,
                   "The capacity per replica is only an estimate for this traffic. " + fix);
  }

  Findings unsettled = actuals_findings;
  const bool has_observed_peak = has_row(check.rows, "traffic.peak_rps"_key);
  for (const Finding& earlier : plan.findings) {
    const bool is_about_this_pool = earlier.pool.empty() || earlier.pool == check.name;
    const bool is_settled =
        (has_observed_peak && is_under(earlier.key, "traffic"_key)) || earlier.key == "capacity.measured_with"_key;
    if (is_about_this_pool && !is_settled) unsettled.push_back(earlier);
  }
  if (const Finding* obstacle = find_withholding(unsettled)) return *obstacle;
  return std::nullopt;
}

}  // namespace capplan
