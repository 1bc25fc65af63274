// Finds the windows of a log that are heaviest in tokens, and the tokens of its series.
#pragma once

#include "logs/tally/timeline.h"

namespace capplan::logs {

struct TokenWindows {
  std::vector<LoadWindow> heavy;  ///< as in Profile::heavy_windows
  LoadWindow most_uncached;
  LoadWindow most_output;
  std::vector<double> uncached_series;
  std::vector<double> output_series;
};

/// Slides a sum of `window` seconds over the log. `profile` has its span, its lengths and its `peak_window`, and `unit`
/// is the requests in one of a row's weight. Finds nothing in a log without lengths.
TokenWindows find_token_windows(const Profile& profile, const Timeline& timeline, Count window, double unit);

}  // namespace capplan::logs
