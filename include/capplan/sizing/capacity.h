#pragma once

#include "capplan/inputs/inputs.h"

namespace capplan {

/// Which end of the range of work to take while the split between prompt and output is unknown.
enum class WorkEnd { kHigh, kLow };

/// Traffic with up to this much of a measurement's work, or length, counts as the traffic that was measured.
constexpr double kMixSlack = 1.1;

/// One replica's measured rate, carried over to the plan's traffic.
struct Capacity {
  Maybe measured_rps;  ///< unknown when no benchmark run met the SLO
  Mix measured_with;
  double prompt_ratio = 1;
  double output_ratio = 1;
  Maybe prefill_share;
  bool fitted = false;          ///< the share comes from other measured mixes
  bool may_rise = false;        ///< another mix was measured at a higher rate
  bool longer_prompts = false;  ///< than in any measured mix. Attention then costs more than the linear estimate
  /// The whole context, cached or not, against the longest that was measured. Each decoded token reads all of it.
  double context_ratio = 1;
  double work = 1;
  Maybe derated_rps;
  Maybe least_rps;  ///< the range over every split between prompt and output
  Maybe most_rps;

  [[nodiscard]] bool is_estimate() const {
    return exceeds(work, 1) || is_far_from_measured() || (may_rise && exceeds(1, work));
  }
  [[nodiscard]] bool is_far_from_measured() const { return exceeds(std::max(work, context_ratio), kMixSlack); }
  /// Whether the true rate may lie below even `least_rps`, so that a size reads "or more".
  [[nodiscard]] bool is_upper_bound() const { return is_estimate() && longer_prompts; }
};

/// The mix of the measurement: as stated, else as assumed, else the traffic's.
Mix measured_mix(const Measurement& measurement, const Mix& traffic);
/// The longest that a length is in any mix of the measurement. `measured` is its main mix.
Maybe longest_measured(const Measurement& measurement, const Mix& measured, Maybe Mix::* length);
/// The measured rate on `traffic`, less what is held back. Lighter traffic earns nothing that was not measured.
Capacity capacity_of(const Inputs& inputs, const Mix& traffic, WorkEnd end = WorkEnd::kHigh);

}  // namespace capplan
