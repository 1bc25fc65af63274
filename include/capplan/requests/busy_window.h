#pragma once

#include <vector>

#include "capplan/util/numbers.h"

namespace capplan {

constexpr Count kUnknownTokens = -1;

/// When a logged request came and how long it was. Nothing else of it is kept.
struct LoggedRequest {
  Count micros = 0;  ///< from the start of its window; negative in the lead-in
  Count prompt = kUnknownTokens;
  Count output = kUnknownTokens;
  Count cached = kUnknownTokens;
};

/// Why a window of a log was kept.
enum class WindowRole {
  kBusiest,      ///< it has the most requests, and gives the peak
  kHeaviest,     ///< it has the most tokens, as the finding token-peak says
  kNextBusiest,  ///< it is laid over the busiest one where a replica takes more than the log has
};

/// A stretch of a log that `capplan measure` can replay, with the requests around it.
struct BusyWindow {
  WindowRole role = WindowRole::kBusiest;
  Count start = 0;  ///< epoch seconds
  double seconds = 0;
  double lead_in_seconds = 0;  ///< how much of the log before the window is in `sample`
  double tail_seconds = 0;
  double requests = 0;                ///< that the log has in the window itself
  std::vector<LoggedRequest> sample;  ///< in order of time: all of them, or an even share where they are too many
};

}  // namespace capplan
