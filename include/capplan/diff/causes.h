// Splits the difference between two versions of a pool into steps, so that each changed key gets its own cost.
#pragma once

#include "capplan/analysis/snapshot.h"

namespace capplan {

/// The value of one key before and after an edit. A side without a value does not set the key.
struct KeyChange {
  std::string key;
  std::optional<Value> old_value;
  std::optional<Value> new_value;

  /// Looks the key up on both sides.
  static KeyChange of(const std::string& key, const Settings& before, const Settings& after);
};

/// The key of the step that is left when every input has been applied. It appears when an artifact was written by a
/// version of capplan that gave other results.
constexpr const char* kToolCause = "capplan";

/// The key of the step in which the demand of the pools that fail over to this one changes.
constexpr const char* kFailoverCause = "failover";

/// One step from the old plan to the new one, with its effects. They are unknown next to a plan that has no size or
/// no price.
struct Cause {
  std::string pool;
  KeyChange change;
  std::vector<KeyChange> with;  ///< the keys that changed in the same step
  Maybe replicas;
  Maybe gpus;
  Maybe cost_per_month;
  Payments payments;

  /// Returns whether the step is known to change the monthly cost of the planned fleet or any payment.
  [[nodiscard]] bool moves_money() const;
};

/// Rounds an amount to whole cents, so that the steps add up exactly.
Maybe round_to_cents(Maybe amount);

/// Returns whether the key describes the plan as a whole, such as its name, and so is not an input of each pool.
bool is_plan_wide(const std::string& key);

/// Applies the changed keys one at a time, in the order of the sizing stages, and evaluates the pool after each. The
/// effects of the steps add up to the difference between the two recorded results.
std::vector<Cause> find_causes(const ResolvedConfig& old_plan, const RecordedResult& old_result,
                               const ResolvedConfig& new_plan, const RecordedResult& new_result);

}  // namespace capplan
