// The `cost` section of a plan: what GPUs cost, what else is paid for, and the limits of the budget.
#pragma once

#include <string>

#include "capplan/inputs/named.h"
#include "capplan/util/numbers.h"

namespace capplan {

/// A cost beside the GPUs, such as staff or the network. The plan gives one of the three amounts.
struct ExtraCost {
  double per_month = 0;
  double per_gpu_hour = 0;
  double share = 0;  ///< of what the GPUs cost
};

/// The terms of GPUs that are bought and not rented.
struct Ownership {
  Maybe per_gpu;
  double life_months = 1;
  double kw_per_gpu = 0;
  double per_kwh = 0;

  /// Returns the purchase price spread evenly over the hours of the GPU's life, or nothing if it is not bought.
  [[nodiscard]] Maybe depreciation_per_hour() const { return safe_divide(per_gpu, life_months * kHoursPerMonth); }
};

/// A hosted API's prices for a million tokens.
struct ApiPrice {
  Maybe prompt;
  Maybe cached;  ///< for prompt tokens that hit the prefix cache
  Maybe output;
};

/// All the prices and budget limits of one pool, in one currency.
struct Prices {
  Maybe gpu_hour;
  Ownership purchase;
  std::string currency = "USD";
  Maybe good_rps;      ///< the requests a second that meet the SLO, where the plan states them
  double quality = 1;  ///< the share of answers that pass the quality bar
  Named<ExtraCost> extras;
  Maybe term_months;  ///< how long an order commits to its rent
  Maybe max_per_month;
  Maybe max_per_1k_good_requests;
  Maybe on_demand_gpu_hour;
  Maybe spot_gpu_hour;
  Count budget_months = 12;
  Named<ApiPrice> apis;

  /// Returns what one GPU costs for an hour: its rent, or else its depreciation and its power. Returns nothing if the
  /// plan has no price.
  [[nodiscard]] Maybe hourly() const {
    return coalesce(gpu_hour, plus(purchase.depreciation_per_hour(), purchase.kw_per_gpu * purchase.per_kwh));
  }
};

}  // namespace capplan
