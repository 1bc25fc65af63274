#include "capplan/check/check.h"
#include "capplan/fleet/holdings/fleet_timeline.h"
#include "capplan/plan/keys/fields.h"

namespace capplan {
namespace {

constexpr double kDefaultTolerance = 0.1;

bool off_by_a_tenth(Maybe planned, Maybe actual) {
  return planned && actual && exceeds(std::abs(*actual - *planned), kDefaultTolerance * *planned);
}

class RowMaker {
 public:
  RowMaker(const Resolved& plan, const Recorded& recorded, const Replan& replan, const PoolActuals& actuals,
           const PlannedService& planned, const Production& production)
      : planned_(planned),
        production_(production),
        plan_(plan),
        recorded_(recorded),
        replan_(replan),
        actuals_(actuals),
        seen_(actuals.layer.settings),
        now_(replan.actual.inputs),
        result_(evaluate(now_)),
        fleet_(FleetTimeline::of(now_, result_)),
        triggers_(triggers_of(plan, recorded.replicas, &now_)) {}

  std::vector<CheckRow> rows() {
    for (const std::string& key : traffic_keys()) add_traffic_row(key);
    const bool saw_load = !rows_.empty() || !replan_.fleet_is_assumed || !now_.inflows.empty();
    if (!replan_.fleet_is_assumed)
      rows_.push_back({"fleet.in_service"_key, forecast_in_service(), fleet_.in_service(0)});
    if (const Maybe rejected = number_of(seen_, "actual.rejected"_key)) {
      // A fallback may have answered them in time, so this alone does not prove the SLO missed.
      const bool many = exceeds(*rejected, 1 - plan_.inputs.slo.target().value_or(1 - kDefaultTolerance));
      rows_.push_back({"actual.rejected"_key, std::nullopt, rejected, {}, many ? Verdict::kDrift : Verdict::kOk});
    }
    add_attainment_row();
    if (production_.proven_rps || production_.refuted_rps)
      rows_.push_back({"capacity.rps"_key,
                       planned_.capacity_rps,
                       production_.proven_rps,
                       {},
                       production_.refuted_rps ? Verdict::kTripped : Verdict::kOk});
    add_cost_rows();
    if (saw_load) add_fleet_rows();
    if (const auto order = order_row(recorded_, result_, now_.as_of)) rows_.push_back(*order);
    return std::move(rows_);
  }

 private:
  [[nodiscard]] Maybe forecast_in_service() const {
    const Count replicas = FleetTimeline::of(replan_.forecast.inputs, {}).in_service(0);
    return replicas > 0 || plan_.inputs.fleet.has_own_terms() ? Maybe(replicas) : std::nullopt;
  }

  /// Those that were observed, and the figures that follow from them.
  [[nodiscard]] Strings traffic_keys() const {
    Settings keys;
    for (const auto& [key, setting] : seen_) {
      if (is_under(key, "traffic") && key != "traffic.scale"_key && !(has(key, ".median_") && setting.from_evidence()))
        keys[key] = {};
    }
    if (uses_burst(now_.traffic) ? keys.contains("traffic.peak_hour_share"_key) || keys.contains("traffic.burst"_key)
                                 : keys.contains("traffic.peak_ratio"_key))
      keys["traffic.peak_rps"_key] = {};
    for (const char* key : {"traffic.mean_prompt_tokens"_key, "traffic.mean_output_tokens"_key}) {
      if (traffic_figure(replan_.actual, key) != traffic_figure(replan_.forecast, key)) keys[key] = {};
    }
    return ordered_keys(keys);
  }

  [[nodiscard]] bool rate_drifts(Maybe planned, Maybe actual) const {
    const double error = plan_.inputs.factors.forecast_error;
    const double band = 1 + (error > 0 ? error : kDefaultTolerance);
    return planned && actual && (exceeds(*actual, *planned * band) || exceeds(*planned / band, *actual));
  }

  void add_traffic_row(const std::string& key) {
    CheckRow row{key, traffic_figure(replan_.forecast, key), traffic_figure(replan_.actual, key)};
    const bool drifts = key.ends_with("prefix_cache_hit")
                            ? off_by_a_tenth(minus(1.0, row.planned), minus(1.0, row.actual))
                        : key.ends_with("_tokens") || key.ends_with(".share") ? off_by_a_tenth(row.planned, row.actual)
                                                                              : rate_drifts(row.planned, row.actual);
    if (const auto trigger = std::ranges::find(triggers_, key, &Trigger::key); trigger != triggers_.end())
      row.trigger = *trigger;
    // The limit on the peak is in requests, so it is lower in a month with a heavier window.
    if (key == "traffic.peak_rps"_key && !row.trigger.own && actuals_.log) {
      const double heavier = result_.window_factor() / demand_and_capacity_of(plan_.inputs).window_factor();
      row.trigger.above = over(row.trigger.above, heavier);
      row.trigger.above_in_service = over(row.trigger.above_in_service, heavier);
    }
    row.verdict = row.actual && row.trigger.is_tripped_by(*row.actual) ? Verdict::kTripped
                  : drifts                                             ? Verdict::kDrift
                                                                       : Verdict::kOk;
    rows_.push_back(std::move(row));
  }

  void add_attainment_row() {
    CheckRow row{"actual.attainment"_key,
                 plan_.inputs.slo.target(),
                 number_of(seen_, "actual.attainment"_key),
                 {.below = plan_.inputs.slo.target()}};
    if (!row.actual && production_.attainment) {
      row.actual = production_.attainment;
      row.planned = row.trigger.below = 1 - plan_.inputs.slo.allowance();
    }
    if (!row.actual && actuals_.metrics) {
      row.actual = actuals_.metrics->attainment_low;
      row.actual_high = actuals_.metrics->attainment_high;
    }
    if (!row.actual) return;
    // Bounds on both sides of the target neither prove it nor refute it.
    row.verdict = row.trigger.is_tripped_by(row.actual_high.value_or(*row.actual)) ? Verdict::kTripped
                  : row.trigger.is_tripped_by(*row.actual)                         ? Verdict::kDrift
                                                                                   : Verdict::kOk;
    attainment_ = row.actual;
    rows_.push_back(std::move(row));
  }

  void add_cost_rows() {
    const Maybe spend = number_of(seen_, "actual.spend"_key);
    const Maybe planned_month = expected_month(plan_.inputs, recorded_, now_.as_of);
    if (const Maybe good = number_of(seen_, "cost.good_rps"_key)) {
      Inputs forecast = replan_.forecast.inputs;
      forecast.cost.quality = 1;
      const Maybe planned = good_rps_of(forecast, demand_of(forecast.traffic).mean_rps);
      rows_.push_back(
          {"cost.good_rps"_key, planned, good, {}, rate_drifts(planned, good) ? Verdict::kDrift : Verdict::kOk});
    }
    if (spend) rows_.push_back(spend_row(planned_month, *spend, now_.cost.max_per_month));
    // Without observed traffic there is no actual denominator.
    if (!seen_.contains("cost.good_rps"_key) && !states_the_mean(seen_)) return;
    Inputs seen = now_;
    if (attainment_) seen.slo = {.attainment = attainment_};
    // An attainment from the log already counts the log's rejected requests as misses.
    const bool judged_by_log = production_.attainment && !seen_.contains("actual.attainment"_key);
    const Maybe served = times(demand_of(now_.traffic).mean_rps, share_observed(actuals_, judged_by_log));
    const Maybe per_hour = either(over(spend, kHoursPerMonth), over(result_.bill_per_month, kHoursPerMonth));
    const Inputs& forecast = replan_.forecast.inputs;
    CheckRow row{"cost.per_1k_good_requests",
                 per_1k_requests(over(planned_month, kHoursPerMonth),
                                 good_rps_of(forecast, demand_of(forecast.traffic).mean_rps)),
                 per_1k_requests(per_hour, good_rps_of(seen, served)),
                 {.above = now_.cost.max_per_1k_good_requests}};
    if (!row.actual) return;
    if (row.trigger.is_tripped_by(*row.actual)) row.verdict = Verdict::kTripped;
    rows_.push_back(std::move(row));
  }

  /// Replicas that are up against those that the observed peak needs at the observed mix, in the failure case and in
  /// the worst failover. A mixed fleet counts as what it is worth in replicas of the pool's own kind.
  void add_fleet_rows() {
    const auto row_of = [&](const char* key, Trial trial, double rps) {
      const std::optional<ReplicaRate>& rate = fleet_.deployment(0).rates[trial];
      const Count all = fleet_.in_service(0);
      CheckRow row{key, trial == kFailureCase ? survivors(now_.factors, all) : all};
      if (rate && fleet_.is_mixed(0)) {
        row.planned = fleet_.carries(0, trial) / rate->effective_rps();
        row.actual = rps / rate->effective_rps();
      } else if (rate) {
        row.actual = rate->needed(rps);
      }
      row.trigger.above = row.planned;
      row.verdict = rate && fleet_.holds(rps, 0, trial) ? Verdict::kOk : Verdict::kTripped;
      return row;
    };
    rows_.push_back(row_of("fleet", kFailureCase, result_.demand.peak_rps));
    std::vector<CheckRow> failovers;
    for (Trial trial = 1; trial < fleet_.trials(); ++trial)
      failovers.push_back(row_of("failover", trial, result_.failovers[trial - 1].rps_at(1, 1)));
    if (!failovers.empty())
      rows_.push_back(
          std::ranges::max(failovers, {}, [](const CheckRow& row) { return std::pair(row.verdict, row.deviation()); }));
  }

  const PlannedService& planned_;
  const Production& production_;
  const Resolved& plan_;
  const Recorded& recorded_;
  const Replan& replan_;
  const PoolActuals& actuals_;
  const Settings& seen_;
  const Inputs& now_;
  Result result_;
  FleetTimeline fleet_;
  std::vector<Trigger> triggers_;
  Maybe attainment_;
  std::vector<CheckRow> rows_;
};

}  // namespace

Maybe expected_month(const Inputs& plan, const Recorded& recorded, MaybeDate date) {
  if (!plan.fleet.has_own_terms()) return recorded.cost_per_month;
  const FleetTimeline held = FleetTimeline::of(plan, demand_and_capacity_of(plan));
  Days month;
  if (date && date > plan.as_of && plan.as_of)
    month = {std::max<Count>(0, date->months_on(-1) - *plan.as_of), *date - *plan.as_of - 1};
  Maybe per_hour = 0.0;
  for (const Days& steady : held.steady_stretches(month))
    per_hour =
        plus(per_hour, times(held.bill_per_hour(steady.first), static_cast<double>(steady.count()) / month.count()));
  return times(per_hour, kHoursPerMonth);
}

CheckRow spend_row(Maybe planned, double actual, Maybe limit) {
  CheckRow row{"actual.spend"_key, planned, actual, {.above = limit}};
  row.verdict = row.trigger.is_tripped_by(actual) ? Verdict::kTripped
                : off_by_a_tenth(planned, actual) ? Verdict::kDrift
                                                  : Verdict::kOk;
  return row;
}

std::optional<CheckRow> order_row(const Recorded& recorded, const Result& result, MaybeDate today) {
  CheckRow row{.key = "order",
               .planned_date = recorded.order_by,
               .actual_date = result.order ? result.order->runway.order_by : std::nullopt};
  if (row.actual_date && row.actual_date < today) row.verdict = Verdict::kTripped;
  return row.planned_date || row.actual_date ? std::optional(row) : std::nullopt;
}

std::vector<CheckRow> check_rows(const Resolved& plan, const Recorded& recorded, const Replan& replan,
                                 const PoolActuals& actuals, const PlannedService& planned,
                                 const Production& production) {
  return RowMaker(plan, recorded, replan, actuals, planned, production).rows();
}

}  // namespace capplan
