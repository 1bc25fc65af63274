// Reads the latencies of a logged request, and judges them against an SLO for the monthly check.
#pragma once

#include <vector>

#include "logs/columns/columns.h"
#include "logs/times/timestamps.h"

namespace capplan::logs {

struct Row;

/// The latencies of one request, in seconds.
struct Latencies {
  Maybe ttft;
  Maybe e2e;
};

/// Reads a row's latencies from its durations, or else from the differences between its times. `micros` is the row's
/// own time, and `stated_unit` is the seconds in the user's latency unit, or 0. What cannot be read stays unknown.
Latencies read_latencies(const Cells& cells, Count micros, TimeReader& reader, double stated_unit, bool decimal_comma);

/// Returns the limits of `slo` that a log with these columns cannot judge. No log can judge a limit on ITL.
std::vector<Metric> find_unseen_limits(const Slo& slo, const InferredSchema& schema);

/// Judges one request against `slo`, and adds it to the minute of `record` in which it arrived. A failed request misses
/// every limit. One that misses none but lacks a latency is counted, and not judged.
void record_against_slo(const Row& row, const Cells& cells, const Latencies& latencies, const Slo& slo,
                        SloCountsByMinute& record);

}  // namespace capplan::logs
