// Finds the windows of a log that are heaviest in tokens, and the tokens of its series.
#pragma once

#include <vector>

#include "logs/tally/timeline.h"

namespace capplan::logs {

/// What a window that slides over a log finds in its tokens.
struct TokenWindows {
  std::vector<LoadWindow> heavy;        ///< as in Profile::heavy_windows
  LoadWindow most_uncached;             ///< the window with the most uncached prompt tokens
  LoadWindow most_output;               ///< the window with the most output tokens
  std::vector<double> uncached_series;  ///< as in Series::uncached_tokens
  std::vector<double> output_series;    ///< as in Series::output_tokens
};

/// Slides a sum of `window` seconds over the log. `profile` must have its span, its lengths and its `peak_window`.
/// `unit` is the requests in one unit of a row's weight. Finds nothing in a log without lengths.
TokenWindows find_token_windows(const Profile& profile, const Timeline& timeline, Count window, double unit);

}  // namespace capplan::logs
