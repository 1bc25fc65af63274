#pragma once

#include "capplan/diff/causes.h"
#include "capplan/plan/evidence/actuals.h"

namespace capplan {

/// The plan on a later day, before and after the actuals are laid over it.
struct Replan {
  Resolved forecast;
  Resolved actual;  ///< what was not observed is as forecast
  bool fleet_is_assumed = false;
};

/// `planned` replicas are taken to be in service where nothing else says how many are.
Replan replan_of(const Resolved& plan, Maybe planned, MaybeDate date, const PoolActuals& actuals);
/// Gives both sides the demand that fails over from `sender`, which `replan_of` leaves out.
void add_inflow(Replan& replan, Inflow inflow, const Replan& sender);

bool states_the_mean(const Settings& settings);

/// The value of `fleet.in_service`, which leaves out the replicas in `fleet.holdings`.
double stated_in_service(const Settings& settings);
bool states_holdings(const Settings& settings);
/// The share of the true demand that an observed rate has, given `actual.rejected`. A rate that is read from a log
/// already has the requests that the log shows as rejected.
double share_observed(const PoolActuals& actuals, bool is_logged);

}  // namespace capplan
