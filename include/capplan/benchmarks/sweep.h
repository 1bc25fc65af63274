#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "capplan/benchmarks/measured/measurement.h"
#include "capplan/util/text.h"
#include "capplan/util/where.h"

namespace capplan {

/// In seconds, over the requests that succeeded.
struct Latency {
  Maybe mean;
  std::map<double, double> percentiles;  ///< 0 is the least value and 100 the greatest
};

struct RequestSample {
  bool failed = false;
  std::array<Maybe, 3> seconds;  ///< by Metric; a one-token answer has a TPOT of 0
};

/// One load level of a benchmark.
struct Run {
  std::string tool;
  std::map<std::string, std::string> labels;  ///< what `where` selects on: model, label, file and the tool's own
  std::string closed_because;                 ///< empty for an open loop
  Maybe concurrency;                          ///< that a closed loop kept in flight
  bool fell_behind = false;
  bool is_printed = false;     ///< read from a console's text, which often stands beside a file of the same run
  bool fixed_prompts = false;  ///< known to be all of about one length
  bool fixed_outputs = false;
  Maybe offered_rps;
  Maybe sent_rps;  ///< where the tool says how fast it really sent
  Maybe achieved_rps;
  Maybe completed;
  Maybe failed;
  Maybe failed_share;  ///< where a table states that
  Maybe seconds;       ///< that it lasted, where a table states that
  Maybe mean_prompt_tokens;
  Maybe mean_output_tokens;
  std::array<Latency, 4> latency;
  std::vector<RequestSample> requests;  ///< every request of the run, or none
  Strings caveats;

  /// As reported, or else from TTFT, TPOT and the output length.
  [[nodiscard]] Maybe mean_seconds() const {
    const Maybe decoding = times(latency[kTpot].mean, minus(mean_output_tokens, 1.0));
    return either(latency[kE2e].mean, plus(latency[kTtft].mean, decoding));
  }
};

/// The runs of load generators, or else one file of `capplan measure`.
struct Sweep {
  std::string name;  ///< the paths as the user gave them, for errors
  std::vector<Run> runs;
  std::shared_ptr<const MeasurementRecord> record;
  std::string record_file;
};

}  // namespace capplan
