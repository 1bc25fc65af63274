#pragma once

#include "capplan/analysis/causes.h"
#include "capplan/plan/actuals.h"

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

/// What to change in the plan file for it to become `replan.actual`.
std::vector<KeyChange> edits_for(const Resolved& plan, const Replan& replan);

}  // namespace capplan
