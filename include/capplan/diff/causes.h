#pragma once

#include "capplan/analysis/snapshot.h"

namespace capplan {

/// One key before and after. No value means that the key is not set.
struct KeyChange {
  std::string key;
  std::optional<Value> old_value;
  std::optional<Value> new_value;

  static KeyChange of(const std::string& key, const Settings& before, const Settings& after);
};

/// The key of the cause that is left when every input has been applied.
constexpr const char* kToolCause = "capplan";

/// The key of the step in which the demand of other pools that fail over to this one changes.
constexpr const char* kFailoverCause = "failover";

/// One step from the old plan to the new. Its effects are unknown next to a plan without a size or a price.
struct Cause {
  std::string pool;
  KeyChange change;
  std::vector<KeyChange> with;  ///< the keys that moved together with it
  Maybe replicas;
  Maybe gpus;
  Maybe cost_per_month;
  Payments payments;

  [[nodiscard]] bool moves_money() const {
    return cost_per_month.value_or(0) != 0 ||
           std::ranges::any_of(kPayments, [&](auto part) { return (payments.*part).value_or(0) != 0; });
  }
};

/// In whole cents, so that steps add up exactly.
Maybe in_cents(Maybe amount);
/// Whether the key is compared by itself, and not as an input of each pool.
bool is_plan_wide(const std::string& key);

/// Applies the changed keys one at a time in the order of the stages, and evaluates after each.
std::vector<Cause> causes_of(const Resolved& old_plan, const Recorded& old_result, const Resolved& new_plan,
                             const Recorded& new_result);

}  // namespace capplan
