#pragma once

#include "capplan/fleet/evaluate_plan.h"
#include "capplan/plan/resolved.h"

namespace capplan {

/// What rules a result out: it does not fit, has no capacity, or is over budget.
Findings blocking_findings(const Resolved& resolved, const Result& result);
/// Those, and everything else that the reader of one pool's plan should know.
Findings findings_of(const Resolved& resolved, const Result& result);
/// About what is held and ordered, and about failovers.
Findings fleet_findings(const Resolved& resolved, const Result& result);
/// How far the logs and benchmarks behind the plan can be trusted.
Findings evidence_findings(const Resolved& resolved, const Result& result);
/// Whether the plan's figures of demand agree with each other and with its log.
Findings demand_findings(const Resolved& resolved, const Result& result);
/// The benchmark in use was made on other GPUs than the plan's, or nothing.
std::optional<Finding> other_gpus_finding(const Resolved& resolved);

/// What some pools cost, for their budget to judge.
struct MonthlyCosts {
  Maybe planned;
  Maybe bill;
  std::vector<SpendMonth> as_signed;  ///< with the orders to sign
  std::vector<SpendMonth> scheduled;  ///< with all orders; none without `as_of`
};
/// The months of the budget's period with the holdings and the orders to sign. An order arrives a day before it is
/// needed, and that day of overlap is left out, so that a renewal at the same price does not break a budget.
std::vector<SpendMonth> months_as_signed(const Inputs& inputs, const Result& result);
/// The first of these that is over the limit: the planned month, today's bill, a month with the orders to sign, and,
/// as a note, any later month.
std::optional<Finding> budget_finding(const MonthlyCosts& costs, Maybe limit, const std::string& currency);

/// Turns the findings that the settings accept into notes, each with the reason that was given.
void apply_acceptances(Findings& findings, const Settings& settings);

}  // namespace capplan
