// Reads the time of a row. ISO 8601 times and epoch numbers, which nearly all logs have, take a fast path here, and
// other spellings go to the formats in date_formats.h.
#pragma once

#include <cctz/time_zone.h>

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "capplan/logs/read_logs.h"
#include "logs/times/date_formats.h"

namespace capplan::logs {

/// The microseconds in a second.
constexpr Count kMicros = 1'000'000;
/// A time that is more than this many days from all the others is taken for a mistake.
constexpr Count kStrayDays = 183;

/// Returns whether a local time, given as if it were UTC, lies in an hour that is repeated when clocks go back
/// somewhere in Europe, the Americas or Australasia.
bool may_be_repeated_hour(Count second);

/// Reads times as microseconds since 1970, or since the start of a trace. It remembers the last time that it read, so
/// each thread needs its own.
class TimeReader {
 public:
  /// Whether a text was read as a time, or else why not.
  enum class Outcome {
    kRead,
    kNotATime,
    kNeedsUnit,  ///< a number that is no epoch time, and whose unit nobody has given
    kNeedsZone,  ///< a time with an ambiguous zone, such as CST, where the user has given none
  };

  /// Takes the time zone, the time unit and the date order from `options`.
  explicit TimeReader(const LogOptions& options);

  /// Reads `text` into `micros`, which is meaningful only if the outcome is kRead. `format_unit` is the seconds in one
  /// unit of a relative time where the file's format tells, or else 0.
  Outcome read(std::string_view text, double format_unit, Count& micros);

  /// If clocks went back over the time that was read last, `read` gave its first occurrence, and this returns the
  /// seconds to its second one. Otherwise it returns 0.
  [[nodiscard]] Count repeats_after() const { return repeats_after_; }
  /// Returns whether any time named no zone, and was taken for UTC.
  [[nodiscard]] bool assumed_utc() const { return assumed_utc_; }
  /// Returns what the dates have shown about the order of their days and months.
  [[nodiscard]] const DateOrderEvidence& evidence() const { return dates_.evidence(); }

 private:
  bool read_iso(std::string_view text, Count& micros);
  bool read_iso_minute(std::string_view text);
  Outcome read_other(std::string_view text, double format_unit, Count& micros);
  Outcome read_number(std::string_view text, double format_unit, Count& micros);
  bool read_written_time(std::string_view text, Count& micros);

  // These take `micros` as the time on a local clock, and move it to UTC. They return false if they cannot.
  bool apply_zone(std::string_view text, Count& micros);
  bool apply_zone_name(std::string_view name, Count& micros);
  bool apply_abbreviation(std::string_view letters, Count& micros);
  void apply_default_zone(Count& micros);
  void convert_to_utc(const cctz::time_zone& zone, Count& micros);

  std::optional<cctz::time_zone> default_zone_;  ///< the user's, for times that name none
  double stated_unit_;                           ///< the seconds in the user's time unit, or 0
  DateParser dates_;
  std::map<std::string, std::optional<cctz::time_zone>, std::less<>> named_zones_;
  Count repeats_after_ = 0;
  bool assumed_utc_ = false;
  bool needs_zone_ = false;

  // The last ISO time up to its minute, and the epoch seconds of its day and of that minute.
  std::string last_minute_ = "1970-01-01T00:00";
  Count last_day_seconds_ = 0;
  Count last_minute_seconds_ = 0;
};

}  // namespace capplan::logs
