#pragma once

#include "capplan/fleet/holdings/fleet_timeline.h"

namespace capplan {

/// What a month costs, in all or for one holding.
struct Outlay {
  double gpus = 0;  ///< the mean over the month's days
  Maybe cost = 0.0;
  Maybe cash = 0.0;       ///< with purchases when they arrive, in place of their depreciation
  Maybe on_orders = 0.0;  ///< the part of `cost` that goes to orders

  void add(const Outlay& more);
};

struct SpendLine : Outlay {
  std::string holding;
  std::string gpu;
};

struct SpendMonth : Outlay {
  Date starts;
  std::vector<SpendLine> lines;  ///< the holdings that serve in it, and the fixed extras
};

/// Adds each of `months` to the month of `sums` in the same place, without its lines.
void add_months(std::vector<SpendMonth>& sums, const std::vector<SpendMonth>& months);

/// The same requests at a hosted API.
struct ApiSpend {
  std::string name;
  Maybe cost_per_month;  ///< at today's mean rate
  Maybe spend;
  /// The holdings, and at the API the share of the peak that they do not carry. Off the peak they carry more.
  Maybe spend_in_place_of_orders;
  Maybe break_even_mean_rps;
};

/// The money over `cost.budget_months`. Months run from `as_of`, and each has 730 hours.
struct Spend {
  std::vector<SpendMonth> months;
  Maybe total = 0.0;
  Maybe cash = 0.0;
  Maybe on_orders = 0.0;
  Maybe good_requests;  ///< as forecast, on the days with a fleet
  bool has_purchases = false;
  [[nodiscard]] Maybe per_1k_good_requests() const { return times(over(total, good_requests), 1e3); }
};

/// `fleet` has the orders. A plan without `as_of` gets the months of some ordinary year.
Spend spend_of(const FleetTimeline& fleet, const Demand& demand);

/// The hours that are billed from `day` to the end of the budget's period.
double hours_left_in_budget(const Inputs& inputs, Count day);

/// `held` is without orders. `planned_per_month` is what the planned fleet costs.
std::vector<ApiSpend> api_spends_of(const FleetTimeline& held, const DemandAndCapacity& balance,
                                    Maybe planned_per_month);

}  // namespace capplan
