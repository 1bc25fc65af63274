// The JSON file in which `capplan measure` keeps its runs. They take hours of GPU time, so whatever happens the file is
// whole, and no earlier measurement is lost.
#pragma once

#include <optional>
#include <string>

#include "capplan/benchmarks/measured/measurement.h"
#include "cli/output/file_lock.h"
#include "cli/session.h"

namespace capplan::cli {

/// The first JSON file among a session's outputs. It is locked for as long as this object lives.
class RunsFile {
 public:
  /// Throws InputError if there is no such file among the outputs, if any output could not be written, if another
  /// measurement is writing to the file, or if it holds something other than a measurement.
  explicit RunsFile(Session& session);

  [[nodiscard]] const std::string& path() const { return path_; }

  /// Returns the measurement that the file held at the start, if any.
  [[nodiscard]] const std::optional<MeasurementRecord>& earlier() const { return earlier_; }

  /// Returns the report of a record, which refers to this file by name.
  [[nodiscard]] Report build_report(const MeasurementRecord& record) const;

  /// Replaces the file. It first copies aside whatever the record does not include: an earlier measurement that was not
  /// `resumed`, or a change that another program has made meanwhile.
  void save(const MeasurementRecord& record, bool resumed);

 private:
  void keep_backup();

  Session& session_;
  std::string path_;
  FileLock lock_;
  std::string known_text_;  ///< What the file held when this run last read or wrote it.
  std::optional<MeasurementRecord> earlier_;
  bool has_saved_ = false;
};

}  // namespace capplan::cli
