// The busiest periods of a log, kept request by request so that `capplan measure` can replay them.
#pragma once

#include <vector>

#include "capplan/util/numbers.h"

namespace capplan {

/// Stands for a count of tokens that the log does not have.
constexpr Count kUnknownTokens = -1;

/// When a logged request arrived, and how many tokens it had. Nothing else about it is kept.
struct LoggedRequest {
  Count micros = 0;  ///< microseconds from the start of its window; negative in the lead-in
  Count prompt = kUnknownTokens;
  Count output = kUnknownTokens;
  Count cached = kUnknownTokens;
};

/// The reason why a window of a log was kept.
enum class WindowRole {
  kBusiest,      ///< it has the most requests, and gives the peak
  kHeaviest,     ///< it has the most tokens
  kNextBusiest,  ///< it is added to the busiest one if a replica can take more requests than that one has
};

/// A period of a log that `capplan measure` can replay, with the requests just before and after it.
struct BusyWindow {
  WindowRole role = WindowRole::kBusiest;
  Count start = 0;                    ///< Unix time
  double seconds = 0;                 ///< the length of the window itself
  double lead_in_seconds = 0;         ///< how much of the log before the window is in `sample`
  double tail_seconds = 0;            ///< how much of the log after the window is in `sample`
  double requests = 0;                ///< how many the log has in the window itself
  std::vector<LoggedRequest> sample;  ///< in order of time: all requests, or an even sample if there are too many
};

}  // namespace capplan
