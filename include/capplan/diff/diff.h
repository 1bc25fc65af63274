// Compares two versions of a plan, for `capplan diff`: what changed, what each change costs, and whether the rise is
// within the limits that a merge gate allows.
#pragma once

#include "capplan/diff/causes.h"

namespace capplan {

/// One total of the old plan and of the new one.
struct ComparedTotal {
  Maybe old_value = 0.0;
  Maybe new_value = 0.0;

  /// Returns the rise, to the cent.
  [[nodiscard]] Maybe change() const { return round_to_cents(minus(new_value, old_value)); }
};

/// A change that does not move the size, such as another reason, range, date or scenario. An empty text means that
/// the side has no such thing.
struct Remark {
  std::string pool;
  std::string what;
  std::string old_text;
  std::string new_text;
};

/// The most by which an amount may rise, in money or as a share of the old amount.
struct IncreaseLimit {
  double amount = 0;
  bool is_share = false;
};

/// Everything that differs between two plans.
struct Diff {
  std::string name;
  std::string currency;
  bool currency_changed = false;
  bool has_pools = false;

  ComparedTotal replicas;
  ComparedTotal gpus;
  ComparedTotal cost_per_month;   ///< of the planned fleet
  ComparedTotal bill_per_month;   ///< unknown where neither side has anything in service
  ComparedTotal spend;            ///< over the budget's period
  ComparedTotal commitment;       ///< of the orders to sign
  ComparedTotal next_commitment;  ///< of each pool's first order that is only a forecast
  /// The bill that the gate on the monthly cost judges. A pool that had nothing in service counts at its planned cost
  /// on the old side, so that the arrival of a planned fleet is not a rise.
  ComparedTotal expected_bill;
  ComparedTotal spend_per_month;

  std::vector<Cause> causes;
  std::vector<std::pair<std::string, KeyChange>> weakened;  ///< the edits that guarantee less, each with its pool
  std::vector<Remark> dates;
  std::vector<Remark> remarks;
  Findings findings;  ///< the new ones, and those about the change itself
  Findings resolved;  ///< those that only the old plan has
  Count unchanged_inputs = 0;
  Count unchanged_pools = 0;
  Count freed_gpus = 0;  ///< the saved GPUs that are in service, and that it may not be possible to give back

  // If the request lengths changed and the capacity did not, these two give the new plan's size with the capacity
  // lowered from the lengths that it was really measured on.
  Maybe gpus_at_measured_mix;
  Maybe cost_at_measured_mix;
  bool cost_is_unproven = false;  ///< the deployment changed without a new measurement
  bool is_simulated = false;      ///< the new size of a pool is based on a simulation
  bool is_extrapolated = false;   ///< that goes beyond what was probed

  /// Returns whether there is anything to report.
  [[nodiscard]] bool changed() const;

  /// Returns why the change may not be merged, or "" if it may. It judges the monthly cost, today's bill and the
  /// period's spend. A rise that cannot be ruled out counts as too large.
  [[nodiscard]] std::string find_cost_breach(const IncreaseLimit& allowance) const;

  /// Does the same for the commitment of the orders to sign and, separately, for that of the next forecast order.
  [[nodiscard]] std::string find_commitment_breach(const IncreaseLimit& allowance) const;
};

/// Compares two plans. The causes add up to the change in the totals, to the cent.
Diff compare_plans(const Snapshot& old_plan, const Snapshot& new_plan);

}  // namespace capplan
