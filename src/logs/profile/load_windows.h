// Estimates the tokens in a profile's windows from its totals.
#pragma once

#include <vector>

#include "capplan/logs/profile/profile.h"

namespace capplan {

/// Returns the prompt tokens of a mean request that the log does not record as cached.
Maybe mean_uncached_tokens(const Profile& profile);

/// Stands in for `heavy_windows` in a profile that was saved before format 1.2. Such a profile has its two token peaks
/// and not their times, so they are taken to fall in one window, which never sizes a fleet too small.
std::vector<LoadWindow> estimate_heavy_windows(const Profile& profile);

}  // namespace capplan
