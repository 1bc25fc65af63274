// Compares a finished profile with what real traffic looks like, as the last guard against a misread log.
#pragma once

#include <cstdint>

#include "logs/tally/timeline.h"

namespace capplan::logs {

/// What the reader saw in a log that its profile does not keep.
struct ReadingFacts {
  Spacing spacing;                 ///< of the times that have requests
  Count longest_step = 0;          ///< of a rollup whose steps differ; otherwise 0
  bool assumed_utc = false;        ///< some time named no zone
  bool rows_are_requests = false;  ///< they have ids, or the user has said so
  std::uint64_t unreadable = 0;    ///< rows with token counts that cannot be read, which are reported elsewhere
};

/// Returns a sentence for each way in which a profile, of any format, is unlike real traffic.
Strings find_profile_warnings(const Profile& profile, const ReadingFacts& facts);

}  // namespace capplan::logs
