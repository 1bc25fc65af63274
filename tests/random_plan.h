// Random plans with holdings, deliveries, launches and several pools. A plan is kept as plain figures, so that a test
// can write it in several ways, and can work out by brute force what its fleet carries on each day.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support.h"

namespace capplan::test {

/// The `as_of` of every random plan.
inline const Date kPlanDate = *Date::parse("2026-10-01");

/// A holding of a random pool: replicas that come and go together. Its days count from kPlanDate.
struct Lot {
  Count replicas = 0;
  Count starts = 0;
  std::optional<Count> ends;
  Maybe rps;       ///< set where it differs from the pool's
  Maybe gpu_hour;  ///< set where it differs from the pool's

  [[nodiscard]] bool serves(Count day) const { return starts <= day && day < ends.value_or(day + 1); }

  /// Returns whether `fleet.in_service` or `fleet.on_order` can state it.
  [[nodiscard]] bool is_plain() const { return !ends && !rps && !gpu_hour; }
};

/// An event that multiplies demand by `scale` from `day` on.
struct Launch {
  Count day = 0;
  double scale = 1;
};

/// One pool of a random plan.
struct RandomPool {
  double peak_rps = 0;
  double rps = 0;
  Count gpus = 1;
  Count gpus_per_node = 0;
  double gpu_hour = 0;
  Count lead_days = 0;
  Factors factors;
  std::vector<Lot> lots;
  std::vector<Launch> launches;
  std::optional<size_t> fails_over_to;  ///< an index of `RandomPlan::pools`

  /// Returns the peak on a day, with the forecast error.
  [[nodiscard]] double demand(Count day) const;

  /// Returns the rate of each replica that serves on a day, including those that fit on the free GPUs of its nodes.
  [[nodiscard]] std::vector<double> rates(Count day) const;
};

/// How a plan is written down. None of it may change a figure.
struct Spelling {
  bool only_holdings = false;  ///< without `fleet.in_service` and `fleet.on_order`
  bool other_names = false;    ///< for pools, holdings and launches, which then sort the other way round

  /// Returns the name of a pool, lot or launch, such as "lot0".
  [[nodiscard]] std::string name(std::string_view kind, size_t number) const;
};

/// A valid plan of one to three pools.
struct RandomPlan {
  std::vector<RandomPool> pools;

  /// Draws a plan. In half of those with several pools, the first fails over to the second.
  static RandomPlan draw(Random& random);

  /// Returns the text of the plan file.
  [[nodiscard]] std::string yaml(const Spelling& spelling = {}) const;

  /// Returns whether a pool's lots fail to carry its demand on a day, in its failure case or in a failover.
  [[nodiscard]] bool is_short(size_t pool, Count day) const;
};

}  // namespace capplan::test
