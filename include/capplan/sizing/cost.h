#pragma once

#include "capplan/sizing/demand.h"

namespace capplan {

/// What an hourly amount comes to for each unit of work.
struct UnitCosts {
  Maybe per_hour;
  Maybe per_day;
  Maybe per_month;
  Maybe per_1k_good_requests;
  Maybe per_1m_output_tokens;
  Maybe per_1m_prompt_tokens;
};

/// `loaded` has the extras, and `gpu_only` does not.
struct Cost {
  UnitCosts loaded;
  UnitCosts gpu_only;
  Named<Maybe> extras_per_month;
  Maybe good_rps;
  Maybe gpu_hours_per_1k_good_requests;
};

/// Requests a second that arrive, meet the SLO and pass the quality bar. Never the peak, and never capacity.
Maybe good_rps_of(const Inputs& inputs, Maybe mean_rps);
Maybe per_1k_requests(Maybe per_hour, Maybe rps);
/// GPUs and extras.
Maybe cost_per_hour(const Prices& prices, double gpus);
inline Maybe cost_per_month(const Prices& prices, double gpus) {
  return times(cost_per_hour(prices, gpus), kHoursPerMonth);
}
/// The extras that do not depend on the GPUs.
double fixed_cost_per_hour(const Prices& prices);

/// An hour of one GPU.
struct GpuPrice {
  Maybe bare;
  Maybe loaded;  ///< with the extras that grow with the GPUs
  Ownership purchase;
  static GpuPrice of(const Prices& price, const Prices& with_extras);
};

/// A prefill pool stands for the prompts and a decode pool for the answers, so that the two add up to a request.
Maybe api_cost_per_request(const ApiPrice& price, const Mix& mix, const Measurement& served);

Cost cost_of(const Inputs& inputs, const Demand& demand, Count gpus);

}  // namespace capplan
