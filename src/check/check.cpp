#include "capplan/check/check.h"

#include <fmt/format.h>

#include <numeric>

#include "capplan/findings/findings.h"
#include "capplan/findings/grade.h"
#include "capplan/fleet/holdings/fleet_timeline.h"
#include "capplan/plan/evidence/recent_peaks.h"
#include "capplan/sizing/forecast.h"
#include "capplan/util/show.h"
#include "check/plan_update.h"

namespace capplan {
namespace {

/// Least squares on the logarithms, through the plan's own peak and each observed one, with the events taken out.
Maybe observed_growth_of(const Inputs& plan, const std::vector<TrendPoint>& trend) {
  if (!plan.as_of) return std::nullopt;
  std::vector<std::pair<double, double>> points = {{0, std::log(demand_of(plan.traffic).peak_rps)}};
  for (const TrendPoint& point : trend) {
    const Count days = point.date ? *point.date - *plan.as_of : 0;
    if (days >= 14) points.emplace_back(days / kDaysPerMonth, std::log(point.actual_rps / event_scale(plan, days)));
  }
  double mean_month = 0;
  for (const auto& [month, peak] : points) mean_month += month / points.size();
  double products = 0;
  double squares = 0;
  for (const auto& [month, peak] : points) {
    products += (month - mean_month) * peak;
    squares += (month - mean_month) * (month - mean_month);
  }
  return squares > 0 ? Maybe(std::expm1(products / squares)) : std::nullopt;
}

void add_trend(PoolCheck& check, const Inputs& plan, const Inputs& now) {
  check.stated_growth = plan.factors.monthly_growth;
  check.stated_error = plan.factors.forecast_error;
  for (const TrendPoint& point : check.trend)
    check.observed_error = std::max(check.observed_error.value_or(0), std::abs(point.deviation()));
  check.observed_growth = observed_growth_of(plan, check.trend);
  if (!check.observed_growth) return;
  Inputs grown = now;
  grown.factors.monthly_growth = *check.observed_growth;
  check.at_observed_growth = evaluate(grown);
}

struct Surplus {
  Count replicas = 0;
  Count gpus = 0;
  Maybe per_month;
};

/// What the fleet could do without through the horizon. Of holdings, the dearest for what they carry go first.
Surplus surplus_of(const Inputs& now, const Result& result) {
  const FleetTimeline whole = FleetTimeline::of(now, result);
  FleetTimeline fleet = whole;
  const auto suffices = [&] {
    return replicas_to_buy(fleet, Promise(now, result), {0, horizon_day(now)}, result, *result.sizing) == 0;
  };
  std::vector<size_t> order(whole.holdings().size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) {
    const Holding& holding = whole.holdings()[i];
    const Deployment& kind = whole.deployment(holding.deployment);
    return kind.rates[0] ? holding.price.loaded.value_or(1) * kind.gpus / kind.rates[0]->effective_rps() : HUGE_VAL;
  });
  if (!suffices()) return {};
  for (const size_t i : order) {
    if (!whole.holdings()[i].serves(0)) continue;
    fleet.resize(i, fewest_that(0, whole.holdings()[i].replicas, [&](Count replicas) {
                   fleet.resize(i, replicas);
                   return suffices();
                 }));
  }
  return {.replicas = whole.in_service(0) - fleet.in_service(0),
          .gpus = whole.billed_gpus(0) - fleet.billed_gpus(0),
          .per_month = times(minus(whole.bill_per_hour(0), fleet.bill_per_hour(0)), kHoursPerMonth)};
}

void add_surplus(PoolCheck& check, const Inputs& now, Findings& findings) {
  if (!check.replan.sizing || !has_row(check.rows, "traffic.peak_rps"_key)) return;
  // A peak can be low because the fleet was failing.
  if (std::ranges::count(check.rows, Verdict::kTripped, &CheckRow::verdict) > 0 || !check.earlier.empty()) return;
  const Surplus surplus = surplus_of(now, check.replan);
  const Count enough = check.in_service - surplus.replicas;
  if (check.in_service <= 1.1 * enough || surplus.gpus == 0) return;
  check.surplus_gpus = surplus.gpus;
  check.surplus_per_month = surplus.per_month;
  const std::string gpus =
      show::plural(surplus.gpus, "GPU") +
      (surplus.per_month ? fmt::format(" ({} a month)", show::money(surplus.per_month, now.cost.currency)) : "");
  const std::string sizes = fmt::format("{} are in service, and {} would do through the horizon",
                                        show::plural(check.in_service, "replica"), enough);
  findings.push_back(finding(FindingCode::kFleetOversized, "fleet.in_service"_key,
                             check.may_reduce
                                 ? fmt::format("The fleet is over-bought: {}, at the highest peak of three months. Put "
                                               "off the next order, or give {} to other work.",
                                               sizes, gpus)
                                 : fmt::format("The fleet may be over-bought by {}: {}. Keep them until three months "
                                               "of peaks agree; --write remembers each.",
                                               gpus, sizes)));
}

void add_saving(PoolCheck& check, const Inputs& now) {
  const Maybe gain = over(check.production.proven_rps, check.capacity_rps);
  if (!(gain > 1.0) || check.production.refuted_rps) return;
  Inputs proven = now;
  for (Maybe* rate : {&proven.capacity.rps, &proven.capacity.output_tps, &proven.capacity.prompt_tps})
    *rate = times(*rate, gain);
  check.gpus_saved = std::max<Count>(0, to_count(minus(check.replan.gpus(), evaluate_size(proven).gpus()).value_or(0)));
}

/// Up to the period `last`.
RecentPeaks recent_peaks_of(const ResolvedPool& pool, const std::vector<Observation>& periods,
                            const Observation& last) {
  RecentPeaks peaks(pool.base);
  for (const Observation& period : periods) {
    if (&period > &last || !period.date) continue;
    const auto seen = period.pools.find(pool.name);
    const auto shows_the_peak = [](const auto& entry) {
      return is_one_of(entry.first, {"traffic.peak_rps"_key, "traffic.peak_ratio"_key, "traffic.peak_hour_share"_key,
                                     "traffic.burst"_key});
    };
    if (seen != period.pools.end() && std::ranges::any_of(seen->second.layer.settings, shows_the_peak))
      peaks.add(*period.date, replan_of(pool.base, std::nullopt, period.date, seen->second).actual.inputs);
    peaks.move_to(*period.date);
  }
  return peaks;
}

/// Beside holdings, a count of all replicas would be added to them.
void doubt_replica_count(const Replan& replan, Findings& findings) {
  const Count stated = to_count(stated_in_service(replan.actual.settings));
  const Count held = FleetTimeline::of(replan.actual.inputs, {}).in_service(0) - stated;
  if (held == 0 || !states_holdings(replan.actual.settings) || stated <= stated_in_service(replan.forecast.settings))
    return;
  findings.push_back(finding(
      FindingCode::kActualsCaveat, "fleet.in_service"_key,
      fmt::format("The {} of fleet.in_service count beside the {} in holdings, as they do in a plan. If that figure "
                  "was meant as the whole fleet, give fleet.holdings.NAME.replicas for each holding.",
                  show::plural(stated, "replica"), held)));
  findings.back().severity = Severity::kWarning;
}

/// With what fails over from the other pools: as observed in the same period, or else as forecast. With a `history`,
/// each pool has its highest recent peak.
Replan replan_in(const Snapshot& plan, const ResolvedPool& pool, const Observation& period,
                 const std::vector<Observation>* history = nullptr) {
  const auto alone = [&](const ResolvedPool& one) {
    const auto seen = period.pools.find(one.name);
    Replan replan = replan_of(one.base, plan.recorded.at(one.name).replicas, period.date,
                              seen == period.pools.end() ? PoolActuals() : seen->second);
    if (history != nullptr) recent_peaks_of(one, *history, period).apply_to(replan.actual);
    return replan;
  };
  Replan replan = alone(pool);
  for (const Inflow& inflow : pool.base.inputs.inflows)
    add_inflow(replan, inflow, alone(*std::ranges::find(plan.plan.pools, inflow.pool, &ResolvedPool::name)));
  return replan;
}

void warn_of_earlier_trips(const PoolCheck& check, Findings& findings) {
  std::map<MaybeDate, Strings> keys;
  for (const EarlierTrip& trip : check.earlier) keys[trip.date].push_back(trip.row.key);
  for (const auto& [date, tripped] : keys) {
    findings.push_back(finding(FindingCode::kEarlierPeriodTripped, tripped[0],
                               fmt::format("In the period to {}, {} tripped. Only the peak of an earlier period counts "
                                           "when the plan is made again, so plan for the rest if it can recur.",
                                           show::date(date), listed(tripped))));
  }
}

/// The fleet's row rests on the forecast peak, which a higher mean puts in doubt.
void doubt_unobserved_peak(const PoolCheck& check, const Replan& replan, Findings& findings) {
  const Demand planned = demand_of(replan.forecast.inputs.traffic);
  const Maybe rise = over(check.replan.demand.mean_rps, planned.mean_rps);
  if (has_row(check.rows, "traffic.peak_rps"_key) || !(rise > 1.1) ||
      !exceeds(planned.peak_rps * *rise, check.replan.demand.peak_rps))
    return;
  Inputs scaled = replan.actual.inputs;
  scaled.traffic.scale *= planned.peak_rps * *rise / check.replan.demand.peak_rps;
  findings.push_back(
      finding(FindingCode::kActualsCaveat, "traffic.peak_rps"_key,
              fmt::format("The mean is {} above the forecast, and the peak was not observed. Had it risen as much, the "
                          "plan would have {}. Measure the peak before you order.",
                          show::percent(*rise - 1, 2), show::plural(evaluate(scaled).replicas(), "replica"))));
  findings.back().severity = Severity::kWarning;
}

/// Returns the finding that withholds the order of the plan made again. New actuals settle what was wrong with the
/// plan's own demand. What withheld its order for any other reason still does.
std::optional<Finding> find_obstacle_to_order(const Snapshot& plan, const PoolCheck& check,
                                              const Findings& of_actuals) {
  const std::string measure = "Run capplan measure on this traffic before you order.";
  if (check.production.refuted_rps)
    return finding(FindingCode::kRefutedInProduction, "capacity.rps"_key,
                   "Production refutes the capacity. " + measure);
  const bool is_estimate = check.replan.capacity.is_far_from_measured() || is_window_far_from_measured(check.replan);
  if (is_estimate || check.planned.from_closed_loops)
    return finding(FindingCode::kMixMismatch, "capacity.rps"_key,
                   "The capacity for this traffic is an estimate. " + measure);
  Findings open = of_actuals;
  const bool saw_peak = has_row(check.rows, "traffic.peak_rps"_key);
  std::ranges::copy_if(plan.findings, std::back_inserter(open), [&](const Finding& one) {
    const bool is_settled = (saw_peak && is_under(one.key, "traffic"_key)) || one.key == "capacity.measured_with"_key;
    return !is_settled && (one.pool.empty() || one.pool == check.name);
  });
  const Finding* first = find_withholding(open);
  return first == nullptr ? std::nullopt : std::optional(*first);
}

std::optional<PoolCheck> check_pool(const Snapshot& plan, const ResolvedPool& pool,
                                    const std::vector<Observation>& periods, Findings& all) {
  const Recorded& recorded = plan.recorded.at(pool.name);
  PoolCheck check{.name = pool.name, .planned = recorded};
  std::optional<Replan> replan;
  const Observation* latest = nullptr;
  PoolActuals actuals;
  Strings sources;
  Findings findings;
  for (const Observation& period : periods) {
    const auto was_seen = [&](const std::string& name) { return period.pools.contains(name); };
    if (!was_seen(pool.name) && std::ranges::none_of(pool.base.inputs.inflows, was_seen, &Inflow::pool)) continue;
    actuals = was_seen(pool.name) ? period.pools.at(pool.name) : PoolActuals();
    replan = replan_in(plan, pool, period);
    for (const CheckRow& row : check.rows) {
      if (row.verdict == Verdict::kTripped && row.key != "order")
        check.earlier.push_back({check.date, row, sources == periods.back().sources});
    }
    sources = period.sources;
    check.date = period.date;
    latest = &period;
    const PlannedService planned = planned_service(pool.base, *replan);
    check.production = production_of(actuals.service, planned);
    check.capacity_rps = planned.capacity_rps;
    check.rows = check_rows(pool.base, recorded, *replan, actuals, planned, check.production);
    check.metrics = actuals.metrics;
    findings = actuals.findings;
    append(findings, service_caveats(actuals.service, planned, check.production));
    if (const auto peak = std::ranges::find(check.rows, "traffic.peak_rps"_key, &CheckRow::key);
        peak != check.rows.end())
      check.trend.push_back({period.date, *peak->planned, *peak->actual});
  }
  if (!replan || check.rows.empty()) return std::nullopt;

  const Result on_latest = evaluate(replan->actual.inputs);
  replan = replan_in(plan, pool, *latest, &periods);
  const Inputs& now = replan->actual.inputs;
  for (const char* key : {"traffic.peak_rps"_key, "traffic.mean_rps"_key, "traffic.mean_prompt_tokens"_key,
                          "traffic.mean_output_tokens"_key, "traffic.prefix_cache_hit"_key, "fleet.in_service"_key,
                          "actual.attainment"_key, "actual.spend"_key, "actual.rejected"_key}) {
    const bool daily =
        std::string_view(key) == "traffic.mean_rps"_key && has_row(check.rows, "traffic.requests_per_day"_key);
    if (!has_row(check.rows, key) && !daily) check.not_checked.emplace_back(key);
  }
  check.fleet_is_assumed = replan->fleet_is_assumed;
  check.replan = evaluate(now);
  const RecentPeaks peaks = recent_peaks_of(pool, periods, *latest);
  check.may_reduce = peaks.cover_three_months();
  if (exceeds(check.replan.demand.peak_rps, on_latest.demand.peak_rps)) {
    check.on_latest_peak = on_latest;
    check.peak_date = peaks.highest()->first;
    std::erase_if(check.rows, [](const CheckRow& row) { return row.key == "order"; });
    if (const auto order = order_row(recorded, check.replan, now.as_of)) check.rows.push_back(*order);
  }
  check.slo_target = 1 - now.slo.allowance();
  check.traffic_scale = now.traffic.scale;
  check.in_service = check.replan.replicas_in_service;
  check.has_holdings = pool.base.inputs.fleet.has_own_terms();
  check.has_lead_time = now.fleet.lead_time.has_value();
  apply_acceptances(findings, pool.base.settings);
  check.withheld_by = find_obstacle_to_order(plan, check, findings);
  check.edits = list_edits(pool.base, *replan, {actuals, latest->sources, check.production.refuted_rps});
  add_trend(check, pool.base.inputs, now);
  check.in_service_per_month = check.replan.bill_per_month;
  add_surplus(check, now, findings);
  add_saving(check, now);
  doubt_replica_count(*replan, findings);
  warn_of_earlier_trips(check, findings);
  doubt_unobserved_peak(check, *replan, findings);
  for (Finding& one : findings) one.pool = pool.name;
  append(all, findings);
  return check;
}

void date_periods(std::vector<Observation>& periods, const ResolvedPlan& plan, Findings& findings) {
  Observation& last = periods.back();
  if (!last.date && plan.as_of) {
    last.date = plan.review;
    findings.push_back(finding(
        FindingCode::kActualsCaveat, "as_of"_key,
        fmt::format(
            "The actuals have no date, so the plan's review date of {} is assumed. Add as_of to an actuals file.",
            show::date(last.date))));
  } else if (last.date && last.date < plan.as_of) {
    findings.push_back(finding(
        FindingCode::kActualsCaveat, "as_of"_key,
        fmt::format("The actuals end on {}, before the plan's date, so they are held against the plan as of {}.",
                    show::date(last.date), show::date(plan.as_of))));
  }
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  return verdict == Verdict::kOk ? "ok" : verdict == Verdict::kDrift ? "drift" : "tripped";
}

bool has_row(const std::vector<CheckRow>& rows, std::string_view key) {
  return std::ranges::count(rows, key, &CheckRow::key) > 0;
}

Check check_of(const Snapshot& plan, std::vector<Observation> periods) {
  Check check{plan.plan.name, plan.plan.currency, plan.plan.has_pools};
  date_periods(periods, plan.plan, check.findings);
  check.date = periods.back().date;
  check.sources = periods.back().sources;
  Maybe planned_spend = 0.0;
  Maybe budget = 0.0;
  for (const ResolvedPool& pool : plan.plan.pools) {
    planned_spend = plus(planned_spend, expected_month(pool.base.inputs, plan.recorded.at(pool.name), check.date));
    budget = plus(budget, pool.base.inputs.cost.max_per_month);
    auto checked = check_pool(plan, pool, periods, check.findings);
    if (checked) {
      check.pools.push_back(std::move(*checked));
    } else {
      check.pools_not_checked.push_back(pool.name);
    }
  }
  if (const Maybe spend = periods.back().total_spend)
    check.total_spend = spend_row(planned_spend, *spend, either(plan.plan.max_per_month, budget));
  if (check.pools.empty() && !check.total_spend)
    refuse(check.sources[0], "there is nothing to check in it", "add what was observed, such as traffic.peak_rps");
  if (check.total_spend) check.verdict = check.total_spend->verdict;
  for (const PoolCheck& pool : check.pools) {
    for (const CheckRow& row : pool.rows) check.verdict = std::max(check.verdict, row.verdict);
    for (const EarlierTrip& trip : pool.earlier)
      check.verdict = std::max(check.verdict, trip.same_log ? Verdict::kTripped : Verdict::kDrift);
  }
  sort_by_severity(check.findings);
  return check;
}

}  // namespace capplan
