#pragma once

#include <functional>

#include "capplan/measure/workload.h"

/// Finds the rate at which a replica meets an SLO. Nothing here sees a socket, a file or a clock but the Transport.
namespace capplan::measure {

/// Where the search stands, for a progress line.
struct Status {
  std::string doing;  ///< such as "run 4 at 3.1 requests/s: 40% through, 0 of 372 missed"
  Maybe passes;       ///< the capacity so far
  Maybe fails;
  double seconds_left = 0;
};

struct Observer {
  std::function<void(const Status&)> working = [](const Status& /*status*/) {};  ///< many times a run
  std::function<void(const Status&)> done = [](const Status& /*status*/) {};     ///< once for each step
  /// After each run. The flag says whether the record goes on from the earlier one, and so has its runs too.
  std::function<void(const MeasurementRecord&, bool)> save = [](const MeasurementRecord& /*record*/, bool /*flag*/) {};
};

struct Outcome {
  MeasurementRecord record;
  bool went_on = false;  ///< from the earlier record
  /// Why the measurement did not come to its end, and what to do. Both are "" if it did.
  std::string problem;
  std::string fix;
};

/// `record` describes the setting and has no runs yet. `earlier` is a record to go on from if nothing has changed.
/// Returns by `deadline`, on the transport's clock.
Outcome measure(Transport& transport, const Workload& workload, MeasurementRecord record,
                const std::optional<MeasurementRecord>& earlier, double deadline, const Observer& observer = {});

/// The setting of a measurement of this workload, without the server's part.
MeasurementRecord blank_record(const Workload& workload, const Slo& slo);

}  // namespace capplan::measure
