#pragma once

#include "capplan/check/production.h"
#include "capplan/check/replan.h"
#include "capplan/fleet/evaluate.h"
#include "capplan/whatif/triggers.h"

namespace capplan {

enum class Verdict { kOk, kDrift, kTripped };
std::string_view name_of(Verdict verdict);

/// One observed value against the plan. The row `order` has dates in place of numbers.
struct CheckRow {
  std::string key;
  Maybe planned;
  Maybe actual;
  Trigger trigger;
  Verdict verdict = Verdict::kOk;
  Maybe actual_high;  ///< where `actual` is only a lower bound
  MaybeDate planned_date;
  MaybeDate actual_date;

  [[nodiscard]] Maybe deviation() const {
    const Maybe ratio = over(actual, planned);
    return ratio ? Maybe(snapped(*ratio) - 1) : std::nullopt;
  }
};

bool has_row(const std::vector<CheckRow>& rows, std::string_view key);

struct TrendPoint {
  MaybeDate date;
  double forecast_rps = 0;
  double actual_rps = 0;

  [[nodiscard]] double deviation() const { return snapped(actual_rps / forecast_rps) - 1; }
};

/// A row that tripped in a period before the latest.
struct EarlierTrip {
  MaybeDate date;
  CheckRow row;
  bool same_log = false;  ///< as the latest period, so that it is part of the verdict
};

/// One pool at its latest actuals: each figure against the plan, and the plan made again from them.
struct PoolCheck {
  std::string name;
  MaybeDate date;
  Recorded planned;
  std::vector<CheckRow> rows;
  std::vector<EarlierTrip> earlier;
  Strings not_checked;
  std::optional<Observed> metrics;
  Count in_service = 0;
  bool fleet_is_assumed = false;
  bool has_holdings = false;  ///< with terms of their own
  bool has_lead_time = false;
  Maybe in_service_per_month;
  Production production;
  Maybe slo_target;
  Maybe capacity_rps;                    ///< of the plan, on its own mix
  Count gpus_saved = 0;                  ///< by planning on the proven rate
  Result replan;                         ///< on the highest peak of three months
  MaybeDate peak_date;                   ///< of that peak, where it is an earlier one than the latest
  std::optional<Result> on_latest_peak;  ///< likewise
  double traffic_scale = 1;
  bool may_reduce = false;             ///< there are three months of evidence
  std::optional<Finding> withheld_by;  ///< why the order of `replan` may not be signed
  Count surplus_gpus = 0;              ///< where the fleet in service is over a tenth larger than the new plan
  Maybe surplus_per_month;
  std::vector<TrendPoint> trend;
  double stated_growth = 0;
  double stated_error = 0;
  Maybe observed_growth;
  Maybe observed_error;
  std::optional<Result> at_observed_growth;
  std::vector<KeyChange> edits;
};

struct Check {
  std::string name;
  std::string currency;
  bool has_pools = false;
  MaybeDate date;
  Strings sources;
  Verdict verdict = Verdict::kOk;
  std::vector<PoolCheck> pools;  ///< those with actuals, each at its latest
  Strings pools_not_checked;
  std::optional<CheckRow> total_spend;
  Findings findings;
};

/// `periods` are in the order of their dates, and not empty.
Check check_of(const Snapshot& plan, std::vector<Observation> periods);

/// The rows for one period, which has at least one value.
std::vector<CheckRow> check_rows(const Resolved& plan, const Recorded& recorded, const Replan& replan,
                                 const PoolActuals& actuals, const PlannedService& planned,
                                 const Production& production);
/// When the next order is due by `result`, against the plan's date; nothing where neither has one.
std::optional<CheckRow> order_row(const Recorded& recorded, const Result& result, MaybeDate today);
/// `plan` has to outlive the result.
PlannedService planned_service(const Resolved& plan, const Replan& replan);
/// What keeps a log's latencies from telling more.
Findings service_caveats(const ServiceRecord& record, const PlannedService& planned, const Production& production);
/// What the month up to `date` was to cost: the planned fleet, or with holdings the bill for those.
Maybe expected_month(const Inputs& plan, const Recorded& recorded, MaybeDate date);
CheckRow spend_row(Maybe planned, double actual, Maybe limit);

}  // namespace capplan
