// Runs one pass over the log files. Threads take chunks of a file, parse them, and add their rows to shared tallies.
#pragma once

#include <deque>
#include <limits>
#include <memory>
#include <vector>

#include "logs/columns/schema_inference.h"
#include "logs/pass.h"
#include "logs/rollup/rollup.h"
#include "logs/tally/tally.h"
#include "logs/windows/busy_windows.h"

namespace capplan::logs {

/// Where a chunk lies in its file, and which times its requests cover. With this, a later pass can read only the chunks
/// that it needs.
struct ChunkExtent {
  size_t offset = 0;
  size_t size = 0;
  size_t lines = 0;
  TimeRange times;
};

/// What one pass found, apart from what is in the tallies.
struct ScanResult {
  PassNotes notes;
  std::vector<BadRow> bad_rows;  ///< the file and line of each of notes.first_bad
  BadRow first_unreadable;       ///< the file and line of notes.first_unreadable
  std::vector<FileSpan> files;
  RowMarks marks;
  RollupRows rollup;                             ///< not in the tallies yet
  Strings file_warnings;                         ///< what the files themselves say may be wrong with them
  std::vector<SloCountsByMinute> service;        ///< by filter
  std::vector<std::vector<ChunkExtent>> chunks;  ///< by file
};

/// Reads every row, on all cores, into one tally for each filter. Throws InputError if a file cannot be read as a log.
/// A bad row is only noted.
ScanResult scan_logs(const InputFiles& files, const Pass& pass, std::deque<Tally>& tallies,
                     const LogReadTuning& machine);

/// Adds a rollup to the tallies, step by step.
void tally_rollup(const Rollup& rollup, const Pass& pass, std::deque<Tally>& tallies, PassNotes& notes);

/// Returns the first rows of the first eight files by name, as text. Throws InputError as `scan_logs` does.
RowSample sample_logs(const InputFiles& files, const Pass& pass);

/// Reads the starts of the files until some rows have shown which columns there are, and whether the log is a rollup.
/// Throws InputError as `scan_logs` does.
PassNotes probe_logs(const InputFiles& files, const Pass& pass);

/// Reads again the chunks that reach into a collector's windows, and gives it their rows. There is one collector, or
/// null, for each filter.
void collect_windows(const InputFiles& files, const Pass& pass, const ScanResult& scan,
                     const std::vector<std::unique_ptr<WindowCollector>>& collectors);

}  // namespace capplan::logs
