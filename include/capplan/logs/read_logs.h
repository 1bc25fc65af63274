#pragma once

#include <functional>
#include <limits>

#include "capplan/io/files.h"
#include "capplan/logs/profile/profile.h"
#include "capplan/util/where.h"

namespace capplan {

/// How to read request logs. Each but the last has a key under `traffic`.
struct LogOptions {
  std::map<std::string, std::string> columns;  ///< role → column
  Strings by;
  double window = 300;
  std::string date_order;  ///< "dmy", "mdy" or ""
  std::string time_unit;   ///< "s", "ms", "us", "ns", "excel" or ""
  std::string latency_unit;
  std::string timezone;  ///< of the times that name none; "" is UTC
  double max_bad_rows = 0.01;
  bool keeps_windows = false;  ///< fills Profile::busy_windows, which reads a part of the files again

  auto operator<=>(const LogOptions&) const = default;
};

/// The rows that make one profile.
struct LogFilter {
  Where where;
  Count from = std::numeric_limits<Count>::min();  ///< epoch seconds
  Count until = std::numeric_limits<Count>::max();
  std::optional<Slo> slo;  ///< fills Profile::service, where the log has latencies

  [[nodiscard]] bool covers(Count second) const { return second >= from && second < until; }
  bool operator==(const LogFilter&) const = default;
};

/// What may differ between two runs without changing a result.
struct Machine {
  unsigned threads = 0;  ///< 0: every core
  size_t chunk_bytes = size_t{256} * 1024;
  std::function<void(const std::string& file, double bytes)> progress;
};

struct LogReading {
  std::vector<std::optional<Profile>> profiles;  ///< one for each filter; none where it matches no row
  /// How many requests matched each set of filters, so that pools can be checked for covering a log once.
  std::map<std::vector<size_t>, double> requests_by_match;
};

/// Reads the files once for all the filters; again only when the first reading shows that it must.
LogReading read_logs(const InputFiles& files, const LogOptions& options, const std::vector<LogFilter>& filters,
                     const Machine& machine = {});

/// Whether the time zone database has it.
bool is_time_zone(const std::string& name);

/// The roles that `columns` can give.
const Strings& column_roles();
bool is_saved_profile(const InputFile& file);
Profile read_saved_profile(const InputFile& file);
/// Whether the file has the columns of a log.
bool looks_like_log(const InputFile& file);

/// Weekly peaks, oldest first; unknown for a week without data. Needs eight known weeks.
std::optional<Growth> fit_growth(const std::vector<Maybe>& weekly_peaks);

}  // namespace capplan
