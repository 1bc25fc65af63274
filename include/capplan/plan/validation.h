// Checks the rules that involve more than one key, such as "growth needs a horizon". A rule about one key alone
// belongs in its row of the key table. To add a rule here, see src/plan/validation/rules.h.
#pragma once

#include <set>
#include <string>

#include "capplan/inputs/inputs.h"
#include "capplan/plan/keys/settings.h"

namespace capplan {

/// Among the `skipped` sections of `validate_settings`, this allows a plan to have no peak.
constexpr const char* kSkipPeak = "the peak";
/// Among the `skipped` sections of `validate_settings`, this leaves out the pool's keys that holdings override.
constexpr const char* kSkipHoldingOverrides = "the overlays";

/// The advice for a plan that has a mean and no peak. docs/explanation/accuracy-and-speed.md has the method.
constexpr const char* kUsualPeakShares =
    "Two public traces show how much the busiest hour can vary. In ServeGen (by Alibaba, 14 days "
    "of a large service), the busiest hour had 9.7% of an average day's requests, and "
    "traffic.burst was 1.3. In BurstGPT (by Wang et al., 61 days of a small, erratic service), it "
    "had 142%. On the median day, the figures were 6.1% and 20%";

/// Returns what is wrong with the keys together. `inputs` have to be built from `settings`. An error about a key that
/// was written nowhere gets the place `whole`. Keys that are missing from a `skipped` section, such as "capacity", are
/// not reported, because the caller does not need that section or could not read all of it.
Diagnostics validate_settings(const Settings& settings, const Inputs& inputs, const Place& whole,
                              const std::set<std::string>& skipped = {});

/// Returns only the errors that would keep the settings from being evaluated. A saved plan has to pass no more than
/// this, so that a rule which is added later cannot shut out a plan that was signed.
Diagnostics validate_saved_settings(const Settings& settings, const Inputs& inputs, std::set<std::string> skipped = {});

}  // namespace capplan
