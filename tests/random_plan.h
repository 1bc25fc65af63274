#pragma once

#include "support.h"

/// Random plans with holdings, deliveries, launches and several pools. A plan is kept as plain figures, so that a test
/// can write it in several ways, and can work out by brute force what its fleet carries on each day.
namespace capplan::test {

inline const Date kPlanDate = *Date::parse("2026-10-01");

/// Replicas that come and go together. Days count from kPlanDate.
struct Lot {
  Count replicas = 0;
  Count starts = 0;
  std::optional<Count> ends;
  Maybe rps;       ///< where it is not the pool's
  Maybe gpu_hour;  ///< likewise

  [[nodiscard]] bool serves(Count day) const { return starts <= day && day < ends.value_or(day + 1); }
  /// Whether `fleet.in_service` or `fleet.on_order` can state it.
  [[nodiscard]] bool is_plain() const { return !ends && !rps && !gpu_hour; }
};

struct Launch {
  Count day = 0;
  double scale = 1;
};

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
  std::optional<size_t> fails_over_to;

  /// The peak on a day, with the forecast error.
  [[nodiscard]] double demand(Count day) const;
  /// The rate of each replica that serves on a day.
  [[nodiscard]] std::vector<double> rates(Count day) const;
};

/// How a plan is written down. None of it may change a figure.
struct Spelling {
  bool only_holdings = false;  ///< without `fleet.in_service` and `fleet.on_order`
  bool other_names = false;    ///< for pools, holdings and launches, which then sort the other way round

  [[nodiscard]] std::string name(std::string_view kind, size_t number) const;
};

struct RandomPlan {
  std::vector<RandomPool> pools;

  static RandomPlan draw(Random& random);

  [[nodiscard]] std::string yaml(const Spelling& spelling = {}) const;
  /// Whether a pool's lots fail to carry its demand on a day, in its failure case or in a failover.
  [[nodiscard]] bool is_short(size_t pool, Count day) const;
};

}  // namespace capplan::test
