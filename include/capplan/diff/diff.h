#pragma once

#include "capplan/diff/causes.h"

namespace capplan {

struct Moved {
  Maybe old_value = 0.0;
  Maybe new_value = 0.0;

  [[nodiscard]] Maybe change() const { return in_cents(minus(new_value, old_value)); }
};

/// A change that is no step of the size: a reason, a range, a date, a scenario, a replay. "" is not set.
struct Remark {
  std::string pool;
  std::string what;
  std::string old_text;
  std::string new_text;
};

/// A limit on the rise of an amount.
struct Allowance {
  double amount = 0;
  bool is_share = false;
};

struct Diff {
  std::string name;
  std::string currency;
  bool currency_changed = false;
  bool has_pools = false;
  Moved replicas;
  Moved gpus;
  Moved cost_per_month;
  Moved bill_per_month;  ///< unknown where neither side has anything in service
  Moved spend;
  Moved commitment;       ///< of the orders to sign
  Moved next_commitment;  ///< of each pool's first order that is only a forecast
  // For the gate on the monthly cost. Pools that had nothing in service count at their planned month in the old bill.
  Moved expected_bill;
  Moved spend_per_month;
  std::vector<Cause> causes;
  std::vector<std::pair<std::string, KeyChange>> weakened;  ///< promises, each with its pool
  std::vector<Remark> dates;
  std::vector<Remark> remarks;
  Findings findings;  ///< that came, and those of the change itself
  Findings resolved;
  Count unchanged_inputs = 0;
  Count unchanged_pools = 0;
  Count freed_gpus = 0;  ///< of the saving, GPUs that are in service and may not be returnable

  // With the capacity left alone: the new plan's size at the old mix, and whether its cost can be known at all.
  Maybe gpus_at_measured_mix;
  Maybe cost_at_measured_mix;
  bool cost_is_unproven = false;

  [[nodiscard]] bool changed() const {
    return !causes.empty() || !dates.empty() || !remarks.empty() || !findings.empty() || !resolved.empty();
  }
  /// Why the change may not be merged, or "". It judges the planned month, today's bill and the period's spend.
  [[nodiscard]] std::string breach_of(const Allowance& allowance) const;
  /// The same for the orders to sign and, separately, the next forecast order.
  [[nodiscard]] std::string commitment_breach_of(const Allowance& allowance) const;
};

/// Its causes add up to the change in the totals, to the cent.
Diff diff_of(const Snapshot& old_plan, const Snapshot& new_plan);

}  // namespace capplan
