#pragma once

#include "capplan/stages/inputs.h"

namespace capplan {

/// Which end of the range of work to take while the split between prompt and output is unknown.
enum class WorkEnd { kHigh, kLow };

/// One replica's measured rate, carried over to the plan's traffic.
struct Capacity {
  Maybe measured_rps;  ///< unknown when no benchmark run met the SLO
  Mix measured_with;
  double prompt_ratio = 1;
  double output_ratio = 1;
  Maybe prefill_share;
  bool fitted = false;    ///< the share comes from other measured mixes
  bool may_rise = false;  ///< another mix was measured at a higher rate
  double work = 1;
  Maybe derated_rps;
  Maybe least_rps;  ///< the range over every split between prompt and output
  Maybe most_rps;

  [[nodiscard]] bool is_estimate() const { return exceeds(work, 1) || (may_rise && exceeds(1, work)); }
};

/// The mix of the measurement: as stated, else as pinned, else the traffic's.
Mix measured_mix(const Measurement& measurement, const Mix& traffic);
Capacity capacity_of(const Inputs& inputs, const Mix& traffic, WorkEnd end = WorkEnd::kHigh);

}  // namespace capplan
