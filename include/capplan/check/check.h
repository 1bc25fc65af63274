// The monthly check, which compares what was observed with what the plan forecast, and makes the plan again from it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "capplan/check/production.h"
#include "capplan/check/replan.h"
#include "capplan/fleet/evaluate.h"
#include "capplan/whatif/triggers.h"

namespace capplan {

/// How an observed value compares with the plan, the best first. It drifts if it is further from the forecast than the
/// plan allows for, and it trips if it is past a trigger, so that the plan no longer holds.
enum class Verdict { kOk, kDrift, kTripped };

/// Returns "ok", "drift" or "tripped".
std::string_view name_of(Verdict verdict);

/// One observed value against the plan. The row `order` has dates instead of numbers.
struct CheckRow {
  std::string key;
  Maybe planned;
  Maybe actual;
  Trigger trigger;
  Verdict verdict = Verdict::kOk;
  Maybe actual_high;  ///< The upper bound, where `actual` is only a lower bound.
  MaybeDate planned_date;
  MaybeDate actual_date;

  /// Returns how far the actual value is from the planned one, such as 0.2 for 20% above, if both are known.
  [[nodiscard]] Maybe deviation() const {
    const Maybe ratio = safe_divide(actual, planned);
    if (!ratio) return std::nullopt;
    return snap_to_whole(*ratio) - 1;
  }
};

/// Returns true if one of the rows has this key.
bool has_row(const std::vector<CheckRow>& rows, std::string_view key);

/// The forecast and the observed peak of one period.
struct TrendPoint {
  MaybeDate date;
  double forecast_rps = 0;
  double actual_rps = 0;

  /// Returns how far the observed peak is from the forecast, such as 0.2 for 20% above.
  [[nodiscard]] double deviation() const { return snap_to_whole(actual_rps / forecast_rps) - 1; }
};

/// A row that tripped in a period before the latest.
struct EarlierTrip {
  MaybeDate date;
  CheckRow row;
  bool same_log = false;  ///< It comes from the same files as the latest period, so it trips the whole check.
};

/// One pool at its latest actuals: each figure against the plan, and the plan made again from them.
struct PoolCheck {
  std::string name;
  MaybeDate date;
  std::string cluster;  ///< If the pool is in one, that has the fleet and the order.
  RecordedResult planned;
  std::vector<CheckRow> rows;
  std::vector<EarlierTrip> earlier;
  Strings not_checked;  ///< The usual keys that were not observed.
  std::optional<ObservedMetrics> metrics;

  // The fleet in service.
  Count in_service = 0;
  bool fleet_is_assumed = false;
  bool has_holdings = false;  ///< Some replicas have terms of their own.
  bool has_lead_time = false;
  Maybe in_service_per_month;

  // What the latencies in a log show.
  ProductionEvidence production;
  Maybe slo_target;
  Maybe capacity_rps;    ///< The plan's rate of a replica, at the plan's own request lengths.
  Count gpus_saved = 0;  ///< By planning on the proven rate.

  // The plan made again.
  Result replan;                         ///< On the highest peak of three months.
  MaybeDate peak_date;                   ///< The date of that peak, where it is an earlier one than the latest.
  std::optional<Result> on_latest_peak;  ///< In that case, the plan on the latest peak alone.
  double traffic_scale = 1;
  bool may_reduce = false;             ///< There are three months of evidence.
  std::optional<Finding> withheld_by;  ///< Why the order of `replan` may not be signed.
  Count surplus_gpus = 0;              ///< Only where the fleet in service is over a tenth larger than it needs to be.
  Maybe surplus_per_month;

  // The forecast against the observed peaks.
  std::vector<TrendPoint> trend;
  double stated_growth = 0;
  double stated_error = 0;
  Maybe observed_growth;
  Maybe observed_error;  ///< The largest deviation in `trend`.
  std::optional<Result> at_observed_growth;

  std::vector<KeyChange> edits;  ///< What --write would change in the plan file.
};

// The keys of the rows that only a cluster has.
constexpr const char* kNodesRow = "nodes";
constexpr const char* kNodesInServiceRow = "nodes_in_service";

/// One cluster at the latest actuals. In its results, replicas stand for nodes.
struct ClusterCheck {
  std::string name;
  RecordedResult planned;
  std::vector<CheckRow> rows;
  bool fleet_is_assumed = true;        ///< The actuals do not say how many nodes are in service.
  Inputs inputs;                       ///< On the date of the check.
  Result replan;                       ///< On each pool's highest peak of three months.
  std::optional<Finding> withheld_by;  ///< Why the order of `replan` may not be signed.
  std::vector<KeyChange> edits;        ///< What --write would change in the plan file.
};

/// The result of checking a whole plan.
struct CheckResult {
  std::string name;
  std::string currency;
  bool has_pools = false;
  MaybeDate date;
  Strings sources;
  Verdict verdict = Verdict::kOk;  ///< The worst of all rows.
  std::vector<PoolCheck> pools;    ///< Those with actuals, each at its latest.
  Strings pools_not_checked;       ///< Without those that migrations leave without requests.
  std::vector<ClusterCheck> clusters;
  std::optional<CheckRow> total_spend;
  Findings findings;
};

/// Checks every pool against the periods, which are in the order of their dates and not empty. Throws InputError if
/// they hold nothing to check, or make the plan invalid.
CheckResult check_actuals(const Snapshot& plan, std::vector<Observation> periods);

}  // namespace capplan
