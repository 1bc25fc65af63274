#pragma once

#include "logs/tally/timeline.h"

namespace capplan::logs {

/// What the reading saw that a profile does not keep.
struct Circumstances {
  Spacing spacing;
  Count longest_step = 0;
  bool assumed_utc = false;
  bool rows_are_requests = false;  ///< they have ids, or the user has said so
  std::uint64_t unreadable = 0;    ///< rows with token counts that cannot be read, which are reported elsewhere
};

/// The last guard over a profile of any format: a sentence for each way in which it is unlike real traffic.
Strings doubts_about(const Profile& profile, const Circumstances& seen);

}  // namespace capplan::logs
