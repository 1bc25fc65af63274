#include "capplan/check/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <span>

#include "capplan/findings/findings.h"
#include "capplan/fleet/cluster/cluster.h"
#include "capplan/plan/clusters.h"
#include "capplan/plan/evidence/recent_peaks.h"
#include "capplan/sizing/migrations.h"
#include "capplan/util/show.h"
#include "check/advice.h"
#include "check/check_rows.h"
#include "check/cluster_check.h"
#include "check/plan_update.h"
#include "check/planned_service.h"

namespace capplan {
namespace {

/// Periods in the order of their dates. The last is the one that is being checked.
using History = std::span<const Observation>;

/// Returns what was observed about a pool, which is empty if the period does not mention it.
const PoolActuals& find_actuals(const Observation& period, const std::string& pool) {
  static const PoolActuals nothing;
  const auto found = period.pools.find(pool);
  return found == period.pools.end() ? nothing : found->second;
}

/// Returns true if the period has actuals for the pool, or for one that fails over or migrates to it.
bool concerns_pool(const Observation& period, const ResolvedPool& pool) {
  const auto is_observed = [&](const std::string& name) { return period.pools.contains(name); };
  return is_observed(pool.name) || std::ranges::any_of(pool.base.inputs.inflows, is_observed, &Inflow::pool) ||
         std::ranges::any_of(pool.base.inputs.arrivals, is_observed, &Arrival::pool);
}

bool has_observed_peak(const PoolActuals& actuals) {
  constexpr std::array kPeakKeys = {"traffic.peak_rps"_key, "traffic.peak_ratio"_key, "traffic.peak_hour_share"_key,
                                    "traffic.burst"_key};
  return std::ranges::any_of(kPeakKeys, [&](const char* key) { return actuals.layer.settings.contains(key); });
}

RecentPeaks collect_recent_peaks(const ResolvedPool& pool, History history) {
  RecentPeaks peaks(pool.base);
  for (const Observation& period : history) {
    if (!period.date) continue;
    const PoolActuals& actuals = find_actuals(period, pool.name);
    if (has_observed_peak(actuals)) {
      peaks.add(*period.date, build_replan(pool.base, std::nullopt, period.date, actuals).actual.inputs);
    }
    peaks.move_to(*period.date);
  }
  return peaks;
}

/// Chooses between a period's own peak and the highest of the three months up to it.
enum class PeakBasis { kThisPeriod, kThreeMonths };

const ResolvedPool& find_pool(const Snapshot& plan, const std::string& name) {
  const auto pool = std::ranges::find(plan.plan.pools, name, &ResolvedPool::name);
  assert(pool != plan.plan.pools.end());
  return *pool;
}

/// Makes a pool's plan again for the last period of the history, with what migrations bring it. The other pools are as
/// observed in the same period, or else as forecast.
// NOLINTNEXTLINE(misc-no-recursion): a chain of migrations has no cycle
Replan replan_with_arrivals(const Snapshot& plan, const ResolvedPool& pool, History history, PeakBasis basis) {
  const Observation& period = history.back();
  Replan replan =
      build_replan(pool.base, plan.recorded.at(pool.name).replicas, period.date, find_actuals(period, pool.name));
  if (basis == PeakBasis::kThreeMonths) collect_recent_peaks(pool, history).apply_to(replan.actual);

  for (const Arrival& arrival : pool.base.inputs.arrivals) {
    add_arrival(replan, arrival, replan_with_arrivals(plan, find_pool(plan, arrival.pool), history, basis));
  }
  return replan;
}

/// Does the same, and adds what fails over to the pool.
Replan replan_with_inflows(const Snapshot& plan, const ResolvedPool& pool, History history, PeakBasis basis) {
  Replan replan = replan_with_arrivals(plan, pool, history, basis);
  for (const Inflow& inflow : pool.base.inputs.inflows) {
    add_inflow(replan, inflow, replan_with_arrivals(plan, find_pool(plan, inflow.pool), history, basis));
  }
  return replan;
}

/// Returns the usual keys that have no row, so that the report can say what was not checked.
Strings list_unchecked_keys(const std::vector<CheckRow>& rows) {
  Strings keys;
  for (const char* key : {"traffic.peak_rps"_key, "traffic.mean_rps"_key, "traffic.mean_prompt_tokens"_key,
                          "traffic.mean_output_tokens"_key, "traffic.prefix_cache_hit"_key, "fleet.in_service"_key,
                          "actual.attainment"_key, "actual.spend"_key, "actual.rejected"_key}) {
    if (!has_row(rows, key)) keys.emplace_back(key);
  }
  if (has_row(rows, "traffic.requests_per_day"_key)) std::erase(keys, std::string("traffic.mean_rps"_key));
  return keys;
}

/// Checks one pool. It compares each period with the plan in turn, and then makes the plan again from the latest.
class PoolChecker {
 public:
  PoolChecker(const Snapshot& plan, const ResolvedPool& pool, History periods)
      : plan_(plan),
        pool_(pool),
        periods_(periods),
        check_{.name = pool.name, .cluster = pool.base.inputs.cluster, .planned = plan.recorded.at(pool.name)} {}

  /// Returns nothing if no period has anything to compare. Otherwise the pool's findings are added to `findings`.
  std::optional<PoolCheck> run(Findings& findings) {
    for (size_t i = 0; i < periods_.size(); ++i) {
      if (!concerns_pool(periods_[i], pool_)) continue;
      keep_earlier_trips();
      compare_period(periods_.first(i + 1));
    }
    if (check_.rows.empty()) return std::nullopt;
    check_.not_checked = list_unchecked_keys(check_.rows);

    const Replan replan = replan_with_inflows(plan_, pool_, history_, PeakBasis::kThreeMonths);
    evaluate_replan(replan);
    add_advice(replan);

    for (Finding& entry : findings_) entry.pool = pool_.name;
    append(findings, findings_);
    return std::move(check_);
  }

 private:
  /// Keeps the rows that tripped, before the next period replaces them. An order's date is only of interest now.
  void keep_earlier_trips() {
    for (const CheckRow& row : check_.rows) {
      if (row.verdict != Verdict::kTripped || row.key == kOrderRow) continue;
      check_.earlier.push_back({check_.date, row, history_.back().sources == periods_.back().sources});
    }
  }

  void compare_period(History history) {
    const Observation& period = history.back();
    const PoolActuals& actuals = find_actuals(period, pool_.name);
    const Replan replan = replan_with_inflows(plan_, pool_, history, PeakBasis::kThisPeriod);
    const PlannedService planned = build_planned_service(pool_.base, replan);

    check_.date = period.date;
    check_.metrics = actuals.metrics;
    check_.capacity_rps = planned.capacity_rps;
    check_.production = judge_production(actuals.service, planned);
    check_.rows = build_check_rows(pool_.base, check_.planned, replan, actuals, planned, check_.production);
    const auto peak = std::ranges::find(check_.rows, "traffic.peak_rps"_key, &CheckRow::key);
    if (peak != check_.rows.end() && peak->planned > 0.0)
      check_.trend.push_back({period.date, *peak->planned, *peak->actual});

    history_ = history;
    on_latest_peak_ = replan.actual.inputs;
    findings_ = actuals.findings;
    append(findings_, list_service_caveats(actuals.service, planned, check_.production));
  }

  void evaluate_replan(const Replan& replan) {
    const Inputs& now = replan.actual.inputs;
    check_.replan = evaluate(now);
    check_.fleet_is_assumed = replan.fleet_is_assumed;
    check_.slo_target = 1 - now.slo.allowance();
    check_.traffic_scale = now.traffic.scale;
    check_.in_service = check_.replan.replicas_in_service;
    check_.in_service_per_month = check_.replan.bill_per_month;
    check_.has_holdings = pool_.base.inputs.fleet.has_own_terms();
    check_.has_lead_time = now.fleet.lead_time.has_value();

    const RecentPeaks peaks = collect_recent_peaks(pool_, history_);
    check_.may_reduce = peaks.cover_three_months();
    if (!exceeds(compute_demand(now.traffic).peak_rps, compute_demand(on_latest_peak_.traffic).peak_rps)) return;

    // An earlier peak was higher than the latest, and it is the one that decides when to order.
    check_.on_latest_peak = evaluate(on_latest_peak_);
    check_.peak_date = peaks.find_highest()->date;
    std::erase_if(check_.rows, [](const CheckRow& row) { return row.key == kOrderRow; });
    if (const auto order = build_order_row(check_.planned, check_.replan, now.as_of)) check_.rows.push_back(*order);
  }

  void add_advice(const Replan& replan) {
    const Inputs& now = replan.actual.inputs;
    const Observation& latest = history_.back();
    if (const auto behind = check_migration_progress(now)) findings_.push_back(*behind);
    apply_acceptances(findings_, pool_.base.settings);
    check_.withheld_by = find_obstacle_to_order(plan_, check_, findings_);
    check_.edits = list_edits(pool_.base, replan,
                              {find_actuals(latest, pool_.name), latest.sources, check_.production.refuted_rps});
    add_observed_growth(check_, pool_.base.inputs, now);
    add_surplus(check_, now, findings_);
    add_proven_saving(check_, now);
    append(findings_, list_check_warnings(check_, replan));
  }

  const Snapshot& plan_;
  const ResolvedPool& pool_;
  History periods_;
  PoolCheck check_;

  // These are of the latest period that has been compared.
  History history_;
  Inputs on_latest_peak_;
  Findings findings_;
};

/// Gives the last period the plan's review date if it has none, and says so. A date before the plan's gets a note too.
void date_last_period(Observation& last, const ResolvedPlan& plan, Findings& findings) {
  if (!last.date && plan.as_of) {
    last.date = plan.review;
    findings.push_back(finding(FindingCode::kActualsCaveat, "as_of"_key,
                               fmt::format("The actuals have no date, so capplan assumes the plan's review date of {}. "
                                           "To set the date, add as_of to an actuals file.",
                                           show::date(last.date))));
  } else if (last.date && last.date < plan.as_of) {
    findings.push_back(finding(
        FindingCode::kActualsCaveat, "as_of"_key,
        fmt::format("The actuals end on {}, before the plan's date, so capplan compares them with the plan as of {}.",
                    show::date(last.date), show::date(plan.as_of))));
  }
}

/// Compares the spend of all pools with the plan's budget, or else with the sum of the pools' budgets.
CheckRow build_total_spend_row(const Snapshot& plan, MaybeDate date, double spend) {
  Maybe planned = 0.0;
  Maybe budget = 0.0;
  for (const ResolvedPool& pool : plan.plan.pools) {
    if (!pool.base.inputs.is_in_cluster())
      planned = plus(planned, compute_planned_spend(pool.base.inputs, plan.recorded.at(pool.name), date));
    budget = plus(budget, pool.base.inputs.cost.max_per_month);
  }
  for (const ResolvedPool& cluster : plan.plan.clusters) {
    const Inputs inputs =
        complete_cluster_inputs(cluster.base.inputs, list_inputs(list_cluster_pools(plan.plan, cluster.name)));
    planned = plus(planned, inputs.fleet.holds_any() ? compute_mean_bill(inputs, date)
                                                     : plan.recorded_clusters.at(cluster.name).cost_per_month);
  }
  return build_spend_row(planned, spend, coalesce(plan.plan.max_per_month, budget));
}

/// Checks each cluster of which any pool or holding was observed, or to which an observed pool migrates.
void check_clusters(const Snapshot& plan, History periods, CheckResult& check) {
  const Observation& last = periods.back();
  for (const ResolvedPool& cluster : plan.plan.clusters) {
    const auto is_about_it = [&](const auto& entry) { return find_cluster_name(entry.first) == cluster.name; };
    const auto is_concerned = [&](const ResolvedPool* pool) {
      return std::ranges::count(check.pools, pool->name, &PoolCheck::name) > 0 ||
             (!pool->base.inputs.arrivals.empty() && concerns_pool(last, *pool));
    };
    const bool has_checked_pool = std::ranges::any_of(list_cluster_pools(plan.plan, cluster.name), is_concerned);
    if (!has_checked_pool && std::ranges::none_of(last.clusters, is_about_it)) continue;

    ReplannedPools pools;
    for (const ResolvedPool* pool : list_cluster_pools(plan.plan, cluster.name)) {
      pools.on_latest_peaks.push_back(replan_with_inflows(plan, *pool, periods, PeakBasis::kThisPeriod).actual.inputs);
      pools.on_highest_peaks.push_back(
          replan_with_inflows(plan, *pool, periods, PeakBasis::kThreeMonths).actual.inputs);
    }
    check.clusters.push_back(check_cluster(plan, cluster, last, pools, check));
  }
}

Verdict find_worst_verdict(const CheckResult& check) {
  Verdict worst = Verdict::kOk;
  if (check.total_spend) worst = check.total_spend->verdict;
  for (const ClusterCheck& cluster : check.clusters) {
    for (const CheckRow& row : cluster.rows) worst = std::max(worst, row.verdict);
  }
  for (const PoolCheck& pool : check.pools) {
    for (const CheckRow& row : pool.rows) worst = std::max(worst, row.verdict);
    // An earlier trip in other files has had its own check, so now it only counts as drift.
    for (const EarlierTrip& trip : pool.earlier) {
      worst = std::max(worst, trip.same_log ? Verdict::kTripped : Verdict::kDrift);
    }
  }
  return worst;
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  constexpr std::array kNames = {"ok", "drift", "tripped"};
  return kNames.at(static_cast<size_t>(verdict));
}

bool has_row(const std::vector<CheckRow>& rows, std::string_view key) {
  return std::ranges::find(rows, key, &CheckRow::key) != rows.end();
}

CheckResult check_actuals(const Snapshot& plan, std::vector<Observation> periods) {
  assert(!periods.empty());
  CheckResult check{plan.plan.name, plan.plan.currency, plan.plan.has_pools};
  Observation& last = periods.back();
  date_last_period(last, plan.plan, check.findings);
  check.date = last.date;
  check.sources = last.sources;

  for (const ResolvedPool& pool : plan.plan.pools) {
    if (auto checked = PoolChecker(plan, pool, periods).run(check.findings)) {
      check.pools.push_back(std::move(*checked));
    } else if (!check.date || has_requests_between(pool.base.inputs, *check.date, *check.date)) {
      check.pools_not_checked.push_back(pool.name);
    }
  }
  check_clusters(plan, periods, check);
  if (last.total_spend) check.total_spend = build_total_spend_row(plan, check.date, *last.total_spend);
  if (check.pools.empty() && check.clusters.empty() && !check.total_spend) {
    refuse(check.sources[0], "there is nothing to check in it",
           "add the figures that you observed, such as traffic.peak_rps");
  }

  check.verdict = find_worst_verdict(check);
  sort_by_severity(check.findings);
  return check;
}

}  // namespace capplan
