#pragma once

#include "capplan/fleet/evaluate_plan.h"
#include "capplan/plan/resolved.h"

namespace capplan {

struct PlanResult;

/// The money that is really paid, beside the planned fleet's month.
struct Payments {
  Maybe bill_per_month = 0.0;  ///< 0 with nothing in service
  Maybe spend = 0.0;
  Maybe commitment = 0.0;       ///< of the orders to sign
  Maybe next_commitment = 0.0;  ///< of the first order that is only a forecast; 0 without one
  static Payments of(const PoolEvaluation& pool);
};
inline constexpr std::array kPayments = {&Payments::bill_per_month, &Payments::spend, &Payments::commitment,
                                         &Payments::next_commitment};

/// A pool's results as they were written down, perhaps by another version of capplan.
struct Recorded {
  Maybe replicas;
  Maybe gpus;
  Maybe cost_per_month;
  MaybeDate runs_out;
  MaybeDate order_by;
  std::map<std::string, double> minutes_over;  ///< by replayed fleet
  bool from_closed_loops = false;
  bool has_fleet_in_service = false;
  Payments payments;
};

/// What diff, check and export work from. A plan and its artifact give the same one.
struct Snapshot {
  ResolvedPlan plan;
  std::map<std::string, Recorded> recorded;  ///< by pool
  Findings findings;
};

Snapshot snapshot_of(const PlanResult& result);

/// The settings in which a scenario or an option differs from its pool; null for one that it removes.
std::map<std::string, const Setting*> changes_of(const Resolved& base, const Resolved& variant);

}  // namespace capplan
