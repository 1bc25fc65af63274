#pragma once

#include "capplan/plan/resolved.h"

/// What the pools of a plan mean for each other.
namespace capplan {

/// The pools that take this one's demand when it is lost, with their shares.
Named<double> failover_shares(const Settings& settings);

/// A pool that fails over to itself, to no pool of the plan, or with shares that do not add up.
Diagnostics failover_problems(const ResolvedPlan& plan);

/// Gives each pool, scenario and option its inflows. A scenario meets the same scenario of the other pool, and a pool
/// gains the scenarios of those that fail over to it. Where both sides have their logs, the digest gets their joint
/// loads; otherwise those that it has are used.
void link_pools(ResolvedPlan& plan);

/// The moments at which a weighted sum of the two can be highest. Nothing unless they are of the same dates.
/// In `one_log`, a time without rows for one of them had no requests for it.
std::vector<JointLoad> joint_loads(const Profile& own, const Profile& other, bool one_log);
/// The load of `other` at each of these moments, as a share of its peak. Where its log has no data for a moment, that
/// is its highest load at the same hour of any day.
std::vector<double> loads_at(const Profile& other, const std::vector<Count>& seconds);

}  // namespace capplan
