#pragma once

#include "logs/columns/survey.h"
#include "logs/tally/tally.h"
#include "logs/windows/busy_windows.h"

namespace capplan::logs {

/// Where a chunk lies in its file, and the times of the requests that were taken from it.
struct ChunkExtent {
  size_t offset = 0;
  size_t size = 0;
  size_t lines = 0;
  Count first = std::numeric_limits<Count>::max();  ///< microseconds
  Count last = std::numeric_limits<Count>::min();
};

/// What one reading of the files found beside the tallies.
struct Scan {
  Notes notes;
  std::vector<BadRow> bad_rows;  ///< one for each of notes.first_bad
  BadRow first_unreadable;       ///< the place of notes.first_unreadable
  std::vector<FileSpan> files;
  Marks marks;
  RollupRows rollup;  ///< which is not in the tallies yet
  Strings doubts;
  std::vector<ServiceRecord> service;            ///< for each filter
  std::vector<std::vector<ChunkExtent>> chunks;  ///< of each file
};

/// Reads every row on all cores, into one tally for each filter.
Scan scan_logs(const InputFiles& files, const Pass& pass, std::deque<Tally>& tallies, const Machine& machine);
/// Adds a rollup to the tallies, step by step.
void tally_rollup(const Rollup& rollup, const Pass& pass, std::deque<Tally>& tallies, Notes& notes);

/// The first rows of the first files.
RowSample sample_logs(const InputFiles& files, const Pass& pass);

/// Reads again the chunks that reach into a collector's windows. There is one collector, or null, for each filter.
void collect_windows(const InputFiles& files, const Pass& pass, const Scan& scan,
                     const std::vector<std::unique_ptr<WindowCollector>>& collectors);
/// Reads only until some rows have shown the form of the log and its columns.
Notes probe_logs(const InputFiles& files, const Pass& pass);

}  // namespace capplan::logs
