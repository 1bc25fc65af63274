#pragma once

#include "evidence/traffic/tally.h"

namespace capplan::logs {

/// What one reading of the files found beside the tallies.
struct Scan {
  Notes notes;
  std::vector<BadRow> bad_rows;  ///< one for each of notes.first_bad
  std::string unexplained;       ///< a column of numbers without a role, in a log without lengths
};

/// Reads every row on all cores, into one tally for each filter.
Scan scan_logs(const InputFiles& files, const Pass& pass, std::deque<Tally>& tallies, const Machine& machine);
/// Reads only until some rows have shown the form of the log and its columns.
Notes probe_logs(const InputFiles& files, const Pass& pass);

}  // namespace capplan::logs
