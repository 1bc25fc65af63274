#pragma once

#include <functional>

#include "capplan/benchmarks/measured/miss_tally.h"
#include "measure/traffic/arrival_schedule.h"

namespace capplan::measure {

/// Past this, the client's own memory and descriptors would be the limit.
constexpr size_t kMostInFlight = 6000;
/// Of a window with more requests, an even sample is judged, and the rest only load the server.
constexpr Count kMostJudged = 30'000;

struct RunRules {
  Slo slo;
  Count replicas = 1;
  double patience = 0;    ///< a request that is silent for longer has failed
  double late_after = 0;  ///< a request that leaves later than this after its time is late
  double deadline = 0;
};

/// How far a run has come.
struct RunProgress {
  double share_done = 0;  ///< below 0 in the lead-in, and above 1 in the tail
  size_t in_flight = 0;
  double judged = 0;
  double missed = 0;
};

/// Sends a share in an open loop until its judged requests have ended, or it is lost, and then hangs up on the rest.
/// `earlier` has the runs that this one is pooled with. Gives nothing if the deadline or the user cut the run short.
std::optional<MeasuredRun> play(Transport& transport, const Workload& workload, const Share& share,
                                const RunRules& rules, const MissTally& earlier,
                                const std::function<void(const RunProgress&)>& progress);

}  // namespace capplan::measure
