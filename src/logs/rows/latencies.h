#pragma once

#include "logs/columns/columns.h"
#include "logs/rows/timestamps.h"

namespace capplan::logs {

struct Row;

/// Of one request, in seconds.
struct Latencies {
  Maybe ttft;
  Maybe e2e;
};

/// From a row's durations, or else from its times. `micros` is the row's own time.
Latencies latencies_of(const Cells& cells, Count micros, TimeReader& reader, double stated_unit, bool decimal_comma);
/// The limits of `slo` that a log with these columns cannot judge.
std::vector<Metric> unseen_limits(const Slo& slo, const Lessons& lessons);
/// Adds one request to the minute in which it arrived.
void judge(const Row& row, const Cells& cells, const Latencies& latencies, const Slo& slo, ServiceRecord& record);

}  // namespace capplan::logs
